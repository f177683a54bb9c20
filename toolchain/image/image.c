#include "toolchain/image/image.h"

#include "sim/case.h"
#include "toolchain/files.h"
#include "toolchain/paths.h"

static void free_kernel(void *pointer)
{
    struct image_kernel *kernel = pointer;
    g_bytes_unref(kernel->text);
    kernel_free(kernel->compiled);
    g_free(kernel);
}

static void free_case(void *test)
{
    case_free(test);
}

bool image_start(struct image *image, const struct image_request *request, GError **error)
{
    *image = (struct image){
        .request = request,
        .strings = g_string_chunk_new(1024),
        .kernels = g_ptr_array_new_with_free_func(free_kernel),
        .sources = g_ptr_array_new(),
        .objects = g_ptr_array_new(),
        .archives = g_ptr_array_new(),
        .cases = g_ptr_array_new_with_free_func(free_case),
        .case_kernels = g_ptr_array_new(),
    };
    g_autofree char *folder = temporary_path("", error);
    image->folder = folder ? image_format(image, "%s/", folder) : NULL;
    return folder != NULL;
}

void image_clear(struct image *image)
{
    GPtrArray *lists[] = {image->kernels,  image->sources, image->objects,
                          image->archives, image->cases,   image->case_kernels};
    GBytes *files[] = {image->header, image->output, image->flat_binary, image->map, image->linked};
    for (size_t i = 0; i < G_N_ELEMENTS(lists); i++)
        g_ptr_array_unref(lists[i]);
    for (size_t i = 0; i < G_N_ELEMENTS(files); i++)
        g_bytes_unref(files[i]);
    g_string_chunk_free(image->strings);
}

bool image_is_program(const struct image_request *request)
{
    return request->kind == IMAGE_SIM || request->kind == IMAGE_BOOT;
}

const char *image_format(struct image *image, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    return g_string_chunk_insert(image->strings, text);
}

const char *image_tree_path(struct image *image, const char *relative)
{
    g_autofree char *path = tree_path("%s", relative);
    return g_string_chunk_insert(image->strings, path);
}

const char *image_put(struct image *image, const char *name, GBytes *bytes, GError **error)
{
    const char *path = image_format(image, "%s%s", image->folder, name);
    return write_files(&(struct output){.path = path, .bytes = bytes}, 1, error) ? path : NULL;
}

char *image_tidy_paths(const struct image *image, const char *text)
{
    GString *tidy = g_string_new(text);
    g_autofree char *libraries = tree_path("lib/trihex/");
    if (image->folder)
        g_string_replace(tidy, image->folder, "", 0);
    g_string_replace(tidy, libraries, "", 0);
    return g_string_free(tidy, false);
}
