/* The open blocks, and the loops and branches that own them. */
#include "lowering/vectorize/emitter.h"

enum { MOST_LANES = 1024 };

void frame_open(struct emitter *e, MlirBlock block, enum fence fence)
{
    struct frame *outer = e->frame, *frame = NEW(e->compilation, struct frame, 1);
    *frame = (struct frame){.outer = outer,
                            .depth = outer ? outer->depth + 1 : 0,
                            .builder = {e->compilation->context, block, {NULL}, e->graph->location},
                            .values = g_hash_table_new(NULL, NULL)};
    frame->scalar_floor = !outer || fence == FENCE_ALL ? frame : outer->scalar_floor;
    frame->memory_floor = !outer || fence != FENCE_NONE ? frame : outer->memory_floor;
    if (outer)
        frame->builder.location = outer->builder.location;
    e->frame = frame;
}

void frame_open_here(struct emitter *e, enum fence fence)
{
    frame_open(e, e->frame->builder.block, fence);
}

void frame_close(struct emitter *e)
{
    g_hash_table_unref(e->frame->values);
    e->frame = e->frame->outer;
}

struct frame *frame_deeper(struct frame *a, struct frame *b)
{
    return a->depth >= b->depth ? a : b;
}

struct builder *frame_builder(struct frame *frame, const struct node *node)
{
    if (node && !mlirLocationIsNull(node->location))
        frame->builder.location = node->location;
    return &frame->builder;
}

struct builder *here(struct emitter *e)
{
    return &e->frame->builder;
}

static void *value_key(const struct node *node, int lanes)
{
    return GSIZE_TO_POINTER((gsize)node->id * MOST_LANES + (gsize)lanes);
}

void frame_bind(struct frame *frame, const struct node *node, int lanes, MlirValue value)
{
    g_hash_table_insert(frame->values, value_key(node, lanes), (void *)value.ptr);
}

struct placed frame_find(struct emitter *e, const struct node *node, int lanes)
{
    for (struct frame *frame = e->frame; frame; frame = frame->outer) {
        void *value = g_hash_table_lookup(frame->values, value_key(node, lanes));
        if (value)
            return (struct placed){{value}, frame};
    }
    return (struct placed){0};
}

struct node *new_leaf(struct emitter *e, enum type type, struct axes axes)
{
    return graph_parameter(e->graph, e->leaves, type, axes);
}

struct node *bound_leaf(struct emitter *e, MlirValue value, int trailing_zeros)
{
    struct node *leaf = new_leaf(e, TYPE_I32, (struct axes){0});
    leaf->range.trailing_zeros = trailing_zeros;
    frame_bind(e->frame, leaf, 0, value);
    return leaf;
}

struct node *number(struct emitter *e, int64_t value)
{
    return graph_constant(e->graph, TYPE_I32, (int32_t)value);
}

struct node *compute(struct emitter *e, enum op op, struct node *a, struct node *b)
{
    return graph_binary(e->graph, op, a, b);
}

struct state state_create(struct emitter *e, int count)
{
    return (struct state){count, NEW(e->compilation, MlirValue, count + 1)};
}

struct state state_joined(struct emitter *e, struct values first, struct state rest)
{
    struct state joined = state_create(e, first.count + rest.count);
    for (int i = 0; i < joined.count; i++)
        joined.at[i] = i < first.count ? first.at[i] : rest.at[i - first.count];
    return joined;
}

static struct types state_types(struct emitter *e, struct state state)
{
    MlirType *types = NEW(e->compilation, MlirType, state.count + 1);
    for (int i = 0; i < state.count; i++)
        types[i] = mlirValueGetType(state.at[i]);
    return (struct types){state.count, types};
}

MlirBlock state_block(struct emitter *e, struct state like)
{
    return ir_block(here(e), state_types(e, like));
}

struct state state_of_block(struct emitter *e, MlirBlock block, int first)
{
    struct state state = state_create(e, (int)mlirBlockGetNumArguments(block) - first);
    for (int i = 0; i < state.count; i++)
        state.at[i] = mlirBlockGetArgument(block, first + i);
    return state;
}

struct state state_op(struct emitter *e, const char *name, struct op_parts parts, struct state like)
{
    parts.results = state_types(e, like);
    MlirOperation op = ir_create(here(e), name, parts);
    struct state results = state_create(e, like.count);
    for (int i = 0; i < like.count; i++)
        results.at[i] = ir_result(op, i);
    return results;
}

