/* Sees an access to the caller's memory as a tile, so that a routine can work on it in place. Masks
 * are usually all true and indices seldom wrap, so those conditions become a test at run time. */
#include "lowering/analysis/alias.h"
#include "lowering/graph/affine.h"
#include "lowering/vectorize/plan/plan.h"

void view_require(struct nest_plan *plan, struct tile_view *view, struct node *condition)
{
    view->holds = condition->axes.count ? graph_constant(plan->graph, TYPE_I1, false)
                                        : graph_binary(plan->graph, OP_AND, view->holds, condition);
}

void view_require_multiple(struct nest_plan *plan, struct tile_view *view, struct node *value,
                           int unit)
{
    struct node *rest =
        graph_binary(plan->graph, OP_AND, value, graph_constant(plan->graph, TYPE_I32, unit - 1));
    view_require(plan, view,
                 graph_compare(plan->graph, I_EQ, rest, graph_constant(plan->graph, TYPE_I32, 0)));
}

void view_require_alignment(struct nest_plan *plan, struct tile_view *view, int of_base,
                            int of_rows)
{
    if (node_equals(view->holds, 0))
        return;
    view_require_multiple(plan, view, view->tile.base, of_base);
    for (int i = 0; i < view->tile.axes.count; i++)
        if (view->tile.axes.at[i] != view->tile.inner)
            view_require_multiple(plan, view, view->tile.strides[i], of_rows);
}

void view_require_no_alias(struct nest_plan *plan, struct tile_view *view, struct node *address,
                           enum type type)
{
    struct graph *graph = plan->graph;
    if (node_equals(view->holds, 0))
        return;
    struct node *aliases = footprints_may_alias(
        graph, footprint_of(graph, tile_address(graph, &view->tile, NULL), view->tile.type),
        footprint_of(graph, address, type));
    view_require(
        plan, view,
        graph_binary(plan->graph, OP_XOR, aliases, graph_constant(plan->graph, TYPE_I1, true)));
}

/* Requires that `value` has no breakpoint along `axis`, and returns its stride there. */
static struct node *affine_stride(struct nest_plan *plan, struct tile_view *view,
                                  struct node *value, struct axis *axis)
{
    struct ptr_analysis *strides = plan_strides(plan, axis);
    struct node *stride = stride_of(strides, value);
    if (!stride || stride->axes.count) {
        view->holds = graph_constant(plan->graph, TYPE_I1, false);
        return graph_constant(plan->graph, TYPE_I32, 0);
    }
    g_autoptr(GPtrArray) breakpoints = g_ptr_array_new();
    stride_breakpoints(strides, value, breakpoints);
    struct node *last =
        graph_binary(plan->graph, OP_SUB, axis->extent, graph_constant(plan->graph, TYPE_I32, 1));
    for (guint i = 0; i < breakpoints->len; i++) {
        struct node *distance =
            value_at_origin(plan->graph, BREAKPOINT(breakpoints, i)->distance, axis);
        view_require(plan, view, graph_compare(plan->graph, I_UGE, distance, last));
    }
    return stride;
}

struct tile_view view_of(struct nest_plan *plan, const struct node *access, struct axis *inner)
{
    struct tile_view view = {.holds = graph_constant(plan->graph, TYPE_I1, false)};
    if (access->op != OP_STORE &&
        (access->op != OP_LOAD || plan_info(plan, access)->is_materialized))
        return view;
    struct node *address = operand(access, 0), *mask = operand(access, 1);
    enum type type = accessed_type(access);
    view = (struct tile_view){tile_layout(plan->graph, type, access->axes, inner, inner->capacity),
                              graph_constant(plan->graph, TYPE_I1, true)};
    for (int i = 0; i < access->axes.count && !node_equals(view.holds, 0); i++) {
        struct axis *axis = access->axes.at[i];
        struct node *stride = affine_stride(plan, &view, address, axis);
        if (axis == inner)
            view_require(plan, &view,
                         graph_compare(plan->graph, I_EQ, stride, view.tile.strides[i]));
        else
            view.tile.strides[i] = stride;
        if (!node_equals(affine_stride(plan, &view, mask, axis), 0))
            view.holds = graph_constant(plan->graph, TYPE_I1, false);
        address = value_at_origin(plan->graph, address, axis);
        mask = value_at_origin(plan->graph, mask, axis);
    }
    view.tile.base = address;
    view_require(plan, &view,
                 address->axes.count ? graph_constant(plan->graph, TYPE_I1, false) : mask);
    return view;
}
