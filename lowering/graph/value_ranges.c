/* Computes the value range, the trailing zeros and the nsw flag of each integer value. */
#include "lowering/graph/fold.h"

struct value_range unknown_range(enum type type)
{
    if (type == TYPE_NONE || type_is_float(type))
        return (struct value_range){INT64_MIN, INT64_MAX, 0, false};
    if (type == TYPE_I1)
        return (struct value_range){0, 1, 0, false};
    int64_t max = (int64_t)(UINT64_MAX >> (65 - type_bits(type)));
    return (struct value_range){~max, max, 0, false};
}

static struct range range_of(const struct node *node)
{
    return (struct range){node->range.min, node->range.max};
}

static struct range range_as_unsigned(const struct node *node)
{
    wide modulus = (wide)1 << type_bits(node->type);
    if (node->range.min >= 0)
        return range_of(node);
    if (node->range.max < 0)
        return (struct range){node->range.min + modulus, node->range.max + modulus};
    return (struct range){0, modulus - 1};
}

/* A divisor of zero gives some value, which no one may rely on, so it is left out. */
static struct range quotient(struct range a, struct range b)
{
    if (b.min < 0) {
        wide size = MAX(-a.min, a.max);
        return (struct range){-size, size};
    }
    wide small = MAX(b.min, 1), large = MAX(b.max, 1);
    return (struct range){a.min / (a.min < 0 ? small : large), a.max / (a.max < 0 ? large : small)};
}

static struct range remainder_range(struct range a, struct range b)
{
    wide max = MAX(MAX(-b.min, b.max) - 1, 0);
    return (struct range){MAX(MIN(a.min, 0), -max), MIN(MAX(a.max, 0), max)};
}

static struct range bitwise(enum op op, struct range a, struct range b)
{
    if (op == OP_AND && (a.min >= 0 || b.min >= 0))
        return range_and(a, b);
    struct range both = range_hull(a, b);
    wide bound = 1;
    while (bound <= both.max || -bound > both.min)
        bound *= 2;
    return (struct range){both.min < 0 ? -bound : 0, bound - 1};
}

static struct range shifted(const struct node *node, struct range a, struct range amount)
{
    if (amount.min < 0 || amount.max >= MIN(type_bits(node->type), 63))
        return signed_range(65);
    if (node->op == OP_SHL)
        return range_product(a, (struct range){(wide)1 << amount.min, (wide)1 << amount.max});
    return range_hull((struct range){a.min >> amount.min, a.max >> amount.min},
                      (struct range){a.min >> amount.max, a.max >> amount.max});
}

static struct range binary_range(const struct node *node)
{
    struct range a = range_of(operand(node, 0)), b = range_of(operand(node, 1));
    struct range ua = range_as_unsigned(operand(node, 0)), ub = range_as_unsigned(operand(node, 1));
    switch (node->op) {
    case OP_ADD:
        return range_sum(a, b);
    case OP_SUB:
        return range_difference(a, b);
    case OP_MUL:
        return range_product(a, b);
    case OP_DIV_S:
        return quotient(a, b);
    case OP_DIV_U:
        return quotient(ua, ub);
    case OP_REM_S:
        return remainder_range(a, b);
    case OP_REM_U:
        return remainder_range(ua, ub);
    case OP_SHL:
    case OP_SHR_S:
        return shifted(node, a, b);
    case OP_SHR_U:
        return shifted(node, ua, b);
    case OP_MIN_S:
        return range_min(a, b);
    case OP_MAX_S:
        return range_max(a, b);
    case OP_MIN_U:
        return range_min(ua, ub);
    case OP_MAX_U:
        return range_max(ua, ub);
    case OP_MULHI_S:
        return signed_range(type_bits(node->type));
    case OP_MULHI_U:
        return (struct range){0, MIN(ua.max, ub.max)};
    case OP_AND:
    case OP_OR:
    case OP_XOR:
        return bitwise(node->op, a, b);
    default:
        return signed_range(65);
    }
}

static struct range magnitude(struct range a)
{
    return (struct range){MAX(MAX(a.min, -a.max), 0), MAX(-a.min, a.max)};
}

static struct range exact_range(const struct node *node)
{
    if (node_is(node, IS_INTEGER_BINARY))
        return binary_range(node);
    switch (node->op) {
    case OP_CONSTANT:
        return (struct range){node->value, node->value};
    case OP_IOTA:
        return (struct range){0, node->axis->capacity - 1};
    case OP_ROW_BEGIN:
    case OP_PROGRAM_ID:
        return (struct range){0, INT32_MAX - 1};
    case OP_ROW_END:
    case OP_NUM_PROGRAMS:
        return (struct range){1, INT32_MAX};
    case OP_SELECT:
        return range_hull(range_of(operand(node, 1)), range_of(operand(node, 2)));
    case OP_EXTEND_S:
        return operand(node, 0)->type == TYPE_I1 ? (struct range){-1, 0}
                                                 : range_of(operand(node, 0));
    case OP_EXTEND_U:
        return range_as_unsigned(operand(node, 0));
    case OP_F_TO_S:
        return truncated_range(operand(node, 0));
    case OP_MATH:
        return g_str_equal(node->text, "math.absi") ? magnitude(range_of(operand(node, 0)))
                                                    : signed_range(65);
    case OP_TRUNCATE:
    case OP_EXTRACT:
        return range_of(operand(node, 0));
    default:
        return signed_range(65);
    }
}

static int trailing_zeros(const struct node *node)
{
    int count = node->operands.count;
    int a = count > 0 ? operand(node, 0)->range.trailing_zeros : 0;
    int b = count > 1 ? operand(node, 1)->range.trailing_zeros : 0;
    switch (node->op) {
    case OP_CONSTANT:
        return node->value ? __builtin_ctzll((uint64_t)node->value) : 64;
    case OP_MUL:
        return a + b;
    case OP_SHL:
        return operand(node, 1)->op == OP_CONSTANT ? a + (int)(operand(node, 1)->value & 63) : a;
    case OP_AND:
        return MAX(a, b);
    case OP_SELECT:
        return MIN(b, operand(node, 2)->range.trailing_zeros);
    case OP_EXTEND_S:
    case OP_EXTEND_U:
    case OP_TRUNCATE:
    case OP_EXTRACT:
        return a;
    case OP_ADD:
    case OP_SUB:
    case OP_OR:
    case OP_XOR:
    case OP_REM_S:
    case OP_REM_U:
    case OP_MIN_S:
    case OP_MIN_U:
    case OP_MAX_S:
    case OP_MAX_U:
        return MIN(a, b);
    default:
        return 0;
    }
}

void compute_value_range(struct node *node)
{
    if (node->op == OP_ASSUME)
        return;
    node->range = unknown_range(node->type);
    if (node->type == TYPE_NONE || type_is_float(node->type))
        return;
    /* Signed ops read an i1 as 0 or -1, but its range is kept as 0 or 1. */
    if (node->type == TYPE_I1 && node->op != OP_CONSTANT)
        return;
    struct range range = exact_range(node);
    if (range.min >= node->range.min && range.max <= node->range.max)
        node->range = (struct value_range){(int64_t)range.min, (int64_t)range.max, 0, true};
    node->range.trailing_zeros = MIN(trailing_zeros(node), type_bits(node->type));
}
