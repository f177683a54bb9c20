/* Affine forms of integer values, and substitution in pure expressions. */
#ifndef TRIHEX_GRAPH_AFFINE_H
#define TRIHEX_GRAPH_AFFINE_H

#include "lowering/graph/graph.h"

/* factor * atom, where an atom is a value that affine_form does not look into. */
struct affine_term {
    int64_t factor;
    struct node *atom;
};

/* constant + the sum of factor * atom, wrapping as the value's type does. */
struct affine {
    int64_t constant;
    int count;
    struct affine_term *terms;
};

struct affine affine_form(struct graph *graph, struct node *value);
struct node *affine_term_value(struct graph *graph, struct affine_term term);

/* `node` with other operands. A load stays a load, outside any block. */
struct node *with_operands(struct graph *graph, struct node *node, struct nodes operands);

/* `value` with each key of `replacements` replaced. The table also memoizes the results. */
struct node *graph_substitute(struct graph *graph, struct node *value, GHashTable *replacements);

/* `value` at position 0 of `axis`, on which it may depend only through the axis's iota. */
struct node *value_at_origin(struct graph *graph, struct node *value, struct axis *axis);

#endif
