/* Constant folding. */
#include "lowering/graph/fold.h"

#include <math.h>

static uint64_t as_unsigned(const struct node *constant)
{
    return (uint64_t)constant->value & UINT64_MAX >> (64 - type_bits(constant->type));
}

static int64_t as_signed(const struct node *constant)
{
    return constant->type == TYPE_I1 ? -constant->value : constant->value;
}

static bool compare_integers(enum int_predicate predicate, const struct node *a,
                             const struct node *b)
{
    bool is_less =
        predicate < I_ULT ? as_signed(a) < as_signed(b) : as_unsigned(a) < as_unsigned(b);
    bool is_equal = a->value == b->value;
    const bool answers[] = {
        [I_EQ] = is_equal,
        [I_NE] = !is_equal,
        [I_SLT] = is_less,
        [I_SLE] = is_less || is_equal,
        [I_SGT] = !is_less && !is_equal,
        [I_SGE] = !is_less,
    };
    return answers[predicate < I_ULT ? predicate : predicate - I_ULT + I_SLT];
}

/* The bits of the result, or -1 for an op that is not folded. */
static wide integer_binary(const struct node *pattern)
{
    const struct node *left = operand(pattern, 0), *right = operand(pattern, 1);
    uint64_t a = as_unsigned(left), b = as_unsigned(right);
    wide sa = as_signed(left), sb = as_signed(right);
    unsigned bits = (unsigned)type_bits(left->type);
    switch (pattern->op) {
    case OP_ADD:
        return a + b;
    case OP_SUB:
        return a - b;
    case OP_MUL:
        return a * b;
    case OP_MULHI_S:
        return (uint64_t)(__extension__((__int128)sa * sb) >> bits);
    case OP_MULHI_U:
        return (uint64_t)(__extension__((unsigned __int128)a * b) >> bits);
    case OP_DIV_S:
        return b ? (uint64_t)(sa / sb) : 0;
    case OP_DIV_U:
        return b ? a / b : 0;
    case OP_REM_S:
        return b ? (uint64_t)(sa % sb) : 0;
    case OP_REM_U:
        return b ? a % b : 0;
    case OP_AND:
        return a & b;
    case OP_OR:
        return a | b;
    case OP_XOR:
        return a ^ b;
    case OP_SHL:
        return b < bits ? a << b : 0;
    case OP_SHR_S:
        return (uint64_t)(sa >> MIN(b, bits - 1));
    case OP_SHR_U:
        return b < bits ? a >> b : 0;
    case OP_MIN_S:
        return sa < sb ? a : b;
    case OP_MIN_U:
        return MIN(a, b);
    case OP_MAX_S:
        return sa > sb ? a : b;
    case OP_MAX_U:
        return MAX(a, b);
    case OP_COMPARE:
        return compare_integers((enum int_predicate)pattern->value, left, right);
    default:
        return -1;
    }
}

static double half_value(uint64_t bits)
{
    int exponent = (int)(bits >> 10 & 31), fraction = (int)(bits & 1023);
    double size = exponent == 0    ? ldexp(fraction, -24)
                  : exponent != 31 ? ldexp(fraction + 1024, exponent - 25)
                  : fraction       ? NAN
                                   : INFINITY;
    return bits >> 15 & 1 ? -size : size;
}

bool float_value(const struct node *node, double *value)
{
    if (node->op != OP_CONSTANT || !type_is_float(node->type) || type_bits(node->type) < 16)
        return false;
    uint32_t word = (uint32_t)node->value << (node->type == TYPE_BF16 ? 16 : 0);
    float single;
    memcpy(&single, &word, sizeof single);
    memcpy(value, &node->value, sizeof *value);
    if (node->type != TYPE_F64)
        *value = node->type == TYPE_F16 ? half_value(as_unsigned(node)) : single;
    return true;
}

struct node *float_constant(struct graph *graph, enum type type, double value)
{
    float single = (float)value;
    uint32_t word;
    int64_t bits;
    memcpy(&word, &single, sizeof word);
    memcpy(&bits, &value, sizeof bits);
    return graph_constant(graph, type, type == TYPE_F32 ? word : bits);
}

/* A double has over twice the bits of a float, so rounding to it first changes no f32 result. NaNs
 * are left to the target, as their bits differ between hosts. */
static struct node *float_result(struct graph *graph, const struct node *pattern)
{
    double a = 0, b = 0, result;
    const struct node *first = operand(pattern, 0);
    if (type_is_float(first->type) ? !float_value(first, &a) : first->type == TYPE_I64)
        return NULL;
    if (pattern->operands.count == 2 && !float_value(operand(pattern, 1), &b))
        return NULL;
    switch (pattern->op) {
    case OP_FADD:
        result = a + b;
        break;
    case OP_FSUB:
        result = a - b;
        break;
    case OP_FMUL:
        result = a * b;
        break;
    case OP_FDIV:
        result = b != 0 ? a / b : NAN;
        break;
    case OP_FMINIMUM:
    case OP_FMINNUM:
        result = a < b || (a == b && signbit(a)) ? a : a >= b ? b : NAN;
        break;
    case OP_FMAXIMUM:
    case OP_FMAXNUM:
        result = a > b || (a == b && !signbit(a)) ? a : a <= b ? b : NAN;
        break;
    case OP_FNEG:
        result = -a;
        break;
    case OP_FEXTEND:
    case OP_FTRUNCATE:
        result = pattern->value ? NAN : a;
        break;
    case OP_S_TO_F:
        result = (double)as_signed(first);
        break;
    case OP_U_TO_F:
        result = (double)as_unsigned(first);
        break;
    default:
        return NULL;
    }
    return isnan(result) ? NULL : float_constant(graph, pattern->type, result);
}

static struct node *compare_floats(struct graph *graph, const struct node *pattern)
{
    enum { LESS = 1, EQUAL = 2, GREATER = 4, UNORDERED = 8 };
    /* By arith.cmpf's predicate, the outcomes for which it is true. */
    static const unsigned char outcomes[] = {0, 2, 4, 6, 1, 3, 5, 7, 10, 12, 14, 9, 11, 13, 8, 15};
    double a, b;
    if (!float_value(operand(pattern, 0), &a) || !float_value(operand(pattern, 1), &b))
        return NULL;
    int outcome = a < b ? LESS : a == b ? EQUAL : a > b ? GREATER : UNORDERED;
    return graph_constant(graph, TYPE_I1, (outcomes[pattern->value & 15] & outcome) != 0);
}

struct node *fold_constants(struct graph *graph, const struct node *pattern)
{
    for (int i = 0; i < pattern->operands.count; i++)
        if (operand(pattern, i)->op != OP_CONSTANT)
            return NULL;
    if (node_is(pattern, IS_INTEGER_BINARY) || pattern->op == OP_COMPARE) {
        wide bits = integer_binary(pattern);
        return bits < 0 ? NULL : graph_constant(graph, pattern->type, (int64_t)(uint64_t)bits);
    }
    switch (pattern->op) {
    case OP_EXTEND_S:
        return graph_constant(graph, pattern->type, as_signed(operand(pattern, 0)));
    case OP_EXTEND_U:
    case OP_TRUNCATE:
    case OP_BITCAST:
        return graph_constant(graph, pattern->type, (int64_t)as_unsigned(operand(pattern, 0)));
    case OP_FCOMPARE:
        return compare_floats(graph, pattern);
    default:
        return pattern->type == TYPE_F32 || pattern->type == TYPE_F64 ? float_result(graph, pattern)
                                                                      : NULL;
    }
}
