#include "lowering/graph/combiners.h"

#include "lowering/graph/fold.h"
#include "lowering/graph/rewrite.h"

bool is_zero(const struct node *node)
{
    double value;
    return node_equals(node, 0) || (float_value(node, &value) && value == 0);
}

bool is_closed(const struct block *combiner)
{
    g_autoptr(GPtrArray) nodes = block_nodes(combiner);
    EACH_NODE (node, nodes)
        if (node->op != OP_CONSTANT && node->block != combiner)
            return false;
    return !combiner->first;
}

bool is_plain_combination(const struct node *combined)
{
    return node_is(combined, IS_COMMUTATIVE) && combined->op != OP_MULHI_U &&
           operand(combined, 0)->op == OP_PARAMETER && operand(combined, 1)->op == OP_PARAMETER &&
           operand(combined, 0) != operand(combined, 1) &&
           operand(combined, 0)->block == operand(combined, 1)->block;
}

bool is_idempotent(struct graph *graph, const struct block *combiner, struct nodes values)
{
    for (int i = 0; i < values.count; i++)
        if (values.at[i]->op != OP_CONSTANT)
            return false;
    return is_closed(combiner) &&
           nodes_equal(apply_body(graph, combiner, nodes_joined(graph, values, values)), values);
}
