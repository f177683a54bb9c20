/* Rebuilds the graph from linalg. The module may be a user's, so nothing that MLIR's verifier
 * leaves open is taken on trust. A node has at most the axes that the type of its value names. */
#include "lowering/graph/flow.h"
#include "lowering/graph/mlir_ops.h"
#include "lowering/graph/reductions.h"
#include "lowering/linalg/check.h"
#include "lowering/linalg/forms.h"
#include "lowering/linalg/linalg.h"

#include <inttypes.h>

enum { MOST_AXIS_NAMES = 1 << 22, MOST_ELEMENTS_LOG = 52 };

struct linalg_reader {
    struct graph *graph;
    struct compilation *compilation;
    GHashTable *nodes; /* by value */
    GHashTable *axes;  /* by name */
    struct block *block;
    const struct axes *loops; /* of the linalg.generic being read; else NULL */
};

/* The element type and the axes that an MLIR type declares. */
struct tile_type {
    enum type type;
    struct axes axes;
};

static bool read_ops(struct linalg_reader *r, MlirBlock block, const char *terminator,
                     struct nodes *yields);

G_GNUC_PRINTF(3, 4)
static bool fail_op(struct linalg_reader *r, MlirOperation op, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    return fail(r->compilation, mlirOperationGetLocation(op), "'%.*s' %s", (int)ir_name(op).length,
                ir_name(op).data, text);
}

static bool is_of_kind(MlirAttribute attribute, bool (*kind)(MlirAttribute))
{
    return !mlirAttributeIsNull(attribute) && kind(attribute);
}

static bool is_number(MlirAttribute attribute)
{
    return mlirAttributeIsAInteger(attribute) &&
           mlirTypeEqual(mlirAttributeGetType(attribute),
                         mlirIntegerTypeGet(mlirAttributeGetContext(attribute), 64));
}

static bool read_number(struct linalg_reader *r, MlirOperation op, const char *name, int64_t min,
                        int64_t max, int64_t *number)
{
    MlirAttribute attribute = ir_attribute(op, name);
    if (is_of_kind(attribute, is_number)) {
        *number = mlirIntegerAttrGetValueInt(attribute);
        if (*number >= min && *number <= max)
            return true;
    }
    return fail_op(r, op, "needs an i64 attribute '%s' from %" PRId64 " to %" PRId64, name, min,
                   max);
}

/* Axes and types */

static bool is_open(const struct linalg_reader *r, const struct block *block)
{
    const struct block *open = r->block;
    while (open && open != block)
        open = open->parent;
    return open;
}

static struct axis *axis_named(struct linalg_reader *r, MlirOperation op, MlirAttribute name)
{
    int64_t id = is_of_kind(name, is_number) ? mlirIntegerAttrGetValueInt(name) : -1;
    struct axis *axis =
        id >= 0 && id < MOST_AXIS_NAMES ? g_hash_table_lookup(r->axes, GINT_TO_POINTER(id)) : NULL;
    if (axis && is_open(r, axis->extent->block))
        return axis;
    fail_op(r, op, "names an axis that no 'tile.axis' has declared here");
    return NULL;
}

static bool check_size(struct linalg_reader *r, MlirOperation op, struct axes axes)
{
    double elements = 1;
    for (int i = 0; i < axes.count; i++)
        elements *= (double)axes.at[i]->capacity;
    return elements <= (double)(INT64_C(1) << MOST_ELEMENTS_LOG) ||
           fail_op(r, op, "runs over more than 2^%d elements", MOST_ELEMENTS_LOG);
}

static bool read_axes(struct linalg_reader *r, MlirOperation op, MlirAttribute names,
                      struct axes *axes)
{
    *axes = (struct axes){0};
    if (mlirAttributeIsNull(names))
        return true;
    if (!mlirAttributeIsAArray(names))
        return fail_op(r, op, "must name its axes in a list, such as [0, 1]");
    int count = (int)mlirArrayAttrGetNumElements(names);
    struct axis **at = NEW(r->compilation, struct axis *, count + 1);
    for (int i = 0; i < count; i++) {
        at[i] = axis_named(r, op, mlirArrayAttrGetElement(names, i));
        if (!at[i])
            return false;
        if (i > 0 && at[i]->id <= at[i - 1]->id)
            return fail_op(r, op, "must name its axes in ascending order");
    }
    *axes = (struct axes){count, at};
    return check_size(r, op, *axes);
}

