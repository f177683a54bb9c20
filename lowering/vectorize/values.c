/* Pulls the value of a node, and with it all that the node needs. */
#include "lowering/graph/mlir_ops.h"
#include "lowering/vectorize/emitter.h"

static MlirValue row_parameter(struct emitter *e, enum row_parameter parameter)
{
    return mlirBlockGetArgument(e->function->builder.block, parameter);
}

static struct placed field(struct emitter *e, enum row_parameter parameter, int offset)
{
    struct builder *builder = &e->frame->scalar_floor->builder;
    return (struct placed){
        offset_pointer(builder, row_parameter(e, parameter), ir_i32(builder, offset)),
        e->frame->scalar_floor};
}

struct placed launch_field(struct emitter *e, int offset)
{
    return field(e, ROW_LAUNCH, offset);
}

static struct placed read_field(struct placed pointer, enum type type)
{
    return (struct placed){load_element(&pointer.frame->builder, pointer.value, type),
                           pointer.frame};
}

MlirValue constant_data(struct frame *frame, const char *bytes, size_t length)
{
    struct builder *builder = &frame->builder;
    MlirAttribute text = mlirStringAttrGet(builder->context, mlirStringRefCreate(bytes, length));
    return ir_result(IR_OP(builder, "rt.data", .results = TYPES(ir_pointer_type(builder)),
                           .attributes = ATTRIBUTES({"bytes", text})),
                     0);
}

static struct placed place_leaf(struct emitter *e, const struct node *node)
{
    struct frame *floor = e->frame->scalar_floor;
    struct builder *builder = frame_builder(floor, node);
    MlirType type = ir_scalar_type(builder, node->type);
    switch (node->op) {
    case OP_CONSTANT:
        return (struct placed){ir_constant(builder, type, (uint64_t)node->value), floor};
    case OP_ARGUMENT:
        return read_field(
            field(e, ROW_ARGUMENTS, e->compilation->interface.arguments[node->value].offset),
            node->type);
    case OP_DATA: {
        MlirValue data = constant_data(floor, node->text, (size_t)node->value);
        return (struct placed){ir_value(builder, "llvm.ptrtoint", type, VALUES(data)), floor};
    }
    case OP_ROW_BEGIN:
    case OP_ROW_END:
        return (struct placed){row_parameter(e, node->op == OP_ROW_END ? ROW_END : ROW_BEGIN),
                               floor};
    case OP_PROGRAM_ID:
        return (struct placed){row_parameter(e, node->value == 1 ? ROW_Y : ROW_Z), floor};
    case OP_NUM_PROGRAMS: {
        MlirValue count =
            read_field(launch_field(e, LAUNCH_GRID + 4 * (int)node->value), TYPE_I32).value;
        /* A launch may leave an axis zero when it has none. */
        return (struct placed){
            ir_value(builder, "arith.maxui", type, VALUES(count, ir_i32(builder, 1))), floor};
    }
    case OP_IOTA: /* this and the rest are bound by the code that defines them */
    case OP_PARAMETER:
    case OP_RESULT:
    case OP_ADD ... OP_COUNT:
        break;
    }
    if (!e->compilation->internal_error)
        fail_internal(e->compilation, node->location, "'%s' is needed before it is computed",
                      op_table[node->op].name);
    return (struct placed){ir_constant(builder, type, 0), floor};
}

static struct placed place_elementwise(struct emitter *e, struct node *node, int lanes)
{
    struct frame *frame = lanes ? e->frame->memory_floor : e->frame->scalar_floor;
    g_autofree MlirValue *values = g_new(MlirValue, node->operands.count);
    struct state operands = {node->operands.count, values};
    for (int i = 0; i < operands.count; i++) {
        struct node *input = operand(node, i);
        bool is_scalar =
            !lanes || (node->op == OP_SELECT && i == 0 && stride_is_zero(e->lanes.strides, input));
        struct placed placed = is_scalar ? place_scalar(e, input) : place_vector(e, input);
        operands.at[i] = placed.value;
        frame = frame_deeper(frame, placed.frame);
    }
    struct builder *builder = frame_builder(frame, node);
    MlirType type = lanes ? step_type(e, node->type) : ir_scalar_type(builder, node->type);
    return (struct placed){
        elementwise_to_mlir(builder, node, type, (struct values){operands.count, operands.at}),
        frame};
}

