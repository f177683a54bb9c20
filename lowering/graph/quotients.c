/* Folds quotients and remainders by constants, which linearize and delinearize an index. A
 * subscript of x is always written x / a % b, unsigned, with shifts and masks for powers of two. */
#include "lowering/graph/fold.h"

static bool is_power_of_two(int64_t value)
{
    return value > 0 && (value & (value - 1)) == 0;
}

int64_t greatest_common_divisor(int64_t a, int64_t b)
{
    while (b != 0) {
        int64_t rest = b == -1 ? 0 : a % b;
        a = b;
        b = rest;
    }
    return ABS(a);
}

static int64_t constant_operand(const struct node *node)
{
    return operand(node, 1)->op == OP_CONSTANT ? MAX(operand(node, 1)->value, 0) : 0;
}

int64_t quotient_divisor(const struct node *node)
{
    if (node->op == OP_DIV_U)
        return constant_operand(node);
    int64_t shift = node->op == OP_SHR_U ? constant_operand(node) : 0;
    return shift > 0 && shift < type_bits(node->type) - 1 ? INT64_C(1) << shift : 0;
}

int64_t remainder_divisor(const struct node *node)
{
    if (node->op == OP_REM_U)
        return constant_operand(node);
    int64_t mask = node->op == OP_AND ? constant_operand(node) : 0;
    return mask > 0 && mask < unknown_range(node->type).max && is_power_of_two(mask + 1) ? mask + 1
                                                                                         : 0;
}

struct node *graph_quotient(struct graph *graph, struct node *dividend, int64_t divisor)
{
    return graph_binary(graph, OP_DIV_U, dividend, graph_constant(graph, dividend->type, divisor));
}

struct node *graph_remainder(struct graph *graph, struct node *dividend, int64_t divisor)
{
    return graph_binary(graph, OP_REM_U, dividend, graph_constant(graph, dividend->type, divisor));
}

/* A sum as high * unit + low. */
struct dividend_parts {
    struct affine high, low;
};

/* Leaves in `low` the terms that are no multiple of `unit`, and the least constant that keeps it
 * from being negative. */
static struct dividend_parts separate(struct graph *graph, struct affine form, int64_t unit)
{
    struct dividend_parts parts = {
        {.terms = NEW(graph->compilation, struct affine_term, form.count + 1)},
        {.terms = NEW(graph->compilation, struct affine_term, form.count + 1)}};
    for (int i = 0; i < form.count; i++) {
        struct affine_term term = form.terms[i];
        if (term.factor % unit == 0)
            parts.high.terms[parts.high.count++] =
                (struct affine_term){term.factor / unit, term.atom};
        else
            parts.low.terms[parts.low.count++] = term;
    }
    wide floor = MAX(-affine_range(parts.low).min, 0);
    wide constant = floor + ((form.constant - floor) % unit + unit) % unit;
    if (constant > INT64_MAX)
        return (struct dividend_parts){.low = form};
    parts.low.constant = (int64_t)constant;
    parts.high.constant = (int64_t)((form.constant - constant) / unit);
    return parts;
}

static bool is_natural(struct affine form, enum type type)
{
    struct range range = affine_range(form);
    return range.min >= 0 && range_fits(range, type);
}

/* (a * k + b) / k is a + b / k, and (a * k + b) % k is b % k. */
static struct node *take_out_multiples(struct graph *graph, enum type type, struct affine form,
                                       int64_t divisor, bool wants_remainder)
{
    struct dividend_parts parts = separate(graph, form, divisor);
    if ((parts.high.count == 0 && parts.high.constant == 0) || !is_natural(parts.low, type))
        return NULL;
    struct node *low = affine_value(graph, type, parts.low);
    if (wants_remainder)
        return graph_remainder(graph, low, divisor);
    return graph_binary(graph, OP_ADD, affine_value(graph, type, parts.high),
                        graph_quotient(graph, low, divisor));
}

/* With b < g, (a * g + b) / (g * k) is a / k, and the remainder is a % k * g + b. */
static struct node *cancel_factor(struct graph *graph, enum type type, struct affine form,
                                  int64_t divisor, bool wants_remainder)
{
    for (int i = 0; i < form.count; i++) {
        int64_t unit = greatest_common_divisor(form.terms[i].factor, divisor);
        if (unit == 1 || unit == divisor)
            continue;
        struct dividend_parts parts = separate(graph, form, unit);
        if (parts.high.count == 0 || affine_range(parts.low).max >= unit)
            continue;
        struct node *high = affine_value(graph, type, parts.high);
        if (!wants_remainder)
            return graph_quotient(graph, high, divisor / unit);
        struct affine_term high_part = {unit, graph_remainder(graph, high, divisor / unit)};
        return graph_binary(graph, OP_ADD, affine_term_value(graph, high_part),
                            affine_value(graph, type, parts.low));
    }
    return NULL;
}

