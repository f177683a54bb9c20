#include "lowering/support/ir.h"

#include <glib.h>
#include <mlir-c/Dialect/LLVM.h>
#include <string.h>

static MlirStringRef text_ref(const char *text)
{
    return mlirStringRefCreateFromCString(text);
}

MlirOperation ir_create(const struct builder *builder, const char *name, struct op_parts parts)
{
    MlirOperationState state = mlirOperationStateGet(text_ref(name), builder->location);
    if (parts.operands.count > 0)
        mlirOperationStateAddOperands(&state, parts.operands.count, parts.operands.at);
    if (parts.results.count > 0)
        mlirOperationStateAddResults(&state, parts.results.count, parts.results.at);
    for (int i = 0; i < parts.attributes.count; i++) {
        const struct attribute *attribute = &parts.attributes.at[i];
        if (mlirAttributeIsNull(attribute->value))
            continue;
        MlirNamedAttribute named = mlirNamedAttributeGet(
            mlirIdentifierGet(builder->context, text_ref(attribute->name)), attribute->value);
        mlirOperationStateAddAttributes(&state, 1, &named);
    }
    for (int i = 0; i < parts.bodies.count; i++) {
        MlirRegion region = mlirRegionCreate();
        if (!mlirBlockIsNull(parts.bodies.at[i]))
            mlirRegionAppendOwnedBlock(region, parts.bodies.at[i]);
        mlirOperationStateAddOwnedRegions(&state, 1, &region);
    }
    MlirOperation op = mlirOperationCreate(&state);
    mlirBlockInsertOwnedOperationBefore(builder->block, builder->before, op);
    return op;
}

MlirValue ir_value(const struct builder *builder, const char *name, MlirType type,
                   struct values operands)
{
    return ir_result(IR_OP(builder, name, .operands = operands, .results = TYPES(type)), 0);
}

/* The C API builds a float from a double, which would lose a NaN's payload; the parser takes bits.
 */
static MlirAttribute float_attribute(MlirContext context, enum type type, uint64_t bits)
{
    char text[48];
    g_snprintf(text, sizeof text, "0x%" G_GINT64_MODIFIER "X : %s", bits, type_name(type));
    return mlirAttributeParseGet(context, text_ref(text));
}

static uint64_t low_bits(uint64_t bits, int count)
{
    return count >= 64 ? bits : bits & ((UINT64_C(1) << count) - 1);
}

MlirValue ir_constant(const struct builder *builder, MlirType type, uint64_t bits)
{
    enum type element = type_from_mlir(type);
    MlirAttribute value;
    if (element == TYPE_NONE)
        value = mlirIntegerAttrGet(type, (int64_t)bits); /* index, or an unusual width */
    else if (type_is_float(element))
        value = float_attribute(builder->context, element, low_bits(bits, type_bits(element)));
    else
        value = ir_int_attribute(builder, element, (int64_t)bits);
    if (mlirTypeIsAShaped(type))
        value = mlirDenseElementsAttrSplatGet(type, value);
    return ir_result(IR_OP(builder, "arith.constant", .results = TYPES(type),
                           .attributes = ATTRIBUTES({"value", value})),
                     0);
}

MlirValue ir_i32(const struct builder *builder, int64_t value)
{
    return ir_constant(builder, ir_scalar_type(builder, TYPE_I32), (uint64_t)value);
}

struct builder ir_before(MlirOperation op)
{
    return (struct builder){mlirOperationGetContext(op), mlirOperationGetBlock(op), op,
                            mlirOperationGetLocation(op)};
}

struct builder ir_inside(const struct builder *outer, MlirBlock block)
{
    return (struct builder){.context = outer->context, .block = block, .location = outer->location};
}

MlirBlock ir_block(const struct builder *builder, struct types arguments)
{
    MlirBlock block = mlirBlockCreate(0, NULL, NULL);
    for (int i = 0; i < arguments.count; i++)
        mlirBlockAddArgument(block, arguments.at[i], builder->location);
    return block;
}

MlirType ir_scalar_type(const struct builder *builder, enum type type)
{
    return type_to_mlir(builder->context, type);
}

