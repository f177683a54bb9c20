/* Schedules a vector nest by cost: its breakpoints, its innermost loop, its VF and its tail. */
#include "lowering/vectorize/nest.h"
#include "lowering/vectorize/plan/cost.h"

enum {
    MIN_PERIOD = 4,
    SHORT_ROW = 128,      /* lanes; such rows are better walked down their columns */
    LANES_FOR_A_ROW = 16, /* and so are longer ones, if there is a row for so many lanes */
    FEW_LOADS = 4,
    LONG_ROW = 1024,      /* lanes */
    WIDEST_STEP = 512,    /* bytes, and lanes */
    LIGHT_BODY = 24,      /* costs up to which four registers, or two, are worked at a time */
    MEDIUM_BODY = 110,    /* ... */
    LONE_SUM_BODY = 8,    /* a load and an add */
    NARROW_TAIL_BODY = 6, /* more than a cast and a shift */
    HEAVY_BODY = 300,     /* cost past which an unmasked main loop is not worth its code */
    MIN_TESTED_SIZE = 512 /* elements, for an aligned loop to be worth its code */
};
_Static_assert(MIN_PERIOD <= (int)PLAN_MIN_PERIOD, "a vector atomic must keep the plan's strides");

static void collect_breakpoints(const struct nest *nest, const struct nest_cost *summary,
                                struct ptr_analysis *strides, bool splits_masks,
                                GPtrArray *breakpoints)
{
    for (guint i = 0; i < summary->loads->len; i++) {
        const struct node *load = summary->loads->pdata[i];
        if (!stride_of(strides, operand(load, 0)))
            continue;
        stride_breakpoints(strides, operand(load, 0), breakpoints);
        if (splits_masks)
            stride_breakpoints(strides, operand(load, 1), breakpoints);
    }
    for (guint i = 0; i < nest->writes->len; i++) {
        const struct nest_write *write = &g_array_index(nest->writes, struct nest_write, i);
        if (!stride_of(strides, write->address))
            continue;
        stride_breakpoints(strides, write->address, breakpoints);
        stride_breakpoints(strides, write->mask, breakpoints);
    }
}

struct segmentation {
    GPtrArray *breakpoints;
    int64_t shortest; /* period; 0 if no breakpoint recurs */
    double cost;      /* of one row */
};

static struct segmentation weigh_segments(struct emitter *e, const struct nest *nest,
                                          GPtrArray *breakpoints, const struct axis *inner)
{
    struct ptr_analysis *strides =
        ptr_analysis_create(e->graph, nest->lanes, (struct breakpoint_policy){.only = breakpoints});
    g_auto(NestCost) summary = nest_cost_of(e, nest, strides);
    struct segmentation trial = {breakpoints, 0, 0};
    int flips = 0;
    for (guint i = 0; i < breakpoints->len; i++) {
        const struct breakpoint *breakpoint = breakpoints->pdata[i];
        if (breakpoint->period && (!trial.shortest || breakpoint->period < trial.shortest))
            trial.shortest = breakpoint->period;
        flips += breakpoint->node->op == OP_COMPARE;
    }
    double length = (double)nest->lanes->capacity;
    double periods = trial.shortest ? MAX(length / (double)trial.shortest, 1) : 1;
    double segments = periods * (1 + MIN(flips, 2) / 2.0);
    double steps = MAX(length / WORD_LANES + segments / 2, segments);
    double each_segment = breakpoints->len ? COST_RUN + summary.streams * COST_PART_ACCESS : 0;
    if (inner)
        each_segment /= (double)inner->capacity;
    /* A segment may start anywhere, and its repeated loads then gather. */
    summary.vector_cost += breakpoints->len ? summary.fixed_patterns * COST_GATHER : 0;
    trial.cost = steps * summary.vector_cost + segments * each_segment;
    ptr_analysis_destroy(strides);
    return trial;
}

