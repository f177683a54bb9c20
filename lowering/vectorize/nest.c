/* Emits the loops that nest.h describes, from the outermost in. */
#include "lowering/vectorize/prefetch.h"

/* A row whose steps cost no more than this in all is fully unrolled. */
enum { UNROLLED_COST = 200 };
/* LLVM's time is quadratic in a function's loops, so later nests get only their slow path. */
enum { TUNED_NESTS = 100 };

/* Gives the accumulators real values, for a loop or a branch to carry. */
static struct tuple to_carry(const struct nest_walk *w, struct tuple state, int lanes)
{
    if (state.count || !accumulates_lanes(w))
        return state;
    w->e->lanes.step = (struct vector_step){.lanes = lanes, .scope = w->e->scope};
    return initial_state(w->e, &w->nest->accumulation);
}

/* What an interval's last step does if too few positions are left to fill it. */
enum tail_kind { TAIL_NONE, TAIL_MASKED, TAIL_OVERLAPPING };

/* The positions of a segment from `from` up to `to`, taken `lanes` at a time. */
struct lane_interval {
    struct node *from, *to;
    int lanes;
    enum tail_kind tail;
    int64_t max; /* the most positions that it can have */
};

static struct vector_step step_at(struct emitter *e, const struct lane_interval *interval,
                                  struct node *offset)
{
    struct vector_step step = {.lanes = interval->lanes, .offset = offset};
    struct node *lanes = i32_node(e, step.lanes);
    if (interval->tail == TAIL_MASKED) {
        step.count = op_node(e, OP_SUB, interval->to, offset);
        if (interval->max > step.lanes)
            step.count = op_node(e, OP_MIN_S, step.count, lanes);
        if (step.count == lanes)
            step.count = NULL;
    } else if (interval->tail == TAIL_OVERLAPPING) {
        step.offset = op_node(e, OP_MIN_S, offset, op_node(e, OP_SUB, interval->to, lanes));
        if (step.offset != offset)
            step.repeated = op_node(e, OP_SUB, offset, step.offset);
    }
    return step;
}

static struct step_group steps_at(struct emitter *e, const struct lane_interval *interval,
                                  struct node *offset, int count)
{
    struct step_group steps = {.count = count};
    for (int i = 0; i < count; i++)
        steps.at[i] = step_at(
            e, interval, op_node(e, OP_ADD, offset, i32_node(e, (int64_t)i * interval->lanes)));
    return steps;
}

static bool is_cheap(const struct nest_walk *w, int64_t positions)
{
    return !w->is_slow_path && w->nest->effort == EFFORT_FULL && w->nest->axes.count > 1 &&
           divide_up(positions, WORD_LANES) * w->sched->cost <= UNROLLED_COST;
}

static bool needs_no_loop(const struct nest_walk *w, const struct lane_interval *interval)
{
    if (interval->from->op != OP_CONSTANT || interval->to->op != OP_CONSTANT)
        return false;
    int64_t length = interval->to->value - interval->from->value;
    bool is_remainder = length < (w->sched->inner ? MAX_STEPS * w->sched->vf
                                                  : MAX(w->sched->unrolled_vf, 2 * w->sched->vf));
    return length <= interval->lanes ||
           (is_cheap(w, length) &&
            (accumulates_lanes(w) || (is_remainder && interval->lanes == w->sched->vf)));
}

static struct tuple walk_without_loop(const struct nest_walk *w, struct lane_interval interval,
                                      struct tuple state)
{
    for (int64_t at = interval.from->value, end = interval.to->value; at < end;) {
        int count = (int)MIN(divide_up(end - at, interval.lanes), MAX_STEPS);
        state = take_steps(w, steps_at(w->e, &interval, i32_node(w->e, at), count), state);
        at += (int64_t)count * interval.lanes;
    }
    return state;
}