static bool read_type(struct linalg_reader *r, MlirOperation op, MlirValue value,
                      struct tile_type *out)
{
    MlirContext context = r->compilation->context;
    MlirType type = mlirValueGetType(value);
    bool is_tensor = mlirTypeIsARankedTensor(type);
    *out = (struct tile_type){.type = type_from_mlir(type)};
    if (is_tensor && !read_axes(r, op, mlirRankedTensorTypeGetEncoding(type), &out->axes))
        return false;
    if (out->type == TYPE_NONE ||
        (!is_tensor && !mlirTypeEqual(type, type_to_mlir(context, out->type))))
        return fail_op(r, op, "has a type that the linalg stage does not hold");
    return !is_tensor || mlirTypeEqual(type, tile_tensor_type(context, out->type, out->axes)) ||
           fail_op(r, op, "has a tensor whose shape is not that of the axes that it names");
}

/* Values */

static struct node *node_of(struct linalg_reader *r, MlirOperation op, int index)
{
    struct node *node = g_hash_table_lookup(r->nodes, ir_operand(op, index).ptr);
    if (!node)
        fail_op(r, op, "uses as operand %d a value that has no elements defined here", index);
    return node;
}

static bool read_operands(struct linalg_reader *r, MlirOperation op, int count, struct nodes *nodes)
{
    *nodes = graph_nodes(r->graph, count, NULL);
    for (int i = 0; i < count; i++)
        if (!(nodes->at[i] = node_of(r, op, i)))
            return false;
    return true;
}

static int operand_count(MlirOperation op)
{
    return (int)mlirOperationGetNumOperands(op);
}

static bool bind(struct linalg_reader *r, MlirOperation op, struct nodes nodes)
{
    if (mlirOperationGetNumResults(op) != nodes.count)
        return fail_op(r, op, "must have %d result%s", nodes.count, nodes.count == 1 ? "" : "s");
    for (int i = 0; i < nodes.count; i++) {
        struct tile_type declared;
        if (!read_type(r, op, ir_result(op, i), &declared))
            return false;
        if (r->loops && mlirTypeIsAShaped(mlirValueGetType(ir_result(op, i))))
            return fail_op(r, op, "must give a scalar inside 'linalg.generic'");
        if (declared.type != nodes.at[i]->type ||
            !axes_include(r->loops ? *r->loops : declared.axes, nodes.at[i]->axes))
            return fail_op(r, op, "gives a result %d that its type does not describe", i);
        g_hash_table_insert(r->nodes, (void *)ir_result(op, i).ptr, nodes.at[i]);
    }
    return true;
}

static bool make(struct linalg_reader *r, MlirOperation op, struct node *pattern)
{
    const char *fault = linalg_pattern_fault(&r->compilation->interface, pattern);
    if (fault)
        return fail_op(r, op, "%s", fault);
    r->graph->location = mlirOperationGetLocation(op);
    if (!node_is(pattern, IS_STATEMENT))
        return bind(r, op, NODES(graph_intern(r->graph, pattern)));
    if (r->loops)
        return fail_op(r, op, "cannot stand inside 'linalg.generic'");
    struct node *statement = graph_append(r->graph, r->block, pattern);
    return check_size(r, op, statement->axes) &&
           bind(r, op, statement->type == TYPE_NONE ? statement->results : NODES(statement));
}

static bool read_range(struct linalg_reader *r, MlirOperation op, enum type type,
                       struct value_range *range)
{
    struct value_range widest = unknown_range(type);
    int64_t trailing_zeros;
    if (!read_number(r, op, "min", widest.min, widest.max, &range->min) ||
        !read_number(r, op, "max", widest.min, widest.max, &range->max) ||
        !read_number(r, op, "trailing_zeros", 0, 64, &trailing_zeros))
        return false;
    range->trailing_zeros = (int)trailing_zeros;
    range->is_nsw = ir_has(op, "nsw");
    return true;
}

