/* Recognizes Welford's variance and the online softmax as Inductor writes them, and computes them a
 * tile at a time. To match a recurrence, it builds the expected tree from the loop's own carried
 * values and compares. Any other way to write one keeps its blocks, which --report says. */
#include "lowering/regrid/accumulators.h"

#include <math.h>

static struct node *f32(struct graph *graph, double value)
{
    return float_constant(graph, TYPE_F32, value);
}

static struct node *equals(struct graph *graph, struct node *a, struct node *b)
{
    struct node compare = {
        .op = OP_FCOMPARE, .type = TYPE_I1, .operands = NODES(a, b), .value = F_OEQ};
    return graph_pure(graph, &compare);
}

static struct node *exponential(struct graph *graph, struct node *x)
{
    struct node power = {.op = OP_MATH, .type = x->type, .operands = NODES(x), .text = "math.exp"};
    return graph_pure(graph, &power);
}

static bool same(const struct node *expected, struct node *actual)
{
    return tree_matches(expected, actual, NULL, NULL);
}

static struct node *masked_sum(struct graph *graph, struct block *block, struct node *mask,
                               struct node *value, struct axes axes)
{
    return reduce_by(graph, block, (struct node){.op = OP_FADD},
                     graph_select(graph, mask, value, f32(graph, 0)), axes);
}

/* How many positions of the tile `mask` lets through. */
static struct node *live_count(struct graph *graph, struct block *block, struct node *mask,
                               struct axes axes)
{
    struct node *count = graph_constant(graph, TYPE_I32, 1);
    for (int i = 0; i < axes.count; i++) {
        if (axes_have(mask->axes, axes.at[i]))
            return masked_sum(graph, block, mask, f32(graph, 1), axes);
        count = graph_binary(graph, OP_MUL, count, axes.at[i]->extent);
    }
    return graph_select(graph, mask, graph_cast(graph, OP_S_TO_F, TYPE_F32, count), f32(graph, 0));
}

static bool are_f32(struct nodes values)
{
    for (int i = 0; i < values.count; i++)
        if (values.at[i]->type != TYPE_F32)
            return false;
    return true;
}

static bool almost(struct graph *graph, const struct node *where, const char *idiom,
                   const char *fault)
{
    report(graph->compilation, where->location, "idiom: almost %s, but %s", idiom, fault);
    return false;
}

/* Welford */

enum { MEAN, M2, COUNT, MOMENTS };

static bool is_moments_combiner(struct graph *graph, const struct block *combiner,
                                bool guards_infinity)
{
    struct node **a = combiner->parameters.at, **b = a + MOMENTS, *zero = f32(graph, 0);
    struct node *delta = graph_binary(graph, OP_FSUB, b[MEAN], a[MEAN]);
    if (guards_infinity)
        delta = graph_select(graph, equals(graph, a[MEAN], b[MEAN]), zero, delta);
    struct node *count = graph_binary(graph, OP_FADD, a[COUNT], b[COUNT]);
    struct node *share = graph_select(graph, equals(graph, count, zero), zero,
                                      graph_binary(graph, OP_FDIV, b[COUNT], count));
    struct node *spread = graph_binary(graph, OP_FMUL, delta, delta);
    spread = graph_binary(graph, OP_FMUL, graph_binary(graph, OP_FMUL, spread, a[COUNT]), share);
    return same(graph_binary(graph, OP_FADD, a[MEAN], graph_binary(graph, OP_FMUL, delta, share)),
                combiner->yields.at[MEAN]) &&
           same(graph_binary(graph, OP_FADD, graph_binary(graph, OP_FADD, a[M2], b[M2]), spread),
                combiner->yields.at[M2]) &&
           same(count, combiner->yields.at[COUNT]);
}

/* The x of some `x - carried` within `update`. */
static struct node *minuend_of(struct node *update, const struct node *carried)
{
    g_autoptr(GPtrArray) nodes = expression_nodes(NODES(update));
    EACH_NODE (node, nodes)
        if (node->op == OP_FSUB && operand(node, 1) == carried)
            return operand(node, 0);
    return NULL;
}

