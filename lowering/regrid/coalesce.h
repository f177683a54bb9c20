/* The three steps that regrid a loop: coalescing it with its block (coalesce.c), choosing the
 * shape of new tiles (tiling.c), and emitting the loop over those (delinearize.c). */
#ifndef TRIHEX_REGRID_COALESCE_H
#define TRIHEX_REGRID_COALESCE_H

#include "lowering/graph/reductions.h"
#include "lowering/graph/rewrite.h"
#include "lowering/regrid/extents.h"

/* A loop and its block as one loop over elements, whose counter is called the position. It is only
 * an intermediate form: it is always tiled again. */
struct coalesced_loop {
    struct node *lower, *upper; /* i32, and not negative */
    struct block *body;         /* takes the position, and yields the reductions' terms */
    int64_t block;              /* how many positions were one trip of the old loop */
    int64_t multiple;           /* divides both bounds */
    MlirLocation location;
};

static inline struct node *loop_position(const struct coalesced_loop *loop)
{
    return loop->body->parameters.at[0];
}

/* A loop before coalescing. Its counter is `origin + step * trip`. */
struct blocked_loop {
    const struct block *body;
    struct block *parent;
    struct node *counter, *origin, *step;
    struct node *first_trip, *end_trip; /* not negative */
    struct node *upper;                 /* the counter's bound, if known */
    struct nodes terms;                 /* what one trip contributes to the carried values */
    GHashTable *omitted;                /* statements that `terms` replace, or NULL */
    MlirLocation location;
};

/* Tests whether `terms` are neutral: accumulating them would change no carried value. */
struct neutral_test {
    bool (*test)(const void *context, struct nodes terms);
    const void *context;
};

/* coalesce.c */

/* Adds to `axes` those that appear in a sum with the counter, and so may be its block. */
void find_block_axes(struct graph *graph, const struct blocked_loop *loop, GPtrArray *axes);
/* Coalesces the loop with `axis`, which may be NULL, and turns masks into bounds. False if some
 * statement needs the entire axis, or if control flow would differ within a tile. */
bool coalesce_loop(struct graph *graph, const struct blocked_loop *blocked, struct axis *axis,
                   struct neutral_test neutral, struct coalesced_loop *loop);
/* Whether the position is used other than through position / block and position % block. If it is
 * not, the kernel never wrote `trip * block + iota`, and that axis is not the loop's block. */
bool uses_flat_index(const struct coalesced_loop *loop);
bool block_has_op(const struct block *block, enum op op); /* at any depth */

/* tiling.c */

enum { MOST_TILE_DIMS = 6 };

/* The position as an index into an array of `count` dimensions, innermost first. A tile is a range
 * of each dimension. */
struct tiling {
    int count;
    int full_count; /* so many inner dimensions are full in every tile */
    struct tile_dim {
        int64_t unit, size; /* the subscript is position / unit % size; no % if size is 0 */
        int64_t capacity;   /* the most that one tile takes of it */
    } dims[MOST_TILE_DIMS];
};

/* An estimate of one position's footprint: the elements of its largest value, and its bytes of
 * scratch. */
struct tile_estimate {
    int64_t elements, bytes;
    int64_t work;       /* ops on elements */
    bool has_lanes;     /* an access of the largest size moves by one element with the position */
    bool is_contiguous; /* some access moves by one element with the position */
    bool feeds_dot;
};

struct tile_estimate estimate_footprint(struct graph *graph, const struct coalesced_loop *loop);
/* How many positions a tile should have, if `sharers` programs will later share it. */
int64_t tile_positions(const struct graph *graph, struct tile_estimate estimate, int sharers);
struct tiling tiling_1d(const struct coalesced_loop *loop, int64_t positions);
/* Has a dimension for each constant divisor of the position that is worth one. With
 * `keeps_blocks`, only for those that split no block between two tiles. */
struct tiling tiling_nd(struct graph *graph, const struct coalesced_loop *loop, int64_t positions,
                        bool keeps_blocks);
bool tiling_keeps_blocks(const struct coalesced_loop *loop, const struct tiling *tiling);
const char *tiling_describe(struct graph *graph, const struct tiling *tiling);

/* position / unit % size. The size is 0 if there is no remainder, and the unit is 0 for a node that
 * is not of this form. */
struct subscript {
    int64_t unit, size;
};
struct subscript subscript_of(const struct node *node, const struct node *position);

/* delinearize.c */

/* How the terms of a tile, which has `axes`, update the carried values. */
struct tile_carry {
    struct nodes inits;
    struct nodes totals; /* the old final values, for their types and axes */
    struct nodes (*update)(const void *context, struct block *block, struct axes axes,
                           struct nodes terms, struct nodes carried);
    const void *context;
    GPtrArray *known_axes; /* if set, axes of constant extent that loops may share */
};

/* Appends the loop over tiles to `into`, and gives the carried values after it. */
struct nodes append_tiles(struct graph *graph, struct block *into,
                          const struct coalesced_loop *loop, const struct tiling *tiling,
                          const struct tile_carry *carry);

#endif
