/* Reads a tile in place where its view holds, and from a copy elsewhere. */
#include "lowering/vectorize/statements.h"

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
