#include "lowering/select/rewrite.h"

#include <string.h>

void visit_ops(struct compilation *compilation, MlirOperation root, op_visitor *visit)
{
    for (intptr_t i = 0; i < mlirOperationGetNumRegions(root); i++) {
        MlirBlock block = mlirRegionGetFirstBlock(mlirOperationGetRegion(root, i));
        for (; block.ptr; block = mlirBlockGetNextInRegion(block))
            EACH_OP (op, block) {
                visit_ops(compilation, op, visit);
                visit(compilation, op);
            }
    }
}

enum type element_type(MlirValue value)
{
    return type_from_mlir(mlirValueGetType(value));
}

int lane_count(MlirValue value)
{
    MlirType type = mlirValueGetType(value);
    return mlirTypeIsAVector(type) ? (int)mlirShapedTypeGetDimSize(type, 0) : 0;
}

bool has_vectors(MlirOperation op)
{
    for (int i = 0; i < mlirOperationGetNumResults(op); i++)
        if (lane_count(ir_result(op, i)))
            return true;
    for (int i = 0; i < mlirOperationGetNumOperands(op); i++)
        if (lane_count(ir_operand(op, i)))
            return true;
    return false;
}

bool is_unused(MlirValue value)
{
    return mlirOpOperandIsNull(mlirValueGetFirstUse(value));
}

bool has_one_use(MlirValue value)
{
    MlirOpOperand use = mlirValueGetFirstUse(value);
    return !mlirOpOperandIsNull(use) && mlirOpOperandIsNull(mlirOpOperandGetNextUse(use));
}

MlirOperation defined_by(MlirValue value, const char *name)
{
    MlirOperation op = ir_definition(value);
    return ir_is(op, name) ? op : (MlirOperation){NULL};
}

