/* Imports the kernel's arguments, grid loop and control flow, and the statements other than memory
 * accesses. */
#include "lowering/ttir/import/import.h"

#include "lowering/graph/mlir_ops.h"
#include "lowering/ttir/import/importer.h"

#include <inttypes.h>
#include <trihex/launch.h>

/* A smaller tt.divisibility aligns no vector, so it is neither checked nor relied on. */
enum { USEFUL_POINTER_DIVISOR = 128, USEFUL_INTEGER_DIVISOR = 32 };

static void import_ops(struct importer *importer, MlirBlock body);

static struct node *append(struct importer *importer, MlirOperation op, const struct node *pattern)
{
    importer->graph->location = mlirOperationGetLocation(op);
    return graph_append(importer->graph, importer->block, pattern);
}

static void bind_results(struct importer *importer, MlirOperation op, struct nodes nodes)
{
    for (int i = 0; i < result_count(op); i++)
        dim_info_of(importer, ir_result(op, i))->node = nodes.at[i];
}

static void bind_arguments(struct importer *importer, MlirBlock body, struct nodes nodes)
{
    for (int i = 0; i < nodes.count; i++)
        dim_info_of(importer, mlirBlockGetArgument(body, i))->node = nodes.at[i];
}

static struct nodes operands_at(struct importer *importer, MlirOperation op,
                                const struct dim_info *place)
{
    struct element_index position = dim_position(importer, place);
    struct nodes nodes = graph_nodes(importer->graph, operand_count(op), NULL);
    for (int i = 0; i < nodes.count; i++)
        nodes.at[i] = import_element(importer, ir_operand(op, i), &position);
    return nodes;
}

/* The op's operands. The last ones are on the axes of `targets`; any before them are scalars. */
static struct nodes operands_for(struct importer *importer, MlirOperation op, struct values targets)
{
    struct nodes nodes = graph_nodes(importer->graph, operand_count(op), NULL);
    for (int i = 0, target = targets.count - nodes.count; i < nodes.count; i++, target++) {
        MlirValue value = ir_operand(op, i);
        struct element_index position =
            dim_position(importer, dim_info_of(importer, target < 0 ? value : targets.at[target]));
        nodes.at[i] = import_element(importer, value, &position);
    }
    return nodes;
}

static struct values arguments_of(struct importer *importer, MlirBlock body)
{
    int count = (int)mlirBlockGetNumArguments(body);
    MlirValue *at = NEW(importer->compilation, MlirValue, count + 1);
    for (int i = 0; i < count; i++)
        at[i] = mlirBlockGetArgument(body, i);
    return (struct values){count, at};
}

static struct block *open_body(struct importer *importer, MlirBlock body)
{
    struct block *block = graph_block(importer->graph, importer->block);
    struct values arguments = body.ptr ? arguments_of(importer, body) : (struct values){0};
    for (int i = 0; i < arguments.count; i++) {
        struct dim_info *info = dim_info_of(importer, arguments.at[i]);
        info->node = graph_parameter(importer->graph, block,
                                     imported_type(mlirValueGetType(arguments.at[i])),
                                     dim_axes(importer, info));
    }
    return block;
}

static struct block *fill_body(struct importer *importer, struct block *block, MlirBlock body,
                               struct values targets)
{
    if (!body.ptr)
        return block;
    importer->block = block;
    import_ops(importer, body);
    block->yields = operands_for(importer, last_op(body), targets);
    importer->block = block->parent;
    return block;
}

static struct block *import_body(struct importer *importer, MlirBlock body, struct values targets)
{
    return fill_body(importer, open_body(importer, body), body, targets);
}

static struct value_range counter_range(const struct node *lower, const struct node *upper,
                                        const struct node *step)
{
    int64_t min = lower->range.min;
    return (struct value_range){min, upper->range.max > min ? upper->range.max - 1 : min,
                                MIN(lower->range.trailing_zeros, step->range.trailing_zeros),
                                false};
}

static void import_for(struct importer *importer, MlirOperation op)
{
    struct values results = results_of(importer->compilation, op);
    struct node loop = {.op = OP_FOR, .operands = operands_for(importer, op, results)};
    struct block *body = open_body(importer, ir_body(op, 0));
    body->parameters.at[0]->range =
        counter_range(operand(&loop, 0), operand(&loop, 1), operand(&loop, 2));
    loop.bodies[0] = fill_body(importer, body, ir_body(op, 0), results);
    bind_results(importer, op, append(importer, op, &loop)->results);
}

