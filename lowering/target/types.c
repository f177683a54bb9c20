#include "lowering/target/types.h"

#include <glib.h>
#include <mlir-c/BuiltinTypes.h>
#include <string.h>

static const struct {
    const char *name;
    int bits;
    bool (*is_float)(MlirType);
    MlirType (*get_float)(MlirContext);
} table[] = {
    [TYPE_NONE] = {"none", 0, NULL, NULL},
    [TYPE_I1] = {"i1", 1, NULL, NULL},
    [TYPE_I8] = {"i8", 8, NULL, NULL},
    [TYPE_I16] = {"i16", 16, NULL, NULL},
    [TYPE_I32] = {"i32", 32, NULL, NULL},
    [TYPE_I64] = {"i64", 64, NULL, NULL},
    [TYPE_F8E4M3FN] = {"f8E4M3FN", 8, mlirTypeIsAFloat8E4M3FN, mlirFloat8E4M3FNTypeGet},
    [TYPE_F8E4M3FNUZ] = {"f8E4M3FNUZ", 8, mlirTypeIsAFloat8E4M3FNUZ, mlirFloat8E4M3FNUZTypeGet},
    [TYPE_F8E4M3B11FNUZ] = {"f8E4M3B11FNUZ", 8, mlirTypeIsAFloat8E4M3B11FNUZ,
                            mlirFloat8E4M3B11FNUZTypeGet},
    [TYPE_F8E5M2] = {"f8E5M2", 8, mlirTypeIsAFloat8E5M2, mlirFloat8E5M2TypeGet},
    [TYPE_F8E5M2FNUZ] = {"f8E5M2FNUZ", 8, mlirTypeIsAFloat8E5M2FNUZ, mlirFloat8E5M2FNUZTypeGet},
    [TYPE_F16] = {"f16", 16, mlirTypeIsAF16, mlirF16TypeGet},
    [TYPE_BF16] = {"bf16", 16, mlirTypeIsABF16, mlirBF16TypeGet},
    [TYPE_F32] = {"f32", 32, mlirTypeIsAF32, mlirF32TypeGet},
    [TYPE_F64] = {"f64", 64, mlirTypeIsAF64, mlirF64TypeGet},
};

const char *type_name(enum type type)
{
    return table[type].name;
}

int type_bits(enum type type)
{
    return table[type].bits;
}

int type_bytes(enum type type)
{
    return (table[type].bits + 7) / 8;
}

bool type_is_float(enum type type)
{
    return table[type].is_float != NULL;
}

bool is_narrow_float(enum type type)
{
    return type_is_float(type) && type_bits(type) < 32;
}

enum type type_integer(int bits)
{
    for (enum type type = TYPE_I1; type <= TYPE_I64; type++)
        if (table[type].bits == bits)
            return type;
    return TYPE_NONE;
}

enum type type_named(const char *name, size_t length)
{
    for (enum type type = TYPE_I1; type < G_N_ELEMENTS(table); type++)
        if (strlen(table[type].name) == length && memcmp(table[type].name, name, length) == 0)
            return type;
    return TYPE_NONE;
}

enum type type_from_mlir(MlirType type)
{
    if (mlirTypeIsAShaped(type))
        type = mlirShapedTypeGetElementType(type);
    if (mlirTypeIsAInteger(type))
        return type_integer((int)mlirIntegerTypeGetWidth(type));
    for (enum type found = G_N_ELEMENTS(table) - 1; type_is_float(found); found--)
        if (table[found].is_float(type))
            return found;
    return TYPE_NONE;
}

MlirType type_to_mlir(MlirContext context, enum type type)
{
    if (type == TYPE_NONE)
        return mlirNoneTypeGet(context);
    if (type_is_float(type))
        return table[type].get_float(context);
    return mlirIntegerTypeGet(context, (unsigned)table[type].bits);
}
