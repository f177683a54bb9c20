/* The costs of the graph's accesses and ops, from the tables of target/. */
#ifndef TRIHEX_VECTORIZE_PLAN_COST_H
#define TRIHEX_VECTORIZE_PLAN_COST_H

#include "lowering/graph/graph.h"
#include "lowering/target/costs.h"

/* Of a vector of a row that has `length` elements; `stride` is NULL if there is none. */
int access_cost(const struct node *stride, enum type type, int64_t length, bool is_store);

int scalar_cost(const struct node *node);                                /* for an element */
int vector_cost(const struct options *options, const struct node *node); /* for 32 */

#endif
