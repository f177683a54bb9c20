/* Writes a graph as linalg. A pure node goes in the innermost block that it depends on, in the
 * order of the ids, and neighbours over the same axes share one linalg.generic. */
#include "lowering/analysis/ptr_analysis.h"
#include "lowering/graph/mlir_ops.h"
#include "lowering/graph/reductions.h"
#include "lowering/linalg/forms.h"
#include "lowering/linalg/linalg.h"

/* A block of the graph, as it is written. */
struct written_block {
    GPtrArray *pure; /* the live nodes that belong here, by id */
    guint written;
    MlirBlock block;
    GHashTable *empties; /* tensor type -> its tensor.empty */
};

struct linalg_writer {
    struct graph *graph;
    MlirContext context;
    int node_count;
    struct node **live;      /* by id */
    int *uses;               /* by id: those that are yet to be written, for members of a generic */
    MlirValue *values;       /* by id */
    MlirValue *elements;     /* by id, inside the linalg.generic being made */
    MlirValue *axis_extents; /* by axis id */
    GHashTable *scopes;
    GHashTable *strides; /* by axis */
};

static void write_block(struct linalg_writer *w, const struct block *block, MlirBlock into);

static struct written_block *scope_of(struct linalg_writer *w, const struct block *block)
{
    struct written_block *scope = g_hash_table_lookup(w->scopes, block);
    if (!scope) {
        scope = g_new(struct written_block, 1);
        *scope = (struct written_block){.pure = g_ptr_array_new(),
                                        .empties = g_hash_table_new(NULL, NULL)};
        g_hash_table_insert(w->scopes, (void *)block, scope);
    }
    return scope;
}

static void scope_free(void *scope)
{
    g_ptr_array_unref(((struct written_block *)scope)->pure);
    g_hash_table_unref(((struct written_block *)scope)->empties);
    g_free(scope);
}

static struct builder builder_for(struct linalg_writer *w, const struct node *node)
{
    return (struct builder){w->context, scope_of(w, node->block)->block, {NULL}, node->location};
}

/* Live nodes */

static void need(struct linalg_writer *w, GPtrArray *work, struct nodes nodes)
{
    for (int i = 0; i < nodes.count; i++)
        if (w->uses[nodes.at[i]->id]++ == 0)
            g_ptr_array_add(work, nodes.at[i]);
}

static void need_block(struct linalg_writer *w, GPtrArray *work, const struct block *block)
{
    need(w, work, block->parameters);
    EACH_STATEMENT (statement, block)
        need(w, work, NODES(statement));
    need(w, work, block->yields);
}

static void find_live_nodes(struct linalg_writer *w)
{
    g_autoptr(GPtrArray) work = g_ptr_array_new();
    need_block(w, work, w->graph->body);
    while (work->len) {
        struct node *node = g_ptr_array_steal_index(work, work->len - 1);
        w->live[node->id] = node;
        need(w, work, node->operands);
        for (int i = 0; i < node->axes.count; i++)
            need(w, work, NODES(node->axes.at[i]->extent));
        if (node->axis)
            need(w, work, NODES(node->axis->extent));
        for (int i = 0; i < 2 && node->bodies[i]; i++)
            need_block(w, work, node->bodies[i]);
    }
    for (int id = 0; id < w->node_count; id++) {
        struct node *node = w->live[id];
        if (node && !node_is(node, IS_STATEMENT) && node->op != OP_PARAMETER &&
            node->op != OP_RESULT)
            g_ptr_array_add(scope_of(w, node->block)->pure, node);
    }
}

/* Axes, types and value ranges */