static struct tuple walk_interval(const struct nest_walk *w, struct lane_interval interval,
                                  struct tuple state)
{
    struct emitter *e = w->e;
    /* Only a row's first interval prefetches, and in segments the loop over those does. */
    struct axis *fetched =
        node_equals(interval.from, 0) && !w->sched->is_segmented ? w->nest->lanes : NULL;
    if (needs_no_loop(w, &interval) || interval.max <= interval.lanes)
        strip_open(w, fetched, interval.to, 0, state);
    if (needs_no_loop(w, &interval))
        return walk_without_loop(w, interval, state);
    state = to_carry(w, state, interval.lanes);
    if (interval.max <= interval.lanes) {
        struct node *is_needed = graph_compare(e->graph, I_SLT, interval.from, interval.to);
        struct if_branch branch = branch_open(e, emit_scalar(e, is_needed), BARRIER_NONE);
        branch_otherwise(e, &branch,
                         take_steps(w, steps_at(e, &interval, interval.from, 1), state));
        return branch_close(e, &branch, state);
    }
    bool may_pair = interval.tail == TAIL_OVERLAPPING && !w->is_slow_path;
    int together = may_pair && pairs_steps(w->nest, w->sched) ? 2 : 1;
    int step = together * interval.lanes;
    struct strip strip = strip_open(w, fetched, interval.to, step, state);
    struct node *offset = NULL;
    struct for_loop loop = strip.loop.body.ptr
                               ? strip_loop_open(e, &strip, step, &offset)
                               : loop_open(e, interval.from, interval.to, i32_node(e, step), state);
    offset = bound_leaf(e, offset ? emit_scalar(e, offset) : loop.counter,
                        __builtin_ctz((unsigned)interval.lanes));
    state = take_steps(w, steps_at(e, &interval, offset, together), loop.carried);
    state = loop_close(e, &loop, state, !w->sched->inner && !w->nest->is_ordered);
    return strip_close(e, &strip, state);
}

/* The main loop has accumulators of its own, which are then reduced to VF lanes. */
static struct tuple walk_unrolled_vf(const struct nest_walk *w, struct lane_interval interval,
                                     struct tuple state)
{
    if (interval.lanes == w->sched->vf)
        return walk_interval(w, interval, state);
    const struct combiner *combiner = &w->nest->accumulation.combiner;
    struct tuple sums = walk_interval(w, interval, NO_VALUES);
    w->e->lanes.step = (struct vector_step){.lanes = interval.lanes, .scope = w->e->scope};
    sums = reduce_halves(w->e, combiner, sums, w->sched->vf);
    return state.count ? apply_combiner(w->e, combiner, state, sums) : sums;
}

/* An i1: whether the contiguous accesses whose alignment is known only at run time are aligned for
 * every position of `rows`. Adds their addresses to `tested`. */
static struct node *test_alignment(const struct nest_walk *w, struct axis *rows, GHashTable *tested)
{
    struct emitter *e = w->e;
    struct node *bits = i32_node(e, 0);
    for (guint i = 0; i < w->sched->streams->len && w->sched->tests_alignment && !w->is_tested;
         i++) {
        struct node *address = g_array_index(w->sched->streams, struct nest_write, i).address;
        struct node *part = bytes_past_alignment(e, address, VECTOR_BYTES, rows);
        /* Rows that break the alignment leave too little to gain from the other streams. */
        if (!part)
            return i1_node(e, false);
        if (part->op == OP_CONSTANT || affine_form(e->graph, part).constant % VECTOR_BYTES)
            continue;
        bits = op_node(e, OP_OR, bits, part);
        g_hash_table_add(tested, address);
    }
    return graph_compare(e->graph, I_EQ, op_node(e, OP_AND, bits, i32_node(e, VECTOR_BYTES - 1)),
                         i32_node(e, 0));
}

/* The innermost axis but the lanes', or NULL. */
static struct axis *row_axis(const struct nest_walk *w)
{
    struct axes others = axes_without(w->e->graph, w->nest->axes, w->nest->lanes);
    return w->sched->inner ? w->sched->inner : others.count ? others.at[others.count - 1] : NULL;
}

typedef struct tuple walker(const struct nest_walk *w, struct lane_interval interval,
                            struct tuple state);

static struct tuple by_alignment(const struct nest_walk *w, walker *walk,
                                 struct lane_interval interval, struct tuple state)
{
    struct emitter *e = w->e;
    g_autoptr(GHashTable) tested = g_hash_table_new(NULL, NULL);
    struct node *is_aligned =
        test_alignment(w, w->sched->is_segmented ? w->sched->inner : row_axis(w), tested);
    if (is_aligned->op == OP_CONSTANT)
        return walk(w, interval, state);
    struct nest_walk unaligned = *w;
    unaligned.is_tested = true;
    struct nest_walk aligned = unaligned;
    aligned.aligned = tested;
    struct if_branch branch = branch_open(e, emit_scalar(e, is_aligned), BARRIER_NONE);
    branch_otherwise(e, &branch, walk(&aligned, interval, state));
    return branch_close(e, &branch, walk(&unaligned, interval, state));
}

/* The lanes of a last step that is better narrower than the others, or 0. A row of 144 bytes that
 * come from words is then five registers' work, not eight. */
