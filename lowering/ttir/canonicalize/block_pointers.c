/* Lowers block pointers and tensor descriptors to tensors of pointers, with masks. While this pass
 * runs, each is the result of a "trihex.block_pointer" op, whose operands are its parts:
 *
 *     base, whether it pads with NaN, sizes..., strides..., offsets...
 *
 * Control flow carries the parts in its place. Its integers are i32, as addresses have 32 bits. */
#include "lowering/ttir/canonicalize/build.h"
#include "lowering/ttir/canonicalize/canonicalize.h"

#include <math.h>

enum { BASE, PADS_WITH_NAN, FIRST_GROUP, MAX_PARTS = FIRST_GROUP + 3 * MAX_RANK };
enum part_group { SIZES, STRIDES, OFFSETS };

struct pointer_parts {
    struct tensor_shape tile;
    int count;
    MlirValue at[MAX_PARTS];
};

static bool is_block_pointer(MlirValue value)
{
    return block_pointer_of(mlirValueGetType(value)).tile.ptr != NULL;
}

static MlirValue *part(struct pointer_parts *parts, enum part_group group, int axis)
{
    return &parts->at[FIRST_GROUP + (int)group * parts->tile.rank + axis];
}

static struct pointer_parts empty_parts(MlirType pointer)
{
    struct tensor_shape tile = shape_of(block_pointer_of(pointer).tile);
    return (struct pointer_parts){.tile = tile, .count = FIRST_GROUP + 3 * tile.rank};
}

static MlirType part_type(const struct builder *b, MlirType pointer, int index)
{
    if (index == BASE)
        return pointer_to(b->context, type_from_mlir(block_pointer_of(pointer).tile));
    return ir_scalar_type(b, index == PADS_WITH_NAN ? TYPE_I1 : TYPE_I32);
}

static struct pointer_parts parts_of(MlirValue pointer)
{
    struct pointer_parts parts = empty_parts(mlirValueGetType(pointer));
    for (int i = 0; i < parts.count; i++)
        parts.at[i] = ir_operand(ir_definition(pointer), i);
    return parts;
}

static MlirValue assemble(const struct builder *b, MlirType pointer,
                          const struct pointer_parts *parts)
{
    return ir_value(b, "trihex.block_pointer", pointer, (struct values){parts->count, parts->at});
}

static MlirValue narrow_size(const struct builder *b, MlirValue size)
{
    if (ir_is(ir_definition(size), "arith.extsi"))
        size = ir_operand(ir_definition(size), 0);
    if (element_type(size) == TYPE_I64)
        size =
            ir_binary_with(b, "arith.minsi", ir_binary_with(b, "arith.maxsi", size, 0), INT32_MAX);
    return ir_resize(b, size, TYPE_I32, true);
}

/* `given` is the base, sizes and strides, and for a block pointer the offsets. */
static MlirValue make_block_pointer(const struct builder *b, MlirType pointer, struct values given,
                                    bool pads_with_nan)
{
    struct pointer_parts parts = empty_parts(pointer);
    int rank = parts.tile.rank;
    parts.at[BASE] = given.at[0];
    parts.at[PADS_WITH_NAN] = ir_constant(b, ir_scalar_type(b, TYPE_I1), pads_with_nan);
    for (int axis = 0; axis < rank; axis++) {
        *part(&parts, SIZES, axis) = narrow_size(b, given.at[1 + axis]);
        *part(&parts, STRIDES, axis) = ir_resize(b, given.at[1 + rank + axis], TYPE_I32, true);
        *part(&parts, OFFSETS, axis) =
            given.count > 1 + 2 * rank ? given.at[1 + 2 * rank + axis] : ir_i32(b, 0);
    }
    return assemble(b, pointer, &parts);
}

/* A descriptor that is an argument becomes its base pointer. Triton passes its sizes and strides as
 * the arguments after it. */