static void declare_axis(struct linalg_writer *w, const struct axis *axis)
{
    if (w->axis_extents[axis->id].ptr)
        return;
    struct builder b = builder_for(w, axis->extent);
    MlirOperation op =
        IR_OP(&b, "tile.axis", .operands = {!axis_is_full(axis), &w->values[axis->extent->id]},
              .results = TYPES(mlirIndexTypeGet(w->context)),
              .attributes = ATTRIBUTES({"name", ir_int_attribute(&b, TYPE_I64, axis->id)},
                                       {"capacity", ir_int_attribute(&b, TYPE_I64, axis->capacity)},
                                       {"usual", axis->usual < axis->capacity
                                                     ? ir_int_attribute(&b, TYPE_I64, axis->usual)
                                                     : mlirAttributeGetNull()}));
    w->axis_extents[axis->id] = ir_result(op, 0);
}

static void declare_axes(struct linalg_writer *w, struct axes axes)
{
    for (int i = 0; i < axes.count; i++)
        declare_axis(w, axes.at[i]);
}

static MlirType type_of(struct linalg_writer *w, const struct node *node)
{
    declare_axes(w, node->axes);
    return node->axes.count ? tile_tensor_type(w->context, node->type, node->axes)
                            : type_to_mlir(w->context, node->type);
}

static struct types types_of(struct linalg_writer *w, struct nodes nodes)
{
    MlirType *types = NEW(w->graph->compilation, MlirType, nodes.count + 1);
    for (int i = 0; i < nodes.count; i++)
        types[i] = type_of(w, nodes.at[i]);
    return (struct types){nodes.count, types};
}

static MlirOperation write_range(struct builder *b, const char *name, MlirValue value,
                                 struct value_range range, struct types results)
{
    return IR_OP(b, name, .operands = VALUES(value), .results = results,
                 .attributes = ATTRIBUTES(
                     {"min", ir_int_attribute(b, TYPE_I64, range.min)},
                     {"max", ir_int_attribute(b, TYPE_I64, range.max)},
                     {"trailing_zeros", ir_int_attribute(b, TYPE_I64, range.trailing_zeros)},
                     {"nsw", ir_flag_attribute(b, range.is_nsw)}));
}

/* Writes a `tile.known` if the reader would not derive the same value range by itself. */
static void write_known(struct builder *b, const struct node *node, MlirValue value)
{
    struct node fresh = *node;
    if (node_is(node, IS_STATEMENT) || node->op == OP_PARAMETER || node->op == OP_RESULT)
        fresh.range = unknown_range(node->type);
    else
        compute_value_range(&fresh);
    struct value_range known = node->range, plain = fresh.range;
    if (!type_is_float(node->type) &&
        (known.min != plain.min || known.max != plain.max ||
         known.trailing_zeros != plain.trailing_zeros || known.is_nsw != plain.is_nsw))
        write_range(b, "tile.known", value, known, (struct types){0});
}

static void define(struct linalg_writer *w, struct builder *b, const struct node *node,
                   MlirValue value)
{
    w->values[node->id] = value;
    write_known(b, node, value);
}

/* Tensors */

static MlirValue empty_tensor(struct linalg_writer *w, struct builder *b, const struct block *block,
                              enum type type, struct axes axes)
{
    declare_axes(w, axes);
    MlirType tensor = tile_tensor_type(w->context, type, axes);
    GHashTable *empties = scope_of(w, block)->empties;
    MlirValue empty = {g_hash_table_lookup(empties, tensor.ptr)};
    if (empty.ptr)
        return empty;
    g_autofree MlirValue *sizes = g_new(MlirValue, axes.count + 1);
    int count = 0;
    for (int i = 0; i < axes.count; i++)
        if (!axis_is_full(axes.at[i]))
            sizes[count++] = w->axis_extents[axes.at[i]->id];
    empty = ir_value(b, "tensor.empty", tensor, (struct values){count, sizes});
    g_hash_table_insert(empties, (void *)tensor.ptr, (void *)empty.ptr);
    return empty;
}

static struct attribute segments(const struct builder *b, int inputs, int outputs)
{
    return (struct attribute){"operandSegmentSizes",
                              mlirDenseI32ArrayGet(b->context, 2, (int32_t[]){inputs, outputs})};
}

