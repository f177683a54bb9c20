/* Emits a node as a scalar or a vector, after the operands that it needs. */
#include "lowering/graph/mlir_ops.h"
#include "lowering/vectorize/emitter.h"

static MlirValue row_parameter(struct emitter *e, enum row_parameter parameter)
{
    return mlirBlockGetArgument(e->function->builder.block, parameter);
}

static struct scoped field(struct emitter *e, enum row_parameter parameter, int offset)
{
    struct builder *builder = &e->scope->scalar_limit->builder;
    return (struct scoped){
        offset_pointer(builder, row_parameter(e, parameter), ir_i32(builder, offset)),
        e->scope->scalar_limit};
}

struct scoped launch_field(struct emitter *e, int offset)
{
    return field(e, ROW_LAUNCH, offset);
}

static struct scoped read_field(struct scoped pointer, enum type type)
{
    return (struct scoped){load_element(&pointer.scope->builder, pointer.value, type),
                           pointer.scope};
}

MlirValue constant_data(struct scope *scope, const char *bytes, size_t length)
{
    struct builder *builder = &scope->builder;
    MlirAttribute text = mlirStringAttrGet(builder->context, mlirStringRefCreate(bytes, length));
    return ir_result(IR_OP(builder, "rt.data", .results = TYPES(ir_pointer_type(builder)),
                           .attributes = ATTRIBUTES({"bytes", text})),
                     0);
}