static struct segmentation cheaper(struct segmentation best, struct segmentation other)
{
    g_ptr_array_unref(other.cost < best.cost ? best.breakpoints : other.breakpoints);
    return other.cost < best.cost ? other : best;
}

/* A load can follow its mask by breakpoints or by bounds of its own, so both are weighed. */
static struct segmentation try_policy(struct emitter *e, const struct nest *nest,
                                      struct breakpoint_policy policy)
{
    struct ptr_analysis *strides = ptr_analysis_create(e->graph, nest->lanes, policy);
    g_auto(NestCost) summary = nest_cost_of(e, nest, strides);
    GPtrArray *all = g_ptr_array_new(), *fewer = g_ptr_array_new();
    collect_breakpoints(nest, &summary, strides, true, all);
    collect_breakpoints(nest, &summary, strides, false, fewer);
    ptr_analysis_destroy(strides);
    struct segmentation trial = weigh_segments(e, nest, all, policy.inner);
    if (fewer->len < all->len)
        return cheaper(trial, weigh_segments(e, nest, fewer, policy.inner));
    g_ptr_array_unref(fewer);
    return trial;
}

/* Tries leaving out the most frequent breakpoints, which turns their accesses into gathers. An
 * ordered nest must keep them, as a scatter would lose updates to one address. */
static GPtrArray *best_breakpoints(struct emitter *e, const struct nest *nest, struct axis *inner)
{
    struct segmentation best =
        try_policy(e, nest, (struct breakpoint_policy){MIN_PERIOD, inner, NULL});
    for (int64_t period = best.shortest; period && period < SHORT_ROW && !nest->is_ordered;) {
        struct segmentation next =
            try_policy(e, nest, (struct breakpoint_policy){period + 1, inner, NULL});
        period = next.shortest;
        best = cheaper(best, next);
    }
    return best.breakpoints;
}

static bool any_depends_on(const GPtrArray *breakpoints, const struct axis *axis)
{
    for (guint i = 0; i < breakpoints->len; i++)
        if (axes_have(BREAKPOINT(breakpoints, i)->node->axes, axis))
            return true;
    return false;
}

static int64_t usual_segment(int64_t length, const GPtrArray *breakpoints)
{
    for (guint i = 0; i < breakpoints->len; i++)
        if (BREAKPOINT(breakpoints, i)->period)
            length = MIN(length, BREAKPOINT(breakpoints, i)->period);
    return length;
}

/* Short rows and segments make poor inner loops, so the longest other axis goes inside them. */
static struct axis *choose_rows(struct emitter *e, const struct nest *nest,
                                const GPtrArray *breakpoints, int vf)
{
    struct axis *best = NULL;
    for (int i = 0; i < nest->axes.count; i++) {
        struct axis *axis = nest->axes.at[i];
        if (axis != nest->lanes && !any_depends_on(breakpoints, axis) &&
            (!best || axis->usual >= best->usual))
            best = axis;
    }
    /* IEEE arithmetic is a long chain, so its pipelined loop takes more trips to fill. */
    g_auto(NestCost) summary = nest_cost_of(e, nest, plan_strides(e->plan, nest->lanes));
    int64_t per_row = summary.has_ieee_arithmetic ? 2 * LANES_FOR_A_ROW : LANES_FOR_A_ROW;
    /* What is the same in each row stays in registers only down a column. */
    for (guint i = 0; i < summary.loads->len && best; i++) {
        const struct node *load = summary.loads->pdata[i];
        per_row +=
            axes_have(load->axes, nest->lanes) && !axes_have(load->axes, best) && i >= FEW_LOADS
                ? LANES_FOR_A_ROW
                : 0;
    }
    int64_t length = usual_segment(nest->lanes->usual, breakpoints);
    /* A mask's breakpoints leave short segments too. */
    length /= breakpoints->len > 0 ? 4 : 1;
    bool is_long = best && length > MAX(SHORT_ROW, per_row * best->usual - 1);
    /* Two steps are too few to pipeline. */
    return is_long && (length > 2 * (int64_t)vf || best->usual <= 2) ? NULL : best;
}

