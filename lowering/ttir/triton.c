/* Reads tensor shapes, and the text of Triton's opaque types. */
#include "lowering/ttir/triton.h"

#include <glib.h>
#include <string.h>

struct tensor_shape shape_of(MlirType type)
{
    struct tensor_shape shape = {0};
    if (mlirTypeIsARankedTensor(type))
        shape.rank = (int)MIN(mlirShapedTypeGetRank(type), MAX_RANK);
    for (int i = 0; i < shape.rank; i++)
        shape.at[i] = mlirShapedTypeGetDimSize(type, i);
    return shape;
}

struct tensor_shape value_shape(MlirValue value)
{
    return shape_of(mlirValueGetType(value));
}

bool shape_equal(struct tensor_shape a, struct tensor_shape b)
{
    return a.rank == b.rank && memcmp(a.at, b.at, sizeof a.at[0] * (size_t)a.rank) == 0;
}

int64_t shape_size(struct tensor_shape shape)
{
    int64_t size = 1;
    for (int i = 0; i < shape.rank; i++)
        if (__builtin_mul_overflow(size, shape.at[i], &size))
            return INT64_MAX;
    return size;
}

struct tensor_shape shape_without(struct tensor_shape shape, int axis)
{
    shape.rank--;
    for (int i = axis; i < shape.rank; i++)
        shape.at[i] = shape.at[i + 1];
    return shape;
}

MlirType shaped_type(struct tensor_shape shape, MlirType element)
{
    if (shape.rank == 0)
        return element;
    return mlirRankedTensorTypeGet(shape.rank, shape.at, element, mlirAttributeGetNull());
}

MlirType element_of(MlirType type)
{
    return mlirTypeIsARankedTensor(type) ? mlirShapedTypeGetElementType(type) : type;
}

/* Strips "PREFIX" and ">" from around `text`. */
static bool unwrap(MlirStringRef *text, const char *prefix)
{
    size_t length = strlen(prefix);
    if (text->length <= length || memcmp(text->data, prefix, length) != 0 ||
        text->data[text->length - 1] != '>')
        return false;
    *text = mlirStringRefCreate(text->data + length, text->length - length - 1);
    return true;
}

static MlirStringRef triton_text(MlirType type)
{
    if (!mlirTypeIsAOpaque(type) || !mlirStringRefEqual(mlirOpaqueTypeGetDialectNamespace(type),
                                                        mlirStringRefCreateFromCString("tt")))
        return mlirStringRefCreateFromCString("");
    return mlirOpaqueTypeGetData(type);
}

enum type pointee_of(MlirType type)
{
    MlirStringRef text = triton_text(element_of(type));
    return unwrap(&text, "ptr<") ? type_named(text.data, text.length) : TYPE_NONE;
}

bool holds_pointers(MlirValue value)
{
    return pointee_of(mlirValueGetType(value)) != TYPE_NONE;
}

MlirType pointer_to(MlirContext context, enum type pointee)
{
    g_autofree char *text = g_strdup_printf("ptr<%s>", type_name(pointee));
    return mlirOpaqueTypeGet(context, mlirStringRefCreateFromCString("tt"),
                             mlirStringRefCreateFromCString(text));
}

struct block_pointer_type block_pointer_of(MlirType type)
{
    MlirStringRef text = triton_text(type);
    struct block_pointer_type block = {.is_descriptor = unwrap(&text, "tensordesc<")};
    if (!block.is_descriptor && !unwrap(&text, "ptr<"))
        return block;
    if (!unwrap(&text, "tensor<"))
        return (struct block_pointer_type){0};

    g_autofree char *body = g_strndup(text.data, text.length);
    char *rest = body;
    struct tensor_shape shape = {0};
    while (g_ascii_isdigit(*rest) && shape.rank < MAX_RANK) {
        shape.at[shape.rank++] = g_ascii_strtoll(rest, &rest, 10);
        rest += *rest == 'x';
    }
    block.is_unsigned = g_str_has_prefix(rest, "ui");
    rest += block.is_unsigned || g_str_has_prefix(rest, "si");
    enum type element = type_named(rest, strlen(rest));
    if (element == TYPE_NONE || shape.rank == 0)
        return (struct block_pointer_type){0};
    block.tile = shaped_type(shape, type_to_mlir(mlirTypeGetContext(type), element));
    return block;
}

struct scaled_operand scaled_operand_of(MlirOperation dot, int side)
{
    MlirAttribute sizes = ir_attribute(dot, "operandSegmentSizes");
    int rank = shape_of(mlirValueGetType(ir_operand(dot, side))).rank;
    struct scaled_operand operand = {
        .format = (enum scaled_format)ir_int(dot, side ? "b_elem_type" : "a_elem_type", 0),
        .summed_axis = rank - 1 - side,
        .packed_axis = rank - 2 + side,
    };
    if (ir_int(dot, side ? "rhs_k_pack" : "lhs_k_pack", true))
        operand.packed_axis = operand.summed_axis;
    if (mlirDenseI32ArrayGetElement(sizes, 3 + side))
        operand.scale = ir_operand(dot, 3 + (side && mlirDenseI32ArrayGetElement(sizes, 3)));
    return operand;
}