MlirType ir_vector_type(const struct builder *builder, enum type type, int lanes)
{
    return mlirVectorTypeGet(1, (int64_t[]){lanes}, ir_scalar_type(builder, type));
}

MlirType ir_pointer_type(const struct builder *builder)
{
    return mlirLLVMPointerTypeGet(builder->context, 0);
}

MlirAttribute ir_int_attribute(const struct builder *builder, enum type type, int64_t value)
{
    return mlirIntegerAttrGet(ir_scalar_type(builder, type),
                              (int64_t)low_bits((uint64_t)value, type_bits(type)));
}

MlirAttribute ir_text_attribute(const struct builder *builder, const char *text)
{
    return mlirStringAttrGet(builder->context, text_ref(text));
}

MlirAttribute ir_flag_attribute(const struct builder *builder, bool is_set)
{
    return is_set ? mlirUnitAttrGet(builder->context) : mlirAttributeGetNull();
}

bool ir_is(MlirOperation op, const char *name)
{
    return !mlirOperationIsNull(op) && mlirStringRefEqual(ir_name(op), text_ref(name));
}

MlirStringRef ir_name(MlirOperation op)
{
    return mlirIdentifierStr(mlirOperationGetName(op));
}

MlirValue ir_operand(MlirOperation op, int index)
{
    return mlirOperationGetOperand(op, index);
}

MlirValue ir_result(MlirOperation op, int index)
{
    return mlirOperationGetResult(op, index);
}

MlirBlock ir_body(MlirOperation op, int region)
{
    return mlirRegionGetFirstBlock(mlirOperationGetRegion(op, region));
}

MlirOperation ir_definition(MlirValue value)
{
    return mlirValueIsAOpResult(value) ? mlirOpResultGetOwner(value) : (MlirOperation){NULL};
}

MlirAttribute ir_attribute(MlirOperation op, const char *name)
{
    return mlirOperationGetAttributeByName(op, text_ref(name));
}

bool ir_has(MlirOperation op, const char *name)
{
    return !mlirAttributeIsNull(ir_attribute(op, name));
}

int64_t ir_int(MlirOperation op, const char *name, int64_t absent)
{
    MlirAttribute attribute = ir_attribute(op, name);
    if (mlirAttributeIsNull(attribute) || !mlirAttributeIsAInteger(attribute))
        return absent;
    if (mlirAttributeIsABool(attribute))
        return mlirBoolAttrGetValue(attribute);
    return mlirIntegerAttrGetValueInt(attribute);
}

bool ir_constant_bits(MlirValue value, uint64_t *bits)
{
    MlirOperation op = ir_definition(value);
    if (!ir_is(op, "arith.constant"))
        return false;
    enum type type = type_from_mlir(mlirValueGetType(value));
    MlirAttribute attribute = ir_attribute(op, "value");
    if (type == TYPE_NONE)
        return false;
    if (mlirAttributeIsAInteger(attribute)) {
        *bits = low_bits((uint64_t)mlirIntegerAttrGetValueInt(attribute), type_bits(type));
        return true;
    }
    /* Only dense attributes show a float's bits. */
    if (mlirAttributeIsAFloat(attribute))
        attribute = mlirDenseElementsAttrSplatGet(
            mlirVectorTypeGet(1, (int64_t[]){1}, mlirValueGetType(value)), attribute);
    if (!mlirAttributeIsADenseElements(attribute) || !mlirDenseElementsAttrIsSplat(attribute))
        return false;
    uint64_t raw = 0;
    memcpy(&raw, mlirDenseElementsAttrGetRawData(attribute), (size_t)type_bytes(type));
    *bits = low_bits(GUINT64_FROM_LE(raw), type_bits(type));
    return true;
}

void ir_replace(MlirOperation op, struct values results)
{
    for (int i = 0; i < results.count; i++)
        mlirValueReplaceAllUsesOfWith(ir_result(op, i), results.at[i]);
    mlirOperationDestroy(op);
}

void ir_append_text(MlirStringRef piece, void *string)
{
    g_string_append_len(string, piece.data, (gssize)piece.length);
}
