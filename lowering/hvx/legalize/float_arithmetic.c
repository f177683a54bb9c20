/* Float add, subtract and multiply, as qfloat with or without Inf/NaN fix-ups; and ops on the sign.
 */
#include "lowering/hvx/legalize/legalize.h"

#include <math.h>

static MlirValue widened_f16(MlirValue x)
{
    return f16_source(x).ptr && !ir_has(ir_definition(x), "qf32") ? f16_source(x) : KEEP;
}

MlirValue as_f16(const struct builder *b, MlirValue x)
{
    float number;
    if (!constant_float(x, &number))
        return widened_f16(x);
    uint32_t bits = float_bits(number);
    if (fabsf(number) < 0x1p-14F || fabsf(number) > 65504 || isnan(number) || bits & 0x1fff)
        return KEEP;
    uint32_t magnitude = ((bits & F32_MAGNITUDE) >> 13) - ((127 - 15) << 10);
    return ir_constant(b, retyped(x, TYPE_F16), (bits >> 31 << 15) | magnitude);
}

static MlirValue in_qf32(MlirValue x)
{
    set_flag(ir_definition(x), "qf32");
    set_flag(ir_definition(x), "never_nan");
    return x;
}

static bool is_addition(MlirOperation op)
{
    return IS_ANY(op, "arith.addf", "arith.subf");
}

/* A term that a multiply has widened is up to 1 ULP off. That is lost in the error of a longer sum,
 * or when two f16 terms give an f16; but it would double the error of a lone addition. */
static bool hides_widening(const struct builder *b, MlirOperation op)
{
    MlirValue x = ir_operand(op, 0), y = ir_operand(op, 1);
    if (mlirValueIsABlockArgument(x) || mlirValueIsABlockArgument(y) ||
        is_addition(ir_definition(x)) || is_addition(ir_definition(y)))
        return true;
    EACH_USE (use, ir_result(op, 0)) {
        MlirOperation user = mlirOpOperandGetOwner(use);
        bool gives_f16 = ir_is(user, "arith.truncf") && as_f16(b, x).ptr && as_f16(b, y).ptr;
        if (!gives_f16 && !is_addition(user) && !ir_is(user, HVX_GUARD))
            return false;
    }
    return true;
}

/* Next to bare arithmetic, a widening multiply stands in for the exact cast from f16. */
static MlirValue fuse_widening(const struct builder *b, MlirOperation op)
{
    MlirType type = result_type(op, 0);
    if (ir_has(op, "has_minus_inf_operand"))
        return KEEP;
    bool is_product = ir_is(op, "arith.mulf");
    if (is_product) {
        MlirValue x = as_f16(b, ir_operand(op, 0));
        MlirValue y = as_f16(b, ir_operand(op, 1));
        if (x.ptr && y.ptr)
            return in_qf32(ir_value(b, HVX_WIDENING_MULTIPLY, type, VALUES(x, y)));
    }
    if (!widened_f16(ir_operand(op, 0)).ptr && !widened_f16(ir_operand(op, 1)).ptr)
        return KEEP;
    /* A multiply takes no qf32, and would add the error of converting one to its own. */
    bool is_exact_cast = is_product || !hides_widening(b, op);
    MlirValue fused = KEEP;
    for (int i = 0; i < 2; i++) {
        MlirValue half = widened_f16(ir_operand(op, i));
        if (!half.ptr || (is_exact_cast && ir_has(ir_definition(ir_operand(op, i)), "finite")))
            continue;
        if (!fused.ptr)
            fused = no_fixup(b, op_name(op), ir_operand(op, 0), ir_operand(op, 1));
        struct builder before = ir_before(ir_definition(fused));
        MlirValue wide = ir_cast(&before, "arith.extf", half, TYPE_F32);
        if (is_exact_cast)
            set_flag(ir_definition(wide), "finite");
        mlirOperationSetOperand(ir_definition(fused), i, is_exact_cast ? wide : in_qf32(wide));
    }
    return fused;
}

/* A finite constant leaves fewer cases to fix up. */
static MlirValue fix_up_with_constant(const struct builder *b, MlirOperation op)
{
    MlirValue x = ir_operand(op, 0);
    float number;
    if (!constant_float(ir_operand(op, 1), &number) || !isnormal(number))
        return KEEP;
    MlirType type = mlirValueGetType(x);
    if (!ir_is(op, "arith.mulf")) {
        MlirValue term =
            constant_like(b, x, float_bits(ir_is(op, "arith.subf") ? -number : number));
        return each_call(b, "trihex_add_finite_fixed_up", type, VALUES(x, term));
    }
    MlirValue product = each_call(b, "trihex_multiply_positive_fixed_up", type,
                                  VALUES(x, constant_like(b, x, float_bits(fabsf(number)))));
    return number < 0 ? ir_unary(b, "arith.negf", product) : product;
}

static MlirValue expand_operation(struct compilation *compilation, const struct builder *b,
                                  MlirOperation op)
{
    if (has_extended_qfloat(compilation))
        return expand_extended(compilation, b, op);
    if (is_exact(op) || !has_qfloat(compilation))
        return expand_ieee(compilation, b, op);
    if (ir_has(op, "no_fixup") || compilation->options.math == MATH_FAST) {
        set_flag(op, "no_fixup");
        return fuse_widening(b, op);
    }
    MlirValue fixed = fix_up_with_constant(b, op);
    if (fixed.ptr)
        return fixed;
    MlirValue y = ir_operand(op, 1);
    if (ir_is(op, "arith.subf"))
        y = ir_unary(b, "arith.negf", y);
    const char *name = ir_is(op, "arith.mulf") ? "trihex_multiply_fixed_up" : "trihex_add_fixed_up";
    return each_call(b, name, mlirValueGetType(y), VALUES(ir_operand(op, 0), y));
}

static MlirValue expand_sign_op(const struct builder *b, MlirOperation op)
{
    enum type type = element_type(ir_result(op, 0));
    uint64_t sign = UINT64_C(1) << (type_bits(type) - 1);
    MlirValue bits = as_bits(b, ir_operand(op, 0));
    bits = ir_is(op, "arith.negf") ? ir_binary_with(b, "arith.xori", bits, sign)
                                   : ir_binary_with(b, "arith.andi", bits, sign - 1);
    if (ir_is(op, "math.copysign"))
        bits = ir_binary(b, "arith.ori", bits,
                         ir_binary_with(b, "arith.andi", as_bits(b, ir_operand(op, 1)), sign));
    return ir_cast(b, "arith.bitcast", bits, type);
}

MlirValue expand_float_arithmetic(struct compilation *compilation, const struct builder *b,
                                  MlirOperation op)
{
    bool is_f32 = element_type(ir_result(op, 0)) == TYPE_F32;
    if (IS_ANY(op, "math.absf", "math.copysign") || (ir_is(op, "arith.negf") && !is_f32))
        return expand_sign_op(b, op);
    if (is_f32 && IS_ANY(op, "arith.addf", "arith.subf", "arith.mulf"))
        return expand_operation(compilation, b, op);
    return KEEP;
}
