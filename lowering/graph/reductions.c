/* Recognizes and builds the combiners of reductions. */
#include "lowering/graph/reductions.h"

#include "lowering/graph/fold.h"
#include "lowering/graph/rewrite.h"

bool node_is_zero(const struct node *node)
{
    double value;
    return node_equals(node, 0) || (float_value(node, &value) && value == 0);
}

bool is_closed_combiner(const struct block *combiner)
{
    g_autoptr(GPtrArray) nodes = block_nodes(combiner);
    EACH_NODE (node, nodes)
        if (node->op != OP_CONSTANT && node->block != combiner)
            return false;
    return !combiner->first;
}

bool is_plain_combination(const struct node *combined)
{
    return node_is(combined, IS_COMMUTATIVE) && !is_high_product(combined) &&
           operand(combined, 0)->op == OP_PARAMETER && operand(combined, 1)->op == OP_PARAMETER &&
           operand(combined, 0) != operand(combined, 1) &&
           operand(combined, 0)->block == operand(combined, 1)->block;
}

bool combines_by(const struct node *statement, enum op op)
{
    const struct block *body = statement->bodies[0];
    return !body->first && body->yields.count == 1 && body->yields.at[0]->op == op &&
           body->yields.at[0]->block == body && is_plain_combination(body->yields.at[0]);
}

bool is_idempotent_on(struct graph *graph, const struct block *combiner, struct nodes values)
{
    for (int i = 0; i < values.count; i++)
        if (values.at[i]->op != OP_CONSTANT)
            return false;
    return is_closed_combiner(combiner) &&
           nodes_equal(apply_body(graph, combiner, nodes_joined(graph, values, values)), values);
}

struct node *reduce_by(struct graph *graph, struct block *into, struct node op, struct node *value,
                       struct axes axes)
{
    struct block *combiner = graph_block(graph, into);
    op.type = value->type;
    op.operands = graph_nodes(graph, 2, NULL);
    for (int i = 0; i < 2; i++)
        op.operands.at[i] = graph_parameter(graph, combiner, value->type, (struct axes){0});
    combiner->yields = graph_nodes(graph, 1, (struct node *[]){graph_pure(graph, &op)});
    return append_reduction(graph, into, graph_nodes(graph, 1, &value), axes, combiner).at[0];
}

static struct node *identity_of(struct graph *graph, enum op op, enum type type)
{
    int64_t max = type == TYPE_I1 ? 0 : (int64_t)(UINT64_MAX >> (65 - type_bits(type)));
    int64_t ones = type == TYPE_I1 ? 1 : -1;
    switch (op) {
    case OP_ADD:
    case OP_OR:
    case OP_XOR:
    case OP_MAX_U:
    case OP_MAX_BYTES:
    case OP_FADD:
        return graph_constant(graph, type, 0);
    case OP_MUL:
        return graph_constant(graph, type, 1);
    case OP_AND:
    case OP_MIN_U:
        return graph_constant(graph, type, ones);
    case OP_MIN_S:
        return graph_constant(graph, type, max);
    case OP_MAX_S:
        return graph_constant(graph, type, max ^ ones);
    case OP_FMUL:
        return float_constant(graph, type, 1);
    case OP_FMINIMUM:
    case OP_FMAXIMUM:
        return float_constant(graph, type, op == OP_FMINIMUM ? __builtin_inf() : -__builtin_inf());
    case OP_FMINNUM:
    case OP_FMAXNUM:
        return float_constant(graph, type, __builtin_nan(""));
    default:
        return NULL;
    }
}

struct node *reduction_identity(struct graph *graph, const struct node *statement)
{
    struct nodes yields = statement->bodies[0]->yields;
    if (statement->op != OP_REDUCE || !yields.count || !combines_by(statement, yields.at[0]->op))
        return NULL;
    return identity_of(graph, yields.at[0]->op, yields.at[0]->type);
}
