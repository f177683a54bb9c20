#include "toolchain/codegen.h"

#include "lowering/schedule/schedule.h"
#include "lowering/support/budget.h"
#include "toolchain/effort.h"

#include <llvm-c/Support.h>
#include <llvm-c/Transforms/PassBuilder.h>
#include <string.h>

static const char *const back_end_options[] = {
    "trihex",
    /* It takes the high bits of a 32-bit product that wraps from the 64-bit one. */
    "-hexagon-vector-combine=false",
    /* It deletes explicit conversions from qf32, and with them roundings that the code needs. */
    "-disable-qfp-opt",
    /* It crashes on a predicated unaligned store. */
    "-disable-hexagon-amodeopt",
    /* It drops a register pair from the live-ins of a block that the pair only passes through. */
    "-rdf-opt=false",
    /* Each can take most of the compile time, and saves next to no packets. */
    "-hexagon-insert=false",
    "-window-sched=off",
    /* The distance of a backward jump is reckoned without the assembly in its own block. So there
     * are no jumps of short range, and the others get a margin. */
    "-disable-nvjump",
    "-branch-relax-safety-buffer=24000",
    /* Unrolled vector math is longer than the software pipeliner would look at. */
    "-pipeliner-max-mii=100",
};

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
    const char *words[G_N_ELEMENTS(back_end_options) + 1];
    int count = G_N_ELEMENTS(back_end_options);
    memcpy(words, back_end_options, sizeof back_end_options);
    /* Stock QEMU, which runs v66 code, lets the load of a :mem_noshuf packet miss its store. */
    if (((const struct options *)first)->arch == 66)
        words[count++] = "-slot1-store-slot0-load=false";
    LLVMParseCommandLineOptions(count, words, "");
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
    LLVMCodeGenOptLevel level =
        options->thrift == THRIFT_NONE ? LLVMCodeGenLevelDefault : LLVMCodeGenLevelNone;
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
    if (compilation->options.thrift != THRIFT_NONE)
        return true;
    simplify_intrinsics(module);
    if (!run_llvm_passes(compilation, module, machine, hoisting) ||
        exceeds_budget(compilation, largest_function(module), BUDGET_INSTRUCTIONS))
        return false;
    if (schedules_loops)
        schedule_loops(compilation, module);
    return run_llvm_passes(compilation, module, machine, tidying);
}
