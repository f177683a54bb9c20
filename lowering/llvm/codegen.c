/* Drives LLVM: makes the target machine and the module, runs passes, and emits code. */
#include "lowering/llvm/codegen.h"

#include "lowering/llvm/effort.h"
#include "lowering/llvm/qfloat/qfloat.h"
#include "lowering/llvm/stack.h"
#include "lowering/target/llvm_flags.h"

#include <llvm-c/Analysis.h>
#include <llvm-c/IRReader.h>
#include <llvm-c/Support.h>
#include <llvm-c/Transforms/PassBuilder.h>
#include <mlir-c/Target/LLVMIR.h>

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

static LLVMTargetMachineRef codegen_machine(const struct options *options)
{
    static GOnce started = G_ONCE_INIT;
    LLVMTargetRef target = g_once(&started, start_llvm, (gpointer)options);

    g_autofree char *cpu = g_strdup_printf("hexagonv%d", options->arch);
    g_autoptr(GString) features = g_string_new("-small-data");
    if (options->hvx)
        g_string_append_printf(features, ",+hvxv%d,+hvx-length128b%s", options->arch,
                               features_of(options->arch)->has_qfloat ? ",+hvx-qfloat" : "");
    LLVMCodeGenOptLevel level = options->is_large ? LLVMCodeGenLevelNone : LLVMCodeGenLevelDefault;
    return LLVMCreateTargetMachine(target, HEXAGON_TRIPLE, cpu, features->str, level, LLVMRelocPIC,
                                   LLVMCodeModelDefault);
}

static void take_diagnostic(LLVMDiagnosticInfoRef diagnostic, void *context)
{
    struct compilation *compilation = context;
    char *text = LLVMGetDiagInfoDescription(diagnostic);
    if (LLVMGetDiagInfoSeverity(diagnostic) == LLVMDSError) {
        fail_internal(compilation, NOWHERE, "LLVM: %s", text);
        compilation->llvm.lacks_registers |= strstr(text, "registers") != NULL;
    } else if (compilation->llvm.frames) {
        stack_note_frame(compilation->llvm.frames, text);
    }
    LLVMDisposeMessage(text);
}

/* Takes the result and the message of one of LLVM's calls, which return true for a failure. */
static bool succeeded(struct compilation *compilation, LLVMBool failed, char **message)
{
    if (failed)
        fail_internal(compilation, NOWHERE, "LLVM: %s", g_strchomp(*message));
    LLVMDisposeMessage(*message);
    return !compilation->internal_error;
}

static struct llvm_state *open_context(struct compilation *compilation)
{
    struct llvm_state *llvm = &compilation->llvm;
    llvm->machine = codegen_machine(&compilation->options);
    llvm->context = LLVMContextCreate();
    LLVMContextSetDiagnosticHandler(llvm->context, take_diagnostic, compilation);
    return llvm;
}

static void set_target(const struct llvm_state *llvm)
{
    LLVMTargetDataRef layout = LLVMCreateTargetDataLayout(llvm->machine);
    LLVMSetModuleDataLayout(llvm->module, layout);
    LLVMDisposeTargetData(layout);
    LLVMSetTarget(llvm->module, HEXAGON_TRIPLE);
}

bool translate_to_llvm(struct compilation *compilation)
{
    if (compilation->options.line_tables &&
        !run_passes(compilation, "ensure-debug-info-scope-on-llvm-func"))
        return false;
    struct llvm_state *llvm = open_context(compilation);
    llvm->module =
        mlirTranslateModuleToLLVMIR(mlirModuleGetOperation(compilation->module), llvm->context);
    if (!llvm->module)
        return fail_internal(compilation, NOWHERE, "cannot translate the module to LLVM IR");
    compilation_end_mlir(compilation);
    llvm->prints = LLVMGetNamedFunction(llvm->module, "trihex_print") != NULL;
    set_target(llvm);
    return true;
}

