/* Runs the passes of pipeline.c, and prints or verifies the IR between them. */
#include "lowering/llvm/codegen.h"
#include "lowering/printed_ir.h"
#include "lowering/support/ops.h"
#include "lowering/vectorize/vectorize.h"

enum {
    LARGE_KERNEL_OPS = 16000,
    MOST_TILINGS = 5,
};

static bool apply(struct compilation *compilation, const struct pass *pass)
{
    if (pass->run)
        return pass->run(compilation);
    if (pass->upstream)
        return (pass->stage == STAGE_LLVM ? run_llvm_passes : run_passes)(compilation,
                                                                          pass->upstream);
    if (pass->on_llvm)
        pass->on_llvm(compilation->llvm.module);
    else if (pass->on_function) {
        EACH_OP (op, mlirModuleGetBody(compilation->module))
            if (ir_is(op, "func.func") && ir_body(op, 0).ptr)
                pass->on_function(compilation, op);
    } else if (compilation->graph || load_graph(compilation, pass))
        pass->on_graph(compilation->graph);
    return compilation->errors->len == 0;
}

static bool inspect(struct compilation *compilation, const struct pass *pass,
                    const struct pass_options *options)
{
    if (options->print_after & pass_bit(pass)) {
        g_string_append_printf(compilation->dump, "%s IR after %s\n",
                               pass->stage == STAGE_LLVM ? ";" : "//", pass->name);
        print_ir(compilation, pass, compilation->dump);
    }
    return !options->verify_each || verify_ir(compilation) ||
           fail_internal(compilation, NOWHERE, "the IR is not valid after '%s'", pass->name);
}

static bool run_range(struct compilation *compilation, const struct pass *first,
                      const struct pass *last, const struct pass_options *options)
{
    for (const struct pass *pass = first; pass <= last; pass++) {
        bool is_skipped = pass->is_optional && compilation->options.is_large;
        if (!(is_skipped || apply(compilation, pass)) || !inspect(compilation, pass, options))
            return false;
    }
    return true;
}

/* The tiling search. Regrid only estimates the scratch of its tiles, so this asks the vectorizer,
 * and regrids with smaller ones for as long as that helps. */
static bool regrid_to_fit(struct compilation *compilation, const struct pass_options *options)
{
    int64_t limit = compilation->options.scratch_limit, needed_before = INT64_MAX;
    /* Stores are seldom staged, so twice the cache's size may be set aside. */
    int64_t goal = MIN(limit < 0 ? INT64_MAX : limit, 2 * compilation->options.cache_bytes);
    gsize reported = compilation->report->len, dumped = compilation->dump->len;
    for (int attempt = 1;; attempt++) {
        if (!run_range(compilation, pass_named("import"), pass_named("to-linalg") - 1, options))
            return false;
        int64_t needed = scratch_needed(compilation->graph);
        if (needed <= goal || (needed >= needed_before && limit < 0) || attempt == MOST_TILINGS)
            return true;
        compilation->tile_halvings +=
            attempt - 1 + (int)g_bit_storage((gulong)(needed / MAX(goal, 1)));
        needed_before = needed;
        g_string_truncate(compilation->report, reported);
        g_string_truncate(compilation->dump, dumped);
    }
}

/* An op that expands to many instructions counts as several. */
static int size_of(MlirOperation op)
{
    if (IS_ANY(op, "arith.extf", "arith.truncf", "tt.fp_to_fp"))
        return MIN(type_bits(element_type(ir_operand(op, 0))),
                   type_bits(element_type(ir_result(op, 0)))) == 8
                   ? 16
                   : 4;
    return IS_ANY(op, "arith.divsi", "arith.divui", "arith.remsi", "arith.remui") ? 8 : 1;
}

static void decide_effort(struct compilation *compilation)
{
    g_autoptr(GPtrArray) ops =
        ops_within(mlirModuleGetOperation(compilation->module), MlirWalkPreOrder);
    int size = 0;
    for (guint i = 0; i < ops->len; i++)
        size += size_of(op_at(ops, i));
    compilation->options.is_large = size > LARGE_KERNEL_OPS;
}

static bool run_from_ttir(struct compilation *compilation, const struct pass *last,
                          const struct pass_options *options)
{
    const struct pass *inlining = pass_named("inline"), *canonical = pass_emitting(STAGE_TTIR);
    if (!run_range(compilation, inlining, MIN(inlining, last), options))
        return false;
    decide_effort(compilation);
    /* The passes over TTIR are idempotent, and the import relies on all of them. */
    if (options->only)
        return last <= inlining ||
               run_range(compilation, last->stage == STAGE_TTIR ? last : inlining + 1, last,
                         options);
    if (!run_range(compilation, inlining + 1, canonical, options))
        return false;
    if (last == canonical)
        return true;
    if (!regrid_to_fit(compilation, options))
        return false;
    bool ok = run_range(compilation, pass_named("to-linalg"), last, options);
    /* Once TTIR has been checked, it must compile; only the runtime's files may yet be missing. */
    compilation->internal_error |= !ok && !compilation->is_past_limit && !compilation->llvm.module;
    return ok;
}

bool run_pipeline(struct compilation *compilation, const struct pass *last,
                  const struct pass_options *options)
{
    enum stage wanted = last == passes ? STAGE_TTIR : last[-1].stage;
    if (options->only && wanted == STAGE_LLVM)
        return parse_llvm(compilation) && run_range(compilation, last, last, options);
    const struct pass *done = passes;
    if (!apply(compilation, passes) || !read_position(compilation, &done))
        return false;
    MlirLocation where = mlirOperationGetLocation(mlirModuleGetOperation(compilation->module));
    const char *given = stage_names[done->stage];
    if (options->only && done->stage != wanted)
        return fail(compilation, where, "the input is at the %s stage, and '%s' takes the %s stage",
                    given, last->name, stage_names[wanted]);
    if (!options->only && done > last)
        return fail(compilation, where, "the input is at the %s stage, past the one to emit",
                    given);
    if (done == passes)
        return inspect(compilation, done, options) && run_from_ttir(compilation, last, options);
    if (done->stage == STAGE_LINALG)
        decide_effort(compilation);
    return run_range(compilation, options->only ? last : done + 1, last, options);
}
