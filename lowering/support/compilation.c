#include "lowering/support/compilation.h"

#include "lowering/support/ir.h"

#include <llvm-c/Core.h>
#include <mlir-c/Diagnostics.h>
#include <mlir-c/Pass.h>
#include <mlir-c/RegisterEverything.h>
#include <stdalign.h>
#include <stddef.h>
#include <string.h>

enum { CHUNK_BYTES = 64 << 10 };

struct arena {
    GPtrArray *chunks;
    char *next;
    size_t left;
};

/* With unregistered ops allowed, an op of a dialect that is not loaded would be silently opaque. */
static const char *const dialects[] = {"arith", "cf",  "func",   "linalg", "llvm",
                                       "math",  "scf", "tensor", "ub",     "vector"};

void *compilation_alloc(struct compilation *compilation, size_t count, size_t size)
{
    struct arena *arena = compilation->arena;
    if (size > 0 && count > CHUNK_BYTES / 4 / size) {
        void *large = g_malloc0_n(count, size);
        g_ptr_array_add(arena->chunks, large);
        return large;
    }
    size_t bytes = (MAX(count * size, 1) + alignof(max_align_t) - 1) & -alignof(max_align_t);
    if (bytes > arena->left) {
        arena->next = g_malloc0(CHUNK_BYTES);
        arena->left = CHUNK_BYTES;
        g_ptr_array_add(arena->chunks, arena->next);
    }
    void *memory = arena->next;
    arena->next += bytes;
    arena->left -= bytes;
    return memory;
}

static struct arena *arena_create(void)
{
    struct arena *arena = g_new0(struct arena, 1);
    arena->chunks = g_ptr_array_new_with_free_func(g_free);
    return arena;
}

static void arena_destroy(struct arena *arena)
{
    g_ptr_array_unref(arena->chunks);
    g_free(arena);
}

char *compilation_copy(struct compilation *compilation, MlirStringRef bytes)
{
    char *copy = NEW(compilation, char, bytes.length + 1);
    /* MLIR's empty string may be a null pointer. */
    return bytes.length ? memcpy(copy, bytes.data, bytes.length) : copy;
}

char *compilation_format(struct compilation *compilation, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    char *text = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    g_ptr_array_add(compilation->arena->chunks, text);
    return text;
}

/* Finds the `*skip`th file position within a location, depth first. */
static struct place find_place(MlirLocation location, int *skip)
{
    struct place place = {0};
    if (mlirLocationIsNull(location))
        return place;
    if (mlirLocationIsAFileLineColRange(location) && (*skip)-- == 0)
        return (struct place){mlirIdentifierStr(mlirLocationFileLineColRangeGetFilename(location)),
                              mlirLocationFileLineColRangeGetStartLine(location),
                              mlirLocationFileLineColRangeGetStartColumn(location)};
    if (mlirLocationIsAName(location))
        return find_place(mlirLocationNameGetChildLoc(location), skip);
    if (mlirLocationIsACallSite(location))
        return find_place(mlirLocationCallSiteGetCallee(location), skip);
    if (mlirLocationIsAFused(location)) {
        unsigned count = mlirLocationFusedGetNumLocations(location);
        g_autofree MlirLocation *parts = g_new(MlirLocation, count);
        mlirLocationFusedGetLocations(location, parts);
        for (unsigned i = 0; i < count && *skip >= 0; i++)
            place = find_place(parts[i], skip);
    }
    return place;
}

struct place place_in_input(MlirLocation location)
{
    return find_place(location, &(int){0});
}

struct place place_in_python(MlirLocation location)
{
    /* Folding fuses the locations of several ops, so more places in the input may come first. */
    struct place input = place_in_input(location);
    for (int index = 1;; index++) {
        struct place place = find_place(location, &(int){index});
        if (place.line == 0 || !mlirStringRefEqual(place.file, input.file))
            return place;
    }
}

static void append_place(GString *out, struct place place)
{
    g_string_append_printf(out, "%.*s:%d:%d: ", (int)place.file.length, place.file.data, place.line,
                           place.column);
}

static void append_message(const struct compilation *compilation, GString *out, MlirLocation where,
                           const char *kind, const char *text)
{
    struct place place = place_in_input(where);
    if (place.line > 0)
        append_place(out, place);
    else
        g_string_append_printf(out, "%s: ", compilation->options.path);
    g_string_append_printf(out, "%s%s\n", kind, text);
}

static void append_with_source(const struct compilation *compilation, GString *out,
                               MlirLocation where, const char *kind, const char *text)
{
    append_message(compilation, out, where, kind, text);
    struct place python = place_in_python(where);
    if (python.line > 0) {
        append_place(out, python);
        g_string_append(out, "note: generated from this line\n");
    }
}

