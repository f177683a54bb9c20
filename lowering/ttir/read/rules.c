/* The table of tt ops: their signatures, their attributes and their own checks. */
#include "lowering/ttir/read/rules.h"

static struct tensor_shape operand_shape(MlirOperation op, int index)
{
    return shape_of(operand_type(op, index));
}

static struct tensor_shape result_shape(MlirOperation op)
{
    return shape_of(result_type(op, 0));
}

static enum type operand_element(MlirOperation op, int index)
{
    return type_from_mlir(operand_type(op, index));
}

static bool same_element(MlirType a, MlirType b)
{
    return mlirTypeEqual(element_of(a), element_of(b));
}

static bool has_axis(MlirOperation op, struct tensor_shape shape)
{
    return ir_int(op, "axis", 0) < shape.rank;
}

static const char *check_range(MlirOperation op)
{
    struct tensor_shape shape = result_shape(op);
    if (shape.rank != 1 || type_from_mlir(result_type(op, 0)) != TYPE_I32)
        return "must give a one-dimensional tensor of i32";
    return shape.at[0] == ir_int(op, "end", 0) - ir_int(op, "start", 0)
               ? NULL
               : "must give end - start elements";
}

static const char *check_unsplat(MlirOperation op)
{
    return shape_size(operand_shape(op, 0)) == 1 ? NULL : "needs a tensor of one element";
}

static const char *check_expand(MlirOperation op)
{
    struct tensor_shape result = result_shape(op);
    int axis = (int)ir_int(op, "axis", 0);
    if (!has_axis(op, result))
        return "has an axis that is out of range";
    return result.at[axis] == 1 && shape_equal(shape_without(result, axis), operand_shape(op, 0))
               ? NULL
               : "must add a dimension of 1 at its axis";
}

static const char *check_broadcast(MlirOperation op)
{
    struct tensor_shape source = operand_shape(op, 0);
    struct tensor_shape result = result_shape(op);
    for (int i = 0; i < source.rank && i < result.rank; i++)
        source.at[i] = source.at[i] == 1 ? result.at[i] : source.at[i];
    return shape_equal(source, result) ? NULL : "may only stretch dimensions of 1";
}

static const char *check_reshape(MlirOperation op)
{
    return shape_size(operand_shape(op, 0)) == shape_size(result_shape(op))
               ? NULL
               : "must keep the number of elements";
}

static const char *check_transpose(MlirOperation op)
{
    struct tensor_shape source = operand_shape(op, 0);
    if (!ir_has(op, "order") && source.rank == 2) /* Triton 2 only transposes matrices */
        set_attribute(op, "order",
                      mlirDenseI32ArrayGet(mlirOperationGetContext(op), 2, (int32_t[]){1, 0}));
    MlirAttribute order = ir_attribute(op, "order");
    if (mlirAttributeIsNull(order) || mlirDenseArrayGetNumElements(order) != source.rank)
        return "needs an order that names each axis once";
    struct tensor_shape permuted = source;
    bool is_named[MAX_RANK] = {0};
    for (int i = 0; i < source.rank; i++) {
        int axis = mlirDenseI32ArrayGetElement(order, i);
        if (axis < 0 || axis >= source.rank || is_named[axis])
            return "needs an order that names each axis once";
        is_named[axis] = true;
        permuted.at[i] = source.at[axis];
    }
    return shape_equal(permuted, result_shape(op)) ? NULL : "must give its shape in that order";
}

static const char *check_cat(MlirOperation op)
{
    struct tensor_shape doubled = operand_shape(op, 0);
    doubled.at[0] *= 2;
    return mlirTypeEqual(operand_type(op, 0), operand_type(op, 1)) &&
                   shape_equal(doubled, result_shape(op))
               ? NULL
               : "must join equal shapes along axis 0";
}

static const char *check_pair(MlirType pair, MlirType first, MlirType second)
{
    struct tensor_shape shape = shape_of(pair);
    return shape.at[shape.rank - 1] == 2 && mlirTypeEqual(first, second) &&
                   shape_equal(shape_without(shape, shape.rank - 1), shape_of(first))
               ? NULL
               : "needs two equal shapes, and that shape with a last dimension of 2";
}

static const char *check_join(MlirOperation op)
{
    return check_pair(result_type(op, 0), operand_type(op, 0), operand_type(op, 1));
}

