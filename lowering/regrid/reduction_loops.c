/* The pass `coalesce-loops`: coalesces each innermost loop with its block and tiles it again. The
 * reductions of what it carries move into the loop; see accumulators.c. */
#include "lowering/regrid/accumulators.h"
#include "lowering/regrid/regrid.h"

#include <inttypes.h>

enum {
    MOST_CANDIDATES = 4,
    /* How many rows a tile should leave room for: few if vectors run along the loop, else enough
     * for vectors to run across the rows. */
    ROWS_ALONG = 4,
    ROWS_ACROSS = 64,
    ROWS_OF_UNKNOWN_LENGTH = 32,
    LONG_BLOCK = 256,
    DEEPEST_DOT = 512, /* deeper ones only take more scratch */
};

struct loop_coalescing {
    struct graph *graph;
    GHashTable *users, *varying;
    GHashTable *totals;  /* old results -> new */
    GHashTable *removed; /* statements */
    GPtrArray *known_axes;
    int unmatched; /* carried floats of the current loop that match no accumulator */
};

static const struct accumulator *accumulator_at(const struct accumulators *found, guint index)
{
    return &g_array_index(found->all, struct accumulator, index);
}

static bool all_are_neutral(const void *context, struct nodes terms)
{
    const struct accumulators *found = context;
    for (guint i = 0; i < found->all->len; i++) {
        const struct accumulator *accumulator = accumulator_at(found, i);
        terms.count = accumulator->terms.count;
        if (!terms_are_neutral(found->graph, accumulator, terms))
            return false;
        terms.at += terms.count;
    }
    return true;
}

static struct nodes update_all(const void *context, struct block *block, struct axes axes,
                               struct nodes terms, struct nodes carried)
{
    const struct accumulators *found = context;
    struct nodes updated = {0};
    for (guint i = 0; i < found->all->len; i++) {
        const struct accumulator *accumulator = accumulator_at(found, i);
        terms.count = accumulator->terms.count;
        carried.count = accumulator->inits.count;
        updated =
            nodes_joined(found->graph, updated,
                         accumulate_tile(found->graph, accumulator, block, axes, terms, carried));
        terms.at += terms.count;
        carried.at += carried.count;
    }
    return updated;
}

static bool has_dot(const struct accumulators *found)
{
    for (guint i = 0; i < found->all->len; i++)
        if (accumulator_at(found, i)->kind == BY_DOT)
            return true;
    return false;
}

/* A bound that differs between programs would keep them from sharing a tile. */
static bool bound_varies(const struct loop_coalescing *m, const struct coalesced_loop *loop)
{
    g_autoptr(GPtrArray) nodes = expression_nodes(NODES(loop->upper));
    EACH_NODE (node, nodes)
        if (g_hash_table_contains(m->varying, node))
            return true;
    return false;
}

static int rows_wanted(const struct loop_coalescing *m, const struct coalesced_loop *loop,
                       struct tile_estimate estimate)
{
    if (!m->graph->grid.block)
        return 1;
    if (!estimate.is_contiguous)
        return ROWS_ACROSS;
    return loop->upper->op == OP_CONSTANT ? ROWS_ALONG : ROWS_OF_UNKNOWN_LENGTH;
}

/* Trips that share a tile load before the earlier ones have stored, so a loop that stores needs an
 * alias check, or keeps its block size. False if nothing would be gained. */
static bool choose_tiling(struct loop_coalescing *m, const struct accumulators *found,
                          const struct coalesced_loop *loop, struct tiling *tiling)
{
    struct graph *graph = found->graph;
    struct tile_estimate estimate = estimate_footprint(graph, loop);
    bool is_product = has_dot(found) || estimate.feeds_dot;
    if (has_dot(found))
        estimate.bytes += 2 * estimate.elements * type_bytes(loop->body->yields.at[0]->type);
    int64_t positions =
        tile_positions(graph, estimate, is_product ? 1 : rows_wanted(m, loop, estimate));
    if (has_dot(found))
        positions = MIN(positions, DEEPEST_DOT);
    *tiling = is_product ? tiling_1d(loop, positions) : tiling_nd(graph, loop, positions, false);
    if (!block_has_op(loop->body, OP_STORE))
        return true;
    bool is_one_tile = loop->upper->range.max <= positions;
    bool is_long_enough =
        tiling->count == 1 && !is_one_tile && loop->block >= MIN(positions, LONG_BLOCK);
    struct node *may_alias = is_long_enough ? NULL : loop_may_alias(m->graph, loop);
    if (is_long_enough || node_equals(may_alias, 1)) {
        *tiling = tiling_1d(loop, loop->block);
        return found->all->len > 0;
    }
    m->graph->grid.may_alias = graph_binary(graph, OP_OR, m->graph->grid.may_alias, may_alias);
    return true;
}

static struct blocked_loop as_blocked_loop(struct graph *graph, struct node *loop)
{
    struct node *lower = operand(loop, 0), *upper = operand(loop, 1), *step = operand(loop, 2);
    graph->location = loop->location;
    return (struct blocked_loop){.body = loop->bodies[0],
                                 .parent = loop->block,
                                 .counter = loop->bodies[0]->parameters.at[0],
                                 .origin = lower,
                                 .step = step,
                                 .first_trip = graph_constant(graph, lower->type, 0),
                                 .end_trip = trip_count(graph, lower, upper, step),
                                 .upper = upper,
                                 .location = loop->location};
}

