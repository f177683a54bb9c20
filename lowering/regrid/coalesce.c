/* The trip becomes position / block and the block's iota position % block. That is always right,
 * and the folder then joins the two wherever the kernel wrote `trip * block + iota`. */
#include "lowering/regrid/coalesce.h"

/* Each trial copies the loop's body. */
enum { MOST_TRIALS = 8 };

/* Bounds are i64 until masks have had their say. */
struct draft {
    struct graph *graph;
    struct node *lower, *upper;
    struct block *body;
    int64_t multiple;
};

bool block_holds(const struct block *block, enum op op)
{
    EACH_STATEMENT (statement, block) {
        if (statement->op == op)
            return true;
        for (int i = 0; i < 2 && statement->bodies[i]; i++)
            if (block_holds(statement->bodies[i], op))
                return true;
    }
    return false;
}

static bool is_sum(const struct node *node)
{
    return node->op == OP_ADD || node->op == OP_SUB;
}

void find_blocks(struct graph *graph, const struct blocked_loop *loop, GPtrArray *axes)
{
    g_autoptr(GPtrArray) nodes = block_nodes(loop->body);
    g_autoptr(GHashTable) dependents = dependents_of(nodes, loop->counter);
    EACH_NODE (node, nodes) {
        if (!is_sum(node) || node->axes.count == 0 || !g_hash_table_contains(dependents, node))
            continue;
        struct affine form = affine_form(graph, node);
        for (int i = 0; i < form.count; i++) {
            struct node *atom = form.terms[i].atom;
            for (int j = 0; j < atom->axes.count && !atom->is_tile_data; j++)
                if (!g_ptr_array_find(axes, atom->axes.at[j], NULL))
                    g_ptr_array_add(axes, atom->axes.at[j]);
        }
    }
}

/* Merging */

static struct block *open_body(struct draft *draft, struct block *parent)
{
    struct block *body = graph_block(draft->graph, parent);
    struct node *position = graph_parameter(draft->graph, body, TYPE_I32, (struct axes){0});
    int64_t min = CLAMP(draft->lower->range.min, 0, INT32_MAX - 1);
    position->range =
        (struct value_range){min, CLAMP(draft->upper->range.max - 1, min, INT32_MAX - 1), 0, false};
    return body;
}

/* A loop from 0 to n, or to (n + k) / d, runs only if n is positive. Within it, `n - counter`
 * therefore cannot wrap. */
static void note_that_loop_runs(struct rewriter *r, const struct blocked_loop *loop)
{
    struct node *count = loop->upper;
    if (!count || !node_equals(loop->origin, 0))
        return;
    if (count->op == OP_DIV_S && operand(count, 0)->op == OP_ADD) {
        struct node *bias = operand(operand(count, 0), 1), *divisor = operand(count, 1);
        if (bias->range.min < 0 || bias->range.max >= divisor->range.min)
            return;
        count = operand(operand(count, 0), 0);
    }
    replace_node(r, count, with_constant(r->graph, OP_MAX_S, count, 0));
}

static bool merge_statement(struct rewriter *r, struct node *old, struct block *into)
{
    const struct blocked_loop *loop = r->context;
    (void)into;
    if (loop->omitted && g_hash_table_contains(loop->omitted, old))
        return true;
    r->has_failed |= old->axis && rewrite_axes(r, axes_of(r->graph, old->axis)).count == 0;
    return false;
}

/* False if the body uses the old one's carried values or omitted statements. */
static bool is_self_contained(const struct block *body, const struct block *old)
{
    g_autoptr(GPtrArray) nodes = block_nodes(body);
    EACH_NODE (node, nodes)
        if (!node_is_pure(node) && node->block == old && old != body->parent)
            return false;
    return true;
}

static bool merge(struct draft *draft, const struct blocked_loop *loop, struct axis *axis)
{
    struct graph *graph = draft->graph;
    int64_t block = axis ? axis->capacity : 1;
    draft->body = open_body(draft, loop->parent);
    struct node *position = draft->body->parameters.at[0];
    struct node *trip = resized(graph, graph_quotient(graph, position, block), loop->counter->type);

    g_auto(Rewriter) rewriter = rewriter_open(graph, loop->body);
    rewriter.statement = merge_statement;
    rewriter.context = (void *)loop;
    note_that_loop_runs(&rewriter, loop);
    replace_node(
        &rewriter, loop->counter,
        graph_binary(graph, OP_ADD, loop->origin, graph_binary(graph, OP_MUL, trip, loop->step)));
    if (axis)
        replace_axis(&rewriter, axis, (struct axes){0}, graph_remainder(graph, position, block));
    struct block statements = *loop->body;
    statements.yields = loop->terms;
    draft->body->yields = rewrite_block(&rewriter, &statements, draft->body);
    return !rewriter.has_failed && is_self_contained(draft->body, loop->body);
}

/* Masks */

