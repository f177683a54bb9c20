/* What a nest does at one position of its lane axis, or at one vector of positions. */
#include "lowering/graph/affine.h"
#include "lowering/vectorize/nest.h"

enum { SHORTEST_LOOP = 8 }; /* that is worth starting, in scalar code */

bool accumulates_lanes(const struct walk *w)
{
    return w->nest->is_vector && w->nest->accumulation.along == w->nest->lanes;
}

struct state initial_state(struct emitter *e, const struct accumulation *accumulation)
{
    const struct combiner *combiner = &accumulation->combiner;
    if (accumulation->initial)
        return step_values(e, accumulation->initial, combiner->count);
    struct state state = state_create(e, combiner->count);
    for (int i = 0; i < state.count; i++)
        state.at[i] = step_value(e, graph_constant(e->graph, combiner->result[i]->type, 0));
    return state;
}

static void store_results(struct emitter *e, const struct accumulation *accumulation,
                          struct state state)
{
    for (int i = 0; i < state.count; i++) {
        const struct write *result = &accumulation->results[i];
        MlirValue value = state.at[i];
        if (accumulation->combiner.result[i]->type == TYPE_I1)
            value =
                ir_value(here(e), "arith.extui", step_type(e, result->value->type), VALUES(value));
        step_store(e, result, value);
    }
}

static void check_condition(struct emitter *e, const struct nest *nest)
{
    struct node *broken = compute(e, OP_XOR, nest->condition, graph_constant(e->graph, TYPE_I1, 1));
    MlirValue fails;
    if (!e->lanes.step.lanes || stride_is_zero(e->lanes.strides, broken)) {
        fails = scalar(e, broken);
    } else {
        MlirValue mask = live_mask(e, broken).value;
        fails = ir_value(here(e), "hvx.any", ir_scalar_type(here(e), TYPE_I1), VALUES(mask));
    }
    struct branch branch = branch_open(e, fails, FENCE_ALL);
    const char *message = nest->assertion->text;
    MlirValue text = constant_data(e->frame, message, strlen(message));
    IR_OP(here(e), "llvm.store", .operands = VALUES(text, launch_field(e, LAUNCH_MESSAGE).value));
    IR_OP(here(e), "rt.return_if",
          .operands = VALUES(fails, ir_i32(here(e), nest->assertion->value)));
    branch_close(e, &branch, (struct state){0});
}

/* Does the nest's work at the current position, all loads before any store, and returns the inputs
 * of its accumulation. */
static struct state work(const struct walk *w)
{
    struct emitter *e = w->e;
    const struct nest *nest = w->nest;
    const struct write *writes = (const struct write *)(void *)nest->writes->data;
    struct state inputs =
        step_values(e, nest->accumulation.inputs, nest->accumulation.combiner.count);
    struct state values = state_create(e, (int)nest->writes->len);
    for (int i = 0; i < values.count; i++) {
        values.at[i] = step_value(e, writes[i].value);
        prepare_store(e, &writes[i]);
    }
    frame_builder(e->frame, nest->source);
    for (int i = 0; i < values.count; i++)
        step_store(e, &writes[i], values.at[i]);
    if (nest->condition)
        check_condition(e, nest);
    return inputs;
}

static struct state part_of(struct state all, int index, int count)
{
    return (struct state){count, all.at + (ptrdiff_t)index * count};
}

static void append_state(struct state *all, struct state part)
{
    for (int i = 0; i < part.count; i++)
        all->at[all->count++] = part.at[i];
}

static struct state inner_step(const struct walk *w, struct axis *inner, struct state carried)
{
    struct emitter *e = w->e;
    const struct accumulation *accumulation = &w->nest->accumulation;
    struct state inputs = work(w);
    struct state next = combine(e, &accumulation->combiner, carried, inputs);
    if (accumulation->along && !accumulation->initial) {
        struct node *is_first =
            graph_compare(e->graph, I_EQ, graph_iota(e->graph, inner), number(e, 0));
        next = select_state(e, scalar(e, is_first), inputs, next);
    }
    if (accumulation->is_scan)
        store_results(e, accumulation, next);
    return next;
}

