/* Picks the kernel, and inlines all that it calls. MLIR's inliner refuses unregistered ops. */
#include "lowering/ttir/read/read.h"

#include <string.h>

struct linked_function {
    MlirOperation op;
    enum { UNSEEN, VISITING, VISITED } state;
    bool is_measured;
    int64_t size; /* in ops, once inlined; saturates just past the limit */
    int depth;    /* of regions and calls within it */
};

struct inliner {
    struct compilation *compilation;
    GHashTable *functions; /* by name */
    bool has_branches;
};

static struct linked_function *function_of(const struct inliner *inliner, MlirOperation op,
                                           const char *key)
{
    return g_hash_table_lookup(inliner->functions, text_of(inliner->compilation, op, key));
}

static bool index_functions(struct inliner *inliner)
{
    struct compilation *compilation = inliner->compilation;
    EACH_OP (op, mlirModuleGetBody(compilation->module)) {
        if (ir_is(op, "builtin.module"))
            return fail(compilation, mlirOperationGetLocation(op),
                        "the file holds several modules; keep only the one to compile");
        if (!ir_is(op, "func.func"))
            return fail(compilation, mlirOperationGetLocation(op),
                        "'%s' stands outside any tt.func", op_name(op));
        struct linked_function *function = NEW(compilation, struct linked_function, 1);
        function->op = op;
        g_hash_table_insert(inliner->functions, (gpointer)text_of(compilation, op, "sym_name"),
                            function);
    }
    return true;
}

static struct linked_function *pick_kernel(const struct inliner *inliner)
{
    struct compilation *compilation = inliner->compilation;
    const char *entry = compilation->options.entry;
    g_autoptr(GString) names = g_string_new(NULL);
    struct linked_function *kernel = NULL;
    int matches = 0;
    EACH_OP (op, mlirModuleGetBody(compilation->module)) {
        const char *name = text_of(compilation, op, "sym_name");
        const char *visibility = text_of(compilation, op, "sym_visibility");
        if (*visibility && !g_str_equal(visibility, "public"))
            continue;
        g_string_append_printf(names, "%s'%s'", names->len ? ", " : "", name);
        if (!entry || g_str_equal(entry, name)) {
            kernel = function_of(inliner, op, "sym_name");
            matches++;
        }
    }
    if (names->len == 0)
        fail(compilation, NOWHERE, "there is no public tt.func to compile");
    else if (matches == 0)
        fail(compilation, NOWHERE, "there is no public tt.func '%s'; there is: %s", entry,
             names->str);
    else if (matches > 1)
        fail(compilation, NOWHERE, "there are several kernels; pick one with --entry: %s",
             names->str);
    return matches == 1 ? kernel : NULL;
}

static bool fail_on_nesting(const struct inliner *inliner, MlirOperation op)
{
    return fail(inliner->compilation, mlirOperationGetLocation(op),
                "regions and calls nest deeper than the limit of %d", MAX_NESTING);
}

static bool visit(struct inliner *inliner, struct linked_function *function, int depth);

static bool visit_call(struct inliner *inliner, MlirOperation call, int depth)
{
    struct compilation *compilation = inliner->compilation;
    MlirLocation location = mlirOperationGetLocation(call);
    const char *name = text_of(compilation, call, "callee");
    struct linked_function *callee = function_of(inliner, call, "callee");
    if (!callee || mlirBlockIsNull(ir_body(callee->op, 0)))
        return fail(compilation, location, "call to '%s', which this file does not define", name);
    if (callee->state == VISITING)
        return fail(compilation, location, "'%s' is recursive, so it cannot be inlined", name);
    struct types operands = types_of(compilation, operands_of(compilation, call));
    struct types results = types_of(compilation, results_of(compilation, call));
    MlirType used = mlirFunctionTypeGet(compilation->context, operands.count, operands.at,
                                        results.count, results.at);
    MlirType defined = mlirTypeAttrGetValue(ir_attribute(callee->op, "function_type"));
    if (!mlirTypeEqual(used, defined))
        return fail(compilation, location, "'%s' is called as %s, but defined as %s", name,
                    type_text(compilation, used), type_text(compilation, defined));
    if (depth >= MAX_NESTING)
        return fail_on_nesting(inliner, call);
    return callee->state == VISITED || visit(inliner, callee, depth + 1);
}

