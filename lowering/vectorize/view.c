/* Sees an access to the caller's memory as a tile, so that a routine can work on it in place. Masks
 * and wrapping indices rarely bite, so they become a test at run time. */
#include "lowering/analysis/alias.h"
#include "lowering/graph/affine.h"
#include "lowering/vectorize/statements.h"

static struct node *truth(struct emitter *e, bool value)
{
    return graph_constant(e->graph, TYPE_I1, value);
}

void view_require(struct emitter *e, struct view *view, struct node *condition)
{
    view->holds =
        condition->axes.count ? truth(e, false) : compute(e, OP_AND, view->holds, condition);
}

void view_require_multiple(struct emitter *e, struct view *view, struct node *value, int unit)
{
    struct node *rest = compute(e, OP_AND, value, number(e, unit - 1));
    view_require(e, view, graph_compare(e->graph, I_EQ, rest, number(e, 0)));
}

void view_require_apart(struct emitter *e, struct view *view, const struct tile *other)
{
    struct graph *graph = e->graph;
    if (node_equals(view->holds, 0))
        return;
    struct node *meet = footprints_may_alias(
        graph, footprint_of(graph, tile_address(graph, &view->tile, NULL), view->tile.type),
        footprint_of(graph, tile_address(graph, other, NULL), other->type));
    view_require(e, view, compute(e, OP_XOR, meet, truth(e, true)));
}

/* Requires that the whole axis is one run of `value`, and returns its stride there. */
static struct node *one_run(struct emitter *e, struct view *view, struct node *value,
                            struct axis *axis)
{
    struct ptr_analysis *strides = plan_strides(e->plan, axis);
    struct node *stride = stride_of(strides, value);
    if (!stride || stride->axes.count) {
        view->holds = truth(e, false);
        return number(e, 0);
    }
    g_autoptr(GPtrArray) cuts = g_ptr_array_new();
    stride_breakpoints(strides, value, cuts);
    struct node *last = compute(e, OP_SUB, axis->extent, number(e, 1));
    for (guint i = 0; i < cuts->len; i++) {
        struct node *distance =
            value_at_origin(e->graph, ((struct breakpoint *)cuts->pdata[i])->distance, axis);
        view_require(e, view, graph_compare(e->graph, I_UGE, distance, last));
    }
    return stride;
}

struct view view_of(struct emitter *e, const struct node *access, struct axis *inner)
{
    struct view view = {.holds = truth(e, false)};
    if (access->op != OP_STORE && (access->op != OP_LOAD || e->tiles[access->id]))
        return view;
    struct node *address = operand(access, 0), *mask = operand(access, 1);
    enum type type = accessed_type(access);
    view = (struct view){tile_layout(e->graph, type, access->axes, inner, inner->capacity),
                         truth(e, true)};
    for (int i = 0; i < access->axes.count && !node_equals(view.holds, 0); i++) {
        struct axis *axis = access->axes.at[i];
        struct node *stride = one_run(e, &view, address, axis);
        if (axis == inner)
            view_require(e, &view, graph_compare(e->graph, I_EQ, stride, view.tile.strides[i]));
        else
            view.tile.strides[i] = stride;
        if (!node_equals(one_run(e, &view, mask, axis), 0))
            view.holds = truth(e, false);
        address = value_at_origin(e->graph, address, axis);
        mask = value_at_origin(e->graph, mask, axis);
    }
    view.tile.base = address;
    view_require(e, &view, address->axes.count ? truth(e, false) : mask);
    return view;
}

struct tile *view_or(struct emitter *e, const struct view *view, const struct tile *otherwise)
{
    struct tile *blend = NEW(e->compilation, struct tile, 1);
    *blend = otherwise ? *otherwise : view->tile;
    if (!otherwise || node_equals(view->holds, 0))
        return blend;
    blend->base = graph_select(e->graph, view->holds, view->tile.base, otherwise->base);
    blend->strides = NEW(e->compilation, struct node *, blend->axes.count);
    for (int i = 0; i < blend->axes.count; i++)
        blend->strides[i] =
            graph_select(e->graph, view->holds, view->tile.strides[i], otherwise->strides[i]);
    return blend;
}

struct branch unless_open(struct emitter *e, struct node *condition)
{
    return branch_open(e, scalar(e, compute(e, OP_XOR, condition, truth(e, true))), FENCE_ALL);
}

struct branch nonempty_open(struct emitter *e, struct axes axes)
{
    struct node *fewest = number(e, 1);
    for (int i = 0; i < axes.count; i++)
        fewest = compute(e, OP_MIN_S, fewest, axes.at[i]->extent);
    return branch_open(e, scalar(e, graph_compare(e->graph, I_SGT, fewest, number(e, 0))),
                       FENCE_MEMORY);
}

MlirValue tile_corner(struct emitter *e, const struct tile *tile, struct axis *rows)
{
    struct node *address =
        value_at_origin(e->graph, tile_address(e->graph, tile, NULL), tile->inner);
    return place_pointer(e, rows ? value_at_origin(e->graph, address, rows) : address).value;
}
