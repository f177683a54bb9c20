/* Shortens an axis to where a mask such as `start + iota < n` ends, if nothing can observe the
 * positions past that. The proof is a trial: it folds a copy of the code with the mask off, and
 * checks that no effect is left, and that reductions see only constants that they can ignore. */
#include "lowering/regrid/regrid.h"

#include <inttypes.h>
#include <math.h>

/* Each trial copies the block that the mask belongs to. */
enum { MOST_TRIALS = 24 };

struct axis_bounding {
    struct axis *axis;
    struct node *extent;
    GHashTable *padding; /* reduction -> struct nodes, the constants that it has past the end */
    struct node *source; /* the last statement of the block that the extent needs, or NULL */
};

/* The trial */

/* Whether an argmax or argmin prefers any earlier element to `padding`. */
static bool never_wins(struct graph *graph, const struct node *reduction,
                       const struct node *padding)
{
    int sign = arg_extremum_sign(graph, reduction);
    struct value_range all = unknown_range(padding->type);
    double value;
    if (type_is_float(padding->type))
        return float_value(padding, &value) && sign * value == -INFINITY;
    return sign && node_equals(padding, sign > 0 ? all.min : all.max);
}

static bool reduction_ignores(struct rewriter *r, struct node *reduction, struct nodes padding)
{
    struct axis_bounding *c = r->context;
    const struct block *combiner = reduction->bodies[0];
    if (c->extent->range.min > 0 && never_wins(r->graph, reduction, padding.at[0]))
        return true;
    if (!is_idempotent_on(r->graph, combiner, padding) ||
        (c->extent->range.min == 0 && padding.count > 1))
        return false;
    struct nodes *kept = NEW(r->graph->compilation, struct nodes, 1);
    *kept = padding;
    g_hash_table_insert(c->padding, reduction, kept);
    return c->extent->range.min > 0 || is_plain_combination(combiner->yields.at[0]);
}

static bool try_statement(struct rewriter *r, struct node *old, struct block *into)
{
    const struct axis_bounding *c = r->context;
    if (old->axis != c->axis && !(has_effect(old) && axes_have(old->axes, c->axis)))
        return false;
    struct nodes operands = rewrite_values(r, old->operands);
    bool is_unobserved;
    if (old->op == OP_REDUCE)
        is_unobserved = reduction_ignores(r, old, operands);
    else if (old->op == OP_DOT)
        is_unobserved = node_is_zero(operands.at[0]) && node_is_zero(operands.at[1]);
    else if (old->op == OP_SCAN)
        is_unobserved = !old->value;
    else if (old->op == OP_ASSERT)
        is_unobserved = node_equals(operands.at[0], 1);
    else
        is_unobserved = old->op != OP_PRINT && node_equals(operands.at[1], 0);
    r->has_failed |= !is_unobserved;
    /* The trial does not copy the statement, so its users keep the old values. */
    replace_node(r, old, old);
    replace_nodes(r, old->results, old->results);
    return true;
}

/* An extraction that moves elements along the axis could fetch them from past its end. */
static struct node *try_value(struct rewriter *r, struct node *old)
{
    const struct axis_bounding *c = r->context;
    if (old->op != OP_EXTRACT)
        return NULL;
    struct axes axes = operand(old, 0)->axes;
    for (int i = 0; i < axes.count; i++)
        r->has_failed |=
            axes.at[i] == c->axis && operand(old, i + 1) != graph_iota(r->graph, c->axis);
    return NULL;
}

static bool end_is_unobserved(struct graph *graph, struct axis_bounding *c,
                              const struct block *scope, struct node *mask, bool inside)
{
    for (int i = 0; i < scope->yields.count; i++)
        if (axes_have(scope->yields.at[i]->axes, c->axis))
            return false;
    g_auto(Rewriter) rewriter = rewriter_open(graph, scope);
    rewriter.statement = try_statement;
    rewriter.value = try_value;
    rewriter.context = c;
    replace_node(&rewriter, mask, graph_constant(graph, TYPE_I1, !inside));
    rewrite_block(&rewriter, scope, graph_block(graph, scope->parent));
    return !rewriter.has_failed;
}

/* The rewrite */

/* The dropped positions all held `padding`, which is idempotent, so it is combined in just once. */
static void restore_padding(struct rewriter *r, const struct node *old, struct nodes padding)
{
    const struct axis_bounding *c = r->context;
    struct graph *graph = r->graph;
    const struct node *combined = old->bodies[0]->yields.at[0];
    if (padding.count == 1 && combined->op == OP_FADD && node_is_zero(padding.at[0]))
        return;
    struct nodes results = rewrite_values(r, old->results);
    struct nodes completed =
        apply_body(graph, old->bodies[0], nodes_joined(graph, results, padding));
    /* On the scalar unit, maxnumf is a call. */
    double bound;
    if (combined->op == OP_FMAXNUM && is_plain_combination(combined) && padding.count == 1 &&
        float_value(padding.at[0], &bound) && bound == -INFINITY) {
        struct node is_number = {.op = OP_FCOMPARE,
                                 .type = TYPE_I1,
                                 .operands = NODES(results.at[0], padding.at[0]),
                                 .value = F_OGT};
        completed.at[0] =
            graph_select(graph, graph_pure(graph, &is_number), results.at[0], padding.at[0]);
    }
    struct node *is_short = graph_compare(graph, I_SLT, c->extent, c->axis->extent);
    for (int i = 0; i < results.count; i++)
        replace_node(r, old->results.at[i],
                     graph_select(graph, is_short, completed.at[i], results.at[i]));
}

static int64_t capacity_of(const struct axis_bounding *c)
{
    return CLAMP(c->extent->range.max, 1, c->axis->capacity);
}

