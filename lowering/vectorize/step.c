/* What a nest does at one position of its lane axis, or at one vector of positions. */
#include "lowering/vectorize/prefetch.h"

enum { SHORTEST_LOOP = 8 }; /* that is worth starting, in scalar code */

bool accumulates_lanes(const struct nest_walk *w)
{
    return w->nest->is_vector && w->nest->accumulation.along == w->nest->lanes;
}

struct tuple initial_state(struct emitter *e, const struct nest_accumulation *accumulation)
{
    const struct combiner *combiner = &accumulation->combiner;
    if (accumulation->initial)
        return step_values(e, accumulation->initial, combiner->count);
    struct tuple state = tuple_create(e, combiner->count);
    for (int i = 0; i < state.count; i++)
        state.at[i] = step_value(e, graph_constant(e->graph, combiner->result[i]->type, 0));
    return state;
}

static void store_results(struct emitter *e, const struct nest_accumulation *accumulation,
                          struct tuple state)
{
    for (int i = 0; i < state.count; i++) {
        const struct nest_write *result = &accumulation->results[i];
        MlirValue value = state.at[i];
        if (accumulation->combiner.result[i]->type == TYPE_I1)
            value = ir_value(cursor(e), "arith.extui", step_type(e, result->value->type),
                             VALUES(value));
        step_store(e, result, value);
    }
}

static void check_condition(struct emitter *e, const struct nest *nest)
{
    struct node *broken = op_node(e, OP_XOR, nest->condition, i1_node(e, true));
    MlirValue fails;
    if (!e->lanes.step.lanes || stride_is_zero(e->lanes.strides, broken)) {
        fails = emit_scalar(e, broken);
    } else {
        MlirValue mask = live_mask(e, broken).value;
        fails = ir_value(cursor(e), "hvx.any", ir_scalar_type(cursor(e), TYPE_I1), VALUES(mask));
    }
    struct if_branch branch = branch_open(e, fails, BARRIER_ALL);
    const char *message = nest->assertion->text;
    MlirValue text = constant_data(e->scope, message, strlen(message));
    IR_OP(cursor(e), "llvm.store", .operands = VALUES(text, launch_field(e, LAUNCH_MESSAGE).value));
    IR_OP(cursor(e), "rt.return_if",
          .operands = VALUES(fails, ir_i32(cursor(e), nest->assertion->value)));
    branch_close(e, &branch, NO_VALUES);
}

/* Does the nest's work at the current position, all loads before any store, and returns the inputs
 * of its accumulation. */
static struct tuple emit_body(const struct nest_walk *w)
{
    struct emitter *e = w->e;
    const struct nest *nest = w->nest;
    const struct nest_write *writes = (const struct nest_write *)(void *)nest->writes->data;
    struct tuple inputs =
        step_values(e, nest->accumulation.inputs, nest->accumulation.combiner.count);
    struct tuple values = tuple_create(e, (int)nest->writes->len);
    for (int i = 0; i < values.count; i++) {
        values.at[i] = step_value(e, writes[i].value);
        prepare_store(e, &writes[i]);
    }
    scope_builder(e->scope, nest->source);
    for (int i = 0; i < values.count; i++)
        step_store(e, &writes[i], values.at[i]);
    if (nest->condition)
        check_condition(e, nest);
    return inputs;
}

static struct tuple part_of(struct tuple all, int index, int count)
{
    return (struct tuple){count, all.at + (ptrdiff_t)index * count};
}

static void append_tuple(struct tuple *all, struct tuple part)
{
    for (int i = 0; i < part.count; i++)
        all->at[all->count++] = part.at[i];
}

static struct tuple inner_step(const struct nest_walk *w, struct axis *inner, struct tuple carried)
{
    struct emitter *e = w->e;
    const struct nest_accumulation *accumulation = &w->nest->accumulation;
    struct tuple inputs = emit_body(w);
    struct tuple next = apply_combiner(e, &accumulation->combiner, carried, inputs);
    if (accumulation->along && !accumulation->initial) {
        struct node *is_first =
            graph_compare(e->graph, I_EQ, graph_iota(e->graph, inner), i32_node(e, 0));
        next = select_tuple(e, emit_scalar(e, is_first), inputs, next);
    }
    if (accumulation->is_scan)
        store_results(e, accumulation, next);
    return next;
}

static void slide_window(const struct nest_walk *w, struct axis *inner, const struct window *window)
{
    struct emitter *e = w->e;
    struct node *has_trips = graph_compare(e->graph, I_SGT, inner->extent, i32_node(e, 0));
    struct if_branch branch = branch_open(e, emit_scalar(e, has_trips), BARRIER_MEMORY);
    e->lanes.step = w->steps->at[0];
    e->lanes.step.scope = e->scope;
    struct strip_mined_loop loops = strip_mined_open(w, inner, window_at_start(e, window, inner));
    bind_window(e, window, loops.loop.carried.at);
    struct tuple next = step_values(e, window->next, window->count);
    emit_body(w);
    strip_mined_close(e, &loops, next, true);
    branch_close(e, &branch, NO_VALUES);
}