static const char *check_split(MlirOperation op)
{
    return check_pair(operand_type(op, 0), result_type(op, 0), result_type(op, 1));
}

static const char *check_gather(MlirOperation op)
{
    struct tensor_shape source = operand_shape(op, 0);
    struct tensor_shape indices = operand_shape(op, 1);
    if (!has_axis(op, source))
        return "has an axis that is out of range";
    source.at[ir_int(op, "axis", 0)] = indices.at[ir_int(op, "axis", 0)];
    if (!shape_equal(source, indices))
        return "needs indices that differ from the source's shape only along its axis";
    return shape_equal(indices, result_shape(op)) &&
                   same_element(operand_type(op, 0), result_type(op, 0))
               ? NULL
               : "must give the source's elements in the shape of the indices";
}

static const char *check_histogram(MlirOperation op)
{
    if (operand_count(op) == 2 && !shape_equal(operand_shape(op, 0), operand_shape(op, 1)))
        return "needs a mask of its values' shape";
    return result_shape(op).rank == 1 ? NULL : "must give a one-dimensional tensor";
}

static const char *check_addptr(MlirOperation op)
{
    return same_element(operand_type(op, 0), result_type(op, 0)) ? NULL
                                                                 : "must keep its pointer's type";
}

static const char *check_bitcast(MlirOperation op)
{
    bool from_pointer = pointee_of(operand_type(op, 0)) != TYPE_NONE;
    bool to_pointer = pointee_of(result_type(op, 0)) != TYPE_NONE;
    if (from_pointer || to_pointer)
        return from_pointer == to_pointer ? NULL : "cannot mix pointers and numbers";
    return type_bits(operand_element(op, 0)) == type_bits(type_from_mlir(result_type(op, 0)))
               ? NULL
               : "must keep the number of bits";
}

/* A pointer is stored as an i64. */
static const char *check_pointee(MlirOperation op, MlirType value)
{
    struct block_pointer_type block = block_pointer_of(operand_type(op, 0));
    enum type stored = pointee_of(value) != TYPE_NONE ? TYPE_I64 : type_from_mlir(value);
    bool fits = block.tile.ptr ? mlirTypeEqual(block.tile, value)
                               : pointee_of(operand_type(op, 0)) == stored &&
                                     shape_equal(operand_shape(op, 0), shape_of(value));
    return fits ? NULL : "needs values of the type and shape that its pointers point to";
}

static const char *check_access(MlirOperation op, MlirType value, int mask)
{
    if (operand_count(op) > mask && block_pointer_of(operand_type(op, 0)).tile.ptr)
        return "takes no mask with a block pointer";
    if (operand_count(op) > mask && !shape_equal(operand_shape(op, mask), shape_of(value)))
        return "needs a mask of its pointers' shape";
    MlirAttribute checked = ir_attribute(op, "boundaryCheck");
    for (int i = 0; checked.ptr && i < mlirDenseArrayGetNumElements(checked); i++)
        if ((unsigned)mlirDenseI32ArrayGetElement(checked, i) >= (unsigned)shape_of(value).rank)
            return "has a boundaryCheck axis that is out of range";
    return check_pointee(op, value);
}

static const char *check_load(MlirOperation op)
{
    if (operand_count(op) == 3 && !mlirTypeEqual(operand_type(op, 2), result_type(op, 0)))
        return "needs an 'other' value of its result's type";
    return check_access(op, result_type(op, 0), 1);
}

static const char *check_store(MlirOperation op)
{
    return check_access(op, operand_type(op, 1), 2);
}

static const char *check_atomic(MlirOperation op)
{
    int64_t kind = ir_int(op, "atomic_rmw_op", ATOMIC_EXCHANGE);
    enum type type = operand_element(op, 1);
    bool takes_float = kind == ATOMIC_FADD || kind == ATOMIC_MAX || kind == ATOMIC_MIN;
    if (type == TYPE_NONE || !mlirTypeEqual(operand_type(op, 1), result_type(op, 0)))
        return "must take and give numbers of one type";
    if (ir_is(op, "tt.atomic_cas") && !mlirTypeEqual(operand_type(op, 2), result_type(op, 0)))
        return "must take and give numbers of one type";
    if (kind != ATOMIC_EXCHANGE && (type_is_float(type) ? !takes_float : kind == ATOMIC_FADD))
        return "has an operation that does not suit its type";
    return check_pointee(op, operand_type(op, 1));
}

