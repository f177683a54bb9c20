/* What the byte dots share with their row sums. */
#ifndef TRIHEX_TILE_BYTE_DOT_H
#define TRIHEX_TILE_BYTE_DOT_H

#include "kernels-rt/tile/lines.h"
#include "kernels-rt/tile/tile.h"

#include <hexagon_protos.h>

enum { ROWS = 4, STEP = 8 }; /* of a block, and the bytes of each row that it takes at a time */

/* Row i is `taps` runs of bytes, of which run t is at starts[t * tap_step + i]. The table goes on
 * to a multiple of ROWS. */
struct rows {
    const char *const *starts;
    int32_t count, taps, tap_step, run;
};

/* Leaves `factor` times the sum of row i in word i of `out`, which has 32 bytes for each row. */
void trihex_sum_rows_i8(void *out, const struct rows *rows, int32_t factor);
void trihex_sum_rows_u8(void *out, const struct rows *rows, int32_t factor);

/* A dot of one row, which is one run. `offset` is what its sums start from. */
void trihex_byte_row(void *out, const void *addend, const void *a, const char *b, int32_t n,
                     int32_t run, int32_t panel_bytes, int32_t offset, bool is_signed);

#endif
