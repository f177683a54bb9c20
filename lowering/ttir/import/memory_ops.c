/* Loads, stores, atomics and tables of constants. Memory holds an i1 as a byte. */
#include "lowering/ttir/import/importer.h"

static struct node *to_memory(struct graph *graph, struct node *value)
{
    return value->type == TYPE_I1 ? graph_cast(graph, OP_EXTEND_U, TYPE_I8, value) : value;
}

static struct node *from_memory(struct graph *graph, struct node *value, enum type type)
{
    return type == TYPE_I1 ? graph_compare(graph, I_NE, value, graph_constant(graph, TYPE_I8, 0))
                           : value;
}

/* An operand at the statement's own position; or `absent` if the op does not have it. */
static struct node *input(struct importer *importer, MlirOperation op, int index,
                          struct node *absent)
{
    if (index >= operand_count(op))
        return absent;
    struct element_index position = dim_position(importer, statement_dim_info(importer, op));
    return import_element(importer, ir_operand(op, index), &position);
}

static struct node *always(struct importer *importer)
{
    return graph_constant(importer->graph, TYPE_I1, 1);
}

static void append(struct importer *importer, MlirOperation op, const struct node *pattern)
{
    importer->graph->location = mlirOperationGetLocation(op);
    struct node *statement = graph_append(importer->graph, importer->block, pattern);
    if (result_count(op) > 0)
        dim_info_of(importer, ir_result(op, 0))->node =
            from_memory(importer->graph, statement, imported_type(result_type(op, 0)));
}

static void load(struct importer *importer, MlirOperation op, struct node *address,
                 struct node *mask, struct node *other)
{
    other = to_memory(importer->graph, other);
    append(importer, op,
           &(struct node){
               .op = OP_LOAD, .type = other->type, .operands = NODES(address, mask, other)});
}

static struct node *zero_result(struct importer *importer, MlirOperation op)
{
    return graph_constant(importer->graph, imported_type(result_type(op, 0)), 0);
}

static void import_table(struct importer *importer, MlirOperation op)
{
    struct graph *graph = importer->graph;
    const struct dim_info *info = dim_info_of(importer, ir_result(op, 0));
    MlirAttribute values = ir_attribute(op, "value");
    enum type type = imported_type(result_type(op, 0));
    int64_t bytes = shape_size(info->shape) * type_bytes(type);
    char *data = NEW(importer->compilation, char, bytes + 1);
    const char *raw = mlirDenseElementsAttrGetRawData(values);
    for (int64_t i = 0; i < bytes; i++)
        data[i] = (char)(type == TYPE_I1 ? mlirDenseElementsAttrGetBoolValue(values, i) : raw[i]);
    struct node *base = graph_intern(
        graph, &(struct node){.op = OP_DATA, .type = TYPE_I32, .value = bytes, .text = data});
    struct element_index position = dim_position(importer, info);
    struct node *offset =
        graph_binary(graph, OP_MUL, row_major_index(importer, info->shape, &position),
                     index_constant(importer, type_bytes(type)));
    load(importer, op, graph_binary(graph, OP_ADD, base, offset), always(importer),
         zero_result(importer, op));
}

/* The update of a wrapping atomic increment or decrement, which counts within 0 to `last`. */
static struct node *wrapping_step(struct graph *graph, struct node *old, struct node *last,
                                  bool is_upward)
{
    struct node *next =
        graph_binary(graph, is_upward ? OP_ADD : OP_SUB, old, graph_constant(graph, old->type, 1));
    return is_upward ? graph_select(graph, graph_compare(graph, I_UGE, old, last),
                                    graph_constant(graph, old->type, 0), next)
                     : graph_binary(graph, OP_MIN_U, next, last);
}

