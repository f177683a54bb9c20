/* Bounds the span of an index by those of its operands. span.h has the model. */
#include "lowering/analysis/span.h"

#include "lowering/graph/fold.h"

#include <math.h>

enum { MOST_VISITS = 200, WIDEST_REPEATED_STRIDE = 4 };

struct span_walk {
    const struct axis *axis;
    int64_t positions;
    int visits;
};

static const struct index_span unknown = {INFINITY, true, true};

static struct index_span walk(struct span_walk *w, const struct node *node);

static struct index_span scaled(struct index_span x, double factor)
{
    if (isinf(x.most))
        return unknown;
    return factor < 0 ? (struct index_span){x.most * -factor, x.may_fall, x.may_rise}
                      : (struct index_span){x.most * factor, x.may_rise, x.may_fall};
}

static struct index_span combined(struct index_span a, struct index_span b, double most)
{
    return (struct index_span){most, a.may_rise || b.may_rise, a.may_fall || b.may_fall};
}

static struct index_span of_sum(struct span_walk *w, const struct node *node, double sign)
{
    struct index_span a = walk(w, operand(node, 0)), b = scaled(walk(w, operand(node, 1)), sign);
    return combined(a, b, a.most + b.most);
}

/* Of a minimum or maximum, or a choice that is the same at every position. */
static struct index_span of_either(struct span_walk *w, const struct node *node, int first)
{
    struct index_span a = walk(w, operand(node, first)), b = walk(w, operand(node, first + 1));
    return combined(a, b, fmax(a.most, b.most));
}

static struct index_span of_product(struct span_walk *w, const struct node *node)
{
    const struct node *factor = operand(node, 1);
    double value = (double)factor->value;
    if (factor->op != OP_CONSTANT || (node->op == OP_FMUL && !float_value(factor, &value)))
        return unknown;
    return scaled(walk(w, operand(node, 0)), value);
}

static struct index_span to_integer(struct index_span x)
{
    x.most = ceil(x.most);
    return x;
}

static struct index_span of_quotient(struct span_walk *w, const struct node *node)
{
    int64_t divisor = node->op == OP_DIV_S && operand(node, 1)->op == OP_CONSTANT
                          ? operand(node, 1)->value
                          : quotient_divisor(node);
    if (divisor <= 0 || (node->op != OP_DIV_S && operand(node, 0)->range.min < 0))
        return unknown;
    struct index_span x = walk(w, operand(node, 0));
    x.most /= (double)divisor;
    return to_integer(x);
}

static struct index_span of_float(struct span_walk *w, const struct node *node)
{
    switch (node->op) {
    case OP_S_TO_F:
        return operand(node, 0)->type == TYPE_I1 ? unknown : walk(w, operand(node, 0));
    case OP_FADD:
    case OP_FSUB:
        return of_sum(w, node, node->op == OP_FADD ? 1 : -1);
    case OP_FMUL:
        return of_product(w, node);
    case OP_FMINIMUM:
    case OP_FMAXIMUM:
    case OP_FMINNUM:
    case OP_FMAXNUM:
        return of_either(w, node, 0);
    case OP_MATH:
        return g_str_equal(node->text, "math.floor") ? to_integer(walk(w, operand(node, 0)))
                                                     : unknown;
    default:
        return unknown;
    }
}

/* Floats that feed an address are IEEE, and rounding keeps their order. It moves each end of the
 * span by less than an ULP of the largest value. */
static struct index_span of_rounded(struct span_walk *w, const struct node *node)
{
    struct range range = truncated_range(node);
    double size = (double)MAX(-range.min, range.max) + 1;
    if (size > INT32_MAX)
        return unknown;
    struct index_span x = of_float(w, node);
    x.most += size * 0x1p-22;
    return x;
}

