/* Makes a nest's loops. From the outside in, a vector nest has: loops over its other axes; runs of
 * the lane axis; wide steps and then narrow ones through each run; and perhaps one inner axis. */
#include "lowering/vectorize/nest.h"

#include "lowering/graph/affine.h"

/* A row whose steps cost no more than this in all is written out with no loop. */
enum { UNROLLED_COST = 200 };
/* LLVM's time grows with the square of a function's loops, so nests past these get one form only.
 */
enum { TUNED_NESTS = 100 };

static struct state to_carry(const struct walk *w, struct state state, int lanes)
{
    if (state.count || !accumulates_lanes(w))
        return state;
    w->e->lanes.step = (struct step){.lanes = lanes, .frame = w->e->frame};
    return initial_state(w->e, &w->nest->accumulation);
}

/* What a stretch's last step does if too few positions are left to fill it. */
enum tail { TAIL_NONE, TAIL_MASKED, TAIL_SHIFTED };

/* Positions of a run from `from` to `to`, `lanes` at a time. */
struct stretch {
    struct node *from, *to;
    int lanes;
    enum tail tail;
    int64_t max; /* positions */
};

static struct step step_at(struct emitter *e, const struct stretch *stretch, struct node *offset)
{
    struct step step = {.lanes = stretch->lanes, .offset = offset};
    struct node *lanes = number(e, step.lanes);
    if (stretch->tail == TAIL_MASKED) {
        step.count = compute(e, OP_SUB, stretch->to, offset);
        if (stretch->max > step.lanes)
            step.count = compute(e, OP_MIN_S, step.count, lanes);
        if (step.count == lanes)
            step.count = NULL;
    } else if (stretch->tail == TAIL_SHIFTED) {
        step.offset = compute(e, OP_MIN_S, offset, compute(e, OP_SUB, stretch->to, lanes));
        if (step.offset != offset)
            step.repeated = compute(e, OP_SUB, offset, step.offset);
    }
    return step;
}

static struct steps steps_at(struct emitter *e, const struct stretch *stretch, struct node *offset,
                             int count)
{
    struct steps steps = {.count = count};
    for (int i = 0; i < count; i++)
        steps.at[i] =
            step_at(e, stretch, compute(e, OP_ADD, offset, number(e, (int64_t)i * stretch->lanes)));
    return steps;
}

static bool is_cheap(const struct walk *w, int64_t positions)
{
    return !w->is_careful && w->nest->effort == EFFORT_FULL && w->nest->axes.count > 1 &&
           divide_up(positions, WORD_LANES) * w->shape->cost <= UNROLLED_COST;
}

static bool is_unrolled(const struct walk *w, const struct stretch *stretch)
{
    if (stretch->from->op != OP_CONSTANT || stretch->to->op != OP_CONSTANT)
        return false;
    int64_t length = stretch->to->value - stretch->from->value;
    bool is_remainder = length < (w->shape->inner ? MOST_STEPS * w->shape->narrow
                                                  : MAX(w->shape->wide, 2 * w->shape->narrow));
    return length <= stretch->lanes ||
           (is_cheap(w, length) &&
            (accumulates_lanes(w) || (is_remainder && stretch->lanes == w->shape->narrow)));
}

static struct state walk_unrolled(const struct walk *w, struct stretch stretch, struct state state)
{
    for (int64_t at = stretch.from->value, end = stretch.to->value; at < end;) {
        int count = (int)MIN(divide_up(end - at, stretch.lanes), MOST_STEPS);
        state = take_steps(w, steps_at(w->e, &stretch, number(w->e, at), count), state);
        at += (int64_t)count * stretch.lanes;
    }
    return state;
}

static struct state walk_stretch(const struct walk *w, struct stretch stretch, struct state state)
{
    struct emitter *e = w->e;
    if (is_unrolled(w, &stretch))
        return walk_unrolled(w, stretch, state);
    state = to_carry(w, state, stretch.lanes);
    if (stretch.max <= stretch.lanes) {
        struct node *is_needed = graph_compare(e->graph, I_SLT, stretch.from, stretch.to);
        struct branch branch = branch_open(e, scalar(e, is_needed), FENCE_NONE);
        branch_otherwise(e, &branch, take_steps(w, steps_at(e, &stretch, stretch.from, 1), state));
        return branch_close(e, &branch, state);
    }
    int together =
        stretch.tail == TAIL_SHIFTED && pairs_steps(w->nest, w->shape) && !w->is_careful ? 2 : 1;
    struct loop loop =
        loop_open(e, stretch.from, stretch.to, number(e, (int64_t)together * stretch.lanes), state);
    struct node *offset = bound_leaf(e, loop.counter, __builtin_ctz((unsigned)stretch.lanes));
    state = take_steps(w, steps_at(e, &stretch, offset, together), loop.carried);
    return loop_close(e, &loop, state, !w->shape->inner && !w->nest->is_ordered);
}