static bool lower_argument(struct compilation *compilation, MlirBlock body, int index)
{
    MlirValue argument = mlirBlockGetArgument(body, index);
    MlirType type = mlirValueGetType(argument);
    int count = 1 + 2 * empty_parts(type).tile.rank;
    MlirValue given[MAX_PARTS] = {argument};
    bool is_complete =
        block_pointer_of(type).is_descriptor && index + count <= mlirBlockGetNumArguments(body);
    for (int i = 1; is_complete && i < count; i++) {
        given[i] = mlirBlockGetArgument(body, index + i);
        is_complete = mlirTypeIsAInteger(mlirValueGetType(given[i]));
    }
    if (!is_complete)
        return fail(compilation, mlirValueGetLocation(argument),
                    "an argument of type %s needs its sizes and strides after it; pass a pointer "
                    "and use tl.make_tensor_descriptor",
                    type_text(compilation, type));
    struct builder b = ir_before(mlirBlockGetFirstOperation(body));
    MlirValue pointer = make_block_pointer(&b, type, (struct values){count, given}, false);
    mlirValueReplaceAllUsesOfWith(argument, pointer);
    mlirOperationSetOperand(ir_definition(pointer), BASE, argument);
    mlirValueSetType(argument, part_type(&b, type, BASE));
    return true;
}

static bool lower_arguments(struct compilation *compilation, MlirOperation kernel)
{
    MlirBlock body = ir_body(kernel, 0);
    int count = (int)mlirBlockGetNumArguments(body);
    MlirType *types = NEW(compilation, MlirType, count);
    for (int i = 0; i < count; i++) {
        if (is_block_pointer(mlirBlockGetArgument(body, i)) &&
            !lower_argument(compilation, body, i))
            return false;
        types[i] = mlirValueGetType(mlirBlockGetArgument(body, i));
    }
    set_attribute(
        kernel, "function_type",
        mlirTypeAttrGet(mlirFunctionTypeGet(compilation->context, count, types, 0, NULL)));
    return true;
}

static void flatten_operands(MlirOperation op)
{
    g_autoptr(GArray) flat = g_array_new(false, false, sizeof(MlirValue));
    for (int i = 0; i < operand_count(op); i++) {
        struct pointer_parts parts = {.count = 1, .at = {ir_operand(op, i)}};
        if (is_block_pointer(parts.at[0]))
            parts = parts_of(parts.at[0]);
        g_array_append_vals(flat, parts.at, (guint)parts.count);
    }
    mlirOperationSetOperands(op, flat->len, (MlirValue *)flat->data);
}

static void flatten_arguments(MlirBlock body)
{
    struct builder b = ir_before(mlirBlockGetFirstOperation(body));
    for (int i = (int)mlirBlockGetNumArguments(body) - 1; i >= 0; i--) {
        MlirValue argument = mlirBlockGetArgument(body, i);
        if (!is_block_pointer(argument))
            continue;
        MlirType type = mlirValueGetType(argument);
        struct pointer_parts parts = empty_parts(type);
        for (int j = 0; j < parts.count; j++)
            parts.at[j] =
                mlirBlockInsertArgument(body, i + 1 + j, part_type(&b, type, j), b.location);
        mlirValueReplaceAllUsesOfWith(argument, assemble(&b, type, &parts));
        mlirBlockEraseArgument(body, (unsigned)i);
    }
}

static void flatten_results(struct compilation *compilation, MlirOperation op)
{
    struct builder b = ir_before(op);
    g_autoptr(GArray) types = g_array_new(false, false, sizeof(MlirType));
    for (int i = 0; i < result_count(op); i++) {
        MlirType type = result_type(op, i);
        if (!is_block_pointer(ir_result(op, i)))
            g_array_append_val(types, type);
        else
            for (int j = 0; j < empty_parts(type).count; j++)
                g_array_append_vals(types, (MlirType[]){part_type(&b, type, j)}, 1);
    }
    if ((int)types->len == result_count(op))
        return;
    MlirOperation flat =
        remake_op(op, (struct op_parts){.operands = operands_of(compilation, op),
                                        .results = {(int)types->len, (MlirType *)types->data}});
    MlirValue *results = NEW(compilation, MlirValue, result_count(op));
    for (int i = 0, next = 0; i < result_count(op); i++) {
        if (!is_block_pointer(ir_result(op, i))) {
            results[i] = ir_result(flat, next++);
            continue;
        }
        struct pointer_parts parts = empty_parts(result_type(op, i));
        for (int j = 0; j < parts.count; j++)
            parts.at[j] = ir_result(flat, next++);
        results[i] = assemble(&b, result_type(op, i), &parts);
    }
    ir_replace(op, (struct values){result_count(op), results});
}