static const char *check_poll(MlirOperation op)
{
    return shape_equal(operand_shape(op, 0), result_shape(op))
               ? check_pointee(op, operand_type(op, 1))
               : "must give its pointers' shape";
}

/* Whether the operands from `first` on are a group for each letter of `groups`, with one operand
 * for each axis of the block: i32 for 'w', and i64 for 'l'. */
static bool has_coordinates(MlirOperation op, int first, MlirType block, const char *groups)
{
    int rank = shape_of(block_pointer_of(block).tile).rank;
    if (operand_count(op) != first + rank * (int)strlen(groups))
        return false;
    for (int i = first; i < operand_count(op); i++)
        if (operand_element(op, i) != (groups[(i - first) / rank] == 'w' ? TYPE_I32 : TYPE_I64))
            return false;
    return true;
}

static const char *check_block_pointer(MlirOperation op)
{
    struct block_pointer_type block = block_pointer_of(result_type(op, 0));
    if (pointee_of(operand_type(op, 0)) != type_from_mlir(block.tile))
        return "needs a base that points to its elements";
    if (block.is_descriptor)
        return has_coordinates(op, 1, result_type(op, 0), "wl")
                   ? NULL
                   : "needs an i32 size and an i64 stride for each axis";
    return has_coordinates(op, 1, result_type(op, 0), "llw")
               ? NULL
               : "needs an i64 size, an i64 stride and an i32 offset for each axis";
}

static const char *check_advance(MlirOperation op)
{
    return has_coordinates(op, 1, operand_type(op, 0), "w") &&
                   mlirTypeEqual(operand_type(op, 0), result_type(op, 0))
               ? NULL
               : "must keep its pointer's type, and take an offset for each axis";
}

static const char *check_descriptor_access(MlirOperation op)
{
    bool is_load = result_count(op) > 0;
    MlirType value = is_load ? result_type(op, 0) : operand_type(op, 1);
    MlirType tile = block_pointer_of(operand_type(op, 0)).tile;
    if (!has_coordinates(op, is_load ? 1 : 2, operand_type(op, 0), "w"))
        return "needs an index for each axis";
    int64_t kind = ir_int(op, "kind", REDUCE_ADD);
    if (kind > REDUCE_MAX && type_is_float(type_from_mlir(value)))
        return "has an operation that does not suit its type";
    return same_element(tile, value) && shape_size(shape_of(tile)) == shape_size(shape_of(value))
               ? NULL
               : "needs a tensor with the elements of its descriptor's block";
}

static const char *check_descriptor_rows(MlirOperation op)
{
    MlirType value = result_count(op) > 0 ? result_type(op, 0) : operand_type(op, 3);
    MlirType tile = block_pointer_of(operand_type(op, 0)).tile;
    struct tensor_shape block = shape_of(tile);
    struct tensor_shape rows = operand_shape(op, 1);
    if (block.rank != 2 || block.at[0] != 1 || rows.rank != 1)
        return "needs a block of one row, and a one-dimensional tensor of rows";
    block.at[0] = rows.at[0];
    return same_element(tile, value) && shape_equal(block, shape_of(value))
               ? NULL
               : "needs a tensor with one block for each row";
}

static const char *check_product(struct tensor_shape a, struct tensor_shape b, MlirOperation op)
{
    struct tensor_shape c = operand_shape(op, 2);
    if (!mlirTypeEqual(operand_type(op, 2), result_type(op, 0)))
        return "must give its accumulator's type";
    if (c.rank < 2 || c.rank != a.rank || c.rank != b.rank)
        return "needs operands of one rank, at least 2";
    int row = c.rank - 2;
    int column = c.rank - 1;
    bool fits = a.at[row] == c.at[row] && a.at[column] == b.at[row] && b.at[column] == c.at[column];
    for (int i = 0; i < row; i++)
        fits = fits && a.at[i] == c.at[i] && b.at[i] == c.at[i];
    return fits ? NULL : "needs shapes MxK, KxN and MxN, with equal batch dimensions";
}

static const char *check_dot(MlirOperation op)
{
    for (int i = 0; i < 2; i++)
        if (type_is_float(operand_element(op, i)) != type_is_float(operand_element(op, 2)))
            return "cannot mix integers and floats";
    return check_product(operand_shape(op, 0), operand_shape(op, 1), op);
}

