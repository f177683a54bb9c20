/* The element of a TTIR value at a position. Ops that only move elements change the position. */
#include "lowering/ttir/import/importer.h"

/* Nested reshapes could otherwise multiply a free value's copies without bound. */
enum { MOST_INSTANCES = 64 };

struct instance {
    struct node **indices;
    struct node *node;
    struct instance *next;
};

enum type graph_type(MlirType type)
{
    return pointee_of(type) == TYPE_NONE ? type_from_mlir(type) : TYPE_I32;
}

struct node *word(struct importer *importer, int64_t value)
{
    return graph_constant(importer->graph, TYPE_I32, value);
}

static struct node *with_word(struct importer *importer, enum op op, struct node *a, int64_t b)
{
    return graph_binary(importer->graph, op, a, word(importer, b));
}

static struct node *add_scaled(struct importer *importer, struct node *sum, struct node *index,
                               int64_t scale)
{
    return graph_binary(importer->graph, OP_ADD, sum, with_word(importer, OP_MUL, index, scale));
}

struct node *flat_index(struct importer *importer, struct shape shape,
                        const struct position *position)
{
    struct node *sum = word(importer, 0);
    for (int i = 0; i < shape.rank; i++)
        sum = add_scaled(importer, sum, position->at[i], elements_after(shape, i));
    return sum;
}

/* Leaves out the dimensions wholly outside or inside the one that is wanted. */
static struct node *reshaped_index(struct importer *importer, struct shape source, int wanted,
                                   struct shape view, const struct position *position)
{
    int64_t unit = elements_after(source, wanted), span = unit * source.at[wanted];
    struct node *sum = word(importer, 0);
    for (int i = 0; i < view.rank && span > unit; i++) {
        int64_t step = elements_after(view, i);
        if (step == unit && view.at[i] == source.at[wanted])
            return position->at[i];
        if (step % span != 0 && unit % (step * view.at[i]) != 0)
            sum = add_scaled(importer, sum, position->at[i], step);
    }
    return with_word(importer, OP_REM_S, with_word(importer, OP_DIV_S, sum, unit),
                     source.at[wanted]);
}

static struct position viewed_position(struct importer *importer, MlirValue view,
                                       const struct position *position)
{
    MlirOperation op = ir_definition(view);
    struct shape from = shape_of(operand_type(op, 0)), to = shape_of(result_type(op, 0));
    struct position source = *position;
    if (ir_is(op, "tt.split"))
        source.at[to.rank] = word(importer, mlirOpResultGetResultNumber(view));
    else if (ir_is(op, "tt.trans"))
        for (int i = 0; i < to.rank; i++)
            source.at[mlirDenseI32ArrayGetElement(ir_attribute(op, "order"), i)] = position->at[i];
    else if (!ir_is(op, "tt.broadcast"))
        for (int i = 0; i < from.rank; i++)
            source.at[i] = reshaped_index(importer, from, i, to, position);
    return source;
}

static struct node *joined_element(struct importer *importer, MlirOperation op,
                                   const struct position *position)
{
    struct position inner = *position;
    struct shape shape = shape_of(operand_type(op, 0));
    bool is_cat = ir_is(op, "tt.cat");
    struct node *index = position->at[is_cat ? 0 : shape.rank];
    int64_t half = is_cat ? shape.at[0] : 1;
    struct position rest = inner;
    if (is_cat) {
        int64_t length = shape_of(operand_type(op, 1)).at[0];
        inner.at[0] = with_word(importer, OP_REM_S, index, half);
        rest.at[0] = with_word(importer, OP_REM_S,
                               with_word(importer, OP_ADD, index, length - half % length), length);
    }
    return graph_select(
        importer->graph, graph_compare(importer->graph, I_SLT, index, word(importer, half)),
        element(importer, ir_operand(op, 0), &inner), element(importer, ir_operand(op, 1), &rest));
}

