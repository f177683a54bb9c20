/* The element of a TTIR value at a position. Ops that only move elements change the position. */
#include "lowering/ttir/import/importer.h"

/* Nested reshapes could otherwise rematerialize a value without bound. */
enum { MAX_INSTANCES = 64 };

struct remat_instance {
    struct node **indices;
    struct node *node;
    struct remat_instance *next;
};

enum type imported_type(MlirType type)
{
    return pointee_of(type) == TYPE_NONE ? type_from_mlir(type) : TYPE_I32;
}

struct node *index_constant(struct importer *importer, int64_t value)
{
    return graph_constant(importer->graph, TYPE_I32, value);
}

static struct node *with_i32(struct importer *importer, enum op op, struct node *a, int64_t b)
{
    return graph_binary(importer->graph, op, a, index_constant(importer, b));
}

static struct node *add_scaled(struct importer *importer, struct node *sum, struct node *index,
                               int64_t scale)
{
    return graph_binary(importer->graph, OP_ADD, sum, with_i32(importer, OP_MUL, index, scale));
}

struct node *row_major_index(struct importer *importer, struct tensor_shape shape,
                             const struct element_index *position)
{
    struct node *sum = index_constant(importer, 0);
    for (int i = 0; i < shape.rank; i++)
        sum = add_scaled(importer, sum, position->at[i], row_major_stride(shape, i));
    return sum;
}

/* The index in dimension `wanted` of a reshape's source. Dimensions of the view that lie entirely
 * outside or inside that one cannot affect it, and are left out. */
static struct node *reshaped_index(struct importer *importer, struct tensor_shape source,
                                   int wanted, struct tensor_shape view,
                                   const struct element_index *position)
{
    int64_t unit = row_major_stride(source, wanted), span = unit * source.at[wanted];
    struct node *sum = index_constant(importer, 0);
    for (int i = 0; i < view.rank && span > unit; i++) {
        int64_t step = row_major_stride(view, i);
        if (step == unit && view.at[i] == source.at[wanted])
            return position->at[i];
        if (step % span != 0 && unit % (step * view.at[i]) != 0)
            sum = add_scaled(importer, sum, position->at[i], step);
    }
    return with_i32(importer, OP_REM_S, with_i32(importer, OP_DIV_S, sum, unit), source.at[wanted]);
}

static struct element_index viewed_position(struct importer *importer, MlirValue view,
                                            const struct element_index *position)
{
    MlirOperation op = ir_definition(view);
    struct tensor_shape from = shape_of(operand_type(op, 0)), to = shape_of(result_type(op, 0));
    struct element_index source = *position;
    if (ir_is(op, "tt.split"))
        source.at[to.rank] = index_constant(importer, mlirOpResultGetResultNumber(view));
    else if (ir_is(op, "tt.trans"))
        for (int i = 0; i < to.rank; i++)
            source.at[mlirDenseI32ArrayGetElement(ir_attribute(op, "order"), i)] = position->at[i];
    else if (!ir_is(op, "tt.broadcast"))
        for (int i = 0; i < from.rank; i++)
            source.at[i] = reshaped_index(importer, from, i, to, position);
    return source;
}

static struct node *joined_element(struct importer *importer, MlirOperation op,
                                   const struct element_index *position)
{
    struct element_index inner = *position;
    struct tensor_shape shape = shape_of(operand_type(op, 0));
    bool is_cat = ir_is(op, "tt.cat");
    struct node *index = position->at[is_cat ? 0 : shape.rank];
    int64_t half = is_cat ? shape.at[0] : 1;
    struct element_index rest = inner;
    if (is_cat) {
        int64_t length = shape_of(operand_type(op, 1)).at[0];
        inner.at[0] = with_i32(importer, OP_REM_S, index, half);
        rest.at[0] = with_i32(importer, OP_REM_S,
                              with_i32(importer, OP_ADD, index, length - half % length), length);
    }
    return graph_select(
        importer->graph,
        graph_compare(importer->graph, I_SLT, index, index_constant(importer, half)),
        import_element(importer, ir_operand(op, 0), &inner),
        import_element(importer, ir_operand(op, 1), &rest));
}

static struct node *gathered_element(struct importer *importer, MlirOperation op,
                                     const struct element_index *position)
{
    int64_t axis = ir_int(op, "axis", 0);
    struct node *index = import_element(importer, ir_operand(op, 1), position);
    struct element_index source = *position;
    source.at[axis] = with_i32(importer, OP_MIN_U, resize_to_i32(importer->graph, index),
                               shape_of(operand_type(op, 0)).at[axis] - 1);
    return import_element(importer, ir_operand(op, 0), &source);
}

