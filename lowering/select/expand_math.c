/* Math ops as calls to kernels-rt, which LLVM inlines. */
#include "lowering/select/expand.h"
#include "lowering/select/functions.h"

#include <string.h>

static const struct math_function functions[] = {
    {"hvx.reciprocal", "reciprocal", UNBOUNDED},
    {"hvx.sigmoid", "sigmoid", 1},
    {"math.cos", "cos", 1},
    {"math.erf", "erf", 1},
    {"math.exp", "exp", UNBOUNDED},
    {"math.exp2", "exp2", UNBOUNDED},
    {"math.expm1", "expm1", UNBOUNDED},
    {"math.log", "log", UNBOUNDED},
    {"math.log1p", "log1p", UNBOUNDED},
    {"math.log2", "log2", UNBOUNDED},
    {"math.powf", "pow", UNBOUNDED},
    {"math.rsqrt", "rsqrt", UNBOUNDED},
    {"math.sin", "sin", 1},
    {"math.sqrt", "sqrt", UNBOUNDED},
    {"math.tanh", "tanh", 1},
};

/* These have one form, for every operand and mode. */
static const struct {
    const char *op, *stem;
    bool is_exact;
} single_forms[] = {
    {"arith.divf", "divide_exact", true},
    {"math.sqrt", "sqrt_exact", true},
};

const struct math_function *math_function_of(MlirOperation op)
{
    for (size_t i = 0; i < G_N_ELEMENTS(functions); i++)
        if (ir_is(op, functions[i].op))
            return is_approximate(op) ? &functions[i] : NULL;
    return NULL;
}

static MlirValue call_math(struct compilation *compilation, const struct builder *b,
                           MlirOperation op, const char *stem, const char *form)
{
    MlirValue operands[2];
    int count = (int)mlirOperationGetNumOperands(op);
    for (int i = 0; i < count; i++)
        operands[i] = ir_operand(op, i);
    MlirValue result =
        each_call(b, compilation_format(compilation, "trihex_%s%s", stem, form),
                  mlirValueGetType(ir_result(op, 0)), (struct values){count, operands});
    if (!is_rounding(op))
        set_flag(ir_definition(result), "has_pair_form");
    return result;
}

static const char *single_form_of(MlirOperation op)
{
    for (size_t i = 0; i < G_N_ELEMENTS(single_forms); i++)
        if (ir_is(op, single_forms[i].op) && (single_forms[i].is_exact || !is_exact(op)))
            return single_forms[i].stem;
    return NULL;
}

MlirValue expand_math(struct compilation *compilation, const struct builder *b, MlirOperation op)
{
    if (element_type(ir_result(op, 0)) != TYPE_F32 || !has_qfloat(compilation))
        return KEEP;
    if (is_rounding(op))
        return call_math(compilation, b, op, ir_name(op).data + strlen("math."), "");
    const struct math_function *function = math_function_of(op);
    if (!function) {
        const char *stem = single_form_of(op);
        return stem ? call_math(compilation, b, op, stem, "") : KEEP;
    }
    bool is_fast = compilation->options.math == MATH_FAST;
    if (!is_fast && !ir_has(op, "unrepaired"))
        return call_math(compilation, b, op, function->stem, "");
    MlirValue result = call_math(compilation, b, op, function->stem, is_fast ? "_fast" : "_finite");
    set_flag(ir_definition(result), "inexact");
    set_flag(ir_definition(result), "never_nan");
    return result;
}