bool match_moments(struct accumulators *found, struct node *reduction)
{
    struct graph *graph = found->graph;
    struct nodes results = reduction->operands;
    const struct block *combiner = reduction->bodies[0];
    struct node *mask, *updates[MOMENTS], *old[MOMENTS];
    if (results.count != MOMENTS || !are_f32(results) ||
        !masked_updates(found, results, &mask, (struct nodes){MOMENTS, updates}) ||
        !(is_moments_combiner(graph, combiner, true) ||
          is_moments_combiner(graph, combiner, false)))
        return false;
    for (int i = 0; i < MOMENTS; i++)
        old[i] = iter_arg_of(results.at[i]);
    struct node *x = minuend_of(updates[MEAN], old[MEAN]);
    if (!x)
        return almost(graph, reduction, "Welford's variance", "its mean takes no x - mean");
    struct node *delta = graph_binary(graph, OP_FSUB, x, old[MEAN]), *next[MOMENTS];
    next[COUNT] = graph_binary(graph, OP_FADD, old[COUNT], f32(graph, 1));
    next[MEAN] =
        graph_binary(graph, OP_FADD, old[MEAN], graph_binary(graph, OP_FDIV, delta, next[COUNT]));
    next[M2] = graph_binary(
        graph, OP_FADD, old[M2],
        graph_binary(graph, OP_FMUL, delta, graph_binary(graph, OP_FSUB, x, next[MEAN])));
    static const char *const faults[MOMENTS] = {
        "its mean is not mean + (x - mean) / count, from 0",
        "its sum of squares is not m2 + (x - mean) * (x - new mean), from 0",
        "its count is not count + 1, from 0"};
    /* The kernel may treat the first trip as a special case. */
    struct node *first[MOMENTS] = {x, f32(graph, 0), f32(graph, 1)};
    struct node *is_first = graph_compare(graph, I_EQ, found->loop->bodies[0]->parameters.at[0],
                                          operand(found->loop, 0));
    for (int i = 0; i < MOMENTS; i++)
        if (!node_is_zero(iter_init_of(results.at[i])) ||
            !(same(next[i], updates[i]) ||
              same(graph_select(graph, is_first, first[i], next[i]), updates[i])))
            return almost(graph, reduction, "Welford's variance", faults[i]);
    return add_accumulator(
        found, (struct accumulator){BY_MOMENTS, NODES(mask, x), {0}, reduction->results, combiner},
        results, NODES(reduction));
}

/* Welford gives equal values no variance, but their sum rounds, so its mean may miss them. They are
 * equal if the OR of their bits is the AND. */
static void mend_equal_rows(struct graph *graph, struct block *block, struct node *mask,
                            struct node *x, struct axes axes, struct nodes moments)
{
    struct node *bits = graph_cast(graph, OP_BITCAST, TYPE_I32, x), *folded[2];
    for (int i = 0; i < 2; i++)
        folded[i] =
            reduce_by(graph, block, (struct node){.op = i ? OP_AND : OP_OR},
                      graph_select(graph, mask, bits, graph_constant(graph, TYPE_I32, -i)), axes);
    struct node *are_equal = graph_compare(graph, I_EQ, folded[0], folded[1]);
    struct node *value = graph_cast(graph, OP_BITCAST, TYPE_F32, folded[0]);
    moments.at[MEAN] = graph_select(graph, are_equal, value, moments.at[MEAN]);
    /* The difference is NaN for infinities. */
    moments.at[M2] =
        graph_select(graph, are_equal, graph_binary(graph, OP_FSUB, value, value), moments.at[M2]);
}

struct nodes accumulate_moments(struct graph *graph, const struct accumulator *accumulator,
                                struct block *block, struct axes axes, struct nodes terms,
                                struct nodes carried)
{
    struct node *mask = terms.at[0], *x = terms.at[1];
    struct nodes tile = graph_nodes(graph, MOMENTS, NULL);
    tile.at[COUNT] = live_count(graph, block, mask, axes);
    tile.at[MEAN] = graph_binary(graph, OP_FDIV, masked_sum(graph, block, mask, x, axes),
                                 graph_binary(graph, OP_FMAXIMUM, tile.at[COUNT], f32(graph, 1)));
    struct node *delta = graph_binary(graph, OP_FSUB, x, tile.at[MEAN]);
    tile.at[M2] = masked_sum(graph, block, mask, graph_binary(graph, OP_FMUL, delta, delta), axes);
    if (graph->compilation->options.math != MATH_FAST)
        mend_equal_rows(graph, block, mask, x, axes, tile);
    return node_is_zero(carried.at[COUNT])
               ? tile
               : apply_body(graph, accumulator->combiner, nodes_joined(graph, carried, tile));
}

/* Online softmax */

/* exp(x - top), where a row that is all minus infinity so far counts each element as 1. */
static struct node *weight(struct graph *graph, struct node *x, struct node *top)
{
    return graph_select(graph, equals(graph, top, f32(graph, -INFINITY)), f32(graph, 1),
                        exponential(graph, graph_binary(graph, OP_FSUB, x, top)));
}

