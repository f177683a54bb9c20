/* Transposes between two memory layouts, by the runtime's shuffles. */
#include "kernels-rt/tile/tile.h"
#include "lowering/vectorize/prefetch.h"
#include "lowering/vectorize/statements.h"

void emit_transpose(struct emitter *e, const struct tile *target, const struct tile *source)
{
    struct graph *graph = e->graph;
    struct axis *to = target->inner, *from = source->inner;
    int size = type_bytes(target->type);
    struct node *work = scratch_allocate(e->scratch, TRIHEX_TRANSPOSE_WORK_BYTES(size), e->time);
    struct if_branch branch = nonempty_open(e, target->axes);
    struct axes planes = axes_without(graph, axes_without(graph, target->axes, from), to);
    struct for_loop *loops = loops_open(e, planes);
    MlirValue out = tile_corner(e, target, from), in = tile_corner(e, source, to);
    struct node *const sizes[] = {to->extent, from->extent, tile_stride(graph, target, from),
                                  tile_stride(graph, source, to)};
    const MlirValue *at = step_values(e, sizes, G_N_ELEMENTS(sizes)).at;
    call_routine(e, compilation_format(e->compilation, "trihex_transpose_%d", size),
                 VALUES(out, in, at[0], at[1], at[2], at[3], place_pointer(e, work).value));
    loops_close(e, planes, loops);
    branch_close(e, &branch, NO_VALUES);
}

/* A load's elements with `from` innermost: where they are if that can be, else in scratch. */
static const struct tile *loaded_along(struct emitter *e, struct node *load, struct axis *from)
{
    struct tile_view view = view_of(e->plan, load, from);
    report(e->compilation, load->location, "load: transposed by shuffles");
    prefetch_tile(e, load, &view.tile, view.holds);
    if (node_equals(view.holds, 1))
        return view_or(e, &view, NULL);
    struct tile *staged = tile_create(e, load->type, load->axes, from, e->time);
    struct if_branch branch = unless_open(e, view.holds);
    struct nest_builder nb = nest_open(e, load, "staging of a load", load->axes, from);
    nb.owner = load;
    nest_materialize(e, &nb, staged, load);
    nest_finish(e, &nb);
    branch_close(e, &branch, NO_VALUES);
    return view_or(e, &view, staged);
}

void fill_transposed(struct emitter *e, const struct tile *target, struct node *value,
                     struct axis *from)
{
    const struct tile *source = e->tiles[value->id];
    emit_transpose(e, target, source ? source : loaded_along(e, value, from));
}

struct node *transpose_directly(struct emitter *e, const struct node *store)
{
    struct node *load = operand(store, 2), *never = i1_node(e, false);
    if (!plans_for_hvx(&e->compilation->options) || load->op != OP_LOAD || store->axes.count < 2 ||
        !axes_equal(load->axes, store->axes) || plan_info(e->plan, load)->is_materialized)
        return never;
    struct axis *lanes = plan_lanes(e->plan, store->axes);
    struct axis *transposed = plan_transposed_axis(e->plan, store, lanes);
    struct axis *to = transposed ? transposed : lanes;
    struct axis *from = transposed ? lanes : plan_transposed_axis(e->plan, load, lanes);
    if (!from)
        return never;
    struct tile_view source = view_of(e->plan, load, from), target = view_of(e->plan, store, to);
    view_require(e->plan, &target, source.holds);
    view_require_no_alias(e->plan, &target, tile_address(e->graph, &source.tile, NULL),
                          source.tile.type);
    if (node_equals(target.holds, 0))
        return never;
    report(e->compilation, store->location,
           "store: transposed by shuffles, straight from its load");
    struct if_branch branch = branch_open(e, emit_scalar(e, target.holds), BARRIER_ALL);
    prefetch_tile(e, load, &source.tile, i1_node(e, true));
    emit_transpose(e, &target.tile, &source.tile);
    branch_close(e, &branch, NO_VALUES);
    return target.holds;
}
