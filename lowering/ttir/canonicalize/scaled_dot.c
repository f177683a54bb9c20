/* tt.dot_scaled, the product of microscaling (MX) operands, as a tt.dot of f32. */
#include "lowering/ttir/canonicalize/build.h"
#include "lowering/ttir/canonicalize/canonicalize.h"

enum { F32_MANTISSA_BITS = 23, F32_BIAS = 127, F32_NAN = 0x7FC00000 };

/* E2M1's sizes are 0, 0.5, 1, 1.5, 2, 3, 4 and 6. From 1 on, its bits line up with an f32's. */
static MlirValue decode_e2m1(const struct builder *b, MlirValue nibble)
{
    MlirValue size = ir_binary_with(b, "arith.andi", nibble, 7);
    MlirValue normal = ir_binary_with(b, "arith.addi", ir_binary_with(b, "arith.shli", size, 22),
                                      (F32_BIAS - 1) << F32_MANTISSA_BITS);
    MlirValue small = ir_binary_with(b, "arith.muli", size, (F32_BIAS - 1) << F32_MANTISSA_BITS);
    MlirValue bits =
        ir_select(b, ir_compare(b, I_SLT, size, constant_like(b, size, 2)), small, normal);
    MlirValue sign =
        ir_binary_with(b, "arith.shli", ir_binary_with(b, "arith.andi", nibble, 8), 28);
    return ir_cast(b, "arith.bitcast", ir_binary(b, "arith.ori", bits, sign), TYPE_F32);
}

static MlirValue unpack_e2m1(const struct builder *b, MlirValue bytes, int axis)
{
    MlirValue words = ir_resize(b, bytes, TYPE_I32, false);
    MlirValue low = decode_e2m1(b, words);
    MlirValue high = decode_e2m1(b, ir_binary_with(b, "arith.shrui", words, 4));
    struct tensor_shape shape = value_shape(bytes);
    struct tensor_shape paired = shape;
    paired.at[paired.rank++] = 2;
    MlirValue pairs =
        ir_value(b, "tt.join", shaped_type(paired, ir_scalar_type(b, TYPE_F32)), VALUES(low, high));
    int32_t order[MAX_RANK];
    for (int i = 0; i < paired.rank; i++)
        order[i] = i <= axis ? i : i == axis + 1 ? shape.rank : i - 1;
    shape.at[axis] *= 2;
    return tt_reshape(b, tt_transpose(b, pairs, order), shape);
}

/* An i8 scale is E8M0: a bare exponent, with 255 for NaN. */
static MlirValue decode_scale(const struct builder *b, MlirValue scale)
{
    if (type_is_float(element_type(scale)))
        return resize_float(b, scale, TYPE_F32, ROUND_TO_NEAREST);
    MlirValue exponent = ir_resize(b, scale, TYPE_I32, false);
    MlirValue bits = ir_binary_with(b, "arith.shli", exponent, F32_MANTISSA_BITS);
    bits = ir_binary_with(b, "arith.maxsi", bits, 1 << (F32_MANTISSA_BITS - 1)); /* 2^-127 */
    MlirValue is_nan = ir_compare(b, I_EQ, exponent, constant_like(b, exponent, 255));
    return ir_cast(b, "arith.bitcast", ir_select(b, is_nan, constant_like(b, bits, F32_NAN), bits),
                   TYPE_F32);
}

/* Both operands' scales have their groups along the last axis. */
static MlirValue repeat_scale(const struct builder *b, struct scaled_operand operand,
                              struct tensor_shape shape)
{
    MlirValue scale = decode_scale(b, operand.scale);
    int axis = operand.summed_axis;
    if (axis != shape.rank - 1) {
        int32_t order[MAX_RANK];
        for (int i = 0; i < shape.rank; i++)
            order[i] = i < axis ? i : 2 * axis + 1 - i;
        scale = tt_transpose(b, scale, order);
    }
    scale = tt_expand_dims(b, scale, axis + 1);
    struct tensor_shape grouped = value_shape(scale);
    grouped.at[axis + 1] = shape.at[axis] / grouped.at[axis];
    return tt_reshape(b, tt_broadcast(b, scale, grouped), shape);
}

static MlirValue decode_operand(const struct builder *b, MlirOperation op, int side)
{
    static const enum type formats[] = {[MX_E4M3] = TYPE_F8E4M3FN,
                                        [MX_E5M2] = TYPE_F8E5M2,
                                        [MX_BF16] = TYPE_BF16,
                                        [MX_FP16] = TYPE_F16};
    struct scaled_operand operand = scaled_operand_of(op, side);
    MlirValue x = ir_operand(op, side);
    if (operand.format == MX_E2M1) {
        x = unpack_e2m1(b, x, operand.packed_axis);
    } else {
        if (!type_is_float(element_type(x)))
            x = ir_cast(b, "arith.bitcast", x, formats[operand.format]);
        x = resize_float(b, x, TYPE_F32, ROUND_TO_NEAREST);
    }
    if (!operand.scale.ptr)
        return x;
    return ir_binary(b, "arith.mulf", x, repeat_scale(b, operand, value_shape(x)));
}

MlirValue expand_scaled_dot(const struct builder *b, MlirOperation op)
{
    MlirValue left = decode_operand(b, op, 0);
    MlirValue right = decode_operand(b, op, 1);
    return ir_value(b, "tt.dot", result_type(op, 0), VALUES(left, right, ir_operand(op, 2)));
}
