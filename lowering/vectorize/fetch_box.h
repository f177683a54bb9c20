/* The box that an l2fetch needs, to cover what a load reads over some positions. */
#ifndef TRIHEX_VECTORIZE_FETCH_BOX_H
#define TRIHEX_VECTORIZE_FETCH_BOX_H

#include "lowering/vectorize/emitter.h"

enum {
    FETCH_MIN_BYTES = 2048,   /* fewer arrive sooner as misses than after a prefetch's latency */
    FETCH_FIELD_MAX = 0xffff, /* of a width, a height and a stride */
};

/* Positions [from, from + count) of an axis; `count` is at most `max`. */
struct axis_range {
    struct axis *axis;
    struct node *from, *count;
    int64_t max;
};

struct axis_ranges {
    int count;
    struct axis_range *at;
};

struct fetch_box {
    struct node *width, *height, *stride; /* NULL if no box covers the stream */
    int64_t max_width, max_height;
};

/* All positions of `axes`, with room for two more ranges. */
struct axis_ranges full_ranges(struct emitter *e, struct axes axes);
struct fetch_box box_of(struct emitter *e, struct node *address, enum type type,
                        struct axis_ranges ranges);
int64_t box_bytes(struct fetch_box box); /* at most, and in whole lines */

#endif