static void shorten_axis(struct rewriter *r)
{
    struct axis_bounding *c = r->context;
    struct graph *graph = r->graph;
    c->extent = rewrite_value(r, c->extent);
    if (node_equals(c->extent, 1)) {
        replace_axis(r, c->axis, (struct axes){0}, graph_constant(graph, TYPE_I32, 0));
    } else {
        struct axis *shorter = graph_axis(graph, capacity_of(c), c->extent);
        replace_axis(r, c->axis, axes_of(graph, shorter), graph_iota(graph, shorter));
    }
}

static bool block_uses_axis(const struct block *block, const struct axis *axis)
{
    g_autoptr(GPtrArray) nodes = block_nodes(block);
    EACH_NODE (node, nodes)
        if (axes_have(node->axes, axis))
            return true;
    return false;
}

static bool statement_uses_axis(const struct node *statement, const struct axis *axis)
{
    bool uses = axes_have(statement->axes, axis) || statement->axis == axis;
    for (int i = 0; i < 2 && statement->bodies[i]; i++)
        uses |= block_uses_axis(statement->bodies[i], axis);
    return uses;
}

/* Sets `source`. False if the axis is in use before its extent is known. */
static bool find_source(struct axis_bounding *c, const struct block *scope)
{
    g_autoptr(GPtrArray) needed = expression_nodes(NODES(c->extent));
    EACH_NODE (node, needed) {
        struct node *statement = node->op == OP_RESULT ? operand(node, 0) : node;
        if (node_is(statement, IS_STATEMENT) && statement->block == scope &&
            (!c->source || statement->id > c->source->id))
            c->source = statement;
    }
    EACH_STATEMENT (statement, scope)
        if (c->source && statement->id <= c->source->id && statement_uses_axis(statement, c->axis))
            return false;
    return true;
}

static bool bound_statement(struct rewriter *r, struct node *old, struct block *into)
{
    const struct axis_bounding *c = r->context;
    struct graph *graph = r->graph;
    if (old == c->source) {
        copy_statement(r, old, into);
        shorten_axis(r);
        return true;
    }
    const struct nodes *padding = g_hash_table_lookup(c->padding, old);
    if (padding) {
        copy_statement(r, old, into);
        restore_padding(r, old, *padding);
        return true;
    }
    if ((old->op != OP_LOAD && old->op != OP_STORE && old->op != OP_ASSERT) ||
        !axes_have(old->axes, c->axis) || c->extent->range.min > 0)
        return false;
    /* A statement that had the axis only from its mask must not run when the axis is empty. */
    struct node guarded = *old;
    struct axes image = rewrite_axes(r, axes_of(graph, c->axis));
    if (axes_include(rewrite_value(r, operand(old, 0))->axes, image))
        return false;
    int condition = old->op != OP_ASSERT;
    struct node *empty = graph_compare(graph, I_EQ, c->extent, graph_constant(graph, TYPE_I32, 0));
    guarded.operands = graph_nodes(graph, old->operands.count, old->operands.at);
    guarded.operands.at[condition] =
        old->op == OP_ASSERT
            ? graph_binary(graph, OP_OR, operand(old, 0), empty)
            : graph_binary(graph, OP_AND, operand(old, 1), binary_const(graph, OP_XOR, empty, 1));
    copy_statement(r, &guarded, into);
    replace_node(r, old, rewrite_value(r, &guarded));
    g_hash_table_remove(r->nodes, &guarded);
    return true;
}

static bool bound_axis(struct graph *graph, struct node *mask, struct mask_bound bound)
{
    struct block *scope = mask->block;
    struct axis *axis = mask->axes.at[0];
    g_autoptr(GHashTable) padding = g_hash_table_new(NULL, NULL);
    struct axis_bounding bounding = {axis, graph_binary(graph, OP_MIN_S, bound.limit, axis->extent),
                                     padding, NULL};
    if (!find_source(&bounding, scope) ||
        !end_is_unobserved(graph, &bounding, scope, mask, bound.inside))
        return false;

    g_auto(Rewriter) rewriter = rewriter_open(graph, scope);
    rewriter.statement = bound_statement;
    rewriter.context = &bounding;
    if (!bounding.source)
        shorten_axis(&rewriter);
    replace_node(&rewriter, mask, graph_constant(graph, TYPE_I1, bound.inside));
    if (!rewrite_in_place(&rewriter, scope))
        return false;
    report(graph->compilation, mask->location, "mask: becomes the length of its axis, %s%" PRId64,
           bounding.extent->op == OP_CONSTANT ? "" : "at most ", capacity_of(&bounding));
    return true;
}

static bool bound_one_axis(struct graph *graph, GHashTable *tried)
{
    g_autoptr(GPtrArray) nodes = block_nodes(graph->body);
    g_autoptr(GHashTable) varying = program_dependents(graph);
    EACH_NODE (node, nodes) {
        if (node->op != OP_COMPARE || node->axes.count != 1 || g_hash_table_contains(tried, node) ||
            g_hash_table_contains(varying, node) || g_hash_table_size(tried) == MOST_TRIALS)
            continue;
        graph->location = node->location;
        struct mask_bound bound =
            mask_bound_of(graph, node, graph_iota(graph, node->axes.at[0]), INT_MAX);
        if (bound.limit && g_hash_table_add(tried, node) && bound_axis(graph, node, bound))
            return true;
    }
    return false;
}

void masks_to_bounds(struct graph *graph)
{
    g_autoptr(GHashTable) tried = g_hash_table_new(NULL, NULL);
    while (bound_one_axis(graph, tried))
        continue;
}
