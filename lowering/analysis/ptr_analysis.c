/* PtrAnalysis, by a memoized walk over operands. ptr_analysis.h has the model and an example. */
#include "lowering/analysis/ptr_analysis.h"

#include "lowering/graph/fold.h"

#include <inttypes.h>

/* Larger strides are no use to a vector, and this keeps products with a capacity in range. */
enum { LARGEST_STEP = 1 << 30 };
enum { MOST_CONJUNCTS = 32 };

/* A node's stride, or NULL if it has none; and its own breakpoint, if it is one. */
struct stride_info {
    struct node *stride;
    struct breakpoint *point;
};

struct ptr_analysis {
    struct graph *graph;
    struct axis *axis;
    struct breakpoint_policy policy;
    GHashTable *infos; /* node -> struct stride_info */
};

struct ptr_analysis *ptr_analysis_create(struct graph *graph, struct axis *axis,
                                         struct breakpoint_policy policy)
{
    struct ptr_analysis *strides = NEW(graph->compilation, struct ptr_analysis, 1);
    *strides =
        (struct ptr_analysis){graph, axis, policy, g_hash_table_new_full(NULL, NULL, NULL, g_free)};
    return strides;
}

void ptr_analysis_destroy(struct ptr_analysis *strides)
{
    g_hash_table_unref(strides->infos);
}

static struct node *constant_like(struct ptr_analysis *s, const struct node *like, int64_t value)
{
    return graph_constant(s->graph, type_is_float(like->type) ? TYPE_I32 : like->type, value);
}

static struct node *apply(struct ptr_analysis *s, enum op op, struct node *a, struct node *b)
{
    return graph_binary(s->graph, op, a, b);
}

/* The stride of `value` if it is a modest constant other than zero, else 0. */
static int64_t constant_step(struct ptr_analysis *s, struct node *value)
{
    struct node *stride = stride_of(s, value);
    bool is_modest = stride && stride->op == OP_CONSTANT && stride->value >= -LARGEST_STEP &&
                     stride->value <= LARGEST_STEP;
    return is_modest ? stride->value : 0;
}

/* How many steps fit in an unsigned distance. */
static struct node *steps_within(struct ptr_analysis *s, struct node *distance, int64_t step)
{
    struct node *steps = apply(s, OP_DIV_U, distance, constant_like(s, distance, ABS(step)));
    if (steps->type == TYPE_I32)
        return steps;
    if (steps->type != TYPE_I64)
        return graph_cast(s->graph, OP_EXTEND_U, TYPE_I32, steps);
    steps = apply(s, OP_MIN_U, steps, constant_like(s, steps, INT32_MAX));
    return graph_cast(s->graph, OP_TRUNCATE, TYPE_I32, steps);
}

static struct node *nearer(struct ptr_analysis *s, struct node *distance, struct node *other)
{
    return distance && other ? apply(s, OP_MIN_U, distance, other) : distance ? distance : other;
}

/* How many steps `value` can take before it wraps, or NULL if its range shows that it cannot. */
static struct node *distance_to_wrap(struct ptr_analysis *s, struct node *value, bool is_signed)
{
    int64_t step = constant_step(s, value);
    uint64_t all = UINT64_MAX >> (64 - type_bits(value->type));
    uint64_t width = (uint64_t)value->range.max - (uint64_t)value->range.min;
    if ((is_signed || value->range.min >= 0) && (uint64_t)ABS(step) <= all - width)
        return NULL;
    int64_t max = is_signed ? (int64_t)(all >> 1) : -1;
    struct node *limit = constant_like(s, value, step > 0 ? max : ~max);
    return steps_within(
        s, step > 0 ? apply(s, OP_SUB, limit, value) : apply(s, OP_SUB, value, limit), step);
}

static bool is_allowed(const struct ptr_analysis *s, const struct breakpoint *point)
{
    if (s->policy.only) {
        for (guint i = 0; i < s->policy.only->len; i++)
            if (((struct breakpoint *)s->policy.only->pdata[i])->node == point->node)
                return true;
        return false;
    }
    if (s->policy.inner && axes_have(point->node->axes, s->policy.inner))
        return false;
    return point->period == 0 || point->period >= s->policy.min_period;
}

