/* The straight runs of packets that QEMU translates at a time, and how often each ran.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef PLUGIN_BLOCKS_H
#define PLUGIN_BLOCKS_H

#include "counts.h"
#include "decode.h"

#include <stdio.h>

/* Later threads share the counters of earlier ones. */
enum { BLOCK_COUNTERS = 16 };

struct block {
    struct counts per_run;
    struct {
        uint64_t runs, entry_stalls;
    } by_thread[BLOCK_COUNTERS];
    uint64_t marked_runs; /* at the last mark */
    size_t length;
    struct packet packets[];
};

struct block *read_block(const struct qemu_plugin_tb *tb);

/* Appends the `hottest` line: of the block with the most packets since the last call. */
void print_hottest_block(GString *text, const GPtrArray *blocks);

/* Prints the `function`, `packet` and `gather` lines for an array of blocks. */
void print_blocks(FILE *file, const GPtrArray *blocks);

#endif