static int narrow_tail(const struct nest_walk *w, const struct lane_interval *interval)
{
    if (interval->to->op != OP_CONSTANT || !w->sched->inner || !w->sched->may_narrow_tail ||
        accumulates_lanes(w))
        return 0;
    int64_t rest = interval->to->value % interval->lanes;
    int lanes = (int)MAX(power_of_two_above(rest), WORD_LANES);
    return interval->to->value > rest && lanes < interval->lanes ? lanes : 0;
}

/* An interval that VF may not divide. Its tail can overlap only if the segment fills a step. */
static struct tuple walk_with_tail(const struct nest_walk *w, struct lane_interval interval,
                                   struct tuple state)
{
    struct emitter *e = w->e;
    int narrower = w->is_slow_path ? 0 : narrow_tail(w, &interval);
    if (narrower) {
        struct node *whole = op_node(e, OP_AND, interval.to, i32_node(e, -interval.lanes));
        if (whole != interval.from)
            state = walk_interval(w,
                                  (struct lane_interval){interval.from, whole, interval.lanes,
                                                         TAIL_NONE, interval.max},
                                  state);
        return walk_interval(
            w, (struct lane_interval){whole, interval.to, narrower, TAIL_MASKED, narrower}, state);
    }
    struct node *fills = graph_compare(e->graph, I_SGE, interval.to, i32_node(e, interval.lanes));
    bool is_known = fills->op == OP_CONSTANT;
    if (!w->sched->overlaps_tail || (is_known ? !fills->value : !is_cheap(w, interval.max)))
        return walk_interval(w, interval, state);
    struct lane_interval overlapping = interval;
    overlapping.tail = TAIL_OVERLAPPING;
    if (is_known)
        return walk_interval(w, overlapping, state);
    interval.from = i32_node(e, 0);
    interval.max = interval.lanes - 1;
    state = to_carry(w, state, interval.lanes);
    struct if_branch branch = branch_open(e, emit_scalar(e, fills), BARRIER_MEMORY);
    branch_otherwise(e, &branch, walk_interval(w, overlapping, state));
    return branch_close(e, &branch, walk_interval(w, interval, state));
}

static struct tuple walk_segment(const struct nest_walk *w, struct node *length, int trailing_zeros,
                                 struct tuple state)
{
    struct emitter *e = w->e;
    const struct loop_schedule *sched = w->sched;
    int64_t max = w->nest->lanes->capacity;
    struct node *done = i32_node(e, 0);
    e->lanes.length = length;
    if (sched->unrolled_vf && !w->is_slow_path) {
        bool divides = trailing_zeros >= __builtin_ctz((unsigned)sched->unrolled_vf);
        done = divides ? length : op_node(e, OP_AND, length, i32_node(e, -sched->unrolled_vf));
        struct lane_interval interval = {i32_node(e, 0), done, sched->unrolled_vf, TAIL_NONE,
                                         max / sched->unrolled_vf * sched->unrolled_vf};
        if (!node_equals(done, 0))
            state = by_alignment(w, walk_unrolled_vf, interval, state);
        if (done == length)
            return state;
        max = MIN(max, sched->unrolled_vf - 1);
    }
    if (trailing_zeros >= __builtin_ctz((unsigned)sched->vf))
        return walk_interval(w, (struct lane_interval){done, length, sched->vf, TAIL_NONE, max},
                             state);
    return walk_with_tail(w, (struct lane_interval){done, length, sched->vf, TAIL_MASKED, max},
                          state);
}

static struct node *segment_length(const struct nest_walk *w, struct node *end)
{
    struct emitter *e = w->e;
    struct axis *axis = w->nest->lanes;
    struct node *distance =
        op_node(e, OP_SUB, op_node(e, OP_SUB, end, graph_iota(e->graph, axis)), i32_node(e, 1));
    for (guint i = 0; i < w->sched->breakpoints->len; i++)
        distance = op_node(e, OP_MIN_U, distance, BREAKPOINT(w->sched->breakpoints, i)->distance);
    struct node *length =
        bound_leaf(e, emit_scalar(e, op_node(e, OP_ADD, distance, i32_node(e, 1))), 0);
    length->range.min = 1;
    length->range.max = axis->capacity;
    return length;
}

static struct tuple appended(struct emitter *e, struct tuple state, struct node *last)
{
    MlirValue value = emit_scalar(e, last);
    return tuple_joined(e, (struct values){state.count, state.at}, (struct tuple){1, &value});
}

