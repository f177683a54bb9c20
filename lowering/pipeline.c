/* Every pass, in the order in which they run. docs/pipeline.md follows a kernel through them. */
#include "lowering/pipeline.h"

#include "lowering/analysis/fp_exactness.h"
#include "lowering/hvx/hvx.h"
#include "lowering/linalg/linalg.h"
#include "lowering/llvm/codegen.h"
#include "lowering/llvm/effort.h"
#include "lowering/llvm/float_selects.h"
#include "lowering/llvm/link_runtime.h"
#include "lowering/llvm/loop_counts.h"
#include "lowering/llvm/pipeliner/pipeliner.h"
#include "lowering/regrid/regrid.h"
#include "lowering/ttir/canonicalize/canonicalize.h"
#include "lowering/ttir/import/import.h"
#include "lowering/ttir/read/read.h"
#include "lowering/vectorize/vectorize.h"

const char *const stage_names[STAGE_COUNT] = {"ttir", "linalg", "vector", "llvm"};

/* No instcombine, and so no default<O2>: it rewrites vector code into forms that the back end gets
 * wrong, scalarizes or cannot select. */
static const char hoisting[] = "function(adce,simplifycfg,loop-mssa(loop-rotate,licm),instsimplify,"
                               "early-cse<memssa>,simplifycfg,adce,loop-simplify)";
static const char tidying[] = "function(adce,instsimplify,simplifycfg,early-cse,loop-mssa(licm)),"
                              "constmerge,globaldce";

static bool fix_float_selects(struct compilation *compilation)
{
    select_floats_as_bits(compilation->llvm.module);
    return true;
}

#define TTIR(name, ...) {STAGE_TTIR, name, __VA_ARGS__}
#define LINALG(name, ...) {STAGE_LINALG, name, __VA_ARGS__}
#define VECTOR(name, ...) {STAGE_VECTOR, name, __VA_ARGS__}
#define LLVM(name, ...) {STAGE_LLVM, name, __VA_ARGS__}