bool parse_llvm(struct compilation *compilation)
{
    struct llvm_state *llvm = open_context(compilation);
    LLVMMemoryBufferRef text = LLVMCreateMemoryBufferWithMemoryRangeCopy(
        compilation->source.data, compilation->source.length, compilation->options.path);
    char *message = NULL;
    if (LLVMParseIRInContext(llvm->context, text, &llvm->module, &message))
        g_string_append(compilation->errors, message);
    else if (LLVMVerifyModule(llvm->module, LLVMReturnStatusAction, &message))
        fail(compilation, NOWHERE, "%s", g_strchomp(message));
    else
        set_target(llvm);
    LLVMDisposeMessage(message);
    return compilation->errors->len == 0;
}

bool verify_llvm(struct compilation *compilation)
{
    char *message = NULL;
    LLVMBool failed = LLVMVerifyModule(compilation->llvm.module, LLVMReturnStatusAction, &message);
    return succeeded(compilation, failed, &message);
}

bool run_llvm_passes(struct compilation *compilation, const char *pipeline)
{
    const struct llvm_state *llvm = &compilation->llvm;
    LLVMPassBuilderOptionsRef options = LLVMCreatePassBuilderOptions();
    LLVMErrorRef error = LLVMRunPasses(llvm->module, pipeline, llvm->machine, options);
    LLVMDisposePassBuilderOptions(options);
    if (!error)
        return true;
    char *message = LLVMGetErrorMessage(error);
    fail_internal(compilation, NOWHERE, "%s", message);
    LLVMDisposeErrorMessage(message);
    return false;
}

bool convert_moved_qfloats(struct compilation *compilation)
{
    int arch = compilation->options.arch;
    if (!features_of(arch)->has_extended_qfloat)
        return true;
    g_autofree char *failure = keep_qfloat_direct(compilation->llvm.module, arch);
    return !failure || fail_internal(compilation, NOWHERE, "%s", failure);
}

static GBytes *emit(struct compilation *compilation, LLVMModuleRef module, LLVMCodeGenFileType type)
{
    const struct llvm_state *llvm = &compilation->llvm;
    LLVMMemoryBufferRef buffer = NULL;
    char *message = NULL;
    limit_effort(module);
    LLVMBool failed =
        LLVMTargetMachineEmitToMemoryBuffer(llvm->machine, module, type, &message, &buffer);
    GBytes *code = succeeded(compilation, failed, &message)
                       ? g_bytes_new(LLVMGetBufferStart(buffer), LLVMGetBufferSize(buffer))
                       : NULL;
    g_clear_pointer(&buffer, LLVMDisposeMemoryBuffer);
    return code;
}

/* The back end changes the module that it is given, so this gives it a copy. */
static GBytes *emit_and_check(struct compilation *compilation, char **ruined)
{
    LLVMModuleRef copy = LLVMCloneModule(compilation->llvm.module);
    if (compilation->llvm.frames)
        g_hash_table_remove_all(compilation->llvm.frames);
    GBytes *object = emit(compilation, copy, LLVMObjectFile);
    LLVMDisposeModule(copy);
    *ruined = object ? find_ruined_qfloat(object) : NULL;
    if (*ruined)
        g_clear_pointer(&object, g_bytes_unref);
    return object;
}

static GBytes *emit_safely(struct compilation *compilation)
{
    g_autofree char *ruined = NULL, *still_ruined = NULL;
    GBytes *object = emit_and_check(compilation, &ruined);
    if (!ruined)
        return object;
    report(compilation, NOWHERE,
           "each qfloat outside a pipelined loop is converted at once, since LLVM would copy or "
           "spill one");
    enclose_qfloat(compilation->llvm.module);
    object = emit_and_check(compilation, &still_ruined);
    if (still_ruined)
        fail_internal(compilation, NOWHERE, "a qfloat loses its hidden bits: %s", still_ruined);
    return object;
}

GBytes *generate_code(struct compilation *compilation, LLVMCodeGenFileType type)
{
    LLVMModuleRef module = compilation->llvm.module;
    if (!features_of(compilation->options.arch)->has_extended_qfloat || !uses_qfloat(module))
        return emit(compilation, module, type);
    g_autoptr(GBytes) object = emit_safely(compilation);
    return object && type != LLVMObjectFile ? emit(compilation, module, type)
                                            : g_steal_pointer(&object);
}
