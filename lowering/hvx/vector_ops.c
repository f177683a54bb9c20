#include "lowering/hvx/vector_ops.h"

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

const MlirValue REWRITTEN = {&REWRITTEN};

static void rewrite_block(struct compilation *compilation, MlirBlock block, op_rule *rule)
{
    MlirOperation done = {NULL};
    for (;;) {
        MlirOperation op =
            done.ptr ? mlirOperationGetNextInBlock(done) : mlirBlockGetFirstOperation(block);
        if (!op.ptr)
            return;
        struct builder b = ir_before(op);
        bool applies = mlirOperationGetNumRegions(op) == 0 && has_vectors(op);
        MlirValue result = applies ? rule(compilation, &b, op) : KEEP;
        if (!result.ptr) {
            rewrite_vectors(compilation, op, rule);
            done = op;
        } else if (result.ptr != REWRITTEN.ptr) {
            ir_replace(op, VALUES(result));
        }
    }
}

void rewrite_vectors(struct compilation *compilation, MlirOperation root, op_rule *rule)
{
    for (int i = 0; i < mlirOperationGetNumRegions(root); i++)
        if (ir_body(root, i).ptr)
            rewrite_block(compilation, ir_body(root, i), rule);
}

static bool is_dead_vector(MlirOperation op)
{
    int results = (int)mlirOperationGetNumResults(op);
    for (int i = 0; i < results; i++)
        if (!is_unused(ir_result(op, i)))
            return false;
    return results > 0 && lane_count(ir_result(op, 0)) && mlirOperationGetNumRegions(op) == 0;
}

void remove_dead_vectors(struct compilation *compilation, MlirOperation root)
{
    for (int i = 0; i < mlirOperationGetNumRegions(root); i++) {
        if (!ir_body(root, i).ptr)
            continue;
        g_autoptr(GArray) ops = g_array_new(false, false, sizeof(MlirOperation));
        EACH_OP (op, ir_body(root, i))
            g_array_append_val(ops, op);
        for (guint j = ops->len; j-- > 0;) {
            MlirOperation op = g_array_index(ops, MlirOperation, j);
            if (is_dead_vector(op))
                mlirOperationDestroy(op);
            else
                remove_dead_vectors(compilation, op);
        }
    }
}

bool is_elementwise(MlirOperation op)
{
    return g_str_has_prefix(ir_name(op).data, "arith.") ||
           g_str_has_prefix(ir_name(op).data, "math.") ||
           IS_ANY(op, "rt.extern", "hvx.reciprocal", "hvx.sigmoid", "hvx.max_bytes");
}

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
    for (int i = 0; i < mlirOperationGetNumResults(op); i++)
        if (lane_count(ir_result(op, i)))
            return true;
    for (int i = 0; i < mlirOperationGetNumOperands(op); i++)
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
    const MlirType *inputs = types_of(compilation, operands).at;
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

void define_function(struct compilation *compilation, const struct builder *body, const char *name,
                     struct values results)
{
    IR_OP(body, "func.return", .operands = results);
    int count = (int)mlirBlockGetNumArguments(body->block);
    MlirType *inputs = NEW(compilation, MlirType, count);
    for (int i = 0; i < count; i++)
        inputs[i] = mlirValueGetType(mlirBlockGetArgument(body->block, i));
    MlirType type = mlirFunctionTypeGet(body->context, count, inputs, results.count,
                                        types_of(compilation, results).at);
    struct builder top = ir_inside(body, mlirModuleGetBody(compilation->module));
    IR_OP(&top, "func.func", .bodies = BODIES(body->block),
          .attributes = ATTRIBUTES({"sym_name", ir_text_attribute(body, name)},
                                   {"function_type", mlirTypeAttrGet(type)}));
}

struct values values_in(const GArray *array)
{
    return (struct values){(int)array->len, (const MlirValue *)array->data};
}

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
    MlirAttribute type = mlirTypeAttrGet(ir_vector_type(b, TYPE_I32, VECTOR_BYTES / 4));
    MlirValue count = ir_i32(&entry, (bytes + VECTOR_BYTES - 1) / VECTOR_BYTES);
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
            mlirOperationSetOperand(op, 0,
                                    ir_i32(&entry, (bytes + VECTOR_BYTES - 1) / VECTOR_BYTES));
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
    return ir_result(IR_OP(b, "hvx.load", .operands = VALUES(slot, stride),
                           .results = TYPES(vector),
                           .attributes = ATTRIBUTES({"aligned", ir_flag_attribute(b, true)})),
                     0);
}

void store_slot(const struct builder *b, MlirValue slot, MlirValue vector)
{
    IR_OP(b, "hvx.store",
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
