#include "lowering/printed_ir.h"

#include "lowering/linalg/linalg.h"
#include "lowering/llvm/codegen.h"
#include "lowering/regrid/regrid.h"
#include "lowering/support/interface.h"
#include "lowering/support/ops.h"

static const char version[] = TRIHEX_VERSION "+" SOURCE_HASH;

static void write_graph(struct graph *graph, void *module)
{
    struct grid_state grid = graph->grid;
    bool needs_fallback = grid.fallback && (grid.block || !node_equals(grid.may_alias, 0));
    /* Either way makes a copy, whose ids are in program order, as the writer needs them. */
    g_auto(Rewriter) rewriter = rewriter_open(graph, graph->body);
    if (needs_fallback)
        attach_fallback(graph);
    else
        rewrite_in_place(&rewriter, graph->body);
    MlirOperation op = mlirModuleGetOperation(*(MlirModule *)module = graph_to_linalg(graph));
    if (needs_fallback) {
        struct builder b = {.context = graph->compilation->context};
        set_attribute(op, "trihex.block", ir_int_attribute(&b, TYPE_I64, grid.block));
        set_attribute(op, "trihex.multiple", ir_int_attribute(&b, TYPE_I64, grid.multiple));
    }
}

/* The caller destroys it, unless it is the compilation's own. */
static MlirModule current_module(struct compilation *compilation)
{
    MlirModule module = compilation->module;
    if (compilation->graph)
        graph_inspect(compilation->graph, write_graph, &module);
    return module;
}

static void write_position(struct compilation *compilation, MlirOperation module,
                           const struct pass *after)
{
    struct builder b = {.context = compilation->context};
    interface_write(compilation, module);
    set_attribute(module, "trihex.version", ir_text_attribute(&b, version));
    set_attribute(module, "trihex.stage", ir_text_attribute(&b, stage_names[after->stage]));
    mlirOperationRemoveAttributeByName(module, mlirStringRefCreateFromCString("trihex.after"));
    if (after != pass_emitting(after->stage))
        set_attribute(module, "trihex.after", ir_text_attribute(&b, after->name));
}

bool print_ir(struct compilation *compilation, const struct pass *after, GString *text)
{
    if (compilation->llvm.module) {
        char *printed = LLVMPrintModuleToString(compilation->llvm.module);
        g_string_append(text, printed);
        LLVMDisposeMessage(printed);
        return true;
    }
    MlirModule module = current_module(compilation);
    MlirOperation op = mlirModuleGetOperation(module);
    if (after->stage != STAGE_TTIR)
        write_position(compilation, op, after);
    bool is_valid = mlirOperationVerify(op);
    mlirOperationPrint(op, ir_append_text, text);
    if (compilation->graph)
        mlirModuleDestroy(module);
    return is_valid || fail_internal(compilation, NOWHERE, "the printed module is not valid");
}

/* A graph is valid if the reader of linalg, which trusts nothing, takes it. */
bool verify_ir(struct compilation *compilation)
{
    if (compilation->llvm.module)
        return verify_llvm(compilation);
    MlirModule module = current_module(compilation);
    bool is_valid = mlirOperationVerify(mlirModuleGetOperation(module));
    if (compilation->graph) {
        is_valid = is_valid && graph_from_linalg(compilation, module);
        mlirModuleDestroy(module);
    }
    return is_valid;
}

static const char *text_or_null(MlirOperation op, const char *name)
{
    return ir_has(op, name) && mlirAttributeIsAString(ir_attribute(op, name))
               ? attribute_text(op, name)
               : NULL;
}

bool read_position(struct compilation *compilation, const struct pass **after)
{
    MlirOperation module = mlirModuleGetOperation(compilation->module);
    MlirLocation where = mlirOperationGetLocation(module);
    if (!ir_has(module, "trihex.stage"))
        return true;
    const char *writer = text_or_null(module, "trihex.version");
    if (g_strcmp0(writer, version) && g_strcmp0(writer, "any"))
        return fail(compilation, where,
                    "another version of trihex (%s) printed this, and version %s reads only its "
                    "own IR; start again from the TTIR",
                    writer ? writer : "an older one", version);
    enum stage stage = STAGE_LINALG;
    while (stage < STAGE_LLVM &&
           g_strcmp0(text_or_null(module, "trihex.stage"), stage_names[stage]))
        stage++;
    if (stage == STAGE_LLVM)
        return fail(compilation, where, "'trihex.stage' must be \"linalg\" or \"vector\"");
    const char *name = text_or_null(module, "trihex.after");
    *after = name ? pass_named(name) : pass_emitting(stage);
    if (!*after || (*after)->stage != stage)
        return fail(compilation, where, "'trihex.after' must name a pass of the %s stage",
                    stage_names[stage]);
    return interface_read(compilation);
}

bool load_graph(struct compilation *compilation, const struct pass *pass)
{
    MlirOperation module = mlirModuleGetOperation(compilation->module);
    struct graph *graph = compilation->graph = graph_from_linalg(compilation, compilation->module);
    if (!graph)
        return false;
    bool is_regridding = pass > pass_named("coalesce-grid") && pass <= pass_named("add-fallback");
    if (ir_has(module, "trihex.block")) {
        int64_t block = ir_int(module, "trihex.block", 0),
                multiple = ir_int(module, "trihex.multiple", 1);
        if (!is_regridding || block < 0 || block > INT32_MAX || multiple < (block > 0))
            return fail(compilation, mlirOperationGetLocation(module),
                        "'%s' cannot take a module with this 'trihex.block'", pass->name);
        graph->grid = (struct grid_state){.block = block, .multiple = multiple};
        detach_fallback(graph);
    }
    if (is_regridding && !graph->grid.fallback)
        save_fallback(graph);
    return true;
}
