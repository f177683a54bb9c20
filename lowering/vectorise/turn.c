/* Transposes between two memory layouts, by the runtime's shuffles. */
#include "lowering/analyse/linear.h"
#include "lowering/vectorise/statements.h"

bool can_turn_in_place(struct emitter *e, const struct node *access, struct axis *a, struct axis *b)
{
    struct node *along_a = stride_throughout(e->graph, operand(access, 0), a);
    struct node *along_b = stride_throughout(e->graph, operand(access, 0), b);
    if (!node_equals(operand(access, 1), 1) || !along_a || !along_b || along_a->axes.count ||
        along_b->axes.count)
        return false;
    /* What is kept in scratch no longer shows its stride. */
    struct linear form = linear_form(e->graph, operand(access, 0));
    for (int i = 0; i < form.count; i++)
        if (form.addends[i].atom->axes.count && plan_usage(e->plan, form.addends[i].atom) &&
            plan_usage(e->plan, form.addends[i].atom)->cost > 8)
            return false;
    return !plan_usage(e->plan, operand(access, 0))->is_kept;
}

static MlirValue corner(struct emitter *e, const struct turn *turn, struct node *address)
{
    return place_pointer(e, at_origin(e->graph, at_origin(e->graph, address, turn->from), turn->to))
        .value;
}

void emit_turn(struct emitter *e, struct turn turn)
{
    struct graph *graph = e->graph;
    struct node *has_elements = graph_compare(
        graph, SGT, compute(e, OP_MIN_S, turn.from->extent, turn.to->extent), number(e, 0));
    struct branch branch = branch_open(e, scalar(e, has_elements), FENCE_MEMORY);
    struct axes planes = axes_without(graph, axes_without(graph, turn.axes, turn.from), turn.to);
    struct loop *loops = loops_open(e, planes);
    MlirValue target = corner(e, &turn, turn.target), source = corner(e, &turn, turn.source);
    MlirValue rows = scalar(e, turn.to->extent), columns = scalar(e, turn.from->extent);
    MlirValue target_stride = scalar(e, stride_throughout(graph, turn.target, turn.from));
    MlirValue source_stride = scalar(e, stride_throughout(graph, turn.source, turn.to));
    call_routine(e,
                 compilation_format(e->compilation, "trihex_transpose_%d", type_bytes(turn.type)),
                 VALUES(target, source, rows, columns, target_stride, source_stride));
    loops_close(e, planes, loops);
    branch_close(e, &branch, (struct state){0});
}