/* linalg.fill or linalg.broadcast. */
static MlirValue copy_into(struct builder *b, const char *name, MlirValue input, MlirValue output,
                           struct attribute attribute)
{
    MlirType type = mlirValueGetType(output), element = mlirShapedTypeGetElementType(type);
    struct builder inside = ir_inside(b, ir_block(b, TYPES(element, element)));
    IR_OP(&inside, "linalg.yield", .operands = VALUES(mlirBlockGetArgument(inside.block, 0)));
    return ir_result(IR_OP(b, name, .operands = VALUES(input, output), .results = TYPES(type),
                           .attributes = {1, &attribute}, .bodies = BODIES(inside.block)),
                     0);
}

/* `node` as a tensor over `axes`, which include its own. */
static MlirValue as_tensor(struct linalg_writer *w, struct builder *b, const struct block *block,
                           const struct node *node, struct axes axes)
{
    MlirValue value = w->values[node->id];
    if (node->axes.count && node->axes.count == axes.count)
        return value;
    MlirValue empty = empty_tensor(w, b, block, node->type, axes);
    if (node->axes.count == 0)
        return copy_into(b, "linalg.fill", value, empty, segments(b, 1, 1));
    g_autofree int64_t *added = g_new(int64_t, axes.count);
    int count = 0;
    for (int i = 0; i < axes.count; i++)
        if (!axes_have(node->axes, axes.at[i]))
            added[count++] = i;
    return copy_into(
        b, "linalg.broadcast", value, empty,
        (struct attribute){"dimensions", mlirDenseI64ArrayGet(w->context, count, added)});
}

/* The last of `nodes` get the axes of `targets`. */
static struct values values_of(struct linalg_writer *w, struct builder *b,
                               const struct block *block, struct nodes nodes, struct nodes targets)
{
    MlirValue *values = NEW(w->graph->compilation, MlirValue, nodes.count + 1);
    for (int i = 0, target = targets.count - nodes.count; i < nodes.count; i++, target++)
        values[i] = target >= 0 && targets.at[target]->axes.count
                        ? as_tensor(w, b, block, nodes.at[i], targets.at[target]->axes)
                        : w->values[nodes.at[i]->id];
    return (struct values){nodes.count, values};
}

/* Linalg gives a tensor of rank 0 where the graph has a scalar. */
static void define_by_linalg(struct linalg_writer *w, struct builder *b, const struct node *node,
                             MlirOperation op)
{
    MlirValue value = ir_result(op, 0);
    define(w, b, node,
           node->axes.count ? value
                            : ir_value(b, "tensor.extract", type_of(w, node), VALUES(value)));
}

/* Ops of our own */

static struct ptr_analysis *strides_along(struct linalg_writer *w, struct axis *axis)
{
    if (!g_hash_table_contains(w->strides, axis))
        g_hash_table_insert(
            w->strides, axis,
            ptr_analysis_create(w->graph, axis, (struct breakpoint_policy){.min_period = 2}));
    return g_hash_table_lookup(w->strides, axis);
}

static MlirAttribute strides_attribute(struct linalg_writer *w, const struct builder *b,
                                       const struct node *node)
{
    if (!node->axes.count || (node->op != OP_LOAD && node->op != OP_STORE && node->op != OP_ATOMIC))
        return mlirAttributeGetNull();
    g_autofree MlirAttribute *strides = g_new(MlirAttribute, node->axes.count);
    for (int i = 0; i < node->axes.count; i++)
        strides[i] = ir_text_attribute(
            b, stride_describe(strides_along(w, node->axes.at[i]), operand(node, 0)));
    return mlirArrayAttrGet(w->context, node->axes.count, strides);
}

