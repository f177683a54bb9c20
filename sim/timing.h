/* What the estimate of time needs to know of a part. docs/time.md describes the model. */
#ifndef TRIHEX_SIM_TIMING_H
#define TRIHEX_SIM_TIMING_H

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

struct timing {
    bool has_clock; /* otherwise the clock only turns the times below into cycles */
    double clock_mhz;
    double l2_miss_ns, l2_fill_ns, ddr_latency_ns;
    double ddr_gb_per_s, l2_gb_per_s; /* over all threads */
    double store_to_load_cycles, vector_to_scalar_cycles;
    int64_t l2_bytes;
    int64_t vtcm_address, vtcm_bytes;
    int64_t hvx_contexts; /* zero is one for each thread */
};

/* For whatever a board leaves out. */
extern const struct timing default_timing;

/* Appends the plugin's options, each after a comma. */
void timing_to_options(const struct timing *timing, bool is_cold, GString *options);

#endif
