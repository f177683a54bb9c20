/* The image's header, and the C that is compiled against it. */
#include "lowering/llvm/codegen.h"
#include "lowering/llvm/qfloat/qfloat.h"
#include "lowering/target/llvm_flags.h"
#include "toolchain/files.h"
#include "toolchain/header.h"
#include "toolchain/image/image.h"
#include "toolchain/image/vector_fixes.h"
#include "toolchain/link.h"
#include "toolchain/object.h"

#include <inttypes.h>
#include <stdio.h>

static void declare_image(GString *out, const struct image *image)
{
    const char *name = image->request->name;
    g_autofree char *prefix = g_ascii_strup(name, -1);
    g_string_append_printf(out,
                           "/* For each thread, enough for any kernel here. */\n"
                           "#define %s_MAX_SCRATCH_BYTES %" PRId64 "\n"
                           "#define %s_MAX_STACK_BYTES %" PRId64 "\n\n",
                           prefix, image->scratch_bytes, prefix, image->stack_bytes);
    if (image->cases->len == 0)
        return;
    g_string_append_printf(
        out,
        "/* Runs the embedded cases, prints a line for each, and returns how many failed. It uses\n"
        " * the launch's scratch and print callback; `threads` may be null. Not reentrant. */\n"
        "#ifdef __cplusplus\nextern \"C\"\n#endif\n"
        "int32_t %s_selftest(const struct trihex_launch *launch,\n"
        "    const struct trihex_threads *threads);\n\n",
        name);
}

/* The image's C may also include a kernel's header by the kernel's name. */
static bool write_kernel_header(struct image *image, const struct kernel *kernel, GError **error)
{
    g_autoptr(GBytes) header = kernel_header(kernel, error);
    return header &&
           image_put(image, image_format(image, "%.250s.h", kernel->symbol), header, error);
}

bool image_write_headers(struct image *image, GError **error)
{
    const char *name = image->request->name;
    g_autoptr(GString) out = g_string_new(NULL);
    g_string_append_printf(out,
                           HEADER_MARK "for the image '%s'. */\n"
                                       "#ifndef TRIHEX_IMAGE_%s_H\n#define TRIHEX_IMAGE_%s_H\n\n",
                           name, name, name);
    if (!append_public_header(out, "launch.h", error) ||
        !append_public_header(out, "threads.h", error))
        return false;
    for (unsigned i = 0; i < image->kernels->len; i++) {
        const struct image_kernel *kernel = image->kernels->pdata[i];
        if (kernel->is_private)
            continue;
        declare_kernel(out, kernel->compiled);
        g_string_append_c(out, '\n');
        if (image->sources->len > 0 && !write_kernel_header(image, kernel->compiled, error))
            return false;
    }
    declare_image(out, image);
    g_string_append(out, "#endif\n");
    image->header = g_string_free_to_bytes(g_steal_pointer(&out));
    return image_put(image, image_format(image, "%s.h", name), image->header, error) != NULL;
}

static void add_target_flags(struct image *image, GStrvBuilder *flags)
{
    const struct target *target = image->request->target;
    g_strv_builder_add_many(flags, "--target=" HEXAGON_TRIPLE,
                            image_format(image, "-mv%d", target->board.arch), "-O2", "-G0", "-fPIC",
                            "-ffunction-sections", "-fdata-sections", "-fno-ident", "-Wall",
                            "-fuse-init-array", "-Qunused-arguments", NULL);
    add_foreign_llvm_flags(flags, target->board.arch);
    if (!target->hvx)
        return;
    g_strv_builder_add_many(flags, "-mhvx", "-mhvx-length=128b", NULL);
    if (features_of(target->board.arch)->has_qfloat)
        g_strv_builder_add(flags, "-mhvx-qfloat");
}

static bool run_clang(struct image *image, const char *const *flags, const char *const *mode,
                      const char *input, const char *output, GError **error)
{
    g_autoptr(GStrvBuilder) builder = g_strv_builder_new();
    add_target_flags(image, builder);
    g_strv_builder_addv(builder, (const char **)flags);
    g_strv_builder_addv(builder, (const char **)mode);
    g_strv_builder_add_many(builder, "-nostdlibinc", "-isystem", image_tree_path(image, "include"),
                            "-idirafter", image_tree_path(image, "lib/trihex/sysroot/include"),
                            "-c", input, "-o", output, NULL);
    g_auto(GStrv) arguments = g_strv_builder_end(builder);
    return run_llvm_tool("clang", (const char *const *)arguments, STATUS_FAILED, error);
}

