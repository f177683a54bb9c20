#include "lowering/support/arith.h"

#include <glib.h>

enum type element_type(MlirValue value)
{
    return type_from_mlir(mlirValueGetType(value));
}

MlirType retyped(MlirValue value, enum type element)
{
    MlirType old = mlirValueGetType(value), type = type_to_mlir(mlirTypeGetContext(old), element);
    if (!mlirTypeIsAShaped(old))
        return type;
    int rank = (int)mlirShapedTypeGetRank(old);
    g_autofree int64_t *shape = g_new(int64_t, rank);
    for (int i = 0; i < rank; i++)
        shape[i] = mlirShapedTypeGetDimSize(old, i);
    return mlirTypeIsAVector(old)
               ? mlirVectorTypeGet(rank, shape, type)
               : mlirRankedTensorTypeGet(rank, shape, type, mlirAttributeGetNull());
}

bool is_never_nan(MlirValue value)
{
    MlirOperation op = ir_definition(value);
    /* An 8-bit float may have no infinity, and overflow to NaN. */
    if (!ir_is(op, "arith.constant"))
        return (ir_is(op, "arith.sitofp") || ir_is(op, "arith.uitofp")) &&
               type_bits(element_type(value)) > 8;
    MlirAttribute number = ir_attribute(op, "value");
    if (mlirAttributeIsADenseElements(number) && mlirDenseElementsAttrIsSplat(number))
        number = mlirDenseElementsAttrGetSplatValue(number);
    return mlirAttributeIsAFloat(number) && !__builtin_isnan(mlirFloatAttrGetValueDouble(number));
}

MlirValue constant_like(const struct builder *b, MlirValue like, uint64_t bits)
{
    return ir_constant(b, mlirValueGetType(like), bits);
}

MlirValue ir_unary(const struct builder *b, const char *name, MlirValue x)
{
    return ir_value(b, name, mlirValueGetType(x), VALUES(x));
}

MlirValue ir_binary(const struct builder *b, const char *name, MlirValue x, MlirValue y)
{
    return ir_value(b, name, mlirValueGetType(x), VALUES(x, y));
}

MlirValue ir_binary_with(const struct builder *b, const char *name, MlirValue x, uint64_t bits)
{
    return ir_binary(b, name, x, constant_like(b, x, bits));
}

static MlirValue comparison(const struct builder *b, const char *name, int test, MlirValue x,
                            MlirValue y)
{
    MlirAttribute predicate = ir_int_attribute(b, TYPE_I64, test);
    return ir_result(IR_OP(b, name, .operands = VALUES(x, y), .results = TYPES(retyped(x, TYPE_I1)),
                           .attributes = ATTRIBUTES({"predicate", predicate})),
                     0);
}

MlirValue ir_compare(const struct builder *b, enum int_predicate test, MlirValue x, MlirValue y)
{
    return comparison(b, "arith.cmpi", test, x, y);
}

MlirValue ir_compare_with(const struct builder *b, enum int_predicate test, MlirValue x,
                          uint64_t bits)
{
    return ir_compare(b, test, x, constant_like(b, x, bits));
}

MlirValue ir_compare_floats(const struct builder *b, enum float_predicate test, MlirValue x,
                            MlirValue y)
{
    return comparison(b, "arith.cmpf", test, x, y);
}

MlirValue ir_select(const struct builder *b, MlirValue condition, MlirValue yes, MlirValue no)
{
    return ir_value(b, "arith.select", mlirValueGetType(yes), VALUES(condition, yes, no));
}

MlirValue ir_cast(const struct builder *b, const char *name, MlirValue x, enum type type)
{
    return element_type(x) == type ? x : ir_value(b, name, retyped(x, type), VALUES(x));
}

MlirValue ir_not(const struct builder *b, MlirValue x)
{
    return ir_binary_with(b, "arith.xori", x, UINT64_MAX);
}

MlirValue ir_resize(const struct builder *b, MlirValue x, enum type type, bool is_signed)
{
    if (type_bits(type) < type_bits(element_type(x)))
        return ir_cast(b, "arith.trunci", x, type);
    return ir_cast(b, is_signed ? "arith.extsi" : "arith.extui", x, type);
}
