/* Finds the dots whose weights are small integers, scaled by column or by groups along the dot's
 * axis k. However the kernel spells that, it is brought to one form:
 *
 *     (float(load(q + ...) >> k % 8 * 4 & 15) - zero[k / 64][n]) * scale[k / 64][n]
 *         =>     (codes[k][n] - 8) * scales[g][n] + biases[g][n]
 *
 * The scales and biases are new values, over an axis g of groups. A kernel that rounds its weights
 * to f16 or bf16 gets what it asked for, from the float dots, except in fast mode. */
#include "lowering/vectorize/plan/quantized_dots.h"

#include "kernels-rt/tile/tile.h"
#include "lowering/graph/flow.h"
#include "lowering/graph/fold.h"

#include <math.h>

enum { STEP = TRIHEX_QUANTIZED_STEP, MOST_NODES = 400 };

struct weight_matcher {
    struct graph *graph;
    const struct node *dot;
    int budget;    /* of nodes to visit */
    int64_t group; /* what divides the periods of all the scales and zero points; 0 for none yet */
};

/* Groups */

/* A number that divides `value`, of which 0 is the greatest. */
static int64_t known_divisor(const struct node *value)
{
    return value->op == OP_CONSTANT ? ABS(value->value)
                                    : INT64_C(1) << MIN(value->range.trailing_zeros, 30);
}

/* If `value` is k plus a start, a number that divides both that and `other`; else 1. */
static int64_t period_of_position(struct weight_matcher *m, struct node *value, int64_t other)
{
    struct node *start = graph_binary(m->graph, OP_SUB, value, graph_iota(m->graph, m->dot->axis));
    return axes_have(start->axes, m->dot->axis)
               ? 1
               : greatest_common_divisor(known_divisor(start), other);
}

/* The value changes along k only at multiples of this; 0 if it never does. */
static int64_t period_of(struct weight_matcher *m, struct node *value)
{
    if (!axes_have(value->axes, m->dot->axis))
        return 0;
    bool is_open = value->op == OP_LOAD ? can_sink(value, m->dot) : node_is(value, IS_ELEMENTWISE);
    if (!is_open || --m->budget < 0)
        return 1;
    bool is_index =
        value->operands.count == 2 && operand(value, 0)->type == TYPE_I32 && !value->is_tile_data;
    int64_t period = 1;
    if (is_index && quotient_divisor(value))
        period = period_of_position(m, operand(value, 0), quotient_divisor(value));
    else if (is_index && value->op == OP_COMPARE && value->value == I_SLT &&
             !axes_have(operand(value, 1)->axes, m->dot->axis))
        period = period_of_position(m, operand(value, 0), known_divisor(operand(value, 1)));
    if (period % STEP == 0)
        return period;
    period = 0;
    for (int i = 0; i < value->operands.count && period != 1; i++)
        period = greatest_common_divisor(period, period_of(m, operand(value, i)));
    return period;
}

static bool is_by_group(struct weight_matcher *m, struct node *value)
{
    int64_t period = period_of(m, value);
    if (period % STEP == 0)
        m->group = greatest_common_divisor(m->group, period);
    return period % STEP == 0;
}

/* The form */

/* (codes + constant + shift) * scale + bias. The last three are f32, or NULL if absent. */
struct weight_form {
    struct node *codes; /* NULL if the value is not of this form */
    double constant;
    struct node *shift, *scale, *bias;
    int64_t most; /* a bound on the magnitude if the value is an integer; else INT32_MAX */
};

static struct node *float_op(struct weight_matcher *m, enum op op, struct node *a, struct node *b)
{
    struct node pattern = {
        .op = op, .type = TYPE_F32, .operands = NODES(a, b), .is_ieee = m->dot->value};
    return a && b ? graph_pure(m->graph, &pattern) : a ? a : b;
}

static struct node *negated(struct weight_matcher *m, struct node *value, bool negates)
{
    struct node pattern = {.op = OP_FNEG, .type = TYPE_F32, .operands = NODES(value)};
    return negates ? graph_pure(m->graph, &pattern) : value;
}