static bool coalesce_with(struct loop_coalescing *m, struct node *loop, struct axis *axis)
{
    struct graph *graph = m->graph;
    g_autoptr(GArray) all = g_array_new(false, false, sizeof(struct accumulator));
    g_autoptr(GHashTable) consumed = g_hash_table_new(NULL, NULL);
    g_autoptr(GHashTable) claimed = g_hash_table_new(NULL, NULL);
    struct accumulators found = {graph, loop, axis, m->users, all, consumed, claimed};
    bool is_matched = find_accumulators(&found);
    int unmatched = 0;
    for (int i = 0; i < loop->results.count; i++)
        unmatched += type_is_float(loop->results.at[i]->type) &&
                     !g_hash_table_contains(claimed, loop->results.at[i]);
    m->unmatched = MIN(m->unmatched, unmatched);
    if (!is_matched)
        return false;
    struct blocked_loop blocked = as_blocked_loop(graph, loop);
    struct tile_carry carry = {
        .update = update_all, .context = &found, .known_axes = m->known_axes};
    blocked.omitted = consumed;
    for (guint i = 0; i < all->len; i++) {
        blocked.terms = nodes_joined(graph, blocked.terms, accumulator_at(&found, i)->terms);
        carry.inits = nodes_joined(graph, carry.inits, accumulator_at(&found, i)->inits);
        carry.totals = nodes_joined(graph, carry.totals, accumulator_at(&found, i)->totals);
    }
    struct coalesced_loop coalesced;
    struct tiling tiling;
    if (!coalesce_loop(graph, &blocked, axis, (struct neutral_test){all_are_neutral, &found},
                       &coalesced) ||
        !uses_flat_index(&coalesced) || bound_varies(m, &coalesced) ||
        !choose_tiling(m, &found, &coalesced, &tiling))
        return false;

    struct nodes totals = append_tiles(graph, loop->block, &coalesced, &tiling, &carry);
    for (int i = 0; i < totals.count; i++)
        g_hash_table_insert(m->totals, carry.totals.at[i], totals.at[i]);
    GHashTableIter each;
    g_hash_table_iter_init(&each, consumed);
    for (void *statement; g_hash_table_iter_next(&each, &statement, NULL);)
        g_hash_table_add(m->removed, statement);
    report(graph->compilation, loop->location,
           "loop: blocks of %" PRId64 " coalesced into tiles of %s%s", coalesced.block,
           tiling_describe(graph, &tiling), all->len ? ", each reduced at once" : "");
    return true;
}

static bool try_loop(struct loop_coalescing *m, struct node *loop)
{
    const struct block *body = loop->bodies[0];
    if (loop->op != OP_FOR || body->depth < 2 || block_has_op(body, OP_FOR) ||
        block_has_op(body, OP_WHILE) || block_has_op(body, OP_ATOMIC) ||
        block_has_op(body, OP_PRINT))
        return false;
    struct blocked_loop blocked = as_blocked_loop(m->graph, loop);
    g_autoptr(GPtrArray) axes = g_ptr_array_new();
    find_block_axes(m->graph, &blocked, axes);
    m->unmatched = axes->len ? INT_MAX : 0;
    for (guint i = 0; i < MIN(axes->len, MOST_CANDIDATES); i++)
        if (coalesce_with(m, loop, axes->pdata[i]))
            return true;
    if (m->unmatched > 1 && m->graph->compilation->options.math != MATH_STRICT)
        report(m->graph->compilation, loop->location,
               "loop: keeps its blocks, as %d carried floats match no known reduction",
               m->unmatched);
    return false;
}

static void coalesce_in_block(struct loop_coalescing *m, struct block *block)
{
    for (struct node *next, *statement = block_detach(block); statement; statement = next) {
        next = statement->next;
        if (g_hash_table_contains(m->removed, statement) || try_loop(m, statement))
            continue;
        for (int i = 0; i < 2 && is_control_flow(statement) && statement->bodies[i]; i++)
            coalesce_in_block(m, statement->bodies[i]);
        block_attach(block, statement);
    }
}

static void add_user(GHashTable *users, struct nodes values, struct node *user)
{
    for (int i = 0; i < values.count; i++) {
        if (!g_hash_table_contains(users, values.at[i]))
            g_hash_table_insert(users, values.at[i], g_ptr_array_new());
        g_ptr_array_add(g_hash_table_lookup(users, values.at[i]), user);
    }
}

void coalesce_loops(struct graph *graph)
{
    g_autoptr(GPtrArray) nodes = block_nodes(graph->body), known_axes = g_ptr_array_new();
    g_autoptr(GHashTable) users =
        g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_ptr_array_unref);
    g_autoptr(GHashTable) varying = program_dependents(graph);
    g_autoptr(GHashTable) totals = g_hash_table_new(NULL, NULL),
                          removed = g_hash_table_new(NULL, NULL);
    EACH_NODE (node, nodes) {
        add_user(users, node->operands, node);
        for (int i = 0; i < 2 && node->bodies[i]; i++)
            add_user(users, node->bodies[i]->yields, node);
    }
    coalesce_in_block(
        &(struct loop_coalescing){graph, users, varying, totals, removed, known_axes, 0},
        graph->body);
    apply_replacements(graph, totals);
}