const char *image_compile(struct image *image, const char *source, const char *const *flags,
                          GError **error)
{
    g_autofree char *stem = path_stem(source);
    const char *object = image_format(image, "%s%s.o", image->folder, stem);
    for (int i = 2; g_file_test(object, G_FILE_TEST_EXISTS); i++)
        object = image_format(image, "%s%s-%d.o", image->folder, stem, i);
    return run_clang(image, flags, (const char *[]){NULL}, source, object, error) ? object : NULL;
}

/* Replaces the object if its vector code needs a fix. Bitcode is not the way for every source,
 * since an error in inline assembly would lose its place. */
static bool fix_object(struct image *image, const char *source, const char *const *flags,
                       const char *object, GError **error)
{
    static const char *const to_bitcode[] = {"-w", "-emit-llvm", NULL};
    static const char *const as_it_is[] = {"-w", "-Xclang", "-disable-llvm-passes", NULL};
    if (!image->request->target->hvx || !g_str_has_suffix(source, ".c"))
        return true;
    const char *bitcode = image_format(image, "%ssource.bc", image->folder);
    g_autoptr(GBytes) fixed = NULL;
    if (!run_clang(image, flags, to_bitcode, source, bitcode, error) ||
        !fix_vector_code(bitcode, &fixed, error))
        return false;
    return !fixed || (image_put(image, "source.bc", fixed, error) &&
                      run_clang(image, flags, as_it_is, bitcode, object, error));
}

/* Only a warning, since a user's code may mean to read a constant as a qfloat. */
static bool check_qfloats(const struct image *image, const char *source, const char *object,
                          GError **error)
{
    const struct target *target = image->request->target;
    if (!target->hvx || !features_of(target->board.arch)->has_extended_qfloat)
        return true;
    g_autoptr(GBytes) code = read_file(object, error);
    g_autofree char *ruined = code && elf_has_magic(code) ? find_ruined_qfloat(code) : NULL;
    if (ruined)
        fprintf(stderr,
                "%s: warning: a qfloat may have lost its hidden bits in a copy, a shuffle or a "
                "spill: %s; convert it to sf or hf before it is moved\n",
                source, ruined);
    return code != NULL;
}

/* The compiler looks beside a source first, where the last build may have left its header. */
static void hide_old_header(struct image *image, const char *source, GStrvBuilder *flags)
{
    g_autofree char *folder = g_path_get_dirname(source);
    const char *name = image->request->name;
    const char *old = image_format(image, "%s/%s.h", folder, name);
    if (is_generated_header(old))
        g_strv_builder_add_many(flags, "-Xclang", "-remap-file", "-Xclang",
                                image_format(image, "%s;%s%s.h", old, image->folder, name), NULL);
}

bool image_compile_sources(struct image *image, GError **error)
{
    const struct image_request *request = image->request;
    for (unsigned i = 0; i < image->sources->len; i++) {
        g_autoptr(GStrvBuilder) builder = g_strv_builder_new();
        g_strv_builder_add_many(builder, "-iquote", image->folder, NULL);
        if (request->line_tables)
            g_strv_builder_add_many(
                builder, "-g", image_format(image, "-ffile-prefix-map=%s=", image->folder), NULL);
        for (unsigned flag = 0; flag < request->c_flags->len; flag++)
            g_strv_builder_add(builder, request->c_flags->pdata[flag]);
        hide_old_header(image, image->sources->pdata[i], builder);
        g_auto(GStrv) flags = g_strv_builder_end(builder);
        const char *object =
            image_compile(image, image->sources->pdata[i], (const char *const *)flags, error);
        if (!object ||
            !fix_object(image, image->sources->pdata[i], (const char *const *)flags, object,
                        error) ||
            !check_qfloats(image, image->sources->pdata[i], object, error))
            return false;
        g_ptr_array_add(image->objects, (char *)object);
    }
    return true;
}
