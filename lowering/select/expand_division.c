/* Integer division and remainder on lanes of up to 32 bits. */
#include "lowering/select/expand.h"
#include "lowering/select/ranges.h"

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
    if (is_power && range_of(x).least >= 0)
        return binary_with(b, "arith.shrsi", x, log);
    uint64_t magic = ((UINT64_C(1) << (31 + log)) / divisor) + 1;
    MlirValue high = multiply_high(b, x, constant_like(b, x, magic), true);
    MlirValue floor = binary_with(b, "arith.shrsi", binary(b, "arith.addi", high, x), log - 1);
    if (range_of(x).least >= 0)
        return floor;
    return binary(b, "arith.subi", floor, binary_with(b, "arith.shrsi", x, 31));
}

/* One scalar division, placed with the broadcast so that it stays out of loops, gives a reciprocal
 * whose quotient is at most one too small. */
static MlirValue divide_by_scalar(const struct builder *b, MlirValue x, MlirValue scalar,
                                  const struct builder *outside)
{
    int lanes = lane_count(x);
    MlirValue reciprocal = binary(outside, "arith.divui", ir_i32(outside, -1), scalar);
    MlirValue divisor = broadcast(outside, scalar, lanes);
    MlirValue estimate = multiply_high(b, x, broadcast(outside, reciprocal, lanes), false);
    MlirValue rest = binary(b, "arith.subi", x, binary(b, "arith.muli", estimate, divisor));
    return choose(b, compare(b, I_ULT, rest, divisor), estimate,
                  binary_with(b, "arith.addi", estimate, 1));
}

/* x / y, or x / |y| if `is_signed`, for an unsigned x. */
static MlirValue divide_magnitudes(const struct builder *b, MlirValue x, MlirValue y,
                                   bool is_signed)
{
    uint64_t bits;
    MlirValue scalar = uniform_scalar(y);
    if (!scalar.ptr && !constant_bits(y, &bits))
        return each_call(b, "trihex_divide_u32", mlirValueGetType(x),
                         VALUES(x, is_signed ? unary(b, "math.absi", y) : y));
    struct builder outside = ir_before(ir_definition(y));
    if (!scalar.ptr)
        scalar = ir_i32(&outside, (int64_t)bits);
    return divide_by_scalar(b, x, is_signed ? unary(&outside, "math.absi", scalar) : scalar,
                            &outside);
}

static MlirValue divide(const struct builder *b, MlirValue x, MlirValue y, bool is_signed)
{
    int64_t divisor = 0;
    constant_integer(y, &divisor);
    if (divisor == 1)
        return x;
    if (divisor > 1 && (is_signed || range_of(x).least >= 0))
        return divide_by_constant(b, x, (uint32_t)divisor);
    if (divisor > 1 && (divisor & (divisor - 1)) == 0)
        return binary_with(b, "arith.shrui", x, g_bit_storage(divisor - 1));
    if (!is_signed)
        return divide_magnitudes(b, x, y, false);
    MlirValue quotient = divide_magnitudes(b, unary(b, "math.absi", x), y, true);
    MlirValue is_negative = compare_with(b, I_SLT, binary(b, "arith.xori", x, y), 0);
    return choose(b, is_negative, binary(b, "arith.subi", constant_like(b, x, 0), quotient),
                  quotient);
}

static MlirValue to_words(const struct builder *b, MlirValue x, bool is_signed)
{
    int64_t number;
    uint64_t bits;
    if (element_type(x) != TYPE_I32 && constant_integer(x, &number) && constant_bits(x, &bits))
        return ir_constant(b, shaped_like(b, x, TYPE_I32), is_signed ? (uint64_t)number : bits);
    return resize(b, x, TYPE_I32, is_signed);
}

MlirValue expand_division(struct compilation *compilation, const struct builder *b,
                          MlirOperation op)
{
    (void)compilation;
    enum type type = element_type(ir_result(op, 0));
    if (!IS_ANY(op, "arith.divsi", "arith.divui", "arith.remsi", "arith.remui") || type == TYPE_I64)
        return KEEP;
    bool is_signed = IS_ANY(op, "arith.divsi", "arith.remsi");
    MlirValue x = to_words(b, ir_operand(op, 0), is_signed);
    MlirValue y = to_words(b, ir_operand(op, 1), is_signed);
    MlirValue result = divide(b, x, y, is_signed);
    if (IS_ANY(op, "arith.remsi", "arith.remui"))
        result = binary(b, "arith.subi", x, binary(b, "arith.muli", result, y));
    return resize(b, result, type, is_signed);
}