static struct block *read_body(struct linalg_reader *r, MlirOperation op, int region,
                               const char *terminator)
{
    struct block *body = graph_block(r->graph, r->block);
    MlirBlock block = ir_body(op, region);
    if (mlirBlockIsNull(block))
        return body;
    for (int i = 0; i < mlirBlockGetNumArguments(block); i++) {
        MlirValue argument = mlirBlockGetArgument(block, i);
        struct tile_type declared;
        if (!read_type(r, op, argument, &declared))
            return NULL;
        r->graph->location = mlirValueGetLocation(argument);
        g_hash_table_insert(r->nodes, (void *)argument.ptr,
                            graph_parameter(r->graph, body, declared.type, declared.axes));
    }
    r->block = body;
    bool ok = read_ops(r, block, terminator, &body->yields);
    r->block = body->parent;
    return ok ? body : NULL;
}

/* Ops of our own */

static bool read_axis(struct linalg_reader *r, MlirOperation op)
{
    int64_t name, capacity;
    struct nodes extent;
    if (!read_number(r, op, "name", 0, MOST_AXIS_NAMES - 1, &name) ||
        !read_number(r, op, "capacity", 1, INT32_MAX, &capacity) ||
        !read_operands(r, op, operand_count(op), &extent))
        return false;
    if (extent.count > 1 ||
        (extent.count && (extent.at[0]->type != TYPE_I32 || extent.at[0]->axes.count ||
                          extent.at[0]->range.min > capacity || extent.at[0]->range.max < 0)))
        return fail_op(r, op, "takes nothing, or an i32 extent from 0 to its capacity");
    if (g_hash_table_contains(r->axes, GINT_TO_POINTER(name)))
        return fail_op(r, op, "declares axis %" PRId64 " a second time", name);
    int64_t usual = capacity;
    if (ir_has(op, "usual") && !read_number(r, op, "usual", 1, capacity, &usual))
        return false;
    int count = r->graph->axis_count;
    struct axis *axis = graph_axis(r->graph, capacity, extent.count ? extent.at[0] : NULL);
    axis->usual = usual;
    /* The ids order the dimensions of every tile. */
    axis->id = (int)name;
    r->graph->axis_count = MAX(count, axis->id + 1);
    g_hash_table_insert(r->axes, GINT_TO_POINTER(name), axis);
    return true;
}

static bool read_known(struct linalg_reader *r, MlirOperation op)
{
    if (operand_count(op) != 1)
        return fail_op(r, op, "takes one integer value");
    struct node *node = node_of(r, op, 0);
    return node && read_range(r, op, node->type, &node->range);
}

static bool read_text(struct linalg_reader *r, MlirOperation op, struct node *pattern)
{
    const char *name = op_table[pattern->op].text;
    MlirAttribute attribute = ir_attribute(op, name);
    if (!is_of_kind(attribute, mlirAttributeIsAString))
        return fail_op(r, op, "needs a string attribute '%s'", name);
    MlirStringRef text = mlirStringAttrGetValue(attribute);
    pattern->text = compilation_copy(r->compilation, text);
    if (pattern->op == OP_DATA)
        pattern->value = (int64_t)text.length;
    return true;
}

