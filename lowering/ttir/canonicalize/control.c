/* Lowers unsigned loops, and the scf.index_switch ops and index values that lift-cf-to-scf leaves.
 * Later stages know none of them. */
#include "lowering/ttir/canonicalize/build.h"
#include "lowering/ttir/canonicalize/canonicalize.h"

static void retype_index(MlirValue value)
{
    if (mlirTypeIsAIndex(mlirValueGetType(value)))
        mlirValueSetType(value, type_to_mlir(mlirValueGetContext(value), TYPE_I64));
}

static void retype_indices(MlirOperation op)
{
    for (int i = 0; i < result_count(op); i++)
        retype_index(ir_result(op, i));
    for (int region = 0; region < mlirOperationGetNumRegions(op); region++) {
        MlirBlock body = ir_body(op, region);
        for (int i = 0; body.ptr && i < mlirBlockGetNumArguments(body); i++)
            retype_index(mlirBlockGetArgument(body, i));
    }
}

static MlirBlock take_body(MlirOperation op, int region)
{
    MlirBlock body = ir_body(op, region);
    mlirBlockDetach(body);
    return body;
}

/* A chain of ifs for the cases from `index` on. Region 0 of the switch is its default. */
static struct values switch_from(struct compilation *compilation, const struct builder *b,
                                 MlirOperation op, int index)
{
    MlirAttribute cases = ir_attribute(op, "cases");
    int count = (int)mlirDenseArrayGetNumElements(cases);
    MlirValue key = ir_operand(op, 0);
    MlirValue matches =
        ir_compare(b, I_EQ, key, constant_like(b, key, mlirDenseI64ArrayGetElement(cases, index)));
    MlirBlock otherwise = index + 1 == count ? take_body(op, 0) : ir_block(b, (struct types){0});
    if (index + 1 < count) {
        struct builder inside = ir_inside(b, otherwise);
        IR_OP(&inside, "scf.yield", .operands = switch_from(compilation, &inside, op, index + 1));
    }
    return results_of(compilation,
                      IR_OP(b, "scf.if", .operands = VALUES(matches),
                            .results = types_of(compilation, results_of(compilation, op)),
                            .bodies = BODIES(take_body(op, index + 1), otherwise)));
}

static bool lower_switch(struct compilation *compilation, MlirOperation op)
{
    struct builder b = ir_before(op);
    if (mlirOperationGetNumRegions(op) > MAX_NESTING)
        return fail(compilation, b.location, "a switch has more cases than the limit of %d",
                    MAX_NESTING);
    if (mlirOperationGetNumRegions(op) > 1) {
        ir_replace(op, switch_from(compilation, &b, op, 0));
        return true;
    }
    EACH_OP (inner, ir_body(op, 0)) {
        if (ir_is(inner, "scf.yield"))
            ir_replace(op, operands_of(compilation, inner));
        else
            mlirOperationMoveBefore(inner, op);
    }
    return true;
}

/* Flipping the top bit maps unsigned order onto signed order, and keeps distances. */
static void make_signed(MlirOperation loop)
{
    struct builder b = ir_before(loop);
    MlirValue counter = mlirBlockGetArgument(ir_body(loop, 0), 0);
    int64_t top = (int64_t)(UINT64_C(1) << (type_bits(element_type(counter)) - 1));
    for (int i = 0; i < 2; i++)
        mlirOperationSetOperand(loop, i,
                                ir_binary_with(&b, "arith.xori", ir_operand(loop, i), top));
    b = ir_before(mlirBlockGetFirstOperation(ir_body(loop, 0)));
    MlirValue original = ir_binary_with(&b, "arith.xori", counter, top);
    mlirValueReplaceAllUsesOfWith(counter, original);
    mlirOperationSetOperand(ir_definition(original), 0, counter);
    mlirOperationSetInherentAttributeByName(loop, mlirStringRefCreateFromCString("unsignedCmp"),
                                            mlirAttributeGetNull());
}

static bool lower_op(struct compilation *compilation, MlirOperation op)
{
    struct builder b = ir_before(op);
    if (ir_is(op, "scf.index_switch"))
        return lower_switch(compilation, op);
    if (ir_is(op, "scf.for") && ir_has(op, "unsignedCmp")) {
        make_signed(op);
    } else if (ir_is(op, "arith.index_cast") || ir_is(op, "arith.index_castui")) {
        MlirValue resized = ir_resize(&b, ir_operand(op, 0), element_type(ir_result(op, 0)),
                                      ir_is(op, "arith.index_cast"));
        ir_replace(op, VALUES(resized));
    } else if (ir_is(op, "arith.constant") &&
               mlirTypeIsAIndex(mlirAttributeGetType(ir_attribute(op, "value")))) {
        set_attribute(op, "value", ir_int_attribute(&b, TYPE_I64, ir_int(op, "value", 0)));
    }
    return true;
}

bool lower_control(struct compilation *compilation)
{
    g_autoptr(GPtrArray) ops = ops_within(kernel_of(compilation), MlirWalkPostOrder);
    guint inner = ops->len - 1; /* the function comes last */
    for (guint i = 0; i < inner; i++)
        retype_indices(op_at(ops, i));
    for (guint i = 0; i < inner; i++)
        if (!lower_op(compilation, op_at(ops, i)))
            return false;
    return true;
}