static MlirOperation own_op(struct linalg_writer *w, struct builder *b, const struct node *node,
                            struct types results, struct bodies bodies)
{
    const struct op_info *form = &op_table[node->op];
    MlirAttribute none = mlirAttributeGetNull(), text = none;
    if (form->text)
        text = mlirStringAttrGet(
            w->context, mlirStringRefCreate(node->text, node->op == OP_DATA ? (size_t)node->value
                                                                            : strlen(node->text)));
    bool shows_axes = node_is(node, IS_STATEMENT) && node->axes.count;
    declare_axes(w, node->axes);
    return IR_OP(b, form->name,
                 .operands = values_of(w, b, node->block, node->operands, (struct nodes){0}),
                 .results = results, .bodies = bodies,
                 .attributes = ATTRIBUTES(
                     {form->value, form->value ? ir_int_attribute(b, TYPE_I64, node->value) : none},
                     {form->text, text},
                     {"axes", shows_axes ? axes_attribute(w->context, node->axes) : none},
                     {"along", node->axis ? ir_int_attribute(b, TYPE_I64, node->axis->id) : none},
                     {"strides", strides_attribute(w, b, node)}));
}

/* Pure nodes */

static MlirValue write_element(struct linalg_writer *w, struct builder *b, const struct node *node)
{
    MlirType type = ir_scalar_type(b, node->type);
    if (node->op == OP_IOTA) {
        MlirOperation index =
            IR_OP(b, "linalg.index", .results = TYPES(mlirIndexTypeGet(w->context)),
                  .attributes = ATTRIBUTES({"dim", ir_int_attribute(b, TYPE_I64, 0)}));
        return ir_value(b, "arith.index_cast", type, VALUES(ir_result(index, 0)));
    }
    g_autofree MlirValue *operands = g_new(MlirValue, node->operands.count + 1);
    for (int i = 0; i < node->operands.count; i++)
        operands[i] =
            (operand(node, i)->axes.count ? w->elements : w->values)[operand(node, i)->id];
    if (node->op == OP_ASSUME)
        return ir_result(write_range(b, "tile.assume", operands[0], node->range, TYPES(type)), 0);
    return elementwise_to_mlir(b, node, type, (struct values){node->operands.count, operands});
}

static bool is_computed(const struct node *node)
{
    return node->op == OP_IOTA || node_is(node, IS_ELEMENTWISE);
}

static void write_alone(struct linalg_writer *w, const struct node *node)
{
    struct builder b = builder_for(w, node);
    if (node->op == OP_CONSTANT)
        w->values[node->id] = ir_constant(&b, type_of(w, node), (uint64_t)node->value);
    else if (is_computed(node))
        define(w, &b, node, write_element(w, &b, node));
    else
        define(w, &b, node,
               ir_result(own_op(w, &b, node, TYPES(type_of(w, node)), (struct bodies){0}), 0));
}

/* Fills the body of a linalg.generic, which gains an argument for each input that it finds. */
static void write_elements(struct linalg_writer *w, struct builder inside, const GPtrArray *members,
                           GPtrArray *inputs)
{
    for (guint i = 0; i < members->len; i++) {
        const struct node *node = members->pdata[i];
        inside.location = node->location;
        for (int j = 0; j < node->operands.count; j++) {
            struct node *input = operand(node, j);
            w->uses[input->id]--;
            if (!input->axes.count || w->elements[input->id].ptr)
                continue;
            w->elements[input->id] = mlirBlockAddArgument(
                inside.block, ir_scalar_type(&inside, input->type), input->location);
            g_ptr_array_add(inputs, input);
        }
        w->elements[node->id] = write_element(w, &inside, node);
        write_known(&inside, node, w->elements[node->id]);
    }
}

