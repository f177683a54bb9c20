/* Reductions and scans. Across the lanes' axis they accumulate in order. Along it, a reduction by
 * one commutative op accumulates a vector for each row and folds those; any other combiner folds
 * the rows themselves, which keeps their order. */
#include "lowering/graph/affine.h"
#include "lowering/vectorize/statements.h"

enum { FEW_ROWS = 4 }; /* up to which folding each by itself beats folding all together */

struct reduction {
    struct draft draft;
    struct nodes results;
    struct tile **tiles;
};

static struct reduction begin(struct emitter *e, struct nodes statements, const char *purpose)
{
    const struct node *first = statements.at[0];
    struct axis *lanes = plan_lanes(e->plan, first->axes);
    struct reduction r = {.draft = draft_open(e, first, purpose, first->axes, lanes)};
    struct combiner combiner = combiner_create(e, statements, lanes);
    struct accumulation accumulation = {
        .along = first->axis,
        .is_scan = first->op == OP_SCAN,
        .combiner = combiner,
        .inputs = NEW(e->compilation, struct node *, combiner.count),
        .results = NEW(e->compilation, struct write, combiner.count)};
    if (reduction_identity(e->graph, first))
        accumulation.initial = NEW(e->compilation, struct node *, combiner.count);
    r.results.at = NEW(e->compilation, struct node *, combiner.count);
    r.tiles = NEW(e->compilation, struct tile *, combiner.count);
    for (int i = 0; i < statements.count; i++)
        for (int j = 0; j < statements.at[i]->operands.count; j++, r.results.count++) {
            accumulation.inputs[r.results.count] = fuse(e, &r.draft, operand(statements.at[i], j));
            r.results.at[r.results.count] = statements.at[i]->results.at[j];
            if (accumulation.initial)
                accumulation.initial[r.results.count] =
                    reduction_identity(e->graph, statements.at[i]);
        }
    r.draft.nest.accumulation = accumulation;
    return r;
}

/* The nest stores the results as they are. */
static void direct_results(struct emitter *e, struct reduction *r)
{
    struct nest *nest = &r->draft.nest;
    for (int i = 0; i < r->results.count; i++) {
        struct node *result = r->results.at[i];
        struct axis *inner =
            axes_have(result->axes, nest->lanes) ? nest->lanes : plan_lanes(e->plan, result->axes);
        r->tiles[i] = tile_create(e, result->type, result->axes, inner, last_time(e, result));
        nest->accumulation.results[i] =
            tile_write(e, r->tiles[i], nest->accumulation.combiner.result[i]);
    }
}

/* A tile with no padding between its rows, since a fold leaves its results one after another.
 * Its last store may run a vector past them. */
static struct tile *dense_tile(struct emitter *e, const struct node *result)
{
    struct axis *inner = plan_lanes(e->plan, result->axes);
    struct tile *tile = NEW(e->compilation, struct tile, 1);
    int64_t length = result->axes.count > 1 ? inner->capacity : padded_length(result->type, inner);
    *tile = tile_layout(e->graph, result->type, result->axes, inner, length);
    int64_t bytes = round_up(tile->bytes, (int64_t)WORD_LANES * type_bytes(tile->type)) +
                    (int64_t)WORD_LANES * type_bytes(tile->type);
    tile->base = scratch_lease(e->scratch, bytes, last_time(e, result));
    return tile;
}

/* The address in a fold's source at which the row of a result begins. */
static struct node *row_address(struct emitter *e, const struct tile *result, struct node *source,
                                int64_t width)
{
    struct tile offsets = *result;
    offsets.base = number(e, 0);
    return compute(e, OP_ADD, source,
                   compute(e, OP_MUL, tile_address(e->graph, &offsets, NULL), number(e, width)));
}

