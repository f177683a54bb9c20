/* Tells the linker and the start-up code of a boot image where the board's memory is. */
#include "toolchain/files.h"
#include "toolchain/image/image.h"

#include <inttypes.h>

enum { PAGE_BYTES = 4096, UART_BYTES = 0x1c /* up to the last register that bare.c uses */ };

static bool is_known(struct memory_range range)
{
    return range.address != BOARD_UNKNOWN && range.bytes > 0;
}

static struct memory_range uart_pages(const struct board *board)
{
    if (board->uart_address == BOARD_UNKNOWN)
        return (struct memory_range){BOARD_UNKNOWN, 0};
    int64_t start = board->uart_address / PAGE_BYTES * PAGE_BYTES;
    int64_t last = MIN(board->uart_address + UART_BYTES - 1, UINT32_MAX) | (PAGE_BYTES - 1);
    return (struct memory_range){start, last + 1 - start};
}

/* The UART's pages are device memory, which HVX cannot use, so nothing is linked there. */
static struct memory_range usable_part(struct memory_range range, const struct board *board)
{
    struct memory_range uart = uart_pages(board);
    int64_t end = range.address + range.bytes;
    int64_t uart_end = uart.address + uart.bytes;
    if (!is_known(uart) || uart_end <= range.address || uart.address >= end)
        return range;
    if (uart.address > range.address)
        return (struct memory_range){range.address, uart.address - range.address};
    return (struct memory_range){uart_end, MAX(end - uart_end, 0)};
}

bool image_scratch_is_in_vtcm(const struct image *image)
{
    const struct image_request *request = image->request;
    const struct board *board = &request->target->board;
    return request->kind == IMAGE_BOOT && board->vtcm.address != BOARD_UNKNOWN &&
           request->threads * image->scratch_bytes <= usable_part(board->vtcm, board).bytes;
}

static void define_range(struct image *image, GStrvBuilder *flags, const char *name,
                         struct memory_range range)
{
    if (is_known(range))
        g_strv_builder_add(flags, image_format(image, "-D%s_RANGE=0x%" PRIx64 ",0x%" PRIx64, name,
                                               range.address, range.address + range.bytes - 1));
}

void image_define_memory_map(struct image *image, GStrvBuilder *flags)
{
    const struct board *board = &image->request->target->board;
    if (board->uart_address != BOARD_UNKNOWN)
        g_strv_builder_add(flags,
                           image_format(image, "-DUART_ADDRESS=0x%" PRIx64, board->uart_address));
    define_range(image, flags, "UART", uart_pages(board));
    define_range(image, flags, "VTCM", board->vtcm);
    define_range(image, flags, "RAM", board->ram);
    define_range(image, flags, "BUFFER", board->buffer);
}

static void write_region(GString *script, const char *name, struct memory_range range)
{
    g_string_append_printf(script, "MEMORY { %s : ORIGIN = 0x%" PRIx64 ", LENGTH = %" PRId64 " }\n",
                           name, range.address, range.bytes);
}

const char *image_write_linker_script(struct image *image, GError **error)
{
    const struct board *board = &image->request->target->board;
    g_autoptr(GBytes) sections =
        read_file(image_tree_path(image, "share/trihex/start/boot.ld"), error);
    if (!sections)
        return NULL;
    GString *script = g_string_new(NULL);
    write_region(script, "RAM", usable_part(board->ram, board));
    if (image_scratch_is_in_vtcm(image))
        write_region(script, "SCRATCH", usable_part(board->vtcm, board));
    else
        g_string_append(script, "REGION_ALIAS(\"SCRATCH\", RAM)\n");
    g_string_append_printf(script, "STACK_BYTES = %" PRIu64 ";\n%s", image->request->stack_bytes,
                           (const char *)g_bytes_get_data(sections, NULL));
    g_autoptr(GBytes) text = g_string_free_to_bytes(script);
    return image_put(image, "boot.ld", text, error);
}
