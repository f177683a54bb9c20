/* A span is a loop and its block merged into one loop over elements. It is only a step on the way:
 * masks become its bounds, and then it is cut into tiles of a size that suits the DSP. */
#ifndef TRIHEX_REGRID_COALESCE_H
#define TRIHEX_REGRID_COALESCE_H

#include "lowering/graph/reductions.h"
#include "lowering/graph/rewrite.h"
#include "lowering/regrid/extents.h"

struct coalesced_loop {
    struct node *lower, *upper; /* i32, and not negative */
    struct block *body;         /* its one parameter is the position, and it yields terms */
    int64_t block;              /* so many positions were one trip, and acted as a whole */
    int64_t multiple;           /* divides both bounds */
    MlirLocation location;
};

static inline struct node *loop_position(const struct coalesced_loop *loop)
{
    return loop->body->parameters.at[0];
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
struct neutral_test {
    bool (*test)(const void *context, struct nodes terms);
    const void *context;
};

/* span.c */

/* Adds to `axes` those that appear in a sum with the counter, and so may be its block. */
void find_block_axes(struct graph *graph, const struct blocked_loop *loop, GPtrArray *axes);
/* Merges the loop with `axis`, which may be NULL, and turns masks into bounds. False if some
 * statement needs the whole axis, or if control flow would differ within a tile. */
bool coalesce_loop(struct graph *graph, const struct blocked_loop *blocked, struct axis *axis,
                   struct neutral_test neutral, struct coalesced_loop *loop);
/* Whether the position is used other than as the trip and the place in the block. */
bool uses_flat_index(const struct coalesced_loop *loop);
bool block_has_op(const struct block *block, enum op op); /* at any depth */

/* tiling.c */

enum { MOST_TILE_DIMS = 6 };

/* The position is written in digits, least first. A tile is a box: a range of each digit. */
struct tiling {
    int count;
    int full_count; /* so many levels are full in every tile */
    struct tile_dim {
        int64_t unit, size; /* the last level has the size 0 */
        int64_t capacity;
    } dims[MOST_TILE_DIMS];
};

/* For each position of a span: the elements of its largest tile, and the scratch that it is likely
 * to take. */
struct tile_estimate {
    int64_t elements, bytes;
    bool is_contiguous; /* some access moves by one element with the position */
    bool feeds_dot;
};

struct tile_estimate estimate_footprint(struct graph *graph, const struct coalesced_loop *loop);
/* How many positions a tile should have, if `sharers` such tiles will later be joined. */
int64_t tile_positions(const struct graph *graph, struct tile_estimate estimate, int sharers);
struct tiling tiling_1d(const struct coalesced_loop *loop, int64_t positions);
/* Has a level for each constant divisor of the position. With `keeps_blocks`, only for those that
 * cut no block in two. */
struct tiling tiling_nd(const struct coalesced_loop *loop, int64_t positions, bool keeps_blocks);
bool tiling_keeps_blocks(const struct coalesced_loop *loop, const struct tiling *tiling);
const char *tiling_describe(struct graph *graph, const struct tiling *tiling);

/* `node` as position / unit % size; the size is 0 if there is no remainder, the unit if no digit.
 */
struct subscript {
    int64_t unit, size;
};
struct subscript subscript_of(const struct node *node, const struct node *position);

/* boxes.c */

/* How the terms of a tile, which has `axes`, update the carried values. */
struct tile_carry {
    struct nodes inits;
    struct nodes totals; /* have the carried values' axes */
    struct nodes (*update)(const void *context, struct block *block, struct axes axes,
                           struct nodes terms, struct nodes carried);
    const void *context;
    GPtrArray *known_axes; /* if set, those of a known length that tiles may share */
};

/* Appends the loop over tiles to `into`, and gives the carried values after it. */
struct nodes append_tiles(struct graph *graph, struct block *into,
                          const struct coalesced_loop *loop, const struct tiling *tiling,
                          const struct tile_carry *carry);

#endif
