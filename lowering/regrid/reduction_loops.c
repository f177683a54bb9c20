/* Merges each innermost loop with its block into one long axis, and sinks into it the reductions of
 * what it carries. */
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

struct merging {
    struct graph *graph;
    GHashTable *users, *varying;
    GHashTable *totals;  /* old results -> new */
    GHashTable *removed; /* statements */
    GPtrArray *known_axes;
};

static const struct accumulator *accumulator_at(const struct accumulators *found, guint index)
{
    return &g_array_index(found->all, struct accumulator, index);
}

static bool all_are_idle(const void *context, struct nodes terms)
{
    const struct accumulators *found = context;
    for (guint i = 0; i < found->all->len; i++) {
        const struct accumulator *accumulator = accumulator_at(found, i);
        terms.count = accumulator->terms.count;
        if (!accumulator_is_idle(found->graph, accumulator, terms))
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
        updated = nodes_joined(found->graph, updated,
                               accumulate(found->graph, accumulator, block, axes, terms, carried));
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
static bool bound_varies(const struct merging *m, const struct span *span)
{
    g_autoptr(GPtrArray) nodes = expression_nodes(NODES(span->upper));
    EACH_NODE (node, nodes)
        if (g_hash_table_contains(m->varying, node))
            return true;
    return false;
}

static int rows_wanted(const struct merging *m, const struct span *span, struct appetite appetite)
{
    if (!m->graph->grid.block)
        return 1;
    if (!appetite.is_contiguous)
        return ROWS_ACROSS;
    return span->upper->op == OP_CONSTANT ? ROWS_ALONG : ROWS_OF_UNKNOWN_LENGTH;
}

/* Merged trips load before the earlier ones have stored. False if nothing would be gained. */
static bool choose_tiling(struct merging *m, const struct accumulators *found,
                          const struct span *span, struct tiling *tiling)
{
    struct graph *graph = found->graph;
    struct appetite appetite = span_appetite(graph, span);
    bool is_product = has_dot(found) || appetite.feeds_dot;
    if (has_dot(found))
        appetite.bytes += 2 * appetite.elements * type_bytes(span->body->yields.at[0]->type);
    int64_t positions =
        tile_positions(graph, appetite, is_product ? 1 : rows_wanted(m, span, appetite));
    if (has_dot(found))
        positions = MIN(positions, DEEPEST_DOT);
    *tiling = is_product ? plain_tiling(span, positions) : split_tiling(span, positions, false);
    if (!block_holds(span->body, OP_STORE))
        return true;
    bool is_one_tile = span->upper->range.max <= positions;
    if (tiling->count == 1 && !is_one_tile && span->block >= MIN(positions, LONG_BLOCK)) {
        *tiling = plain_tiling(span, span->block);
        return found->all->len > 0;
    }
    struct node *hazard = span_hazard(m->graph, span);
    if (node_equals(hazard, 1)) {
        *tiling = plain_tiling(span, span->block);
        return found->all->len > 0;
    }
    m->graph->grid.may_alias = graph_binary(graph, OP_OR, m->graph->grid.may_alias, hazard);
    return true;
}

static struct blocked_loop describe(struct graph *graph, struct node *loop)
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

static bool merge_with(struct merging *m, struct node *loop, struct axis *axis)
{
    struct graph *graph = m->graph;
    g_autoptr(GArray) all = g_array_new(false, false, sizeof(struct accumulator));
    g_autoptr(GHashTable) consumed = g_hash_table_new(NULL, NULL);
    g_autoptr(GHashTable) claimed = g_hash_table_new(NULL, NULL);
    struct accumulators found = {graph, loop, axis, m->users, all, consumed, claimed};
    if (!find_accumulators(&found))
        return false;
    struct blocked_loop blocked = describe(graph, loop);
    struct carrying carrying = {
        .update = update_all, .context = &found, .known_axes = m->known_axes};
    blocked.omitted = consumed;
    for (guint i = 0; i < all->len; i++) {
        blocked.terms = nodes_joined(graph, blocked.terms, accumulator_at(&found, i)->terms);
        carrying.inits = nodes_joined(graph, carrying.inits, accumulator_at(&found, i)->inits);
        carrying.models = nodes_joined(graph, carrying.models, accumulator_at(&found, i)->totals);
    }
    struct span span;
    struct tiling tiling;
    if (!span_from_loop(graph, &blocked, axis, (struct idleness){all_are_idle, &found}, &span) ||
        !span_is_joined(&span) || bound_varies(m, &span) ||
        !choose_tiling(m, &found, &span, &tiling))
        return false;

    struct nodes totals = append_tiles(graph, loop->block, &span, &tiling, &carrying);
    for (int i = 0; i < totals.count; i++)
        g_hash_table_insert(m->totals, carrying.models.at[i], totals.at[i]);
    GHashTableIter each;
    g_hash_table_iter_init(&each, consumed);
    for (void *statement; g_hash_table_iter_next(&each, &statement, NULL);)
        g_hash_table_add(m->removed, statement);
    report(graph->compilation, loop->location,
           "loop: blocks of %" PRId64 " merged into tiles of %s%s", span.block,
           tiling_describe(graph, &tiling), all->len ? ", each reduced at once" : "");
    return true;
}

static bool merge_loop(struct merging *m, struct node *loop)
{
    const struct block *body = loop->bodies[0];
    if (loop->op != OP_FOR || body->depth < 2 || block_holds(body, OP_FOR) ||
        block_holds(body, OP_WHILE) || block_holds(body, OP_ATOMIC) || block_holds(body, OP_PRINT))
        return false;
    struct blocked_loop blocked = describe(m->graph, loop);
    g_autoptr(GPtrArray) axes = g_ptr_array_new();
    find_blocks(m->graph, &blocked, axes);
    for (guint i = 0; i < MIN(axes->len, MOST_CANDIDATES); i++)
        if (merge_with(m, loop, axes->pdata[i]))
            return true;
    return false;
}

static void merge_in_block(struct merging *m, struct block *block)
{
    for (struct node *next, *statement = block_detach(block); statement; statement = next) {
        next = statement->next;
        if (g_hash_table_contains(m->removed, statement) || merge_loop(m, statement))
            continue;
        for (int i = 0; i < 2 && is_control_flow(statement) && statement->bodies[i]; i++)
            merge_in_block(m, statement->bodies[i]);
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
    merge_in_block(&(struct merging){graph, users, varying, totals, removed, known_axes},
                   graph->body);
    apply_replacements(graph, totals);
}