/* Which operand of a sum or product holds the codes, or -1. The other is the same for a group. */
static int varying_operand(struct weight_matcher *m, struct node *value)
{
    if (is_by_group(m, operand(value, 1)))
        return 0;
    return node_is(value, IS_COMMUTATIVE) && is_by_group(m, operand(value, 0)) ? 1 : -1;
}

static int64_t largest_magnitude(struct value_range range)
{
    return range.min > INT32_MIN && range.max < INT32_MAX ? MAX(-range.min, range.max) : INT32_MAX;
}

static struct weight_form integer_form(struct weight_matcher *m, struct node *value)
{
    int64_t most = largest_magnitude(value->range);
    if (value->op == OP_EXTEND_S)
        return integer_form(m, operand(value, 0));
    bool is_sum = (value->op == OP_ADD || value->op == OP_SUB) && value->range.is_nsw;
    int at = is_sum && most < 1 << 20 ? varying_operand(m, value) : -1;
    struct weight_form form =
        at < 0 ? (struct weight_form){0} : integer_form(m, operand(value, at));
    if (!form.codes) {
        bool is_narrow = most < 1 << 20 && value->range.max - value->range.min < 256;
        return (struct weight_form){is_narrow && value->type != TYPE_I1 ? value : NULL,
                                    .most = most};
    }
    struct node *term = operand(value, !at);
    if (term->op == OP_CONSTANT)
        form.constant += (double)(value->op == OP_SUB ? -term->value : term->value);
    else
        form.shift = float_op(
            m, OP_FADD, form.shift,
            negated(m, graph_cast(m->graph, OP_S_TO_F, TYPE_F32, term), value->op == OP_SUB));
    form.most = most;
    return form;
}

/* A bound on the magnitude of a float that is an integer; else INT32_MAX. */
static int64_t integer_bound(const struct node *value)
{
    double constant;
    if (float_value(value, &constant))
        return constant == floor(constant) && fabs(constant) < 1 << 20 ? (int64_t)fabs(constant)
                                                                       : INT32_MAX;
    if (value->op == OP_FEXTEND)
        return integer_bound(operand(value, 0));
    bool is_cast = value->op == OP_S_TO_F || value->op == OP_U_TO_F;
    if (is_cast && value->op == OP_U_TO_F && operand(value, 0)->range.min < 0)
        return operand(value, 0)->type == TYPE_I8 ? UINT8_MAX : INT32_MAX;
    return is_cast ? largest_magnitude(operand(value, 0)->range) : INT32_MAX;
}

static struct weight_form plus(struct weight_matcher *m, struct weight_form form, struct node *term,
                               bool subtracts)
{
    double constant;
    form.most = MIN(form.most + integer_bound(term), INT32_MAX);
    if (form.scale)
        form.bias = float_op(m, OP_FADD, form.bias, negated(m, term, subtracts));
    else if (float_value(term, &constant) && fabs(constant) < 1 << 20)
        form.constant += subtracts ? -constant : constant;
    else
        form.shift = float_op(m, OP_FADD, form.shift, negated(m, term, subtracts));
    return form;
}

static struct weight_form times(struct weight_matcher *m, struct weight_form form,
                                struct node *factor)
{
    form.scale = float_op(m, OP_FMUL, form.scale, factor);
    form.bias = form.bias ? float_op(m, OP_FMUL, form.bias, factor) : NULL;
    form.most = INT32_MAX;
    return form;
}

static struct weight_form rounded_to(struct weight_matcher *m, struct weight_form form,
                                     enum type type)
{
    bool is_exact = type == TYPE_F32 || form.most <= (type == TYPE_F16 ? 2048 : 256);
    bool may_skip = is_exact || m->graph->compilation->options.math == MATH_FAST;
    return may_skip && (type == TYPE_F32 || type == TYPE_F16 || type == TYPE_BF16)
               ? form
               : (struct weight_form){0};
}

