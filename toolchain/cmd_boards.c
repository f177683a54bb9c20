#include "toolchain/commands.h"
#include "toolchain/options.h"

#include <inttypes.h>
#include <stdio.h>

static const char help[] = "usage: trihex boards\n"
                           "Lists the boards that --board takes. A '?' is a figure not known.\n";

static void print_count(int64_t count, int width)
{
    if (count == BOARD_UNKNOWN)
        printf("%*s", width, "?");
    else
        printf("%*" PRId64, width, count);
}

static void print_size(int64_t bytes)
{
    if (bytes == BOARD_UNKNOWN)
        printf("%9s", "?");
    else if (bytes % (1 << 20) == 0)
        printf("%5" PRId64 " MiB", bytes >> 20);
    else
        printf("%5" PRId64 " KiB", bytes >> 10);
}

static bool print_board(const char *name, GError **error)
{
    struct board board;
    bool ok = board_load(&board, name, error);
    if (ok) {
        printf("%-10s v%d ", name, board.arch);
        print_count(board.hvx_contexts, 5);
        print_count(board.threads, 9);
        print_size(board.vtcm.bytes);
        print_size(board.l2_bytes);
        printf("  %s\n", board.description);
    }
    board_clear(&board);
    return ok;
}

int cmd_boards(int argc, char **argv)
{
    if (argc == 2 && (g_str_equal(argv[1], "--help") || g_str_equal(argv[1], "-h"))) {
        fputs(help, stdout);
        return STATUS_OK;
    }
    if (argc > 1)
        return usage_error(argv[0], "unexpected argument '%s'", argv[1]);

    g_auto(GStrv) names = board_names();
    g_autoptr(GError) error = NULL;
    printf("%-10s arch  HVX  threads     VTCM       L2  description\n", "name");
    for (char **name = names; *name; name++)
        if (!print_board(*name, &error))
            return print_error(error);
    return STATUS_OK;
}
