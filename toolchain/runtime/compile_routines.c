/* Builds a file of the runtime for extended qfloat, with the same care as a kernel.
 *
 *     compile_routines [--safe] INPUT OUTPUT.o CLANG [FLAG...]
 *
 * The input is LLVM IR, or assembly in a .S file, which can only be checked. --safe goes straight
 * to the form that is otherwise the second try. */
#include "lowering/llvm/qfloat/qfloat.h"

#include <glib/gstdio.h>
#include <llvm-c/BitWriter.h>
#include <llvm-c/IRReader.h>
#include <stdio.h>

enum { FIRST_EXTENDED_ARCH = 79 };

static LLVMModuleRef read_module(const char *path, char **failure)
{
    LLVMMemoryBufferRef buffer = NULL;
    LLVMModuleRef module = NULL;
    char *message = NULL;
    if (LLVMCreateMemoryBufferWithContentsOfFile(path, &buffer, &message) ||
        LLVMParseIRInContext(LLVMContextCreate(), buffer, &module, &message))
        *failure = g_strdup(message);
    LLVMDisposeMessage(message);
    return module;
}

static bool run_back_end(const char *input, const char *output, char **clang, GError **error)
{
    g_autoptr(GStrvBuilder) builder = g_strv_builder_new();
    g_strv_builder_addv(builder, (const char **)clang);
    g_strv_builder_add_many(builder, "-Qunused-arguments", "-Xclang", "-disable-llvm-passes", "-c",
                            input, "-o", output, NULL);
    g_auto(GStrv) words = g_strv_builder_end(builder);
    int ending = 0;
    return g_spawn_sync(NULL, words, NULL, G_SPAWN_SEARCH_PATH, NULL, NULL, NULL, NULL, &ending,
                        error) &&
           g_spawn_check_wait_status(ending, error);
}

/* Returns why no object was made; or else null, and the check's finding in `ruined`. */
static char *compile(const char *input, const char *output, char **clang, char **ruined)
{
    g_autoptr(GError) error = NULL;
    char *bytes = NULL;
    gsize size = 0;
    if (!run_back_end(input, output, clang, &error) ||
        !g_file_get_contents(output, &bytes, &size, &error))
        return g_strdup(error->message);
    g_autoptr(GBytes) object = g_bytes_new_take(bytes, size);
    *ruined = find_ruined_qfloat(object);
    return NULL;
}

static char *assemble(const char *input, const char *output, char **clang)
{
    g_autofree char *ruined = NULL;
    char *failure = compile(input, output, clang, &ruined);
    return ruined ? g_strdup_printf("a qfloat loses its hidden bits: %s", ruined) : failure;
}

static char *build(const char *input, const char *output, char **clang, bool is_safe)
{
    if (g_str_has_suffix(input, ".S"))
        return assemble(input, output, clang);
    g_autofree char *bitcode = g_strconcat(output, ".bc", NULL);
    char *failure = NULL;
    LLVMModuleRef module = read_module(input, &failure);
    failure = failure ? failure : keep_qfloat_direct(module, FIRST_EXTENDED_ARCH);
    for (; !failure; is_safe = true) {
        g_autofree char *ruined = NULL;
        if (is_safe)
            enclose_qfloat(module);
        if (LLVMWriteBitcodeToFile(module, bitcode))
            return g_strdup_printf("cannot write %s", bitcode);
        failure = compile(bitcode, output, clang, &ruined);
        if (!ruined)
            break;
        if (is_safe)
            return g_strdup_printf("a qfloat loses its hidden bits in assembly: %s", ruined);
        fprintf(stderr, "%s: note: built in the slower, safe form, since LLVM moves a qfloat: %s\n",
                input, ruined);
    }
    return failure;
}

int main(int argc, char **argv)
{
    bool is_safe = argc > 1 && g_str_equal(argv[1], "--safe");
    argv += is_safe;
    if (argc - is_safe < 4) {
        fputs("usage: compile_routines [--safe] INPUT OUTPUT.o CLANG [FLAG...]\n", stderr);
        return 2;
    }
    g_autofree char *failure = build(argv[1], argv[2], argv + 3, is_safe);
    if (!failure)
        return 0;
    g_unlink(argv[2]);
    fprintf(stderr, "%s: error: %s\n", argv[1], failure);
    return 1;
}
