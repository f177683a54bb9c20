#include "toolchain/architecture.h"
#include "toolchain/archive.h"
#include "toolchain/case_runner.h"
#include "toolchain/files.h"
#include "toolchain/image/image.h"
#include "toolchain/jobs.h"
#include "toolchain/names.h"
#include "toolchain/note.h"

#include <stdio.h>
#include <string.h>

static struct image_kernel *add_kernel(struct image *image, struct image_kernel kernel)
{
    struct image_kernel *copy = g_memdup2(&kernel, sizeof kernel);
    copy->path = image_format(image, "%s", kernel.path);
    g_bytes_ref(copy->text);
    g_ptr_array_add(image->kernels, copy);
    return copy;
}

/* No tool may take it for an option. */
static void add_path(struct image *image, GPtrArray *list, const char *path)
{
    g_ptr_array_add(list,
                    (char *)image_format(image, "%s%s", strchr("-@", *path) ? "./" : "", path));
}

static bool add_object(struct image *image, const char *path, GBytes *bytes, GError **error)
{
    struct kernel *kernel = kernel_from_object(bytes, path, error);
    if (kernel)
        add_kernel(image, (struct image_kernel){.path = path, .text = bytes});
    else if (!*error)
        add_path(image, image->objects, path);
    kernel_free(kernel);
    return !*error;
}

static bool add_file(struct image *image, const char *path, const char *symbol, GError **error)
{
    g_autoptr(GBytes) bytes = read_file(path, error);
    if (!bytes)
        return false;
    bool is_source = g_regex_match_simple("\\.[csS]$", path, 0, 0);
    bool is_archive = archive_has_magic(bytes);
    if (symbol && (is_source || is_archive || elf_has_magic(bytes)))
        return set_error(error, STATUS_USAGE, path, "only a kernel's TTIR can be given a name");
    if (g_regex_match_simple("\\.(h|cc|cpp|cxx|py|json)$", path, 0, 0))
        return set_error(error, STATUS_FAILED, path,
                         "an image is made of TTIR, C, assembly, objects and archives%s",
                         g_str_has_suffix(path, ".json") ? "; cases go after --cases" : "");
    if (!check_architecture(bytes, path, &image->request->target->board, error))
        return false;
    if (elf_has_magic(bytes))
        return add_object(image, path, bytes, error);
    if (is_source || is_archive)
        add_path(image, is_source ? image->sources : image->archives, path);
    else
        add_kernel(image, (struct image_kernel){.path = path, .symbol = symbol, .text = bytes});
    return true;
}

static bool is_ttir_name(const char *name)
{
    return g_str_has_suffix(name, ".ttir");
}

static bool add_folder(struct image *image, const char *folder, GError **error)
{
    g_autoptr(GPtrArray) paths = g_ptr_array_new_with_free_func(g_free);
    if (!find_files(folder, is_ttir_name, paths, error))
        return adopt_sim_error(error);
    for (unsigned i = 0; i < paths->len; i++)
        if (!add_file(image, paths->pdata[i], NULL, error))
            return false;
    return paths->len > 0 ||
           set_error(error, STATUS_FAILED, folder, "there is no .ttir file under this folder");
}

static bool add_input(struct image *image, const char *input, GError **error)
{
    if (g_file_test(input, G_FILE_TEST_IS_DIR))
        return add_folder(image, input, error);
    const char *equals = strchr(input, '=');
    const char *name = equals ? image_format(image, "%.*s", (int)(equals - input), input) : "";
    if (is_identifier(name) && !g_file_test(input, G_FILE_TEST_EXISTS))
        return add_file(image, equals + 1, name, error);
    return add_file(image, input, NULL, error);
}

struct batch {
    struct image *image;
    unsigned first;
    GString *errors;
    enum status status;
};

/* Runs in a process of its own. The object describes its kernel, so it is all that comes back. */
static int compile_kernel(void *context, unsigned index)
{
    const struct batch *batch = context;
    const struct image_request *request = batch->image->request;
    const struct image_kernel *input = batch->image->kernels->pdata[batch->first + index];
    g_autoptr(GError) error = NULL;
    struct kernel *kernel =
        kernel_load(&(struct compile_request){.path = input->path,
                                              .entry = input->entry,
                                              .symbol = input->symbol,
                                              .prefix = request->prefix,
                                              .target = request->target,
                                              .line_tables = request->line_tables,
                                              .text = input->text},
                    &error);
    bool ok =
        kernel && write_files(&(struct output){.path = "-", .bytes = kernel->output}, 1, &error);
    kernel_free(kernel);
    return ok ? STATUS_OK : print_error(error);
}

static void take_kernel(void *context, unsigned index, const struct job_result *result)
{
    struct batch *batch = context;
    struct image_kernel *kernel = batch->image->kernels->pdata[batch->first + index];
    if (!result->signal && result->status == STATUS_OK)
        kernel->compiled = kernel_from_object(result->output, kernel->path, NULL);
    size_t size = 0;
    const char *errors = g_bytes_get_data(result->errors, &size);
    if (kernel->compiled) {
        fwrite(errors, 1, size, stderr); /* warnings */
        return;
    }
    g_string_append_len(batch->errors, errors, (gssize)size);
    if (size == 0)
        g_string_append_printf(batch->errors, "%s: error: the compiler was stopped\n",
                               kernel->path);
    bool is_bad_input = !result->signal && result->status == STATUS_FAILED;
    batch->status = MAX(batch->status, is_bad_input ? STATUS_FAILED : STATUS_INTERNAL);
}

