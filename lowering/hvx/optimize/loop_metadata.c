/* Passes what the vector stage knows of a loop on to the scheduler, as LLVM's loop metadata. */
#include "lowering/hvx/hvx.h"

static bool is_slow_path(MlirOperation op)
{
    for (; !ir_is(op, "func.func"); op = mlirOperationGetParentOperation(op))
        if (ir_is(op, "scf.if") && defined_by(ir_operand(op, 0), HVX_SPECULATE).ptr)
            return true;
    return false;
}

static void annotate_loop(struct compilation *compilation, MlirOperation op)
{
    const char *text = NULL;
    if (ir_is(op, "scf.for") && is_slow_path(op))
        text = "#llvm.loop_annotation<pipeline = <disable = true>>";
    else if (ir_is(op, "scf.for") && ir_has(op, "hvx.parallel"))
        text = "#llvm.loop_annotation<parallelAccesses = #llvm.access_group<id = distinct[0]<>>>";
    if (text)
        set_attribute(
            op, "loop_annotation",
            mlirAttributeParseGet(compilation->context, mlirStringRefCreateFromCString(text)));
}

void annotate_loops(struct compilation *compilation, MlirOperation function)
{
    visit_ops(compilation, function, annotate_loop);
}
