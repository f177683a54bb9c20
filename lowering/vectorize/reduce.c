/* Reductions and scans. Along an axis that is not on the lanes, they accumulate in order. Along the
 * lane axis, a reduction by one commutative op accumulates a vector for each row, and a tree
 * reduction finishes those. Any other combiner may not reorder its inputs, so the rows are written
 * to scratch, and the tree reduction does all the work. */
#include "lowering/vectorize/statements.h"

enum { FEW_ROWS = 4 }; /* up to which a horizontal reduction of each beats one tree */

struct reduction_nest {
    struct nest_builder nb;
    struct nodes results;
    struct tile **tiles;
};

static struct reduction_nest reduction_open(struct emitter *e, struct nodes statements,
                                            const char *purpose)
{
    const struct node *first = statements.at[0];
    struct axis *lanes = plan_lanes(e->plan, first->axes);
    struct reduction_nest r = {.nb = nest_open(e, first, purpose, first->axes, lanes)};
    struct combiner combiner = combiner_create(e, statements, lanes);
    struct nest_accumulation accumulation = {
        .along = first->axis,
        .is_scan = first->op == OP_SCAN,
        .combiner = combiner,
        .inputs = NEW(e->compilation, struct node *, combiner.count),
        .results = NEW(e->compilation, struct nest_write, combiner.count)};
    if (reduction_identity(e->graph, first))
        accumulation.initial = NEW(e->compilation, struct node *, combiner.count);
    r.results.at = NEW(e->compilation, struct node *, combiner.count);
    r.tiles = NEW(e->compilation, struct tile *, combiner.count);
    for (int i = 0; i < statements.count; i++)
        for (int j = 0; j < statements.at[i]->operands.count; j++, r.results.count++) {
            accumulation.inputs[r.results.count] =
                fuse_value(e, &r.nb, operand(statements.at[i], j));
            r.results.at[r.results.count] = statements.at[i]->results.at[j];
            if (accumulation.initial)
                accumulation.initial[r.results.count] =
                    reduction_identity(e->graph, statements.at[i]);
        }
    r.nb.nest.accumulation = accumulation;
    return r;
}

/* Gives each result a tile that the nest writes directly, with no tree reduction. */
static void direct_results(struct emitter *e, struct reduction_nest *r)
{
    struct nest *nest = &r->nb.nest;
    for (int i = 0; i < r->results.count; i++) {
        struct node *result = r->results.at[i];
        struct axis *inner =
            axes_have(result->axes, nest->lanes) ? nest->lanes : plan_lanes(e->plan, result->axes);
        r->tiles[i] = tile_create(e, result->type, result->axes, inner, live_until(e, result));
        nest->accumulation.results[i] =
            tile_write(e, r->tiles[i], nest->accumulation.combiner.result[i]);
    }
}

/* A tile with no padding between its rows, since a tree reduction leaves its results one after
 * another. Its last store may run a vector past them. */
static struct tile *dense_tile(struct emitter *e, const struct node *result)
{
    struct axis *inner = plan_lanes(e->plan, result->axes);
    struct tile *tile = NEW(e->compilation, struct tile, 1);
    int64_t length = result->axes.count > 1 ? inner->capacity : padded_length(result->type, inner);
    *tile = tile_layout(e->graph, result->type, result->axes, inner, length);
    int64_t bytes = round_up(tile->bytes, (int64_t)WORD_LANES * type_bytes(tile->type)) +
                    (int64_t)WORD_LANES * type_bytes(tile->type);
    tile->base = scratch_allocate(e->scratch, bytes, live_until(e, result));
    return tile;
}

/* The address in a tree reduction's source at which the row of a result begins. */
static struct node *row_address(struct emitter *e, const struct tile *result, struct node *source,
                                int64_t width)
{
    struct tile offsets = *result;
    offsets.base = i32_node(e, 0);
    return op_node(e, OP_ADD, source,
                   op_node(e, OP_MUL, tile_address(e->graph, &offsets, NULL), i32_node(e, width)));
}

