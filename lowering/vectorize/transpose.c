/* Transposes between two memory layouts, by the runtime's shuffles. */
#include "kernels-rt/tile/tile.h"
#include "lowering/vectorize/statements.h"

void emit_turn(struct emitter *e, const struct tile *target, const struct tile *source)
{
    struct graph *graph = e->graph;
    struct axis *to = target->inner, *from = source->inner;
    int size = type_bytes(target->type);
    struct node *work = scratch_lease(e->scratch, TRIHEX_TRANSPOSE_WORK_BYTES(size), e->time);
    struct branch branch = nonempty_open(e, target->axes);
    struct axes planes = axes_without(graph, axes_without(graph, target->axes, from), to);
    struct loop *loops = loops_open(e, planes);
    struct state arguments = state_create(e, 7);
    arguments.at[0] = tile_corner(e, target, from);
    arguments.at[1] = tile_corner(e, source, to);
    arguments.at[2] = scalar(e, to->extent);
    arguments.at[3] = scalar(e, from->extent);
    arguments.at[4] = scalar(e, tile_stride(graph, target, from));
    arguments.at[5] = scalar(e, tile_stride(graph, source, to));
    arguments.at[6] = place_pointer(e, work).value;
    call_routine(e, compilation_format(e->compilation, "trihex_transpose_%d", size),
                 (struct values){arguments.count, arguments.at});
    loops_close(e, planes, loops);
    branch_close(e, &branch, (struct state){0});
}

/* A load's elements with `from` innermost: where they are if that can be, else in scratch. */
static const struct tile *loaded_along(struct emitter *e, struct node *load, struct axis *from)
{
    struct view view = view_of(e, load, from);
    report(e->compilation, load->location, "load: transposed by shuffles");
    if (node_equals(view.holds, 1))
        return view_or(e, &view, NULL);
    struct tile *staged = tile_create(e, load->type, load->axes, from, e->time);
    struct branch branch = unless_open(e, view.holds);
    struct draft draft = draft_open(e, load, "staging of a load", load->axes, from);
    draft.owner = load;
    draft_keep(e, &draft, staged, load);
    draft_finish(e, &draft);
    branch_close(e, &branch, (struct state){0});
    return view_or(e, &view, staged);
}

void fill_by_turning(struct emitter *e, const struct tile *target, struct node *value,
                     struct axis *from)
{
    const struct tile *source = e->tiles[value->id];
    emit_turn(e, target, source ? source : loaded_along(e, value, from));
}

struct node *turn_between_accesses(struct emitter *e, const struct node *store)
{
    struct node *load = operand(store, 2), *never = graph_constant(e->graph, TYPE_I1, 0);
    if (!plans_for_hvx(&e->compilation->options) || load->op != OP_LOAD || store->axes.count < 2 ||
        !axes_equal(load->axes, store->axes) || plan_usage(e->plan, load)->is_kept)
        return never;
    struct axis *lanes = plan_lanes(e->plan, store->axes);
    struct axis *turned = plan_turned_axis(e->plan, store, lanes);
    struct axis *to = turned ? turned : lanes;
    struct axis *from = turned ? lanes : plan_turned_axis(e->plan, load, lanes);
    if (!from)
        return never;
    struct view source = view_of(e, load, from), target = view_of(e, store, to);
    view_require(e, &target, source.holds);
    view_require_apart(e, &target, &source.tile);
    if (node_equals(target.holds, 0))
        return never;
    report(e->compilation, store->location,
           "store: transposed by shuffles, straight from its load");
    struct branch branch = branch_open(e, scalar(e, target.holds), FENCE_ALL);
    emit_turn(e, &target.tile, &source.tile);
    branch_close(e, &branch, (struct state){0});
    return target.holds;
}