static const char *check_scaled_side(MlirOperation op, int side, struct tensor_shape *unpacked)
{
    struct scaled_operand operand = scaled_operand_of(op, side);
    if (operand.format == MX_E2M3 || operand.format == MX_E3M2)
        return "has a 6-bit format, for which Triton defines no layout";
    enum type stored = operand_element(op, side);
    *unpacked = operand_shape(op, side);
    if (unpacked->rank < 2 || unpacked->rank >= MAX_RANK)
        return "needs operands of one rank, at least 2";
    if (operand.format == MX_E2M1 ? stored != TYPE_I8
                                  : type_bits(stored) != (operand.format >= MX_BF16 ? 16 : 8))
        return "has an operand whose type does not hold its format";
    if (operand.format == MX_E2M1)
        unpacked->at[operand.packed_axis] *= 2;
    if (!operand.scale.ptr)
        return NULL;
    struct tensor_shape scale = shape_of(mlirValueGetType(operand.scale));
    enum type scale_type = type_from_mlir(mlirValueGetType(operand.scale));
    bool fits = shape_equal(shape_without(scale, scale.rank - 1),
                            shape_without(*unpacked, operand.summed_axis)) &&
                unpacked->at[operand.summed_axis] % scale.at[scale.rank - 1] == 0 &&
                (scale_type == TYPE_I8 || type_is_float(scale_type));
    return fits ? NULL : "needs an i8 or float scale for each equal group along K";
}

static const char *check_scaled_dot(MlirOperation op)
{
    MlirAttribute sizes = ir_attribute(op, "operandSegmentSizes");
    if (mlirDenseArrayGetNumElements(sizes) != 5 ||
        3 + !!mlirDenseI32ArrayGetElement(sizes, 3) + !!mlirDenseI32ArrayGetElement(sizes, 4) !=
            operand_count(op))
        return "has operandSegmentSizes that do not count its operands";
    if (!type_is_float(operand_element(op, 2)))
        return "needs a float accumulator";
    struct tensor_shape shapes[2];
    for (int side = 0; side < 2; side++) {
        const char *fault = check_scaled_side(op, side, &shapes[side]);
        if (fault)
            return fault;
    }
    return check_product(shapes[0], shapes[1], op);
}

/* For reduce and scan. */
static const char *check_combiner(MlirOperation op)
{
    int count = operand_count(op);
    struct tensor_shape shape = operand_shape(op, 0);
    MlirBlock body = ir_body(op, 0);
    if (!has_axis(op, shape))
        return "has an axis that is out of range";
    if (result_count(op) != count || mlirBlockGetNumArguments(body) != 2 * (intptr_t)count)
        return "needs a result and two region arguments for each operand";
    struct tensor_shape kept =
        ir_is(op, "tt.scan") ? shape : shape_without(shape, (int)ir_int(op, "axis", 0));
    for (int i = 0; i < 2 * count; i++) {
        MlirType element = element_of(operand_type(op, i % count));
        if (!shape_equal(shape, operand_shape(op, i % count)))
            return "needs operands of one shape";
        if (!mlirTypeEqual(result_type(op, i % count), shaped_type(kept, element)))
            return "has a result whose type does not follow from its operand and axis";
        if (!mlirTypeEqual(mlirValueGetType(mlirBlockGetArgument(body, i)), element))
            return "needs region arguments of its operands' element types";
    }
    return NULL;
}

static const char *check_map(MlirOperation op)
{
    MlirBlock body = ir_body(op, 0);
    int64_t pack = ir_int(op, "pack", 1);
    if (mlirBlockGetNumArguments(body) != pack * operand_count(op))
        return "needs 'pack' region arguments for each operand";
    for (int i = 0; i < mlirBlockGetNumArguments(body); i++)
        if (!mlirTypeEqual(mlirValueGetType(mlirBlockGetArgument(body, i)),
                           element_of(operand_type(op, (int)(i / pack)))))
            return "needs region arguments of its operands' element types";
    return NULL;
}

static const char *check_region_return(MlirOperation op)
{
    MlirOperation parent = mlirOperationGetParentOperation(op);
    const struct op_rule *rule = find_op_rule(op_name(parent));
    if (!rule || !rule->terminator || !ir_is(op, rule->terminator) ||
        mlirOperationGetNextInBlock(op).ptr)
        return "may only end the region of its own op";
    int64_t pack = ir_is(parent, "tt.map_elementwise") ? ir_int(parent, "pack", 1) : 1;
    bool fits = operand_count(op) == pack * result_count(parent);
    for (int i = 0; fits && i < operand_count(op); i++)
        fits = mlirTypeEqual(operand_type(op, i), element_of(result_type(parent, (int)(i / pack))));
    return fits ? NULL : "must return an element of each of its op's results";
}

