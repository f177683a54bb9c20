/* Loop coalescing: makes a loop and the block that each trip works on one loop over elements.
 *
 * With a block of B lanes, element `position` is lane position % B of trip position / B. The body
 * is copied with those two in place of the block's iota and the trip. That is always correct, and
 * wherever the kernel wrote `trip * B + iota`, the folder recombines them into `position`:
 *
 *     for trip in [0, 8):                          for position in [0, 1000):
 *         i = trip * 128 + iota(128)       =>          y[position] = x[position]
 *         y[i] = x[i]  if i < 1000
 *
 * A mask becomes the loop's upper bound if the body, folded with that mask off, stores and asserts
 * nothing and yields only neutral terms. Above, that cuts 1024 positions to 1000.
 *
 * It requires that:
 *   - the block's axis has a constant extent, and no remaining statement reduces or scans along it;
 *   - carried values are used only through `terms`, which accumulators.c finds;
 *   - no branch, loop bound or extent depends on the position, so that a tile runs in lockstep;
 *   - positions fit an i32.
 * Whether accesses may be reordered is left to the caller; see alias_checks.c. */
#include "lowering/regrid/coalesce.h"

/* Each trial copies the loop's body. */
enum { MOST_TRIALS = 8 };

/* The coalesced loop being built. Its bounds are i64, as they may fit an i32 only once masks have
 * lowered them. */
struct coalescer {
    struct graph *graph;
    struct node *lower, *upper;
    struct block *body;
    int64_t multiple;
};

bool block_has_op(const struct block *block, enum op op)
{
    EACH_STATEMENT (statement, block) {
        if (statement->op == op)
            return true;
        for (int i = 0; i < 2 && statement->bodies[i]; i++)
            if (block_has_op(statement->bodies[i], op))
                return true;
    }
    return false;
}