static bool read_tile_op(struct linalg_reader *r, MlirOperation op, enum op kind)
{
    const struct op_info *form = &op_table[kind];
    struct node pattern = {.op = kind};
    bool is_combining = kind == OP_REDUCE || kind == OP_SCAN;
    bool has_body = is_combining || kind == OP_ATOMIC || kind == OP_MAP;
    if (mlirOperationGetNumRegions(op) != has_body)
        return fail_op(r, op, has_body ? "must have one region" : "must have no region");
    if (!node_is(&pattern, IS_STATEMENT) || kind == OP_LOAD || kind == OP_ATOMIC) {
        if (mlirOperationGetNumResults(op) != 1)
            return fail_op(r, op, "must have 1 result");
        struct tile_type declared;
        if (!read_type(r, op, ir_result(op, 0), &declared))
            return false;
        pattern.type = declared.type;
    }
    return read_operands(r, op, operand_count(op), &pattern.operands) &&
           read_axes(r, op, ir_attribute(op, "axes"), &pattern.axes) &&
           (!form->value ||
            read_number(r, op, form->value, form->min_value, form->max_value, &pattern.value)) &&
           (!form->text || read_text(r, op, &pattern)) &&
           (kind != OP_ASSUME || read_range(r, op, pattern.type, &pattern.range)) &&
           (!is_combining || (pattern.axis = axis_named(r, op, ir_attribute(op, "along")))) &&
           (!has_body || (pattern.bodies[0] = read_body(r, op, 0, "tile.yield"))) &&
           make(r, op, &pattern);
}

/* MLIR's ops */

static bool read_constant(struct linalg_reader *r, MlirOperation op)
{
    struct tile_type declared;
    uint64_t bits;
    if (!read_type(r, op, ir_result(op, 0), &declared))
        return false;
    if (!ir_constant_bits(ir_result(op, 0), &bits))
        return fail_op(r, op, "must be a scalar or a splat");
    return bind(r, op, NODES(graph_constant(r->graph, declared.type, (int64_t)bits)));
}

static bool read_iota(struct linalg_reader *r, MlirOperation op)
{
    MlirOperation index = ir_definition(ir_operand(op, 0));
    int64_t dimension = ir_is(index, "linalg.index") ? ir_int(index, "dim", -1) : -1;
    if (!r->loops || dimension < 0 || dimension >= r->loops->count)
        return fail_op(r, op, "must cast a 'linalg.index'");
    return bind(r, op, NODES(graph_iota(r->graph, r->loops->at[dimension])));
}

static bool read_elementwise(struct linalg_reader *r, MlirOperation op)
{
    struct node pattern = {0};
    if (!elementwise_from_mlir(r->graph, op, &pattern) || mlirOperationGetNumRegions(op) > 0)
        return fail_op(r, op, "is no op of the linalg stage, or lacks a result or an attribute");
    if (!read_operands(r, op, operand_count(op), &pattern.operands))
        return false;
    if (!is_high_product(&pattern))
        return make(r, op, &pattern);
    struct node low = {.op = OP_MUL, .type = pattern.type, .operands = pattern.operands};
    struct node *high = graph_intern(r->graph, &pattern);
    return bind(r, op, NODES(graph_intern(r->graph, &low), high));
}

/* Checks that each operand is indexed by the loops that its type names. */
static bool check_maps(struct linalg_reader *r, MlirOperation op, struct axes loops)
{
    MlirAttribute maps = ir_attribute(op, "indexing_maps");
    for (int i = 0; i < operand_count(op); i++) {
        struct tile_type declared;
        if (!read_type(r, op, ir_operand(op, i), &declared))
            return false;
        if (!is_of_kind(maps, mlirAttributeIsAArray) || !axes_include(loops, declared.axes) ||
            !mlirAttributeEqual(mlirArrayAttrGetElement(maps, i),
                                projection_map(r->compilation->context, loops, declared.axes)))
            return fail_op(r, op, "does not index operand %d by the axes that its type names", i);
    }
    return true;
}

static bool read_result_type(struct linalg_reader *r, MlirOperation op, struct tile_type *declared)
{
    *declared = (struct tile_type){0};
    if (r->loops)
        return fail_op(r, op, "cannot stand inside 'linalg.generic'");
    if (mlirOperationGetNumResults(op) == 0)
        return fail_op(r, op, "must be on tensors");
    return read_type(r, op, ir_result(op, 0), declared);
}