/* Wide steps have accumulators of their own, which end up as narrow ones. */
static struct state walk_wide(const struct walk *w, struct stretch stretch, struct state state)
{
    if (stretch.lanes == w->shape->narrow)
        return walk_stretch(w, stretch, state);
    const struct combiner *combiner = &w->nest->accumulation.combiner;
    struct state sums = walk_stretch(w, stretch, (struct state){0});
    w->e->lanes.step = (struct step){.lanes = stretch.lanes, .frame = w->e->frame};
    sums = narrow_state(w->e, combiner, sums, w->shape->narrow);
    return state.count ? combine(w->e, combiner, state, sums) : sums;
}

/* An i1: whether, all along `rows`, the streams that may be aligned are. Adds those to `tested`. */
static struct node *test_alignment(const struct walk *w, struct axis *rows, GHashTable *tested)
{
    struct emitter *e = w->e;
    struct node *bits = number(e, 0);
    for (guint i = 0; i < w->shape->streams->len && w->shape->tests_alignment && !w->is_tested;
         i++) {
        struct node *address = g_array_index(w->shape->streams, struct write, i).address;
        struct node *part = misalignment(e, address, VECTOR_BYTES, rows);
        /* Rows that break the alignment leave too little to gain from the other streams. */
        if (!part)
            return graph_constant(e->graph, TYPE_I1, 0);
        if (part->op == OP_CONSTANT || affine_form(e->graph, part).constant % VECTOR_BYTES)
            continue;
        bits = compute(e, OP_OR, bits, part);
        g_hash_table_add(tested, address);
    }
    return graph_compare(e->graph, I_EQ, compute(e, OP_AND, bits, number(e, VECTOR_BYTES - 1)),
                         number(e, 0));
}

/* The innermost axis but the lanes', or NULL. */
static struct axis *row_axis(const struct walk *w)
{
    struct axes others = axes_without(w->e->graph, w->nest->axes, w->nest->lanes);
    return w->shape->inner ? w->shape->inner : others.count ? others.at[others.count - 1] : NULL;
}

typedef struct state walker(const struct walk *w, struct stretch stretch, struct state state);

static struct state by_alignment(const struct walk *w, walker *walk, struct stretch stretch,
                                 struct state state)
{
    struct emitter *e = w->e;
    g_autoptr(GHashTable) tested = g_hash_table_new(NULL, NULL);
    struct node *is_aligned =
        test_alignment(w, w->shape->has_runs ? w->shape->inner : row_axis(w), tested);
    if (is_aligned->op == OP_CONSTANT)
        return walk(w, stretch, state);
    struct walk unaligned = *w;
    unaligned.is_tested = true;
    struct walk aligned = unaligned;
    aligned.aligned = tested;
    struct branch branch = branch_open(e, scalar(e, is_aligned), FENCE_NONE);
    branch_otherwise(e, &branch, walk(&aligned, stretch, state));
    return branch_close(e, &branch, walk(&unaligned, stretch, state));
}

/* Only a run that fills a step can shift its last one. */
static struct state walk_ragged(const struct walk *w, struct stretch stretch, struct state state)
{
    struct emitter *e = w->e;
    struct node *fills = graph_compare(e->graph, I_SGE, stretch.to, number(e, stretch.lanes));
    bool is_known = fills->op == OP_CONSTANT;
    if (!w->shape->shifts_tail || (is_known ? !fills->value : !is_cheap(w, stretch.max)))
        return walk_stretch(w, stretch, state);
    struct stretch shifted = stretch;
    shifted.tail = TAIL_SHIFTED;
    if (is_known)
        return walk_stretch(w, shifted, state);
    stretch.from = number(e, 0);
    stretch.max = stretch.lanes - 1;
    state = to_carry(w, state, stretch.lanes);
    struct branch branch = branch_open(e, scalar(e, fills), FENCE_MEMORY);
    branch_otherwise(e, &branch, walk_stretch(w, shifted, state));
    return branch_close(e, &branch, walk_stretch(w, stretch, state));
}

