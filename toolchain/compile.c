#include "toolchain/compile.h"

#include "lowering/lowering.h"
#include "lowering/read/limits.h"
#include "lowering/support/ir.h"
#include "toolchain/codegen.h"
#include "toolchain/crash.h"
#include "toolchain/effort.h"
#include "toolchain/files.h"
#include "toolchain/names.h"
#include "toolchain/note.h"
#include "toolchain/object.h"
#include "toolchain/runtime.h"
#include "toolchain/stack.h"

#include <inttypes.h>
#include <llvm-c/Analysis.h>
#include <llvm-c/Core.h>
#include <stdio.h>
#include <trihex/launch.h>

struct job {
    const struct compile_request *request;
    GBytes *text;
    struct compilation *compilation;
    struct kernel *kernel;
    const char *run; /* the one global symbol */
    LLVMContextRef context;
    LLVMModuleRef module;
    LLVMTargetMachineRef machine;
    GHashTable *frames;
    bool prints;
    bool is_large, is_unscheduled, lacks_registers;
    GError *error; /* from outside the compilation */
    bool ok;
};

struct kernel *kernel_create(void)
{
    struct kernel *kernel = g_new0(struct kernel, 1);
    kernel->strings = g_string_chunk_new(256);
    return kernel;
}

void kernel_free(struct kernel *kernel)
{
    if (!kernel)
        return;
    g_free(kernel->interface.arguments);
    g_bytes_unref(kernel->output);
    g_free(kernel->report);
    g_string_chunk_free(kernel->strings);
    g_free(kernel);
}

/* Copies what must outlive the compilation. */
static void describe_kernel(struct job *job)
{
    const struct compilation *compilation = job->compilation;
    struct kernel *kernel = job->kernel;
    struct interface *interface = &kernel->interface;
    *interface = compilation->interface;
    interface->name = g_string_chunk_insert(kernel->strings, interface->name);
    interface->arguments =
        g_memdup2(interface->arguments, sizeof(struct argument) * interface->argument_count);
    for (int i = 0; i < interface->argument_count; i++)
        interface->arguments[i].name =
            g_string_chunk_insert(kernel->strings, interface->arguments[i].name);

    const struct compile_request *request = job->request;
    g_autofree char *name =
        g_strconcat(request->prefix ? request->prefix : "", interface->name, NULL);
    g_autofree char *symbol = to_identifier(request->symbol ? request->symbol : name);
    kernel->symbol = g_string_chunk_insert(kernel->strings, symbol);
    kernel->arch = compilation->options.arch;
    kernel->hvx = compilation->options.hvx;
    kernel->math = compilation->options.math;
    job->run = compilation_format(job->compilation, "%s_run", symbol);
}

const char *shown_path(const struct compile_request *request)
{
    return g_str_equal(request->path, "-") ? "<stdin>" : request->path;
}

static bool check_memory(const struct compile_request *request, const struct kernel *kernel,
                         GError **error)
{
    const struct board *board = &request->target->board;
    const struct {
        const char *kind;
        int64_t bytes, limit;
    } needs[] = {{"scratch", kernel->interface.scratch_bytes, board->scratch_limit},
                 {"stack", kernel->stack_bytes, board->stack_limit}};
    for (size_t i = 0; i < G_N_ELEMENTS(needs); i++)
        if (needs[i].limit != BOARD_UNKNOWN && needs[i].bytes > needs[i].limit)
            return set_error(error, STATUS_FAILED, shown_path(request),
                             "'%s' needs %" PRId64 " bytes of %s, and board %s allows %" PRId64
                             "; use smaller blocks, or raise %s_limit in a board file",
                             kernel->symbol, needs[i].bytes, needs[i].kind, board->name,
                             needs[i].limit, needs[i].kind);
    return true;
}

static bool print_mlir(struct job *job)
{
    MlirOperation module = mlirModuleGetOperation(job->compilation->module);
    if (!mlirOperationVerify(module))
        return fail_internal(job->compilation, NOWHERE, "the stage's module is not valid");
    GString *text = g_string_new(NULL);
    mlirOperationPrint(module, ir_append_text, text);
    job->kernel->output = g_string_free_to_bytes(text);
    return true;
}

static bool print_llvm(struct job *job)
{
    char *text = LLVMPrintModuleToString(job->module);
    job->kernel->output = g_string_free_to_bytes(g_string_new(text));
    LLVMDisposeMessage(text);
    return true;
}

static void take_diagnostic(LLVMDiagnosticInfoRef diagnostic, void *context)
{
    struct job *job = context;
    char *text = LLVMGetDiagInfoDescription(diagnostic);
    if (LLVMGetDiagInfoSeverity(diagnostic) == LLVMDSError) {
        fail_internal(job->compilation, NOWHERE, "LLVM: %s", text);
        job->lacks_registers |= strstr(text, "registers") != NULL;
    } else if (job->frames) {
        stack_note_frame(job->frames, text);
    }
    LLVMDisposeMessage(text);
}