/* Of an op that does not wrap. */
static struct index_span of_integer(struct span_walk *w, const struct node *node)
{
    switch (node->op) {
    case OP_IOTA:
        return (struct index_span){(double)w->positions - 1, true, false};
    case OP_ADD:
    case OP_SUB:
        return of_sum(w, node, node->op == OP_ADD ? 1 : -1);
    case OP_MUL:
        return of_product(w, node);
    case OP_DIV_S:
    case OP_DIV_U:
    case OP_SHR_U:
        return of_quotient(w, node);
    case OP_MIN_S:
    case OP_MAX_S:
        return of_either(w, node, 0);
    case OP_SELECT:
        return axes_have(operand(node, 0)->axes, w->axis) ? unknown : of_either(w, node, 1);
    case OP_F_TO_S:
        return to_integer(walk(w, operand(node, 0)));
    case OP_MATH:
        return g_str_equal(node->text, "math.absi")
                   ? (struct index_span){walk(w, operand(node, 0)).most, true, true}
                   : unknown;
    case OP_EXTEND_S:
    case OP_TRUNCATE:
        return operand(node, 0)->type == TYPE_I1 ? unknown : walk(w, operand(node, 0));
    default:
        return unknown;
    }
}

static struct index_span walk(struct span_walk *w, const struct node *node)
{
    if (!axes_have(node->axes, w->axis))
        return (struct index_span){0};
    if (++w->visits > MOST_VISITS)
        return unknown;
    if (node->held)
        return walk(w, node->held);
    if (type_is_float(node->type))
        return of_rounded(w, node);
    struct index_span x = node->op == OP_ASSUME ? walk(w, operand(node, 0))
                          : node->range.is_nsw  ? of_integer(w, node)
                                                : unknown;
    x.most = fmin(x.most, (double)node->range.max - (double)node->range.min);
    return x;
}

struct index_span span_of(const struct node *index, const struct axis *axis, int64_t positions)
{
    return walk(&(struct span_walk){axis, MIN(positions, axis->capacity), 0}, index);
}

int64_t butterfly_bits(const struct node *index, const struct axis *axis)
{
    bool is_butterfly = index->op == OP_XOR && operand(index, 0)->op == OP_IOTA &&
                        operand(index, 0)->axis == axis && operand(index, 1)->op == OP_CONSTANT;
    return is_butterfly ? MAX(operand(index, 1)->value, 0) : 0;
}

/* Whether `value` is the axis's iota plus a multiple of `unit`, a power of two. */
static bool is_aligned_iota(struct graph *graph, struct node *value, const struct axis *axis,
                            int64_t unit)
{
    struct affine form = affine_form(graph, value);
    for (int i = 0; i < form.count; i++) {
        struct affine_term term = form.terms[i];
        int zeros = __builtin_ctzll((uint64_t)term.factor) + term.atom->range.trailing_zeros;
        if (axes_have(term.atom->axes, axis) ? term.atom->op != OP_IOTA || term.factor != 1
                                             : zeros < __builtin_ctzll((uint64_t)unit))
            return false;
    }
    return form.constant % unit == 0 && value->range.min >= 0;
}

struct repetition repetition_of(struct graph *graph, const struct node *load,
                                const struct axis *axis)
{
    struct repetition found = {0};
    if (load->op != OP_LOAD || !node_equals(operand(load, 1), 1))
        return found;
    struct affine form = affine_form(graph, operand(load, 0));
    int64_t size = type_bytes(load->type);
    for (int i = 0; i < form.count; i++) {
        struct affine_term term = form.terms[i];
        if (!axes_have(term.atom->axes, axis))
            continue;
        int64_t times = term.atom->op == OP_SHR_U ? quotient_divisor(term.atom) : 0;
        if (found.times || !times || term.factor % size || term.factor < size ||
            term.factor > WIDEST_REPEATED_STRIDE * size ||
            !is_aligned_iota(graph, operand(term.atom, 0), axis, times))
            return (struct repetition){0};
        found = (struct repetition){times, term.factor};
    }
    return found;
}
