/* The last resort: the operands go to the stack, and a scalar loop does the op a lane at a time. */
#include "lowering/hvx/legalize/legalize.h"

#define BUFFER_BYTES 1024
#define MIN_LANES 32

/* A copy of `op` with other operands, and results of `lanes` lanes (0 for scalars). */
static MlirOperation copy_op(struct compilation *compilation, const struct builder *b,
                             MlirOperation op, const MlirValue *operands, int lanes)
{
    MlirOperation copy = mlirOperationClone(op);
    mlirOperationSetOperands(copy, operand_count(op), operands);
    for (int i = 0; i < result_count(op); i++) {
        MlirType type = type_to_mlir(compilation->context, element_type(ir_result(op, i)));
        mlirValueSetType(ir_result(copy, i),
                         lanes ? mlirVectorTypeGet(1, (int64_t[]){lanes}, type) : type);
    }
    mlirBlockInsertOwnedOperationBefore(b->block, b->before, copy);
    return copy;
}

static MlirValue split_in_halves(struct compilation *compilation, const struct builder *b,
                                 MlirOperation op)
{
    int lanes = lane_count(ir_result(op, 0)) / 2;
    int count = operand_count(op);
    MlirValue *operands = NEW(compilation, MlirValue, 2 * (size_t)count);
    for (int i = 0; i < count; i++) {
        MlirType half = ir_vector_type(b, element_type(ir_operand(op, i)), lanes);
        MlirOperation halves = IR_OP(b, HVX_HALVES, .operands = VALUES(ir_operand(op, i)),
                                     .results = TYPES(half, half));
        operands[i] = ir_result(halves, 0);
        operands[count + i] = ir_result(halves, 1);
    }
    MlirOperation low = copy_op(compilation, b, op, operands, lanes);
    MlirOperation high = copy_op(compilation, b, op, operands + count, lanes);
    set_flag(high, "reported");
    for (int i = 0; i < result_count(op); i++)
        mlirValueReplaceAllUsesOfWith(ir_result(op, i),
                                      ir_value(b, HVX_CONCATENATE, result_type(op, i),
                                               VALUES(ir_result(low, i), ir_result(high, i))));
    mlirOperationDestroy(op);
    return REWRITTEN;
}

/* Operands come first, then results. */
static MlirValue value_at(MlirOperation op, int index)
{
    int operands = operand_count(op);
    return index < operands ? ir_operand(op, index) : ir_result(op, index - operands);
}

static enum type stored_type(MlirValue value)
{
    return type_integer(8 * type_bytes(element_type(value)));
}

static MlirValue to_stored(const struct builder *b, MlirValue x)
{
    return ir_resize(b, as_bits(b, x), stored_type(x), false);
}

static MlirValue from_stored(const struct builder *b, MlirValue x, enum type type)
{
    return ir_cast(b, type == TYPE_I1 ? "arith.trunci" : "arith.bitcast", x, type);
}

static int place_of(MlirOperation op, int index)
{
    int place = 0;
    for (int i = 0; i < index; i++)
        place += MAX(VECTOR_BYTES,
                     lane_count(value_at(op, i)) * type_bytes(element_type(value_at(op, i))));
    return place;
}

static MlirValue lane_pointer(const struct builder *b, MlirOperation op, int index,
                              MlirValue buffer, MlirValue lane)
{
    MlirValue offset =
        ir_binary_with(b, "arith.muli", lane, type_bytes(element_type(value_at(op, index))));
    return offset_by(b, offset_by(b, buffer, ir_i32(b, place_of(op, index))), offset);
}

static void loop_over_lanes(struct compilation *compilation, const struct builder *outer,
                            MlirOperation op, MlirValue buffer)
{
    int count = operand_count(op);
    MlirBlock body = ir_block(outer, TYPES(ir_scalar_type(outer, TYPE_I32)));
    struct builder b = ir_inside(outer, body);
    MlirValue lane = mlirBlockGetArgument(body, 0);
    MlirValue *operands = NEW(compilation, MlirValue, count);
    for (int i = 0; i < count; i++) {
        enum type stored = stored_type(ir_operand(op, i));
        MlirValue bits = load_from(&b, ir_scalar_type(&b, stored),
                                   lane_pointer(&b, op, i, buffer, lane), type_bytes(stored));
        operands[i] = from_stored(&b, bits, element_type(ir_operand(op, i)));
    }
    MlirOperation scalar = copy_op(compilation, &b, op, operands, 0);
    for (int i = 0; i < result_count(op); i++)
        store_to(&b, to_stored(&b, ir_result(scalar, i)),
                 lane_pointer(&b, op, count + i, buffer, lane),
                 type_bytes(element_type(ir_result(op, i))));
    IR_OP(&b, "scf.yield", .operands = {0});
    IR_OP(outer, "scf.for", .bodies = BODIES(body),
          .operands = VALUES(ir_i32(outer, 0), ir_i32(outer, lane_count(ir_result(op, 0))),
                             ir_i32(outer, 1)));
}

MlirValue expand_by_lanes(struct compilation *compilation, const struct builder *b,
                          MlirOperation op)
{
    int operands = operand_count(op);
    int count = operands + result_count(op);
    if (place_of(op, count) > BUFFER_BYTES && lane_count(ir_result(op, 0)) > MIN_LANES)
        return split_in_halves(compilation, b, op);
    if (!ir_has(op, "reported"))
        report(compilation, b->location,
               "%s on %s: a lane at a time, since HVX has no way to do it",
               ir_has(op, "symbol") ? attribute_text(op, "symbol") : op_name(op),
               type_name(element_type(ir_operand(op, 0))));
    MlirValue buffer = stack_buffer(b, place_of(op, count));
    for (int i = 0; i < count; i++) {
        MlirValue value = value_at(op, i);
        MlirValue place = offset_by(b, buffer, ir_i32(b, place_of(op, i)));
        if (i < operands) {
            store_slot(b, place, to_stored(b, value));
            continue;
        }
        if (i == operands)
            loop_over_lanes(compilation, b, op, buffer);
        MlirValue stored = load_slot(b, place, retyped(value, stored_type(value)));
        mlirValueReplaceAllUsesOfWith(value, from_stored(b, stored, element_type(value)));
    }
    mlirOperationDestroy(op);
    return REWRITTEN;
}