static void reduce_along_lanes(struct emitter *e, struct reduction_nest *r)
{
    struct nest *nest = &r->nb.nest;
    struct nest_accumulation accumulation = nest->accumulation;
    struct axis *along = accumulation.along;
    struct axes kept = r->results.at[0]->axes;
    struct reduction_tree tree = {
        .combiner = accumulation.combiner,
        .is_plain = accumulation.initial != NULL,
        .axis = along,
        .width = accumulation.initial ? WORD_LANES : power_of_two_above(along->capacity),
        .rows = kept.count == 1 ? kept.at[0]->extent : i32_node(e, axes_capacity(kept)),
        .max_rows = axes_capacity(kept),
        .sources = NEW(e->compilation, struct node *, r->results.count),
        .results = NEW(e->compilation, struct node *, r->results.count)};
    if (!accumulation.initial) {
        tree.valid = node_equals(along->extent, tree.width) ? NULL : along->extent;
        nest->accumulation = (struct nest_accumulation){0};
    }
    for (int i = 0; i < r->results.count; i++) {
        struct tile *tile = r->tiles[i] = dense_tile(e, r->results.at[i]);
        tree.results[i] = tile->base;
        tree.sources[i] = scratch_allocate(
            e->scratch, tree_source_bytes(tile->type, tree.max_rows, tree.width), e->time);
        struct nest_write write = tile_write(e, tile, accumulation.inputs[i]);
        accumulation.results[i].address = row_address(e, tile, tree.sources[i], tree.width);
        write.address = op_node(
            e, OP_ADD, accumulation.results[i].address,
            op_node(e, OP_MUL, graph_iota(e->graph, along), i32_node(e, type_bytes(tile->type))));
        write.row_length = tree.width;
        if (!accumulation.initial)
            g_array_append_val(nest->writes, write);
    }
    /* Partial products have no bound, so their tree is not speculated with the nest. */
    bool is_separate = !tree.is_plain;
    for (int i = 0; i < tree.combiner.count; i++)
        is_separate |= tree.combiner.result[i]->op == OP_FMUL;
    nest->accumulation.tree = is_separate ? NULL : &tree;
    nest_close(e, &r->nb);
    if (is_separate)
        tree_reduce_rows(e, &tree, e->is_rare);
}

/* Each row's vector is stored one element after the last row's, so only first lanes survive. */
static void reduce_few_rows(struct emitter *e, struct reduction_nest *r)
{
    struct nest_accumulation *accumulation = &r->nb.nest.accumulation;
    accumulation->is_horizontal = true;
    for (int i = 0; i < r->results.count; i++) {
        r->tiles[i] = dense_tile(e, r->results.at[i]);
        accumulation->results[i].address = tile_address(e->graph, r->tiles[i], NULL);
    }
    nest_close(e, &r->nb);
}

static void publish(struct emitter *e, const struct reduction_nest *r)
{
    for (int i = 0; i < r->results.count; i++)
        set_result(e, r->results.at[i], r->tiles[i]);
}

void lower_reductions(struct emitter *e, struct nodes reductions)
{
    struct reduction_nest r = reduction_open(e, reductions, "reduction");
    struct nest *nest = &r.nb.nest;
    nest_decide(e, nest);
    if (nest->is_vector && nest->lanes == nest->accumulation.along) {
        struct axes kept = r.results.at[0]->axes;
        bool has_few =
            nest->accumulation.initial && kept.count <= 1 && axes_capacity(kept) <= FEW_ROWS;
        (has_few ? reduce_few_rows : reduce_along_lanes)(e, &r);
    } else {
        direct_results(e, &r);
        nest_close(e, &r.nb);
    }
    publish(e, &r);
}

struct node *reverse_along(struct emitter *e, struct node *expression, struct axis *axis)
{
    struct node *iota = graph_iota(e->graph, axis);
    struct node *mirror =
        op_node(e, OP_SUB, op_node(e, OP_SUB, axis->extent, i32_node(e, 1)), iota);
    g_autoptr(GHashTable) replacements = g_hash_table_new(NULL, NULL);
    g_hash_table_insert(replacements, iota, mirror);
    return graph_substitute(e->graph, expression, replacements);
}

void lower_scan(struct emitter *e, struct nodes statements)
{
    const struct node *scan = statements.at[0];
    struct reduction_nest r = reduction_open(e, statements, "scan");
    struct nest_accumulation *accumulation = &r.nb.nest.accumulation;
    direct_results(e, &r);
    for (int i = 0; i < r.results.count && scan->value; i++) {
        accumulation->inputs[i] = reverse_along(e, accumulation->inputs[i], scan->axis);
        accumulation->results[i].address =
            reverse_along(e, accumulation->results[i].address, scan->axis);
    }
    nest_finish(e, &r.nb);
    publish(e, &r);
}