bool constant_float(MlirValue value, float *number)
{
    MlirOperation splat = defined_by(value, "vector.broadcast");
    uint64_t bits;
    if (element_type(value) != TYPE_F32 ||
        !ir_constant_bits(splat.ptr ? ir_operand(splat, 0) : value, &bits))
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

MlirType shaped_like(const struct builder *b, MlirValue shape, enum type type)
{
    int lanes = lane_count(shape);
    return lanes ? ir_vector_type(b, type, lanes) : ir_scalar_type(b, type);
}

MlirValue constant_like(const struct builder *b, MlirValue like, uint64_t bits)
{
    return ir_constant(b, mlirValueGetType(like), bits);
}

MlirValue broadcast(const struct builder *b, MlirValue scalar, int lanes)
{
    return ir_value(b, "vector.broadcast", ir_vector_type(b, element_type(scalar), lanes),
                    VALUES(scalar));
}

MlirValue unary(const struct builder *b, const char *name, MlirValue x)
{
    return ir_value(b, name, mlirValueGetType(x), VALUES(x));
}

MlirValue binary(const struct builder *b, const char *name, MlirValue x, MlirValue y)
{
    return ir_value(b, name, mlirValueGetType(x), VALUES(x, y));
}

MlirValue binary_with(const struct builder *b, const char *name, MlirValue x, uint64_t bits)
{
    return binary(b, name, x, constant_like(b, x, bits));
}

static MlirValue comparison(const struct builder *b, const char *name, int test, MlirValue x,
                            MlirValue y)
{
    MlirAttribute predicate = ir_int_attribute(b, TYPE_I64, test);
    return ir_result(IR_OP(b, name, .operands = VALUES(x, y),
                           .results = TYPES(shaped_like(b, x, TYPE_I1)),
                           .attributes = ATTRIBUTES({"predicate", predicate})),
                     0);
}

MlirValue compare(const struct builder *b, enum int_test test, MlirValue x, MlirValue y)
{
    return comparison(b, "arith.cmpi", test, x, y);
}

MlirValue compare_with(const struct builder *b, enum int_test test, MlirValue x, uint64_t bits)
{
    return compare(b, test, x, constant_like(b, x, bits));
}

MlirValue compare_floats(const struct builder *b, enum float_test test, MlirValue x, MlirValue y)
{
    return comparison(b, "arith.cmpf", test, x, y);
}

MlirValue choose(const struct builder *b, MlirValue condition, MlirValue yes, MlirValue no)
{
    return ir_value(b, "arith.select", mlirValueGetType(yes), VALUES(condition, yes, no));
}

MlirValue cast(const struct builder *b, const char *name, MlirValue x, enum type type)
{
    return element_type(x) == type ? x : ir_value(b, name, shaped_like(b, x, type), VALUES(x));
}

MlirValue as_bits(const struct builder *b, MlirValue x)
{
    return cast(b, "arith.bitcast", x, type_integer(type_bits(element_type(x))));
}

MlirValue resize(const struct builder *b, MlirValue x, enum type type, bool is_signed)
{
    if (type_bits(type) < type_bits(element_type(x)))
        return cast(b, "arith.trunci", x, type);
    return cast(b, is_signed ? "arith.extsi" : "arith.extui", x, type);
}

MlirValue call_intrinsic(const struct builder *b, const char *name, MlirType result,
                         struct values operands)
{
    int32_t segments[] = {operands.count, 0};
    MlirOperation op = IR_OP(
        b, "llvm.call_intrinsic", .operands = operands, .results = {result.ptr != NULL, &result},
        .attributes =
            ATTRIBUTES({"intrin", ir_text_attribute(b, name)},
                       {"operandSegmentSizes", mlirDenseI32ArrayGet(b->context, 2, segments)},
                       {"op_bundle_sizes", mlirDenseI32ArrayGet(b->context, 0, NULL)}));
    return result.ptr ? ir_result(op, 0) : (MlirValue){NULL};
}

bool is_declared(MlirModule module, MlirAttribute name)
{
    EACH_OP (op, mlirModuleGetBody(module))
        if (mlirAttributeEqual(ir_attribute(op, "sym_name"), name))
            return true;
    return false;
}

static void declare(struct compilation *compilation, const struct builder *b, MlirAttribute name,
                    MlirType result, struct values operands)
{
    MlirType *inputs = NEW(compilation, MlirType, operands.count);
    for (int i = 0; i < operands.count; i++)
        inputs[i] = mlirValueGetType(operands.at[i]);
    MlirType type =
        mlirFunctionTypeGet(b->context, operands.count, inputs, result.ptr != NULL, &result);
    struct builder top = ir_inside(b, mlirModuleGetBody(compilation->module));
    top.location = mlirLocationUnknownGet(b->context);
    IR_OP(&top, "func.func", .bodies = BODIES({NULL}),
          .attributes = ATTRIBUTES({"sym_name", name}, {"function_type", mlirTypeAttrGet(type)},
                                   {"sym_visibility", ir_text_attribute(b, "private")}));
}

MlirValue call_function(struct compilation *compilation, const struct builder *b, const char *name,
                        MlirType result, struct values operands)
{
    MlirAttribute text = ir_text_attribute(b, name);
    if (!is_declared(compilation->module, text))
        declare(compilation, b, text, result, operands);
    MlirAttribute callee = mlirFlatSymbolRefAttrGet(b->context, mlirStringAttrGetValue(text));
    MlirOperation op =
        IR_OP(b, "func.call", .operands = operands, .results = {result.ptr != NULL, &result},
              .attributes = ATTRIBUTES({"callee", callee}));
    return result.ptr ? ir_result(op, 0) : (MlirValue){NULL};
}

static struct attribute aligned_to(const struct builder *b, int alignment)
{
    return (struct attribute){"alignment", ir_int_attribute(b, TYPE_I64, alignment)};
}

MlirValue stack_slot(const struct builder *b, MlirType type, int count, int alignment)
{
    MlirOperation function = mlirBlockGetParentOperation(b->block);
    while (!ir_is(function, "func.func"))
        function = mlirOperationGetParentOperation(function);
    struct builder entry = ir_before(mlirBlockGetFirstOperation(ir_body(function, 0)));
    return ir_result(IR_OP(&entry, "llvm.alloca", .operands = VALUES(ir_i32(&entry, count)),
                           .results = TYPES(ir_pointer_type(b)),
                           .attributes = ATTRIBUTES({"elem_type", mlirTypeAttrGet(type)},
                                                    aligned_to(b, alignment))),
                     0);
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