static void import_while(struct importer *importer, MlirOperation op)
{
    struct values entering = arguments_of(importer, ir_body(op, 0));
    struct node loop = {.op = OP_WHILE, .operands = operands_for(importer, op, entering)};
    loop.bodies[0] = import_body(importer, ir_body(op, 0), results_of(importer->compilation, op));
    loop.bodies[1] = import_body(importer, ir_body(op, 1), entering);
    bind_results(importer, op, append(importer, op, &loop)->results);
}

/* A branch that only picks scalars is a select, which lets a combiner that has one vectorize. */
static void import_if(struct importer *importer, MlirOperation op)
{
    struct values results = results_of(importer->compilation, op);
    struct node branch = {.op = OP_IF, .operands = operands_for(importer, op, (struct values){0})};
    bool is_select = true;
    for (int arm = 0; arm < 2; arm++) {
        branch.bodies[arm] = import_body(importer, ir_body(op, arm), results);
        is_select &= !branch.bodies[arm]->first;
    }
    for (int i = 0; i < results.count; i++)
        is_select &= dim_info_of(importer, results.at[i])->shape.rank == 0;
    if (!is_select) {
        bind_results(importer, op, append(importer, op, &branch)->results);
        return;
    }
    for (int i = 0; i < results.count; i++)
        dim_info_of(importer, results.at[i])->node =
            graph_select(importer->graph, operand(&branch, 0), branch.bodies[0]->yields.at[i],
                         branch.bodies[1]->yields.at[i]);
}

/* Whether a block has only scalar arithmetic and ifs of it, so that it needs no statements. */
static bool is_pure_block(MlirBlock body)
{
    EACH_OP (op, body) {
        if (ir_is(op, "scf.if") && result_count(op) > 0) {
            if (!is_pure_block(ir_body(op, 0)) || !is_pure_block(ir_body(op, 1)))
                return false;
            continue;
        }
        bool is_plain = g_str_has_prefix(op_name(op), "arith.") ||
                        g_str_has_prefix(op_name(op), "math.") ||
                        ir_is(op, "tt.extern_elementwise") || op.ptr == last_op(body).ptr;
        if (!is_plain || (result_count(op) > 0 && shape_of(result_type(op, 0)).rank > 0))
            return false;
    }
    return true;
}

static void import_map(struct importer *importer, MlirOperation op)
{
    MlirBlock body = ir_body(op, 0);
    struct node map = {.op = OP_MAP,
                       .operands = operands_at(importer, op, statement_dim_info(importer, op))};
    if (is_pure_block(body)) {
        bind_arguments(importer, body, map.operands);
        import_ops(importer, body);
        bind_results(importer, op, operands_for(importer, last_op(body), (struct values){0}));
        return;
    }
    map.bodies[0] = import_body(importer, body, (struct values){0});
    bind_results(importer, op, append(importer, op, &map)->results);
}

/* Whether a combiner of narrow floats may keep its running value in f32. */
static bool can_combine_wide(const struct importer *importer, MlirOperation op)
{
    static const char *const exact[] = {"arith.maximumf", "arith.minimumf", "arith.maxnumf",
                                        "arith.minnumf", NULL};
    MlirBlock body = ir_body(op, 0);
    MlirOperation only = mlirBlockGetFirstOperation(body);
    if (operand_count(op) != 1 || !is_narrow_float(imported_type(operand_type(op, 0))) ||
        ir_definition(ir_operand(last_op(body), 0)).ptr != only.ptr || operand_count(only) != 2)
        return false;
    for (int i = 0; i < 2; i++)
        if (!mlirValueEqual(ir_operand(only, 0), mlirBlockGetArgument(body, i)) &&
            !mlirValueEqual(ir_operand(only, 1), mlirBlockGetArgument(body, i)))
            return false;
    return g_strv_contains(exact, op_name(only)) ||
           (ir_is(only, "arith.addf") && importer->compilation->options.math != MATH_STRICT);
}

static struct block *wide_combiner(struct importer *importer, MlirOperation only)
{
    struct graph *graph = importer->graph;
    struct block *body = graph_block(graph, importer->block);
    for (int i = 0; i < 2; i++)
        graph_parameter(graph, body, TYPE_F32, (struct axes){0});
    struct node pattern = {.operands = body->parameters};
    elementwise_from_mlir(graph, only, &pattern);
    pattern.type = TYPE_F32;
    body->yields = graph_nodes(graph, 1, NULL);
    body->yields.at[0] = graph_pure(graph, &pattern);
    return body;
}

