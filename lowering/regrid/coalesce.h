/* A span is a loop and its block merged into one loop over elements. It is only a step on the way:
 * masks become its bounds, and then it is cut into tiles of a size that suits the DSP. */
#ifndef TRIHEX_REGRID_COALESCE_H
#define TRIHEX_REGRID_COALESCE_H

#include "lowering/graph/reductions.h"
#include "lowering/graph/rewrite.h"
#include "lowering/regrid/extents.h"

struct span {
    struct node *lower, *upper; /* i32, and not negative */
    struct block *body;         /* its one parameter is the position, and it yields terms */
    int64_t block;              /* so many positions were one trip, and acted as a whole */
    int64_t multiple;           /* divides both bounds */
    MlirLocation location;
};

static inline struct node *span_position(const struct span *span)
{
    return span->body->parameters.at[0];
}

/* What is to be merged. The counter is `origin + step * trip`. */
struct blocked_loop {
    const struct block *body;
    struct block *parent;
    struct node *counter, *origin, *step;
    struct node *first_trip, *end_trip; /* not negative */
    struct node *upper;                 /* the counter's bound, if known */
    struct nodes terms;                 /* what the body works out for carried values */
    GHashTable *omitted;                /* statements that the terms stand for, or NULL */
    MlirLocation location;
};

/* Whether terms that have these values would change no carried value. */
struct idleness {
    bool (*test)(const void *context, struct nodes terms);
    const void *context;
};

/* span.c */

/* Adds to `axes` those that appear in a sum with the counter, and so may be its block. */
void find_blocks(struct graph *graph, const struct blocked_loop *loop, GPtrArray *axes);
/* Merges the loop with `axis`, which may be NULL, and turns masks into bounds. False if some
 * statement needs the whole axis, or if control flow would differ within a tile. */
bool span_from_loop(struct graph *graph, const struct blocked_loop *loop, struct axis *axis,
                    struct idleness idleness, struct span *span);
/* Whether the position is used other than as the trip and the place in the block. */
bool span_is_joined(const struct span *span);
bool block_holds(const struct block *block, enum op op); /* at any depth */

/* tiling.c */

enum { MOST_LEVELS = 6 };

/* The position is written in digits, least first. A tile is a box: a range of each digit. */
struct tiling {
    int count;
    int whole_count; /* so many levels are full in every tile */
    struct level {
        int64_t unit, size; /* the last level has the size 0 */
        int64_t capacity;
    } levels[MOST_LEVELS];
};

/* For each position of a span: the elements of its largest tile, and the scratch that it is likely
 * to take. */
struct appetite {
    int64_t elements, bytes;
    bool is_contiguous; /* some access moves by one element with the position */
    bool feeds_dot;
};

struct appetite span_appetite(struct graph *graph, const struct span *span);
/* How many positions a tile should have, if `sharers` such tiles will later be joined. */
int64_t tile_positions(const struct graph *graph, struct appetite appetite, int sharers);
struct tiling plain_tiling(const struct span *span, int64_t positions);
/* Has a level for each constant divisor of the position. With `keeps_blocks`, only for those that
 * cut no block in two. */
struct tiling split_tiling(const struct span *span, int64_t positions, bool keeps_blocks);
bool tiling_keeps_blocks(const struct span *span, const struct tiling *tiling);
const char *tiling_describe(struct graph *graph, const struct tiling *tiling);

/* `node` as position / unit % size; the size is 0 if there is no remainder, the unit if no digit.
 */
struct digit {
    int64_t unit, size;
};
struct digit digit_of(const struct node *node, const struct node *position);

/* boxes.c */

/* How the terms of a tile, which has `axes`, update the carried values. */
struct carrying {
    struct nodes inits;
    struct nodes models; /* have the carried values' axes */
    struct nodes (*update)(const void *context, struct block *block, struct axes axes,
                           struct nodes terms, struct nodes carried);
    const void *context;
    GPtrArray *known_axes; /* if set, those of a known length that tiles may share */
};

/* Appends the loop over tiles to `into`, and gives the carried values after it. */
struct nodes append_tiles(struct graph *graph, struct block *into, const struct span *span,
                          const struct tiling *tiling, const struct carrying *carrying);

#endif
