/* How long one thread waits for memory. docs/time.md describes the model.
 *
 * `issued` is always the thread's cycles so far, without its waits.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef PLUGIN_MEMORY_H
#define PLUGIN_MEMORY_H

#include "cache.h"
#include "model.h"
#include "prefetch.h"

enum access { SCALAR_LOAD, SCALAR_STORE, VECTOR_LOAD, VECTOR_STORE, PARTIAL_VECTOR_STORE };

enum { RECENT_STORE_BITS = 8 };

struct memory {
    const struct model *model;
    struct cache *l2; /* NULL if every access hits */

    /* While several threads run, each uses tags of its own and only reads those of L2, so that the
     * order in which the host runs them changes nothing. */
    bool is_sharing;
    struct cache share;
    uint64_t lines_added; /* to the share, that L2 did not hold */

    struct prefetch_queue queue;
    double next_request;
    struct recent_store {
        uint32_t number;
        double time;
    } recent_stores[1 << RECENT_STORE_BITS]; /* of vectors, by a hash of the line's number */

    double waits, store_waits; /* the second are among the first */
    uint64_t misses, ddr_lines, prefetches_dropped;
};

/* These two return the cycles that the thread waits. */
double memory_access(struct memory *memory, uint64_t issued, uint32_t address, enum access access);
double memory_extract(struct memory *memory);

void memory_prefetch(struct memory *memory, uint64_t issued, struct prefetch prefetch);

/* Lets the pending prefetches make the requests that are due. */
void memory_catch_up(struct memory *memory, uint64_t issued);

/* Gives the thread an equal share of L2. */
void memory_share(struct memory *memory, unsigned threads);

/* Puts the lines of one age into L2. Call it from the oldest to the newest, which ends the share.
 */
void memory_return_share(struct memory *memory, unsigned age);

#endif
