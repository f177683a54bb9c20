#include "toolchain/codegen.h"

#include "lowering/schedule/schedule.h"
#include "lowering/target/llvm_flags.h"
#include "toolchain/effort.h"
#include "toolchain/float_selects.h"
#include "toolchain/loop_counts.h"

#include <llvm-c/Support.h>
#include <llvm-c/Transforms/PassBuilder.h>

/* No instcombine, and so no default<O2>: it rewrites vector code into forms that the back end gets
 * wrong, scalarises or cannot select. */
static const char inlining[] = "always-inline,globaldce,function(sroa,early-cse)";
static const char hoisting[] = "function(adce,simplifycfg,loop-mssa(loop-rotate,licm),instsimplify,"
                               "early-cse<memssa>,simplifycfg,adce,loop-simplify)";
static const char tidying[] = "function(adce,instsimplify,simplifycfg,early-cse,loop-mssa(licm)),"
                              "constmerge,globaldce";

/* LLVM takes its options once for the process, so the first target decides them. */
static gpointer start_llvm(gpointer first)
{
    LLVMInitializeHexagonTargetInfo();
    LLVMInitializeHexagonTarget();
    LLVMInitializeHexagonTargetMC();
    LLVMInitializeHexagonAsmPrinter();
    LLVMInitializeHexagonAsmParser();
    g_autoptr(GStrvBuilder) builder = g_strv_builder_new();
    g_strv_builder_add(builder, "trihex");
    add_kernel_llvm_flags(builder, ((const struct options *)first)->arch);
    g_auto(GStrv) words = g_strv_builder_end(builder);
    LLVMParseCommandLineOptions((int)g_strv_length(words), (const char *const *)words, "");
    return LLVMGetTargetFromName("hexagon");
}

LLVMTargetMachineRef codegen_machine(const struct options *options)
{
    static GOnce started = G_ONCE_INIT;
    LLVMTargetRef target = g_once(&started, start_llvm, (gpointer)options);

    g_autofree char *cpu = g_strdup_printf("hexagonv%d", options->arch);
    g_autoptr(GString) features = g_string_new("-small-data");
    if (options->hvx)
        g_string_append_printf(features, ",+hvxv%d,+hvx-length128b%s", options->arch,
                               options->arch >= 68 ? ",+hvx-qfloat" : "");
    LLVMCodeGenOptLevel level = options->is_large ? LLVMCodeGenLevelNone : LLVMCodeGenLevelDefault;
    return LLVMCreateTargetMachine(target, HEXAGON_TRIPLE, cpu, features->str, level, LLVMRelocPIC,
                                   LLVMCodeModelDefault);
}

static bool run_llvm_passes(struct compilation *compilation, LLVMModuleRef module,
                            LLVMTargetMachineRef machine, const char *passes)
{
    LLVMPassBuilderOptionsRef options = LLVMCreatePassBuilderOptions();
    LLVMErrorRef error = LLVMRunPasses(module, passes, machine, options);
    LLVMDisposePassBuilderOptions(options);
    if (!error)
        return true;
    char *message = LLVMGetErrorMessage(error);
    fail_internal(compilation, NOWHERE, "%s", message);
    LLVMDisposeErrorMessage(message);
    return false;
}

bool codegen_optimise(struct compilation *compilation, LLVMModuleRef module,
                      LLVMTargetMachineRef machine, bool schedules_loops)
{
    limit_inlining(compilation, module);
    if (!run_llvm_passes(compilation, module, machine, inlining))
        return false;
    if (compilation->options.is_large) {
        select_floats_as_bits(module);
        return true;
    }
    simplify_intrinsics(module);
    if (!run_llvm_passes(compilation, module, machine, hoisting))
        return false;
    if (schedules_loops)
        schedule_loops(compilation, module);
    if (!run_llvm_passes(compilation, module, machine, tidying))
        return false;
    hide_wide_loop_counts(module);
    select_floats_as_bits(module);
    return true;
}
