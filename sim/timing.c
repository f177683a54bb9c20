#include "sim/timing.h"

enum { LINE_BYTES = 128 };

/* Published by others for v68 to v75; docs/time.md gives the sources. */
const struct timing default_timing = {
    .clock_mhz = 1478.4,
    .l2_miss_ns = 18,
    .l2_fill_ns = 4.9,
    .ddr_latency_ns = 150,
    .ddr_gb_per_s = 25,
    .l2_gb_per_s = 170,
    .store_to_load_cycles = 30,
    .vector_to_scalar_cycles = 60,
    .l2_bytes = 1 << 20,
};

static void append_option(GString *options, const char *name, double value)
{
    char text[G_ASCII_DTOSTR_BUF_SIZE];
    g_string_append_printf(options, ",%s=%s", name, g_ascii_dtostr(text, sizeof text, value));
}

void timing_to_options(const struct timing *timing, bool is_cold, GString *options)
{
    double cycles_per_ns = timing->clock_mhz / 1000;
    append_option(options, "hvx_contexts", (double)timing->hvx_contexts);
    append_option(options, "l2_line", LINE_BYTES / timing->l2_gb_per_s * cycles_per_ns);
    if (!is_cold)
        return;
    append_option(options, "l2_bytes", (double)MAX(timing->l2_bytes, LINE_BYTES));
    append_option(options, "vtcm_address", (double)timing->vtcm_address);
    append_option(options, "vtcm_bytes", (double)timing->vtcm_bytes);
    append_option(options, "miss", timing->l2_miss_ns * cycles_per_ns);
    append_option(options, "fill", timing->l2_fill_ns * cycles_per_ns);
    append_option(options, "latency", timing->ddr_latency_ns * cycles_per_ns);
    append_option(options, "ddr_line", LINE_BYTES / timing->ddr_gb_per_s * cycles_per_ns);
    append_option(options, "store_to_load", timing->store_to_load_cycles);
    append_option(options, "vector_to_scalar", timing->vector_to_scalar_cycles);
}
