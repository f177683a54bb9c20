/* libFuzzer's entry points for each parser. --parser=NAME picks one. */
#include "lowering/pipeline.h"
#include "lowering/ttir/read/generic_form.h"
#include "sim/case.h"
#include "toolchain/board.h"
#include "toolchain/header.h"
#include "toolchain/note.h"

#include <sys/mman.h>
#include <unistd.h>

int LLVMFuzzerInitialize(const int *argc, char ***argv);
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void fuzz_translator(const char *text, size_t size)
{
    struct generic_form form;
    if (to_generic_form(&form, text, size))
        g_assert(generic_form_source(&form, form.text->len / 2) <= size);
    else
        g_assert(form.error && form.error_offset <= size);
    generic_form_clear(&form);
}

/* What the reader lets through must lower, so this also finds the gaps in its checks. */
static void fuzz_lowering(const char *text, size_t size)
{
    struct compilation *compilation = compilation_create(&(struct options){.path = "fuzz",
                                                                           .arch = 73,
                                                                           .hvx = true,
                                                                           .math = MATH_DEFAULT,
                                                                           .scratch_limit = -1,
                                                                           .cache_bytes = 1 << 18,
                                                                           .prefetches = true});
    compilation->source = mlirStringRefCreate(text, size);
    bool ok = run_pipeline(compilation, pass_emitting(STAGE_VECTOR), &(struct pass_options){0});
    if (compilation->internal_error || ok != (compilation->errors->len == 0))
        g_error("%s", compilation->errors->str);
    compilation_destroy(compilation);
}

static void fuzz_case(const char *text, size_t size)
{
    g_autoptr(GError) error = NULL;
    struct test_case *test = case_parse(text, size, "case.json", &error);
    g_assert(!test != !error);
    if (test)
        case_free(test);
}

static void fuzz_npy(const char *text, size_t size)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(GBytes) file = g_bytes_new_static(text, size);
    struct array first;
    struct array second;
    if (!npy_parse(file, "fuzz.npy", &first, &error))
        return;
    g_autoptr(GBytes) written = npy_format(&first);
    g_assert(npy_parse(written, "fuzz.npy", &second, NULL));
    g_assert(g_bytes_equal(first.data, second.data));
    g_bytes_unref(first.data);
    g_bytes_unref(second.data);
}

static void fuzz_board(const char *text, size_t size)
{
    int file = memfd_create("board", 0);
    g_assert(write(file, text, size) == (ssize_t)size);
    g_autofree char *path = g_strdup_printf("/proc/self/fd/%d", file);
    g_autoptr(GError) error = NULL;
    struct board board;
    g_assert(board_load(&board, path, &error) == !error);
    board_clear(&board);
    close(file);
}

static void fuzz_object(const char *text, size_t size)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(GBytes) file = g_bytes_new_static(text, size);
    struct kernel *kernel = kernel_from_object(file, "fuzz.o", &error);
    g_bytes_unref(kernel ? kernel_header(kernel, &error) : NULL);
    kernel_free(kernel);
}

static const struct {
    const char *option;
    void (*fuzz)(const char *text, size_t size);
} parsers[] = {
    {"--parser=translator", fuzz_translator},
    {"--parser=lowering", fuzz_lowering},
    {"--parser=case", fuzz_case},
    {"--parser=npy", fuzz_npy},
    {"--parser=board", fuzz_board},
    {"--parser=object", fuzz_object},
};
static void (*chosen)(const char *text, size_t size);

int LLVMFuzzerInitialize(const int *argc, char ***argv)
{
    for (int i = 1; i < *argc; i++)
        for (size_t j = 0; j < G_N_ELEMENTS(parsers); j++)
            if (g_str_equal((*argv)[i], parsers[j].option))
                chosen = parsers[j].fuzz;
    if (!chosen)
        g_error("give --parser=NAME");
    return 0;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    chosen((const char *)data, size);
    return 0;
}
