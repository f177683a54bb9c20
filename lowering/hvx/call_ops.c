/* Makes calls, and declares the functions that they name. */
#include "lowering/hvx/call_ops.h"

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

void declare_function(struct compilation *compilation, const struct builder *b, const char *name,
                      MlirType result, struct values operands, MlirBlock body)
{
    const MlirType *inputs = types_of(compilation, operands).at;
    MlirType type =
        mlirFunctionTypeGet(b->context, operands.count, inputs, result.ptr != NULL, &result);
    struct builder top = ir_inside(b, mlirModuleGetBody(compilation->module));
    top.location = mlirLocationUnknownGet(b->context);
    IR_OP(&top, "func.func", .bodies = BODIES(body),
          .attributes = ATTRIBUTES({"sym_name", ir_text_attribute(b, name)},
                                   {"function_type", mlirTypeAttrGet(type)},
                                   {"sym_visibility", ir_text_attribute(b, "private")}));
}

MlirValue call_function(struct compilation *compilation, const struct builder *b, const char *name,
                        MlirType result, struct values operands)
{
    MlirAttribute text = ir_text_attribute(b, name);
    if (!is_declared(compilation->module, text))
        declare_function(compilation, b, name, result, operands, (MlirBlock){NULL});
    MlirAttribute callee = mlirFlatSymbolRefAttrGet(b->context, mlirStringAttrGetValue(text));
    MlirOperation op =
        IR_OP(b, "func.call", .operands = operands, .results = {result.ptr != NULL, &result},
              .attributes = ATTRIBUTES({"callee", callee}));
    return result.ptr ? ir_result(op, 0) : (MlirValue){NULL};
}
