/* Stack slots are allocas in the entry block, where LLVM can promote them to registers. */
#include "lowering/hvx/stack_slots.h"

static struct attribute aligned_to(const struct builder *b, int alignment)
{
    return (struct attribute){"alignment", ir_int_attribute(b, TYPE_I64, alignment)};
}

static MlirBlock entry_block(const struct builder *b)
{
    MlirOperation function = mlirBlockGetParentOperation(b->block);
    while (!ir_is(function, "func.func"))
        function = mlirOperationGetParentOperation(function);
    return ir_body(function, 0);
}

MlirValue stack_slot(const struct builder *b, int bytes)
{
    struct builder entry = ir_before(mlirBlockGetFirstOperation(entry_block(b)));
    MlirAttribute type = mlirTypeAttrGet(ir_vector_type(b, TYPE_I32, WORD_LANES));
    MlirValue count = ir_i32(&entry, divide_up(bytes, VECTOR_BYTES));
    return ir_result(
        IR_OP(&entry, "llvm.alloca", .operands = VALUES(count),
              .results = TYPES(ir_pointer_type(b)),
              .attributes = ATTRIBUTES({"elem_type", type}, aligned_to(b, VECTOR_BYTES))),
        0);
}

static MlirValue shared_slot(const struct builder *b, int bytes)
{
    EACH_OP (op, entry_block(b)) {
        if (!IS_ANY(op, "arith.constant", "llvm.alloca"))
            break;
        uint64_t lines;
        if (!ir_has(op, "shared") || !ir_constant_bits(ir_operand(op, 0), &lines))
            continue;
        struct builder entry = ir_before(op);
        if ((int)lines * VECTOR_BYTES < bytes)
            mlirOperationSetOperand(op, 0, ir_i32(&entry, divide_up(bytes, VECTOR_BYTES)));
        return ir_result(op, 0);
    }
    MlirValue slot = stack_slot(b, bytes);
    set_flag(ir_definition(slot), "shared");
    return slot;
}

MlirValue stack_buffer(const struct builder *b, int bytes)
{
    return offset_by(b, shared_slot(b, VECTOR_BYTES + bytes), ir_i32(b, VECTOR_BYTES));
}

MlirValue stack_sink(const struct builder *b)
{
    return shared_slot(b, VECTOR_BYTES);
}

MlirValue load_slot(const struct builder *b, MlirValue slot, MlirType vector)
{
    MlirValue stride = ir_i32(b, type_bytes(type_from_mlir(vector)));
    return ir_result(IR_OP(b, HVX_LOAD, .operands = VALUES(slot, stride), .results = TYPES(vector),
                           .attributes = ATTRIBUTES({"aligned", ir_flag_attribute(b, true)})),
                     0);
}

void store_slot(const struct builder *b, MlirValue slot, MlirValue vector)
{
    IR_OP(b, HVX_STORE,
          .operands = VALUES(vector, slot, ir_i32(b, type_bytes(element_type(vector)))),
          .attributes = ATTRIBUTES({"aligned", ir_flag_attribute(b, true)}));
}

MlirValue load_from(const struct builder *b, MlirType type, MlirValue pointer, int alignment)
{
    return ir_result(IR_OP(b, "llvm.load", .operands = VALUES(pointer), .results = TYPES(type),
                           .attributes = ATTRIBUTES(aligned_to(b, alignment))),
                     0);
}

MlirOperation store_to(const struct builder *b, MlirValue value, MlirValue pointer, int alignment)
{
    return IR_OP(b, "llvm.store", .operands = VALUES(value, pointer),
                 .attributes = ATTRIBUTES(aligned_to(b, alignment)));
}

MlirValue offset_by(const struct builder *b, MlirValue pointer, MlirValue bytes)
{
    uint64_t bits;
    if (ir_constant_bits(bytes, &bits) && bits == 0)
        return pointer;
    int32_t dynamic_index = INT32_MIN;
    MlirAttribute indices = mlirDenseI32ArrayGet(b->context, 1, &dynamic_index);
    MlirAttribute byte = mlirTypeAttrGet(ir_scalar_type(b, TYPE_I8));
    return ir_result(
        IR_OP(b, "llvm.getelementptr", .operands = VALUES(pointer, bytes),
              .results = TYPES(ir_pointer_type(b)),
              .attributes = ATTRIBUTES({"rawConstantIndices", indices}, {"elem_type", byte})),
        0);
}
