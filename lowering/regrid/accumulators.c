/* Recognizes what a loop carries as reductions, so that its block size is free to change.
 *
 * Inductor keeps a partial result for each lane of its block, and reduces those after the loop. A
 * reduction's combiner is associative and commutative, so the terms may be grouped in any way. An
 * accumulator records the terms, which belong to one position, and how to combine them. Each new
 * tile, of any size, is then reduced at once:
 *
 *     acc = zeros(128)                               total = 0
 *     for i in [0, n) step 128:                      for each tile of [0, n):
 *         x = load(i + iota, mask)            =>         total += sum(load(tile))
 *         acc = mask ? acc + x : acc
 *     total = sum(acc)
 *
 * Also matched are `total = combine(total, reduce(x))`, a dot that accumulates, and the two idioms
 * of idioms.c. It requires that:
 *   - every carried value belongs to an accumulator;
 *   - each partial result is used only by its reduction, and is updated by that one's combiner;
 *   - partial results start from constants c with combine(c, c) = c, since the number of lanes that
 *     start from them changes. */
#include "lowering/regrid/accumulators.h"

enum { MOST_STEPS = 4096, MOST_VALUES = 8 };

struct tree_match {
    const struct block *open;
    struct node **bound;
    int steps;
};

static bool match(struct tree_match *m, const struct node *pattern, struct node *actual);

static bool match_operands(struct tree_match *m, const struct node *pattern, struct node *actual,
                           bool is_swapped)
{
    for (int i = 0; i < pattern->operands.count; i++)
        if (!match(m, operand(pattern, i), operand(actual, is_swapped ? 1 - i : i)))
            return false;
    return true;
}

/* Matches `a * b + c` with a math.fma, which newer Tritons write for it. */
static bool match_fused(struct tree_match *m, const struct node *sum, const struct node *fma)
{
    int side = operand(sum, 1)->op == OP_FMUL;
    struct node product = {.op = OP_FMUL, .type = fma->type, .operands = {2, fma->operands.at}};
    return operand(sum, side)->op == OP_FMUL && match(m, operand(sum, side), &product) &&
           match(m, operand(sum, !side), operand(fma, 2));
}

static bool match(struct tree_match *m, const struct node *pattern, struct node *actual)
{
    if (pattern->op == OP_PARAMETER && pattern->block == m->open) {
        if (!m->bound[pattern->value] && pattern->type == actual->type)
            m->bound[pattern->value] = actual;
        return m->bound[pattern->value] == actual;
    }
    if (pattern == actual)
        return true;
    if (!m->open && pattern->op == OP_FADD && actual->op == OP_MATH &&
        g_str_equal(actual->text, "math.fma"))
        return match_fused(m, pattern, actual);
    if (!node_is(pattern, IS_ELEMENTWISE) || pattern->op != actual->op ||
        pattern->type != actual->type || pattern->value != actual->value ||
        pattern->operands.count != actual->operands.count ||
        g_strcmp0(pattern->text, actual->text) != 0 || ++m->steps > MOST_STEPS)
        return false;
    struct node *before[2 * MOST_VALUES];
    int count = m->open ? m->open->parameters.count : 0;
    for (int i = 0; i < count; i++)
        before[i] = m->bound[i];
    if (match_operands(m, pattern, actual, false))
        return true;
    for (int i = 0; i < count; i++)
        m->bound[i] = before[i];
    return node_is(pattern, IS_COMMUTATIVE) && match_operands(m, pattern, actual, true);
}

bool tree_matches(const struct node *pattern, struct node *actual, const struct block *open,
                  struct node **bound)
{
    return match(&(struct tree_match){open, bound, 0}, pattern, actual);
}

struct node *iter_arg_of(const struct node *result)
{
    return operand(result, 0)->bodies[0]->parameters.at[result->value + 1];
}

struct node *iter_init_of(const struct node *result)
{
    return operand(operand(result, 0), (int)result->value + 3);
}

bool masked_updates(const struct accumulators *found, struct nodes results, struct node **mask,
                    struct nodes updates)
{
    for (int i = 0; i < results.count; i++) {
        struct node *result = results.at[i];
        if (result->op != OP_RESULT || operand(result, 0) != found->loop)
            return false;
        struct node *next = found->loop->bodies[0]->yields.at[result->value];
        bool is_masked = next->op == OP_SELECT && operand(next, 2) == iter_arg_of(result) &&
                         !expression_uses(operand(next, 0), iter_arg_of(result));
        struct node *own = is_masked ? operand(next, 0) : graph_constant(found->graph, TYPE_I1, 1);
        if (i > 0 && own != *mask)
            return false;
        *mask = own;
        updates.at[i] = is_masked ? operand(next, 1) : next;
    }
    return true;
}