static bool is_reduction_by(const struct accumulators *found, const struct node *node, enum op op)
{
    return node->op == OP_REDUCE && node->axis == found->axis &&
           node->block == found->loop->block && combines_by(node, op);
}

/* The reduction that adds up `sums`, each scaled from its own maximum to the row's. */
static struct node *final_sum(const struct accumulators *found, struct node *sums,
                              const struct node *maximum)
{
    struct graph *graph = found->graph;
    struct node *top = maximum->results.at[0];
    struct node *shift =
        graph_select(graph, equals(graph, top, f32(graph, -INFINITY)), f32(graph, 0),
                     graph_binary(graph, OP_FSUB, operand(maximum, 0), top));
    struct node *scaled = graph_binary(graph, OP_FMUL, sums, exponential(graph, shift));
    for (struct node *later = maximum->next; later; later = later->next)
        if (is_reduction_by(found, later, OP_FADD) && same(scaled, operand(later, 0)))
            return later;
    return NULL;
}

static bool match_softmax_sum(struct accumulators *found, struct node *maximum, struct node *sums)
{
    struct graph *graph = found->graph;
    struct nodes results = NODES(operand(maximum, 0), sums);
    struct node *mask, *updates[2];
    if (!are_f32(results) || !masked_updates(found, results, &mask, (struct nodes){2, updates}) ||
        iter_init_of(results.at[0]) != f32(graph, -INFINITY) || !node_is_zero(iter_init_of(sums)))
        return false;
    struct node *old_top = iter_arg_of(results.at[0]), *top = updates[0];
    if (top->op != OP_FMAXIMUM || (operand(top, 0) != old_top && operand(top, 1) != old_top))
        return false;
    struct node *x = operand(top, operand(top, 0) == old_top);
    struct node *rescaled =
        graph_binary(graph, OP_FMUL, iter_arg_of(sums), weight(graph, old_top, top));
    if (!same(graph_binary(graph, OP_FADD, rescaled, weight(graph, x, top)), updates[1]))
        return false;
    struct node *sum = final_sum(found, sums, maximum);
    if (!sum)
        return false;
    struct accumulator softmax = {.kind = BY_SOFTMAX,
                                  .terms = NODES(mask, x),
                                  .totals = NODES(maximum->results.at[0], sum->results.at[0])};
    return add_accumulator(found, softmax, results, NODES(maximum, sum));
}

/* Whether another carried value is updated by an exp of something that the maximum enters. */
static bool rescales_by(const struct accumulators *found, const struct node *maximum)
{
    g_autoptr(GPtrArray) nodes = expression_nodes(found->loop->bodies[0]->yields);
    EACH_NODE (node, nodes)
        if (node->op == OP_MATH && g_str_has_prefix(node->text, "math.exp") &&
            expression_uses(node, iter_arg_of(maximum)))
            return true;
    return false;
}

bool match_softmax(struct accumulators *found, struct node *reduction)
{
    if (!is_reduction_by(found, reduction, OP_FMAXIMUM))
        return false;
    for (int i = 0; i < found->loop->results.count; i++)
        if (match_softmax_sum(found, reduction, found->loop->results.at[i]))
            return true;
    const struct node *maximum = operand(reduction, 0);
    return maximum->op == OP_RESULT && operand(maximum, 0) == found->loop &&
           rescales_by(found, maximum) &&
           almost(found->graph, reduction, "an online softmax",
                  "no sum is sum * exp(max - new max) + exp(x - new max), as Inductor writes it");
}

struct nodes accumulate_softmax(struct graph *graph, const struct accumulator *accumulator,
                                struct block *block, struct axes axes, struct nodes terms,
                                struct nodes carried)
{
    struct node *mask = terms.at[0], *x = terms.at[1], *lowest = accumulator->inits.at[0];
    struct node *top = reduce_by(graph, block, (struct node){.op = OP_FMAXIMUM},
                                 graph_select(graph, mask, x, lowest), axes);
    top = graph_binary(graph, OP_FMAXIMUM, carried.at[0], top);
    struct node *sum = masked_sum(graph, block, mask,
                                  exponential(graph, graph_binary(graph, OP_FSUB, x, top)), axes);
    sum =
        graph_select(graph, equals(graph, top, lowest), live_count(graph, block, mask, axes), sum);
    if (!node_is_zero(carried.at[1]))
        sum = graph_binary(
            graph, OP_FADD, sum,
            graph_binary(graph, OP_FMUL, carried.at[1], weight(graph, carried.at[0], top)));
    return graph_nodes(graph, 2, (struct node *[]){top, sum});
}
