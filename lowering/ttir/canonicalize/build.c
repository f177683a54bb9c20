/* Builders for tt ops, which MLIR does not know, and so cannot infer types for. */
#include "lowering/ttir/canonicalize/build.h"

static MlirType reshaped(MlirValue value, struct tensor_shape shape)
{
    return shaped_type(shape, element_of(mlirValueGetType(value)));
}

static MlirValue with_attribute(const struct builder *b, const char *name, MlirType type,
                                struct values operands, struct attribute attribute)
{
    return ir_result(
        IR_OP(b, name, .operands = operands, .results = TYPES(type), .attributes = {1, &attribute}),
        0);
}

MlirValue float_like(const struct builder *b, MlirValue like, double value)
{
    MlirType type = mlirValueGetType(like);
    MlirAttribute number = mlirFloatAttrDoubleGet(b->context, element_of(type), value);
    if (mlirTypeIsAShaped(type))
        number = mlirDenseElementsAttrSplatGet(type, number);
    return with_attribute(b, "arith.constant", type, (struct values){0},
                          (struct attribute){"value", number});
}

MlirValue build_is_negative(const struct builder *b, MlirValue integer)
{
    return ir_compare(b, I_SLT, integer, constant_like(b, integer, 0));
}

/* Read as unsigned, a negative factor is too large by 2^bits, which adds the other factor. */
MlirValue signed_high_product(const struct builder *b, MlirValue x, MlirValue y)
{
    if (element_type(x) == TYPE_I32) { /* the graph folds this to one op */
        MlirValue product = ir_binary(b, "arith.muli", ir_resize(b, x, TYPE_I64, true),
                                      ir_resize(b, y, TYPE_I64, true));
        return ir_resize(b, ir_binary_with(b, "arith.shrsi", product, 32), TYPE_I32, true);
    }
    MlirValue zero = constant_like(b, x, 0);
    MlirValue high = ir_binary(b, "tt.mulhiui", x, y);
    high = ir_binary(b, "arith.subi", high, ir_select(b, build_is_negative(b, x), y, zero));
    return ir_binary(b, "arith.subi", high, ir_select(b, build_is_negative(b, y), x, zero));
}

MlirValue resize_float(const struct builder *b, MlirValue x, enum type to, enum rounding rounding)
{
    int from_bits = type_bits(element_type(x));
    int to_bits = type_bits(to);
    if (element_type(x) == to)
        return x;
    if (from_bits == to_bits)
        return resize_float(b, resize_float(b, x, TYPE_F32, rounding), to, rounding);
    if (to_bits > from_bits)
        rounding = ROUND_TO_NEAREST; /* it is exact */
    if (MIN(from_bits, to_bits) > 8 && rounding == ROUND_TO_NEAREST)
        return ir_cast(b, to_bits > from_bits ? "arith.extf" : "arith.truncf", x, to);
    return with_attribute(b, "tt.fp_to_fp", retyped(x, to), VALUES(x),
                          (struct attribute){"rounding", ir_int_attribute(b, TYPE_I32, rounding)});
}

MlirValue tt_range(const struct builder *b, int64_t count)
{
    MlirType type = shaped_type((struct tensor_shape){1, {count}}, ir_scalar_type(b, TYPE_I32));
    return ir_result(IR_OP(b, "tt.make_range", .results = TYPES(type),
                           .attributes = ATTRIBUTES({"start", ir_int_attribute(b, TYPE_I32, 0)},
                                                    {"end", ir_int_attribute(b, TYPE_I32, count)})),
                     0);
}

MlirValue tt_splat(const struct builder *b, MlirValue scalar, struct tensor_shape shape)
{
    return ir_value(b, "tt.splat", reshaped(scalar, shape), VALUES(scalar));
}

MlirValue tt_reshape(const struct builder *b, MlirValue x, struct tensor_shape shape)
{
    if (shape_equal(value_shape(x), shape))
        return x;
    return ir_value(b, "tt.reshape", reshaped(x, shape), VALUES(x));
}

MlirValue tt_expand_dims(const struct builder *b, MlirValue x, int axis)
{
    struct tensor_shape shape = value_shape(x);
    for (int i = shape.rank++; i > axis; i--)
        shape.at[i] = shape.at[i - 1];
    shape.at[axis] = 1;
    return with_attribute(b, "tt.expand_dims", reshaped(x, shape), VALUES(x),
                          (struct attribute){"axis", ir_int_attribute(b, TYPE_I32, axis)});
}

MlirValue tt_broadcast(const struct builder *b, MlirValue x, struct tensor_shape shape)
{
    if (shape_equal(value_shape(x), shape))
        return x;
    return ir_value(b, "tt.broadcast", reshaped(x, shape), VALUES(x));
}

MlirValue tt_spread(const struct builder *b, MlirValue line, int axis, struct tensor_shape shape)
{
    for (int i = 0; i < shape.rank; i++)
        if (i != axis)
            line = tt_expand_dims(b, line, i);
    return tt_broadcast(b, line, shape);
}

MlirValue tt_transpose(const struct builder *b, MlirValue x, const int32_t *order)
{
    struct tensor_shape source = value_shape(x);
    struct tensor_shape shape = source;
    for (int i = 0; i < shape.rank; i++)
        shape.at[i] = source.at[order[i]];
    return with_attribute(
        b, "tt.trans", reshaped(x, shape), VALUES(x),
        (struct attribute){"order", mlirDenseI32ArrayGet(b->context, shape.rank, order)});
}

MlirValue tt_reduce(const struct builder *b, MlirValue x, const char *combiner)
{
    MlirType element = element_of(mlirValueGetType(x));
    MlirBlock body = ir_block(b, TYPES(element, element));
    struct builder inside = ir_inside(b, body);
    MlirValue combined = mlirBlockGetArgument(body, 0);
    if (combiner)
        combined = ir_binary(&inside, combiner, combined, mlirBlockGetArgument(body, 1));
    IR_OP(&inside, "tt.reduce.return", .operands = VALUES(combined));
    return ir_result(IR_OP(b, "tt.reduce", .operands = VALUES(x),
                           .results = TYPES(reshaped(x, shape_without(value_shape(x), 0))),
                           .attributes = ATTRIBUTES({"axis", ir_int_attribute(b, TYPE_I32, 0)}),
                           .bodies = BODIES(body)),
                     0);
}

MlirValue tt_load(const struct builder *b, struct values operands, bool is_volatile)
{
    MlirType type = retyped(operands.at[0], pointee_of(mlirValueGetType(operands.at[0])));
    return with_attribute(
        b, "tt.load", type, operands,
        (struct attribute){"isVolatile", mlirBoolAttrGet(b->context, is_volatile)});
}

void tt_store(const struct builder *b, MlirValue pointer, MlirValue value, MlirValue mask)
{
    IR_OP(b, "tt.store", .operands = {mask.ptr ? 3 : 2, (MlirValue[]){pointer, value, mask}});
}