static struct tuple walk_segments(const struct nest_walk *w)
{
    struct emitter *e = w->e;
    struct axis *axis = w->nest->lanes;
    /* Strips must keep the alignment of segments. */
    int unit = MAX(1 << MIN(w->sched->alignment_log, 20), MAX(w->sched->vf, w->sched->unrolled_vf));
    struct strip strip =
        strip_open(w, axis, axis->extent, unit, to_carry(w, NO_VALUES, w->sched->vf));
    struct tuple carried = strip.carried;
    struct node *end = op_node(e, OP_ADD, strip.from, strip.count);
    /* The loop carries the accumulators, and after them the start of the segment. */
    struct tuple entry = appended(e, carried, strip.from);
    MlirBlock test = tuple_block(e, entry), body = tuple_block(e, entry);

    scope_open(e, test, BARRIER_NONE);
    struct tuple tested = tuple_of_block(e, test, 0);
    struct node *start = bound_leaf(e, tested.at[carried.count], 0);
    MlirValue goes_on = emit_scalar(e, graph_compare(e->graph, I_SLT, start, end));
    tuple_yield(e, "scf.condition", tuple_joined(e, VALUES(goes_on), tested));

    scope_open(e, body, BARRIER_NONE);
    struct tuple state = tuple_of_block(e, body, 0);
    struct node *iota = graph_iota(e->graph, axis);
    scope_bind(e->scope, iota, 0, state.at[--state.count]);
    struct node *length = segment_length(w, end);
    int trailing_zeros = MIN(w->sched->alignment_log, axis->extent->range.trailing_zeros);
    state = walk_segment(w, length, trailing_zeros, state);
    tuple_yield(e, "scf.yield", appended(e, state, op_node(e, OP_ADD, iota, length)));

    struct op_parts parts = {.operands = {entry.count, entry.at}, .bodies = BODIES(test, body)};
    state = tuple_op(e, "scf.while", parts, entry);
    state.count--;
    return strip_close(e, &strip, state);
}

static void store_partial_results(const struct nest_walk *w, struct tuple state)
{
    struct emitter *e = w->e;
    const struct nest_accumulation *accumulation = &w->nest->accumulation;
    state = to_carry(w, state, w->sched->vf);
    e->lanes.step = (struct vector_step){.lanes = w->sched->vf, .scope = e->scope};
    state = reduce_halves(e, &accumulation->combiner, state, WORD_LANES);
    if (accumulation->is_horizontal)
        state = reduce_lanes(e, &accumulation->combiner, state);
    bool is_aligned = !accumulation->is_horizontal || w->nest->axes.count == 1;
    for (int i = 0; i < state.count; i++) {
        MlirOperation store =
            store_full_vector(e, accumulation->results[i].address, state.at[i], is_aligned);
        if (accumulation->tree)
            mark_partial_result(e, &accumulation->combiner, i, store);
        if (accumulation->tree && accumulation->tree->is_plain && !w->is_slow_path && !e->is_rare)
            mlirOperationSetAttributeByName(store, mlirStringRefCreateFromCString("summed_again"),
                                            ir_flag_attribute(cursor(e), true));
    }
}

/* Whether a row is usually one segment, as when an index wraps only past the end of its matrix. */
static bool is_rarely_split(const struct nest_walk *w)
{
    for (guint i = 0; i < w->sched->breakpoints->len; i++)
        if (BREAKPOINT(w->sched->breakpoints, i)->period < 2 * w->nest->lanes->capacity)
            return false;
    return w->sched->breakpoints->len > 0 && w->sched->inner && is_cheap(w, w->sched->vf);
}

/* Versions a row on being one segment. Then it is aligned in scratch, and has room for a full last
 * step. */
static void walk_rarely_split(const struct nest_walk *w)
{
    struct emitter *e = w->e;
    struct node *extent = w->nest->lanes->extent;
    struct loop_schedule unsplit = *w->sched;
    struct nest_walk full_row = *w, split = *w;
    unsplit.is_segmented = false;
    full_row.sched = &unsplit;
    split.is_slow_path = true;
    scope_open_inline(e, BARRIER_NONE);
    scope_bind(e->scope, graph_iota(e->graph, w->nest->lanes), 0, emit_scalar(e, i32_node(e, 0)));
    struct node *is_unsplit =
        op_node(e, OP_AND, graph_compare(e->graph, I_EQ, segment_length(w, extent), extent),
                graph_compare(e->graph, I_SGT, extent, i32_node(e, 0)));
    MlirValue condition = emit_scalar(e, is_unsplit);
    scope_close(e);
    struct if_branch branch = branch_open(e, condition, BARRIER_MEMORY);
    scope_bind(e->scope, graph_iota(e->graph, w->nest->lanes), 0, emit_scalar(e, i32_node(e, 0)));
    e->lanes.is_segmented = false;
    walk_segment(&full_row, extent, extent->range.trailing_zeros, NO_VALUES);
    e->lanes.is_segmented = true;
    branch_otherwise(e, &branch, NO_VALUES);
    walk_segments(&split);
    branch_close(e, &branch, NO_VALUES);
}

