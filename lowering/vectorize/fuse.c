/* Builds a nest's fused expressions: a materialized value becomes a read of scratch, and any other
 * is inlined. */
#include "lowering/vectorize/statements.h"

struct nest_builder nest_open(struct emitter *e, const struct node *source, const char *purpose,
                              struct axes axes, struct axis *lanes)
{
    e->graph->location = source->location;
    return (struct nest_builder){
        .nest = {source, purpose, axes, lanes, EFFORT_FULL,
                 .writes = g_array_new(false, false, sizeof(struct nest_write))},
        .expressions = g_hash_table_new(NULL, NULL),
        .fused = g_ptr_array_new(),
        .loads = g_ptr_array_new()};
}

void nest_release(struct emitter *e, struct nest_builder *nb)
{
    for (guint i = 0; i < nb->fused->len; i += 2)
        e->tiles[((struct node *)nb->fused->pdata[i])->id] = nb->fused->pdata[i + 1];
    g_array_unref(nb->nest.writes);
    g_hash_table_unref(nb->expressions);
    g_ptr_array_unref(nb->fused);
    g_ptr_array_unref(nb->loads);
}

void nest_close(struct emitter *e, struct nest_builder *nb)
{
    nest_emit(e, &nb->nest);
    nest_release(e, nb);
}

void nest_finish(struct emitter *e, struct nest_builder *nb)
{
    nest_decide(e, &nb->nest);
    nest_close(e, nb);
}

int live_until(struct emitter *e, const struct node *value)
{
    return MAX(plan_info(e->plan, value)->last_time, e->time);
}

struct tile *tile_create(struct emitter *e, enum type type, struct axes axes, struct axis *inner,
                         int last_time)
{
    struct tile *tile = NEW(e->compilation, struct tile, 1);
    *tile = tile_layout(e->graph, type, axes, inner, padded_length(type, inner));
    tile->base = scratch_allocate(e->scratch, tile->bytes, last_time);
    return tile;
}

/* Whether a value is made of positions and scalars alone, as far as a short search shows. */
static bool is_index(const struct node *value, int *budget)
{
    if (value->axes.count == 0 || value->op == OP_IOTA)
        return true;
    if (!node_is(value, IS_ELEMENTWISE) || --*budget < 0)
        return false;
    for (int i = 0; i < value->operands.count; i++)
        if (!is_index(operand(value, i), budget))
            return false;
    return true;
}

static bool is_indexed_load(const struct node *value)
{
    int budget = 200;
    return value->op == OP_LOAD && is_index(operand(value, 0), &budget) &&
           is_index(operand(value, 1), &budget) && is_index(operand(value, 2), &budget);
}

struct node *tile_read(struct emitter *e, const struct tile *tile, struct node *value,
                       struct node *const *indices)
{
    struct graph *graph = e->graph;
    /* Tiles reuse addresses, so the value's id keeps their reads from being merged. */
    struct node pattern = {.op = OP_LOAD,
                           .type = tile->type,
                           .operands = NODES(tile_address(graph, tile, indices), i1_node(e, true),
                                             graph_constant(graph, tile->type, 0)),
                           .value = value->id + 1};
    struct node *load = graph_intern(graph, &pattern);
    load->range = value->range;
    if (!indices && axes_equal(tile->axes, value->axes) && is_indexed_load(value))
        load->copied = value;
    if (!indices && axes_equal(tile->axes, value->axes) && !value->is_tile_data)
        load->held = value;
    g_hash_table_insert(e->tile_rows, load,
                        GSIZE_TO_POINTER(indices ? 0 : (gsize)tile->row_length));
    return value->type == TYPE_I1 ? graph_compare(graph, I_NE, load, i32_node(e, 0)) : load;
}

struct nest_write tile_write(struct emitter *e, const struct tile *tile, struct node *expression)
{
    if (expression->type == TYPE_I1)
        expression = graph_cast(e->graph, OP_EXTEND_U, tile->type, expression);
    return (struct nest_write){tile_address(e->graph, tile, NULL), i1_node(e, true), expression,
                               .row_length = tile->row_length};
}

void nest_materialize(struct emitter *e, struct nest_builder *nb, const struct tile *tile,
                      struct node *value)
{
    nest_add_write(nb, tile_write(e, tile, fuse_value(e, nb, value)));
}

void set_result(struct emitter *e, struct node *result, struct tile *tile)
{
    if (result->axes.count > 0) {
        e->tiles[result->id] = tile;
        return;
    }
    scope_open_inline(e, BARRIER_MEMORY);
    MlirValue value = emit_scalar(e, tile_read(e, tile, result, NULL));
    scope_close(e);
    scope_bind(e->scope, result, 0, value);
}