static int choose_vf(struct emitter *e, const struct nest *nest)
{
    if (nest->accumulation.is_scan && nest->accumulation.along == nest->lanes)
        return WORD_LANES;
    g_auto(NestCost) summary = nest_cost_of(e, nest, plan_strides(e->plan, nest->lanes));
    int64_t lanes = MIN(VECTOR_BYTES / summary.min_bytes, WIDEST_STEP / summary.max_bytes);
    if (summary.vector_cost > HEAVY_BODY || summary.gathers)
        lanes = WORD_LANES;
    else if (summary.vector_cost > MEDIUM_BODY / 2 &&
             summary.byte_products < 2) /* vrmpy takes 128 */
        lanes = MIN(lanes, 2 * VECTOR_BYTES / MIN(summary.max_bytes, 4));
    return (int)MAX(MIN(lanes, power_of_two_above(nest->lanes->capacity)), WORD_LANES);
}

/* A lone accumulator stalls on its own latency every other packet, so a second one is free. */
bool pairs_steps(const struct nest *nest, const struct loop_schedule *sched)
{
    return sched->overlaps_tail && sched->inner && nest->accumulation.along &&
           sched->cost <= LONE_SUM_BODY;
}

static int choose_unrolled_vf(const struct nest *nest, const struct loop_schedule *sched,
                              const struct nest_cost *summary)
{
    bool scans_lanes = nest->accumulation.is_scan && nest->accumulation.along == nest->lanes;
    int64_t length = usual_segment(nest->lanes->capacity, sched->breakpoints);
    bool is_one_step =
        length == sched->vf && nest->axes.count == 1 && nest->lanes->extent->op != OP_CONSTANT;
    if (nest->effort == EFFORT_LEAST || summary->vector_cost > HEAVY_BODY || length < sched->vf ||
        is_one_step)
        return 0;
    int registers = summary->vector_cost <= LIGHT_BODY    ? 4
                    : summary->vector_cost <= MEDIUM_BODY ? 2
                                                          : 1;
    /* Each segment leaves a remainder. */
    if (sched->breakpoints->len > 1)
        registers = MIN(registers, 2);
    if (scans_lanes || summary->gathers || nest->accumulation.combiner.count > 2)
        registers = 1;
    int lanes = MAX(registers * VECTOR_BYTES / summary->max_bytes, sched->vf);
    /* A short row that VF does not divide is best unrolled, inside one loop over the rows. */
    if (sched->inner && sched->overlaps_tail && nest->lanes->extent->op == OP_CONSTANT &&
        nest->effort == EFFORT_FULL && summary->vector_cost <= LIGHT_BODY && length % sched->vf &&
        length < (int64_t)MAX_STEPS * sched->vf)
        return 0;
    /* What the main loop leaves over goes through the slower remainder loop. */
    bool has_quick_rest = sched->overlaps_tail && nest->lanes->extent->op == OP_CONSTANT;
    while (lanes > sched->vf &&
           (lanes > length ||
            (!has_quick_rest && (length % lanes) / sched->vf * 8 > length / sched->vf)))
        lanes /= 2;
    return lanes == sched->vf && pairs_steps(nest, sched) && length % lanes ? 0 : lanes;
}

static void add_stream(struct loop_schedule *sched, struct nest_write stream)
{
    if (write_kind(sched->strides, &stream) == ACCESS_CONTIGUOUS)
        g_array_append_val(sched->streams, stream);
}

