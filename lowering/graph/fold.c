/* Simplifies each pure node as it is made. Every rule holds under wrapping, and looks only a
 * bounded way into its operands, so the time is linear in the size of the graph. */
#include "lowering/graph/fold.h"

#include <math.h>

static bool is_float_equal_to(const struct node *node, double wanted)
{
    double value;
    return float_value(node, &value) && value == wanted && !signbit(value) == !signbit(wanted);
}

/* x / 2^n is exactly x * 2^-n, while both constants are normal. */
static struct node *fold_float_division(struct graph *graph, const struct node *pattern)
{
    double divisor;
    int exponent;
    if (!float_value(operand(pattern, 1), &divisor) || fabs(frexp(divisor, &exponent)) != 0.5 ||
        ABS(exponent) > 120)
        return NULL;
    struct node product = *pattern;
    product.op = OP_FMUL;
    product.operands =
        NODES(operand(pattern, 0), float_constant(graph, pattern->type, 1 / divisor));
    return graph_pure(graph, &product);
}

static struct node *fold_float(struct graph *graph, const struct node *pattern)
{
    struct node *a = operand(pattern, 0);
    switch (pattern->op) {
    case OP_FADD:
        return is_float_equal_to(operand(pattern, 1), -0.0) ? a : NULL;
    case OP_FSUB:
        return is_float_equal_to(operand(pattern, 1), 0.0) ? a : NULL;
    case OP_FMUL:
        return is_float_equal_to(operand(pattern, 1), 1.0) ? a : NULL;
    case OP_FDIV:
        return fold_float_division(graph, pattern);
    case OP_FNEG:
        return a->op == OP_FNEG ? operand(a, 0) : NULL;
    case OP_FMINIMUM:
        return a == operand(pattern, 1) || is_float_equal_to(operand(pattern, 1), INFINITY) ? a
                                                                                            : NULL;
    case OP_FMAXIMUM:
        return a == operand(pattern, 1) || is_float_equal_to(operand(pattern, 1), -INFINITY) ? a
                                                                                             : NULL;
    case OP_FTRUNCATE:
        return a->op == OP_FEXTEND && operand(a, 0)->type == pattern->type &&
                       type_bits(pattern->type) >= 16
                   ? operand(a, 0)
                   : NULL;
    case OP_BITCAST:
        return a->op == OP_BITCAST ? graph_cast(graph, OP_BITCAST, pattern->type, operand(a, 0))
                                   : NULL;
    default:
        return NULL;
    }
}

/* `source` at the place where each of `axes` has its one of `indices`. */
static struct node *extract_at(struct graph *graph, struct node *source, struct axes axes,
                               struct node *const *indices)
{
    struct nodes operands = graph_nodes(graph, source->axes.count + 1, NULL);
    operands.at[0] = source;
    for (int i = 0, taken = 0; i < axes.count; i++)
        if (axes_have(source->axes, axes.at[i]))
            operands.at[++taken] = indices[i];
    return graph_pure(graph,
                      &(struct node){.op = OP_EXTRACT, .type = source->type, .operands = operands});
}

/* Two tiles side by side along a new axis. Reading each saves writing both. */
static bool is_join(const struct node *node)
{
    return node->op == OP_SELECT && node->is_tile_data && !operand(node, 0)->is_tile_data &&
           operand(node, 1)->axes.count < node->axes.count &&
           operand(node, 2)->axes.count < node->axes.count;
}

enum { MOST_NODES_TO_COPY = 200 };

static bool is_small(struct node *value, GHashTable *seen)
{
    if (!value->axes.count || !g_hash_table_add(seen, value))
        return true;
    bool fits = g_hash_table_size(seen) <= MOST_NODES_TO_COPY;
    for (int i = 0; fits && i < value->operands.count; i++)
        fits = is_small(operand(value, i), seen);
    return fits;
}

