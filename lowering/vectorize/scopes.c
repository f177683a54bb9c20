/* The open blocks, and the loops and branches that own them. */
#include "lowering/vectorize/emitter.h"

enum { MAX_LANES = 1024 };

void scope_open(struct emitter *e, MlirBlock block, enum hoist_barrier barrier)
{
    struct scope *outer = e->scope, *scope = NEW(e->compilation, struct scope, 1);
    *scope = (struct scope){.outer = outer,
                            .depth = outer ? outer->depth + 1 : 0,
                            .builder = {e->compilation->context, block, {NULL}, e->graph->location},
                            .values = g_hash_table_new(NULL, NULL)};
    scope->scalar_limit = !outer || barrier == BARRIER_ALL ? scope : outer->scalar_limit;
    scope->memory_limit = !outer || barrier != BARRIER_NONE ? scope : outer->memory_limit;
    if (outer)
        scope->builder.location = outer->builder.location;
    e->scope = scope;
}

void scope_open_inline(struct emitter *e, enum hoist_barrier barrier)
{
    scope_open(e, e->scope->builder.block, barrier);
}

void scope_close(struct emitter *e)
{
    g_hash_table_unref(e->scope->values);
    e->scope = e->scope->outer;
}

struct scope *scope_deeper(struct scope *a, struct scope *b)
{
    return a->depth >= b->depth ? a : b;
}

struct builder *scope_builder(struct scope *scope, const struct node *node)
{
    if (node && !mlirLocationIsNull(node->location))
        scope->builder.location = node->location;
    return &scope->builder;
}

struct builder *cursor(struct emitter *e)
{
    return &e->scope->builder;
}

static void *value_key(const struct node *node, int lanes)
{
    return GSIZE_TO_POINTER((gsize)node->id * MAX_LANES + (gsize)lanes);
}

void scope_bind(struct scope *scope, const struct node *node, int lanes, MlirValue value)
{
    g_hash_table_insert(scope->values, value_key(node, lanes), (void *)value.ptr);
}

struct scoped scope_find(struct emitter *e, const struct node *node, int lanes)
{
    for (struct scope *scope = e->scope; scope; scope = scope->outer) {
        void *value = g_hash_table_lookup(scope->values, value_key(node, lanes));
        if (value)
            return (struct scoped){{value}, scope};
    }
    return (struct scoped){0};
}

struct node *new_leaf(struct emitter *e, enum type type, struct axes axes)
{
    return graph_parameter(e->graph, e->leaves, type, axes);
}

struct node *bound_leaf(struct emitter *e, MlirValue value, int trailing_zeros)
{
    struct node *leaf = new_leaf(e, TYPE_I32, (struct axes){0});
    leaf->range.trailing_zeros = trailing_zeros;
    scope_bind(e->scope, leaf, 0, value);
    return leaf;
}

struct node *i32_node(struct emitter *e, int64_t value)
{
    return graph_constant(e->graph, TYPE_I32, (int32_t)value);
}

struct node *i1_node(struct emitter *e, bool value)
{
    return graph_constant(e->graph, TYPE_I1, value);
}

struct node *op_node(struct emitter *e, enum op op, struct node *a, struct node *b)
{
    return graph_binary(e->graph, op, a, b);
}

struct tuple tuple_create(struct emitter *e, int count)
{
    return (struct tuple){count, NEW(e->compilation, MlirValue, count + 1)};
}

struct tuple tuple_joined(struct emitter *e, struct values first, struct tuple rest)
{
    struct tuple joined = tuple_create(e, first.count + rest.count);
    for (int i = 0; i < joined.count; i++)
        joined.at[i] = i < first.count ? first.at[i] : rest.at[i - first.count];
    return joined;
}

static struct types tuple_types(struct emitter *e, struct tuple state)
{
    MlirType *types = NEW(e->compilation, MlirType, state.count + 1);
    for (int i = 0; i < state.count; i++)
        types[i] = mlirValueGetType(state.at[i]);
    return (struct types){state.count, types};
}

MlirBlock tuple_block(struct emitter *e, struct tuple like)
{
    return ir_block(cursor(e), tuple_types(e, like));
}

struct tuple tuple_of_block(struct emitter *e, MlirBlock block, int first)
{
    struct tuple state = tuple_create(e, (int)mlirBlockGetNumArguments(block) - first);
    for (int i = 0; i < state.count; i++)
        state.at[i] = mlirBlockGetArgument(block, first + i);
    return state;
}