bool add_accumulator(struct accumulators *found, struct accumulator accumulator,
                     struct nodes results, struct nodes statements)
{
    struct graph *graph = found->graph;
    accumulator.terms = graph_nodes(graph, accumulator.terms.count, accumulator.terms.at);
    accumulator.totals = graph_nodes(graph, accumulator.totals.count, accumulator.totals.at);
    accumulator.inits = graph_nodes(graph, results.count, NULL);
    for (int i = 0; i < results.count; i++) {
        accumulator.inits.at[i] = iter_init_of(results.at[i]);
        g_hash_table_add(found->claimed, results.at[i]);
    }
    for (int i = 0; i < statements.count; i++)
        g_hash_table_add(found->consumed, statements.at[i]);
    g_array_append_val(found->all, accumulator);
    return true;
}

/* Finds the values that make each update the combination of its carried value with them. */
static bool match_combiner(const struct block *combiner, struct nodes results, struct nodes updates,
                           struct nodes values)
{
    int count = results.count;
    for (int side = 0; side < 2; side++) {
        struct node *bound[2 * MOST_VALUES] = {0};
        bool is_match = true;
        for (int i = 0; i < count; i++)
            bound[side * count + i] = iter_arg_of(results.at[i]);
        for (int i = 0; i < count && is_match; i++)
            is_match = tree_matches(combiner->yields.at[i], updates.at[i], combiner, bound);
        for (int i = 0; i < count && is_match; i++)
            is_match = (values.at[i] = bound[!side * count + i]) != NULL;
        if (is_match)
            return true;
    }
    return false;
}

/* `carried = combine(carried, value)` in each lane, with `reduction` after the loop. Every lane
 * starts from the inits, so the combiner must be idempotent on them. */
static bool match_partial_results(struct accumulators *found, struct node *reduction)
{
    struct graph *graph = found->graph;
    struct nodes results = reduction->operands;
    struct nodes terms = graph_nodes(graph, results.count + 1, NULL);
    struct nodes updates = graph_nodes(graph, results.count, NULL);
    struct nodes inits = graph_nodes(graph, results.count, NULL);
    if (results.count > MOST_VALUES || !masked_updates(found, results, &terms.at[0], updates))
        return false;
    for (int i = 0; i < results.count; i++)
        inits.at[i] = iter_init_of(results.at[i]);
    const struct block *combiner = reduction->bodies[0];
    return is_idempotent_on(graph, combiner, inits) &&
           match_combiner(combiner, results, updates,
                          (struct nodes){results.count, terms.at + 1}) &&
           add_accumulator(
               found, (struct accumulator){BY_COMBINER, terms, {0}, reduction->results, combiner},
               results, NODES(reduction));
}

/* `carried = combine(carried, reduce(value))`, or the same with a dot. */
static bool match_running_total(struct accumulators *found, struct node *result)
{
    struct graph *graph = found->graph;
    struct node *next = found->loop->bodies[0]->yields.at[result->value], *value;
    if (next->op == OP_DOT && next->axis == found->axis && operand(next, 2) == iter_arg_of(result))
        return add_accumulator(found,
                               (struct accumulator){.kind = BY_DOT,
                                                    .terms = {2, next->operands.at},
                                                    .totals = NODES(result)},
                               NODES(result), NODES(next));
    for (int i = 0; i < next->operands.count && node_is(next, IS_ELEMENTWISE); i++) {
        struct node *part = operand(next, i),
                    *inner = part->op == OP_RESULT ? operand(part, 0) : part;
        if (inner->block != found->loop->bodies[0] || inner->axis != found->axis ||
            !node_is(next, IS_COMMUTATIVE) || operand(next, !i) != iter_arg_of(result))
            continue;
        struct accumulator total = {.totals = NODES(result), .combiner = inner->bodies[0]};
        if (inner->op == OP_DOT && (next->op == OP_FADD || next->op == OP_ADD) &&
            node_equals(operand(inner, 2), 0)) {
            total.kind = BY_DOT;
            total.terms = (struct nodes){2, inner->operands.at};
            return add_accumulator(found, total, NODES(result), NODES(inner));
        }
        if (inner->op != OP_REDUCE || inner->results.count != 1 ||
            !is_closed_combiner(total.combiner) ||
            !match_combiner(total.combiner, NODES(result), NODES(next),
                            (struct nodes){1, &value}) ||
            value != part)
            continue;
        total.terms = NODES(graph_constant(graph, TYPE_I1, 1), operand(inner, 0));
        return add_accumulator(found, total, NODES(result), NODES(inner));
    }
    return false;
}

