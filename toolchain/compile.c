#include "toolchain/compile.h"

#include "lowering/llvm/codegen.h"
#include "lowering/llvm/stack.h"
#include "lowering/printed_ir.h"
#include "lowering/ttir/limits.h"
#include "toolchain/bare_object.h"
#include "toolchain/crash.h"
#include "toolchain/files.h"
#include "toolchain/link.h"
#include "toolchain/names.h"
#include "toolchain/note.h"
#include "toolchain/object.h"
#include "toolchain/paths.h"

#include <inttypes.h>
#include <stdio.h>
#include <trihex/launch.h>

enum { SMALL_STACK_BYTES = 4096 };

struct job {
    const struct compile_request *request;
    GBytes *text;
    struct compilation *compilation;
    struct kernel *kernel;
    const char *run; /* the one global symbol */
    bool is_unscheduled, lacks_registers;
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
    g_free(kernel->warnings);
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
    interface->name =
        g_string_chunk_insert(kernel->strings, interface->name ? interface->name : "");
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

static bool replace_output(struct kernel *kernel, GBytes *output)
{
    g_bytes_unref(kernel->output);
    kernel->output = output;
    return output != NULL;
}

/* A copy of `object` that holds, as local symbols, the library routines that it calls. */
static GBytes *link_libraries(GBytes *object, int arch, const char *run, GError **error)
{
    g_autofree char *bare = temporary_path("kernel.o", error);
    if (!bare || !write_files(&(struct output){.path = bare, .bytes = object}, 1, error))
        return NULL;
    g_autofree char *whole = g_strconcat(bare, ".whole", NULL);
    return link_self_contained((const char *[]){bare, NULL}, arch, (const char *[]){run, NULL},
                               whole, error) &&
                   bare_object_embed(whole, bare, arch, error)
               ? read_file(whole, error)
               : NULL;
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
    const struct llvm_state *llvm = &job->compilation->llvm;
    int64_t all = stack_depth(llvm->frames, LLVMGetNamedFunction(llvm->module, job->run));
    int64_t row = stack_depth(llvm->frames, LLVMGetNamedFunction(llvm->module, "trihex_row"));
    int64_t below_frames = kernel->interface.scratch_bytes + TRIHEX_SIGNAL_HEADROOM_BYTES;
    int64_t top = round_up(below_frames + row + library_bytes, VECTOR_BYTES);
    int64_t limit = job->request->target->board.scratch_limit;
    kernel->stack_bytes = all + library_bytes;
    if (kernel->stack_bytes < SMALL_STACK_BYTES || llvm->prints ||
        (limit != BOARD_UNKNOWN && top > limit))
        return;
    report(job->compilation, NOWHERE, "spilled registers go in scratch, to keep the stack small");
    kernel->stack_bytes = all - row;
    kernel->interface.scratch_bytes = top;
    uint32_t word = GUINT32_TO_LE((uint32_t)top);
    replace_output(kernel,
                   elf_patched(kernel->output, ".rodata.trihex_frames", 0, &word, sizeof word));
}

static bool build_object(struct job *job)
{
    struct kernel *kernel = job->kernel;
    struct llvm_state *llvm = &job->compilation->llvm;
    llvm->frames = stack_record_frames(llvm->module);
    note_reserve(llvm->module, kernel);
    if (!replace_output(kernel, generate_code(job->compilation, LLVMObjectFile)))
        return false;
    /* Most HVX kernels call no library, and are spared the linker's start-up. */
    bool calls_library = inspect_object(job);
    account_for_frames(job, calls_library ? stack_of_library(llvm->module) : 0);
    replace_output(kernel, note_fill(kernel->output, kernel));
    if (calls_library) {
        if (!replace_output(kernel,
                            link_libraries(kernel->output, kernel->arch, job->run, &job->error)))
            return false;
        const char *missing = inspect_object(job);
        if (missing)
            return fail_internal(job->compilation, NOWHERE, "the runtime lacks '%s'", missing);
    }
    report(job->compilation, NOWHERE,
           "%" PRId64 " bytes of code and constants, %" PRId64 " of scratch, at most %" PRId64
           " of stack",
           kernel->text_bytes, kernel->interface.scratch_bytes, kernel->stack_bytes);
    return check_memory(job->request, kernel, &job->error);
}

static bool write_output(struct job *job, const struct pass *last)
{
    struct compilation *compilation = job->compilation;
    enum emit emit = job->request->emit;
    describe_kernel(job);
    if (compilation->llvm.module && !job->request->passes.only) {
        LLVMModuleRef module = compilation->llvm.module;
        LLVMSetSourceFileName(module, job->kernel->symbol, strlen(job->kernel->symbol));
        LLVMSetValueName2(LLVMGetNamedFunction(module, "trihex_run"), job->run, strlen(job->run));
        if (!check_memory(job->request, job->kernel, &job->error))
            return false;
        if (emit == EMIT_OBJ)
            return build_object(job);
        if (emit == EMIT_ASM)
            return replace_output(job->kernel, generate_code(compilation, LLVMAssemblyFile));
    }
    GString *text = g_string_new(NULL);
    bool ok = print_ir(compilation, last, text);
    return replace_output(job->kernel, g_string_free_to_bytes(text)) && ok;
}

static void tell_user(const struct job *job)
{
    fputs(job->compilation->dump->str, stderr);
    if (job->compilation->options.is_large)
        fprintf(stderr,
                "%s: warning: the kernel is so large that its code is scalar and not optimized; "
                "split it, or roll its repeated steps into a loop\n",
                shown_path(job->request));
}

static void run_job(void *context)
{
    static const enum stage stages[] = {
        [EMIT_TTIR] = STAGE_TTIR, [EMIT_LINALG] = STAGE_LINALG, [EMIT_VECTOR] = STAGE_VECTOR,
        [EMIT_LLVM] = STAGE_LLVM, [EMIT_ASM] = STAGE_LLVM,      [EMIT_OBJ] = STAGE_LLVM,
    };
    struct job *job = context;
    const struct compile_request *request = job->request;
    g_autofree char *runtime = tree_path("lib/trihex");
    struct compilation *compilation = job->compilation = compilation_create(&(struct options){
        .path = shown_path(request),
        .entry = request->entry,
        .arch = request->target->board.arch,
        .hvx = request->target->hvx,
        .math = request->target->math,
        .scratch_limit = request->target->board.scratch_limit,
        .cache_bytes = board_cache_share(&request->target->board),
        .prefetches = request->target->prefetches,
        .runtime = runtime,
        .line_tables = request->line_tables,
        .is_unscheduled = job->is_unscheduled,
    });
    compilation->source.data = g_bytes_get_data(job->text, &compilation->source.length);
    const struct pass *last =
        request->passes.only ? request->passes.only : pass_emitting(stages[request->emit]);
    job->ok = run_pipeline(compilation, last, &request->passes) && write_output(job, last);
    job->lacks_registers = compilation->llvm.lacks_registers && !job->is_unscheduled;
    if (!job->ok && !job->error) {
        if (compilation->errors->len == 0)
            fail_internal(compilation, NOWHERE, "a pass failed and gave no reason");
        job->error = g_error_new_literal(
            TRIHEX_ERROR, compilation->internal_error ? STATUS_INTERNAL : STATUS_FAILED,
            g_strchomp(compilation->errors->str));
    }
    if (!job->lacks_registers)
        tell_user(job);
    job->kernel->report = g_strdup(compilation->report->str);
    job->kernel->warnings = g_strdup(compilation->warnings->str);
    compilation_destroy(compilation);
}

GBytes *read_source(const char *path, GError **error)
{
    return read_file_up_to(path, (size_t)MAX_FILE_MIB << 20, error);
}

static struct job attempt(struct job job)
{
    job.kernel = kernel_create();
    if (!call_on_big_stack(run_job, &job))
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
