/* Makes a function of each kind of scalar op that takes many steps. */
#include "lowering/select/passes.h"

static bool takes_many_steps(MlirOperation op)
{
    uint64_t bits;
    if (IS_ANY(op, "arith.divsi", "arith.divui", "arith.remsi", "arith.remui"))
        return !constant_bits(ir_operand(op, 1), &bits);
    if (IS_ANY(op, "arith.mulf", "arith.muli"))
        return type_bits(element_type(ir_result(op, 0))) == 64;
    if (IS_ANY(op, "arith.divf", "arith.maximumf", "arith.minimumf", "math.rsqrt"))
        return true;
    return IS_ANY(op, "arith.extf", "arith.truncf", "arith.sitofp", "arith.uitofp", "arith.fptosi",
                  "arith.fptoui") &&
           (is_narrow_float(element_type(ir_operand(op, 0))) ||
            is_narrow_float(element_type(ir_result(op, 0))) || ir_has(op, "roundingmode"));
}

/* Narrow floats cross a call as integers. */
static MlirType passed_type(const struct builder *b, MlirValue value)
{
    enum type type = element_type(value);
    return ir_scalar_type(b, is_narrow_float(type) ? type_integer(type_bits(type)) : type);
}

static MlirValue as_passed(const struct builder *b, MlirValue value)
{
    return is_narrow_float(element_type(value)) ? as_bits(b, value) : value;
}

static void define_like(struct compilation *compilation, MlirOperation op, const char *name)
{
    struct builder outer = ir_before(op);
    MlirType input = passed_type(&outer, ir_operand(op, 0));
    struct types inputs = {(int)mlirOperationGetNumOperands(op), (MlirType[]){input, input}};
    struct builder b = ir_inside(&outer, ir_block(&outer, inputs));
    MlirOperation copy = mlirOperationClone(op);
    for (int i = 0; i < inputs.count; i++)
        mlirOperationSetOperand(copy, i,
                                cast(&b, "arith.bitcast", mlirBlockGetArgument(b.block, i),
                                     element_type(ir_operand(op, i))));
    mlirBlockAppendOwnedOperation(b.block, copy);
    define_function(compilation, &b, name, VALUES(as_passed(&b, ir_result(copy, 0))));
}

static void outline_op(struct compilation *compilation, MlirOperation op)
{
    if (has_vectors(op) || !takes_many_steps(op))
        return;
    struct builder b = ir_before(op);
    MlirValue result = ir_result(op, 0), operands[2];
    g_autofree char *name =
        g_strdup_printf("%s.%s.%s.%d", ir_name(op).data, type_name(element_type(ir_operand(op, 0))),
                        type_name(element_type(result)), (int)ir_int(op, "roundingmode", 0));
    if (!is_declared(compilation->module, ir_text_attribute(&b, name)))
        define_like(compilation, op, name);
    struct values inputs = {(int)mlirOperationGetNumOperands(op), operands};
    for (int i = 0; i < inputs.count; i++)
        operands[i] = as_passed(&b, ir_operand(op, i));
    MlirValue given = call_function(compilation, &b, name, passed_type(&b, result), inputs);
    ir_replace(op, VALUES(cast(&b, "arith.bitcast", given, element_type(result))));
}

void outline_long_ops(struct compilation *compilation, MlirOperation function)
{
    if (compilation->options.thrift != THRIFT_NONE && is_row_function(function))
        visit_ops(compilation, function, outline_op);
}
