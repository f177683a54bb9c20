/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "prefetch.h"

#include "model.h"

#include <string.h>

struct prefetch prefetch_from_word(uint32_t start, uint32_t control)
{
    return (struct prefetch){.start = start,
                             .height = control & 0xff,
                             .width = control >> 8 & 0xff,
                             .stride = control >> 16};
}

struct prefetch prefetch_from_pair(uint32_t start, uint32_t high, uint32_t low)
{
    return (struct prefetch){.start = start,
                             .height = low & 0xffff,
                             .width = low >> 16,
                             .stride = high & 0xffff,
                             .by_columns = high >> 16 & 1};
}

static void remove_oldest(struct prefetch_queue *queue)
{
    queue->length--;
    memmove(queue->pending, queue->pending + 1, queue->length * sizeof *queue->pending);
}

bool prefetch_push(struct prefetch_queue *queue, struct prefetch prefetch)
{
    if (!prefetch.height || !prefetch.width || !prefetch.stride) {
        queue->length = 0;
        return false;
    }
    bool is_full = queue->length == MAX_PENDING;
    if (is_full)
        remove_oldest(queue);
    queue->pending[queue->length++] = prefetch;
    return is_full;
}

static uint32_t row_start(const struct prefetch *prefetch)
{
    return prefetch->start + prefetch->row * prefetch->stride;
}

static bool is_within_row(const struct prefetch *prefetch)
{
    return prefetch->column * LINE_BYTES < row_start(prefetch) % LINE_BYTES + prefetch->width;
}

/* These two return whether a line is left. */
static bool step_along_row(struct prefetch *prefetch)
{
    prefetch->column++;
    if (is_within_row(prefetch))
        return true;
    prefetch->column = 0;
    return ++prefetch->row < prefetch->height;
}

/* Only the rows that start late in a line reach into the last column. */
static bool step_down_column(struct prefetch *prefetch)
{
    while (prefetch->column * LINE_BYTES < prefetch->width + LINE_BYTES) {
        prefetch->row = (prefetch->row + 1) % prefetch->height;
        prefetch->column += prefetch->row == 0;
        if (is_within_row(prefetch))
            return true;
    }
    return false;
}

uint32_t prefetch_next_line(struct prefetch_queue *queue)
{
    struct prefetch *oldest = queue->pending;
    uint32_t number = row_start(oldest) / LINE_BYTES + oldest->column;
    if (!(oldest->by_columns ? step_down_column(oldest) : step_along_row(oldest)))
        remove_oldest(queue);
    return number;
}
