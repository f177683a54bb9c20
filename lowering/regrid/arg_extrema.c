/* The pass `arg-extrema`: simplifies the combiner of an argmax or argmin.
 *
 * As written, it breaks ties by comparing indices. But a reduction by such a combiner keeps its
 * order, so where the index rises along the axis, the left one is always the lower. */
#include "lowering/analysis/ptr_analysis.h"
#include "lowering/regrid/regrid.h"

#include <math.h>

enum { LEFT, LEFT_INDEX, RIGHT, RIGHT_INDEX, PARAMETERS };

static bool is_parameter_of(const struct block *combiner, const struct node *node)
{
    return node->op == OP_PARAMETER && node->block == combiner;
}

/* Whether it only compares value with value and index with index, and picks by that. A few
 * arguments then stand for all. */
static bool only_orders(const struct block *combiner)
{
    g_autoptr(GPtrArray) nodes = block_nodes(combiner);
    EACH_NODE (node, nodes) {
        bool is_compare =
            node->op == OP_FCOMPARE || (node->op == OP_COMPARE && node->value < I_ULT);
        bool is_logic = node->type == TYPE_I1 && (node->op == OP_AND || node->op == OP_OR ||
                                                  node->op == OP_XOR || node->op == OP_CONSTANT);
        if (is_compare ? !is_parameter_of(combiner, operand(node, 0)) ||
                             !is_parameter_of(combiner, operand(node, 1)) ||
                             (operand(node, 0)->value - operand(node, 1)->value) % 2
                       : !is_logic && node->op != OP_SELECT && !is_parameter_of(combiner, node))
            return false;
    }
    return !combiner->first;
}

static struct node *number(struct graph *graph, enum type type, double value)
{
    return type_is_float(type) ? float_constant(graph, type, value)
                               : graph_constant(graph, type, (int64_t)value);
}

/* Whether the combiner keeps the first NaN, or else the first of the greatest `sign` * value. */
static bool keeps_first(struct graph *graph, const struct block *combiner, int sign)
{
    static const double samples[] = {2, 3, NAN};
    enum type type = combiner->parameters.at[LEFT]->type;
    enum type index = combiner->parameters.at[LEFT_INDEX]->type;
    int count = type_is_float(type) ? 3 : 2;
    for (int i = 0; i < count * count; i++) {
        double a = samples[i / count], b = samples[i % count];
        struct nodes given = NODES(number(graph, type, a), number(graph, index, 0),
                                   number(graph, type, b), number(graph, index, 1));
        bool takes_right = !isnan(a) && (isnan(b) || sign * b > sign * a);
        if (!nodes_equal(apply_body(graph, combiner, given),
                         (struct nodes){2, given.at + (takes_right ? RIGHT : LEFT)}))
            return false;
    }
    return true;
}

static bool rises(struct graph *graph, struct node *index, struct axis *axis)
{
    if (index->op == OP_EXTEND_S)
        index = operand(index, 0);
    const struct node *stride = stride_throughout(graph, index, axis);
    return stride && stride->op == OP_CONSTANT && stride->value > 0 && index->range.is_nsw;
}

/* Whether it picks among values by their order, and gives a position with each. */
static bool has_rising_index(struct graph *graph, const struct node *reduction)
{
    if (reduction->op != OP_REDUCE || reduction->operands.count != 2)
        return false;
    enum type type = operand(reduction, 0)->type, index = operand(reduction, 1)->type;
    return type != TYPE_I1 && !is_narrow_float(type) && index != TYPE_I1 && !type_is_float(index) &&
           only_orders(reduction->bodies[0]) &&
           rises(graph, operand(reduction, 1), reduction->axis);
}

int arg_extremum_sign(struct graph *graph, const struct node *reduction)
{
    if (!has_rising_index(graph, reduction))
        return 0;
    return keeps_first(graph, reduction->bodies[0], 1) -
           keeps_first(graph, reduction->bodies[0], -1);
}

static struct node *compare_floats(struct graph *graph, enum float_predicate predicate,
                                   struct node *a, struct node *b)
{
    struct node compare = {
        .op = OP_FCOMPARE, .type = TYPE_I1, .operands = NODES(a, b), .value = predicate};
    return graph_pure(graph, &compare);
}

static struct block *ordered_combiner(struct graph *graph, struct block *into, struct nodes inputs,
                                      int sign)
{
    struct block *combiner = graph_block(graph, into);
    struct node *at[PARAMETERS];
    for (int i = 0; i < PARAMETERS; i++)
        at[i] = graph_parameter(graph, combiner, inputs.at[i % 2]->type, (struct axes){0});
    struct node *takes_right =
        type_is_float(at[LEFT]->type)
            ? graph_binary(graph, OP_AND, compare_floats(graph, F_ORD, at[LEFT], at[LEFT]),
                           compare_floats(graph, sign > 0 ? F_UGT : F_ULT, at[RIGHT], at[LEFT]))
            : graph_compare(graph, sign > 0 ? I_SGT : I_SLT, at[RIGHT], at[LEFT]);
    combiner->yields = graph_nodes(graph, 2, NULL);
    for (int i = 0; i < 2; i++)
        combiner->yields.at[i] = graph_select(graph, takes_right, at[RIGHT + i], at[LEFT + i]);
    return combiner;
}

static bool simplify_reduction(struct rewriter *r, struct node *old, struct block *into)
{
    int sign = arg_extremum_sign(r->graph, old);
    if (!sign && has_rising_index(r->graph, old))
        report(r->graph->compilation, old->location,
               "idiom: almost an argmax or argmin, but it does not keep the first of equal values "
               "and the first NaN");
    if (!sign)
        return false;
    struct nodes inputs = rewrite_values(r, old->operands);
    struct axes along = rewrite_axes(r, axes_of(r->graph, old->axis));
    r->graph->location = old->location;
    const struct block *combiner = ordered_combiner(r->graph, into, inputs, sign);
    replace_nodes(r, old->results, append_reduction(r->graph, into, inputs, along, combiner));
    return true;
}

void simplify_arg_extrema(struct graph *graph)
{
    g_auto(Rewriter) rewriter = rewriter_open(graph, graph->body);
    rewriter.statement = simplify_reduction;
    rewrite_in_place(&rewriter, graph->body);
}
