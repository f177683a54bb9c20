/* Arranges a vector nest: where its runs are cut, which loop is innermost, how wide its steps are.
 */
#include "lowering/vectorize/nest.h"
#include "lowering/vectorize/plan/cost.h"

enum {
    LEAST_PERIOD = 4,
    SHORT_ROW = 128,        /* lanes; such rows are better walked down their columns */
    LANES_FOR_A_ROW = 16,   /* and so are longer ones, if there is a row for so many lanes */
    WIDEST_STEP = 512,      /* bytes, and lanes */
    LIGHT_BODY = 24,        /* costs up to which four registers, or two, are worked at a time */
    MEDIUM_BODY = 110,      /* ... */
    LONE_SUM_BODY = 8,      /* a load and an add */
    HEAVY_BODY = 300,       /* and past which a loop for whole vectors is not worth its code */
    LEAST_TESTED_SIZE = 512 /* elements, for an aligned loop to be worth its code */
};
_Static_assert(LEAST_PERIOD <= (int)PLAN_MIN_PERIOD,
               "a vector atomic must keep the plan's strides");

static void gather_cuts(const struct nest *nest, const struct survey *survey,
                        struct ptr_analysis *strides, bool cuts_load_masks, GPtrArray *cuts)
{
    for (guint i = 0; i < survey->loads->len; i++) {
        const struct node *load = survey->loads->pdata[i];
        if (!stride_of(strides, operand(load, 0)))
            continue;
        stride_breakpoints(strides, operand(load, 0), cuts);
        if (cuts_load_masks)
            stride_breakpoints(strides, operand(load, 1), cuts);
    }
    for (guint i = 0; i < nest->writes->len; i++) {
        const struct write *write = &g_array_index(nest->writes, struct write, i);
        if (!stride_of(strides, write->address))
            continue;
        stride_breakpoints(strides, write->address, cuts);
        stride_breakpoints(strides, write->mask, cuts);
    }
}

struct trial {
    GPtrArray *cuts;
    int64_t shortest; /* period; 0 if no cut recurs */
    double cost;      /* of one row */
};

static struct trial weigh_cuts(struct emitter *e, const struct nest *nest, GPtrArray *cuts,
                               const struct axis *inner)
{
    struct ptr_analysis *strides =
        ptr_analysis_create(e->graph, nest->lanes, (struct breakpoint_policy){.only = cuts});
    struct survey survey = survey_nest(e, nest, strides);
    struct trial trial = {cuts, 0, 0};
    int flips = 0;
    for (guint i = 0; i < cuts->len; i++) {
        const struct breakpoint *cut = cuts->pdata[i];
        if (cut->period && (!trial.shortest || cut->period < trial.shortest))
            trial.shortest = cut->period;
        flips += cut->node->op == OP_COMPARE;
    }
    double length = (double)nest->lanes->capacity;
    double periods = trial.shortest ? MAX(length / (double)trial.shortest, 1) : 1;
    double runs = periods * (1 + MIN(flips, 2) / 2.0);
    double steps = MAX(length / WORD_LANES + runs / 2, runs);
    double each_run = cuts->len ? COST_RUN + survey.streams * COST_PART_ACCESS : 0;
    if (inner)
        each_run /= (double)inner->capacity;
    trial.cost = steps * survey.vector_cost + runs * each_run;
    survey_clear(&survey);
    ptr_analysis_destroy(strides);
    return trial;
}

static struct trial cheaper(struct trial best, struct trial other)
{
    g_ptr_array_unref(other.cost < best.cost ? best.cuts : other.cuts);
    return other.cost < best.cost ? other : best;
}

/* A load can follow its mask by cutting the run, or by bounds of its own. */
static struct trial try_cuts(struct emitter *e, const struct nest *nest,
                             struct breakpoint_policy policy)
{
    struct ptr_analysis *strides = ptr_analysis_create(e->graph, nest->lanes, policy);
    struct survey survey = survey_nest(e, nest, strides);
    GPtrArray *all = g_ptr_array_new(), *fewer = g_ptr_array_new();
    gather_cuts(nest, &survey, strides, true, all);
    gather_cuts(nest, &survey, strides, false, fewer);
    survey_clear(&survey);
    ptr_analysis_destroy(strides);
    struct trial trial = weigh_cuts(e, nest, all, policy.inner);
    if (fewer->len < all->len)
        return cheaper(trial, weigh_cuts(e, nest, fewer, policy.inner));
    g_ptr_array_unref(fewer);
    return trial;
}