/* The loop over an axis that is not on the lanes, with each step's accumulators in registers. */
static void walk_inner(const struct nest_walk *w, struct axis *inner,
                       const struct step_group *steps)
{
    struct emitter *e = w->e;
    const struct nest_accumulation *accumulation = &w->nest->accumulation;
    int each = accumulation->combiner.count;
    struct tuple state = tuple_create(e, steps->count * each);
    state.count = 0;
    for (int i = 0; i < steps->count; i++) {
        e->lanes.step = steps->at[i];
        append_tuple(&state, initial_state(e, accumulation));
    }
    struct nest_walk within = *w;
    within.steps = steps;
    struct window window = accumulation->along ? (struct window){0} : find_window(w, inner, steps);
    if (window.count > 0) {
        slide_window(&within, inner, &window);
        return;
    }
    struct strip_mined_loop loops = strip_mined_open(&within, inner, state);
    state.count = 0;
    for (int i = 0; i < steps->count; i++) {
        e->lanes.step = steps->at[i];
        append_tuple(&state, inner_step(w, inner, part_of(loops.loop.carried, i, each)));
    }
    state = strip_mined_close(e, &loops, state, !w->nest->is_ordered);
    for (int i = 0; i < steps->count && !accumulation->is_scan; i++) {
        e->lanes.step = steps->at[i];
        store_results(e, accumulation, part_of(state, i, each));
    }
}

static struct tuple scan_step(const struct nest_walk *w, struct tuple carry, struct tuple inputs)
{
    struct emitter *e = w->e;
    const struct nest_accumulation *accumulation = &w->nest->accumulation;
    struct tuple sums = scan_lanes(e, &accumulation->combiner, inputs);
    if (carry.count) {
        struct node *is_first = graph_compare(e->graph, I_EQ, e->lanes.step.offset, i32_node(e, 0));
        sums = select_tuple(e, emit_scalar(e, is_first), sums,
                            apply_combiner(e, &accumulation->combiner, carry, sums));
    }
    store_results(e, accumulation, sums);
    for (int i = 0; i < sums.count; i++)
        sums.at[i] = move_lanes(e, "hvx.spread", "lane", e->lanes.step.lanes - 1, sums.at[i]);
    return sums;
}

static bool counts_repeats(const struct combiner *combiner)
{
    for (int i = 0; i < combiner->count; i++) {
        enum op op = combiner->result[i]->op;
        if (op == OP_ADD || op == OP_MUL || op == OP_XOR || op == OP_FADD || op == OP_FMUL)
            return true;
    }
    return false;
}

static struct tuple reduce_step(const struct nest_walk *w, struct tuple state, struct tuple inputs)
{
    struct emitter *e = w->e;
    const struct nest_accumulation *accumulation = &w->nest->accumulation;
    const struct vector_step *step = &e->lanes.step;
    if (step->count && inputs.count)
        inputs = select_tuple(e, first_lanes_mask(e, step->count), inputs,
                              initial_state(e, accumulation));
    if (step->repeated && counts_repeats(&accumulation->combiner))
        inputs = select_tuple(e, first_lanes_mask(e, step->repeated),
                              initial_state(e, accumulation), inputs);
    return state.count ? apply_combiner(e, &accumulation->combiner, state, inputs) : inputs;
}

struct tuple take_steps(const struct nest_walk *w, struct step_group steps, struct tuple state)
{
    struct emitter *e = w->e;
    scope_open_inline(e, BARRIER_NONE);
    for (int i = 0; i < steps.count; i++) {
        steps.at[i].scope = e->scope;
        steps.at[i].index = i;
        steps.at[i].aligned = w->aligned;
    }
    if (w->sched->inner)
        walk_inner(w, w->sched->inner, &steps);
    for (int i = 0; i < steps.count && !w->sched->inner; i++) {
        e->lanes.step = steps.at[i];
        state = (w->nest->accumulation.is_scan ? scan_step : reduce_step)(w, state, emit_body(w));
    }
    scope_close(e);
    return state;
}

struct axis *scalar_inner_axis(const struct nest *nest)
{
    struct axis *inner = nest->accumulation.along ? nest->accumulation.along : nest->lanes;
    for (int i = 0; i < nest->axes.count && !nest->accumulation.along && !nest->is_ordered; i++)
        if (inner->usual < SHORTEST_LOOP && nest->axes.at[i]->usual > inner->usual)
            inner = nest->axes.at[i];
    return inner;
}

void walk_scalars(const struct nest_walk *w)
{
    struct emitter *e = w->e;
    const struct nest *nest = w->nest;
    struct axis *inner = scalar_inner_axis(nest);
    if (!inner) {
        emit_body(w);
        return;
    }
    struct axes outer = axes_without(e->graph, nest->axes, inner);
    struct strip_mined_loop *loops = outer_loops_open(w, outer);
    walk_inner(w, inner, &(struct step_group){.count = 1});
    outer_loops_close(e, outer, loops);
}