static struct state walk_run(const struct walk *w, struct node *length, int trailing_zeros,
                             struct state state)
{
    struct emitter *e = w->e;
    const struct shape *shape = w->shape;
    int64_t max = w->nest->lanes->capacity;
    struct node *done = number(e, 0);
    e->lanes.length = length;
    if (shape->wide && !w->is_careful) {
        bool is_whole = trailing_zeros >= __builtin_ctz((unsigned)shape->wide);
        done = is_whole ? length : compute(e, OP_AND, length, number(e, -shape->wide));
        struct stretch stretch = {number(e, 0), done, shape->wide, TAIL_NONE,
                                  max / shape->wide * shape->wide};
        if (!node_equals(done, 0))
            state = by_alignment(w, walk_wide, stretch, state);
        if (done == length)
            return state;
        max = MIN(max, shape->wide - 1);
    }
    if (trailing_zeros >= __builtin_ctz((unsigned)shape->narrow))
        return walk_stretch(w, (struct stretch){done, length, shape->narrow, TAIL_NONE, max},
                            state);
    return walk_ragged(w, (struct stretch){done, length, shape->narrow, TAIL_MASKED, max}, state);
}

static struct node *run_length(const struct walk *w)
{
    struct emitter *e = w->e;
    struct axis *axis = w->nest->lanes;
    struct node *distance = compute(
        e, OP_SUB, compute(e, OP_SUB, axis->extent, graph_iota(e->graph, axis)), number(e, 1));
    for (guint i = 0; i < w->shape->cuts->len; i++)
        distance = compute(e, OP_MIN_U, distance,
                           ((struct breakpoint *)w->shape->cuts->pdata[i])->distance);
    struct node *length = bound_leaf(e, scalar(e, compute(e, OP_ADD, distance, number(e, 1))), 0);
    length->range.min = 1;
    length->range.max = axis->capacity;
    return length;
}

static struct state appended(struct emitter *e, struct state state, struct node *last)
{
    MlirValue value = scalar(e, last);
    return state_joined(e, (struct values){state.count, state.at}, (struct state){1, &value});
}

static struct state walk_runs(const struct walk *w)
{
    struct emitter *e = w->e;
    struct axis *axis = w->nest->lanes;
    struct state carried = to_carry(w, (struct state){0}, w->shape->narrow);
    /* The loop carries the accumulators, and after them the start of the segment. */
    struct state entry = appended(e, carried, number(e, 0));
    MlirBlock test = state_block(e, entry), body = state_block(e, entry);

    frame_open(e, test, FENCE_NONE);
    struct state tested = state_of_block(e, test, 0);
    struct node *start = bound_leaf(e, tested.at[carried.count], 0);
    MlirValue goes_on = scalar(e, graph_compare(e->graph, I_SLT, start, axis->extent));
    state_yield(e, "scf.condition", state_joined(e, VALUES(goes_on), tested));

    frame_open(e, body, FENCE_NONE);
    struct state state = state_of_block(e, body, 0);
    struct node *iota = graph_iota(e->graph, axis);
    frame_bind(e->frame, iota, 0, state.at[--state.count]);
    struct node *length = run_length(w);
    int trailing_zeros = MIN(w->shape->alignment_log, axis->extent->range.trailing_zeros);
    state = walk_run(w, length, trailing_zeros, state);
    state_yield(e, "scf.yield", appended(e, state, compute(e, OP_ADD, iota, length)));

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
    e->lanes.step = (struct step){.lanes = w->shape->narrow, .frame = e->frame};
    state = narrow_state(e, &accumulation->combiner, state, WORD_LANES);
    if (accumulation->folds_lanes)
        state = fold_lanes(e, &accumulation->combiner, state);
    bool is_aligned = !accumulation->folds_lanes || w->nest->axes.count == 1;
    for (int i = 0; i < state.count; i++) {
        MlirOperation store =
            store_whole_vector(e, accumulation->results[i].address, state.at[i], is_aligned);
        if (accumulation->fold)
            mark_partial_result(e, &accumulation->combiner, i, store);
        if (accumulation->fold && accumulation->fold->is_plain && !w->is_careful && !e->is_rare)
            mlirOperationSetAttributeByName(store, mlirStringRefCreateFromCString("summed_again"),
                                            ir_flag_attribute(here(e), true));
    }
}

