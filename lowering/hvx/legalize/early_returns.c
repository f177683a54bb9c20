/* rt.return_if may stand inside any loop, so it becomes a branch only after scf has. */
#include "lowering/hvx/hvx.h"

static void branch(MlirOperation exit, MlirBlock leave, MlirBlock stay)
{
    struct builder b = ir_before(exit);
    MlirOperationState state =
        mlirOperationStateGet(mlirStringRefCreateFromCString("cf.cond_br"), b.location);
    int32_t segments[] = {1, 1, 0};
    MlirNamedAttribute sizes = mlirNamedAttributeGet(
        mlirIdentifierGet(b.context, mlirStringRefCreateFromCString("operandSegmentSizes")),
        mlirDenseI32ArrayGet(b.context, 3, segments));
    mlirOperationStateAddOperands(&state, 2,
                                  (MlirValue[]){ir_operand(exit, 0), ir_operand(exit, 1)});
    mlirOperationStateAddSuccessors(&state, 2, (MlirBlock[]){leave, stay});
    mlirOperationStateAddAttributes(&state, 1, &sizes);
    mlirBlockInsertOwnedOperationBefore(b.block, exit, mlirOperationCreate(&state));
}

/* Moves what follows `op` to a new block. */
static MlirBlock split_after(MlirRegion region, MlirOperation op)
{
    MlirBlock rest = mlirBlockCreate(0, NULL, NULL);
    mlirRegionInsertOwnedBlockAfter(region, mlirOperationGetBlock(op), rest);
    for (MlirOperation next; (next = mlirOperationGetNextInBlock(op)).ptr;) {
        mlirOperationRemoveFromParent(next);
        mlirBlockAppendOwnedOperation(rest, next);
    }
    return rest;
}

static MlirBlock add_return_block(MlirRegion region, MlirOperation exit)
{
    struct builder outer = ir_before(exit);
    MlirBlock block = ir_block(&outer, TYPES(ir_scalar_type(&outer, TYPE_I32)));
    mlirRegionAppendOwnedBlock(region, block);
    struct builder b = ir_inside(&outer, block);
    IR_OP(&b, "func.return", .operands = VALUES(mlirBlockGetArgument(block, 0)));
    return block;
}

void lower_early_returns(struct compilation *compilation, MlirOperation function)
{
    MlirRegion region = mlirOperationGetRegion(function, 0);
    g_autoptr(GArray) exits = g_array_new(false, false, sizeof(MlirOperation));
    for (MlirBlock block = mlirRegionGetFirstBlock(region); block.ptr;
         block = mlirBlockGetNextInRegion(block))
        EACH_OP (op, block)
            if (ir_is(op, RT_RETURN_IF))
                g_array_append_val(exits, op);
    if (exits->len == 0)
        return;
    MlirBlock leave = add_return_block(region, g_array_index(exits, MlirOperation, 0));
    /* Last first, so that no op moves twice. */
    for (guint i = exits->len; i-- > 0;) {
        MlirOperation exit = g_array_index(exits, MlirOperation, i);
        branch(exit, leave, split_after(region, exit));
        mlirOperationDestroy(exit);
    }
}
