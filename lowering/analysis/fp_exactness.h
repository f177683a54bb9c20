/* Decides which float arithmetic must be IEEE. docs/numbers.md has the rules that it serves. */
#ifndef TRIHEX_ANALYSIS_FP_EXACTNESS_H
#define TRIHEX_ANALYSIS_FP_EXACTNESS_H

#include "lowering/graph/graph.h"

/* Sets `is_ieee` on that arithmetic, and `value` to 1 on the sums and dots that stay in qfloat but
 * must be exact if their terms turn out to be integers. */
void mark_ieee(struct graph *graph);

bool is_float_arithmetic(const struct node *node); /* add, subtract, multiply, divide, sqrt, fma */
bool is_float_sum(const struct node *statement);   /* a reduction by addition alone */
/* Whether each element is that of an input, but for its sign or type. */
bool is_float_move(const struct node *node);

#endif