/* Tries leaving out the most frequent cuts, until none recur. */
static GPtrArray *best_cuts(struct emitter *e, const struct nest *nest, struct axis *inner)
{
    struct trial best = try_cuts(e, nest, (struct breakpoint_policy){LEAST_PERIOD, inner, NULL});
    for (int64_t period = best.shortest; period && period < SHORT_ROW && !nest->is_ordered;) {
        struct trial next = try_cuts(e, nest, (struct breakpoint_policy){period + 1, inner, NULL});
        period = next.shortest;
        best = cheaper(best, next);
    }
    return best.cuts;
}

static bool cuts_depend_on(const GPtrArray *cuts, const struct axis *axis)
{
    for (guint i = 0; i < cuts->len; i++)
        if (axes_have(((const struct breakpoint *)cuts->pdata[i])->node->axes, axis))
            return true;
    return false;
}

/* Short rows and short runs make poor inner loops, so the longest other axis goes inside them. */
static struct axis *choose_rows(struct emitter *e, const struct nest *nest, const GPtrArray *cuts)
{
    struct axis *best = NULL;
    for (int i = 0; i < nest->axes.count; i++) {
        struct axis *axis = nest->axes.at[i];
        if (axis != nest->lanes && !cuts_depend_on(cuts, axis) &&
            (!best || axis->usual >= best->usual))
            best = axis;
    }
    /* IEEE arithmetic is a long chain, so its pipelined loop takes more trips to fill. */
    struct survey survey = survey_nest(e, nest, plan_strides(e->plan, nest->lanes));
    int64_t per_row = survey.has_ieee_arithmetic ? 2 * LANES_FOR_A_ROW : LANES_FOR_A_ROW;
    survey_clear(&survey);
    bool is_long = best && nest->lanes->usual > MAX(SHORT_ROW, per_row * best->usual - 1);
    return is_long && cuts->len == 0 ? NULL : best;
}

static int narrow_lanes(struct emitter *e, const struct nest *nest)
{
    if (nest->accumulation.is_scan && nest->accumulation.along == nest->lanes)
        return WORD_LANES;
    struct survey survey = survey_nest(e, nest, plan_strides(e->plan, nest->lanes));
    int64_t lanes = MIN(VECTOR_BYTES / survey.least_bytes, WIDEST_STEP / survey.most_bytes);
    if (survey.vector_cost > HEAVY_BODY || survey.gathers)
        lanes = WORD_LANES;
    else if (survey.vector_cost > MEDIUM_BODY / 2)
        lanes = MIN(lanes, 2 * VECTOR_BYTES / MIN(survey.most_bytes, 4));
    survey_clear(&survey);
    return (int)MAX(MIN(lanes, power_of_two_above(nest->lanes->capacity)), WORD_LANES);
}

static int64_t usual_run(const struct nest *nest, const struct shape *shape)
{
    int64_t length = nest->lanes->capacity;
    for (guint i = 0; i < shape->cuts->len; i++) {
        const struct breakpoint *cut = shape->cuts->pdata[i];
        if (cut->period)
            length = MIN(length, cut->period);
    }
    return length;
}

/* One accumulator alone waits for itself every other packet, so a second comes free. */
bool pairs_steps(const struct nest *nest, const struct shape *shape)
{
    return shape->shifts_tail && shape->inner && nest->accumulation.along &&
           shape->cost <= LONE_SUM_BODY;
}

static int wide_lanes(const struct nest *nest, const struct shape *shape,
                      const struct survey *survey)
{
    bool scans_lanes = nest->accumulation.is_scan && nest->accumulation.along == nest->lanes;
    int64_t run = usual_run(nest, shape);
    bool is_one_step =
        run == shape->narrow && nest->axes.count == 1 && nest->lanes->extent->op != OP_CONSTANT;
    if (nest->effort == EFFORT_LEAST || survey->vector_cost > HEAVY_BODY || run < shape->narrow ||
        is_one_step)
        return 0;
    int registers = survey->vector_cost <= LIGHT_BODY    ? 4
                    : survey->vector_cost <= MEDIUM_BODY ? 2
                                                         : 1;
    if (scans_lanes || survey->gathers || nest->accumulation.combiner.count > 2)
        registers = 1;
    int lanes = MAX(registers * VECTOR_BYTES / survey->most_bytes, shape->narrow);
    /* A short ragged row is best taken whole, by one loop over the rows. */
    if (shape->inner && shape->shifts_tail && nest->lanes->extent->op == OP_CONSTANT &&
        nest->effort == EFFORT_FULL && survey->vector_cost <= LIGHT_BODY && run % shape->narrow &&
        run < (int64_t)MOST_STEPS * shape->narrow)
        return 0;
    /* What the wide loop leaves over goes through the slower narrow one. */
    bool has_quick_rest = shape->shifts_tail && nest->lanes->extent->op == OP_CONSTANT;
    while (lanes > shape->narrow &&
           (lanes > run ||
            (!has_quick_rest && (run % lanes) / shape->narrow * 8 > run / shape->narrow)))
        lanes /= 2;
    return lanes == shape->narrow && pairs_steps(nest, shape) && run % lanes ? 0 : lanes;
}