static void write_generic(struct linalg_writer *w, GPtrArray *members)
{
    if (members->len == 0)
        return;
    const struct node *last = members->pdata[members->len - 1];
    struct builder b = builder_for(w, last);
    struct builder inside = ir_inside(&b, ir_block(&b, (struct types){0}));
    g_autoptr(GPtrArray) tensors = g_ptr_array_new();
    write_elements(w, inside, members, tensors);
    int inputs = (int)tensors->len;
    for (guint i = 0; i < members->len; i++)
        if (w->uses[((struct node *)members->pdata[i])->id] > 0)
            g_ptr_array_add(tensors, members->pdata[i]);

    int count = (int)tensors->len;
    struct nodes outputs = {count - inputs, (struct node **)tensors->pdata + inputs};
    g_autofree MlirValue *operands = g_new(MlirValue, count), *yields = g_new(MlirValue, count);
    g_autofree MlirAttribute *maps = g_new(MlirAttribute, count);
    for (int i = 0; i < count; i++) {
        const struct node *node = tensors->pdata[i];
        maps[i] = projection_map(w->context, last->axes, node->axes);
        yields[i] = w->elements[node->id];
        w->elements[node->id].ptr = NULL;
        operands[i] = i < inputs ? w->values[node->id]
                                 : empty_tensor(w, &b, last->block, node->type, node->axes);
        if (i >= inputs)
            mlirBlockAddArgument(inside.block, ir_scalar_type(&b, node->type), b.location);
    }
    IR_OP(&inside, "linalg.yield", .operands = {outputs.count, yields + inputs});
    MlirOperation op =
        IR_OP(&b, "linalg.generic", .operands = {count, operands}, .results = types_of(w, outputs),
              .bodies = BODIES(inside.block),
              .attributes =
                  ATTRIBUTES({"indexing_maps", mlirArrayAttrGet(w->context, count, maps)},
                             {"iterator_types", parallel_iterators(w->context, last->axes.count)},
                             segments(&b, inputs, outputs.count)));
    for (int i = 0; i < outputs.count; i++)
        w->values[outputs.at[i]->id] = ir_result(op, i);
    g_ptr_array_set_size(members, 0);
}

static void write_pure_before(struct linalg_writer *w, struct written_block *scope, int id)
{
    g_autoptr(GPtrArray) members = g_ptr_array_new();
    for (; scope->written < scope->pure->len; scope->written++) {
        struct node *node = scope->pure->pdata[scope->written];
        if (node->id > id)
            break;
        bool is_member = is_computed(node) && node->axes.count;
        if (node->op == OP_EXTRACT ||
            (is_member && members->len &&
             !axes_equal(node->axes, ((struct node *)members->pdata[0])->axes)))
            write_generic(w, members);
        if (is_member)
            g_ptr_array_add(members, node);
        else
            write_alone(w, node);
    }
    write_generic(w, members);
}

/* Statements */

static MlirBlock write_body(struct linalg_writer *w, const struct block *body,
                            const char *terminator, struct nodes targets)
{
    struct builder b = builder_for(w, body->owner);
    b.block = ir_block(&b, types_of(w, body->parameters));
    for (int i = 0; i < body->parameters.count; i++) {
        MlirValue argument = mlirBlockGetArgument(b.block, i);
        mlirBlockArgumentSetLocation(argument, body->parameters.at[i]->location);
        define(w, &b, body->parameters.at[i], argument);
    }
    write_block(w, body, b.block);
    IR_OP(&b, terminator, .operands = values_of(w, &b, body, body->yields, targets));
    return b.block;
}

static MlirOperation write_control_flow(struct linalg_writer *w, struct builder *b,
                                        const struct node *statement)
{
    bool is_while = statement->op == OP_WHILE;
    struct nodes results = statement->results;
    struct nodes entry = is_while ? statement->bodies[0]->parameters : results;
    struct values operands = values_of(w, b, statement->block, statement->operands,
                                       statement->op == OP_IF ? (struct nodes){0} : entry);
    MlirBlock bodies[2] = {
        write_body(w, statement->bodies[0], is_while ? "scf.condition" : "scf.yield", results)};
    if (statement->bodies[1])
        bodies[1] = write_body(w, statement->bodies[1], "scf.yield", entry);
    return IR_OP(
        b, op_table[statement->op].name, .operands = operands,
        .attributes = ATTRIBUTES(
            {"trihex.rare", ir_flag_attribute(b, statement->value & BRANCH_IS_RARE)},
            {"trihex.on_overlap", ir_flag_attribute(b, statement->value & BRANCH_ON_OVERLAP)}),
        .results = types_of(w, results), .bodies = {statement->bodies[1] ? 2 : 1, bodies});
}