static bool read_generic(struct linalg_reader *r, MlirOperation op)
{
    struct tile_type result;
    struct nodes inputs, yields;
    if (!read_result_type(r, op, &result) || !check_maps(r, op, result.axes) ||
        !read_operands(r, op, operand_count(op) - (int)mlirOperationGetNumResults(op), &inputs))
        return false;
    if (!mlirAttributeEqual(ir_attribute(op, "iterator_types"),
                            parallel_iterators(r->compilation->context, result.axes.count)))
        return fail_op(r, op, "must be parallel along every axis");
    MlirBlock body = ir_body(op, 0);
    for (int i = 0; i < inputs.count; i++)
        g_hash_table_insert(r->nodes, (void *)mlirBlockGetArgument(body, i).ptr, inputs.at[i]);
    r->loops = &result.axes;
    bool ok = read_ops(r, body, "linalg.yield", &yields);
    r->loops = NULL;
    return ok && bind(r, op, yields);
}

/* A fill, a broadcast or the element of a tensor of rank 0: the graph needs no node for it. */
static bool read_view(struct linalg_reader *r, MlirOperation op)
{
    struct node *node = node_of(r, op, 0);
    struct tile_type input, result;
    if (!node || !read_type(r, op, ir_operand(op, 0), &input) || !read_result_type(r, op, &result))
        return false;
    MlirAttribute added = ir_attribute(op, "dimensions");
    for (int i = 0; ir_is(op, "linalg.broadcast") && i < mlirDenseArrayGetNumElements(added); i++)
        if (axes_have(input.axes, result.axes.at[mlirDenseI64ArrayGetElement(added, i)]))
            return fail_op(r, op, "adds an axis that its input has");
    return bind(r, op, NODES(node));
}

static bool read_contraction(struct linalg_reader *r, MlirOperation op)
{
    struct tile_type result, left;
    struct node pattern = {
        .op = OP_DOT, .value = ir_has(op, "exact_on_integers"), .is_ieee = ir_has(op, "exact")};
    if (!read_result_type(r, op, &result) || !read_type(r, op, ir_operand(op, 0), &left))
        return false;
    for (int i = 0; i < left.axes.count; i++)
        if (!axes_have(result.axes, left.axes.at[i]))
            pattern.axis = left.axes.at[i];
    if (!pattern.axis || operand_count(op) != 3)
        return fail_op(r, op, "must sum the products of two tensors over one axis");
    MlirAttribute cast = ir_attribute(op, "cast");
    MlirStringRef by_sign = mlirStringRefCreateFromCString("#linalg.type_fn<cast_signed>");
    if (!mlirAttributeIsNull(cast) &&
        !mlirAttributeEqual(cast, mlirAttributeParseGet(r->compilation->context, by_sign)))
        return fail_op(r, op, "must take its integers as signed");
    pattern.type = result.type;
    pattern.axes = result.axes;
    return check_maps(r, op, contraction_loops(r->graph, result.axes, pattern.axis)) &&
           read_operands(r, op, 3, &pattern.operands) && make(r, op, &pattern);
}

static bool read_reduction(struct linalg_reader *r, MlirOperation op)
{
    struct tile_type result, input;
    struct nodes operands;
    struct node pattern = {.op = OP_REDUCE, .value = ir_has(op, "exact_on_integers")};
    MlirAttribute dimensions = ir_attribute(op, "dimensions");
    if (operand_count(op) != 2 || mlirDenseArrayGetNumElements(dimensions) != 1)
        return fail_op(r, op, "must reduce one tensor along one axis");
    if (!read_result_type(r, op, &result) || !read_type(r, op, ir_operand(op, 0), &input) ||
        !read_operands(r, op, 2, &operands) ||
        !(pattern.bodies[0] = read_body(r, op, 0, "linalg.yield")))
        return false;
    pattern.operands = NODES(operands.at[0]);
    pattern.axes = input.axes;
    pattern.axis = input.axes.at[mlirDenseI64ArrayGetElement(dimensions, 0)];
    if (reduction_identity(r->graph, &pattern) != operands.at[1])
        return fail_op(r, op, "must apply one op, starting from its neutral element");
    return make(r, op, &pattern);
}