static void add_stream(struct shape *shape, struct write stream)
{
    if (write_kind(shape->strides, &stream) == ACCESS_CONTIGUOUS)
        g_array_append_val(shape->streams, stream);
}

static void find_streams(struct emitter *e, const struct nest *nest, struct shape *shape,
                         const struct survey *survey)
{
    for (guint i = 0; i < survey->loads->len; i++) {
        struct node *load = survey->loads->pdata[i];
        add_stream(shape, (struct write){operand(load, 0), operand(load, 1), load,
                                         .row_length = row_length_of(e, load)});
        /* Only a run knows that the lane from which it makes a uniform load is live. */
        shape->has_runs |= axes_have(load->axes, nest->lanes) &&
                           stride_is_zero(shape->strides, load) &&
                           nest->lanes->extent->range.min < 1;
    }
    for (guint i = 0; i < nest->writes->len; i++)
        add_stream(shape, g_array_index(nest->writes, struct write, i));
}

/* Rows in scratch have room for a whole last step, and shifting it would spoil their alignment. */
static bool should_shift_tail(const struct nest *nest, const struct shape *shape,
                              const struct survey *survey)
{
    bool scans_lanes = nest->accumulation.is_scan && nest->accumulation.along == nest->lanes;
    if (nest->axes.count < 2 || nest->is_ordered || nest->is_in_place || scans_lanes ||
        shape->has_runs || survey->gathers)
        return false;
    for (guint i = 0; i < shape->streams->len; i++) {
        const struct write *stream = &g_array_index(shape->streams, struct write, i);
        if (stream->row_length < round_up(nest->lanes->capacity, shape->narrow))
            return true;
    }
    return false;
}

struct shape shape_create(struct emitter *e, const struct nest *nest)
{
    const struct accumulation *accumulation = &nest->accumulation;
    bool along_lanes = accumulation->along == nest->lanes;
    struct shape shape = {.inner = along_lanes ? NULL : accumulation->along,
                          .narrow = narrow_lanes(e, nest),
                          .alignment_log = 30,
                          .streams = g_array_new(false, false, sizeof(struct write))};
    shape.cuts =
        along_lanes && accumulation->is_scan ? g_ptr_array_new() : best_cuts(e, nest, shape.inner);
    if (!accumulation->along && !nest->is_ordered)
        shape.inner = choose_rows(e, nest, shape.cuts);
    shape.strides =
        ptr_analysis_create(e->graph, nest->lanes, (struct breakpoint_policy){.only = shape.cuts});
    shape.has_runs = shape.cuts->len > 0;
    for (guint i = 0; i < shape.cuts->len; i++)
        shape.alignment_log =
            MIN(shape.alignment_log, ((struct breakpoint *)shape.cuts->pdata[i])->alignment_log);

    struct survey survey = survey_nest(e, nest, shape.strides);
    find_streams(e, nest, &shape, &survey);
    shape.cost = survey.vector_cost;
    shape.shifts_tail = should_shift_tail(nest, &shape, &survey);
    shape.wide = wide_lanes(nest, &shape, &survey);
    /* An unaligned access fills a packet's memory slots, which only a light loop feels. */
    shape.tests_alignment =
        nest->effort == EFFORT_FULL &&
        survey.compute_cost <= (survey.has_ieee_arithmetic ? 20 : 10) * survey.streams &&
        !survey.gathers && axes_capacity(nest->axes) >= LEAST_TESTED_SIZE;
    survey_clear(&survey);
    return shape;
}

void shape_destroy(struct shape *shape)
{
    ptr_analysis_destroy(shape->strides);
    g_ptr_array_unref(shape->cuts);
    g_array_unref(shape->streams);
}
