/* A thread's pending l2fetch instructions, as the lines that they have yet to request.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef PLUGIN_PREFETCH_H
#define PLUGIN_PREFETCH_H

#include <stdbool.h>
#include <stdint.h>

enum { MAX_PENDING = 3 };

/* Rows of `width` bytes, `stride` bytes apart. */
struct prefetch {
    uint32_t start, height, width, stride;
    bool by_columns;
    uint32_t row, column; /* of the next line */
};

struct prefetch_queue {
    unsigned length;
    struct prefetch pending[MAX_PENDING]; /* the oldest first */
};

/* From the operands of l2fetch(Rs,Rt), and of l2fetch(Rs,Rtt). */
struct prefetch prefetch_from_word(uint32_t start, uint32_t control);
struct prefetch prefetch_from_pair(uint32_t start, uint32_t high, uint32_t low);

/* A zero field cancels all that are pending. Returns whether the oldest was dropped to make room.
 */
bool prefetch_push(struct prefetch_queue *queue, struct prefetch prefetch);

/* Takes the number of the next line from a queue that is not empty. */
uint32_t prefetch_next_line(struct prefetch_queue *queue);

#endif