static bool visit(struct inliner *inliner, struct linked_function *function, int depth)
{
    function->state = VISITING;
    if (!verify_function(inliner->compilation, function->op))
        return false;
    g_autoptr(GPtrArray) ops = ops_within(function->op, MlirWalkPreOrder);
    for (guint i = 0; i < ops->len; i++) {
        MlirOperation op = op_at(ops, i);
        for (int region = 0; region < mlirOperationGetNumRegions(op); region++)
            inliner->has_branches |=
                ir_body(op, region).ptr && mlirBlockGetNextInRegion(ir_body(op, region)).ptr;
        if (ir_is(op, "tt.call") && !visit_call(inliner, op, depth))
            return false;
    }
    function->state = VISITED;
    return true;
}

/* Adds the size and depth that `op` will have once inlined to those of its function. */
static bool measure(struct inliner *inliner, struct linked_function *function, MlirOperation op,
                    int depth)
{
    struct linked_function callee = {.size = 1};
    if (ir_is(op, "tt.call")) {
        struct linked_function *called = function_of(inliner, op, "callee");
        if (!called->is_measured && !measure(inliner, called, called->op, 0))
            return false;
        called->is_measured = true;
        callee = *called;
    }
    function->size += callee.size;
    function->depth = MAX(function->depth, depth + callee.depth);
    if (function->depth > MAX_NESTING)
        return fail_on_nesting(inliner, op);
    if (function->size > MAX_OPS)
        return fail(inliner->compilation, mlirOperationGetLocation(op),
                    "with its calls inlined, the kernel has more ops than the limit of %d",
                    MAX_OPS);
    for (int region = 0; region < mlirOperationGetNumRegions(op); region++)
        if (ir_body(op, region).ptr)
            EACH_OP (inner, ir_body(op, region))
                if (!measure(inliner, function, inner, depth + 1))
                    return false;
    return true;
}

static void inline_calls(const struct inliner *inliner, MlirOperation function)
{
    g_autoptr(GPtrArray) ops = ops_within(function, MlirWalkPostOrder);
    for (guint i = 0; i < ops->len; i++) {
        MlirOperation call = op_at(ops, i);
        if (!ir_is(call, "tt.call"))
            continue;
        MlirOperation copy = mlirOperationClone(function_of(inliner, call, "callee")->op);
        inline_calls(inliner, copy);
        MlirBlock body = ir_body(copy, 0);
        for (int j = 0; j < operand_count(call); j++)
            mlirValueReplaceAllUsesOfWith(mlirBlockGetArgument(body, j), ir_operand(call, j));
        EACH_OP (op, body) {
            if (ir_is(op, "func.return"))
                ir_replace(call, operands_of(inliner->compilation, op));
            else
                mlirOperationMoveBefore(op, call);
        }
        mlirOperationDestroy(copy);
    }
}

bool link_kernel(struct compilation *compilation)
{
    g_autoptr(GHashTable) functions = g_hash_table_new(g_str_hash, g_str_equal);
    struct inliner inliner = {.compilation = compilation, .functions = functions};
    struct linked_function *kernel = index_functions(&inliner) ? pick_kernel(&inliner) : NULL;
    if (!kernel || !visit(&inliner, kernel, 0))
        return false;
    EACH_OP (op, mlirModuleGetBody(compilation->module))
        if (function_of(&inliner, op, "sym_name")->state == UNSEEN)
            mlirOperationDestroy(op);

    /* Lifting refuses unreachable blocks, which simplifying removes. */
    if (inliner.has_branches &&
        !(simplify_module(compilation) && run_passes(compilation, "lift-cf-to-scf")))
        return false;
    if (!measure(&inliner, kernel, kernel->op, 0))
        return false;
    inline_calls(&inliner, kernel->op);
    EACH_OP (op, mlirModuleGetBody(compilation->module))
        if (!mlirOperationEqual(op, kernel->op))
            mlirOperationDestroy(op);
    return operand_count(last_op(ir_body(kernel->op, 0))) == 0 ||
           fail(compilation, mlirOperationGetLocation(kernel->op),
                "a kernel cannot return a value; store it through a pointer");
}