void state_yield(struct emitter *e, const char *name, struct state state)
{
    IR_OP(here(e), name, .operands = {state.count, state.at});
    frame_close(e);
}

struct loop loop_open(struct emitter *e, struct node *lower, struct node *upper, struct node *step,
                      struct state initial)
{
    MlirValue first = scalar(e, lower), end = scalar(e, upper), stride = scalar(e, step);
    struct loop loop = {.operands = state_joined(e, VALUES(first, end, stride), initial),
                        .body = state_block(e, state_joined(e, VALUES(first), initial))};
    frame_open(e, loop.body, FENCE_NONE);
    loop.counter = mlirBlockGetArgument(loop.body, 0);
    loop.carried = state_of_block(e, loop.body, 1);
    return loop;
}

struct loop axis_loop_open(struct emitter *e, struct axis *axis, struct state initial)
{
    struct node *upper = axis->extent;
    /* This tells LLVM that the loop needs no guard. */
    if (upper->op != OP_CONSTANT && upper->range.min > 0) {
        struct placed extent = place_scalar(e, upper);
        struct builder *builder = &extent.frame->builder;
        upper = new_leaf(e, TYPE_I32, (struct axes){0});
        frame_bind(extent.frame, upper, 0,
                   ir_value(builder, "arith.maxsi", mlirValueGetType(extent.value),
                            VALUES(extent.value, ir_i32(builder, 1))));
    }
    struct loop loop = loop_open(e, number(e, 0), upper, number(e, 1), initial);
    frame_bind(e->frame, graph_iota(e->graph, axis), 0, loop.counter);
    return loop;
}

struct state loop_close(struct emitter *e, const struct loop *loop, struct state next,
                        bool is_parallel)
{
    state_yield(e, "scf.yield", next);
    struct op_parts parts = {
        .operands = {loop->operands.count, loop->operands.at},
        .attributes = ATTRIBUTES({"hvx.parallel", ir_flag_attribute(here(e), is_parallel)}),
        .bodies = BODIES(loop->body)};
    return state_op(e, "scf.for", parts, next);
}

struct loop *loops_open(struct emitter *e, struct axes axes)
{
    struct loop *loops = NEW(e->compilation, struct loop, axes.count + 1);
    for (int i = 0; i < axes.count; i++)
        loops[i] = axis_loop_open(e, axes.at[i], (struct state){0});
    return loops;
}

void loops_close(struct emitter *e, struct axes axes, const struct loop *loops)
{
    for (int i = axes.count - 1; i >= 0; i--)
        loop_close(e, &loops[i], (struct state){0}, false);
}

struct branch branch_open(struct emitter *e, MlirValue condition, enum fence fence)
{
    struct branch branch = {condition, {state_block(e, (struct state){0})}, fence};
    frame_open(e, branch.arms[0], fence);
    return branch;
}

void branch_otherwise(struct emitter *e, struct branch *branch, struct state yielded)
{
    state_yield(e, "scf.yield", yielded);
    branch->arms[1] = state_block(e, (struct state){0});
    frame_open(e, branch->arms[1], branch->fence);
}

struct state branch_close(struct emitter *e, struct branch *branch, struct state yielded)
{
    state_yield(e, "scf.yield", yielded);
    struct op_parts parts = {.operands = VALUES(branch->condition), .bodies = {2, branch->arms}};
    return state_op(e, "scf.if", parts, yielded);
}

static void declare_routine(struct emitter *e, const char *name, struct values arguments)
{
    struct builder top = ir_inside(here(e), mlirModuleGetBody(e->module));
    struct types types = state_types(e, state_joined(e, arguments, (struct state){0}));
    MlirType type = mlirFunctionTypeGet(top.context, types.count, types.at, 0, NULL);
    IR_OP(&top, "func.func",
          .attributes = ATTRIBUTES({"sym_name", ir_text_attribute(&top, name)},
                                   {"sym_visibility", ir_text_attribute(&top, "private")},
                                   {"function_type", mlirTypeAttrGet(type)}),
          .bodies = BODIES((MlirBlock){NULL}));
}

void call_routine(struct emitter *e, const char *name, struct values arguments)
{
    if (g_hash_table_add(e->declared, (char *)name))
        declare_routine(e, name, arguments);
    MlirAttribute callee =
        mlirFlatSymbolRefAttrGet(e->compilation->context, mlirStringRefCreateFromCString(name));
    IR_OP(here(e), "func.call", .operands = arguments,
          .attributes = ATTRIBUTES({"callee", callee}));
}