static struct scoped place_leaf(struct emitter *e, const struct node *node)
{
    struct scope *limit = e->scope->scalar_limit;
    struct builder *builder = scope_builder(limit, node);
    MlirType type = ir_scalar_type(builder, node->type);
    switch (node->op) {
    case OP_CONSTANT:
        return (struct scoped){ir_constant(builder, type, (uint64_t)node->value), limit};
    case OP_ARGUMENT:
        return read_field(
            field(e, ROW_ARGUMENTS, e->compilation->interface.arguments[node->value].offset),
            node->type);
    case OP_DATA: {
        MlirValue data = constant_data(limit, node->text, (size_t)node->value);
        return (struct scoped){ir_value(builder, "llvm.ptrtoint", type, VALUES(data)), limit};
    }
    case OP_ROW_BEGIN:
    case OP_ROW_END:
        return (struct scoped){row_parameter(e, node->op == OP_ROW_END ? ROW_END : ROW_BEGIN),
                               limit};
    case OP_ROW_PART:
        return read_field(launch_field(e, LAUNCH_SIZE), TYPE_I32);
    case OP_PROGRAM_ID:
        return (struct scoped){row_parameter(e, node->value == 1 ? ROW_Y : ROW_Z), limit};
    case OP_NUM_PROGRAMS: {
        MlirValue count =
            read_field(launch_field(e, LAUNCH_GRID + 4 * (int)node->value), TYPE_I32).value;
        /* A launch may leave an axis zero when it has none. */
        return (struct scoped){
            ir_value(builder, "arith.maxui", type, VALUES(count, ir_i32(builder, 1))), limit};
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
    return (struct scoped){ir_constant(builder, type, 0), limit};
}

static struct scoped place_elementwise(struct emitter *e, struct node *node, int lanes)
{
    struct scope *scope = lanes ? e->scope->memory_limit : e->scope->scalar_limit;
    g_autofree MlirValue *values = g_new(MlirValue, node->operands.count);
    struct tuple operands = {node->operands.count, values};
    for (int i = 0; i < operands.count; i++) {
        struct node *input = operand(node, i);
        bool is_scalar =
            !lanes || (node->op == OP_SELECT && i == 0 && stride_is_zero(e->lanes.strides, input));
        struct scoped scoped = is_scalar ? place_scalar(e, input) : place_vector(e, input);
        operands.at[i] = scoped.value;
        scope = scope_deeper(scope, scoped.scope);
    }
    struct builder *builder = scope_builder(scope, node);
    MlirType type = lanes ? step_type(e, node->type) : ir_scalar_type(builder, node->type);
    return (struct scoped){
        elementwise_to_mlir(builder, node, type, (struct values){operands.count, operands.at}),
        scope};
}

struct scoped place_scalar(struct emitter *e, struct node *node)
{
    struct scoped scoped = scope_find(e, node, 0);
    if (scoped.scope)
        return scoped;
    if (node_is(node, IS_ELEMENTWISE))
        scoped = place_elementwise(e, node, 0);
    else if (node->op == OP_LOAD)
        scoped = scalar_load(e, node);
    else
        scoped = place_leaf(e, node);
    scope_bind(scoped.scope, node, 0, scoped.value);
    return scoped;
}

static struct scoped broadcast(struct emitter *e, struct node *node)
{
    struct scoped element = place_scalar(e, node);
    struct scope *scope = scope_deeper(element.scope, e->scope->memory_limit);
    struct builder *builder = scope_builder(scope, node);
    MlirType type = step_type(e, node->type);
    if (node->op == OP_CONSTANT)
        return (struct scoped){ir_constant(builder, type, (uint64_t)node->value), scope};
    return (struct scoped){ir_value(builder, "vector.broadcast", type, VALUES(element.value)),
                           scope};
}

/* A value of constant stride as first + iota * stride, which keeps any division scalar. */
static struct scoped ramp(struct emitter *e, struct node *node, struct node *stride)
{
    struct node *offset = e->lanes.step.offset;
    struct scope *limit = e->scope->memory_limit;
    MlirType type = step_type(e, TYPE_I32);
    MlirValue lanes = ir_value(&limit->builder, "hvx.iota", type, (struct values){0});
    if (!node_equals(stride, 1))
        lanes = ir_value(&limit->builder, "arith.muli", type,
                         VALUES(lanes, broadcast(e, stride).value));
    struct scoped first =
        broadcast(e, op_node(e, OP_ADD, node, op_node(e, OP_MUL, offset, stride)));
    struct scope *scope = scope_deeper(first.scope, e->lanes.step.scope);
    return (struct scoped){
        ir_value(&scope->builder, "arith.addi", type, VALUES(first.value, lanes)), scope};
}

int step_key(const struct emitter *e, const struct node *node)
{
    return e->lanes.step.lanes + (axes_have(node->axes, e->lanes.axis) ? e->lanes.step.index : 0);
}

struct scoped place_vector(struct emitter *e, struct node *node)
{
    struct scoped scoped = scope_find(e, node, step_key(e, node));
    if (scoped.scope)
        return scoped;
    struct node *stride = stride_of(e->lanes.strides, node);
    if (stride && node_equals(stride, 0))
        scoped = broadcast(e, node);
    else if (stride && stride->op == OP_CONSTANT && node->type == TYPE_I32)
        scoped = ramp(e, node, stride);
    else if (node->op == OP_LOAD)
        scoped = vector_load(e, node);
    else
        scoped = place_elementwise(e, node, e->lanes.step.lanes);
    scope_bind(scoped.scope, node, step_key(e, node), scoped.value);
    return scoped;
}

MlirValue emit_scalar(struct emitter *e, struct node *node)
{
    return place_scalar(e, node).value;
}

MlirValue step_value(struct emitter *e, struct node *node)
{
    return e->lanes.step.lanes ? place_vector(e, node).value : emit_scalar(e, node);
}

struct tuple step_values(struct emitter *e, struct node *const *nodes, int count)
{
    struct tuple state = tuple_create(e, count);
    for (int i = 0; i < count; i++)
        state.at[i] = step_value(e, nodes[i]);
    return state;
}

MlirType step_type(struct emitter *e, enum type type)
{
    int lanes = e->lanes.step.lanes;
    return lanes ? ir_vector_type(cursor(e), type, lanes) : ir_scalar_type(cursor(e), type);
}

MlirValue first_lanes_mask(struct emitter *e, struct node *count)
{
    MlirValue lanes = emit_scalar(e, count);
    return ir_value(&e->lanes.step.scope->builder, "hvx.first_lanes", step_type(e, TYPE_I1),
                    VALUES(lanes));
}

struct scoped live_mask(struct emitter *e, struct node *mask)
{
    const struct vector_step *step = &e->lanes.step;
    if (!step->count)
        return place_vector(e, mask);
    MlirType type = step_type(e, TYPE_I1);
    MlirValue live = first_lanes_mask(e, step->count);
    if (node_equals(mask, 1))
        return (struct scoped){live, step->scope};
    struct scoped given = place_vector(e, mask);
    struct scope *scope = scope_deeper(given.scope, step->scope);
    return (struct scoped){ir_value(&scope->builder, "arith.andi", type, VALUES(given.value, live)),
                           scope};
}
