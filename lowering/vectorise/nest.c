/* Makes a nest's loops. From the outside in, a vector nest has: loops over its other axes; runs of
 * the lane axis; wide steps and then narrow ones through each run; and perhaps one inner axis. */
#include "lowering/vectorise/nest.h"

#include "lowering/analyse/linear.h"
#include "lowering/plan/cost.h"

/* A row whose steps cost no more than this in all is written out with no loop. */
enum { UNROLLED_COST = 200 };

struct walk {
    struct emitter *e;
    const struct nest *nest;
    const struct shape *shape;
    bool is_careful; /* the second try, after special values: small code matters more than speed */
};

static bool accumulates_lanes(const struct walk *w)
{
    return w->nest->is_vector && w->nest->accumulation.along == w->nest->lanes;
}

static struct state values_of(struct emitter *e, struct node *const *nodes, int count)
{
    struct state state = state_create(e, count);
    for (int i = 0; i < count; i++)
        state.at[i] = step_value(e, nodes[i]);
    return state;
}

/* What is carried before the first position. A state of no values stands for it too, which saves
 * combining with the identity where no loop needs a value. */
static struct state initial_state(struct emitter *e, const struct accumulation *accumulation)
{
    const struct combiner *combiner = &accumulation->combiner;
    if (accumulation->initial)
        return values_of(e, accumulation->initial, combiner->count);
    struct state state = state_create(e, combiner->count);
    for (int i = 0; i < state.count; i++)
        state.at[i] = step_value(e, graph_constant(e->graph, combiner->result[i]->type, 0));
    return state;
}