static void add_error(struct compilation *compilation, MlirLocation where, const char *text)
{
    append_with_source(compilation, compilation->errors, where, "error: ", text);
}

bool fail(struct compilation *compilation, MlirLocation where, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    add_error(compilation, where, text);
    return false;
}

bool fail_internal(struct compilation *compilation, MlirLocation where, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    add_error(compilation, where, text);
    compilation->internal_error = true;
    return false;
}

void warn_at(struct compilation *compilation, MlirLocation where, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    append_with_source(compilation, compilation->warnings, where, "warning: ", text);
}

void report(struct compilation *compilation, MlirLocation where, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    append_message(compilation, compilation->report, where, "", text);
}

static MlirLogicalResult take_diagnostic(MlirDiagnostic diagnostic, void *compilation)
{
    if (mlirDiagnosticGetSeverity(diagnostic) == MlirDiagnosticError) {
        g_autoptr(GString) text = g_string_new(NULL);
        mlirDiagnosticPrint(diagnostic, ir_append_text, text);
        add_error(compilation, mlirDiagnosticGetLocation(diagnostic), text->str);
    }
    return mlirLogicalResultSuccess();
}

bool run_passes(struct compilation *compilation, const char *pipeline)
{
    MlirOperation module = mlirModuleGetOperation(compilation->module);
    MlirPassManager manager = mlirPassManagerCreate(compilation->context);
    g_autoptr(GString) complaint = g_string_new(NULL);
    bool ok = mlirLogicalResultIsSuccess(mlirOpPassManagerAddPipeline(
        mlirPassManagerGetAsOpPassManager(manager), mlirStringRefCreateFromCString(pipeline),
        ir_append_text, complaint));
    if (ok)
        ok = mlirLogicalResultIsSuccess(mlirPassManagerRunOnOp(manager, module));
    else
        fail_internal(compilation, mlirOperationGetLocation(module), "bad pass pipeline: %s",
                      complaint->str);
    mlirPassManagerDestroy(manager);
    return ok;
}

static gpointer register_passes(G_GNUC_UNUSED gpointer unused)
{
    mlirRegisterAllPasses();
    return NULL;
}

static MlirContext create_context(void)
{
    static GOnce passes = G_ONCE_INIT;
    g_once(&passes, register_passes, NULL);

    MlirDialectRegistry registry = mlirDialectRegistryCreate();
    mlirRegisterAllDialects(registry);
    MlirContext context = mlirContextCreateWithRegistry(registry, false);
    mlirDialectRegistryDestroy(registry);
    mlirRegisterAllLLVMTranslations(context);
    mlirContextSetAllowUnregisteredDialects(context, true);
    for (size_t i = 0; i < G_N_ELEMENTS(dialects); i++)
        mlirContextGetOrLoadDialect(context, mlirStringRefCreateFromCString(dialects[i]));
    return context;
}

struct compilation *compilation_create(const struct options *options)
{
    struct compilation *compilation = g_new0(struct compilation, 1);
    compilation->options = *options;
    compilation->errors = g_string_new(NULL);
    compilation->warnings = g_string_new(NULL);
    compilation->report = g_string_new(NULL);
    compilation->dump = g_string_new(NULL);
    compilation->arena = arena_create();
    compilation->context = create_context();
    mlirContextAttachDiagnosticHandler(compilation->context, take_diagnostic, compilation, NULL);
    return compilation;
}

void compilation_replace_module(struct compilation *compilation, MlirModule module)
{
    mlirModuleDestroy(compilation->module);
    compilation->module = module;
    compilation->graph = NULL;
}

void compilation_end_mlir(struct compilation *compilation)
{
    if (!mlirModuleIsNull(compilation->module))
        mlirModuleDestroy(compilation->module);
    if (!mlirContextIsNull(compilation->context))
        mlirContextDestroy(compilation->context);
    compilation->module = (MlirModule){NULL};
    compilation->context = (MlirContext){NULL};
}

void compilation_destroy(struct compilation *compilation)
{
    if (!compilation)
        return;
    compilation_end_mlir(compilation);
    g_clear_pointer(&compilation->llvm.frames, g_hash_table_unref);
    g_clear_pointer(&compilation->llvm.module, LLVMDisposeModule);
    g_clear_pointer(&compilation->llvm.context, LLVMContextDispose);
    g_clear_pointer(&compilation->llvm.machine, LLVMDisposeTargetMachine);
    g_string_free(compilation->dump, true);
    g_string_free(compilation->errors, true);
    g_string_free(compilation->warnings, true);
    g_string_free(compilation->report, true);
    arena_destroy(compilation->arena);
    g_free(compilation);
}
