/* What can be proved of a reduction's combiner, and how to build a simple one. */
#ifndef TRIHEX_GRAPH_REDUCTIONS_H
#define TRIHEX_GRAPH_REDUCTIONS_H

#include "lowering/graph/graph.h"

bool node_is_zero(const struct node *node); /* an integer or a float, of either sign */
/* Whether it has no statements, and uses nothing but its parameters and constants. */
bool is_closed_combiner(const struct block *combiner);
/* Whether a yield is one commutative op on two different parameters. */
bool is_plain_combination(const struct node *combined);
/* Whether the combiner of a reduction or a scan is just `op` on its two parameters. */
bool combines_by(const struct node *statement, enum op op);
/* Whether `values` are constants that, combined with themselves, give themselves. */
bool is_idempotent_on(struct graph *graph, const struct block *combiner, struct nodes values);

/* The identity of a reduction by one commutative op, or NULL for any other combiner. */
struct node *reduction_identity(struct graph *graph, const struct node *statement);
/* Appends a reduction whose combiner is `op`, with its flags, and gives the result. */
struct node *reduce_by(struct graph *graph, struct block *into, struct node op, struct node *value,
                       struct axes axes);

#endif