static void flatten_control(struct compilation *compilation, MlirOperation op)
{
    flatten_operands(op);
    for (int region = 0; region < mlirOperationGetNumRegions(op); region++)
        if (ir_body(op, region).ptr)
            flatten_arguments(ir_body(op, region));
    flatten_results(compilation, op);
}

/* Lowers an op whose result is a block pointer or a descriptor. */
static MlirValue lower_definition(struct compilation *compilation, MlirOperation op)
{
    struct builder b = ir_before(op);
    MlirType type = result_type(op, 0);
    struct pointer_parts parts = empty_parts(type);
    if (ir_is(op, "tt.advance")) {
        parts = parts_of(ir_operand(op, 0));
        for (int axis = 0; axis < parts.tile.rank; axis++)
            *part(&parts, OFFSETS, axis) =
                ir_binary(&b, "arith.addi", *part(&parts, OFFSETS, axis), ir_operand(op, 1 + axis));
    } else if (ir_is(op, "arith.select")) {
        struct pointer_parts sides[] = {parts_of(ir_operand(op, 1)), parts_of(ir_operand(op, 2))};
        for (int i = 0; i < parts.count; i++)
            parts.at[i] = ir_select(&b, ir_operand(op, 0), sides[0].at[i], sides[1].at[i]);
    } else if (ir_is(op, "ub.poison")) {
        for (int i = 0; i < parts.count; i++)
            parts.at[i] = ir_value(&b, "ub.poison", part_type(&b, type, i), (struct values){0});
    } else {
        return make_block_pointer(&b, type, operands_of(compilation, op),
                                  ir_int(op, "padding", PAD_ZERO) == PAD_NAN);
    }
    return assemble(&b, type, &parts);
}

static bool is_checked(MlirOperation op, int axis)
{
    if (block_pointer_of(operand_type(op, 0)).is_descriptor)
        return true;
    MlirAttribute axes = ir_attribute(op, "boundaryCheck");
    for (int i = 0; axes.ptr && i < mlirDenseArrayGetNumElements(axes); i++)
        if (mlirDenseI32ArrayGetElement(axes, i) == axis)
            return true;
    return false;
}

/* The positions in the array that an access touches along an axis. */
static MlirValue positions(const struct builder *b, MlirOperation op, struct pointer_parts *parts,
                           int axis)
{
    MlirValue start = *part(parts, OFFSETS, axis);
    if (ir_is(op, "tt.descriptor_gather") || ir_is(op, "tt.descriptor_scatter")) {
        if (axis == 0)
            return ir_resize(b, ir_operand(op, 1), TYPE_I32, true);
        start = ir_operand(op, 2);
    } else if (block_pointer_of(operand_type(op, 0)).is_descriptor) {
        start = ir_operand(op, operand_count(op) - parts->tile.rank + axis);
    }
    MlirValue steps = tt_range(b, parts->tile.at[axis]);
    return ir_binary(b, "arith.addi", tt_splat(b, start, value_shape(steps)), steps);
}

struct tile_access {
    MlirValue pointers, mask; /* the mask is null if no axis is checked */
};

static struct tile_access locate(const struct builder *b, MlirOperation op,
                                 struct pointer_parts *parts)
{
    MlirValue lines[MAX_RANK];
    struct tensor_shape shape = parts->tile;
    for (int axis = 0; axis < shape.rank; axis++) {
        lines[axis] = positions(b, op, parts, axis);
        shape.at[axis] = value_shape(lines[axis]).at[0];
    }
    struct tile_access access = {.pointers = tt_splat(b, parts->at[BASE], shape)};
    for (int axis = 0; axis < shape.rank; axis++) {
        MlirValue line = lines[axis];
        MlirValue stride = tt_splat(b, *part(parts, STRIDES, axis), value_shape(line));
        MlirValue offsets = tt_spread(b, ir_binary(b, "arith.muli", line, stride), axis, shape);
        access.pointers = ir_binary(b, "tt.addptr", access.pointers, offsets);
        if (!is_checked(op, axis))
            continue;
        MlirValue size = tt_splat(b, *part(parts, SIZES, axis), value_shape(line));
        MlirValue after_start = ir_compare(b, I_SGE, line, constant_like(b, line, 0));
        MlirValue inside =
            ir_binary(b, "arith.andi", after_start, ir_compare(b, I_SLT, line, size));
        inside = tt_spread(b, inside, axis, shape);
        access.mask = access.mask.ptr ? ir_binary(b, "arith.andi", access.mask, inside) : inside;
    }
    return access;
}

