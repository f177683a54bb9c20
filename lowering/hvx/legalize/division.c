/* Integer division and remainder on lanes of up to 32 bits, and of 64 by a constant. */
#include "lowering/hvx/lane_ranges.h"
#include "lowering/hvx/legalize/legalize.h"

static MlirValue multiply_high(const struct builder *b, MlirValue x, MlirValue y, bool is_signed)
{
    return each_call(b, is_signed ? "trihex_multiply_high_i32" : "trihex_multiply_high_u32",
                     mlirValueGetType(x), VALUES(x, y));
}

/* Granlund and Montgomery's method, for a signed x and a divisor from 2 to 2^31 - 1. */
static MlirValue divide_by_constant(const struct builder *b, MlirValue x, uint32_t divisor)
{
    int log = (int)g_bit_storage(divisor - 1);
    bool is_power = divisor == 1U << log;
    if (is_power && lane_range(x).min >= 0)
        return ir_binary_with(b, "arith.shrsi", x, log);
    uint64_t magic = ((UINT64_C(1) << (31 + log)) / divisor) + 1;
    MlirValue high = multiply_high(b, x, constant_like(b, x, magic), true);
    MlirValue floor =
        ir_binary_with(b, "arith.shrsi", ir_binary(b, "arith.addi", high, x), log - 1);
    if (lane_range(x).min >= 0)
        return floor;
    return ir_binary(b, "arith.subi", floor, ir_binary_with(b, "arith.shrsi", x, 31));
}

/* One scalar division, placed with the broadcast so that it stays out of loops, gives a reciprocal
 * whose quotient is at most one too small. */
static MlirValue divide_by_scalar(const struct builder *b, MlirValue x, MlirValue scalar,
                                  const struct builder *outside)
{
    int lanes = lane_count(x);
    MlirValue reciprocal = ir_binary(outside, "arith.divui", ir_i32(outside, -1), scalar);
    MlirValue divisor = ir_broadcast(outside, scalar, lanes);
    MlirValue estimate = multiply_high(b, x, ir_broadcast(outside, reciprocal, lanes), false);
    MlirValue rest = ir_binary(b, "arith.subi", x, ir_binary(b, "arith.muli", estimate, divisor));
    return ir_select(b, ir_compare(b, I_ULT, rest, divisor), estimate,
                     ir_binary_with(b, "arith.addi", estimate, 1));
}

/* x / y, or x / |y| if `is_signed`, for an unsigned x. */
static MlirValue divide_magnitudes(const struct builder *b, MlirValue x, MlirValue y,
                                   bool is_signed)
{
    uint64_t bits;
    MlirValue scalar = uniform_scalar(y);
    if (!scalar.ptr && !constant_bits(y, &bits))
        return each_call(b, "trihex_divide_u32", mlirValueGetType(x),
                         VALUES(x, is_signed ? ir_unary(b, "math.absi", y) : y));
    struct builder outside = ir_before(ir_definition(y));
    if (!scalar.ptr)
        scalar = ir_i32(&outside, (int64_t)bits);
    return divide_by_scalar(b, x, is_signed ? ir_unary(&outside, "math.absi", scalar) : scalar,
                            &outside);
}

static MlirValue divide(const struct builder *b, MlirValue x, MlirValue y, bool is_signed)
{
    int64_t divisor = 0;
    constant_integer(y, &divisor);
    if (divisor == 1)
        return x;
    if (divisor > 1 && (is_signed || lane_range(x).min >= 0))
        return divide_by_constant(b, x, (uint32_t)divisor);
    if (divisor > 1 && (divisor & (divisor - 1)) == 0)
        return ir_binary_with(b, "arith.shrui", x, g_bit_storage(divisor - 1));
    if (!is_signed)
        return divide_magnitudes(b, x, y, false);
    MlirValue quotient = divide_magnitudes(b, ir_unary(b, "math.absi", x), y, true);
    MlirValue is_negative = ir_compare_with(b, I_SLT, ir_binary(b, "arith.xori", x, y), 0);
    return ir_select(b, is_negative, ir_binary(b, "arith.subi", constant_like(b, x, 0), quotient),
                     quotient);
}