static struct node *grid_value(struct importer *importer, MlirOperation op)
{
    struct node pattern = {.op = ir_is(op, "tt.get_program_id") ? OP_PROGRAM_ID : OP_NUM_PROGRAMS,
                           .type = TYPE_I32,
                           .value = ir_int(op, "axis", 0)};
    return pattern.op == OP_PROGRAM_ID && pattern.value == 0
               ? importer->program_x
               : graph_intern(importer->graph, &pattern);
}

static struct node *build(struct importer *importer, MlirValue value,
                          const struct element_index *position)
{
    MlirOperation op = ir_definition(value);
    uint64_t bits;
    importer->graph->location = mlirOperationGetLocation(op);
    if (ir_constant_bits(value, &bits))
        return graph_constant(importer->graph, imported_type(result_type(op, 0)), (int64_t)bits);
    if (ir_is(op, "tt.make_range"))
        return with_i32(importer, OP_ADD, position->at[0], ir_int(op, "start", 0));
    if (ir_is(op, "tt.get_program_id") || ir_is(op, "tt.get_num_programs"))
        return grid_value(importer, op);
    if (ir_is(op, "tt.join") || ir_is(op, "tt.cat"))
        return joined_element(importer, op, position);
    if (ir_is(op, "tt.gather"))
        return gathered_element(importer, op, position);
    struct nodes operands = graph_nodes(importer->graph, operand_count(op), NULL);
    for (int i = 0; i < operands.count; i++)
        operands.at[i] = import_element(importer, ir_operand(op, i), position);
    importer->graph->location = mlirOperationGetLocation(op);
    return import_elementwise(importer, op, operands);
}

/* Rematerializes a value at a position, once for each. NULL if it has too many instances
 * already. */
static struct node *instance_at(struct importer *importer, MlirValue value,
                                const struct element_index *position)
{
    struct dim_info *info = dim_info_of(importer, value);
    size_t bytes = (size_t)info->shape.rank * sizeof(struct node *);
    int count = 0;
    for (const struct remat_instance *known = info->instances; known; known = known->next, count++)
        if (memcmp((const void *)known->indices, (const void *)position->at, bytes) == 0)
            return known->node;
    if (count >= MAX_INSTANCES)
        return NULL;
    struct remat_instance *instance = NEW(importer->compilation, struct remat_instance, 1);
    instance->indices = graph_nodes(importer->graph, info->shape.rank, position->at).at;
    instance->node = build(importer, value, position);
    instance->next = info->instances;
    info->instances = instance;
    return instance->node;
}

/* The value's node if the position is its own, and otherwise an OP_EXTRACT of it. */
static struct node *extract(struct importer *importer, const struct dim_info *info,
                            const struct element_index *position)
{
    struct node *source = info->node;
    struct nodes operands = graph_nodes(importer->graph, 1 + source->axes.count, NULL);
    bool is_moved = false;
    operands.at[0] = source;
    for (int i = 0; i < source->axes.count; i++) {
        struct axis *axis = source->axes.at[i];
        operands.at[1 + i] = graph_iota(importer->graph, axis);
        for (int j = 0; j < info->shape.rank; j++)
            if (dim_axis(importer, info, j) == axis)
                operands.at[1 + i] = position->at[j];
        is_moved |= operands.at[1 + i] != graph_iota(importer->graph, axis);
    }
    struct node pattern = {.op = OP_EXTRACT, .type = source->type, .operands = operands};
    return is_moved ? graph_pure(importer->graph, &pattern) : source;
}

static void build_on_own_axes(struct importer *importer, MlirValue value)
{
    struct dim_info *info = dim_info_of(importer, value);
    struct element_index position = dim_position(importer, info);
    info->node = build(importer, value, &position);
}

struct node *import_element(struct importer *importer, MlirValue value,
                            const struct element_index *position)
{
    struct element_index here = *position;
    struct dim_info *info = dim_info_of(importer, value);
    while (!info->node && is_view_op(ir_definition(value))) {
        here = viewed_position(importer, value, &here);
        value = ir_operand(ir_definition(value), 0);
        info = dim_info_of(importer, value);
        for (int i = 0; i < info->shape.rank; i++)
            if (!info->dimensions[i])
                here.at[i] = index_constant(importer, 0);
    }
    if (info->shape.rank == 0)
        return info->node;
    struct node *instance = info->can_remat ? instance_at(importer, value, &here) : NULL;
    if (instance)
        return instance;
    if (!info->node)
        build_on_own_axes(importer, value);
    return extract(importer, info, &here);
}

void import_pure(struct importer *importer, MlirOperation op)
{
    for (int i = 0; i < result_count(op); i++) {
        MlirValue result = ir_result(op, i);
        struct dim_info *info = dim_info_of(importer, result);
        if (!is_view_op(op) && !info->can_remat)
            build_on_own_axes(importer, result);
    }
}