static void reduce_along_lanes(struct emitter *e, struct reduction *r)
{
    struct nest *nest = &r->draft.nest;
    struct accumulation accumulation = nest->accumulation;
    struct axis *along = accumulation.along;
    struct axes kept = r->results.at[0]->axes;
    struct fold fold = {
        .combiner = accumulation.combiner,
        .is_plain = accumulation.initial != NULL,
        .axis = along,
        .width = accumulation.initial ? WORD_LANES : power_of_two_above(along->capacity),
        .rows = kept.count == 1 ? kept.at[0]->extent : number(e, axes_capacity(kept)),
        .most_rows = axes_capacity(kept),
        .sources = NEW(e->compilation, struct node *, r->results.count),
        .results = NEW(e->compilation, struct node *, r->results.count)};
    if (!accumulation.initial) {
        fold.valid = node_equals(along->extent, fold.width) ? NULL : along->extent;
        nest->accumulation = (struct accumulation){0};
    }
    for (int i = 0; i < r->results.count; i++) {
        struct tile *tile = r->tiles[i] = dense_tile(e, r->results.at[i]);
        fold.results[i] = tile->base;
        fold.sources[i] = scratch_lease(
            e->scratch, fold_source_bytes(tile->type, fold.most_rows, fold.width), e->time);
        struct write write = tile_write(e, tile, accumulation.inputs[i]);
        accumulation.results[i].address = row_address(e, tile, fold.sources[i], fold.width);
        write.address = compute(
            e, OP_ADD, accumulation.results[i].address,
            compute(e, OP_MUL, graph_iota(e->graph, along), number(e, type_bytes(tile->type))));
        write.row_length = fold.width;
        if (!accumulation.initial)
            g_array_append_val(nest->writes, write);
    }
    /* Partial products have no bound, so their fold is not speculated with the nest. */
    bool is_apart = !fold.is_plain;
    for (int i = 0; i < fold.combiner.count; i++)
        is_apart |= fold.combiner.result[i]->op == OP_FMUL;
    nest->accumulation.fold = is_apart ? NULL : &fold;
    draft_close(e, &r->draft);
    if (is_apart)
        fold_rows(e, &fold, e->is_rare);
}

/* Each row's vector is stored one element on from the last, of which only the first lane remains.
 */
static void reduce_few_rows(struct emitter *e, struct reduction *r)
{
    struct accumulation *accumulation = &r->draft.nest.accumulation;
    accumulation->folds_lanes = true;
    for (int i = 0; i < r->results.count; i++) {
        r->tiles[i] = dense_tile(e, r->results.at[i]);
        accumulation->results[i].address = tile_address(e->graph, r->tiles[i], NULL);
    }
    draft_close(e, &r->draft);
}

static void publish(struct emitter *e, const struct reduction *r)
{
    for (int i = 0; i < r->results.count; i++)
        set_result(e, r->results.at[i], r->tiles[i]);
}

void lower_reductions(struct emitter *e, struct nodes reductions)
{
    struct reduction r = begin(e, reductions, "reduction");
    struct nest *nest = &r.draft.nest;
    nest_decide(e, nest);
    if (nest->is_vector && nest->lanes == nest->accumulation.along) {
        struct axes kept = r.results.at[0]->axes;
        bool has_few =
            nest->accumulation.initial && kept.count <= 1 && axes_capacity(kept) <= FEW_ROWS;
        (has_few ? reduce_few_rows : reduce_along_lanes)(e, &r);
    } else {
        direct_results(e, &r);
        draft_close(e, &r.draft);
    }
    publish(e, &r);
}

struct node *backward(struct emitter *e, struct node *expression, struct axis *axis)
{
    struct node *iota = graph_iota(e->graph, axis);
    struct node *mirror = compute(e, OP_SUB, compute(e, OP_SUB, axis->extent, number(e, 1)), iota);
    g_autoptr(GHashTable) replacements = g_hash_table_new(NULL, NULL);
    g_hash_table_insert(replacements, iota, mirror);
    return graph_substitute(e->graph, expression, replacements);
}

void lower_scan(struct emitter *e, struct nodes statements)
{
    const struct node *scan = statements.at[0];
    struct reduction r = begin(e, statements, "scan");
    struct accumulation *accumulation = &r.draft.nest.accumulation;
    direct_results(e, &r);
    for (int i = 0; i < r.results.count && scan->value; i++) {
        accumulation->inputs[i] = backward(e, accumulation->inputs[i], scan->axis);
        accumulation->results[i].address =
            backward(e, accumulation->results[i].address, scan->axis);
    }
    draft_finish(e, &r.draft);
    publish(e, &r);
}