static MlirValue convert(struct builder *b, MlirValue value, enum type to)
{
    enum type from = type_from_mlir(mlirValueGetType(value));
    if (from == to)
        return value;
    bool widens = type_bits(to) > type_bits(from);
    enum op op = type_is_float(to) ? (widens ? OP_FEXTEND : OP_FTRUNCATE)
                                   : (widens ? OP_EXTEND_S : OP_TRUNCATE);
    return ir_value(b, op_table[op].name, ir_scalar_type(b, to), VALUES(value));
}

/* The region that MLIR leaves out when it prints a contraction. */
static MlirBlock multiply_and_add(struct builder *b, const struct node *dot)
{
    MlirType type = ir_scalar_type(b, dot->type);
    MlirBlock block = ir_block(b, TYPES(ir_scalar_type(b, operand(dot, 0)->type),
                                        ir_scalar_type(b, operand(dot, 1)->type), type));
    struct builder inside = ir_inside(b, block);
    bool is_float = type_is_float(dot->type);
    MlirValue left = convert(&inside, mlirBlockGetArgument(block, 0), dot->type);
    MlirValue right = convert(&inside, mlirBlockGetArgument(block, 1), dot->type);
    MlirValue product =
        ir_value(&inside, op_table[is_float ? OP_FMUL : OP_MUL].name, type, VALUES(left, right));
    MlirValue sum = ir_value(&inside, op_table[is_float ? OP_FADD : OP_ADD].name, type,
                             VALUES(mlirBlockGetArgument(block, 2), product));
    IR_OP(&inside, "linalg.yield", .operands = VALUES(sum));
    return block;
}

static void write_dot(struct linalg_writer *w, struct builder *b, const struct node *dot)
{
    struct graph *graph = w->graph;
    struct axes loops = contraction_loops(graph, dot->axes, dot->axis);
    /* In a contraction, each axis must run over two of the three operands. */
    struct axes axes[3] = {axes_union(graph, operand(dot, 0)->axes, axes_of(graph, dot->axis)),
                           axes_union(graph, operand(dot, 1)->axes, axes_of(graph, dot->axis)),
                           dot->axes};
    for (int i = 0; i < dot->axes.count; i++)
        if (!axes_have(axes[0], dot->axes.at[i]) && !axes_have(axes[1], dot->axes.at[i]))
            axes[0] = axes_union(graph, axes[0], axes_of(graph, dot->axes.at[i]));
    MlirValue operands[3];
    MlirAttribute maps[3];
    for (int i = 0; i < 3; i++) {
        operands[i] = as_tensor(w, b, dot->block, operand(dot, i), axes[i]);
        maps[i] = projection_map(w->context, loops, axes[i]);
    }
    bool is_matmul = dot->axes.count == 2 && axes[0].count == 2 && axes[1].count == 2 &&
                     axes_have(axes[0], dot->axes.at[0]);
    MlirOperation op = IR_OP(
        b, is_matmul ? "linalg.matmul" : "linalg.contract", .operands = {3, operands},
        .results = TYPES(mlirValueGetType(operands[2])), .bodies = BODIES(multiply_and_add(b, dot)),
        .attributes = ATTRIBUTES({"indexing_maps", mlirArrayAttrGet(w->context, 3, maps)},
                                 segments(b, 2, 1), {"exact", ir_flag_attribute(b, dot->is_ieee)},
                                 {"exact_on_integers", ir_flag_attribute(b, dot->value)}));
    define_by_linalg(w, b, dot, op);
}