/* Takes the result and the message of one of LLVM's calls, which return true for a failure. */
static bool llvm_succeeded(struct job *job, LLVMBool failed, char **message)
{
    if (failed)
        fail_internal(job->compilation, NOWHERE, "LLVM: %s", g_strchomp(*message));
    LLVMDisposeMessage(*message);
    return !job->compilation->internal_error;
}

static bool build_llvm_module(struct job *job)
{
    struct compilation *compilation = job->compilation;
    if (job->request->line_tables &&
        !run_passes(compilation, "ensure-debug-info-scope-on-llvm-func"))
        return false;
    job->machine = codegen_machine(&compilation->options);
    job->context = LLVMContextCreate();
    LLVMContextSetDiagnosticHandler(job->context, take_diagnostic, job);
    job->module = lower_to_llvm(compilation, job->context);
    if (!job->module)
        return false;
    job->prints = LLVMGetNamedFunction(job->module, "trihex_print") != NULL;

    LLVMTargetDataRef layout = LLVMCreateTargetDataLayout(job->machine);
    LLVMSetModuleDataLayout(job->module, layout);
    LLVMDisposeTargetData(layout);
    LLVMSetTarget(job->module, HEXAGON_TRIPLE);
    LLVMSetSourceFileName(job->module, job->kernel->symbol, strlen(job->kernel->symbol));
    char *message = NULL;
    return link_runtime_bitcode(compilation, job->module, job->run) &&
           llvm_succeeded(job, LLVMVerifyModule(job->module, LLVMReturnStatusAction, &message),
                          &message) &&
           codegen_optimise(compilation, job->module, job->machine, !job->is_unscheduled);
}

static bool generate_code(struct job *job, LLVMCodeGenFileType type)
{
    LLVMMemoryBufferRef buffer = NULL;
    char *message = NULL;
    limit_effort(job->module);
    LLVMBool failed =
        LLVMTargetMachineEmitToMemoryBuffer(job->machine, job->module, type, &message, &buffer);
    if (buffer) {
        job->kernel->output = g_bytes_new(LLVMGetBufferStart(buffer), LLVMGetBufferSize(buffer));
        LLVMDisposeMemoryBuffer(buffer);
    }
    return llvm_succeeded(job, failed, &message);
}

static bool replace_output(struct kernel *kernel, GBytes *output)
{
    g_bytes_unref(kernel->output);
    kernel->output = output;
    return output != NULL;
}

/* Measures the object, and returns a symbol that it lacks, if any. */
static const char *inspect_object(struct job *job)
{
    struct elf elf;
    elf_read(&elf, job->kernel->output);
    struct elf_sizes sizes = elf_sizes(&elf);
    job->kernel->text_bytes = sizes.code + sizes.constants;
    const char *missing = elf_first_undefined(&elf);
    elf_clear(&elf);
    return missing;
}

/* Large frames go at the top of scratch, with room for a signal between them and the tiles. A
 * kernel that prints stays on the stack, since nothing bounds what the callback uses. */
static void account_for_frames(struct job *job, int64_t library_bytes)
{
    struct kernel *kernel = job->kernel;
    int64_t all = stack_depth(job->frames, LLVMGetNamedFunction(job->module, job->run));
    int64_t row = stack_depth(job->frames, LLVMGetNamedFunction(job->module, "trihex_row"));
    int64_t below_frames = kernel->interface.scratch_bytes + TRIHEX_SIGNAL_HEADROOM_BYTES;
    int64_t top = (below_frames + row + library_bytes + 127) & -128;
    int64_t limit = job->request->target->board.scratch_limit;
    kernel->stack_bytes = all + library_bytes;
    if (kernel->stack_bytes < SMALL_STACK_BYTES || job->prints ||
        (limit != BOARD_UNKNOWN && top > limit))
        return;
    report(job->compilation, NOWHERE, "spilled registers go in scratch, to keep the stack small");
    kernel->stack_bytes = all - row;
    kernel->interface.scratch_bytes = top;
    replace_output(kernel, stack_move_to_scratch(kernel->output, (uint32_t)top));
}

static bool build_object(struct job *job)
{
    struct kernel *kernel = job->kernel;
    job->frames = stack_watch_frames(job->module);
    note_reserve(job->module, kernel);
    if (!generate_code(job, LLVMObjectFile))
        return false;
    /* Most HVX kernels call no library, and are spared the linker's start-up. */
    bool calls_library = inspect_object(job);
    account_for_frames(job, calls_library ? LIBRARY_STACK_BYTES : 0);
    if (calls_library) {
        if (!replace_output(kernel, link_runtime_libraries(kernel->output, kernel->arch, job->run,
                                                           &job->error)))
            return false;
        const char *missing = inspect_object(job);
        if (missing)
            return fail_internal(job->compilation, NOWHERE, "the runtime lacks '%s'", missing);
    }
    report(job->compilation, NOWHERE,
           "%" PRId64 " bytes of code and constants, %" PRId64 " of scratch, at most %" PRId64
           " of stack",
           kernel->text_bytes, kernel->interface.scratch_bytes, kernel->stack_bytes);
    return check_memory(job->request, kernel, &job->error) &&
           replace_output(kernel, note_fill(kernel->output, kernel));
}

