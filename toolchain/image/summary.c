/* What an image holds: its table of sizes, and the licences of the code in it. */
#include "toolchain/files.h"
#include "toolchain/image/image.h"
#include "toolchain/paths.h"

#include <inttypes.h>

static bool append_file(GString *out, const char *relative, GError **error)
{
    g_autofree char *path = tree_path("%s", relative);
    g_autoptr(GBytes) text = read_file(path, error);
    if (text)
        g_string_append(out, g_bytes_get_data(text, NULL));
    return text != NULL;
}

/* Each object that is linked leaves a symbol with the name of its source. `known` lists newlib's.
 */
static void list_newlib_files(GString *out, const struct image *image, const char *known)
{
    g_auto(GStrv) names = g_strsplit(known, "\n", 0);
    struct elf elf;
    elf_read(&elf, image->linked);
    for (char **name = names; *name; name++)
        if (**name && elf_symbol(&elf, *name))
            g_string_append_printf(out, "    %s\n", *name);
    elf_clear(&elf);
}

GBytes *image_notices(const struct image *image, GError **error)
{
    g_autoptr(GString) out = g_string_new(
        "Beside your own code, this image holds parts of trihex's runtime, under this licence:\n");
    g_autoptr(GString) known = g_string_new(NULL);
    if (!append_file(out, "share/trihex/LICENSE", error) ||
        !append_file(known, "lib/trihex/sysroot/sources.txt", error))
        return NULL;
    g_autoptr(GString) files = g_string_new(NULL);
    list_newlib_files(files, image, known->str);
    if (files->len > 0) {
        g_string_append_printf(out, "\nIt holds code from these files of newlib:\n\n%s\n",
                               files->str);
        if (!append_file(out, "lib/trihex/sysroot/COPYING.NEWLIB", error))
            return NULL;
    }
    return g_string_free_to_bytes(g_steal_pointer(&out));
}

static void list_kernels(GString *out, const struct image *image)
{
    if (image->kernels->len > 0)
        g_string_append_printf(out, "%10s %10s %6s  kernel\n", "code", "scratch", "stack");
    for (unsigned i = 0; i < image->kernels->len; i++) {
        const struct image_kernel *input = image->kernels->pdata[i];
        const struct kernel *kernel = input->compiled;
        g_string_append_printf(out, "%10" PRId64 " %10" PRId64 " %6" PRId64 "  %s%s%s\n",
                               kernel->text_bytes, kernel->interface.scratch_bytes,
                               kernel->stack_bytes,
                               input->is_private ? input->path : kernel->symbol,
                               kernel->interface.is_serial ? " (serial)" : "",
                               input->is_private ? " (self-test only)" : "");
    }
    if (image->kernels->len > 0)
        g_string_append_c(out, '\n');
}

static void list_imports(GString *out, const struct elf *elf)
{
    const char *before = "needs from the firmware: ";
    for (unsigned i = 0; i < elf->symbols->len; i++) {
        const struct elf_symbol *symbol = &g_array_index(elf->symbols, struct elf_symbol, i);
        if (!symbol->is_defined && !g_str_equal(symbol->name, "_GLOBAL_OFFSET_TABLE_")) {
            g_string_append_printf(out, "%s%s", before, symbol->name);
            before = ", ";
        }
    }
    if (*before == ',')
        g_string_append_c(out, '\n');
}

static void list_memory(GString *out, const struct image *image, const struct elf *elf)
{
    const struct image_request *request = image->request;
    const struct board *board = &request->target->board;
    g_string_append_printf(out, "%d thread%s, each with %" PRId64 " bytes of scratch",
                           request->threads, request->threads == 1 ? "" : "s",
                           image->scratch_bytes);
    g_string_append_printf(out, " and %" PRIu64 " of stack\n", request->stack_bytes);
    const struct elf_symbol *end = elf_symbol(elf, "trihex_ram_end");
    if (request->kind != IMAGE_BOOT || !end)
        return;
    g_string_append_printf(out, "RAM   %10" PRId64 " of %10" PRId64 " bytes at 0x%08" PRIx64 "\n",
                           end->value - board->ram.address, board->ram.bytes, board->ram.address);
    if (image_scratch_is_in_vtcm(image))
        g_string_append_printf(
            out, "VTCM  %10" PRId64 " of %10" PRId64 " bytes at 0x%08" PRIx64 ", for scratch\n",
            request->threads * image->scratch_bytes, board->vtcm.bytes, board->vtcm.address);
    else
        g_string_append_printf(out, "scratch is in RAM: %s\n",
                               board->vtcm.address == BOARD_UNKNOWN || board->vtcm.bytes <= 0
                                   ? "the board gives no place for VTCM"
                                   : "it does not fit in VTCM");
}

char *image_table(const struct image *image)
{
    GString *out = g_string_new(NULL);
    list_kernels(out, image);
    struct elf elf;
    elf_read(&elf, image->linked);
    struct elf_sizes sizes = elf_sizes(&elf);
    g_string_append_printf(out,
                           "in all: %" PRId64 " bytes of code, %" PRId64 " of constants, %" PRId64
                           " of data, %" PRId64 " zeroed\n",
                           sizes.code, sizes.constants, sizes.data, sizes.zeroed);
    if (image_is_program(image->request))
        list_memory(out, image, &elf);
    else
        list_imports(out, &elf);
    elf_clear(&elf);
    return g_string_free(out, false);
}
