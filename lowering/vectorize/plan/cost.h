/* The costs of the graph's accesses and ops, from the tables of target/. They only choose between
 * lowerings that are all correct; legality.h says which those are. */
#ifndef TRIHEX_VECTORIZE_PLAN_COST_H
#define TRIHEX_VECTORIZE_PLAN_COST_H

#include "lowering/graph/graph.h"
#include "lowering/target/costs.h"

/* The cost of moving one vector of a row of `length` elements. `stride` is NULL for a gather. */
int access_cost(const struct node *stride, enum type type, int64_t length, bool is_store);

int lookup_cost(int64_t window, enum type type);                         /* in so many bytes */
int scalar_cost(const struct node *node);                                /* of one element */
int vector_cost(const struct options *options, const struct node *node); /* of 32 elements */

#endif