static void write_reduction(struct linalg_writer *w, struct builder *b,
                            const struct node *reduction, const struct node *identity)
{
    const struct node *result = reduction->results.at[0];
    MlirValue input = as_tensor(w, b, reduction->block, operand(reduction, 0), reduction->axes);
    MlirValue neutral = ir_constant(b, ir_scalar_type(b, result->type), (uint64_t)identity->value);
    MlirValue initial = copy_into(b, "linalg.fill", neutral,
                                  empty_tensor(w, b, reduction->block, result->type, result->axes),
                                  segments(b, 1, 1));
    int64_t dimension = axis_position(reduction->axes, reduction->axis);
    MlirOperation op = IR_OP(
        b, "linalg.reduce", .operands = VALUES(input, initial),
        .results = TYPES(mlirValueGetType(initial)),
        .bodies = BODIES(write_body(w, reduction->bodies[0], "linalg.yield", (struct nodes){0})),
        .attributes = ATTRIBUTES({"dimensions", mlirDenseI64ArrayGet(w->context, 1, &dimension)},
                                 {"exact_on_integers", ir_flag_attribute(b, reduction->value)}));
    define_by_linalg(w, b, result, op);
}

static void write_statement(struct linalg_writer *w, struct node *statement)
{
    struct builder b = builder_for(w, statement);
    if (statement->op == OP_DOT) {
        write_dot(w, &b, statement);
        return;
    }
    const struct node *identity =
        statement->op == OP_REDUCE ? reduction_identity(w->graph, statement) : NULL;
    if (identity) {
        write_reduction(w, &b, statement, identity);
        return;
    }
    struct nodes results = statement->op == OP_LOAD || statement->op == OP_ATOMIC
                               ? NODES(statement)
                               : statement->results;
    MlirOperation op;
    if (node_is(statement, IS_TILE_OP)) {
        const struct block *body = statement->bodies[0];
        MlirBlock block =
            body ? write_body(w, body, "tile.yield", (struct nodes){0}) : (MlirBlock){NULL};
        op = own_op(w, &b, statement, types_of(w, results), (struct bodies){body != NULL, &block});
    } else {
        op = write_control_flow(w, &b, statement);
    }
    for (int i = 0; i < results.count; i++)
        define(w, &b, results.at[i], ir_result(op, i));
}

static void write_block(struct linalg_writer *w, const struct block *block, MlirBlock into)
{
    struct written_block *scope = scope_of(w, block);
    scope->block = into;
    EACH_STATEMENT (statement, block) {
        write_pure_before(w, scope, statement->id);
        write_statement(w, statement);
    }
    write_pure_before(w, scope, w->node_count);
}

MlirModule graph_to_linalg(struct graph *graph)
{
    struct compilation *compilation = graph->compilation;
    int count = graph->node_count;
    g_autoptr(GHashTable) scopes = g_hash_table_new_full(NULL, NULL, NULL, scope_free);
    g_autoptr(GHashTable) strides =
        g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)ptr_analysis_destroy);
    struct linalg_writer w = {.graph = graph,
                              .context = compilation->context,
                              .node_count = count,
                              .live = NEW(compilation, struct node *, count),
                              .uses = NEW(compilation, int, count),
                              .values = NEW(compilation, MlirValue, count),
                              .elements = NEW(compilation, MlirValue, count),
                              .axis_extents = NEW(compilation, MlirValue, graph->axis_count),
                              .scopes = scopes,
                              .strides = strides};
    find_live_nodes(&w);

    MlirLocation location = mlirOperationGetLocation(mlirModuleGetOperation(compilation->module));
    MlirModule module = mlirModuleCreateEmpty(location);
    struct builder top = {w.context, mlirModuleGetBody(module), {NULL}, location};
    struct builder inside = ir_inside(&top, ir_block(&top, (struct types){0}));
    write_block(&w, graph->body, inside.block);
    IR_OP(&inside, "func.return", .operands = {0});
    MlirType type = mlirFunctionTypeGet(w.context, 0, NULL, 0, NULL);
    IR_OP(&top, "func.func", .bodies = BODIES(inside.block),
          .attributes = ATTRIBUTES({"sym_name", ir_text_attribute(&top, "trihex_row")},
                                   {"function_type", mlirTypeAttrGet(type)}));
    return module;
}

void convert_to_linalg(struct graph *graph)
{
    compilation_replace_module(graph->compilation, graph_to_linalg(graph));
}
