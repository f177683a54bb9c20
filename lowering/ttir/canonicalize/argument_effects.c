/* Follows the pointers of all loads, then of all stores, back to the arguments that they can come
 * from. Calls have been inlined by now, also inside combiners. */
#include "lowering/ttir/canonicalize/canonicalize.h"

struct pointer_trace {
    const GPtrArray *ops;
    GHashTable *reached; /* of values */
    GPtrArray *pending;
    GHashTable *terminators; /* by block */
    bool has_left_through_memory;
};

static void reach(struct pointer_trace *trace, MlirValue value)
{
    if (g_hash_table_add(trace->reached, (gpointer)value.ptr))
        g_ptr_array_add(trace->pending, (gpointer)value.ptr);
}

static void reach_yielded(struct pointer_trace *trace, MlirOperation op, int region, int index)
{
    MlirOperation terminator = {g_hash_table_lookup(trace->terminators, ir_body(op, region).ptr)};
    reach(trace, ir_operand(terminator, index));
}

/* A loaded address could be any pointer that escaped through tt.ptr_to_int. */
static void reach_escaped(struct pointer_trace *trace)
{
    if (trace->has_left_through_memory)
        return;
    trace->has_left_through_memory = true;
    for (guint i = 0; i < trace->ops->len; i++)
        if (ir_is(op_at(trace->ops, i), "tt.ptr_to_int"))
            reach(trace, ir_operand(op_at(trace->ops, i), 0));
}

/* A combiner's argument and result both come from the operand, or from an earlier combination. */
static void follow_combiner(struct pointer_trace *trace, MlirOperation op, int index)
{
    reach(trace, ir_operand(op, index % operand_count(op)));
    reach_yielded(trace, op, 0, index % operand_count(op));
}

static void follow_argument(struct pointer_trace *trace, MlirValue value)
{
    MlirBlock block = mlirBlockArgumentGetOwner(value);
    MlirOperation op = mlirBlockGetParentOperation(block);
    int index = (int)mlirBlockArgumentGetArgNumber(value);
    if (ir_is(op, "scf.for") && index == 0) {
        for (int bound = 0; bound < 3; bound++)
            reach(trace, ir_operand(op, bound));
    } else if (ir_is(op, "scf.for")) {
        reach(trace, ir_result(op, index - 1));
    } else if (ir_is(op, "scf.while") && mlirBlockEqual(block, ir_body(op, 0))) {
        reach(trace, ir_operand(op, index));
        reach_yielded(trace, op, 1, index);
    } else if (ir_is(op, "scf.while")) {
        reach(trace, ir_result(op, index));
    } else if (ir_is(op, "tt.map_elementwise")) {
        reach(trace, ir_operand(op, index));
    } else if (!ir_is(op, "func.func")) {
        follow_combiner(trace, op, index);
    }
}

static bool is_atomic(MlirOperation op)
{
    return ir_is(op, "tt.atomic_rmw") || ir_is(op, "tt.atomic_cas");
}

static void follow_result(struct pointer_trace *trace, MlirValue value)
{
    MlirOperation op = ir_definition(value);
    int index = (int)mlirOpResultGetResultNumber(value);
    if (ir_is(op, "scf.for")) {
        reach(trace, ir_operand(op, 3 + index));
        reach_yielded(trace, op, 0, index);
    } else if (ir_is(op, "scf.while")) {
        reach_yielded(trace, op, 0, 1 + index);
    } else if (ir_is(op, "tt.reduce") || ir_is(op, "tt.scan")) {
        follow_combiner(trace, op, index);
    } else if (mlirOperationGetNumRegions(op) > 0) {
        for (int region = 0; region < mlirOperationGetNumRegions(op); region++)
            reach_yielded(trace, op, region, index);
    } else if (ir_is(op, "tt.load") || is_atomic(op)) {
        reach_escaped(trace);
    } else {
        /* A pointer comes from its pointer operands alone, but an integer from any operand. */
        bool is_integer = !holds_pointers(value) || ir_is(op, "tt.int_to_ptr");
        for (int i = 0; i < operand_count(op); i++)
            if (is_integer || holds_pointers(ir_operand(op, i)))
                reach(trace, ir_operand(op, i));
    }
}

/* The values from which the pointers of atomics, and of the ops named `access`, can come. */
static GHashTable *sources_of(const GPtrArray *ops, const char *access)
{
    g_autoptr(GPtrArray) pending = g_ptr_array_new();
    g_autoptr(GHashTable) terminators = g_hash_table_new(NULL, NULL);
    struct pointer_trace trace = {ops, g_hash_table_new(NULL, NULL), pending, terminators, false};
    for (guint i = 0; i < ops->len; i++) {
        MlirOperation op = op_at(ops, i);
        if (!mlirOperationGetNextInBlock(op).ptr)
            g_hash_table_insert(terminators, mlirOperationGetBlock(op).ptr, op.ptr);
        if (ir_is(op, access) || is_atomic(op))
            reach(&trace, ir_operand(op, 0));
    }
    while (pending->len > 0) {
        MlirValue value = {g_ptr_array_remove_index(pending, pending->len - 1)};
        (mlirValueIsAOpResult(value) ? follow_result : follow_argument)(&trace, value);
    }
    return trace.reached;
}

bool find_argument_effects(struct compilation *compilation)
{
    static const char *const uses[2][2] = {{"neither read nor written", "written"},
                                           {"read", "read and written"}};
    struct interface *interface = &compilation->interface;
    MlirOperation kernel = kernel_of(compilation);
    g_autoptr(GPtrArray) ops = ops_within(kernel, MlirWalkPreOrder);
    g_autoptr(GHashTable) read = sources_of(ops, "tt.load");
    g_autoptr(GHashTable) written = sources_of(ops, "tt.store");
    for (int i = 0; i < interface->argument_count; i++) {
        struct argument *argument = &interface->arguments[i];
        MlirValue value = mlirBlockGetArgument(ir_body(kernel, 0), i);
        if (!argument->is_pointer)
            continue;
        argument->is_read = g_hash_table_contains(read, value.ptr);
        argument->is_written = g_hash_table_contains(written, value.ptr);
        report(compilation, mlirValueGetLocation(value), "argument '%s' is %s", argument->name,
               uses[argument->is_read][argument->is_written]);
    }
    for (guint i = 0; i < ops->len && !interface->is_serial; i++) {
        MlirOperation op = op_at(ops, i);
        interface->is_serial = is_atomic(op) || ir_int(op, "isVolatile", false);
        if (interface->is_serial)
            report(compilation, mlirOperationGetLocation(op), "this %s makes the kernel serial",
                   is_atomic(op) ? "atomic" : "volatile access");
    }
    return true;
}