static void import_combination(struct importer *importer, MlirOperation op)
{
    const struct dim_info *info = statement_dim_info(importer, op);
    struct node statement = {.op = ir_is(op, "tt.scan") ? OP_SCAN : OP_REDUCE,
                             .operands = operands_at(importer, op, info),
                             .axis = dim_axis(importer, info, (int)ir_int(op, "axis", 0)),
                             .value = ir_int(op, "reverse", 0) != 0};
    if (!statement.axis) {
        bind_results(importer, op, statement.operands);
    } else if (can_combine_wide(importer, op)) {
        struct node **value = &statement.operands.at[0];
        enum type type = (*value)->type;
        *value = convert_float_node(importer->graph, *value, TYPE_F32);
        statement.bodies[0] = wide_combiner(importer, mlirBlockGetFirstOperation(ir_body(op, 0)));
        struct node *wide = append(importer, op, &statement)->results.at[0];
        bind_results(importer, op, NODES(convert_float_node(importer->graph, wide, type)));
    } else {
        statement.bodies[0] = import_body(importer, ir_body(op, 0), (struct values){0});
        bind_results(importer, op, append(importer, op, &statement)->results);
    }
}

static void import_dot(struct importer *importer, MlirOperation op)
{
    struct graph *graph = importer->graph;
    const struct dim_info *info = statement_dim_info(importer, op);
    int summed = info->shape.rank - 1, columns = summed - 1, rows = columns - 1;
    struct element_index sum = dim_position(importer, info), left = sum, right = sum;
    left.at[columns] = right.at[rows] = sum.at[summed];
    struct node *a = import_element(importer, ir_operand(op, 0), &left);
    struct node *b = import_element(importer, ir_operand(op, 1), &right);
    struct node *addend = import_element(importer, ir_operand(op, 2), &sum);
    enum type type = addend->type;
    if (type_is_float(a->type) && type_bits(a->type) == 8) {
        a = convert_float_node(graph, a, TYPE_F32);
        b = convert_float_node(graph, b, TYPE_F32);
    }
    if (is_narrow_float(type))
        addend = convert_float_node(graph, addend, TYPE_F32);
    /* Integers add up in any order, and a bias is cheapest to add where the result is used. */
    bool is_bias = !type_is_float(type) && addend->op != OP_PARAMETER && addend->op != OP_DOT;
    struct node *bias = is_bias ? addend : NULL;
    if (is_bias)
        addend = graph_constant(graph, type, 0);
    struct axis *axis = dim_axis(importer, info, summed);
    struct node *dot = append(importer, op,
                              &(struct node){.op = OP_DOT,
                                             .type = addend->type,
                                             .operands = NODES(a, b, addend),
                                             .axis = axis ? axis : graph_axis(graph, 1, NULL)});
    if (is_bias)
        dot = graph_binary(graph, OP_ADD, dot, bias);
    bind_results(importer, op,
                 NODES(dot->type == type ? dot : convert_float_node(graph, dot, type)));
}

static void import_assert(struct importer *importer, MlirOperation op)
{
    append(importer, op,
           &(struct node){.op = OP_ASSERT,
                          .operands = operands_at(importer, op, statement_dim_info(importer, op)),
                          .value = TRIHEX_ASSERT_FAILED,
                          .text = text_of(importer->compilation, op, "message")});
}

/* The operands of an OP_PRINT. It gets new axes, so that it prints in the tensor's own order. */
static struct nodes printed_element(struct importer *importer, MlirValue tensor)
{
    struct graph *graph = importer->graph;
    struct tensor_shape shape = shape_of(mlirValueGetType(tensor));
    struct nodes operands = graph_nodes(graph, 2 + shape.rank, NULL);
    struct element_index position = {0};
    for (int i = 0; i < shape.rank; i++) {
        position.at[i] = shape.at[i] == 1 ? index_constant(importer, 0)
                                          : graph_iota(graph, graph_axis(graph, shape.at[i], NULL));
        operands.at[2 + i] = index_constant(importer, shape.at[i]);
    }
    operands.at[0] = import_element(importer, tensor, &position);
    operands.at[1] = row_major_index(importer, shape, &position);
    return operands;
}

static void import_print(struct importer *importer, MlirOperation op)
{
    const char *prefix = text_of(importer->compilation, op, "prefix");
    struct node print = {.op = OP_PRINT, .text = prefix};
    if (operand_count(op) == 0)
        append(importer, op, &print);
    for (int i = 0; i < operand_count(op); i++) {
        if (operand_count(op) > 1)
            print.text = compilation_format(importer->compilation, "%s(operand %d) ", prefix, i);
        print.operands = printed_element(importer, ir_operand(op, i));
        print.value =
            (ir_int(op, "hex", 0) ? PRINT_HEX : 0) |
            (mlirDenseI32ArrayGetElement(ir_attribute(op, "isSigned"), i) ? PRINT_SIGNED : 0) |
            (pointee_of(operand_type(op, i)) != TYPE_NONE ? PRINT_POINTER : 0);
        append(importer, op, &print);
    }
}