static struct node *fold_extract(struct graph *graph, const struct node *pattern)
{
    struct node *source = operand(pattern, 0), **indices = pattern->operands.at + 1;
    struct axes axes = source->axes;
    bool is_in_place = true;
    for (int i = 0; i < axes.count; i++)
        is_in_place &= indices[i]->op == OP_IOTA && indices[i]->axis == axes.at[i];
    if (is_in_place)
        return source;
    if (source->op == OP_EXTRACT) {
        struct node composed = {.op = OP_EXTRACT, .type = source->type};
        composed.operands = graph_nodes(graph, source->operands.count, source->operands.at);
        for (int i = 1; i < source->operands.count; i++)
            composed.operands.at[i] = extract_at(graph, operand(source, i), axes, indices);
        return graph_pure(graph, &composed);
    }
    if (is_join(source))
        return graph_select(graph, extract_at(graph, operand(source, 0), axes, indices),
                            extract_at(graph, operand(source, 1), axes, indices),
                            extract_at(graph, operand(source, 2), axes, indices));
    /* Each stage of a sorting network reads the one before twice, so copies would double. */
    g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
    if (source->is_tile_data || !is_small(source, seen))
        return NULL;
    g_autoptr(GHashTable) replacements = g_hash_table_new(NULL, NULL);
    for (int i = 0; i < axes.count; i++)
        g_hash_table_insert(replacements, graph_iota(graph, axes.at[i]), indices[i]);
    MlirLocation location = graph->location;
    struct node *result = graph_substitute(graph, source, replacements);
    graph->location = location;
    return result;
}

static struct node *fold_assume(const struct node *pattern)
{
    struct value_range known = operand(pattern, 0)->range;
    bool adds_nothing = known.min >= pattern->range.min && known.max <= pattern->range.max &&
                        known.trailing_zeros >= pattern->range.trailing_zeros;
    return adds_nothing || operand(pattern, 0)->op == OP_CONSTANT ? operand(pattern, 0) : NULL;
}

static struct node *fold_by_op(struct graph *graph, const struct node *pattern)
{
    struct node *simpler;
    switch (pattern->op) {
    case OP_ADD:
    case OP_SUB:
    case OP_MUL:
    case OP_SHL:
        return fold_sum(graph, pattern);
    case OP_DIV_S:
    case OP_DIV_U:
    case OP_REM_S:
    case OP_REM_U:
    case OP_SHR_S:
    case OP_SHR_U:
        return fold_division(graph, pattern);
    case OP_AND:
        simpler = fold_bitwise(graph, pattern);
        return simpler ? simpler : fold_division(graph, pattern);
    case OP_OR:
    case OP_XOR:
        return fold_bitwise(graph, pattern);
    case OP_MIN_S:
    case OP_MIN_U:
    case OP_MAX_S:
    case OP_MAX_U:
        return fold_min_max(graph, pattern);
    case OP_COMPARE:
        return fold_compare(graph, pattern);
    case OP_SELECT:
        return fold_select(graph, pattern);
    case OP_EXTEND_S:
    case OP_EXTEND_U:
    case OP_TRUNCATE:
        return fold_integer_cast(graph, pattern);
    case OP_ASSUME:
        return fold_assume(pattern);
    default:
        return fold_float(graph, pattern);
    }
}

static struct node *simplify(struct graph *graph, const struct node *pattern)
{
    if (pattern->op == OP_EXTRACT)
        return fold_extract(graph, pattern);
    if (!node_is(pattern, IS_ELEMENTWISE) || pattern->operands.count == 0)
        return NULL;
    if (node_is(pattern, IS_CAST) && operand(pattern, 0)->type == pattern->type)
        return operand(pattern, 0);
    struct node *simpler = fold_constants(graph, pattern);
    if (!simpler)
        simpler = fold_to_word(graph, pattern);
    return simpler ? simpler : fold_by_op(graph, pattern);
}

struct node *graph_pure(struct graph *graph, const struct node *pattern)
{
    if (node_is(pattern, IS_COMMUTATIVE) && operand(pattern, 0)->op == OP_CONSTANT &&
        operand(pattern, 1)->op != OP_CONSTANT) {
        struct node swapped = *pattern;
        swapped.operands = NODES(operand(pattern, 1), operand(pattern, 0));
        return graph_pure(graph, &swapped);
    }
    struct node *node = simplify(graph, pattern);
    if (!node)
        node = graph_intern(graph, pattern);
    if (node->range.min == node->range.max && node_is(node, IS_ELEMENTWISE))
        return graph_constant(graph, node->type, node->range.min);
    return node;
}
