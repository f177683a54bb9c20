/* Ranges of floats that are worked out from integers, as the coordinates of a resampling are. */
#include "lowering/graph/fold.h"

#include <math.h>

enum { MOST_VISITS = 64 };

/* Both ends are NaN if the value may be anything. */
struct interval {
    double least, most;
};

static const struct interval anything = {NAN, NAN};

/* Leaves room for the error of any math mode, on operands up to `size`. */
static struct interval rounded(double least, double most, double size)
{
    double error = size * 0x1p-21;
    return size < 0x1p60 ? (struct interval){least - error, most + error} : anything;
}

static double size_of(struct interval x)
{
    return fmax(fabs(x.least), fabs(x.most));
}

static struct interval product(struct interval a, struct interval b)
{
    double p = a.least * b.least, q = a.least * b.most, r = a.most * b.least, s = a.most * b.most;
    return rounded(fmin(fmin(p, q), fmin(r, s)), fmax(fmax(p, q), fmax(r, s)),
                   size_of(a) * size_of(b));
}

static struct interval combined(enum op op, struct interval a, struct interval b)
{
    if (isnan(a.least) || isnan(b.least))
        return anything;
    switch (op) {
    case OP_FADD:
        return rounded(a.least + b.least, a.most + b.most, size_of(a) + size_of(b));
    case OP_FSUB:
        return rounded(a.least - b.most, a.most - b.least, size_of(a) + size_of(b));
    case OP_FMUL:
        return product(a, b);
    case OP_FMINIMUM:
    case OP_FMINNUM:
        return (struct interval){fmin(a.least, b.least), fmin(a.most, b.most)};
    case OP_FMAXIMUM:
    case OP_FMAXNUM:
        return (struct interval){fmax(a.least, b.least), fmax(a.most, b.most)};
    case OP_SELECT:
        return (struct interval){fmin(a.least, b.least), fmax(a.most, b.most)};
    default:
        return anything;
    }
}

static struct interval interval_of(const struct node *node, int *visits)
{
    double number;
    if ((node->type != TYPE_F32 && node->type != TYPE_F64) || ++*visits > MOST_VISITS)
        return anything;
    if (node->op == OP_CONSTANT)
        return float_value(node, &number) && isfinite(number) ? (struct interval){number, number}
                                                              : anything;
    if (node->op == OP_S_TO_F && operand(node, 0)->type != TYPE_I1) {
        struct facts facts = operand(node, 0)->facts;
        struct interval x = {(double)facts.least, (double)facts.most};
        return rounded(x.least, x.most, size_of(x));
    }
    if (node->op == OP_MATH && g_str_equal(node->text, "math.floor")) {
        struct interval x = interval_of(operand(node, 0), visits);
        return (struct interval){floor(x.least), floor(x.most)};
    }
    int first = node->op == OP_SELECT;
    if (!node_is(node, IS_ELEMENTWISE) || node->operands.count != first + 2)
        return anything;
    struct interval a = interval_of(operand(node, first), visits);
    return combined(node->op, a, interval_of(operand(node, first + 1), visits));
}

struct range truncated_range(const struct node *value)
{
    struct interval x = interval_of(value, &(int){0});
    if (!(size_of(x) < 0x1p62))
        return (struct range){(wide)INT64_MIN * 2, (wide)INT64_MAX * 2};
    return (struct range){(int64_t)x.least, (int64_t)x.most};
}