/* The info of a node that has `stride` between the jumps of `point`, if the policy allows that. */
static struct stride_info up_to(struct ptr_analysis *s, struct node *stride,
                                struct breakpoint point)
{
    if (!point.distance)
        return (struct stride_info){stride, NULL};
    if (!is_allowed(s, &point))
        return (struct stride_info){0};
    struct breakpoint *kept = NEW(s->graph->compilation, struct breakpoint, 1);
    *kept = point;
    return (struct stride_info){stride, kept};
}

/* log2 of a power of two that divides both the divisor and the dividend at the axis's origin. */
static int shared_trailing_zeros(struct ptr_analysis *s, struct node *dividend,
                                 struct node *divisor)
{
    struct affine form = affine_form(s->graph, dividend);
    int bits = MIN(divisor->range.trailing_zeros, 30);
    if (form.constant)
        bits = MIN(bits, __builtin_ctzll((uint64_t)form.constant));
    for (int i = 0; i < form.count; i++) {
        struct node *atom = form.terms[i].atom;
        if (atom->op == OP_IOTA && atom->axis == s->axis)
            continue;
        if (axes_have(atom->axes, s->axis))
            return 0;
        bits =
            MIN(bits, __builtin_ctzll((uint64_t)form.terms[i].factor) + atom->range.trailing_zeros);
    }
    return bits;
}

/* How far the dividend can move, in the direction of its stride, with the quotient unchanged. */
static struct node *distance_to_multiple(struct ptr_analysis *s, struct node *dividend,
                                         struct node *divisor, bool is_signed)
{
    bool rises = constant_step(s, dividend) > 0;
    struct node *zero = constant_like(s, dividend, 0), *one = constant_like(s, dividend, 1);
    struct node *rest = apply(s, is_signed ? OP_REM_S : OP_REM_U, dividend, divisor);
    if (!is_signed)
        return rises ? apply(s, OP_SUB, apply(s, OP_SUB, divisor, one), rest) : rest;
    struct node *size = apply(s, OP_MAX_S, divisor, apply(s, OP_SUB, zero, divisor));
    struct node *behind = rises ? apply(s, OP_SUB, zero, rest) : rest;
    struct node *leaves_zero = graph_compare(s->graph, rises ? I_SGE : I_SLE, dividend, zero);
    return graph_select(s->graph, leaves_zero,
                        apply(s, OP_ADD, apply(s, OP_SUB, size, one), behind), behind);
}

static struct stride_info divide(struct ptr_analysis *s, struct node *node, struct node *divisor)
{
    struct node *dividend = operand(node, 0);
    int64_t step = constant_step(s, dividend);
    if (!step || !stride_is_zero(s, divisor))
        return (struct stride_info){0};
    bool is_signed = node->op == OP_DIV_S || node->op == OP_REM_S;
    bool is_remainder = node->op == OP_REM_S || node->op == OP_REM_U || node->op == OP_AND;
    int64_t size = divisor->op == OP_CONSTANT && divisor->value > 0 ? divisor->value : 0;
    struct node *wrap = distance_to_wrap(s, dividend, is_signed);
    bool is_natural = !wrap && dividend->range.min >= 0;
    if (is_natural && size && step % size == 0)
        return (struct stride_info){constant_like(s, node, is_remainder ? 0 : step / size), NULL};

    struct node *stride = constant_like(s, node, is_remainder ? step : 0);
    struct breakpoint point = {node, NULL, size ? MAX(size / ABS(step), 1) : 0, 0};
    if (is_natural && size && step > 0 && (step & (step - 1)) == 0) {
        point.alignment_log =
            shared_trailing_zeros(s, dividend, divisor) - __builtin_ctzll((uint64_t)step);
        point.alignment_log = MAX(point.alignment_log, 0);
        if (s->axis->capacity <= INT64_C(1) << point.alignment_log)
            return (struct stride_info){stride, NULL};
    }
    struct node *distance = distance_to_multiple(s, dividend, divisor, is_signed);
    point.distance = nearer(s, steps_within(s, distance, step), wrap);
    return up_to(s, stride, point);
}