static bool build_from_llvm(struct job *job)
{
    enum emit emit = job->request->emit;
    bool ok = build_llvm_module(job) && (emit == EMIT_LLVM  ? print_llvm(job)
                                         : emit == EMIT_ASM ? generate_code(job, LLVMAssemblyFile)
                                                            : build_object(job));
    g_clear_pointer(&job->frames, g_hash_table_unref);
    g_clear_pointer(&job->module, LLVMDisposeModule);
    g_clear_pointer(&job->context, LLVMContextDispose);
    g_clear_pointer(&job->machine, LLVMDisposeTargetMachine);
    return ok;
}

static void run_lowering(void *context)
{
    static const enum stage last_stage[] = {
        [EMIT_TTIR] = STAGE_TTIR, [EMIT_LINALG] = STAGE_LINALG, [EMIT_VECTOR] = STAGE_VECTOR,
        [EMIT_LLVM] = STAGE_LLVM, [EMIT_ASM] = STAGE_LLVM,      [EMIT_OBJ] = STAGE_LLVM,
    };
    struct job *job = context;
    const struct compile_request *request = job->request;
    job->compilation = compilation_create(&(struct options){
        .path = shown_path(request),
        .entry = request->entry,
        .arch = request->target->board.arch,
        .hvx = request->target->hvx,
        .math = request->target->math,
        .scratch_limit = request->target->board.scratch_limit,
    });
    size_t length = 0;
    const char *text = g_bytes_get_data(job->text, &length);
    job->ok = lower(job->compilation, text, length, last_stage[request->emit]);
}

static bool write_output(struct job *job)
{
    enum emit emit = job->request->emit;
    describe_kernel(job);
    if (emit == EMIT_TTIR || emit == EMIT_LINALG || emit == EMIT_VECTOR)
        return print_mlir(job);
    if (job->is_unscheduled)
        report(job->compilation, NOWHERE,
               "all loops are left to LLVM's scheduler, since it ran out of registers");
    return check_memory(job->request, job->kernel, &job->error) && build_from_llvm(job);
}

static void finish_job(void *context)
{
    struct job *job = context;
    struct compilation *compilation = job->compilation;
    job->ok = job->ok && write_output(job);
    if (!job->ok && !job->error) {
        if (compilation->errors->len == 0)
            fail_internal(compilation, NOWHERE, "a pass failed and gave no reason");
        job->error = g_error_new_literal(
            TRIHEX_ERROR, compilation->internal_error ? STATUS_INTERNAL : STATUS_FAILED,
            g_strchomp(compilation->errors->str));
    }
    job->is_large = compilation->options.is_large;
    job->kernel->report = g_strdup(compilation->report->str);
    compilation_destroy(compilation);
}

GBytes *read_source(const char *path, GError **error)
{
    return read_file_up_to(path, (size_t)MAX_FILE_MIB << 20, error);
}

static struct job attempt(struct job job)
{
    job.kernel = kernel_create();
    /* Two calls, so that the stack that lowering has filled is freed before LLVM runs. */
    if (!call_on_big_stack(run_lowering, &job) || !call_on_big_stack(finish_job, &job))
        job.ok = set_error(&job.error, STATUS_FAILED, NULL, "cannot start a thread to compile on");
    if (!job.ok)
        g_clear_pointer(&job.kernel, kernel_free);
    return job;
}

struct kernel *compile(const struct compile_request *request, GError **error)
{
    g_autoptr(GBytes) text =
        request->text ? g_bytes_ref(request->text) : read_source(request->path, error);
    if (!text)
        return NULL;
    struct job way = {.request = request, .text = text};
    struct job job = attempt(way);
    /* LLVM cannot always allocate registers around the loops that we have scheduled. */
    if (job.lacks_registers) {
        g_clear_error(&job.error);
        way.is_unscheduled = true;
        job = attempt(way);
    }
    if (job.is_large)
        fprintf(stderr,
                "%s: warning: the kernel is so large that its code is scalar and not optimized; "
                "split it, or roll its repeated steps into a loop\n",
                shown_path(request));
    if (!job.ok)
        g_propagate_error(error, job.error);
    return job.kernel;
}

static bool check_object(const struct compile_request *request, const struct kernel *kernel,
                         GError **error)
{
    const struct board *board = &request->target->board;
    if (kernel->arch > board->arch || (kernel->hvx && !board->has_hvx))
        return set_error(error, STATUS_FAILED, request->path,
                         "the object is for v%d%s, which board %s cannot run", kernel->arch,
                         kernel->arch > board->arch ? "" : " with HVX", board->name);
    return check_memory(request, kernel, error);
}

struct kernel *kernel_load(const struct compile_request *request, GError **error)
{
    if (!elf_has_magic(request->text))
        return compile(request, error);
    struct kernel *kernel = kernel_from_object(request->text, request->path, error);
    if (!kernel && !*error)
        set_error(error, STATUS_FAILED, request->path,
                  "this object was not written by `trihex compile`");
    if (kernel && !check_object(request, kernel, error))
        g_clear_pointer(&kernel, kernel_free);
    return kernel;
}