static struct state to_carry(const struct walk *w, struct state state, int lanes)
{
    if (state.count || !accumulates_lanes(w))
        return state;
    w->e->lanes.step = (struct step){.lanes = lanes, .frame = w->e->frame};
    return initial_state(w->e, &w->nest->accumulation);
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
        values_of(e, nest->accumulation.inputs, nest->accumulation.combiner.count);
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

/* The loop over an axis that is not on the lanes, with the accumulators in registers. */
static void walk_inner(const struct walk *w, struct axis *inner)
{
    struct emitter *e = w->e;
    const struct accumulation *accumulation = &w->nest->accumulation;
    struct loop loop = axis_loop_open(e, inner, initial_state(e, accumulation));
    struct state inputs = work(w);
    struct state next = combine(e, &accumulation->combiner, loop.carried, inputs);
    if (accumulation->along && !accumulation->initial) {
        struct node *is_first =
            graph_compare(e->graph, EQ, graph_iota(e->graph, inner), number(e, 0));
        next = select_state(e, scalar(e, is_first), inputs, next);
    }
    if (accumulation->is_scan)
        store_results(e, accumulation, next);
    struct state results = loop_close(e, &loop, next, true);
    if (!accumulation->is_scan)
        store_results(e, accumulation, results);
}

static struct state scan_step(const struct walk *w, struct state carry, struct state inputs)
{
    struct emitter *e = w->e;
    const struct accumulation *accumulation = &w->nest->accumulation;
    struct state sums = scan_lanes(e, &accumulation->combiner, inputs);
    if (carry.count) {
        struct node *is_first = graph_compare(e->graph, EQ, e->lanes.step.offset, number(e, 0));
        sums = select_state(e, scalar(e, is_first), sums,
                            combine(e, &accumulation->combiner, carry, sums));
    }
    store_results(e, accumulation, sums);
    for (int i = 0; i < sums.count; i++)
        sums.at[i] = move_lanes(e, "hvx.spread", "lane", e->lanes.step.lanes - 1, sums.at[i]);
    return sums;
}

static struct state take_step(const struct walk *w, struct step step, struct state state)
{
    struct emitter *e = w->e;
    const struct accumulation *accumulation = &w->nest->accumulation;
    frame_open_here(e, FENCE_NONE);
    step.frame = e->frame;
    e->lanes.step = step;
    if (w->shape->inner) {
        walk_inner(w, w->shape->inner);
    } else if (accumulation->is_scan) {
        state = scan_step(w, state, work(w));
    } else {
        struct state inputs = work(w);
        if (step.count && inputs.count)
            inputs = select_state(e, live_mask(e, graph_constant(e->graph, TYPE_I1, 1)).value,
                                  inputs, initial_state(e, accumulation));
        state = state.count ? combine(e, &accumulation->combiner, state, inputs) : inputs;
    }
    frame_close(e);
    return state;
}

/* Positions of a run from `from` to `to`, `step.lanes` at a time. */
struct stretch {
    struct node *from, *to;
    struct step step;
    bool is_ragged; /* the last step may have dead lanes */
    int64_t most;   /* positions */
};

static struct step step_at(struct emitter *e, const struct stretch *stretch, struct node *offset)
{
    struct step step = stretch->step;
    step.offset = offset;
    if (stretch->is_ragged) {
        step.count = compute(e, OP_SUB, stretch->to, offset);
        if (stretch->most > step.lanes)
            step.count = compute(e, OP_MIN_S, step.count, number(e, step.lanes));
        if (node_equals(step.count, step.lanes))
            step.count = NULL;
    }
    return step;
}

static bool is_unrolled(const struct walk *w, const struct stretch *stretch)
{
    if (stretch->from->op != OP_CONSTANT || stretch->to->op != OP_CONSTANT)
        return false;
    int64_t length = stretch->to->value - stretch->from->value;
    return length <= stretch->step.lanes ||
           (!w->is_careful && !w->shape->inner && w->nest->axes.count > 1 && accumulates_lanes(w) &&
            length / WORD_LANES * w->shape->cost <= UNROLLED_COST);
}

static struct state walk_stretch(const struct walk *w, struct stretch stretch, struct state state)
{
    struct emitter *e = w->e;
    int lanes = stretch.step.lanes;
    if (is_unrolled(w, &stretch)) {
        for (int64_t at = stretch.from->value; at < stretch.to->value; at += lanes)
            state = take_step(w, step_at(e, &stretch, number(e, at)), state);
        return state;
    }
    state = to_carry(w, state, lanes);
    if (stretch.most <= lanes) {
        struct node *is_needed = graph_compare(e->graph, SLT, stretch.from, stretch.to);
        struct branch branch = branch_open(e, scalar(e, is_needed), FENCE_NONE);
        branch_otherwise(e, &branch, take_step(w, step_at(e, &stretch, stretch.from), state));
        return branch_close(e, &branch, state);
    }
    struct loop loop = loop_open(e, stretch.from, stretch.to, number(e, lanes), state);
    struct node *offset = bound_leaf(e, loop.counter, __builtin_ctz((unsigned)lanes));
    state = take_step(w, step_at(e, &stretch, offset), loop.carried);
    return loop_close(e, &loop, state, !w->shape->inner);
}

/* Wide steps have accumulators of their own, which end up as narrow ones. */
static struct state walk_wide(const struct walk *w, struct stretch stretch, struct state state)
{
    if (stretch.step.lanes == w->shape->narrow)
        return walk_stretch(w, stretch, state);
    const struct combiner *combiner = &w->nest->accumulation.combiner;
    struct state sums = walk_stretch(w, stretch, (struct state){0});
    w->e->lanes.step = (struct step){.lanes = stretch.step.lanes, .frame = w->e->frame};
    sums = narrow_state(w->e, combiner, sums, w->shape->narrow);
    return state.count ? combine(w->e, combiner, state, sums) : sums;
}

/* The low bits of all the streams that may turn out to be aligned, which it adds to `tested`. */
static struct node *low_address_bits(const struct walk *w, GHashTable *tested)
{
    struct emitter *e = w->e;
    struct node *bits = number(e, 0);
    for (guint i = 0; i < w->shape->streams->len && w->shape->tests_alignment; i++) {
        struct node *address = g_array_index(w->shape->streams, struct write, i).address;
        struct node *part = misalignment(e, address, VECTOR_BYTES, w->shape->inner);
        if (!part || part->op == OP_CONSTANT || linear_form(e->graph, part).constant % VECTOR_BYTES)
            continue;
        bits = compute(e, OP_OR, bits, part);
        g_hash_table_add(tested, address);
    }
    return compute(e, OP_AND, bits, number(e, VECTOR_BYTES - 1));
}

static struct state walk_by_alignment(const struct walk *w, struct stretch stretch,
                                      struct state state)
{
    struct emitter *e = w->e;
    g_autoptr(GHashTable) tested = g_hash_table_new(NULL, NULL);
    struct node *is_aligned =
        graph_compare(e->graph, EQ, low_address_bits(w, tested), number(e, 0));
    if (is_aligned->op == OP_CONSTANT)
        return walk_wide(w, stretch, state);
    struct stretch aligned = stretch;
    aligned.step.aligned = tested;
    struct branch branch = branch_open(e, scalar(e, is_aligned), FENCE_NONE);
    branch_otherwise(e, &branch, walk_wide(w, aligned, state));
    return branch_close(e, &branch, walk_wide(w, stretch, state));
}

static struct state walk_run(const struct walk *w, struct node *length, int zero_bits,
                             struct state state)
{
    struct emitter *e = w->e;
    const struct shape *shape = w->shape;
    int64_t most = w->nest->lanes->capacity;
    struct node *done = number(e, 0);
    e->lanes.length = length;
    if (shape->wide && !w->is_careful) {
        bool is_whole = zero_bits >= __builtin_ctz((unsigned)shape->wide);
        done = is_whole ? length : compute(e, OP_AND, length, number(e, -shape->wide));
        struct stretch stretch = {
            number(e, 0), done, {.lanes = shape->wide}, false, most / shape->wide * shape->wide};
        if (!node_equals(done, 0))
            state = walk_by_alignment(w, stretch, state);
        if (done == length)
            return state;
        most = MIN(most, shape->wide - 1);
    }
    bool is_ragged = zero_bits < __builtin_ctz((unsigned)shape->narrow);
    return walk_stretch(
        w, (struct stretch){done, length, {.lanes = shape->narrow}, is_ragged, most}, state);
}

static struct node *run_length(const struct walk *w)
{
    struct emitter *e = w->e;
    struct axis *axis = w->nest->lanes;
    struct node *reach = compute(
        e, OP_SUB, compute(e, OP_SUB, axis->extent, graph_iota(e->graph, axis)), number(e, 1));
    for (guint i = 0; i < w->shape->cuts->len; i++)
        reach = compute(e, OP_MIN_U, reach, ((struct cut *)w->shape->cuts->pdata[i])->reach);
    struct node *length = bound_leaf(e, scalar(e, compute(e, OP_ADD, reach, number(e, 1))), 0);
    length->facts.least = 1;
    length->facts.most = axis->capacity;
    return length;
}

static struct state walk_runs(const struct walk *w)
{
    struct emitter *e = w->e;
    struct axis *axis = w->nest->lanes;
    struct state carried = to_carry(w, (struct state){0}, w->shape->narrow);
    /* The start of the run goes after the accumulators, where a state has room for one more. */
    struct state entry = state_copy(e, carried);
    entry.at[entry.count++] = scalar(e, number(e, 0));
    MlirBlock test = state_block(e, entry), body = state_block(e, entry);