static struct weight_form float_form(struct weight_matcher *m, struct node *value)
{
    if (value->operands.count == 0 || --m->budget < 0)
        return (struct weight_form){0};
    struct node *first = operand(value, 0);
    if (value->op == OP_FEXTEND)
        return rounded_to(m, float_form(m, first), value->type == TYPE_F64 ? TYPE_F64 : TYPE_F32);
    if (value->op == OP_FTRUNCATE)
        return rounded_to(m, float_form(m, first), value->type);
    if (value->op == OP_U_TO_F && first->range.min < 0 && first->type == TYPE_I8)
        first = graph_cast(m->graph, OP_EXTEND_U, TYPE_I32, first);
    if (value->op == OP_S_TO_F || (value->op == OP_U_TO_F && first->range.min >= 0))
        return rounded_to(m, integer_form(m, first), value->type);
    bool is_arithmetic = value->op == OP_FADD || value->op == OP_FSUB || value->op == OP_FMUL;
    int at = is_arithmetic && value->type == TYPE_F32 ? varying_operand(m, value) : -1;
    struct weight_form form = at < 0 ? (struct weight_form){0} : float_form(m, operand(value, at));
    if (!form.codes)
        return form;
    return value->op == OP_FMUL ? times(m, form, operand(value, !at))
                                : plus(m, form, operand(value, !at), value->op == OP_FSUB);
}

/* The plan */

/* `value` at the first k of each group, which `copies` has for k's iota. */
static struct node *at_group(struct weight_matcher *m, struct node *value, GHashTable *copies,
                             struct block *loads)
{
    struct node *copy = g_hash_table_lookup(copies, value);
    if (copy || !axes_have(value->axes, m->dot->axis))
        return copy ? copy : value;
    struct nodes operands = graph_nodes(m->graph, value->operands.count, NULL);
    for (int i = 0; i < operands.count; i++)
        operands.at[i] = at_group(m, operand(value, i), copies, loads);
    if (value->op == OP_LOAD) {
        m->graph->location = value->location;
        copy =
            graph_append(m->graph, loads,
                         &(struct node){.op = OP_LOAD, .type = value->type, .operands = operands});
        copy->block = m->dot->block;
    } else {
        copy = with_operands(m->graph, value, operands);
    }
    g_hash_table_insert(copies, value, copy);
    return copy;
}

static void plan_scales(struct weight_matcher *m, struct weight_form form, int64_t centre,
                        struct quantized_dot_plan *plan)
{
    struct graph *graph = m->graph;
    struct axis *k = m->dot->axis;
    double rest = form.constant + (double)centre;
    struct node *shift =
        float_op(m, OP_FADD, form.shift, rest != 0 ? float_constant(graph, TYPE_F32, rest) : NULL);
    plan->scales = form.scale ? form.scale : float_constant(graph, TYPE_F32, 1);
    plan->biases =
        float_op(m, OP_FADD, shift ? float_op(m, OP_FMUL, shift, form.scale) : NULL, form.bias);
    plan->group = m->group ? m->group : TRIHEX_ROUND_UP(k->capacity, STEP);
    if (!m->group)
        return;
    struct node *end =
        graph_binary(graph, OP_ADD, k->extent, graph_constant(graph, TYPE_I32, plan->group - 1));
    plan->groups = graph_axis(graph, divide_up(k->capacity, plan->group),
                              graph_quotient(graph, end, plan->group));
    plan->groups->usual = divide_up(k->usual, plan->group);
    g_autoptr(GHashTable) copies = g_hash_table_new(NULL, NULL);
    struct affine_term first = {plan->group, graph_iota(graph, plan->groups)};
    g_hash_table_insert(copies, graph_iota(graph, k), affine_term_value(graph, first));
    plan->scales = at_group(m, plan->scales, copies, plan->loads);
    if (plan->biases)
        plan->biases = at_group(m, plan->biases, copies, plan->loads);
}

/* The code that the routine takes for zero. Unless the codes are packed, that can be the form's own
 * zero point, which spares the biases. */