/* Whether every use of `value` ends, within `depth` pure ops, at a statement that is replaced. */
static bool only_feeds_consumed(const struct accumulators *found, struct node *value, int depth)
{
    const GPtrArray *users = g_hash_table_lookup(found->users, value);
    if (!users)
        return true;
    EACH_NODE (user, users)
        if (!g_hash_table_contains(found->consumed, user) &&
            (!node_is_pure(user) || depth == 0 || !only_feeds_consumed(found, user, depth - 1)))
            return false;
    return true;
}

static void match_reduction_of(struct accumulators *found, struct node *result)
{
    const GPtrArray *users = g_hash_table_lookup(found->users, result);
    bool may_rescale = found->graph->compilation->options.math != MATH_STRICT;
    if (!users)
        return;
    EACH_NODE (user, users) {
        if (user->op != OP_REDUCE || user->axis != found->axis ||
            !is_closed_combiner(user->bodies[0]) || user->block != found->loop->block ||
            g_hash_table_contains(found->claimed, result))
            continue;
        if (!may_rescale || !(match_softmax(found, user) || match_moments(found, user)))
            match_partial_results(found, user);
    }
}

bool find_accumulators(struct accumulators *found)
{
    enum { LONGEST_EPILOGUE = 5 };
    struct nodes results = found->loop->results;
    for (int i = 0; i < results.count; i++)
        if (axes_have(results.at[i]->axes, found->axis))
            match_reduction_of(found, results.at[i]);
        else
            match_running_total(found, results.at[i]);
    for (int i = 0; i < results.count; i++)
        if (!g_hash_table_contains(found->claimed, results.at[i]) ||
            (axes_have(results.at[i]->axes, found->axis) &&
             !only_feeds_consumed(found, results.at[i], LONGEST_EPILOGUE)))
            return false;
    return true;
}

bool terms_are_neutral(struct graph *graph, const struct accumulator *accumulator,
                       struct nodes terms)
{
    if (accumulator->kind == BY_DOT)
        return node_is_zero(terms.at[0]) && node_is_zero(terms.at[1]);
    if (node_equals(terms.at[0], 0))
        return true;
    if (accumulator->kind != BY_COMBINER)
        return false;
    struct nodes values = {terms.count - 1, terms.at + 1};
    struct nodes combined =
        apply_body(graph, accumulator->combiner, nodes_joined(graph, accumulator->inits, values));
    return is_idempotent_on(graph, accumulator->combiner, values) &&
           nodes_equal(combined, accumulator->inits);
}

static struct nodes accumulate_by_combiner(struct graph *graph, const struct accumulator *a,
                                           struct block *block, struct axes axes,
                                           struct nodes terms, struct nodes carried)
{
    struct nodes values = graph_nodes(graph, carried.count, NULL);
    for (int i = 0; i < values.count; i++)
        values.at[i] = graph_select(graph, terms.at[0], terms.at[i + 1], a->inits.at[i]);
    values = append_reduction(graph, block, values, axes, a->combiner);
    if (values.count == 1 && a->combiner->yields.at[0]->op == OP_FADD &&
        is_plain_combination(a->combiner->yields.at[0]) && node_is_zero(carried.at[0]))
        return values;
    return apply_body(graph, a->combiner, nodes_joined(graph, carried, values));
}

struct nodes accumulate_tile(struct graph *graph, const struct accumulator *accumulator,
                             struct block *block, struct axes axes, struct nodes terms,
                             struct nodes carried)
{
    switch (accumulator->kind) {
    case BY_COMBINER:
        return accumulate_by_combiner(graph, accumulator, block, axes, terms, carried);
    case BY_MOMENTS:
        return accumulate_moments(graph, accumulator, block, axes, terms, carried);
    case BY_SOFTMAX:
        return accumulate_softmax(graph, accumulator, block, axes, terms, carried);
    case BY_DOT:
        break;
    }
    struct node dot = {.op = OP_DOT,
                       .type = carried.at[0]->type,
                       .operands = nodes_joined(graph, terms, carried),
                       .axis = axes.count ? axes.at[0] : graph_axis(graph, 1, NULL)};
    return graph_nodes(graph, 1, (struct node *[]){graph_append(graph, block, &dot)});
}