struct placed place_scalar(struct emitter *e, struct node *node)
{
    struct placed placed = frame_find(e, node, 0);
    if (placed.frame)
        return placed;
    if (node_is(node, IS_ELEMENTWISE))
        placed = place_elementwise(e, node, 0);
    else if (node->op == OP_LOAD)
        placed = scalar_load(e, node);
    else
        placed = place_leaf(e, node);
    frame_bind(placed.frame, node, 0, placed.value);
    return placed;
}

static struct placed broadcast(struct emitter *e, struct node *node)
{
    struct placed element = place_scalar(e, node);
    struct frame *frame = frame_deeper(element.frame, e->frame->memory_floor);
    struct builder *builder = frame_builder(frame, node);
    MlirType type = step_type(e, node->type);
    if (node->op == OP_CONSTANT)
        return (struct placed){ir_constant(builder, type, (uint64_t)node->value), frame};
    return (struct placed){ir_value(builder, "vector.broadcast", type, VALUES(element.value)),
                           frame};
}

/* A value that has a stride, from its first lane, which spares the lanes any division. */
static struct placed ramp(struct emitter *e, struct node *node, struct node *stride)
{
    struct node *offset = e->lanes.step.offset;
    struct frame *floor = e->frame->memory_floor;
    MlirType type = step_type(e, TYPE_I32);
    MlirValue lanes = ir_value(&floor->builder, "hvx.iota", type, (struct values){0});
    if (!node_equals(stride, 1))
        lanes = ir_value(&floor->builder, "arith.muli", type,
                         VALUES(lanes, broadcast(e, stride).value));
    struct placed first =
        broadcast(e, compute(e, OP_ADD, node, compute(e, OP_MUL, offset, stride)));
    struct frame *frame = frame_deeper(first.frame, e->lanes.step.frame);
    return (struct placed){
        ir_value(&frame->builder, "arith.addi", type, VALUES(first.value, lanes)), frame};
}

int step_key(const struct emitter *e, const struct node *node)
{
    return e->lanes.step.lanes + (axes_have(node->axes, e->lanes.axis) ? e->lanes.step.index : 0);
}

struct placed place_vector(struct emitter *e, struct node *node)
{
    struct placed placed = frame_find(e, node, step_key(e, node));
    if (placed.frame)
        return placed;
    struct node *stride = stride_of(e->lanes.strides, node);
    if (stride && node_equals(stride, 0))
        placed = broadcast(e, node);
    else if (stride && stride->op == OP_CONSTANT && node->type == TYPE_I32)
        placed = ramp(e, node, stride);
    else if (node->op == OP_LOAD)
        placed = vector_load(e, node);
    else
        placed = place_elementwise(e, node, e->lanes.step.lanes);
    frame_bind(placed.frame, node, step_key(e, node), placed.value);
    return placed;
}

MlirValue scalar(struct emitter *e, struct node *node)
{
    return place_scalar(e, node).value;
}

MlirValue step_value(struct emitter *e, struct node *node)
{
    return e->lanes.step.lanes ? place_vector(e, node).value : scalar(e, node);
}

struct state step_values(struct emitter *e, struct node *const *nodes, int count)
{
    struct state state = state_create(e, count);
    for (int i = 0; i < count; i++)
        state.at[i] = step_value(e, nodes[i]);
    return state;
}

MlirType step_type(struct emitter *e, enum type type)
{
    int lanes = e->lanes.step.lanes;
    return lanes ? ir_vector_type(here(e), type, lanes) : ir_scalar_type(here(e), type);
}

MlirValue first_lanes(struct emitter *e, struct node *count)
{
    MlirValue lanes = scalar(e, count);
    return ir_value(&e->lanes.step.frame->builder, "hvx.first_lanes", step_type(e, TYPE_I1),
                    VALUES(lanes));
}

struct placed live_mask(struct emitter *e, struct node *mask)
{
    const struct step *step = &e->lanes.step;
    if (!step->count)
        return place_vector(e, mask);
    MlirType type = step_type(e, TYPE_I1);
    MlirValue live = first_lanes(e, step->count);
    if (node_equals(mask, 1))
        return (struct placed){live, step->frame};
    struct placed given = place_vector(e, mask);
    struct frame *frame = frame_deeper(given.frame, step->frame);
    return (struct placed){ir_value(&frame->builder, "arith.andi", type, VALUES(given.value, live)),
                           frame};
}