static void find_streams(struct emitter *e, const struct nest *nest, struct loop_schedule *sched,
                         const struct nest_cost *summary)
{
    for (guint i = 0; i < summary->loads->len; i++) {
        struct node *load = summary->loads->pdata[i];
        add_stream(sched, (struct nest_write){operand(load, 0), operand(load, 1), load,
                                              .row_length = row_length_of(e, load)});
        /* A uniform load reads at the first lane, and only a segment is known not to be empty. */
        sched->is_segmented |= axes_have(load->axes, nest->lanes) &&
                               stride_is_zero(sched->strides, load) &&
                               nest->lanes->extent->range.min < 1;
    }
    for (guint i = 0; i < nest->writes->len; i++)
        add_stream(sched, g_array_index(nest->writes, struct nest_write, i));
}

/* Rows in scratch have room for a full last step, and an overlap would spoil their alignment. */
static bool should_overlap_tail(const struct nest *nest, const struct loop_schedule *sched,
                                const struct nest_cost *summary)
{
    bool scans_lanes = nest->accumulation.is_scan && nest->accumulation.along == nest->lanes;
    if (nest->axes.count < 2 || nest->is_ordered || nest->is_in_place || scans_lanes ||
        sched->is_segmented || summary->gathers || summary->fixed_patterns)
        return false;
    for (guint i = 0; i < sched->streams->len; i++) {
        const struct nest_write *stream = &g_array_index(sched->streams, struct nest_write, i);
        if (stream->row_length < round_up(nest->lanes->capacity, sched->vf))
            return true;
    }
    return false;
}

struct loop_schedule schedule_create(struct emitter *e, const struct nest *nest)
{
    const struct nest_accumulation *accumulation = &nest->accumulation;
    bool along_lanes = accumulation->along == nest->lanes;
    struct loop_schedule sched = {.inner = along_lanes ? NULL : accumulation->along,
                                  .vf = choose_vf(e, nest),
                                  .alignment_log = 30,
                                  .streams = g_array_new(false, false, sizeof(struct nest_write))};
    sched.breakpoints = along_lanes && accumulation->is_scan
                            ? g_ptr_array_new()
                            : best_breakpoints(e, nest, sched.inner);
    if (!accumulation->along && !nest->is_ordered)
        sched.inner = choose_rows(e, nest, sched.breakpoints, sched.vf);
    sched.strides = ptr_analysis_create(e->graph, nest->lanes,
                                        (struct breakpoint_policy){.only = sched.breakpoints});
    sched.is_segmented = sched.breakpoints->len > 0;
    for (guint i = 0; i < sched.breakpoints->len; i++)
        sched.alignment_log =
            MIN(sched.alignment_log, BREAKPOINT(sched.breakpoints, i)->alignment_log);

    g_auto(NestCost) summary = nest_cost_of(e, nest, sched.strides);
    find_streams(e, nest, &sched, &summary);
    sched.cost = summary.vector_cost;
    sched.has_ieee_arithmetic = summary.has_ieee_arithmetic;
    sched.overlaps_tail = should_overlap_tail(nest, &sched, &summary);
    sched.may_narrow_tail = summary.max_bytes > summary.min_bytes &&
                            summary.compute_cost >= NARROW_TAIL_BODY && summary.byte_products < 2;
    sched.unrolled_vf = choose_unrolled_vf(nest, &sched, &summary);
    /* An unaligned access takes both memory slots and the permute unit. That slows a light loop
     * most; a heavy one needs long rows to repay its second copy. */
    bool is_light =
        summary.compute_cost <= (summary.has_ieee_arithmetic ? 20 : 10) * summary.streams;
    sched.tests_alignment =
        nest->effort == EFFORT_FULL && !summary.gathers &&
        (is_light ? axes_capacity(nest->axes) >= MIN_TESTED_SIZE : nest->lanes->usual >= LONG_ROW);
    return sched;
}

void schedule_destroy(struct loop_schedule *sched)
{
    ptr_analysis_destroy(sched->strides);
    g_ptr_array_unref(sched->breakpoints);
    g_array_unref(sched->streams);
}
