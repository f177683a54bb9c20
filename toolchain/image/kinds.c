/* Links each kind of image. */
#include "lowering/target/llvm_flags.h"
#include "toolchain/files.h"
#include "toolchain/image/image.h"
#include "toolchain/link.h"

#include <elf.h>
#include <inttypes.h>

enum { DT_HEXAGON_VER = DT_LOPROC + 1, HEXAGON_ABI_VERSION = 3 };

static void add_all(GStrvBuilder *arguments, const GPtrArray *paths)
{
    for (unsigned i = 0; i < paths->len; i++)
        g_strv_builder_add(arguments, paths->pdata[i]);
}

static void add_members(const struct image *image, GStrvBuilder *arguments)
{
    add_all(arguments, image->objects);
    for (unsigned i = 0; i < image->kernels->len; i++) {
        const struct image_kernel *kernel = image->kernels->pdata[i];
        if (!kernel->is_private)
            g_strv_builder_add(arguments, kernel->object_path);
    }
    add_all(arguments, image->archives);
}

static void add_runtime(struct image *image, GStrvBuilder *arguments)
{
    const char *builtins =
        image_format(image, "lib/trihex/v%d/libtrihex.a", image->request->target->board.arch);
    g_strv_builder_add_many(arguments, image_tree_path(image, "lib/trihex/libthreads.a"),
                            image_tree_path(image, builtins), NULL);
}

static const char *linked_path(struct image *image)
{
    return image_format(image, "%simage.elf", image->folder);
}

static bool run_tool(const char *tool, GStrvBuilder *builder, GError **error)
{
    g_auto(GStrv) arguments = g_strv_builder_end(builder);
    return run_llvm_tool(tool, (const char *const *)arguments, STATUS_FAILED, error);
}

static bool run_linker(struct image *image, GStrvBuilder *arguments, GError **error)
{
    const char *map_path = image_format(image, "%simage.map", image->folder);
    g_strv_builder_add_many(arguments, "--threads=1", "-Map", map_path, "-o", linked_path(image),
                            NULL);
    /* The linker generates code itself for an archive's members that are bitcode. */
    add_foreign_llvm_flags(arguments, image->request->target->board.arch);
    g_autoptr(GBytes) map =
        run_tool("ld.lld", arguments, error) ? read_file(map_path, error) : NULL;
    if (!map)
        return false;
    char *tidy = image_tidy_paths(image, g_bytes_get_data(map, NULL));
    image->map = g_bytes_new_take(tidy, strlen(tidy));
    image->linked = read_file(linked_path(image), error);
    return image->linked != NULL;
}

/* The trial link finds clashes between the members, and gives the map and the sizes. */
static bool link_library(struct image *image, GError **error)
{
    const char *path = image_format(image, "%slib%s.a", image->folder, image->request->name);
    g_autoptr(GStrvBuilder) arguments = g_strv_builder_new();
    g_strv_builder_add_many(arguments, "qcsDL", path, NULL);
    add_members(image, arguments);
    g_strv_builder_add(arguments, image_tree_path(image, "lib/trihex/libthreads.a"));
    if (!run_tool("llvm-ar", arguments, error))
        return false;
    g_autoptr(GStrvBuilder) trial = g_strv_builder_new();
    g_strv_builder_add_many(trial, "-r", "--whole-archive", path, NULL);
    image->output = run_linker(image, trial, error) ? read_file(path, error) : NULL;
    return image->output != NULL;
}

/* QuRT's loader wants code and constants in one segment, data on pages of its own, and the System V
 * hash table. The ABI asks for DT_HEXAGON_VER, which lld cannot write, so it takes the place of the
 * DT_FLAGS_1 that `-z nodelete` adds. */
