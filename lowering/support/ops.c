#include "lowering/support/ops.h"

static MlirWalkResult collect(MlirOperation op, void *ops)
{
    g_ptr_array_add(ops, op.ptr);
    return MlirWalkResultAdvance;
}

GPtrArray *ops_within(MlirOperation root, MlirWalkOrder order)
{
    GPtrArray *ops = g_ptr_array_new();
    mlirOperationWalk(root, collect, ops, order);
    return ops;
}

const char *op_name(MlirOperation op)
{
    return ir_name(op).data; /* MLIR ends each interned string with a NUL */
}

struct values operands_of(struct compilation *compilation, MlirOperation op)
{
    MlirValue *values = NEW(compilation, MlirValue, operand_count(op));
    for (int i = 0; i < operand_count(op); i++)
        values[i] = ir_operand(op, i);
    return (struct values){operand_count(op), values};
}

struct values results_of(struct compilation *compilation, MlirOperation op)
{
    MlirValue *values = NEW(compilation, MlirValue, result_count(op));
    for (int i = 0; i < result_count(op); i++)
        values[i] = ir_result(op, i);
    return (struct values){result_count(op), values};
}

struct types types_of(struct compilation *compilation, struct values values)
{
    MlirType *types = NEW(compilation, MlirType, values.count);
    for (int i = 0; i < values.count; i++)
        types[i] = mlirValueGetType(values.at[i]);
    return (struct types){values.count, types};
}

const char *text_of(struct compilation *compilation, MlirOperation op, const char *attribute)
{
    MlirAttribute value = ir_attribute(op, attribute);
    if (mlirAttributeIsNull(value))
        return "";
    MlirStringRef text = mlirAttributeIsAFlatSymbolRef(value) ? mlirFlatSymbolRefAttrGetValue(value)
                                                              : mlirStringAttrGetValue(value);
    return compilation_format(compilation, "%.*s", (int)text.length, text.length ? text.data : "");
}

const char *type_text(struct compilation *compilation, MlirType type)
{
    g_autoptr(GString) text = g_string_new(NULL);
    mlirTypePrint(type, ir_append_text, text);
    return compilation_format(compilation, "%s", text->str);
}

MlirOperation last_op(MlirBlock block)
{
    MlirOperation last = {NULL};
    EACH_OP (op, block)
        last = op;
    return last;
}

void set_attribute(MlirOperation op, const char *name, MlirAttribute value)
{
    mlirOperationSetAttributeByName(op, mlirStringRefCreateFromCString(name), value);
}

MlirOperation remake_op(MlirOperation op, struct op_parts parts)
{
    static const MlirBlock empty[2];
    struct builder builder = ir_before(op);
    parts.bodies = (struct bodies){(int)mlirOperationGetNumRegions(op), empty};
    g_assert(parts.bodies.count <= (int)G_N_ELEMENTS(empty));
    MlirOperation remade = ir_create(&builder, op_name(op), parts);
    for (int i = 0; i < parts.bodies.count; i++)
        mlirRegionTakeBody(mlirOperationGetRegion(remade, i), mlirOperationGetRegion(op, i));
    return remade;
}

MlirOperation kernel_of(const struct compilation *compilation)
{
    return mlirBlockGetFirstOperation(mlirModuleGetBody(compilation->module));
}

bool is_any(MlirOperation op, const char *const *names)
{
    for (; *names; names++)
        if (ir_is(op, *names))
            return true;
    return false;
}

void set_flag(MlirOperation op, const char *name)
{
    mlirOperationSetAttributeByName(op, mlirStringRefCreateFromCString(name),
                                    mlirUnitAttrGet(mlirOperationGetContext(op)));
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

const char *attribute_text(MlirOperation op, const char *attribute)
{
    return mlirStringAttrGetValue(ir_attribute(op, attribute)).data;
}

bool simplify_module(struct compilation *compilation)
{
    /* These two would round an integer straight to a narrow float, where the kernel rounds twice.
     */
    return run_passes(compilation, "canonicalize{disable-patterns={"
                                   "(anonymous namespace)::TruncFSIToFPToSIToFP,"
                                   "(anonymous namespace)::TruncFUIToFPToUIToFP}},cse");
}
