/* Gives the kernels of an image one copy of the library routines that they call.
 *
 * The routines are renamed after their library's digest, so they clash with no vendor's, and are
 * weak, so two images that hold the same ones link together. */
#include "toolchain/bare_object.h"
#include "toolchain/image/image.h"
#include "toolchain/link.h"

struct sharing {
    struct image *image;
    const char *digest;
    GPtrArray *kernels, *objects; /* those that share, and their bare objects */
    GPtrArray *routines;          /* the names that they call */
};

static void note_routines(struct sharing *sharing, const struct elf *elf)
{
    for (unsigned i = 0; i < elf->symbols->len; i++) {
        const struct elf_symbol *symbol = &g_array_index(elf->symbols, struct elf_symbol, i);
        if (!symbol->is_defined && !g_str_equal(symbol->name, "_GLOBAL_OFFSET_TABLE_") &&
            !g_ptr_array_find_with_equal_func(sharing->routines, symbol->name, g_str_equal, NULL))
            g_ptr_array_add(sharing->routines, g_strdup(symbol->name));
    }
}

/* An object whose function has been renamed since it was compiled is left as it is. */
static void consider(struct sharing *sharing, struct image_kernel *kernel)
{
    g_autoptr(GBytes) bare = bare_object_extract(kernel->compiled->output, sharing->digest);
    if (!bare || kernel->is_private)
        return;
    const char *run = image_format(sharing->image, "%s_run", kernel->compiled->symbol);
    struct elf elf;
    struct elf whole;
    elf_read(&whole, kernel->compiled->output);
    if (elf_read(&elf, bare) && elf_symbol(&elf, run) && elf_symbol(&whole, run)) {
        note_routines(sharing, &elf);
        g_ptr_array_add(sharing->kernels, kernel);
        g_ptr_array_add(sharing->objects, g_bytes_ref(bare));
    }
    elf_clear(&whole);
    elf_clear(&elf);
}

static bool rename_routines(const struct sharing *sharing, const char *path, bool defines_them,
                            GError **error)
{
    struct image *image = sharing->image;
    g_autoptr(GStrvBuilder) builder = g_strv_builder_new();
    for (unsigned i = 0; i < sharing->routines->len; i++) {
        const char *name = sharing->routines->pdata[i];
        g_strv_builder_add_many(
            builder, image_format(image, "--set-symbol-visibility=%s=hidden", name),
            image_format(image, "--redefine-sym=%s=trihex_%s_%s", name, sharing->digest, name),
            NULL);
    }
    if (defines_them)
        g_strv_builder_add(builder, "--weaken");
    g_strv_builder_add(builder, path);
    g_auto(GStrv) arguments = g_strv_builder_end(builder);
    return run_llvm_tool("llvm-objcopy", (const char *const *)arguments, STATUS_INTERNAL, error);
}

static bool use_bare_object(const struct sharing *sharing, unsigned index, GError **error)
{
    struct image_kernel *kernel = sharing->kernels->pdata[index];
    GBytes *bare = sharing->objects->pdata[index];
    struct elf elf;
    elf_read(&elf, bare);
    struct elf_sizes sizes = elf_sizes(&elf);
    elf_clear(&elf);
    kernel->compiled->text_bytes = sizes.code + sizes.constants;
    g_autofree char *name = g_path_get_basename(kernel->object_path);
    return image_put(sharing->image, name, bare, error) &&
           rename_routines(sharing, kernel->object_path, false, error);
}

static bool share(struct sharing *sharing, GError **error)
{
    struct image *image = sharing->image;
    for (unsigned i = 0; i < sharing->kernels->len; i++)
        if (!use_bare_object(sharing, i, error))
            return false;
    const char *path = image_format(image, "%strihex.routines.o", image->folder);
    g_ptr_array_add(image->objects, (char *)path);
    return link_self_contained((const char *[]){NULL}, image->request->target->board.arch,
                               (const char *const *)sharing->routines->pdata, path, error) &&
           rename_routines(sharing, path, true, error);
}

bool image_share_routines(struct image *image, GError **error)
{
    g_autofree char *digest = runtime_digest(image->request->target->board.arch, error);
    if (!digest)
        return false;
    g_autoptr(GPtrArray) kernels = g_ptr_array_new();
    g_autoptr(GPtrArray) objects = g_ptr_array_new_with_free_func((GDestroyNotify)g_bytes_unref);
    g_autoptr(GPtrArray) routines = g_ptr_array_new_null_terminated(1, g_free, true);
    struct sharing sharing = {image, digest, kernels, objects, routines};
    for (unsigned i = 0; i < image->kernels->len; i++)
        consider(&sharing, image->kernels->pdata[i]);
    return kernels->len < 2 || share(&sharing, error);
}