/* A pass that runs again has a number, so that a name is one place in the pipeline. */
/* clang-format off */
const struct pass passes[] = {
    TTIR("parse",               "reads the text", .run = parse_module),
    TTIR("inline",              "verifies the kernel, and inlines its calls", .run = link_kernel),
    TTIR("drop-hints",          "drops contiguity and fast-math flags", .run = drop_hints),
    TTIR("lower-control",       "leaves only signed for, while and if", .run = lower_control),
    TTIR("block-pointers",      "lowers them to plain pointers", .run = lower_block_pointers),
    TTIR("signature",           "reads the arguments' types and hints", .run = read_arguments),
    TTIR("externs",             "turns libdevice calls into ops", .run = lower_externs),
    TTIR("expand",              "rewrites the ops outside the core", .run = expand_ops),
    TTIR("ttir-dce",            "removes unused ops", .run = remove_dead_ops),
    TTIR("fold",                "MLIR's folds and CSE", .run = simplify_module),
    TTIR("expand-2",            "again, as folding may leave the core", .run = expand_ops),
    TTIR("min-max",             "compare and select as min or max", .run = canonicalize_min_max),
    TTIR("butterflies",         "reductions of pairs as exchanges", .run = form_butterflies),
    TTIR("ttir-dce-2",          "again", .run = remove_dead_ops),
    TTIR("locations",           "leaves each op one place in the input", .run = settle_locations),
    TTIR("argument-effects",    "finds what is read and written", .run = find_argument_effects),

    LINALG("import",            "builds the tile graph and its grid loop", .run = import_ttir),
    LINALG("dce",               "removes dead code, repeated loads", .on_graph = eliminate_dead_code),
    LINALG("inductions",        "substitutes induction variables", .on_graph = substitute_inductions),
    LINALG("dce-2",             "again", .on_graph = eliminate_dead_code),
    LINALG("coalesce-grid",     "merges the grid loop with its block", .on_graph = coalesce_grid),
    LINALG("assume-asserts",    "takes value ranges from asserts", .on_graph = learn_from_asserts),
    LINALG("coalesce-loops",    "merges inner loops with their blocks", .on_graph = coalesce_loops),
    LINALG("dce-3",             "again", .on_graph = eliminate_dead_code),
    LINALG("arg-extrema",       "simplifies argmax and argmin", .on_graph = simplify_arg_extrema),
    LINALG("mask-to-bounds",    "ends an axis where its mask ends", .on_graph = masks_to_bounds),
    LINALG("tile-grid",         "delinearizes and tiles the grid loop", .on_graph = tile_grid),
    LINALG("dce-4",             "again", .on_graph = eliminate_dead_code),
    LINALG("mask-to-bounds-2",  "again, on the tiles", .on_graph = masks_to_bounds),
    LINALG("split-axes",        "splits a reduced axis into rows", .on_graph = split_reduced_axes),
    LINALG("share-stencils",    "computes a window's taps once", .on_graph = share_stencils),
    LINALG("add-fallback",      "versions the grid loop on aliasing", .on_graph = add_fallback),
    LINALG("requantize",        "rounds scaled integers without floats", .on_graph = requantize_in_integers),
    LINALG("dce-5",             "again", .on_graph = eliminate_dead_code),
    LINALG("fp-exactness",      "marks the arithmetic that must be IEEE", .on_graph = mark_ieee),
    LINALG("integer-sums",      "makes sums of integers exact", .on_graph = check_integer_sums),
    LINALG("stage-tables",      "copies small tables, to look up in", .on_graph = stage_tables),
    LINALG("to-linalg",         "converts to linalg on tensors", .on_graph = convert_to_linalg),

    VECTOR("vectorize",         "fuses nests, and strides by PtrAnalysis", .on_graph = vectorize),
    VECTOR("cse",               "MLIR's folds and CSE", .upstream = "cse,canonicalize,cse",
           .is_optional = true),
    VECTOR("loop-metadata",     "notes parallel and cold loops", .on_function = annotate_loops),
    VECTOR("simplify-floats",   "the algebra that --math allows", .on_function = simplify_floats),
    VECTOR("float-to-int",      "demotes integer-valued floats",
           .on_function = demote_floats_to_integers),
    VECTOR("vector-dce",        "removes unused vectors", .on_function = remove_dead_vectors),
    VECTOR("speculate",         "guards against infinity and NaN", .on_function = lower_speculations),
    VECTOR("narrow-floats",     "expands casts of f16, bf16 and fp8", .on_function = expand_casts),
    VECTOR("narrow-integers",   "uses the narrowest lanes that do", .on_function = narrow_integers),
    VECTOR("vector-dce-2",      "again", .on_function = remove_dead_vectors),
    VECTOR("legalize",          "expands the ops that HVX lacks", .on_function = legalize_vectors),
    VECTOR("vector-dce-3",      "again", .on_function = remove_dead_vectors),
    VECTOR("select",            "selects HVX instructions", .on_function = select_registers),
    VECTOR("legalize-scalars",  "expands the scalar ops that LLVM lacks", .on_function = lower_scalars),
    VECTOR("scf-to-cf",         "lowers loops to branches",
           .upstream = "convert-scf-to-cf{allow-pattern-rollback=false}"),
    VECTOR("early-returns",     "lowers failed asserts", .on_function = lower_early_returns),
    VECTOR("to-llvm-dialect",   "MLIR's conversion",
           .upstream = "convert-to-llvm,reconcile-unrealized-casts"),

    LLVM("translate",           "makes LLVM IR", .run = translate_to_llvm),
    LLVM("link-runtime",        "links the runtime and the launch", .run = link_runtime),
    LLVM("inline-runtime",      "inlines the runtime's routines", .run = inline_runtime),
    LLVM("fold-intrinsics",     "folds HVX no-ops", .on_llvm = simplify_intrinsics,
         .is_optional = true),
    LLVM("hoist",               "rotates loops, and LICM", .upstream = hoisting, .is_optional = true),
    LLVM("qfloat-moves",        "converts what a move would ruin", .run = convert_moved_qfloats),
    LLVM("pipeline",            "modulo-schedules inner loops", .run = pipeline_loops,
         .is_optional = true),
    LLVM("tidy",                "removes what that left dead", .upstream = tidying,
         .is_optional = true),
    LLVM("loop-counts",         "avoids a fault in hardware loops", .on_llvm = hide_wide_loop_counts,
         .is_optional = true),
    LLVM("float-selects",       "avoids a fault in float selects", .run = fix_float_selects),
    {0},
};
/* clang-format on */
_Static_assert(G_N_ELEMENTS(passes) <= 129, "pass_bit needs a bit for each pass");

const struct pass *pass_named(const char *name)
{
    for (const struct pass *pass = passes; pass->name; pass++)
        if (g_str_equal(pass->name, name))
            return pass;
    return NULL;
}

const struct pass *pass_emitting(enum stage stage)
{
    static const char *const names[] = {"argument-effects", "to-linalg", "cse", "float-selects"};
    return pass_named(names[stage]);
}