/* A shift right or a mask of low bits, as the division that it is. */
static struct stride_info divide_by_bits(struct ptr_analysis *s, struct node *node)
{
    struct node *amount = operand(node, 1);
    int max = type_bits(node->type) - 2;
    if (amount->op != OP_CONSTANT || amount->value <= 0 || max < 1)
        return (struct stride_info){0};
    if (node->op != OP_AND)
        return amount->value <= max
                   ? divide(s, node, constant_like(s, node, INT64_C(1) << amount->value))
                   : (struct stride_info){0};
    bool is_low_mask = amount->value < INT64_C(1) << max && !(amount->value & (amount->value + 1));
    return is_low_mask ? divide(s, node, constant_like(s, node, amount->value + 1))
                       : (struct stride_info){0};
}

/* Where a value that does not wrap passes a fixed one: whether that is yet to come, in how many
 * steps, and whether the comparison turns true there. */
struct crossing {
    struct node *is_ahead, *distance;
    bool turns_on;
};

static struct crossing crossing_of(struct ptr_analysis *s, enum int_predicate predicate,
                                   struct node *moving, struct node *fixed)
{
    int64_t step = constant_step(s, moving);
    bool is_signed = predicate < I_ULT;
    struct node *low = step > 0 ? moving : fixed, *high = step > 0 ? fixed : moving;
    if (step < 0)
        predicate = predicate_mirrored(predicate);
    bool flips_past =
        predicate == I_SLE || predicate == I_SGT || predicate == I_ULE || predicate == I_UGT;
    struct node *gap = apply(s, OP_SUB, high, low);
    if (!flips_past)
        gap = apply(s, OP_SUB, gap, constant_like(s, gap, 1));
    enum int_predicate ahead =
        is_signed ? (flips_past ? I_SLE : I_SLT) : (flips_past ? I_ULE : I_ULT);
    return (struct crossing){graph_compare(s->graph, ahead, low, high), steps_within(s, gap, step),
                             predicate == I_SGT || predicate == I_SGE || predicate == I_UGT ||
                                 predicate == I_UGE};
}

/* How many steps `moving predicate fixed` is sure to keep its answer for. */
static struct node *distance_to_crossing(struct ptr_analysis *s, enum int_predicate predicate,
                                         struct node *moving, struct node *fixed)
{
    struct crossing crossing = crossing_of(s, predicate, moving, fixed);
    struct node *distance = graph_select(s->graph, crossing.is_ahead, crossing.distance,
                                         graph_constant(s->graph, TYPE_I32, INT32_MAX));
    if (predicate == I_EQ || predicate == I_NE)
        distance = graph_select(s->graph, graph_compare(s->graph, I_EQ, moving, fixed),
                                graph_constant(s->graph, TYPE_I32, 0), distance);
    return nearer(s, distance, distance_to_wrap(s, moving, predicate < I_ULT));
}

/* The info of a node that has `stride` while its operands compare the same way. */
static struct stride_info while_ordered(struct ptr_analysis *s, struct node *node,
                                        enum int_predicate predicate, struct node *stride)
{
    struct node *left = operand(node, 0), *right = operand(node, 1);
    struct breakpoint point = {.node = node};
    if (constant_step(s, left) && stride_is_zero(s, right))
        point.distance = distance_to_crossing(s, predicate, left, right);
    else if (constant_step(s, right) && stride_is_zero(s, left))
        point.distance = distance_to_crossing(s, predicate_mirrored(predicate), right, left);
    return point.distance ? up_to(s, stride, point) : (struct stride_info){0};
}

static struct stride_info extend(struct ptr_analysis *s, struct node *node)
{
    struct node *narrow = operand(node, 0);
    int64_t step = constant_step(s, narrow);
    if (!step)
        return (struct stride_info){0};
    int bits = type_bits(narrow->type);
    struct breakpoint point = {node, distance_to_wrap(s, narrow, node->op == OP_EXTEND_S),
                               bits < 32 ? MAX((INT64_C(1) << bits) / ABS(step), 1) : 0, 0};
    return up_to(s, constant_like(s, node, step), point);
}