static const char *check_print(MlirOperation op)
{
    if (!ir_has(op, "isSigned")) { /* before Triton 3.2 */
        g_autofree int32_t *signs = g_new(int32_t, operand_count(op) + 1);
        for (int i = 0; i < operand_count(op); i++)
            signs[i] = 1;
        set_attribute(op, "isSigned",
                      mlirDenseI32ArrayGet(mlirOperationGetContext(op), operand_count(op), signs));
    }
    return mlirDenseArrayGetNumElements(ir_attribute(op, "isSigned")) == operand_count(op)
               ? NULL
               : "needs an isSigned entry for each operand";
}

// clang-format off
#define BETWEEN(attribute, low, high) {attribute, NUMBER, .min = (low), .max = (high)}
#define OPTION(attribute, low, high, value) {attribute, NUMBER, low, high, true, value}
#define SWITCH(attribute, value) {attribute, FLAG, .is_optional = true, .absent = (value)}
#define LIST_IF_ANY(attribute) {attribute, NUMBERS, .is_optional = true}
#define NEEDED(attribute, type) {attribute, .kind = (type)}
#define AXIS BETWEEN("axis", 0, MAX_RANK - 1)
#define SCOPE OPTION("scope", SCOPE_GPU, SCOPE_SYSTEM, SCOPE_GPU)
#define PADDING OPTION("padding", PAD_ZERO, PAD_NAN, PAD_ZERO)
#define TMA_REFUSAL \
    "works on NVIDIA's own tensor maps; make the descriptor with tl.make_tensor_descriptor"