static void walk_row(const struct nest_walk *w)
{
    if (is_rarely_split(w)) {
        walk_rarely_split(w);
        return;
    }
    struct node *extent = w->nest->lanes->extent;
    struct tuple state = w->sched->is_segmented
                             ? walk_segments(w)
                             : walk_segment(w, extent, extent->range.trailing_zeros, NO_VALUES);
    if (accumulates_lanes(w) && !w->nest->accumulation.is_scan)
        store_partial_results(w, state);
}

/* The loop over rows that are fully unrolled, which is innermost and so can be pipelined. */
static struct tuple walk_straight_rows(const struct nest_walk *w, struct lane_interval row,
                                       struct tuple state)
{
    struct strip_mined_loop loops = strip_mined_open(w, row_axis(w), state);
    walk_row(w);
    return strip_mined_close(w->e, &loops, state, true);
}

static void walk_vectors(const struct nest_walk *w)
{
    struct emitter *e = w->e;
    struct axis *axis = w->nest->lanes;
    struct lane_interval row = {i32_node(e, 0), axis->extent, .lanes = w->sched->vf};
    bool is_straight =
        accumulates_lanes(w) && row_axis(w) && !w->sched->is_segmented && needs_no_loop(w, &row);
    struct axes outer = axes_without(e->graph, w->nest->axes, axis);
    if (w->sched->inner || is_straight)
        outer = axes_without(e->graph, outer, row_axis(w));
    if (!w->sched->is_segmented)
        scope_bind(e->scope, graph_iota(e->graph, axis), 0, emit_scalar(e, i32_node(e, 0)));
    struct strip_mined_loop *loops = outer_loops_open(w, outer);
    if (is_straight)
        by_alignment(w, walk_straight_rows, row, NO_VALUES);
    else
        walk_row(w);
    outer_loops_close(e, outer, loops);
    if (w->nest->accumulation.tree)
        tree_reduce_rows(e, w->nest->accumulation.tree, w->is_slow_path || e->is_rare);
}

/* Runs the nest with no Inf/NaN fix-ups, and again on the slow path if a guard fails. */
static void speculate(struct nest_walk w)
{
    struct emitter *e = w.e;
    MlirBlock body = tuple_block(e, NO_VALUES);
    scope_open(e, body, BARRIER_MEMORY);
    e->lanes.is_speculative = true;
    walk_vectors(&w);
    e->lanes.is_speculative = false;
    tuple_yield(e, "hvx.done", NO_VALUES);
    MlirOperation attempt =
        IR_OP(cursor(e), "hvx.speculate", .results = TYPES(ir_scalar_type(cursor(e), TYPE_I1)),
              .bodies = BODIES(body));
    struct if_branch branch = branch_open(e, ir_result(attempt, 0), BARRIER_ALL);
    w.is_slow_path = true;
    walk_vectors(&w);
    branch_close(e, &branch, NO_VALUES);
}

void nest_emit(struct emitter *e, const struct nest *nest)
{
    if (++e->nest_count > MAX_NESTS)
        return;
    scope_open_inline(e, BARRIER_MEMORY);
    scope_builder(e->scope, nest->source);
    bool is_compact = e->nest_count > TUNED_NESTS;
    if (nest->is_vector) {
        struct loop_schedule sched = schedule_create(e, nest);
        nest_report(e, nest, &sched);
        e->lanes = (struct lane_context){nest->lanes, sched.strides, sched.is_segmented,
                                         .alignment_log = sched.alignment_log};
        struct nest_walk walk = {e, nest, .sched = &sched, .is_slow_path = is_compact};
        struct prefetch_plan prefetch = plan_prefetch(&walk);
        walk.prefetch = &prefetch;
        if (nest->is_speculative && !is_compact)
            speculate(walk);
        else
            walk_vectors(&walk);
        e->lanes = (struct lane_context){0};
        schedule_destroy(&sched);
    } else {
        nest_report(e, nest, NULL);
        struct nest_walk walk = {e, nest, .is_slow_path = is_compact};
        struct prefetch_plan prefetch = plan_prefetch(&walk);
        walk.prefetch = &prefetch;
        walk_scalars(&walk);
    }
    scope_close(e);
}
