/* Math ops as calls to kernels-rt, which LLVM inlines. */
#include "lowering/hvx/legalize/legalize.h"

static MlirValue call_math(struct compilation *compilation, const struct builder *b,
                           MlirOperation op, const char *stem, const char *form)
{
    MlirValue result = each_call(b, compilation_format(compilation, "trihex_%s%s", stem, form),
                                 result_type(op, 0), operands_of(compilation, op));
    if (!is_rounding(op))
        set_flag(ir_definition(result), "has_pair_form");
    return result;
}

/* x * sigmoid(y) is the quotient x / (1 + exp(-y)), and need be no more accurate than that. */
static const char *routine_for(MlirOperation op, const struct math_function *function)
{
    bool is_factor = ir_is(op, HVX_SIGMOID) && has_one_use(ir_result(op, 0)) &&
                     ir_is(first_user(op), "arith.mulf");
    return is_factor ? "quick_sigmoid" : function->routine;
}

MlirValue expand_math(struct compilation *compilation, const struct builder *b, MlirOperation op)
{
    if (element_type(ir_result(op, 0)) != TYPE_F32 || !has_qfloat(compilation))
        return KEEP;
    if (is_rounding(op))
        return call_math(compilation, b, op, math_function_named(op_name(op))->routine, "");
    const struct math_function *soft =
        math_function_named(ir_is(op, RT_EXTERN) ? attribute_text(op, "symbol") : op_name(op));
    if (soft->kind == MATH_IN_SOFT && compilation->options.math != MATH_STRICT)
        return each_call(b, compilation_format(compilation, "trihex_%s_soft", soft->routine),
                         result_type(op, 0), operands_of(compilation, op));
    const struct math_function *function = math_function_of(op);
    if (!function && IS_ANY(op, "arith.divf", "math.sqrt"))
        return call_math(compilation, b, op, ir_is(op, "math.sqrt") ? "sqrt" : "divide", "_exact");
    if (!function)
        return KEEP;
    bool is_fast = compilation->options.math == MATH_FAST;
    if (!is_fast && !ir_has(op, "no_fixup"))
        return call_math(compilation, b, op, routine_for(op, function), "");
    MlirValue result =
        call_math(compilation, b, op, routine_for(op, function), is_fast ? "_fast" : "_finite");
    set_flag(ir_definition(result), "inexact");
    set_flag(ir_definition(result), "never_nan");
    return result;
}
