/* Run-time tests of whether two accesses of a nest may touch the same bytes. */
#ifndef TRIHEX_ANALYSIS_ALIAS_H
#define TRIHEX_ANALYSIS_ALIAS_H

#include "lowering/graph/graph.h"

/* Every element's address, masked off or not, lies in [start, start + length), modulo 2^32. */
struct footprint {
    struct node *start;          /* i32 */
    struct node *length;         /* i64; NULL if nothing is known */
    const struct argument *base; /* the pointer argument that it is an offset from, or NULL */
};

const struct argument *base_argument(struct graph *graph, struct node *address);
/* Whether an access is through a no-alias argument that the kernel only reads. */
bool is_never_stored_to(struct graph *graph, const struct node *access);
/* Whether their arguments' attributes promise that the two share no byte. */
bool footprints_are_disjoint(struct footprint a, struct footprint b);

struct footprint footprint_of(struct graph *graph, struct node *address, enum type type);
/* An i1 scalar that holds if the two overlap, or if either is unknown. */
struct node *footprints_may_alias(struct graph *graph, struct footprint a, struct footprint b);

/* The scalar by which two addresses differ at every position, if there is one and no two positions
 * share an address; else NULL. */
struct node *constant_distance(struct graph *graph, struct node *a, struct node *b, enum type type);

#endif