static struct node *updated(struct graph *graph, MlirOperation op, struct node *const *parameters)
{
    static const enum op integer_ops[] = {
        [ATOMIC_AND] = OP_AND,   [ATOMIC_OR] = OP_OR,      [ATOMIC_XOR] = OP_XOR,
        [ATOMIC_ADD] = OP_ADD,   [ATOMIC_FADD] = OP_ADD,   [ATOMIC_MAX] = OP_MAX_S,
        [ATOMIC_MIN] = OP_MIN_S, [ATOMIC_UMAX] = OP_MAX_U, [ATOMIC_UMIN] = OP_MIN_U};
    struct node *old = parameters[0], *value = parameters[1];
    if (ir_is(op, "tt.load"))
        return old;
    enum type bits = type_integer(type_bits(old->type));
    struct node *old_bits = graph_cast(graph, OP_BITCAST, bits, old);
    struct node *value_bits = graph_cast(graph, OP_BITCAST, bits, value);
    if (ir_is(op, "tt.atomic_cas"))
        return graph_select(graph, graph_compare(graph, I_EQ, old_bits, value_bits), parameters[2],
                            old);
    int64_t kind = ir_int(op, "atomic_rmw_op", ATOMIC_EXCHANGE);
    if (kind == ATOMIC_EXCHANGE)
        return value;
    if (kind == ATOMIC_INCREMENT || kind == ATOMIC_DECREMENT)
        return wrapping_step(graph, old, value, kind == ATOMIC_INCREMENT);
    enum op integer_op = integer_ops[kind];
    if (!type_is_float(old->type) || kind < ATOMIC_ADD || kind > ATOMIC_MIN)
        return graph_cast(graph, OP_BITCAST, old->type,
                          graph_binary(graph, integer_op, old_bits, value_bits));
    enum op float_op = integer_op == OP_ADD ? OP_FADD
                       : kind == ATOMIC_MAX ? OP_FMAXNUM
                                            : OP_FMINNUM;
    return widened_pure(
        graph, (struct node){.op = float_op, .type = old->type, .operands = NODES(old, value)});
}

static void append_atomic(struct importer *importer, MlirOperation op, struct nodes operands)
{
    struct graph *graph = importer->graph;
    enum type type = operands.at[2]->type;
    struct block *body = graph_block(graph, importer->block);
    for (int i = 1; i < operands.count; i++)
        graph_parameter(graph, body, type, (struct axes){0});
    body->yields = graph_nodes(graph, 1, NULL);
    body->yields.at[0] = updated(graph, op, body->parameters.at);
    append(importer, op,
           &(struct node){.op = OP_ATOMIC,
                          .type = type,
                          .axes = dim_axes(importer, statement_dim_info(importer, op)),
                          .operands = operands,
                          .value = ir_int(op, "scope", SCOPE_GPU) == SCOPE_CTA,
                          .bodies = {body}});
}

static void import_atomic(struct importer *importer, MlirOperation op)
{
    struct graph *graph = importer->graph;
    int values = ir_is(op, "tt.atomic_cas") ? 2 : 1;
    struct nodes operands = graph_nodes(graph, 2 + values, NULL);
    operands.at[0] = input(importer, op, 0, NULL);
    operands.at[1] = input(importer, op, 1 + values, always(importer));
    for (int i = 0; i < values; i++)
        operands.at[2 + i] = to_memory(graph, input(importer, op, 1 + i, NULL));
    append_atomic(importer, op, operands);
}

static void import_store(struct importer *importer, MlirOperation op)
{
    struct node *address = input(importer, op, 0, NULL);
    struct node *mask = input(importer, op, 2, always(importer));
    struct node *value = to_memory(importer->graph, input(importer, op, 1, NULL));
    append(importer, op, &(struct node){.op = OP_STORE, .operands = NODES(address, mask, value)});
}

static void import_load(struct importer *importer, MlirOperation op)
{
    struct node *address = input(importer, op, 0, NULL);
    struct node *mask = input(importer, op, 1, always(importer));
    struct node *other = input(importer, op, 2, zero_result(importer, op));
    if (!ir_int(op, "isVolatile", false)) {
        load(importer, op, address, mask, other);
        return;
    }
    /* As an atomic that changes nothing, it is never removed, repeated or moved. */
    append_atomic(importer, op, NODES(address, mask, to_memory(importer->graph, other)));
    struct dim_info *result = dim_info_of(importer, ir_result(op, 0));
    result->node = graph_select(importer->graph, mask, result->node, other);
}

bool import_memory_op(struct importer *importer, MlirOperation op)
{
    uint64_t bits;
    if (ir_is(op, "tt.load"))
        import_load(importer, op);
    else if (ir_is(op, "tt.store"))
        import_store(importer, op);
    else if (ir_is(op, "tt.atomic_rmw") || ir_is(op, "tt.atomic_cas"))
        import_atomic(importer, op);
    else if (ir_is(op, "arith.constant") && !ir_constant_bits(ir_result(op, 0), &bits))
        import_table(importer, op);
    else
        return false;
    return true;
}
