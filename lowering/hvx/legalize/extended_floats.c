/* Float add, subtract and multiply from v79 on, where qfloat needs no fix-ups.
 *
 * A qf32 is rounded as an f32 is, but has a wider range of exponents, and remembers enough to round
 * only once on its way to f16. So an op is IEEE if its result is converted at once, which selection
 * does for one that is `exact`:
 *
 *     p = a * b        exact: 1e30 * 1e30 must be infinite before anything is taken from it
 *     h = p * 0.5      may stay qf32, as it cannot overflow
 *     s = sum + h      may stay qf32, as the order of a sum is free */
#include "lowering/hvx/legalize/legalize.h"

#include <math.h>

/* Takes the place of the narrowing cast too, which leaves the addition itself unused. */
static MlirValue add_halves(const struct builder *b, MlirOperation op)
{
    MlirValue x = f16_source(ir_operand(op, 0)), y = f16_source(ir_operand(op, 1));
    MlirType type = mlirValueGetType(x);
    MlirValue sum =
        each_instruction(b, ir_is(op, "arith.subf") ? "vsub.hf" : "vadd.hf", type, VALUES(x, y));
    mlirValueReplaceAllUsesOfWith(ir_result(first_user(op), 0),
                                  each_instruction(b, "vconv.hf.qf16", type, VALUES(sum)));
    return constant_like(b, ir_result(op, 0), 0);
}

static bool has_factor_within(MlirOperation op, float limit)
{
    float factor;
    return ir_is(op, "arith.mulf") && constant_float(ir_operand(op, 1), &factor) &&
           isnormal(factor) && fabsf(factor) <= limit;
}

static bool is_only_summed(MlirValue x)
{
    EACH_USE (use, x) {
        MlirOperation user = mlirOpOperandGetOwner(use);
        if (!(ir_is(user, "arith.addf") && ir_has(user, "no_fixup")) &&
            !(ir_is(user, "arith.select") && is_only_summed(ir_result(user, 0))))
            return false;
    }
    return true;
}

/* In default mode. A square that overflows makes its sum do so too. */
static bool may_stay_qf32(MlirOperation op)
{
    MlirValue result = ir_result(op, 0);
    if (ir_is(op, "arith.mulf") && mlirValueEqual(ir_operand(op, 0), ir_operand(op, 1)) &&
        is_only_summed(result))
        return true;
    return !is_exact(op) && (ir_has(op, "no_fixup") || has_factor_within(op, 1) ||
                             (has_one_use(result) && ir_is(first_user(op), "arith.truncf")));
}

static void clear_flag(MlirOperation op, const char *name)
{
    mlirOperationRemoveAttributeByName(op, mlirStringRefCreateFromCString(name));
}

MlirValue expand_extended(struct compilation *compilation, const struct builder *b,
                          MlirOperation op)
{
    enum math_mode math = compilation->options.math;
    MlirValue x = ir_operand(op, 0), y = ir_operand(op, 1);
    if (is_f16_addition(op))
        return add_halves(b, op);
    if (ir_is(op, "arith.mulf") && as_f16(b, x).ptr && as_f16(b, y).ptr) {
        MlirValue product = ir_value(b, HVX_WIDENING_MULTIPLY, result_type(op, 0),
                                     VALUES(as_f16(b, x), as_f16(b, y)));
        set_flag(ir_definition(product), "qf32");
        return product;
    }
    /* The product of a subnormal keeps only as many bits as that has, unless it is as small. */
    if (math == MATH_STRICT && ir_is(op, "arith.mulf") && !has_factor_within(op, 1))
        return each_call(b, "trihex_multiply_exact", result_type(op, 0), VALUES(x, y));
    if (math == MATH_FAST && !is_exact(op)) {
        set_flag(op, "no_fixup");
        return KEEP;
    }
    if (math == MATH_DEFAULT && may_stay_qf32(op))
        clear_flag(op, "exact");
    else
        set_flag(op, "exact");
    clear_flag(op, "no_fixup"); /* which would say that the result is not NaN */
    return KEEP;
}