/* Whether a row is usually one run, as when an index wraps only past the end of its matrix. */
static bool is_rarely_cut(const struct walk *w)
{
    for (guint i = 0; i < w->shape->cuts->len; i++)
        if (((const struct breakpoint *)w->shape->cuts->pdata[i])->period <
            2 * w->nest->lanes->capacity)
            return false;
    return w->shape->cuts->len > 0 && w->shape->inner && is_cheap(w, w->shape->narrow);
}

/* A run that is the whole row starts on a line in scratch, and has room for its last step. */
static void walk_rarely_cut(const struct walk *w)
{
    struct emitter *e = w->e;
    struct node *extent = w->nest->lanes->extent;
    struct shape uncut = *w->shape;
    struct walk whole = *w, cut = *w;
    uncut.has_runs = false;
    whole.shape = &uncut;
    cut.is_careful = true;
    frame_open_here(e, FENCE_NONE);
    frame_bind(e->frame, graph_iota(e->graph, w->nest->lanes), 0, scalar(e, number(e, 0)));
    struct node *is_whole = compute(e, OP_AND, graph_compare(e->graph, I_EQ, run_length(w), extent),
                                    graph_compare(e->graph, I_SGT, extent, number(e, 0)));
    MlirValue condition = scalar(e, is_whole);
    frame_close(e);
    struct branch branch = branch_open(e, condition, FENCE_MEMORY);
    frame_bind(e->frame, graph_iota(e->graph, w->nest->lanes), 0, scalar(e, number(e, 0)));
    e->lanes.has_runs = false;
    walk_run(&whole, extent, extent->range.trailing_zeros, (struct state){0});
    e->lanes.has_runs = true;
    branch_otherwise(e, &branch, (struct state){0});
    walk_runs(&cut);
    branch_close(e, &branch, (struct state){0});
}

static void walk_row(const struct walk *w)
{
    if (is_rarely_cut(w)) {
        walk_rarely_cut(w);
        return;
    }
    struct node *extent = w->nest->lanes->extent;
    struct state state = w->shape->has_runs
                             ? walk_runs(w)
                             : walk_run(w, extent, extent->range.trailing_zeros, (struct state){0});
    if (accumulates_lanes(w) && !w->nest->accumulation.is_scan)
        store_partial_results(w, state);
}

/* Of rows that have no loop of their own, so that this one can be pipelined. */
static struct state walk_straight_rows(const struct walk *w, struct stretch row, struct state state)
{
    (void)row;
    struct loop loop = axis_loop_open(w->e, row_axis(w), state);
    walk_row(w);
    return loop_close(w->e, &loop, state, true);
}

static void walk_vectors(const struct walk *w)
{
    struct emitter *e = w->e;
    struct axis *axis = w->nest->lanes;
    struct stretch row = {number(e, 0), axis->extent, .lanes = w->shape->narrow};
    bool is_straight =
        accumulates_lanes(w) && row_axis(w) && !w->shape->has_runs && is_unrolled(w, &row);
    struct axes outer = axes_without(e->graph, w->nest->axes, axis);
    if (w->shape->inner || is_straight)
        outer = axes_without(e->graph, outer, row_axis(w));
    if (!w->shape->has_runs)
        frame_bind(e->frame, graph_iota(e->graph, axis), 0, scalar(e, number(e, 0)));
    struct loop *loops = loops_open(e, outer);
    if (is_straight)
        by_alignment(w, walk_straight_rows, row, (struct state){0});
    else
        walk_row(w);
    loops_close(e, outer, loops);
    if (w->nest->accumulation.fold)
        fold_rows(e, w->nest->accumulation.fold, w->is_careful || e->is_rare);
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

void nest_emit(struct emitter *e, const struct nest *nest)
{
    if (++e->nest_count > MOST_NESTS)
        return;
    frame_open_here(e, FENCE_MEMORY);
    frame_builder(e->frame, nest->source);
    bool is_plain = e->nest_count > TUNED_NESTS;
    if (nest->is_vector) {
        struct shape shape = shape_create(e, nest);
        nest_report(e, nest, &shape);
        e->lanes = (struct lanes){nest->lanes, shape.strides, shape.has_runs,
                                  .alignment_log = shape.alignment_log};
        struct walk walk = {e, nest, .shape = &shape, .is_careful = is_plain};
        if (nest->is_speculative && !is_plain)
            speculate(walk);
        else
            walk_vectors(&walk);
        e->lanes = (struct lanes){0};
        shape_destroy(&shape);
    } else {
        nest_report(e, nest, NULL);
        walk_scalars(&(struct walk){e, nest, .shape = NULL});
    }
    frame_close(e);
}
