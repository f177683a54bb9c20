/* Queries on the ops and values of the vector stage. */
#include "lowering/hvx/vector_ops.h"

#include <string.h>

bool is_rounding(MlirOperation op)
{
    return op.ptr && math_function_named(op_name(op))->kind == MATH_ROUNDS;
}

bool is_exact(MlirOperation op)
{
    return ir_has(op, "exact");
}

bool is_approximate(MlirOperation op)
{
    return is_f32_vector(ir_result(op, 0)) && !is_exact(op);
}

const struct math_function *math_function_of(MlirOperation op)
{
    const struct math_function *function = math_function_named(op_name(op));
    return function->kind == MATH_IN_QFLOAT && function->routine && is_approximate(op) ? function
                                                                                       : NULL;
}

void put_constant_last(MlirOperation op)
{
    uint64_t bits;
    MlirValue first = ir_operand(op, 0);
    if (constant_bits(first, &bits)) {
        mlirOperationSetOperand(op, 0, ir_operand(op, 1));
        mlirOperationSetOperand(op, 1, first);
    }
}

bool is_f32_vector(MlirValue value)
{
    return lane_count(value) && element_type(value) == TYPE_F32;
}

int lane_count(MlirValue value)
{
    MlirType type = mlirValueGetType(value);
    return mlirTypeIsAVector(type) ? (int)mlirShapedTypeGetDimSize(type, 0) : 0;
}

bool has_vectors(MlirOperation op)
{
    for (int i = 0; i < result_count(op); i++)
        if (lane_count(ir_result(op, i)))
            return true;
    for (int i = 0; i < operand_count(op); i++)
        if (lane_count(ir_operand(op, i)))
            return true;
    return false;
}

MlirValue uniform_scalar(MlirValue value)
{
    MlirOperation op = defined_by(value, "vector.broadcast");
    return op.ptr ? ir_operand(op, 0) : (MlirValue){NULL};
}

bool constant_bits(MlirValue value, uint64_t *bits)
{
    MlirValue scalar = uniform_scalar(value);
    return ir_constant_bits(scalar.ptr ? scalar : value, bits);
}

bool constant_integer(MlirValue value, int64_t *number)
{
    uint64_t bits;
    if (!constant_bits(value, &bits))
        return false;
    int unused = 64 - type_bits(element_type(value));
    *number = (int64_t)(bits << unused) >> unused;
    return true;
}

bool constant_float(MlirValue value, float *number)
{
    uint64_t bits;
    if (element_type(value) != TYPE_F32 || !constant_bits(value, &bits))
        return false;
    uint32_t word = (uint32_t)bits;
    memcpy(number, &word, sizeof word);
    return true;
}

uint32_t float_bits(float number)
{
    uint32_t bits;
    memcpy(&bits, &number, sizeof bits);
    return bits;
}

MlirValue ir_broadcast(const struct builder *b, MlirValue scalar, int lanes)
{
    return ir_value(b, "vector.broadcast", ir_vector_type(b, element_type(scalar), lanes),
                    VALUES(scalar));
}

MlirValue as_float(const struct builder *b, MlirValue bits)
{
    return ir_cast(b, "arith.bitcast", bits, TYPE_F32);
}

MlirValue as_bits(const struct builder *b, MlirValue x)
{
    uint64_t bits;
    if (constant_bits(x, &bits))
        return ir_constant(b, retyped(x, type_integer(type_bits(element_type(x)))), bits);
    return ir_cast(b, "arith.bitcast", x, type_integer(type_bits(element_type(x))));
}

MlirValue f16_source(MlirValue x)
{
    MlirOperation op = defined_by(x, "arith.extf");
    return op.ptr && element_type(ir_operand(op, 0)) == TYPE_F16 ? ir_operand(op, 0)
                                                                 : (MlirValue){NULL};
}

MlirOperation first_user(MlirOperation op)
{
    return mlirOpOperandGetOwner(mlirValueGetFirstUse(ir_result(op, 0)));
}

bool is_f16_addition(MlirOperation op)
{
    return IS_ANY(op, "arith.addf", "arith.subf") && has_one_use(ir_result(op, 0)) &&
           f16_source(ir_operand(op, 0)).ptr && f16_source(ir_operand(op, 1)).ptr &&
           ir_is(first_user(op), "arith.truncf") && !ir_has(first_user(op), "roundingmode") &&
           element_type(ir_result(first_user(op), 0)) == TYPE_F16;
}

MlirValue carried_by(MlirOperation loop, int index)
{
    return mlirBlockGetArgument(ir_body(loop, 0), index + 1);
}

MlirValue yielded_by(MlirOperation op, int region, int index)
{
    return ir_operand(mlirBlockGetTerminator(ir_body(op, region)), index);
}