    frame_open(e, test, FENCE_NONE);
    struct state tested = state_of_block(e, test, 0);
    struct node *start = bound_leaf(e, tested.at[carried.count], 0);
    MlirValue goes_on = scalar(e, graph_compare(e->graph, SLT, start, axis->extent));
    state_yield(e, "scf.condition", state_joined(e, VALUES(goes_on), tested));

    frame_open(e, body, FENCE_NONE);
    struct state state = state_of_block(e, body, 0);
    struct node *iota = graph_iota(e->graph, axis);
    frame_bind(e->frame, iota, 0, state.at[--state.count]);
    struct node *length = run_length(w);
    int zero_bits = MIN(w->shape->granule_log, axis->extent->facts.zero_bits);
    state = state_copy(e, walk_run(w, length, zero_bits, state));
    state.at[state.count++] = scalar(e, compute(e, OP_ADD, iota, length));
    state_yield(e, "scf.yield", state);

    struct op_parts parts = {.operands = {entry.count, entry.at}, .bodies = BODIES(test, body)};
    state = state_op(e, "scf.while", parts, entry);
    state.count--;
    return state;
}

static void store_partial_results(const struct walk *w, struct state state)
{
    struct emitter *e = w->e;
    const struct accumulation *accumulation = &w->nest->accumulation;
    state = to_carry(w, state, w->shape->narrow);
    for (int i = 0; i < state.count; i++)
        store_whole_vector(e, accumulation->results[i].address, state.at[i]);
}

static void walk_vectors(const struct walk *w)
{
    struct emitter *e = w->e;
    struct axis *axis = w->nest->lanes;
    struct axes outer = axes_without(e->graph, w->nest->axes, axis);
    if (w->shape->inner)
        outer = axes_without(e->graph, outer, w->shape->inner);
    if (!w->shape->has_runs)
        frame_bind(e->frame, graph_iota(e->graph, axis), 0, scalar(e, number(e, 0)));
    struct loop *loops = loops_open(e, outer);
    struct state state =
        w->shape->has_runs
            ? walk_runs(w)
            : walk_run(w, axis->extent, axis->extent->facts.zero_bits, (struct state){0});
    if (accumulates_lanes(w) && !w->nest->accumulation.is_scan)
        store_partial_results(w, state);
    loops_close(e, outer, loops);
}

/* Runs the nest unrepaired, and again with care if it met a value that needs it. */
static void speculate(struct walk w)
{
    struct emitter *e = w.e;
    MlirBlock body = state_block(e, (struct state){0});
    frame_open(e, body, FENCE_MEMORY);
    e->lanes.is_speculative = true;
    walk_vectors(&w);
    e->lanes.is_speculative = false;
    state_yield(e, "hvx.done", (struct state){0});
    MlirOperation attempt =
        IR_OP(here(e), "hvx.speculate", .results = TYPES(ir_scalar_type(here(e), TYPE_I1)),
              .bodies = BODIES(body));
    struct branch branch = branch_open(e, ir_result(attempt, 0), FENCE_ALL);
    w.is_careful = true;
    walk_vectors(&w);
    branch_close(e, &branch, (struct state){0});
}

static void walk_scalars(const struct walk *w)
{
    struct emitter *e = w->e;
    const struct nest *nest = w->nest;
    struct axis *inner = nest->accumulation.along ? nest->accumulation.along : nest->lanes;
    if (!inner) {
        work(w);
        return;
    }
    struct axes outer = axes_without(e->graph, nest->axes, inner);
    struct loop *loops = loops_open(e, outer);
    walk_inner(w, inner);
    loops_close(e, outer, loops);
}

void nest_emit(struct emitter *e, const struct nest *nest, int narrow)
{
    frame_open_here(e, FENCE_MEMORY);
    frame_builder(e->frame, nest->source);
    if (nest->is_vector) {
        struct shape shape = shape_create(e, nest, narrow ? narrow : narrow_lanes(e, nest));
        nest_report(e, nest, &shape);
        e->lanes = (struct lanes){nest->lanes, shape.strides, shape.has_runs,
                                  .granule_log = shape.granule_log};
        struct walk walk = {e, nest, &shape, false};
        if (nest->is_speculative)
            speculate(walk);
        else
            walk_vectors(&walk);
        e->lanes = (struct lanes){0};
        shape_destroy(&shape);
    } else {
        nest_report(e, nest, NULL);
        walk_scalars(&(struct walk){e, nest, NULL, false});
    }
    frame_close(e);
}
