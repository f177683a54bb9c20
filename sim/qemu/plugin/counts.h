/* What was issued, and the cycles that it takes with data in L2.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef PLUGIN_COUNTS_H
#define PLUGIN_COUNTS_H

#include <stdint.h>

struct counts {
    uint64_t packets, hvx_packets, stalls, vmems;
};

/* A thread issues an HVX packet every second cycle, and a stall takes the place of one. */
static inline uint64_t issue_cycles(const struct counts *counts)
{
    return counts->packets + counts->hvx_packets + 2 * counts->stalls;
}

static inline void add_counts(struct counts *sum, const struct counts *more)
{
    sum->packets += more->packets;
    sum->hvx_packets += more->hvx_packets;
    sum->stalls += more->stalls;
    sum->vmems += more->vmems;
}

#endif
