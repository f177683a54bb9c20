/* The walks over a function that the passes share, and dead code elimination for vectors. */
#include "lowering/hvx/op_rewriter.h"

void visit_ops(struct compilation *compilation, MlirOperation root, op_visitor *visit)
{
    for (intptr_t i = 0; i < mlirOperationGetNumRegions(root); i++) {
        MlirBlock block = mlirRegionGetFirstBlock(mlirOperationGetRegion(root, i));
        for (; block.ptr; block = mlirBlockGetNextInRegion(block))
            EACH_OP (op, block) {
                visit_ops(compilation, op, visit);
                visit(compilation, op);
            }
    }
}

const MlirValue REWRITTEN = {&REWRITTEN};

static void rewrite_block(struct compilation *compilation, MlirBlock block, op_rule *rule)
{
    MlirOperation done = {NULL};
    for (;;) {
        MlirOperation op =
            done.ptr ? mlirOperationGetNextInBlock(done) : mlirBlockGetFirstOperation(block);
        if (!op.ptr)
            return;
        struct builder b = ir_before(op);
        bool applies = mlirOperationGetNumRegions(op) == 0 && has_vectors(op);
        MlirValue result = applies ? rule(compilation, &b, op) : KEEP;
        if (!result.ptr) {
            rewrite_vectors(compilation, op, rule);
            done = op;
        } else if (result.ptr != REWRITTEN.ptr) {
            ir_replace(op, VALUES(result));
        }
    }
}

void rewrite_vectors(struct compilation *compilation, MlirOperation root, op_rule *rule)
{
    for (int i = 0; i < mlirOperationGetNumRegions(root); i++)
        if (ir_body(root, i).ptr)
            rewrite_block(compilation, ir_body(root, i), rule);
}

static bool is_dead_vector(MlirOperation op)
{
    for (int i = 0; i < result_count(op); i++)
        if (!is_unused(ir_result(op, i)))
            return false;
    return result_count(op) > 0 && lane_count(ir_result(op, 0)) &&
           mlirOperationGetNumRegions(op) == 0;
}

void remove_dead_vectors(struct compilation *compilation, MlirOperation root)
{
    for (int i = 0; i < mlirOperationGetNumRegions(root); i++) {
        if (!ir_body(root, i).ptr)
            continue;
        g_autoptr(GArray) ops = g_array_new(false, false, sizeof(MlirOperation));
        EACH_OP (op, ir_body(root, i))
            g_array_append_val(ops, op);
        for (guint j = ops->len; j-- > 0;) {
            MlirOperation op = g_array_index(ops, MlirOperation, j);
            if (is_dead_vector(op))
                mlirOperationDestroy(op);
            else
                remove_dead_vectors(compilation, op);
        }
    }
}