static bool read_control_flow(struct linalg_reader *r, MlirOperation op)
{
    struct node pattern = {.op = ir_is(op, "scf.for")     ? OP_FOR
                                 : ir_is(op, "scf.while") ? OP_WHILE
                                                          : OP_IF};
    if (pattern.op == OP_IF && ir_has(op, "trihex.rare"))
        pattern.value = BRANCH_IS_RARE;
    if (pattern.op == OP_IF && ir_has(op, "trihex.on_overlap"))
        pattern.value |= BRANCH_ON_OVERLAP;
    if (ir_has(op, "unsignedCmp"))
        return fail_op(r, op, "must compare its bounds as signed");
    if (!read_operands(r, op, operand_count(op), &pattern.operands))
        return false;
    for (int i = 0; i < mlirOperationGetNumRegions(op); i++) {
        const char *terminator = pattern.op == OP_WHILE && i == 0 ? "scf.condition" : "scf.yield";
        if (!(pattern.bodies[i] = read_body(r, op, i, terminator)))
            return false;
    }
    return make(r, op, &pattern);
}

static const struct {
    const char *name;
    bool (*read)(struct linalg_reader *r, MlirOperation op); /* NULL if its users read it */
} readers[] = {
    {"arith.constant", read_constant},
    {"arith.index_cast", read_iota},
    {"linalg.broadcast", read_view},
    {"linalg.contract", read_contraction},
    {"linalg.fill", read_view},
    {"linalg.generic", read_generic},
    {"linalg.index", NULL},
    {"linalg.matmul", read_contraction},
    {"linalg.reduce", read_reduction},
    {"scf.for", read_control_flow},
    {"scf.if", read_control_flow},
    {"scf.while", read_control_flow},
    {"tensor.empty", NULL},
    {"tensor.extract", read_view},
    {"tile.axis", read_axis},
    {"tile.known", read_known},
};

static bool read_op(struct linalg_reader *r, MlirOperation op)
{
    r->graph->location = mlirOperationGetLocation(op);
    for (size_t i = 0; i < G_N_ELEMENTS(readers); i++)
        if (ir_is(op, readers[i].name))
            return !readers[i].read || readers[i].read(r, op);
    for (enum op kind = 0; kind < OP_COUNT; kind++)
        if (op_table[kind].traits & IS_TILE_OP && ir_is(op, op_table[kind].name))
            return read_tile_op(r, op, kind);
    return read_elementwise(r, op);
}

static bool read_ops(struct linalg_reader *r, MlirBlock block, const char *terminator,
                     struct nodes *yields)
{
    if (mlirBlockIsNull(mlirBlockGetNextInRegion(block)))
        EACH_OP (op, block) {
            if (ir_is(op, terminator) && mlirOperationIsNull(mlirOperationGetNextInBlock(op)))
                return read_operands(r, op, operand_count(op), yields);
            if (!read_op(r, op))
                return false;
        }
    return fail_op(r, mlirBlockGetParentOperation(block), "needs one block that ends in '%s'",
                   terminator);
}

struct graph *graph_from_linalg(struct compilation *compilation, MlirModule module)
{
    MlirOperation function = mlirBlockGetFirstOperation(mlirModuleGetBody(module));
    if (!ir_is(function, "func.func") ||
        !mlirOperationIsNull(mlirOperationGetNextInBlock(function)) ||
        mlirBlockIsNull(ir_body(function, 0)) ||
        mlirBlockGetNumArguments(ir_body(function, 0)) > 0) {
        fail(compilation, mlirOperationGetLocation(mlirModuleGetOperation(module)),
             "a module at the linalg stage holds one function, which has no arguments");
        return NULL;
    }
    g_autoptr(GHashTable) nodes = g_hash_table_new(NULL, NULL);
    g_autoptr(GHashTable) axes = g_hash_table_new(NULL, NULL);
    struct graph *graph = graph_create(compilation);
    struct linalg_reader r = {graph, compilation, nodes, axes, graph->body, NULL};
    struct nodes returned;
    return read_ops(&r, ir_body(function, 0), "func.return", &returned) ? graph : NULL;
}