static bool compile_kernels(struct image *image, unsigned first, GError **error)
{
    g_autoptr(GString) errors = g_string_new(NULL);
    struct batch batch = {image, first, errors, STATUS_OK};
    struct jobs jobs = {image->kernels->len - first, g_get_num_processors(), compile_kernel,
                        take_kernel, &batch};
    if (!run_jobs(&jobs, error))
        return false;
    g_string_replace(errors, HOW_TO_REPORT, "", 0); /* print_error says it once for all */
    if (batch.status != STATUS_OK)
        g_set_error_literal(error, TRIHEX_ERROR, (int)batch.status, g_strchomp(errors->str));
    return batch.status == STATUS_OK;
}

/* The self-test runs the image's own copy of a kernel, if there is one. */
static struct image_kernel *kernel_of_case(struct image *image, const struct test_case *test,
                                           GBytes *text)
{
    for (unsigned i = 0; i < image->kernels->len; i++) {
        struct image_kernel *kernel = image->kernels->pdata[i];
        const char *entry = kernel->compiled ? kernel->compiled->interface.name : kernel->entry;
        if (g_bytes_equal(kernel->text, text) &&
            (!g_strcmp0(test->entry, entry) || (!test->entry && !kernel->entry)))
            return kernel;
    }
    const char *symbol = image_format(image, "%s_case%u", image->request->name, image->cases->len);
    return add_kernel(image, (struct image_kernel){.path = test->kernel_path,
                                                   .entry = test->entry,
                                                   .symbol = symbol,
                                                   .text = text,
                                                   .is_private = true});
}

static bool add_case(struct image *image, const char *path, GError **error)
{
    struct test_case *test = case_read(path, error);
    if (!test)
        return adopt_sim_error(error);
    g_ptr_array_add(image->cases, test);
    fputs(test->warnings->str, stderr);
    g_autoptr(GBytes) text = read_source(test->kernel_path, error);
    if (text)
        g_ptr_array_add(image->case_kernels, kernel_of_case(image, test, text));
    return text != NULL;
}

static bool add_cases(struct image *image, GError **error)
{
    g_autoptr(GPtrArray) paths = g_ptr_array_new_with_free_func(g_free);
    for (unsigned i = 0; i < image->request->case_paths->len; i++)
        if (!find_cases(image->request->case_paths->pdata[i], paths, error))
            return adopt_sim_error(error);
    unsigned first = image->kernels->len;
    for (unsigned i = 0; i < paths->len; i++)
        if (!add_case(image, paths->pdata[i], error))
            return false;
    if (!compile_kernels(image, first, error))
        return false;
    for (unsigned i = 0; i < image->cases->len; i++) {
        const struct image_kernel *kernel = image->case_kernels->pdata[i];
        if (!bind_arguments(image->cases->pdata[i], &kernel->compiled->interface, true, error))
            return false;
    }
    return true;
}

/* Drops a kernel that is there twice. Names that differ only in case would share their macros. */
static bool check_names(struct image *image, GError **error)
{
    g_autoptr(GHashTable) named = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    for (unsigned i = 0; i < image->kernels->len; i++) {
        struct image_kernel *kernel = image->kernels->pdata[i];
        g_autofree char *key = g_ascii_strup(kernel->compiled->symbol, -1);
        const struct image_kernel *earlier = g_hash_table_lookup(named, key);
        if (!earlier)
            g_hash_table_insert(named, g_steal_pointer(&key), kernel);
        else if (!kernel->is_private &&
                 g_bytes_equal(earlier->compiled->output, kernel->compiled->output))
            g_ptr_array_remove_index(image->kernels, i--);
        else
            return set_error(error, STATUS_FAILED, kernel->path,
                             "'%s' is also the name of the kernel in %s; give one another, with "
                             "NAME=FILE here or --name in `trihex compile`",
                             kernel->compiled->symbol, earlier->path);
    }
    return true;
}

static bool save_objects(struct image *image, GError **error)
{
    for (unsigned i = 0; i < image->kernels->len; i++) {
        struct image_kernel *kernel = image->kernels->pdata[i];
        const struct kernel *compiled = kernel->compiled;
        int64_t lines = (compiled->interface.scratch_bytes + VECTOR_BYTES - 1) / VECTOR_BYTES;
        image->scratch_bytes = MAX(image->scratch_bytes, lines * VECTOR_BYTES);
        image->stack_bytes = MAX(image->stack_bytes, compiled->stack_bytes);
        const char *name = image_format(image, "%u-%.200s.o", i, compiled->symbol);
        kernel->object_path = image_put(image, name, compiled->output, error);
        if (!kernel->object_path)
            return false;
    }
    return true;
}

bool image_read_inputs(struct image *image, GError **error)
{
    for (unsigned i = 0; i < image->request->inputs->len; i++)
        if (!add_input(image, image->request->inputs->pdata[i], error))
            return false;
    return compile_kernels(image, 0, error) && check_names(image, error) &&
           add_cases(image, error) && check_names(image, error) && save_objects(image, error);
}
