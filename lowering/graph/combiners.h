/* What can be proved of a reduction's combiner. */
#ifndef TRIHEX_GRAPH_COMBINERS_H
#define TRIHEX_GRAPH_COMBINERS_H

#include "lowering/graph/graph.h"

bool is_zero(const struct node *node); /* an integer or a float, of either sign */
/* Whether it has no statements, and uses nothing but its parameters and constants. */
bool is_closed(const struct block *combiner);
/* Whether a yield is one commutative op on two different parameters. */
bool is_plain_combination(const struct node *combined);
/* Whether `values` are constants that, combined with themselves, give themselves. */
bool is_idempotent(struct graph *graph, const struct block *combiner, struct nodes values);

#endif
