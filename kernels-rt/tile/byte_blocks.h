/* What dot_bytes.c passes to byte_blocks.S, which loads the members in pairs. */
#ifndef TRIHEX_TILE_BYTE_BLOCKS_H
#define TRIHEX_TILE_BYTE_BLOCKS_H

#define BLOCKS_OUT 0
#define BLOCKS_B 8
#define BLOCKS_STARTS 16
#define BLOCKS_COUNT 24
#define BLOCKS_TAPS 32

#ifndef __ASSEMBLER__

#include <stddef.h>
#include <stdint.h>

/* The counts are at least 1. `starts` and `offsets` are aligned to 8, and the offsets of one more
 * block are read. */
struct blocks {
    _Alignas(8) char *out;
    int32_t out_stride;
    const char *b;
    int32_t panel_bytes;
    const char *const *starts;
    const int32_t *offsets; /* what each row's sums start from */
    uint32_t count, steps;
    int32_t taps, table_stride;
};
_Static_assert(offsetof(struct blocks, taps) == BLOCKS_TAPS, "the members have no gaps");

typedef void blocks_routine(const struct blocks *blocks);
blocks_routine trihex_blocks_u8_1, trihex_blocks_u8_2, trihex_blocks_u8_3, trihex_blocks_u8_4;
blocks_routine trihex_blocks_i8_1, trihex_blocks_i8_2, trihex_blocks_i8_3, trihex_blocks_i8_4;

#endif
#endif