static void import_op(struct importer *importer, MlirOperation op)
{
    static const struct {
        const char *name;
        void (*import)(struct importer *importer, MlirOperation op);
    } table[] = {
        {"scf.for", import_for},         {"scf.while", import_while},
        {"scf.if", import_if},           {"tt.reduce", import_combination},
        {"tt.scan", import_combination}, {"tt.map_elementwise", import_map},
        {"tt.dot", import_dot},          {"tt.assert", import_assert},
        {"tt.print", import_print},
    };
    importer->graph->location = mlirOperationGetLocation(op);
    for (size_t i = 0; i < G_N_ELEMENTS(table); i++)
        if (ir_is(op, table[i].name)) {
            table[i].import(importer, op);
            return;
        }
    if (!import_memory_op(importer, op))
        import_pure(importer, op);
}

static void import_ops(struct importer *importer, MlirBlock body)
{
    EACH_OP (op, body)
        import_op(importer, op);
}

/* The argument's value. If its tt.divisibility is useful, that is asserted and then assumed. */
static struct node *import_argument(struct importer *importer, MlirValue value, int index)
{
    struct graph *graph = importer->graph;
    const struct argument *argument = &importer->compilation->interface.arguments[index];
    enum type type = imported_type(mlirValueGetType(value));
    struct node *node =
        graph_intern(graph, &(struct node){.op = OP_ARGUMENT, .type = type, .value = index});
    int64_t divisor = argument->is_pointer ? USEFUL_POINTER_DIVISOR : USEFUL_INTEGER_DIVISOR;
    if (argument->divisibility < divisor || (type != TYPE_I32 && type != TYPE_I64) ||
        is_unused(value))
        return node;
    divisor = MIN(argument->divisibility, USEFUL_POINTER_DIVISOR);
    struct node *rest = graph_binary(graph, OP_AND, node, graph_constant(graph, type, divisor - 1));
    graph_append(
        graph, graph->body,
        &(struct node){.op = OP_ASSERT,
                       .operands =
                           NODES(graph_compare(graph, I_EQ, rest, graph_constant(graph, type, 0))),
                       .value = TRIHEX_BROKEN_PROMISE,
                       .text = compilation_format(importer->compilation,
                                                  "argument '%s' is not a multiple of %" PRId64,
                                                  argument->name, argument->divisibility)});
    struct node promise = {
        .op = OP_ASSUME, .type = type, .operands = NODES(node), .range = node->range};
    promise.range.trailing_zeros = __builtin_ctzll((uint64_t)divisor);
    return graph_intern(graph, &promise);
}

bool import_ttir(struct compilation *compilation)
{
    MlirOperation kernel = kernel_of(compilation);
    MlirBlock body = ir_body(kernel, 0);
    struct graph *graph = graph_create(compilation);
    g_autoptr(GHashTable) dim_infos = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    struct importer importer = {.compilation = compilation, .graph = graph, .dim_infos = dim_infos};
    graph->location = mlirOperationGetLocation(kernel);
    name_dimensions(&importer, body);
    for (int i = 0; i < mlirBlockGetNumArguments(body); i++) {
        MlirValue argument = mlirBlockGetArgument(body, i);
        dim_info_of(&importer, argument)->node = import_argument(&importer, argument, i);
    }
    struct node grid = {
        .op = OP_FOR,
        .operands = NODES(graph_intern(graph, &(struct node){.op = OP_ROW_BEGIN, .type = TYPE_I32}),
                          graph_intern(graph, &(struct node){.op = OP_ROW_END, .type = TYPE_I32}),
                          index_constant(&importer, 1)),
        .bodies = {graph_block(graph, graph->body)}};
    importer.program_x = graph_parameter(graph, grid.bodies[0], TYPE_I32, (struct axes){0});
    importer.program_x->range =
        counter_range(operand(&grid, 0), operand(&grid, 1), operand(&grid, 2));
    fill_body(&importer, grid.bodies[0], body, (struct values){0});
    append(&importer, kernel, &grid);
    graph->grid.may_alias = graph_constant(graph, TYPE_I1, 0);
    compilation->graph = graph;
    return !compilation->internal_error;
}
