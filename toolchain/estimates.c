#include "toolchain/estimates.h"

#include <inttypes.h>

void print_estimate(FILE *out, uint64_t cycles, uint64_t nanoseconds)
{
    fprintf(out, "%" PRIu64 " estimated cycles", cycles);
    if (nanoseconds >= 1000000)
        fprintf(out, " (%.2f ms)", (double)nanoseconds / 1e6);
    else if (nanoseconds)
        fprintf(out, " (%.2f us)", (double)nanoseconds / 1e3);
}

void print_dropped_prefetches(FILE *out, uint64_t count, const char *indent)
{
    if (count)
        fprintf(out, "%s%" PRIu64 " l2fetch dropped, since more than three were pending\n", indent,
                count);
}

void print_counts(FILE *out, const struct counts *counts)
{
    const struct totals *total = &counts->total;
    fprintf(out, "%" PRIu64 " packets, %" PRIu64 " of them HVX; %" PRIu64 " estimated stalls\n",
            total->tally.packets, total->tally.hvx_packets, total->tally.stalls);
    if (counts->threads > 1)
        fprintf(out, "%" PRIu64 " packets on the busiest of %d threads\n",
                total->busiest_thread_packets, counts->threads);
    print_estimate(out, total->tally.cycles, counts_nanoseconds(counts, total->tally.cycles));
    fputs(" with data in L2\n", out);
    if (counts->is_cold) {
        print_estimate(out, total->cold_cycles, counts_nanoseconds(counts, total->cold_cycles));
        fprintf(out, " from an empty L2; %" PRIu64 " misses, %" PRIu64 " bytes to and from DDR\n",
                total->l2_misses, total->ddr_bytes);
    }
    print_dropped_prefetches(out, total->prefetches_dropped, "");
}

static double ratio(uint64_t a, uint64_t b)
{
    return (double)a / (double)MAX(b, 1);
}

void print_speed_up(FILE *out, const struct counts *counts, const struct counts *alone)
{
    fprintf(out, "estimated speed-up over one thread: %.2f with data in L2",
            ratio(alone->total.tally.cycles, counts->total.tally.cycles));
    if (counts->is_cold)
        fprintf(out, ", %.2f from an empty L2",
                ratio(alone->total.cold_cycles, counts->total.cold_cycles));
    fputc('\n', out);
}