static MlirValue to_words(const struct builder *b, MlirValue x, bool is_signed)
{
    int64_t number;
    uint64_t bits;
    if (element_type(x) != TYPE_I32 && constant_integer(x, &number) && constant_bits(x, &bits))
        return ir_constant(b, retyped(x, TYPE_I32), is_signed ? (uint64_t)number : bits);
    return ir_resize(b, x, TYPE_I32, is_signed);
}

static MlirValue long_of(const struct builder *b, MlirValue word)
{
    return ir_resize(b, word, TYPE_I64, false);
}

static MlirValue long_product(const struct builder *b, MlirValue word, uint32_t factor)
{
    MlirValue y = constant_like(b, word, factor);
    return join_words(
        b, (struct words){ir_binary(b, "arith.muli", word, y), multiply_high(b, word, y, false)},
        TYPE_I64);
}

static MlirValue multiply_high_long(const struct builder *b, MlirValue value, uint64_t factor)
{
    struct words x = words_of(b, value);
    uint32_t low = (uint32_t)factor, high = (uint32_t)(factor >> 32);
    MlirValue carry = multiply_high(b, x.low, constant_like(b, x.low, low), false);
    struct words first =
        words_of(b, ir_binary(b, "arith.addi", long_product(b, x.high, low), long_of(b, carry)));
    struct words second = words_of(
        b, ir_binary(b, "arith.addi", long_product(b, x.low, high), long_of(b, first.low)));
    MlirValue carries = ir_binary(b, "arith.addi", long_of(b, first.high), long_of(b, second.high));
    return ir_binary(b, "arith.addi", long_product(b, x.high, high), carries);
}

/* Granlund and Montgomery's method again, for an unsigned x and a divisor from 2 to 2^63 - 1. */
static MlirValue divide_long(const struct builder *b, MlirValue x, uint64_t divisor)
{
    int log = 64 - __builtin_clzll(divisor - 1);
    uint64_t excess = (UINT64_C(1) << log) - divisor;
    if (excess == 0)
        return ir_binary_with(b, "arith.shrui", x, log);
    MlirValue high =
        multiply_high_long(b, x, (uint64_t)(((__uint128_t)excess << 64) / divisor) + 1);
    MlirValue half = ir_binary_with(b, "arith.shrui", ir_binary(b, "arith.subi", x, high), 1);
    return ir_binary_with(b, "arith.shrui", ir_binary(b, "arith.addi", high, half), log - 1);
}

static MlirValue expand_long_division(const struct builder *b, MlirOperation op, bool is_signed)
{
    MlirValue x = ir_operand(op, 0), y = ir_operand(op, 1);
    int64_t divisor;
    if (!constant_integer(y, &divisor) || divisor < 2)
        return KEEP;
    MlirValue quotient =
        divide_long(b, is_signed ? ir_unary(b, "math.absi", x) : x, (uint64_t)divisor);
    if (is_signed)
        quotient =
            ir_select(b, ir_compare_with(b, I_SLT, words_of(b, x).high, 0),
                      ir_binary(b, "arith.subi", constant_like(b, x, 0), quotient), quotient);
    if (IS_ANY(op, "arith.divsi", "arith.divui"))
        return quotient;
    return ir_binary(b, "arith.subi", x, ir_binary(b, "arith.muli", quotient, y));
}

MlirValue expand_division(struct compilation *compilation, const struct builder *b,
                          MlirOperation op)
{
    enum type type = element_type(ir_result(op, 0));
    if (!IS_ANY(op, "arith.divsi", "arith.divui", "arith.remsi", "arith.remui"))
        return KEEP;
    bool is_signed = IS_ANY(op, "arith.divsi", "arith.remsi");
    if (type == TYPE_I64)
        return expand_long_division(b, op, is_signed);
    MlirValue x = to_words(b, ir_operand(op, 0), is_signed);
    MlirValue y = to_words(b, ir_operand(op, 1), is_signed);
    MlirValue result = divide(b, x, y, is_signed);
    if (IS_ANY(op, "arith.remsi", "arith.remui"))
        result = ir_binary(b, "arith.subi", x, ir_binary(b, "arith.muli", result, y));
    return ir_resize(b, result, type, is_signed);
}