static const struct op_rule rules[] = {
    {"tt.addptr", "pi>p", SAME_SHAPE, .check = check_addptr},
    {"tt.advance", "Bw*>B", .check = check_advance},
    {"tt.approx_divf", "ff>f", .agreement = SAME_TYPE},
    {"tt.assert", "b>", .attributes = {NEEDED("message", TEXT)}},
    {"tt.assume", .signature = "b>"},
    {"tt.atomic_cas", "paa>a", SAME_SHAPE, check_atomic, .attributes = {SCOPE}},
    {"tt.atomic_load", "p?b>a", SAME_SHAPE, .check = check_load},
    {"tt.atomic_poll", "pi?l>b", .check = check_poll},
    {"tt.atomic_rmw", "pa?b>a", SAME_SHAPE, check_atomic,
     .attributes = {BETWEEN("atomic_rmw_op", ATOMIC_AND, ATOMIC_EXCHANGE), SCOPE}},
    {"tt.atomic_store", "pa?b>", SAME_SHAPE, .check = check_store},
    {"tt.barrier", .signature = ">"},
    {"tt.bitcast", "a>a", SAME_SHAPE, .check = check_bitcast},
    {"tt.broadcast", "t>t", SAME_ELEMENT, .check = check_broadcast},
    {"tt.call", "x*>x*", .attributes = {NEEDED("callee", SYMBOL)}},
    {"tt.cat", "tt>t", SAME_ELEMENT, .check = check_cat},
    {"tt.clampf", "fff>f", SAME_TYPE, .attributes = {OPTION("propagateNan", 0, 0xFFFF, 0)}},
    {"tt.descriptor_gather", "DIw>t", .check = check_descriptor_rows},
    {"tt.descriptor_load", "Dw*>t", .check = check_descriptor_access},
    {"tt.descriptor_reduce", "Dtw*>", .check = check_descriptor_access,
     .attributes = {BETWEEN("kind", REDUCE_ADD, REDUCE_XOR)}},
    {"tt.descriptor_scatter", "DIwt>", .check = check_descriptor_rows},
    {"tt.descriptor_store", "Dtw*>", .check = check_descriptor_access},
    {"tt.dot", "nnn>n", .check = check_dot},
    {"tt.dot_scaled", "nnn?nn>n", .check = check_scaled_dot,
     .attributes = {BETWEEN("a_elem_type", MX_E4M3, MX_FP16), SWITCH("lhs_k_pack", true),
                    BETWEEN("b_elem_type", MX_E4M3, MX_FP16), SWITCH("rhs_k_pack", true),
                    NEEDED("operandSegmentSizes", NUMBERS)}},
    {"tt.elementwise_inline_asm",
     .refusal = "holds assembly for a GPU; write it with triton.language or libdevice instead"},
    {"tt.expand_dims", "t>t", SAME_ELEMENT, check_expand, .attributes = {AXIS}},
    {"tt.experimental_tensormap_create", .refusal = TMA_REFUSAL},
    {"tt.experimental_tensormap_fenceproxy_acquire", .refusal = TMA_REFUSAL},
    {"tt.extern_elementwise", "a*>a", SAME_SHAPE, .attributes = {NEEDED("symbol", TEXT)}},
    {"tt.fp_to_fp", "f>f", SAME_SHAPE,
     .attributes = {OPTION("rounding", ROUND_TOWARD_ZERO, ROUND_TO_NEAREST, ROUND_TO_NEAREST)}},
    {"tt.gather", "tI>t", .check = check_gather, .attributes = {AXIS}},
    {"tt.get_num_programs", ">w", .attributes = {BETWEEN("axis", 0, 2)}},
    {"tt.get_program_id", ">w", .attributes = {BETWEEN("axis", 0, 2)}},
    {"tt.histogram", "I?b>I", .check = check_histogram},
    {"tt.int_to_ptr", "q>p", .agreement = SAME_SHAPE},
    {"tt.join", "tt>t", SAME_ELEMENT, .check = check_join},
    {"tt.load", "m?ba>a", .check = check_load,
     .attributes = {SWITCH("isVolatile", false), LIST_IF_ANY("boundaryCheck"), PADDING}},
    {"tt.make_range", ">t", .check = check_range,
     .attributes = {BETWEEN("start", INT32_MIN, INT32_MAX), BETWEEN("end", INT32_MIN, INT32_MAX)}},
    {"tt.make_tensor_descriptor", "Ps*>D", .check = check_block_pointer, .attributes = {PADDING}},
    {"tt.make_tensor_ptr", "Ps*>B", .check = check_block_pointer},
    {"tt.map_elementwise", "tt*>tt*", SAME_SHAPE, check_map,
     .attributes = {OPTION("pack", 1, INT32_MAX, 1)}, .terminator = "tt.map_elementwise.return"},
    {"tt.map_elementwise.return", "s*>", .check = check_region_return},
    {"tt.mulhiui", "ii>i", .agreement = SAME_TYPE},
    {"tt.precise_divf", "ff>f", .agreement = SAME_TYPE},
    {"tt.precise_sqrt", "f>f", .agreement = SAME_TYPE},
    {"tt.print", "a*>", .check = check_print,
     .attributes = {NEEDED("prefix", TEXT), SWITCH("hex", false), LIST_IF_ANY("isSigned")}},
    {"tt.ptr_to_int", "p>q", .agreement = SAME_SHAPE},
    {"tt.reduce", "tt*>a*", .check = check_combiner, .attributes = {AXIS},
     .terminator = "tt.reduce.return"},
    {"tt.reduce.return", "s*>", .check = check_region_return},
    {"tt.reinterpret_tensor_descriptor", .refusal = TMA_REFUSAL},
    {"tt.reshape", "t>t", SAME_ELEMENT, .check = check_reshape},
    {"tt.scan", "tt*>t*", .check = check_combiner, .attributes = {AXIS, SWITCH("reverse", false)},
     .terminator = "tt.scan.return"},
    {"tt.scan.return", "s*>", .check = check_region_return},
    {"tt.splat", "s>t", .agreement = SAME_ELEMENT},
    {"tt.split", "t>tt", SAME_ELEMENT, .check = check_split},
    {"tt.store", "ma?b>", .check = check_store, .attributes = {LIST_IF_ANY("boundaryCheck")}},
    {"tt.trans", "t>t", SAME_ELEMENT, check_transpose, .attributes = {LIST_IF_ANY("order")}},
    {"tt.unsplat", "t>s", SAME_ELEMENT, .check = check_unsplat},
};
// clang-format on

const struct op_rule *find_op_rule(const char *name)
{
    for (size_t i = 0; i < G_N_ELEMENTS(rules); i++)
        if (g_str_equal(rules[i].name, name))
            return &rules[i];
    return NULL;
}