static bool link_shared_object(struct image *image, GError **error)
{
    g_autoptr(GStrvBuilder) arguments = g_strv_builder_new();
    g_strv_builder_add_many(arguments, "-shared", "-Bsymbolic", "--gc-sections", "--no-rosegment",
                            "-z", "separate-loadable-segments", "-z", "max-page-size=4096", "-z",
                            "norelro", "--hash-style=sysv", "-u", "trihex_run_grid", NULL);
    g_strv_builder_add_many(arguments, "-z", "nodelete",
                            image_format(image, "--soname=%s", image->request->soname), NULL);
    add_members(image, arguments);
    add_runtime(image, arguments);
    if (run_linker(image, arguments, error))
        image->output =
            elf_with_dynamic_entry(image->linked, DT_FLAGS_1, DT_HEXAGON_VER, HEXAGON_ABI_VERSION);
    return image->output != NULL;
}

/* Compiles a file of boards/start for this image. */
static bool add_start_file(struct image *image, const char *name, GStrvBuilder *arguments,
                           GError **error)
{
    const struct image_request *request = image->request;
    g_autoptr(GStrvBuilder) builder = g_strv_builder_new();
    g_strv_builder_add_many(builder, image_format(image, "-DTHREADS=%d", request->threads),
                            image_format(image, "-DSCRATCH_BYTES=%" PRId64, image->scratch_bytes),
                            image_format(image, "-DSTACK_BYTES=%" PRIu64, request->stack_bytes),
                            image_format(image, "-DSELFTEST=%s_selftest", request->name),
                            image_format(image, "-DUSES_HVX=%d", request->target->board.has_hvx),
                            NULL);
    image_define_memory_map(image, builder);
    g_auto(GStrv) flags = g_strv_builder_end(builder);
    const char *source = image_tree_path(image, image_format(image, "share/trihex/start/%s", name));
    const char *object = image_compile(image, source, (const char *const *)flags, error);
    if (object)
        g_strv_builder_add(arguments, object);
    return object != NULL;
}

static bool link_with_newlib(struct image *image, GStrvBuilder *arguments, GError **error)
{
    if (!add_start_file(image, "common.c", arguments, error) ||
        (image->cases->len > 0 && !add_start_file(image, "selftest_main.c", arguments, error)))
        return false;
    g_strv_builder_add_many(arguments, "-static", "--gc-sections", NULL);
    add_members(image, arguments);
    add_runtime(image, arguments);
    g_strv_builder_add(arguments, image_tree_path(image, "lib/trihex/sysroot/lib/libc.a"));
    return run_linker(image, arguments, error);
}

static bool link_linux_program(struct image *image, GError **error)
{
    g_autoptr(GStrvBuilder) arguments = g_strv_builder_new();
    return add_start_file(image, "linux.c", arguments, error) &&
           link_with_newlib(image, arguments, error);
}

static bool link_firmware(struct image *image, GError **error)
{
    const char *script = image_write_linker_script(image, error);
    if (!script)
        return false;
    g_autoptr(GStrvBuilder) arguments = g_strv_builder_new();
    g_strv_builder_add_many(arguments, "-T", script, "--nmagic", NULL);
    const char *flat = image_format(image, "%simage.bin", image->folder);
    const char *flatten[] = {"-O", "binary", linked_path(image), flat, NULL};
    if (add_start_file(image, "reset.S", arguments, error) &&
        add_start_file(image, "mmu.S", arguments, error) &&
        add_start_file(image, "bare.c", arguments, error) &&
        link_with_newlib(image, arguments, error) &&
        run_llvm_tool("llvm-objcopy", flatten, STATUS_INTERNAL, error))
        image->flat_binary = read_file(flat, error);
    return image->flat_binary != NULL;
}

bool image_link(struct image *image, GError **error)
{
    static bool (*const linkers[])(struct image *, GError **) = {
        [IMAGE_LIB] = link_library,
        [IMAGE_SO] = link_shared_object,
        [IMAGE_SIM] = link_linux_program,
        [IMAGE_BOOT] = link_firmware,
    };
    if (!linkers[image->request->kind](image, error))
        return false;
    if (!image->output)
        image->output = g_bytes_ref(image->linked);
    return true;
}
