/* Moves each long run of ops to a function of its own, since LLVM's back end holds a whole function
 * at a time, in forms that take kilobytes for each op. */
#include "lowering/select/passes.h"

enum { RUN_OPS = 256 };

struct run {
    struct builder body;
    GHashTable *ops;
    GHashTable *inner; /* a value -> what stands for it in the body */
    GArray *inputs, *outputs;
};

static bool is_inside(const struct run *run, MlirValue value)
{
    MlirOperation op = ir_definition(value);
    if (!op.ptr)
        op = mlirBlockGetParentOperation(mlirBlockArgumentGetOwner(value));
    return g_hash_table_contains(run->ops, op.ptr);
}

static MlirValue bring_in(struct run *run, MlirValue outer)
{
    MlirValue inner = {g_hash_table_lookup(run->inner, outer.ptr)};
    if (inner.ptr)
        return inner;
    if (defined_by(outer, "arith.constant").ptr) {
        MlirOperation copy = mlirOperationClone(ir_definition(outer));
        mlirBlockInsertOwnedOperation(run->body.block, 0, copy);
        inner = ir_result(copy, 0);
    } else {
        inner = mlirBlockAddArgument(run->body.block, mlirValueGetType(outer), run->body.location);
        g_array_append_val(run->inputs, outer);
    }
    g_hash_table_insert(run->inner, (void *)outer.ptr, (void *)inner.ptr);
    return inner;
}

static bool is_used_outside(const struct run *run, MlirValue value)
{
    EACH_USE (use, value)
        if (!g_hash_table_contains(run->ops, mlirOpOperandGetOwner(use).ptr))
            return true;
    return false;
}

static void take_op(struct run *run, MlirOperation top)
{
    g_autoptr(GPtrArray) ops = ops_within(top, MlirWalkPreOrder);
    for (guint i = 0; i < ops->len; i++) {
        MlirOperation op = op_at(ops, i);
        g_hash_table_add(run->ops, op.ptr);
        for (int j = 0; j < operand_count(op); j++)
            if (!is_inside(run, ir_operand(op, j)))
                mlirOperationSetOperand(op, j, bring_in(run, ir_operand(op, j)));
    }
    mlirOperationRemoveFromParent(top);
    mlirBlockAppendOwnedOperation(run->body.block, top);
}

static void replace_outside(const struct run *run, MlirValue inner, MlirValue outer)
{
    for (MlirOpOperand use = mlirValueGetFirstUse(inner), next; !mlirOpOperandIsNull(use);
         use = next) {
        next = mlirOpOperandGetNextUse(use);
        MlirOperation user = mlirOpOperandGetOwner(use);
        if (!g_hash_table_contains(run->ops, user.ptr))
            mlirOperationSetOperand(user, mlirOpOperandGetOperandNumber(use), outer);
    }
}

static void call_run(struct compilation *compilation, struct run *run, const struct builder *b,
                     int number)
{
    struct values inputs = values_in(run->inputs), outputs = values_in(run->outputs);
    struct types results = types_of(compilation, outputs);
    const char *name = compilation_format(compilation, "part.%d", number);
    MlirAttribute callee =
        mlirFlatSymbolRefAttrGet(b->context, mlirStringRefCreateFromCString(name));
    MlirOperation call = IR_OP(b, "func.call", .operands = inputs, .results = results,
                               .attributes = ATTRIBUTES({"callee", callee}));
    for (int i = 0; i < outputs.count; i++)
        replace_outside(run, outputs.at[i], ir_result(call, i));
    define_function(compilation, &run->body, name, outputs);
}

/* From `first` up to `end`. Constants stay, and are copied to where they are used. */
static void outline_run(struct compilation *compilation, MlirOperation first, MlirOperation end,
                        int number)
{
    struct builder b = ir_before(end);
    b.location = mlirOperationGetLocation(first);
    g_autoptr(GHashTable) ops = g_hash_table_new(NULL, NULL), inner = g_hash_table_new(NULL, NULL);
    g_autoptr(GArray) inputs = g_array_new(false, false, sizeof(MlirValue));
    g_autoptr(GArray) outputs = g_array_new(false, false, sizeof(MlirValue));
    struct run run = {ir_inside(&b, ir_block(&b, (struct types){0})), ops, inner, inputs, outputs};
    for (MlirOperation op = first, next; op.ptr != end.ptr; op = next) {
        next = mlirOperationGetNextInBlock(op);
        if (!ir_is(op, "arith.constant"))
            take_op(&run, op);
    }
    EACH_OP (op, run.body.block)
        for (int i = 0; i < result_count(op); i++)
            if (is_used_outside(&run, ir_result(op, i)))
                g_array_append_vals(outputs, (MlirValue[]){ir_result(op, i)}, 1);
    call_run(compilation, &run, &b, number);
}

/* How many ops it adds to a run; RUN_OPS if it cannot be part of one. */
static int weight_of(MlirOperation top)
{
    g_autoptr(GPtrArray) ops = ops_within(top, MlirWalkPreOrder);
    for (guint i = 0; i < ops->len; i++)
        if (IS_ANY(op_at(ops, i), "rt.return_if", "llvm.alloca"))
            return RUN_OPS;
    return ir_is(top, "arith.constant") ? 0 : (int)MIN(ops->len, RUN_OPS);
}

static void outline_within(struct compilation *compilation, MlirOperation owner, int *run_count)
{
    for (int i = 0; i < mlirOperationGetNumRegions(owner) && ir_body(owner, i).ptr; i++) {
        MlirOperation first = mlirBlockGetFirstOperation(ir_body(owner, i));
        int length = 0;
        EACH_OP (op, ir_body(owner, i)) {
            int weight = weight_of(op);
            if (length >= RUN_OPS)
                outline_run(compilation, first, op, (*run_count)++);
            if (length >= RUN_OPS || weight == RUN_OPS) {
                first = weight == RUN_OPS ? op_next : op;
                length = 0;
            }
            if (weight == RUN_OPS)
                outline_within(compilation, op, run_count);
            else
                length += weight;
        }
    }
}

void outline_long_runs(struct compilation *compilation, MlirOperation function)
{
    if (compilation->options.thrift != THRIFT_NONE && is_row_function(function))
        outline_within(compilation, function, &(int){0});
}
