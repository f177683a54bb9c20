/* Dots of bytes. On every core, two vrmpy fit in a packet only in the form that multiplies unsigned
 * bytes in a vector by four in a scalar register. So b is unsigned, with one column to a lane, and
 * its offset is taken off by starting each sum from a multiple of the sum of its row of a. */
#include "kernels-rt/tile/byte_blocks.h"
#include "kernels-rt/tile/byte_dot.h"

enum { WIDEST = 4 }; /* panels at a time */

/* Panels that are read again for each block of rows should stay within a thread's share of L2. */
enum { PANELS_BYTES = 160 * 1024 };

HELPER void multiply_panels(const struct blocks *blocks, int32_t width, bool is_signed)
{
    if (width == 1)
        (is_signed ? trihex_blocks_i8_1 : trihex_blocks_u8_1)(blocks);
    else if (width == 2)
        (is_signed ? trihex_blocks_i8_2 : trihex_blocks_u8_2)(blocks);
    else if (width == 3)
        (is_signed ? trihex_blocks_i8_3 : trihex_blocks_u8_3)(blocks);
    else
        (is_signed ? trihex_blocks_i8_4 : trihex_blocks_u8_4)(blocks);
}

/* Moves rows from the work area to `out`, and adds those of `addend` if there is one. */
static __attribute__((noinline)) void put_rows(char *out, const char *addend, const vector *sums,
                                               int32_t rows, int32_t width, int32_t stride)
{
    __builtin_assume(rows > 0 && width > 0);
    ROLLED_FOR (int32_t j = 0; j < width; j++)
        ROLLED_FOR (int32_t row = 0, at = j * LINE; row < rows; row++, at += stride) {
            vector sum = sums[row * WIDEST + j];
            *(vector *)(out + at) = addend ? add(sum, *(const vector *)(addend + at)) : sum;
        }
}

/* Whole blocks go straight to `out`. A ragged one, and all with an addend, pass through `spare`. */
HELPER void multiply_columns(struct blocks blocks, const char *addend, int32_t m, int32_t width,
                             vector *spare, bool is_signed)
{
    char *out = blocks.out;
    int32_t stride = blocks.out_stride, direct = addend ? 0 : m & -ROWS;
    ROLLED_FOR (int32_t row = 0, rows; row < m; row += rows) {
        bool is_direct = row < direct;
        rows = is_direct ? direct : least(m - row, TRIHEX_BYTE_DOT_SPARE_ROWS);
        blocks.count = (uint32_t)(rows + ROWS - 1) / ROWS;
        blocks.out = is_direct ? out : (char *)spare;
        blocks.out_stride = is_direct ? stride : WIDEST * LINE;
        multiply_panels(&blocks, width, is_signed);
        if (!is_direct)
            put_rows(out + row * stride, addend ? addend + row * stride : NULL, spare, rows, width,
                     stride);
        blocks.starts += rows;
        blocks.offsets += rows;
    }
}

HELPER void multiply(char *out, const char *addend, const char **starts, const char *b, int32_t m,
                     int32_t n, int32_t taps, int32_t run, int32_t out_stride, int32_t table_stride,
                     int32_t panel_bytes, int32_t b_offset, vector *work, bool is_signed)
{
    if (run == 0) {
        copy_addend(out, addend, m, n, out_stride);
        return;
    }
    struct rows rows = {starts, m, taps, (int32_t)((uint32_t)table_stride / sizeof *starts), run};
    ROLLED_FOR (int32_t row = m; row % ROWS; row++)
        ROLLED_FOR (int32_t tap = 0; tap < taps; tap++)
            starts[tap * rows.tap_step + row] = starts[tap * rows.tap_step + m - 1];
    vector *offsets = work + TRIHEX_BYTE_DOT_SPARE_ROWS * WIDEST;
    (is_signed ? trihex_sum_rows_i8 : trihex_sum_rows_u8)(offsets, &rows, -b_offset);
    if (m == 1 && taps == 1) {
        trihex_byte_row(out, addend, starts[0], b, n, run, panel_bytes, *(int32_t *)offsets,
                        is_signed);
        return;
    }
    int32_t widest = panel_bytes > PANELS_BYTES / 2        ? 1
                     : panel_bytes > PANELS_BYTES / WIDEST ? 2
                                                           : WIDEST;
    ROLLED_FOR (int32_t left = (int32_t)((uint32_t)(n + LINE_WORDS - 1) / LINE_WORDS), width;
                left > 0; left -= width) {
        /* Five panels go as three and two, since one alone is the slowest. */
        width = left == WIDEST + 1 && widest == WIDEST ? 3 : least(left, widest);
        struct blocks blocks = {.out = out,
                                .out_stride = out_stride,
                                .b = b,
                                .panel_bytes = panel_bytes,
                                .starts = starts,
                                .offsets = (const int32_t *)offsets,
                                .steps = (uint32_t)(run + STEP - 1) / STEP,
                                .taps = taps,
                                .table_stride = table_stride};
        multiply_columns(blocks, addend, m, width, work, is_signed);
        out += width * LINE;
        addend = addend ? addend + width * LINE : NULL;
        b += width * panel_bytes;
    }
}

void trihex_dot_i8(void *out, const void *addend, void *table, const void *b, int32_t m, int32_t n,
                   int32_t taps, int32_t run, int32_t out_stride, int32_t table_stride,
                   int32_t panel_bytes, int32_t b_offset, void *work)
{
    multiply(out, addend, table, b, m, n, taps, run, out_stride, table_stride, panel_bytes,
             b_offset, work, true);
}

void trihex_dot_u8(void *out, const void *addend, void *table, const void *b, int32_t m, int32_t n,
                   int32_t taps, int32_t run, int32_t out_stride, int32_t table_stride,
                   int32_t panel_bytes, int32_t b_offset, void *work)
{
    multiply(out, addend, table, b, m, n, taps, run, out_stride, table_stride, panel_bytes,
             b_offset, work, false);
}
