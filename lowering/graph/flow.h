/* Walks over a graph, and how values flow through the statements that have bodies. */
#ifndef TRIHEX_GRAPH_FLOW_H
#define TRIHEX_GRAPH_FLOW_H

#include "lowering/graph/graph.h"

#define EACH_NODE(name, array)                                                                     \
    for (struct node * name, **at_##name = (struct node **)(array)->pdata,                         \
                             **end_##name = at_##name ? at_##name + (array)->len : NULL;           \
         at_##name != end_##name && ((name) = *at_##name); at_##name++)

static inline bool node_is_pure(const struct node *node)
{
    return !node_is(node, IS_STATEMENT) && node->op != OP_PARAMETER && node->op != OP_RESULT;
}

static inline bool is_control_flow(const struct node *node)
{
    return node->op == OP_FOR || node->op == OP_WHILE || node->op == OP_IF;
}

static inline bool is_high_product(const struct node *node)
{
    return node->op == OP_MULHI_S || node->op == OP_MULHI_U;
}

static inline bool is_access(const struct node *node)
{
    return node->op == OP_LOAD || node->op == OP_STORE || node->op == OP_ATOMIC;
}

static inline enum type accessed_type(const struct node *access)
{
    return access->op == OP_STORE ? operand(access, 2)->type : access->type;
}

/* Whether a statement matters even if its value is unused. Its bodies are not looked at. */
bool has_effect(const struct node *statement);
bool block_is_within(const struct block *block, const struct block *outer);

/* The statements of `block` at any depth and all that they use, operands first. Statements outside
 * the block are listed but not entered. The caller frees the array. */
GPtrArray *block_nodes(const struct block *block);
/* What `values` are worked out from, up to and including statements, parameters and results. */
GPtrArray *expression_nodes(struct nodes values);
bool expression_uses(struct node *value, const struct node *wanted);

/* The values that a parameter or a result may be a copy of, and how many there are. A loop's
 * counter and an atomic's old value have none. */
int flow_sources(const struct node *node, struct node *sources[2]);

/* The set of those `nodes` whose value changes with `root`. Control dependence does not count, and
 * the parameters of an elementwise body do not inherit from its statement's operands. */
GHashTable *dependents_of(const GPtrArray *nodes, struct node *root);

/* Adds to `conjuncts` the conditions whose OP_AND is `mask`. */
void mask_conjuncts(struct node *mask, GPtrArray *conjuncts);

#endif