static MlirValue padding(const struct builder *b, MlirOperation op,
                         const struct pointer_parts *parts, MlirValue pointers)
{
    enum type element = pointee_of(mlirValueGetType(pointers));
    MlirValue zero = ir_constant(b, retyped(pointers, element), 0);
    if (!type_is_float(element))
        return zero;
    MlirValue nan = float_like(b, zero, NAN);
    if (ir_int(op, "padding", PAD_ZERO) == PAD_NAN)
        return nan;
    return ir_select(b, parts->at[PADS_WITH_NAN], nan, zero);
}

static void reduce_into(const struct builder *b, MlirOperation op, struct tile_access access,
                        MlirValue value)
{
    /* For signed, unsigned and float elements. The reader refuses what has no entry. */
    static const uint8_t kinds[][3] = {
        [REDUCE_ADD] = {ATOMIC_ADD, ATOMIC_ADD, ATOMIC_FADD},
        [REDUCE_MIN] = {ATOMIC_MIN, ATOMIC_UMIN, ATOMIC_MIN},
        [REDUCE_MAX] = {ATOMIC_MAX, ATOMIC_UMAX, ATOMIC_MAX},
        [REDUCE_INCREMENT] = {ATOMIC_INCREMENT, ATOMIC_INCREMENT},
        [REDUCE_DECREMENT] = {ATOMIC_DECREMENT, ATOMIC_DECREMENT},
        [REDUCE_AND] = {ATOMIC_AND, ATOMIC_AND},
        [REDUCE_OR] = {ATOMIC_OR, ATOMIC_OR},
        [REDUCE_XOR] = {ATOMIC_XOR, ATOMIC_XOR},
    };
    int family =
        type_is_float(element_type(value)) ? 2 : block_pointer_of(operand_type(op, 0)).is_unsigned;
    enum atomic_kind kind = kinds[ir_int(op, "kind", REDUCE_ADD)][family];
    MlirValue operands[] = {access.pointers, value, access.mask};
    IR_OP(b, "tt.atomic_rmw", .operands = {access.mask.ptr ? 3 : 2, operands},
          .results = TYPES(mlirValueGetType(value)),
          .attributes = ATTRIBUTES({"atomic_rmw_op", ir_int_attribute(b, TYPE_I32, kind)}));
}

static void lower_access(MlirOperation op)
{
    struct builder b = ir_before(op);
    struct pointer_parts parts = parts_of(ir_operand(op, 0));
    struct tile_access access = locate(&b, op, &parts);
    if (result_count(op) > 0) {
        MlirValue operands[] = {access.pointers, access.mask,
                                padding(&b, op, &parts, access.pointers)};
        MlirValue value = tt_load(&b, (struct values){access.mask.ptr ? 3 : 1, operands},
                                  ir_int(op, "isVolatile", false));
        value = tt_reshape(&b, value, shape_of(result_type(op, 0)));
        ir_replace(op, VALUES(value));
        return;
    }
    MlirValue value = ir_operand(op, ir_is(op, "tt.descriptor_scatter") ? 3 : 1);
    value = tt_reshape(&b, value, value_shape(access.pointers));
    if (ir_is(op, "tt.descriptor_reduce"))
        reduce_into(&b, op, access, value);
    else
        tt_store(&b, access.pointers, value, access.mask);
    mlirOperationDestroy(op);
}

bool lower_block_pointers(struct compilation *compilation)
{
    MlirOperation kernel = kernel_of(compilation);
    g_autoptr(GPtrArray) ops = ops_within(kernel, MlirWalkPreOrder);
    if (!lower_arguments(compilation, kernel))
        return false;
    for (guint i = 1; i < ops->len; i++) {
        MlirOperation op = op_at(ops, i);
        if (g_str_has_prefix(op_name(op), "scf.")) {
            flatten_control(compilation, op);
        } else if (result_count(op) == 1 && is_block_pointer(ir_result(op, 0))) {
            MlirValue pointer = lower_definition(compilation, op);
            ir_replace(op, VALUES(pointer));
        } else if (operand_count(op) > 0 && is_block_pointer(ir_operand(op, 0))) {
            lower_access(op);
        }
    }
    return true;
}