struct tuple tuple_op(struct emitter *e, const char *name, struct op_parts parts, struct tuple like)
{
    parts.results = tuple_types(e, like);
    MlirOperation op = ir_create(cursor(e), name, parts);
    struct tuple results = tuple_create(e, like.count);
    for (int i = 0; i < like.count; i++)
        results.at[i] = ir_result(op, i);
    return results;
}

void tuple_yield(struct emitter *e, const char *name, struct tuple state)
{
    IR_OP(cursor(e), name, .operands = {state.count, state.at});
    scope_close(e);
}

struct for_loop loop_open(struct emitter *e, struct node *lower, struct node *upper,
                          struct node *step, struct tuple initial)
{
    MlirValue first = emit_scalar(e, lower), end = emit_scalar(e, upper),
              stride = emit_scalar(e, step);
    struct for_loop loop = {.operands = tuple_joined(e, VALUES(first, end, stride), initial),
                            .body = tuple_block(e, tuple_joined(e, VALUES(first), initial))};
    scope_open(e, loop.body, BARRIER_NONE);
    loop.counter = mlirBlockGetArgument(loop.body, 0);
    loop.carried = tuple_of_block(e, loop.body, 1);
    return loop;
}

struct for_loop axis_loop_open(struct emitter *e, struct axis *axis, struct tuple initial)
{
    struct node *upper = axis->extent;
    /* This tells LLVM that the loop needs no guard. */
    if (upper->op != OP_CONSTANT && upper->range.min > 0) {
        struct scoped extent = place_scalar(e, upper);
        struct builder *builder = &extent.scope->builder;
        upper = new_leaf(e, TYPE_I32, (struct axes){0});
        scope_bind(extent.scope, upper, 0,
                   ir_value(builder, "arith.maxsi", mlirValueGetType(extent.value),
                            VALUES(extent.value, ir_i32(builder, 1))));
    }
    struct for_loop loop = loop_open(e, i32_node(e, 0), upper, i32_node(e, 1), initial);
    scope_bind(e->scope, graph_iota(e->graph, axis), 0, loop.counter);
    return loop;
}

struct tuple loop_close(struct emitter *e, const struct for_loop *loop, struct tuple next,
                        bool is_parallel)
{
    tuple_yield(e, "scf.yield", next);
    struct op_parts parts = {
        .operands = {loop->operands.count, loop->operands.at},
        .attributes = ATTRIBUTES({"hvx.parallel", ir_flag_attribute(cursor(e), is_parallel)}),
        .bodies = BODIES(loop->body)};
    return tuple_op(e, "scf.for", parts, next);
}

struct for_loop *loops_open(struct emitter *e, struct axes axes)
{
    struct for_loop *loops = NEW(e->compilation, struct for_loop, axes.count + 1);
    for (int i = 0; i < axes.count; i++)
        loops[i] = axis_loop_open(e, axes.at[i], NO_VALUES);
    return loops;
}

void loops_close(struct emitter *e, struct axes axes, const struct for_loop *loops)
{
    for (int i = axes.count - 1; i >= 0; i--)
        loop_close(e, &loops[i], NO_VALUES, false);
}

struct if_branch branch_open(struct emitter *e, MlirValue condition, enum hoist_barrier barrier)
{
    struct if_branch branch = {condition, {tuple_block(e, NO_VALUES)}, barrier};
    scope_open(e, branch.arms[0], barrier);
    return branch;
}

void branch_otherwise(struct emitter *e, struct if_branch *branch, struct tuple yielded)
{
    tuple_yield(e, "scf.yield", yielded);
    branch->arms[1] = tuple_block(e, NO_VALUES);
    scope_open(e, branch->arms[1], branch->barrier);
}

struct tuple branch_close(struct emitter *e, struct if_branch *branch, struct tuple yielded)
{
    tuple_yield(e, "scf.yield", yielded);
    struct op_parts parts = {.operands = VALUES(branch->condition), .bodies = {2, branch->arms}};
    return tuple_op(e, "scf.if", parts, yielded);
}

static void declare_routine(struct emitter *e, const char *name, struct values arguments)
{
    struct builder top = ir_inside(cursor(e), mlirModuleGetBody(e->module));
    struct types types = tuple_types(e, tuple_joined(e, arguments, NO_VALUES));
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
    IR_OP(cursor(e), "func.call", .operands = arguments,
          .attributes = ATTRIBUTES({"callee", callee}));
}