static int64_t centre_of(struct weight_form form, struct packed_codes packed)
{
    if (packed.load)
        return 1 << (packed.bits - 1);
    struct value_range range = form.codes->range;
    int64_t wanted = form.shift ? (range.min + range.max + 1) / 2 : (int64_t)-form.constant;
    return CLAMP(wanted, range.max - INT8_MAX, range.min - INT8_MIN);
}

static struct node *centred_bytes(struct graph *graph, struct node *codes, int64_t centre)
{
    struct node *bytes =
        codes->type == TYPE_I8 ? codes : graph_cast(graph, OP_TRUNCATE, TYPE_I8, codes);
    return graph_binary(graph, OP_ADD, bytes,
                        graph_constant(graph, TYPE_I8, wrap_integer(TYPE_I8, (uint64_t)-centre)));
}

/* In packets, against dequantizing a tile once for a float dot. */
static bool pays(const struct node *dot, const struct quantized_dot_plan *plan)
{
    enum { ROW = 120, ROW_STEP = 14, PANEL = 25, TILE = 16, FLOAT_TILE = 33, DEQUANTIZE = 200 };
    double rows = plan->rows ? (double)plan->rows->usual : 1;
    double steps = (double)divide_up(dot->axis->usual, STEP);
    double panels = (double)divide_up(plan->columns->usual, WORD_LANES);
    double tiles = (double)dot->axis->usual / STEP * panels;
    return rows * (ROW + ROW_STEP * steps + panels * (PANEL + TILE * steps)) <
           tiles * (rows * FLOAT_TILE + DEQUANTIZE);
}

static bool choose_axes(const struct node *dot, struct node *left, struct node *right,
                        struct quantized_dot_plan *plan)
{
    if (right->axes.count != 2 || !axes_have(right->axes, dot->axis) ||
        !axes_have(left->axes, dot->axis))
        return false;
    plan->columns = right->axes.at[right->axes.at[0] == dot->axis];
    for (int i = 0; i < left->axes.count; i++) {
        struct axis *axis = left->axes.at[i];
        if (axis != dot->axis && (!plan->rows || axis->capacity > plan->rows->capacity))
            plan->rows = axis;
    }
    return !axes_have(left->axes, plan->columns);
}

static bool match_side(struct graph *graph, struct node *dot, int side,
                       struct quantized_dot_plan *plan)
{
    struct weight_matcher m = {graph, dot, MOST_NODES, 0};
    struct node *left = operand(dot, !side), *right = operand(dot, side);
    *plan = (struct quantized_dot_plan){0};
    if (left->type == TYPE_F64 || !choose_axes(dot, left, right, plan) || !pays(dot, plan))
        return false;
    graph->location = dot->location;
    struct weight_form form = float_form(&m, right);
    if (!form.codes || !axes_equal(form.codes->axes, right->axes))
        return false;
    plan->left = left->type == TYPE_F32 ? left : graph_cast(graph, OP_FEXTEND, TYPE_F32, left);
    plan->packed = find_packed_codes(graph, dot, form.codes, plan->columns);
    int64_t centre = centre_of(form, plan->packed);
    struct value_range range = form.codes->range;
    plan->shift = range.min >= centre - 8 && range.max < centre + 8 ? 4 : 0;
    plan->codes = graph_binary(graph, OP_SHL, centred_bytes(graph, form.codes, centre),
                               graph_constant(graph, TYPE_I8, plan->shift));
    plan->loads = graph_block(graph, dot->block);
    plan_scales(&m, form, centre, plan);
    /* Only the loads of a tile can be done out of a block's order. */
    EACH_STATEMENT (load, plan->loads)
        if (!load->axes.count)
            return false;
    return true;
}

struct quantized_dot_plan *match_quantized_dot(struct graph *graph, struct node *dot)
{
    if (dot->type != TYPE_F32 || dot->is_ieee ||
        !has_qfloat_arithmetic(&graph->compilation->options))
        return NULL;
    struct quantized_dot_plan *plan = NEW(graph->compilation, struct quantized_dot_plan, 1);
    return match_side(graph, dot, 1, plan) || match_side(graph, dot, 0, plan) ? plan : NULL;
}
