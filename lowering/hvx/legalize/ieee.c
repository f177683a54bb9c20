/* IEEE add, subtract and multiply. An op that speculation has marked `finite` takes a short form,
 * which leaves infinity, NaN and overflow to the guards, and may flush subnormals. */
#include "lowering/hvx/legalize/legalize.h"

#include <float.h>
#include <math.h>

#define F32_FRACTION 0x007fffffU
#define F32_BINADE 0x00800000U

enum { SHORT_BITS = 7, MOST_EXPONENT = 44 };

/* Takes the place of the narrowing cast too, which leaves the addition itself unused. */
static MlirValue add_f16(const struct builder *b, MlirOperation op)
{
    MlirValue x = f16_source(ir_operand(op, 0)), y = f16_source(ir_operand(op, 1));
    if (ir_is(op, "arith.subf"))
        y = ir_unary(b, "arith.negf", y);
    MlirValue sum = each_call(b, "trihex_add_f16_finite", mlirValueGetType(x), VALUES(x, y));
    mlirValueReplaceAllUsesOfWith(ir_result(first_user(op), 0), sum);
    return constant_like(b, ir_result(op, 0), 0);
}

/* Zero where x * factor would be subnormal, or x is. */
static MlirValue flush_product(const struct builder *b, MlirValue x, float factor,
                               MlirValue product)
{
    double min = fmax(FLT_MIN / (double)fabsf(factor), FLT_MIN);
    uint32_t least_bits = float_bits((float)min) + ((float)min < min);
    MlirValue doubled = ir_binary(b, "arith.addi", x, x);
    return ir_select(b, ir_compare_with(b, I_UGT, doubled, 2 * least_bits - 1), product,
                     constant_like(b, x, 0));
}

/* By a factor that is a small odd number times a power of two, or KEEP. The significand times that
 * number fits a word, so converting it to a float rounds it; the rest only moves the exponent. */
static MlirValue multiply_by_short(const struct builder *b, MlirValue x, float factor,
                                   bool is_truncated)
{
    uint32_t significand = (float_bits(factor) & F32_FRACTION) | F32_BINADE;
    uint32_t odd = significand >> __builtin_ctz(significand);
    if (!isnormal(factor) || odd >> SHORT_BITS || abs(ilogbf(factor)) > MOST_EXPONENT)
        return KEEP;
    uint32_t scale = float_bits(factor / (float)odd) - F32_ONE;
    MlirValue bits = as_bits(b, x), product = ir_binary_with(b, "arith.addi", bits, scale);
    if (odd > 1) {
        MlirValue fraction = ir_binary_with(b, "arith.andi", bits, F32_FRACTION);
        MlirValue wide =
            ir_binary_with(b, "arith.addi", ir_binary_with(b, "arith.muli", fraction, odd),
                           (uint64_t)odd * F32_BINADE);
        MlirValue exponent =
            ir_binary_with(b, "arith.addi", ir_binary(b, "arith.subi", bits, fraction),
                           scale - float_bits(0x1p23F));
        product = ir_binary(b, "arith.addi", as_bits(b, ir_cast(b, "arith.sitofp", wide, TYPE_F32)),
                            exponent);
    }
    /* Zero has become the factor times 2^-127, which is as good if its fraction is to be cut. */
    return as_float(
        b, is_truncated && fabsf(factor) >= 1 ? product : flush_product(b, bits, factor, product));
}

static MlirValue expand_finite(const struct builder *b, MlirOperation op)
{
    MlirValue x = ir_operand(op, 0), y = ir_operand(op, 1);
    float factor;
    if (is_f16_addition(op))
        return add_f16(b, op);
    MlirValue result = ir_is(op, "arith.mulf") && constant_float(y, &factor)
                           ? multiply_by_short(b, x, factor, ir_has(op, "is_truncated"))
                           : KEEP;
    const char *name = ir_is(op, "arith.mulf")   ? "trihex_multiply_exact_finite"
                       : ir_is(op, "arith.addf") ? "trihex_add_exact_finite"
                                                 : "trihex_subtract_exact_finite";
    if (!result.ptr)
        result = each_call(b, name, mlirValueGetType(x), VALUES(x, y));
    set_flag(ir_definition(result), "never_nan");
    return result;
}

MlirValue expand_ieee(struct compilation *compilation, const struct builder *b, MlirOperation op)
{
    if (ir_has(op, "finite"))
        return expand_finite(b, op);
    MlirValue y = ir_operand(op, 1);
    if (ir_is(op, "arith.subf"))
        y = ir_unary(b, "arith.negf", y);
    return each_call(b, ir_is(op, "arith.mulf") ? "trihex_multiply_exact" : "trihex_add_exact",
                     mlirValueGetType(y), VALUES(ir_operand(op, 0), y));
}
