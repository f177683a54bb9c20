/* The scalar arithmetic of bounds and extents. */
#ifndef TRIHEX_REGRID_EXTENTS_H
#define TRIHEX_REGRID_EXTENTS_H

#include "lowering/graph/fold.h"

struct node *binary_const(struct graph *graph, enum op op, struct node *value, int64_t constant);
/* Sign-extends or truncates. */
struct node *resize_int(struct graph *graph, struct node *value, enum type type);
/* `value`, with the promise that it lies in `range`. */
struct node *assume_range(struct graph *graph, struct node *value, struct value_range range);
/* How often a loop runs, unsigned and in the type of its bounds. */
struct node *trip_count(struct graph *graph, struct node *lower, struct node *upper,
                        struct node *step);

/* Whether it is a scalar from a block no deeper than `depth`; at 0, one value for the call. */
bool is_invariant(const struct node *node, int depth);

/* A comparison has the value `inside` below position `limit`, and the opposite from there on. */
struct mask_bound {
    struct node *limit; /* an i32 that is not negative; NULL if none was found */
    bool inside;
};

/* The limit is made of scalars from blocks no deeper than `depth`. */
struct mask_bound mask_bound_of(struct graph *graph, struct node *compare, struct node *position,
                                int depth);

#endif
