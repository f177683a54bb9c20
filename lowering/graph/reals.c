/* Ranges of floats that are worked out from integers, as the coordinates of a resampling are. */
#include "lowering/graph/fold.h"

#include <math.h>

enum { MOST_VISITS = 64 };

/* Both ends are NaN if the value may be anything. */
struct real_range {
    double min, max;
};

static const struct real_range anything = {NAN, NAN};

/* Leaves room for the error of any math mode, on operands up to `size`. */
static struct real_range rounded(double min, double max, double size)
{
    double error = size * 0x1p-21;
    return size < 0x1p60 ? (struct real_range){min - error, max + error} : anything;
}

static double size_of(struct real_range x)
{
    return fmax(fabs(x.min), fabs(x.max));
}

static struct real_range product(struct real_range a, struct real_range b)
{
    double p = a.min * b.min, q = a.min * b.max, r = a.max * b.min, s = a.max * b.max;
    return rounded(fmin(fmin(p, q), fmin(r, s)), fmax(fmax(p, q), fmax(r, s)),
                   size_of(a) * size_of(b));
}

static struct real_range combined(enum op op, struct real_range a, struct real_range b)
{
    if (isnan(a.min) || isnan(b.min))
        return anything;
    switch (op) {
    case OP_FADD:
        return rounded(a.min + b.min, a.max + b.max, size_of(a) + size_of(b));
    case OP_FSUB:
        return rounded(a.min - b.max, a.max - b.min, size_of(a) + size_of(b));
    case OP_FMUL:
        return product(a, b);
    case OP_FMINIMUM:
    case OP_FMINNUM:
        return (struct real_range){fmin(a.min, b.min), fmin(a.max, b.max)};
    case OP_FMAXIMUM:
    case OP_FMAXNUM:
        return (struct real_range){fmax(a.min, b.min), fmax(a.max, b.max)};
    case OP_SELECT:
        return (struct real_range){fmin(a.min, b.min), fmax(a.max, b.max)};
    default:
        return anything;
    }
}

static struct real_range interval_of(const struct node *node, int *visits)
{
    double number;
    if ((node->type != TYPE_F32 && node->type != TYPE_F64) || ++*visits > MOST_VISITS)
        return anything;
    if (node->held)
        return interval_of(node->held, visits);
    if (node->op == OP_CONSTANT)
        return float_value(node, &number) && isfinite(number) ? (struct real_range){number, number}
                                                              : anything;
    if (node->op == OP_S_TO_F && operand(node, 0)->type != TYPE_I1) {
        struct value_range range = operand(node, 0)->range;
        struct real_range x = {(double)range.min, (double)range.max};
        return rounded(x.min, x.max, size_of(x));
    }
    if (node->op == OP_MATH && g_str_equal(node->text, "math.floor")) {
        struct real_range x = interval_of(operand(node, 0), visits);
        return (struct real_range){floor(x.min), floor(x.max)};
    }
    int first = node->op == OP_SELECT;
    if (!node_is(node, IS_ELEMENTWISE) || node->operands.count != first + 2)
        return anything;
    struct real_range a = interval_of(operand(node, first), visits);
    return combined(node->op, a, interval_of(operand(node, first + 1), visits));
}

struct range truncated_range(const struct node *value)
{
    struct real_range x = interval_of(value, &(int){0});
    if (!(size_of(x) < 0x1p62))
        return (struct range){(wide)INT64_MIN * 2, (wide)INT64_MAX * 2};
    return (struct range){(int64_t)x.min, (int64_t)x.max};
}
