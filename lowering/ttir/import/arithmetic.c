/* Elementwise ops. Pointers become addresses, and narrow floats are worked on as f32. */
#include "lowering/graph/fold.h"
#include "lowering/graph/mlir_ops.h"
#include "lowering/ttir/import/importer.h"

#include <math.h>

struct node *convert_float_node(struct graph *graph, struct node *value, enum type type)
{
    if (value->type != type && type_bits(value->type) == type_bits(type))
        value = graph_cast(graph, OP_FEXTEND, TYPE_F32, value);
    bool widens = type_bits(type) > type_bits(value->type);
    return graph_cast(graph, widens ? OP_FEXTEND : OP_FTRUNCATE, type, value);
}

struct node *resize_to_i32(struct graph *graph, struct node *value)
{
    return graph_cast(graph, value->type == TYPE_I64 ? OP_TRUNCATE : OP_EXTEND_S, TYPE_I32, value);
}

struct node *widened_pure(struct graph *graph, struct node pattern)
{
    if (pattern.op == OP_SELECT || op_table[pattern.op].traits & IS_CAST)
        return graph_pure(graph, &pattern);
    enum type type = pattern.type;
    pattern.operands = graph_nodes(graph, pattern.operands.count, pattern.operands.at);
    for (int i = 0; i < pattern.operands.count; i++)
        if (is_narrow_float(pattern.operands.at[i]->type))
            pattern.operands.at[i] = convert_float_node(graph, pattern.operands.at[i], TYPE_F32);
    if (!is_narrow_float(type))
        return graph_pure(graph, &pattern);
    pattern.type = TYPE_F32;
    return convert_float_node(graph, graph_pure(graph, &pattern), type);
}

static bool triton_pattern(struct importer *importer, MlirOperation op, struct node *pattern)
{
    static const struct {
        const char *name;
        enum op op;
        bool is_ieee;
        const char *text;
    } table[] = {
        {"tt.precise_sqrt", OP_MATH, true, "math.sqrt"},
        {"tt.precise_divf", OP_FDIV, true, NULL},
        {"tt.mulhiui", OP_MULHI_U, false, NULL},
        {"tt.extern_elementwise", OP_EXTERN, false, NULL},
        {"tt.fp_to_fp", OP_FTRUNCATE, false, NULL},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(table); i++)
        if (ir_is(op, table[i].name)) {
            pattern->op = table[i].op;
            pattern->is_ieee = table[i].is_ieee;
            pattern->text = pattern->op == OP_EXTERN ? text_of(importer->compilation, op, "symbol")
                                                     : table[i].text;
            pattern->value = ir_int(op, "rounding", ROUND_TO_NEAREST) == ROUND_TOWARD_ZERO;
            return true;
        }
    return false;
}

/* MLIR would fold the cast of an infinity to f8E5M2 as IEEE has it, where Triton saturates. */
static struct node *finite_for_f8e5m2(struct graph *graph, struct node *x)
{
    if (is_narrow_float(x->type))
        x = convert_float_node(graph, x, TYPE_F32);
    for (int sign = -1; sign <= 1; sign += 2) {
        struct node *infinity = float_constant(graph, x->type, sign * INFINITY);
        struct node *largest = float_constant(graph, x->type, sign * 57344.0);
        struct node is_infinite = {
            .op = OP_FCOMPARE, .type = TYPE_I1, .operands = NODES(x, infinity), .value = F_OEQ};
        x = graph_select(graph, graph_pure(graph, &is_infinite), largest, x);
    }
    return x;
}

struct node *import_elementwise(struct importer *importer, MlirOperation op, struct nodes operands)
{
    struct graph *graph = importer->graph;
    enum type type = imported_type(result_type(op, 0));
    struct node pattern = {.type = type, .operands = operands};
    if (ir_is(op, "tt.addptr")) {
        struct node *size = index_constant(importer, type_bytes(pointee_of(result_type(op, 0))));
        return graph_binary(
            graph, OP_ADD, operands.at[0],
            graph_binary(graph, OP_MUL, resize_to_i32(graph, operands.at[1]), size));
    }
    if (ir_is(op, "tt.bitcast") || ir_is(op, "tt.int_to_ptr"))
        return resize_to_i32(graph, operands.at[0]);
    if (ir_is(op, "tt.ptr_to_int"))
        return graph_cast(graph, OP_EXTEND_U, type, operands.at[0]);
    if (!triton_pattern(importer, op, &pattern) && !elementwise_from_mlir(graph, op, &pattern)) {
        fail_internal(importer->compilation, graph->location, "'%s' has no lowering", op_name(op));
        return graph_constant(graph, type, 0);
    }
    pattern.type = type;
    if (pattern.op == OP_FTRUNCATE && type == TYPE_F8E5M2 && !pattern.value)
        return convert_float_node(graph, finite_for_f8e5m2(graph, operands.at[0]), type);
    bool narrows = type_bits(type) < type_bits(operands.at[0]->type);
    if (pattern.op == OP_FTRUNCATE && !narrows)
        return convert_float_node(graph, operands.at[0], type);
    return widened_pure(graph, pattern);
}
