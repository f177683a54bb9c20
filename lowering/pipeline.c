#include "lowering/lowering.h"

#include "lowering/canonicalize/canonicalize.h"
#include "lowering/import/import.h"
#include "lowering/linalg/linalg.h"
#include "lowering/read/ops.h"
#include "lowering/read/read.h"
#include "lowering/regrid/regrid.h"
#include "lowering/select/select.h"
#include "lowering/support/interface.h"
#include "lowering/support/ir.h"
#include "lowering/vectorise/vectorise.h"

#include <mlir-c/Target/LLVMIR.h>

/* Where a board sets no limit, tiles are made smaller past this much scratch. */
enum { AMPLE_SCRATCH = 512 * 1024, MOST_TILINGS = 5 };

/* Regrid only estimates what its tiles need. It tries smaller ones for as long as that helps. */
static struct graph *tiled_to_fit(struct compilation *compilation)
{
    int64_t limit = compilation->options.scratch_limit, needed_before = INT64_MAX;
    int64_t goal = limit < 0 ? AMPLE_SCRATCH : MIN(limit, AMPLE_SCRATCH);
    gsize reported = compilation->report->len;
    for (int attempt = 1, halvings = 0;; attempt++) {
        struct graph *graph = graph_from_ttir(compilation);
        if (!graph)
            return NULL;
        graph->tile_halvings = halvings;
        int64_t needed = scratch_needed(optimise_graph(graph));
        if (needed <= goal || (needed >= needed_before && limit < 0) || attempt == MOST_TILINGS)
            return graph;
        halvings += attempt - 1 + (int)g_bit_storage((gulong)(needed / MAX(goal, 1)));
        needed_before = needed;
        g_string_truncate(compilation->report, reported);
    }
}

static bool to_linalg(struct compilation *compilation)
{
    struct graph *graph = tiled_to_fit(compilation);
    return graph && graph_to_linalg(graph);
}

static bool to_vector(struct compilation *compilation)
{
    struct graph *graph = graph_from_linalg(compilation);
    return graph && vectorise(graph);
}

/* Each step turns the module of the stage before into its own. */
static const struct {
    bool (*step)(struct compilation *compilation);
    const char *name; /* in trihex.stage, for those that can be read back */
} stages[] = {
    [STAGE_TTIR] = {canonicalize, NULL},
    [STAGE_LINALG] = {to_linalg, "linalg"},
    [STAGE_VECTOR] = {to_vector, "vector"},
    [STAGE_LLVM] = {select_hvx, NULL},
};

static MlirOperation module_op(const struct compilation *compilation)
{
    return mlirModuleGetOperation(compilation->module);
}

/* Finds the first stage that the input has yet to reach. */
static bool resume(struct compilation *compilation, enum stage last, enum stage *first)
{
    *first = STAGE_TTIR;
    if (!ir_has(module_op(compilation), "trihex.stage"))
        return true;
    MlirLocation where = mlirOperationGetLocation(module_op(compilation));
    for (enum stage stage = STAGE_TTIR; stage <= STAGE_LLVM; stage++) {
        if (!stages[stage].name || !module_is_at(compilation, stages[stage].name))
            continue;
        if (stage > last)
            return fail(compilation, where, "the input is at the %s stage, past the one to emit",
                        stages[stage].name);
        *first = stage + 1;
        return interface_read(compilation);
    }
    return fail(compilation, where, "'trihex.stage' must be \"linalg\" or \"vector\"");
}

static bool is_too_large(const struct compilation *compilation)
{
    g_autoptr(GPtrArray) ops = ops_within(module_op(compilation), MlirWalkPreOrder);
    return ops->len > 16000;
}

bool lower(struct compilation *compilation, const char *text, size_t length, enum stage last)
{
    enum stage first;
    if (!read_module(compilation, text, length) || !resume(compilation, last, &first))
        return false;
    compilation->options.is_large = first <= STAGE_VECTOR && is_too_large(compilation);
    for (enum stage stage = first; stage <= last; stage++) {
        if (!stages[stage].step(compilation)) {
            /* Once TTIR has been checked, it must compile. */
            compilation->internal_error |=
                first == STAGE_TTIR && stage > STAGE_LINALG && !compilation->is_past_limit;
            return false;
        }
        if (stages[stage].name)
            interface_write(compilation, stages[stage].name);
    }
    interface_lay_out(&compilation->interface);
    return true;
}

LLVMModuleRef lower_to_llvm(struct compilation *compilation, LLVMContextRef context)
{
    LLVMModuleRef module = mlirTranslateModuleToLLVMIR(module_op(compilation), context);
    if (!module)
        fail_internal(compilation, NOWHERE, "cannot translate the module to LLVM IR");
    compilation_end_mlir(compilation);
    return module;
}