/* The body for the draft's present bounds, with `condition` fixed at `value`. */
static struct block *body_given(struct draft *draft, struct node *condition, bool value)
{
    struct block *body = open_body(draft, draft->body->parent);
    g_auto(Rewriter) rewriter = rewriter_open(draft->graph, draft->body);
    replace_nodes(&rewriter, draft->body->parameters, body->parameters);
    replace_node(&rewriter, condition, graph_constant(draft->graph, TYPE_I1, value));
    body->yields = rewrite_block(&rewriter, draft->body, body);
    return body;
}

static bool is_idle(const struct block *body, struct idleness idleness)
{
    return !block_holds(body, OP_STORE) && !block_holds(body, OP_ASSERT) &&
           (!idleness.test || idleness.test(idleness.context, body->yields));
}

static int64_t known_divisor(const struct node *value)
{
    return value->op == OP_CONSTANT ? value->value
                                    : INT64_C(1) << MIN(value->range.trailing_zeros, 30);
}

/* Ends the loop where a comparison starts to turn the whole body off. */
static bool clip_once(struct draft *draft, struct idleness idleness, int *trials)
{
    struct graph *graph = draft->graph;
    g_autoptr(GPtrArray) nodes = block_nodes(draft->body);
    EACH_NODE (node, nodes) {
        struct bound bound =
            bound_of(graph, node, draft->body->parameters.at[0], draft->body->depth - 1);
        if (!bound.limit || ++*trials > MOST_TRIALS ||
            !is_idle(body_given(draft, node, !bound.inside), idleness))
            continue;
        draft->upper =
            graph_binary(graph, OP_MIN_S, draft->upper, resized(graph, bound.limit, TYPE_I64));
        draft->multiple = greatest_common_divisor(draft->multiple, known_divisor(bound.limit));
        draft->body = body_given(draft, node, bound.inside);
        return true;
    }
    return false;
}

/* Whether a tile can take many positions through the body at once. */

static bool extents_vary(const struct node *node, GHashTable *dependents)
{
    for (int i = 0; i < node->axes.count; i++)
        if (g_hash_table_contains(dependents, node->axes.at[i]->extent))
            return true;
    return node->axis && g_hash_table_contains(dependents, node->axis->extent);
}

static bool must_not_vary(const struct node *node, GHashTable *dependents)
{
    if (node->op == OP_WHILE)
        return g_hash_table_contains(dependents, node->bodies[0]->yields.at[0]);
    int steering = node->op == OP_FOR ? 3 : node->op == OP_IF;
    for (int i = 0; i < steering; i++)
        if (g_hash_table_contains(dependents, operand(node, i)))
            return true;
    if (!node->bodies[0] || is_control_flow(node))
        return false;
    g_autoptr(GPtrArray) inner = block_nodes(node->bodies[0]);
    EACH_NODE (used, inner)
        if (g_hash_table_contains(dependents, used))
            return true;
    return false;
}

static bool runs_in_lockstep(const struct block *body)
{
    g_autoptr(GPtrArray) nodes = block_nodes(body);
    g_autoptr(GHashTable) dependents = dependents_of(nodes, body->parameters.at[0]);
    EACH_NODE (node, nodes)
        if (extents_vary(node, dependents) || must_not_vary(node, dependents))
            return false;
    return true;
}

bool span_is_joined(const struct span *span)
{
    struct node *position = span_position(span);
    g_autoptr(GPtrArray) nodes = block_nodes(span->body);
    EACH_NODE (node, nodes) {
        struct digit digit = digit_of(node, position);
        bool stays_on_one_side =
            digit.unit && (digit.unit % span->block == 0 ||
                           (digit.size && span->block % (digit.unit * digit.size) == 0));
        for (int i = 0; i < node->operands.count && !stays_on_one_side; i++)
            if (operand(node, i) == position)
                return true;
    }
    return false;
}

bool span_from_loop(struct graph *graph, const struct blocked_loop *loop, struct axis *axis,
                    struct idleness idleness, struct span *span)
{
    int64_t block = axis ? axis->capacity : 1;
    if ((axis && !node_equals(axis->extent, block)) || loop->end_trip->range.min < 0 ||
        loop->end_trip->range.max > UINT32_MAX)
        return false;
    graph->location = loop->location;
    struct draft draft = {
        graph, with_constant(graph, OP_MUL, resized(graph, loop->first_trip, TYPE_I64), block),
        with_constant(graph, OP_MUL, resized(graph, loop->end_trip, TYPE_I64), block), NULL, block};
    if (!merge(&draft, loop, axis))
        return false;
    for (int trials = 0; clip_once(&draft, idleness, &trials);)
        continue;
    if (draft.upper->range.max > INT32_MAX || !runs_in_lockstep(draft.body))
        return false;
    if (draft.lower->op == OP_CONSTANT && draft.upper->op == OP_CONSTANT)
        draft.multiple = greatest_common_divisor(draft.lower->value, draft.upper->value);
    *span = (struct span){resized(graph, draft.lower, TYPE_I32),
                          resized(graph, draft.upper, TYPE_I32),
                          draft.body,
                          block,
                          MAX(draft.multiple, 1),
                          loop->location};
    return true;
}