/* The axis from which to transpose `value` so that it has `lanes` innermost, or NULL. */
static struct axis *transposed_from(struct emitter *e, const struct node *value, struct axis *lanes)
{
    const struct tile *tile = e->tiles[value->id];
    if (!plans_for_hvx(&e->compilation->options) || !lanes || !axes_have(value->axes, lanes))
        return NULL;
    if (tile)
        return tile->inner != lanes && transpose_pays(tile->inner, lanes, tile->type) ? tile->inner
                                                                                      : NULL;
    return value->op == OP_LOAD ? plan_transposed_axis(e->plan, value, lanes) : NULL;
}

static struct node *fuse_extract(struct emitter *e, struct nest_builder *nb, struct node *extract)
{
    struct node *source = operand(extract, 0);
    if (source->axes.count == 0)
        return source;
    struct nodes indices =
        graph_nodes(e->graph, extract->operands.count - 1, extract->operands.at + 1);
    for (int i = 0; i < indices.count; i++)
        indices.at[i] = fuse_value(e, nb, indices.at[i]);
    return tile_read(e, e->tiles[source->id], source, indices.at);
}

static struct node *inline_value(struct emitter *e, struct nest_builder *nb, struct node *value)
{
    struct axis *from = transposed_from(e, value, nb->nest.lanes);
    if (from) {
        struct tile *transposed = tile_create(e, value->type, value->axes, nb->nest.lanes, e->time);
        fill_transposed(e, transposed, value, from);
        return tile_read(e, transposed, value, NULL);
    }
    if (e->tiles[value->id])
        return tile_read(e, e->tiles[value->id], value, NULL);
    if (value->op == OP_EXTRACT)
        return fuse_extract(e, nb, value);
    if (!e->is_rare && plan_splits_gather(e->plan, value, nb->nest.lanes))
        return split_gather(e, nb, value);
    g_autofree struct node **fused = g_new(struct node *, value->operands.count);
    struct nodes operands = {value->operands.count, fused};
    bool changed = value->op == OP_LOAD;
    for (int i = 0; i < operands.count; i++) {
        operands.at[i] = fuse_value(e, nb, operand(value, i));
        changed |= operands.at[i] != operand(value, i);
    }
    struct node *expression = changed ? with_operands(e->graph, value, operands) : value;
    if (value->op == OP_LOAD)
        g_ptr_array_add(nb->loads, expression);
    return expression;
}

struct node *fuse_value(struct emitter *e, struct nest_builder *nb, struct node *value)
{
    if (value->axes.count == 0 && value != nb->owner)
        return value;
    struct node *expression = g_hash_table_lookup(nb->expressions, value);
    if (expression)
        return expression;
    expression = inline_value(e, nb, value);
    g_hash_table_insert(nb->expressions, value, expression);
    if (plan_info(e->plan, value)->is_fused && !e->tiles[value->id] && value != nb->owner &&
        axes_equal(value->axes, nb->nest.axes)) {
        struct tile *tile =
            tile_create(e, value->type, value->axes, nb->nest.lanes, live_until(e, value));
        nest_materialize(e, nb, tile, value);
        g_ptr_array_add(nb->fused, value);
        g_ptr_array_add(nb->fused, tile);
    }
    return expression;
}

/* Whether the tile needed no nest: it holds the value already, or a transpose fills it. */
static bool fill_directly(struct emitter *e, const struct tile *tile, struct node *value)
{
    if (e->tiles[value->id] == tile)
        return true;
    struct axis *from =
        axes_equal(tile->axes, value->axes) ? transposed_from(e, value, tile->inner) : NULL;
    if (from)
        fill_transposed(e, tile, value, from);
    return from;
}

void fill_tiles(struct emitter *e, struct tile *const *tiles, struct nodes values,
                const char *purpose)
{
    bool *is_done = NEW(e->compilation, bool, values.count + 1);
    for (int i = 0; i < values.count; i++)
        is_done[i] = !tiles[i] || fill_directly(e, tiles[i], values.at[i]);
    for (int i = 0; i < values.count; i++) {
        if (is_done[i])
            continue;
        struct nest_builder nb =
            nest_open(e, values.at[i], purpose, tiles[i]->axes, tiles[i]->inner);
        for (int j = i; j < values.count; j++)
            if (!is_done[j] && tiles[j]->inner == tiles[i]->inner &&
                axes_equal(tiles[j]->axes, tiles[i]->axes)) {
                nest_materialize(e, &nb, tiles[j], values.at[j]);
                is_done[j] = true;
            }
        nest_finish(e, &nb);
    }
}

struct tile *tile_along(struct emitter *e, struct node *value, struct axis *inner)
{
    struct tile *tile = e->tiles[value->id];
    if (tile && tile->inner == inner && tile->row_length % padded_length(value->type, inner) == 0)
        return tile;
    tile = tile_create(e, value->type, value->axes, inner, e->time);
    fill_tiles(e, &tile, NODES(value), "copy of a tile");
    return tile;
}