void find_block_axes(struct graph *graph, const struct blocked_loop *loop, GPtrArray *axes)
{
    g_autoptr(GPtrArray) nodes = block_nodes(loop->body);
    g_autoptr(GHashTable) dependents = dependents_of(nodes, loop->counter);
    EACH_NODE (node, nodes) {
        bool is_sum = node->op == OP_ADD || node->op == OP_SUB;
        if (!is_sum || node->axes.count == 0 || !g_hash_table_contains(dependents, node))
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

/* Coalescing */

static struct block *open_body(struct coalescer *state, struct block *parent)
{
    struct block *body = graph_block(state->graph, parent);
    struct node *position = graph_parameter(state->graph, body, TYPE_I32, (struct axes){0});
    int64_t min = CLAMP(state->lower->range.min, 0, INT32_MAX - 1);
    position->range =
        (struct value_range){min, CLAMP(state->upper->range.max - 1, min, INT32_MAX - 1), 0, false};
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
    replace_node(r, count, binary_const(r->graph, OP_MAX_S, count, 0));
}

static bool coalesce_statement(struct rewriter *r, struct node *old, struct block *into)
{
    const struct blocked_loop *loop = r->context;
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

static bool coalesce_body(struct coalescer *state, const struct blocked_loop *loop,
                          struct axis *axis)
{
    struct graph *graph = state->graph;
    int64_t block = axis ? axis->capacity : 1;
    state->body = open_body(state, loop->parent);
    struct node *position = state->body->parameters.at[0];
    struct node *trip =
        resize_int(graph, graph_quotient(graph, position, block), loop->counter->type);

    g_auto(Rewriter) rewriter = rewriter_open(graph, loop->body);
    rewriter.statement = coalesce_statement;
    rewriter.context = (void *)loop;
    note_that_loop_runs(&rewriter, loop);
    replace_node(
        &rewriter, loop->counter,
        graph_binary(graph, OP_ADD, loop->origin, graph_binary(graph, OP_MUL, trip, loop->step)));
    if (axis)
        replace_axis(&rewriter, axis, (struct axes){0}, graph_remainder(graph, position, block));
    struct block statements = *loop->body;
    statements.yields = loop->terms;
    state->body->yields = rewrite_block(&rewriter, &statements, state->body);
    return !rewriter.has_failed && is_self_contained(state->body, loop->body);
}

/* Masks */

/* A copy of the body for the current bounds, with `condition` fixed at `value`. */
static struct block *body_given(struct coalescer *state, struct node *condition, bool value)
{
    struct block *body = open_body(state, state->body->parent);
    g_auto(Rewriter) rewriter = rewriter_open(state->graph, state->body);
    replace_nodes(&rewriter, state->body->parameters, body->parameters);
    replace_node(&rewriter, condition, graph_constant(state->graph, TYPE_I1, value));
    body->yields = rewrite_block(&rewriter, state->body, body);
    return body;
}

static bool has_no_effect(const struct block *body, struct neutral_test neutral)
{
    return !block_has_op(body, OP_STORE) && !block_has_op(body, OP_ASSERT) &&
           (!neutral.test || neutral.test(neutral.context, body->yields));
}

static int64_t known_divisor(const struct node *value)
{
    return value->op == OP_CONSTANT ? value->value
                                    : INT64_C(1) << MIN(value->range.trailing_zeros, 30);
}

/* Ends the loop where some comparison turns the entire body off. False if none does. */
static bool bound_by_one_mask(struct coalescer *state, struct neutral_test neutral, int *trials)
{
    struct graph *graph = state->graph;
    g_autoptr(GPtrArray) nodes = block_nodes(state->body);
    EACH_NODE (node, nodes) {
        struct mask_bound bound =
            mask_bound_of(graph, node, state->body->parameters.at[0], state->body->depth - 1);
        if (!bound.limit || ++*trials > MOST_TRIALS ||
            !has_no_effect(body_given(state, node, !bound.inside), neutral))
            continue;
        state->upper =
            graph_binary(graph, OP_MIN_S, state->upper, resize_int(graph, bound.limit, TYPE_I64));
        state->multiple = greatest_common_divisor(state->multiple, known_divisor(bound.limit));
        state->body = body_given(state, node, bound.inside);
        return true;
    }
    return false;
}

/* Lockstep: whether all positions of a tile can take the same path through the body */

static bool extents_vary(const struct node *node, GHashTable *dependents)
{
    for (int i = 0; i < node->axes.count; i++)
        if (g_hash_table_contains(dependents, node->axes.at[i]->extent))
            return true;
    return node->axis && g_hash_table_contains(dependents, node->axis->extent);
}

/* Whether `node` needs something to be the same for all positions, and it is not. */
static bool diverges(const struct node *node, GHashTable *dependents)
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
        if (extents_vary(node, dependents) || diverges(node, dependents))
            return false;
    return true;
}

/* A quotient such as position / 32 crosses blocks, but counts only if it is used whole. Its
 * remainder may lie within one again. */
bool uses_flat_index(const struct coalesced_loop *loop)
{
    struct node *position = loop_position(loop);
    g_autoptr(GPtrArray) nodes = block_nodes(loop->body);
    g_autoptr(GHashTable) crossing = g_hash_table_new(NULL, NULL);
    g_hash_table_add(crossing, position);
    EACH_NODE (node, nodes) {
        struct subscript index = subscript_of(node, position);
        bool stays_on_one_side =
            index.unit && (index.unit % loop->block == 0 ||
                           (index.size && loop->block % (index.unit * index.size) == 0));
        if (index.unit && !stays_on_one_side)
            g_hash_table_add(crossing, node);
        for (int i = 0; i < node->operands.count && !index.unit; i++)
            if (g_hash_table_contains(crossing, operand(node, i)))
                return true;
    }
    return false;
}

bool coalesce_loop(struct graph *graph, const struct blocked_loop *blocked, struct axis *axis,
                   struct neutral_test neutral, struct coalesced_loop *loop)
{
    int64_t block = axis ? axis->capacity : 1;
    if ((axis && !node_equals(axis->extent, block)) || blocked->end_trip->range.min < 0 ||
        blocked->end_trip->range.max > UINT32_MAX)
        return false;
    graph->location = blocked->location;
    struct coalescer state = {
        graph, binary_const(graph, OP_MUL, resize_int(graph, blocked->first_trip, TYPE_I64), block),
        binary_const(graph, OP_MUL, resize_int(graph, blocked->end_trip, TYPE_I64), block), NULL,
        block};
    if (!coalesce_body(&state, blocked, axis))
        return false;
    for (int trials = 0; bound_by_one_mask(&state, neutral, &trials);)
        continue;
    if (state.upper->range.max > INT32_MAX || !runs_in_lockstep(state.body))
        return false;
    if (state.lower->op == OP_CONSTANT && state.upper->op == OP_CONSTANT)
        state.multiple = greatest_common_divisor(state.lower->value, state.upper->value);
    struct node *lower = resize_int(graph, state.lower, TYPE_I32);
    *loop = (struct coalesced_loop){lower,
                                    resize_int(graph, state.upper, TYPE_I32),
                                    state.body,
                                    block,
                                    MAX(state.multiple, 1),
                                    blocked->location};
    return true;
}