/* The stride of an op that is affine in its operands, which all have strides; else NULL. */
static struct node *affine_stride(struct ptr_analysis *s, struct node *node)
{
    struct node *a = operand(node, 0);
    struct node *b = node->operands.count > 1 ? operand(node, 1) : NULL;
    switch (node->op) {
    case OP_ADD:
    case OP_SUB:
        return apply(s, node->op, stride_of(s, a), stride_of(s, b));
    case OP_MUL:
        if (stride_is_zero(s, a))
            return apply(s, OP_MUL, stride_of(s, b), a);
        return stride_is_zero(s, b) ? apply(s, OP_MUL, stride_of(s, a), b) : NULL;
    case OP_ASSUME:
        return stride_of(s, a);
    case OP_SHL:
        return stride_is_zero(s, b) ? apply(s, OP_SHL, stride_of(s, a), b) : NULL;
    case OP_SELECT:
        return graph_select(s->graph, a, stride_of(s, b), stride_of(s, operand(node, 2)));
    case OP_TRUNCATE:
        return node->type == TYPE_I1
                   ? NULL
                   : graph_cast(s->graph, OP_TRUNCATE, node->type, stride_of(s, a));
    default:
        return NULL;
    }
}

static struct stride_info analyze(struct ptr_analysis *s, struct node *node)
{
    if (node->op == OP_IOTA)
        return (struct stride_info){constant_like(s, node, 1), NULL};
    if (!node_is(node, IS_ELEMENTWISE) && node->op != OP_LOAD && node->op != OP_EXTRACT)
        return (struct stride_info){0};
    if (node->copied && stride_is_zero(s, node->copied))
        return (struct stride_info){constant_like(s, node, 0), NULL};
    bool is_uniform = true;
    for (int i = node->op == OP_EXTRACT; i < node->operands.count; i++) {
        if (!stride_of(s, operand(node, i)))
            return (struct stride_info){0};
        is_uniform &= stride_is_zero(s, operand(node, i));
    }
    if (is_uniform)
        return (struct stride_info){constant_like(s, node, 0), NULL};
    switch (node->op) {
    case OP_DIV_S:
    case OP_DIV_U:
    case OP_REM_S:
    case OP_REM_U:
        return divide(s, node, operand(node, 1));
    case OP_AND:
    case OP_SHR_S:
    case OP_SHR_U:
        return divide_by_bits(s, node);
    case OP_COMPARE:
        return while_ordered(s, node, (enum int_predicate)node->value, constant_like(s, node, 0));
    case OP_EXTEND_S:
    case OP_EXTEND_U:
        return extend(s, node);
    default:
        return (struct stride_info){affine_stride(s, node), NULL};
    }
}

struct node *stride_of(struct ptr_analysis *strides, struct node *value)
{
    if (!axes_have(value->axes, strides->axis))
        return constant_like(strides, value, 0);
    struct stride_info *info = g_hash_table_lookup(strides->infos, value);
    if (!info) {
        info = g_new(struct stride_info, 1);
        *info = analyze(strides, value);
        g_hash_table_insert(strides->infos, value, info);
    }
    return info->stride;
}

bool stride_is_zero(struct ptr_analysis *strides, struct node *value)
{
    struct node *stride = stride_of(strides, value);
    return stride && node_equals(stride, 0);
}

static void gather_breakpoints(struct ptr_analysis *s, struct node *value, GHashTable *seen,
                               GPtrArray *points)
{
    const struct stride_info *info = g_hash_table_lookup(s->infos, value);
    if (!info || !g_hash_table_add(seen, value))
        return;
    for (int i = value->op == OP_EXTRACT; i < value->operands.count; i++)
        gather_breakpoints(s, operand(value, i), seen, points);
    if (value->copied && info->stride)
        gather_breakpoints(s, value->copied, seen, points);
    if (info->point && !g_ptr_array_find(points, info->point, NULL))
        g_ptr_array_add(points, info->point);
}

