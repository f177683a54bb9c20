/* Folds boolean identities, and the compares, selects and extrema that value ranges decide. */
#include "lowering/graph/fold.h"

enum int_predicate predicate_mirrored(enum int_predicate predicate)
{
    static const enum int_predicate mirror[] = {I_EQ,  I_NE,  I_SGT, I_SGE, I_SLT,
                                                I_SLE, I_UGT, I_UGE, I_ULT, I_ULE};
    return mirror[predicate];
}

static enum int_predicate predicate_negated(enum int_predicate predicate)
{
    static const enum int_predicate opposite[] = {I_NE,  I_EQ,  I_SGE, I_SGT, I_SLE,
                                                  I_SLT, I_UGE, I_UGT, I_ULE, I_ULT};
    return opposite[predicate];
}

static struct node *negation(struct graph *graph, struct node *condition)
{
    return graph_binary(graph, OP_XOR, condition, graph_constant(graph, TYPE_I1, 1));
}

static bool is_negation(const struct node *node)
{
    return node->op == OP_XOR && node->type == TYPE_I1 && node_equals(operand(node, 1), 1);
}

/* The range of a - b without wrapping. Affine terms that the two share cancel. */
static struct range difference_range(struct graph *graph, struct node *a, struct node *b)
{
    if (a == b)
        return (struct range){0, 0};
    struct range range = {(wide)a->range.min - b->range.max, (wide)a->range.max - b->range.min};
    if (a->op == OP_IOTA && a->axis->extent == b)
        range.max = MIN(range.max, -1);
    if (b->op == OP_CONSTANT || a->is_tile_data || b->is_tile_data || !range_fits(range, a->type))
        return range;
    struct node pattern = {.op = OP_SUB, .type = a->type, .operands = NODES(a, b)};
    struct range shared = affine_range(affine_form(graph, graph_intern(graph, &pattern)));
    if (!range_fits(shared, a->type))
        return range;
    return (struct range){MAX(range.min, shared.min), MIN(range.max, shared.max)};
}

static bool always_holds(enum int_predicate predicate, struct range difference)
{
    switch (predicate) {
    case I_EQ:
        return difference.min == 0 && difference.max == 0;
    case I_NE:
        return difference.min > 0 || difference.max < 0;
    case I_SLT:
        return difference.max < 0;
    case I_SLE:
        return difference.max <= 0;
    case I_SGT:
        return difference.min > 0;
    case I_SGE:
        return difference.min >= 0;
    default:
        return false;
    }
}

struct node *fold_compare(struct graph *graph, const struct node *pattern)
{
    struct node *a = operand(pattern, 0), *b = operand(pattern, 1);
    enum int_predicate predicate = (enum int_predicate)pattern->value;
    if (a->op == OP_CONSTANT)
        return graph_compare(graph, predicate_mirrored(predicate), b, a);
    if (predicate <= I_NE && b->op == OP_CONSTANT) {
        if (a->type == TYPE_I1)
            return (predicate == I_EQ) == b->value ? a : negation(graph, a);
        if ((a->op == OP_EXTEND_U || a->op == OP_EXTEND_S) && b->value == 0)
            return graph_compare(graph, predicate, operand(a, 0),
                                 graph_constant(graph, operand(a, 0)->type, 0));
    }
    if (a->type == TYPE_I1)
        return NULL;
    if (predicate >= I_ULT && (a == b || (a->range.min >= 0 && b->range.min >= 0)))
        return graph_compare(graph, predicate - I_ULT + I_SLT, a, b);
    struct range difference = difference_range(graph, a, b);
    if (always_holds(predicate, difference))
        return graph_constant(graph, TYPE_I1, 1);
    if (always_holds(predicate_negated(predicate), difference))
        return graph_constant(graph, TYPE_I1, 0);
    return NULL;
}

struct node *fold_select(struct graph *graph, const struct node *pattern)
{
    struct node *condition = operand(pattern, 0), *a = operand(pattern, 1),
                *b = operand(pattern, 2);
    if (condition->op == OP_CONSTANT || a == b)
        return node_equals(condition, 0) ? b : a;
    if (is_negation(condition))
        return graph_select(graph, operand(condition, 0), b, a);
    if (a->op == OP_SELECT && operand(a, 0) == condition)
        return graph_select(graph, condition, operand(a, 1), b);
    if (b->op == OP_SELECT && operand(b, 0) == condition)
        return graph_select(graph, condition, a, operand(b, 2));
    if (a->type == TYPE_I1 && node_equals(a, 1))
        return graph_binary(graph, OP_OR, condition, b);
    if (a->type == TYPE_I1 && node_equals(b, 0))
        return graph_binary(graph, OP_AND, condition, a);
    return NULL;
}

struct node *fold_min_max(struct graph *graph, const struct node *pattern)
{
    struct node *a = operand(pattern, 0), *b = operand(pattern, 1);
    bool is_signed = pattern->op == OP_MIN_S || pattern->op == OP_MAX_S;
    bool is_min = pattern->op == OP_MIN_S || pattern->op == OP_MIN_U;
    if (a == b)
        return a;
    if (a->type == TYPE_I1 || (!is_signed && (a->range.min < 0 || b->range.min < 0)))
        return NULL;
    struct range difference = difference_range(graph, a, b);
    if (difference.max <= 0)
        return is_min ? a : b;
    if (difference.min >= 0)
        return is_min ? b : a;
    return NULL;
}

static bool has_operand(const struct node *node, enum op op, const struct node *wanted)
{
    return node->op == op && (operand(node, 0) == wanted || operand(node, 1) == wanted);
}

static struct node *fold_xor(struct graph *graph, struct node *a, struct node *b)
{
    if (a == b)
        return graph_constant(graph, a->type, 0);
    if (has_operand(a, OP_XOR, b))
        return operand(a, operand(a, 0) == b);
    if (has_operand(b, OP_XOR, a))
        return operand(b, operand(b, 0) == a);
    if (a->op == OP_COMPARE && node_equals(b, 1))
        return graph_compare(graph, predicate_negated((enum int_predicate)a->value), operand(a, 0),
                             operand(a, 1));
    return node_equals(b, 0) ? a : NULL;
}

/* Whether all the bits that `low` may have are zero in `high`. */
static bool lies_below(const struct node *low, const struct node *high)
{
    return low->range.min >= 0 && low->range.max >> MIN(high->range.trailing_zeros, 63) == 0;
}

struct node *fold_bitwise(struct graph *graph, const struct node *pattern)
{
    struct node *a = operand(pattern, 0), *b = operand(pattern, 1);
    enum op op = pattern->op;
    if (op == OP_XOR)
        return fold_xor(graph, a, b);
    int64_t ones = wrap_integer(a->type, UINT64_MAX);
    if (a == b || node_equals(b, op == OP_AND ? ones : 0) || has_operand(a, op, b))
        return a;
    if (node_equals(b, op == OP_AND ? 0 : ones) || has_operand(b, op, a))
        return b;
    if (op == OP_OR && a->type != TYPE_I1 && !a->is_tile_data && !b->is_tile_data &&
        (lies_below(a, b) || lies_below(b, a)))
        return graph_binary(graph, OP_ADD, a, b);
    return NULL;
}
