/* A board file: what trihex knows of a part. docs/boards.md gives the format. */
#ifndef TRIHEX_TOOLCHAIN_BOARD_H
#define TRIHEX_TOOLCHAIN_BOARD_H

#include "sim/timing.h"
#include "toolchain/status.h"

#include <stdint.h>

#define BOARD_UNKNOWN (-1)

struct memory_range {
    int64_t address, bytes;
};

/* Any number but `arch` may be BOARD_UNKNOWN; an unknown limit is no limit. */
struct board {
    char *name, *description;
    int arch;
    bool has_hvx;
    int64_t hvx_contexts, threads, l2_bytes;
    int64_t stack_limit, scratch_limit;
    struct memory_range vtcm, ram;
    struct memory_range buffer; /* more RAM, in which nothing is linked */
    int64_t uart_address;       /* of a PL011 */
    struct timing timing;       /* with defaults for what is unknown */
};

/* `name` is one that `trihex boards` lists, or the path of a file. */
bool board_load(struct board *board, const char *name, GError **error);
void board_clear(struct board *board);

/* The bytes of L2 for each thread, if four run, or as many as the board allows if that is more. */
int64_t board_cache_share(const struct board *board);

/* The boards that come with trihex, sorted. */
GStrv board_names(void);

#endif