void stride_breakpoints(struct ptr_analysis *strides, struct node *value, GPtrArray *points)
{
    g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
    if (stride_of(strides, value))
        gather_breakpoints(strides, value, seen, points);
}

static bool narrow_interval(struct ptr_analysis *s, enum int_predicate predicate,
                            struct node *moving, struct node *fixed, struct interval_mask *interval)
{
    if (predicate == I_EQ || predicate == I_NE || !constant_step(s, moving) ||
        !stride_is_zero(s, fixed))
        return false;
    if (predicate == I_ULT && moving->range.min < 0 && fixed->range.min >= 0)
        return narrow_interval(s, I_SGE, moving, constant_like(s, moving, 0), interval) &&
               narrow_interval(s, I_SLT, moving, fixed, interval);
    if (distance_to_wrap(s, moving, predicate < I_ULT))
        return false;
    struct crossing crossing = crossing_of(s, predicate, moving, fixed);
    struct node *last = graph_constant(s->graph, TYPE_I32, s->axis->capacity - 1);
    struct node *place = graph_select(
        s->graph, crossing.is_ahead,
        apply(s, OP_ADD, apply(s, OP_MIN_U, crossing.distance, last), constant_like(s, last, 1)),
        constant_like(s, last, 0));
    if (crossing.turns_on)
        interval->first = apply(s, OP_MAX_S, interval->first, place);
    else
        interval->end = apply(s, OP_MIN_S, interval->end, place);
    return true;
}

static bool intersect_mask(struct ptr_analysis *s, struct node *mask,
                           struct interval_mask *interval, int *budget)
{
    if (stride_is_zero(s, mask)) {
        interval->uniform = apply(s, OP_AND, interval->uniform, mask);
        return true;
    }
    if (--*budget < 0 || (mask->op != OP_AND && mask->op != OP_COMPARE))
        return false;
    struct node *left = operand(mask, 0), *right = operand(mask, 1);
    if (mask->op == OP_AND)
        return intersect_mask(s, left, interval, budget) &&
               intersect_mask(s, right, interval, budget);
    interval->varying = apply(s, OP_AND, interval->varying, mask);
    enum int_predicate predicate = (enum int_predicate)mask->value;
    return constant_step(s, left)
               ? narrow_interval(s, predicate, left, right, interval)
               : narrow_interval(s, predicate_mirrored(predicate), right, left, interval);
}

bool stride_interval(struct ptr_analysis *strides, struct node *mask,
                     struct interval_mask *interval)
{
    struct graph *graph = strides->graph;
    struct node *always = graph_constant(graph, TYPE_I1, 1);
    int budget = MOST_CONJUNCTS;
    *interval = (struct interval_mask){always, always, graph_constant(graph, TYPE_I32, 0),
                                       graph_constant(graph, TYPE_I32, strides->axis->capacity)};
    return intersect_mask(strides, mask, interval, &budget);
}

struct node *stride_throughout(struct graph *graph, struct node *value, struct axis *axis)
{
    g_autoptr(GPtrArray) none = g_ptr_array_new();
    struct ptr_analysis *strides =
        ptr_analysis_create(graph, axis, (struct breakpoint_policy){.only = none});
    struct node *stride = stride_of(strides, value);
    ptr_analysis_destroy(strides);
    return stride;
}

const char *stride_describe(struct ptr_analysis *strides, struct node *address)
{
    struct graph *graph = strides->graph;
    g_autoptr(GPtrArray) points = g_ptr_array_new();
    struct node *stride = stride_of(strides, address);
    stride_breakpoints(strides, address, points);
    if (!stride)
        return "irregular";
    const char *suffix = points->len ? " in segments" : "";
    if (stride->op != OP_CONSTANT)
        return compilation_format(graph->compilation, "dynamic%s", suffix);
    return compilation_format(graph->compilation, "%" PRId64 "%s", stride->value, suffix);
}

const struct axis *stride_axis(const struct ptr_analysis *strides)
{
    return strides->axis;
}

struct graph *stride_graph(const struct ptr_analysis *strides)
{
    return strides->graph;
}