/* A power of two divides the type's modulus, so its multiples drop out even if the sum wraps. */
static struct node *drop_high_bits(struct graph *graph, enum type type, struct affine form,
                                   int64_t divisor)
{
    int bits = __builtin_ctzll((uint64_t)divisor), count = form.count;
    form.count = 0;
    for (int i = 0; i < count; i++) {
        struct affine_term term = form.terms[i];
        if (__builtin_ctzll((uint64_t)term.factor) + term.atom->range.trailing_zeros < bits)
            form.terms[form.count++] = term;
    }
    return form.count < count ? graph_remainder(graph, affine_value(graph, type, form), divisor)
                              : NULL;
}

static struct node *divide_sum(struct graph *graph, struct node *dividend, int64_t divisor,
                               bool wants_remainder)
{
    if (dividend->is_tile_data)
        return NULL;
    enum type type = dividend->type;
    struct affine form = affine_form(graph, dividend);
    struct node *result = NULL;
    if (is_natural(form, type)) {
        result = take_out_multiples(graph, type, form, divisor, wants_remainder);
        if (!result)
            result = cancel_factor(graph, type, form, divisor, wants_remainder);
    }
    if (!result && wants_remainder && is_power_of_two(divisor))
        result = drop_high_bits(graph, type, form, divisor);
    return result;
}

static struct node *as_written(struct graph *graph, enum op op, struct node *a, int64_t b)
{
    struct nodes operands = NODES(a, graph_constant(graph, a->type, b));
    return graph_intern(graph, &(struct node){.op = op, .type = a->type, .operands = operands});
}

static struct node *quotient(struct graph *graph, struct node *dividend, int64_t divisor)
{
    if (divisor == 1)
        return dividend;
    int64_t first = quotient_divisor(dividend), modulus = remainder_divisor(dividend);
    if (first && first <= unknown_range(dividend->type).max / divisor)
        return graph_quotient(graph, operand(dividend, 0), first * divisor);
    if (modulus && modulus % divisor == 0)
        return graph_remainder(graph, graph_quotient(graph, operand(dividend, 0), divisor),
                               modulus / divisor);
    struct node *result = divide_sum(graph, dividend, divisor, false);
    if (result)
        return result;
    return is_power_of_two(divisor)
               ? as_written(graph, OP_SHR_U, dividend, __builtin_ctzll((uint64_t)divisor))
               : as_written(graph, OP_DIV_U, dividend, divisor);
}

static struct node *remainder_of(struct graph *graph, struct node *dividend, int64_t divisor)
{
    struct value_range range = dividend->range;
    if (divisor == 1)
        return graph_constant(graph, dividend->type, 0);
    if (range.min >= 0 && range.min / divisor == range.max / divisor)
        return graph_binary(graph, OP_SUB, dividend,
                            graph_constant(graph, dividend->type, range.min / divisor * divisor));
    int64_t modulus = remainder_divisor(dividend);
    if (modulus && modulus % divisor == 0)
        return graph_remainder(graph, operand(dividend, 0), divisor);
    struct node *result = divide_sum(graph, dividend, divisor, true);
    if (result)
        return result;
    return is_power_of_two(divisor) ? as_written(graph, OP_AND, dividend, divisor - 1)
                                    : as_written(graph, OP_REM_U, dividend, divisor);
}

struct node *fold_division(struct graph *graph, const struct node *pattern)
{
    struct node *a = operand(pattern, 0), *b = operand(pattern, 1);
    enum op op = pattern->op;
    if (a->type == TYPE_I1)
        return NULL;
    if (node_equals(b, op == OP_DIV_S ? 1 : 0) &&
        (op == OP_DIV_S || op == OP_SHR_S || op == OP_SHR_U))
        return a;
    /* Tile data keeps its arithmetic shifts, which saturating packs are made of. */
    if (op == OP_SHR_S)
        return a->range.min >= 0 && !a->is_tile_data ? graph_binary(graph, OP_SHR_U, a, b) : NULL;
    if (op == OP_DIV_S || op == OP_REM_S)
        return a->range.min >= 0 && b->range.min >= 0
                   ? graph_binary(graph, op == OP_DIV_S ? OP_DIV_U : OP_REM_U, a, b)
                   : NULL;
    if (quotient_divisor(pattern))
        return quotient(graph, a, quotient_divisor(pattern));
    return remainder_divisor(pattern) ? remainder_of(graph, a, remainder_divisor(pattern)) : NULL;
}
