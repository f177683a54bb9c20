/* Sees an access to the caller's memory as a tile, so that a routine can work on it in place. Masks
 * are usually all true and indices seldom wrap, so those conditions become a test at run time. */
#include "lowering/analysis/alias.h"
#include "lowering/vectorize/statements.h"

void view_require(struct emitter *e, struct tile_view *view, struct node *condition)
{
    view->holds =
        condition->axes.count ? i1_node(e, false) : op_node(e, OP_AND, view->holds, condition);
}

void view_require_multiple(struct emitter *e, struct tile_view *view, struct node *value, int unit)
{
    struct node *rest = op_node(e, OP_AND, value, i32_node(e, unit - 1));
    view_require(e, view, graph_compare(e->graph, I_EQ, rest, i32_node(e, 0)));
}

void view_require_no_alias(struct emitter *e, struct tile_view *view, const struct tile *other)
{
    struct graph *graph = e->graph;
    if (node_equals(view->holds, 0))
        return;
    struct node *aliases = footprints_may_alias(
        graph, footprint_of(graph, tile_address(graph, &view->tile, NULL), view->tile.type),
        footprint_of(graph, tile_address(graph, other, NULL), other->type));
    view_require(e, view, op_node(e, OP_XOR, aliases, i1_node(e, true)));
}

/* Requires that `value` has no breakpoint along `axis`, and returns its stride there. */
static struct node *affine_stride(struct emitter *e, struct tile_view *view, struct node *value,
                                  struct axis *axis)
{
    struct ptr_analysis *strides = plan_strides(e->plan, axis);
    struct node *stride = stride_of(strides, value);
    if (!stride || stride->axes.count) {
        view->holds = i1_node(e, false);
        return i32_node(e, 0);
    }
    g_autoptr(GPtrArray) breakpoints = g_ptr_array_new();
    stride_breakpoints(strides, value, breakpoints);
    struct node *last = op_node(e, OP_SUB, axis->extent, i32_node(e, 1));
    for (guint i = 0; i < breakpoints->len; i++) {
        struct node *distance =
            value_at_origin(e->graph, BREAKPOINT(breakpoints, i)->distance, axis);
        view_require(e, view, graph_compare(e->graph, I_UGE, distance, last));
    }
    return stride;
}

struct tile_view view_of(struct emitter *e, const struct node *access, struct axis *inner)
{
    struct tile_view view = {.holds = i1_node(e, false)};
    if (access->op != OP_STORE && (access->op != OP_LOAD || e->tiles[access->id]))
        return view;
    struct node *address = operand(access, 0), *mask = operand(access, 1);
    enum type type = accessed_type(access);
    view = (struct tile_view){tile_layout(e->graph, type, access->axes, inner, inner->capacity),
                              i1_node(e, true)};
    for (int i = 0; i < access->axes.count && !node_equals(view.holds, 0); i++) {
        struct axis *axis = access->axes.at[i];
        struct node *stride = affine_stride(e, &view, address, axis);
        if (axis == inner)
            view_require(e, &view, graph_compare(e->graph, I_EQ, stride, view.tile.strides[i]));
        else
            view.tile.strides[i] = stride;
        if (!node_equals(affine_stride(e, &view, mask, axis), 0))
            view.holds = i1_node(e, false);
        address = value_at_origin(e->graph, address, axis);
        mask = value_at_origin(e->graph, mask, axis);
    }
    view.tile.base = address;
    view_require(e, &view, address->axes.count ? i1_node(e, false) : mask);
    return view;
}

struct tile *view_or(struct emitter *e, const struct tile_view *view, const struct tile *otherwise)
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

struct if_branch unless_open(struct emitter *e, struct node *condition)
{
    return branch_open(e, emit_scalar(e, op_node(e, OP_XOR, condition, i1_node(e, true))),
                       BARRIER_ALL);
}

struct if_branch nonempty_open(struct emitter *e, struct axes axes)
{
    struct node *fewest = i32_node(e, 1);
    for (int i = 0; i < axes.count; i++)
        fewest = op_node(e, OP_MIN_S, fewest, axes.at[i]->extent);
    return branch_open(e, emit_scalar(e, graph_compare(e->graph, I_SGT, fewest, i32_node(e, 0))),
                       BARRIER_MEMORY);
}

MlirValue tile_corner(struct emitter *e, const struct tile *tile, struct axis *rows)
{
    struct node *address =
        value_at_origin(e->graph, tile_address(e->graph, tile, NULL), tile->inner);
    return place_pointer(e, rows ? value_at_origin(e->graph, address, rows) : address).value;
}