/* The loop over an axis that is not on the lanes, with the accumulators in registers. */
static void walk_inner(const struct walk *w, struct axis *inner, const struct steps *steps)
{
    struct emitter *e = w->e;
    const struct accumulation *accumulation = &w->nest->accumulation;
    int each = accumulation->combiner.count;
    struct state state = state_create(e, steps->count * each);
    state.count = 0;
    for (int i = 0; i < steps->count; i++) {
        e->lanes.step = steps->at[i];
        append_state(&state, initial_state(e, accumulation));
    }
    struct loop loop = axis_loop_open(e, inner, state);
    state.count = 0;
    for (int i = 0; i < steps->count; i++) {
        e->lanes.step = steps->at[i];
        append_state(&state, inner_step(w, inner, part_of(loop.carried, i, each)));
    }
    state = loop_close(e, &loop, state, !w->nest->is_ordered);
    for (int i = 0; i < steps->count && !accumulation->is_scan; i++) {
        e->lanes.step = steps->at[i];
        store_results(e, accumulation, part_of(state, i, each));
    }
}

static struct state scan_step(const struct walk *w, struct state carry, struct state inputs)
{
    struct emitter *e = w->e;
    const struct accumulation *accumulation = &w->nest->accumulation;
    struct state sums = scan_lanes(e, &accumulation->combiner, inputs);
    if (carry.count) {
        struct node *is_first = graph_compare(e->graph, I_EQ, e->lanes.step.offset, number(e, 0));
        sums = select_state(e, scalar(e, is_first), sums,
                            combine(e, &accumulation->combiner, carry, sums));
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

static struct state reduce_step(const struct walk *w, struct state state, struct state inputs)
{
    struct emitter *e = w->e;
    const struct accumulation *accumulation = &w->nest->accumulation;
    const struct step *step = &e->lanes.step;
    if (step->count && inputs.count)
        inputs =
            select_state(e, first_lanes(e, step->count), inputs, initial_state(e, accumulation));
    if (step->repeated && counts_repeats(&accumulation->combiner))
        inputs =
            select_state(e, first_lanes(e, step->repeated), initial_state(e, accumulation), inputs);
    return state.count ? combine(e, &accumulation->combiner, state, inputs) : inputs;
}

struct state take_steps(const struct walk *w, struct steps steps, struct state state)
{
    struct emitter *e = w->e;
    frame_open_here(e, FENCE_NONE);
    for (int i = 0; i < steps.count; i++) {
        steps.at[i].frame = e->frame;
        steps.at[i].index = i;
        steps.at[i].aligned = w->aligned;
    }
    if (w->shape->inner)
        walk_inner(w, w->shape->inner, &steps);
    for (int i = 0; i < steps.count && !w->shape->inner; i++) {
        e->lanes.step = steps.at[i];
        state = (w->nest->accumulation.is_scan ? scan_step : reduce_step)(w, state, work(w));
    }
    frame_close(e);
    return state;
}

void walk_scalars(const struct walk *w)
{
    struct emitter *e = w->e;
    const struct nest *nest = w->nest;
    struct axis *inner = nest->accumulation.along ? nest->accumulation.along : nest->lanes;
    for (int i = 0; i < nest->axes.count && !nest->accumulation.along && !nest->is_ordered; i++)
        if (inner->usual < SHORTEST_LOOP && nest->axes.at[i]->usual > inner->usual)
            inner = nest->axes.at[i];
    if (!inner) {
        work(w);
        return;
    }
    struct axes outer = axes_without(e->graph, nest->axes, inner);
    struct loop *loops = loops_open(e, outer);
    walk_inner(w, inner, &(struct steps){.count = 1});
    loops_close(e, outer, loops);
}
