/* Converts elementwise nodes to arith and math ops, and back. */
#include "lowering/graph/mlir_ops.h"

#include "lowering/graph/flow.h"

enum { ROUNDING_TOWARD_ZERO = 3 }; /* arith's number for it */

static struct attribute own_attribute(const struct builder *builder, const struct node *node)
{
    if (node->op == OP_COMPARE || node->op == OP_FCOMPARE)
        return (struct attribute){"predicate", ir_int_attribute(builder, TYPE_I64, node->value)};
    if (node->op == OP_FTRUNCATE && node->value)
        return (struct attribute){"roundingmode",
                                  ir_int_attribute(builder, TYPE_I32, ROUNDING_TOWARD_ZERO)};
    if (node->op == OP_FADD || node->op == OP_FMUL)
        return (struct attribute){"no_fixup", ir_flag_attribute(builder, node->value)};
    if (node->op == OP_EXTERN)
        return (struct attribute){"symbol", ir_text_attribute(builder, node->text)};
    return (struct attribute){"", {NULL}};
}

MlirValue elementwise_to_mlir(const struct builder *builder, const struct node *node,
                              MlirType result, struct values operands)
{
    if (node->op == OP_ASSUME)
        return operands.at[0];
    const char *name = node->op == OP_MATH ? node->text : op_table[node->op].name;
    int results = is_high_product(node) ? 2 : 1;
    MlirOperation op = IR_OP(
        builder, name, .operands = operands, .results = {results, (MlirType[]){result, result}},
        .attributes = ATTRIBUTES(own_attribute(builder, node),
                                 {"exact", ir_flag_attribute(builder, node->is_ieee)}));
    return ir_result(op, results - 1);
}

static const char *copy_text(struct graph *graph, MlirStringRef text)
{
    return compilation_format(graph->compilation, "%.*s", (int)text.length, text.data);
}

static enum op op_named(MlirOperation op)
{
    MlirStringRef name = ir_name(op);
    if (name.length > strlen("math.") && memcmp(name.data, "math.", strlen("math.")) == 0)
        return OP_MATH;
    for (enum op candidate = 0; candidate < OP_COUNT; candidate++)
        if ((op_table[candidate].traits & (IS_ELEMENTWISE | IS_TILE_OP)) == IS_ELEMENTWISE &&
            ir_is(op, op_table[candidate].name))
            return candidate;
    return OP_COUNT;
}

bool elementwise_from_mlir(struct graph *graph, MlirOperation op, struct node *pattern)
{
    pattern->op = op_named(op);
    if (pattern->op == OP_COUNT || mlirOperationGetNumResults(op) == 0)
        return false;
    pattern->type = type_from_mlir(mlirValueGetType(ir_result(op, 0)));
    pattern->is_ieee = ir_has(op, "exact");
    pattern->value = pattern->op == OP_FTRUNCATE
                         ? ir_int(op, "roundingmode", 0) == ROUNDING_TOWARD_ZERO
                         : ir_int(op, "predicate", ir_has(op, "no_fixup"));
    pattern->text = pattern->op == OP_MATH ? copy_text(graph, ir_name(op)) : NULL;
    if (pattern->op != OP_EXTERN)
        return true;
    MlirAttribute symbol = ir_attribute(op, "symbol");
    if (mlirAttributeIsNull(symbol) || !mlirAttributeIsAString(symbol))
        return false;
    pattern->text = copy_text(graph, mlirStringAttrGetValue(symbol));
    return true;
}