static struct node *gathered_element(struct importer *importer, MlirOperation op,
                                     const struct position *position)
{
    int64_t axis = ir_int(op, "axis", 0);
    struct node *index = element(importer, ir_operand(op, 1), position);
    struct position source = *position;
    source.at[axis] = with_word(importer, OP_MIN_U, to_word(importer->graph, index),
                                shape_of(operand_type(op, 0)).at[axis] - 1);
    return element(importer, ir_operand(op, 0), &source);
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
                          const struct position *position)
{
    MlirOperation op = ir_definition(value);
    uint64_t bits;
    importer->graph->location = mlirOperationGetLocation(op);
    if (ir_constant_bits(value, &bits))
        return graph_constant(importer->graph, graph_type(result_type(op, 0)), (int64_t)bits);
    if (ir_is(op, "tt.make_range"))
        return with_word(importer, OP_ADD, position->at[0], ir_int(op, "start", 0));
    if (ir_is(op, "tt.get_program_id") || ir_is(op, "tt.get_num_programs"))
        return grid_value(importer, op);
    if (ir_is(op, "tt.join") || ir_is(op, "tt.cat"))
        return joined_element(importer, op, position);
    if (ir_is(op, "tt.gather"))
        return gathered_element(importer, op, position);
    struct nodes operands = graph_nodes(importer->graph, operand_count(op), NULL);
    for (int i = 0; i < operands.count; i++)
        operands.at[i] = element(importer, ir_operand(op, i), position);
    importer->graph->location = mlirOperationGetLocation(op);
    return import_elementwise(importer, op, operands);
}

/* NULL if the value has been built too often. */
static struct node *instance_at(struct importer *importer, MlirValue value,
                                const struct position *position)
{
    struct shadow *shadow = shadow_of(importer, value);
    size_t bytes = (size_t)shadow->shape.rank * sizeof(struct node *);
    int count = 0;
    for (const struct instance *known = shadow->instances; known; known = known->next, count++)
        if (memcmp((const void *)known->indices, (const void *)position->at, bytes) == 0)
            return known->node;
    if (count >= MOST_INSTANCES)
        return NULL;
    struct instance *instance = NEW(importer->compilation, struct instance, 1);
    instance->indices = graph_nodes(importer->graph, shadow->shape.rank, position->at).at;
    instance->node = build(importer, value, position);
    instance->next = shadow->instances;
    shadow->instances = instance;
    return instance->node;
}

static struct node *extract(struct importer *importer, const struct shadow *shadow,
                            const struct position *position)
{
    struct node *source = shadow->node;
    struct nodes operands = graph_nodes(importer->graph, 1 + source->axes.count, NULL);
    bool is_moved = false;
    operands.at[0] = source;
    for (int i = 0; i < source->axes.count; i++) {
        struct axis *axis = source->axes.at[i];
        operands.at[1 + i] = graph_iota(importer->graph, axis);
        for (int j = 0; j < shadow->shape.rank; j++)
            if (own_axis(importer, shadow, j) == axis)
                operands.at[1 + i] = position->at[j];
        is_moved |= operands.at[1 + i] != graph_iota(importer->graph, axis);
    }
    struct node pattern = {.op = OP_EXTRACT, .type = source->type, .operands = operands};
    return is_moved ? graph_pure(importer->graph, &pattern) : source;
}

static void build_on_own_axes(struct importer *importer, MlirValue value)
{
    struct shadow *shadow = shadow_of(importer, value);
    struct position position = own_position(importer, shadow);
    shadow->node = build(importer, value, &position);
}

struct node *element(struct importer *importer, MlirValue value, const struct position *position)
{
    struct position here = *position;
    struct shadow *shadow = shadow_of(importer, value);
    while (!shadow->node && is_view(ir_definition(value))) {
        here = viewed_position(importer, value, &here);
        value = ir_operand(ir_definition(value), 0);
        shadow = shadow_of(importer, value);
        for (int i = 0; i < shadow->shape.rank; i++)
            if (!shadow->dimensions[i])
                here.at[i] = word(importer, 0);
    }
    if (shadow->shape.rank == 0)
        return shadow->node;
    struct node *instance = shadow->is_free ? instance_at(importer, value, &here) : NULL;
    if (instance)
        return instance;
    if (!shadow->node)
        build_on_own_axes(importer, value);
    return extract(importer, shadow, &here);
}

void import_pure(struct importer *importer, MlirOperation op)
{
    for (int i = 0; i < result_count(op); i++) {
        MlirValue result = ir_result(op, i);
        struct shadow *shadow = shadow_of(importer, result);
        if (!is_view(op) && !shadow->is_free)
            build_on_own_axes(importer, result);
    }
}
