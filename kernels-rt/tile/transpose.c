/* Transposes square blocks of a line a side. Interleaving two rows moves one bit of the row number
 * into the lanes, so a block of 2^s rows takes s stages. They are split over two passes, each of
 * which fits in registers, and a ragged block skips the groups of rows and of columns that it
 * lacks.
 */
#include "kernels-rt/tile/lines.h"
#include "kernels-rt/tile/tile.h"

enum { MOST_RADIX = 16 };

/* Rows start on lines; or they are whole vectors at any address; or neither. */
enum form { LINES, WHOLE, PARTS };

struct block {
    char *out;
    const char *in;
    int32_t rows, columns, out_stride, in_stride;
};

/* Afterwards vector i has the ith part of every row, with the rows alternating every `unit` bytes.
 */
HELPER void interleave(vector *rows, int radix, int unit)
{
    UNROLLED_FOR (int width = 1; width < radix; width *= 2) {
        vector next[MOST_RADIX];
        UNROLLED_FOR (int i = 0; i < radix / 2; i++) {
            int first = i / width * 2 * width + i % width;
            pair both = Q6_W_vshuff_VVR(rows[first + width], rows[first], -unit * width);
            next[2 * i] = Q6_V_lo_W(both);
            next[2 * i + 1] = Q6_V_hi_W(both);
        }
        UNROLLED_FOR (int i = 0; i < radix; i++)
            rows[i] = next[i];
    }
}

HELPER vector load_row(const char *in, enum form form, int32_t bytes)
{
    return form == LINES   ? *(const vector *)in
           : form == WHOLE ? *(const unaligned_vector *)in
                           : load_bytes(in, bytes);
}

/* Interleaves rows from `first` up to `end`, in groups of `radix`. A ragged group repeats its last
 * row. */
HELPER void interleave_rows(const struct block *block, vector *restrict work, int32_t first,
                            int32_t end, int radix, int size, enum form form)
{
    const char *in = block->in + first * block->in_stride;
    ROLLED_FOR (int32_t row = first; row < end; row += radix) {
        vector rows[MOST_RADIX];
        UNROLLED_FOR (int i = 0; i < radix; i++) {
            rows[i] = load_row(in, form, block->columns * size);
            in += form == LINES || row + i + 1 < end ? block->in_stride : 0;
        }
        interleave(rows, radix, size);
        UNROLLED_FOR (int i = 0; i < radix; i++)
            work[row + i] = rows[i];
    }
}

/* Finishes and stores columns from `first` up to `end`. The columns that a ragged group lacks go
 * first, to the place of the last one. */
HELPER void store_columns(const struct block *block, const vector *restrict work, int32_t first,
                          int32_t end, int first_radix, int size, enum form form)
{
    int radix = LINE / size / first_radix, bytes = block->rows * size;
    mask live = Q6_Q_vsetq2_R(bytes);
    char *out = block->out + first * block->out_stride;
    work += (uint32_t)first / radix;
    ROLLED_FOR (int32_t column = first; column < end; column += radix, work++) {
        vector columns[MOST_RADIX];
        UNROLLED_FOR (int i = 0; i < radix; i++)
            columns[i] = work[i * first_radix];
        interleave(columns, radix, first_radix * size);
        UNROLLED_FOR (int i = 0; i < radix; i++, out += block->out_stride) {
            int last = radix - 1 - i;
            if (form == LINES)
                Q6_vmem_QRIV(live, out, columns[i]);
            else if (form == WHOLE)
                *(unaligned_vector *)out = columns[i];
            else
                store_bytes(block->out + least(column + last, end - 1) * block->out_stride,
                            columns[last], bytes, Q6_V_vand_QR(live, -1));
        }
    }
}

HELPER void transpose_block(const struct block *block, vector *work, int first_radix, int size)
{
    int32_t plain = rows_are_lines(block->in, block->in_stride) ? block->rows & -first_radix : 0;
    interleave_rows(block, work, 0, plain, first_radix, size, LINES);
    interleave_rows(block, work, plain, block->rows, first_radix, size, PARTS);
    plain = block->columns & -(LINE / size / first_radix);
    if (rows_are_lines(block->out, block->out_stride))
        store_columns(block, work, 0, plain, first_radix, size, LINES);
    else if (block->rows * size == LINE)
        store_columns(block, work, 0, plain, first_radix, size, WHOLE);
    else
        plain = 0;
    store_columns(block, work, plain, block->columns, first_radix, size, PARTS);
}

HELPER void store_whole(char *out, vector value, enum form form)
{
    if (form == LINES)
        *(vector *)out = value;
    else
        *(unaligned_vector *)out = value;
}

/* A whole block of words in one straight run, which keeps the permute unit busy throughout. */
HELPER void transpose_words(char *restrict out, const char *restrict in, int32_t out_stride,
                            int32_t in_stride, vector *restrict work, enum form form)
{
    enum { QUARTER = LINE_WORDS / 4, SAVED = 2 /* quarters that wait in `work` */ };
    vector rows[4][QUARTER];
    UNROLLED_FOR (int part = 0; part < 4; part++) {
        UNROLLED_FOR (int i = 0; i < QUARTER; i++, in += in_stride)
            rows[part][i] = load_row(in, form, LINE);
        interleave(rows[part], QUARTER, 4);
        UNROLLED_FOR (int i = 0; i < QUARTER && part < SAVED; i++)
            work[part * QUARTER + i] = rows[part][i];
    }
    /* Or the compiler keeps all in registers, and spills. */
    __asm__("" : "+r"(work));
    UNROLLED_FOR (int group = 0; group < QUARTER; group++) {
        vector columns[4];
        UNROLLED_FOR (int i = 0; i < 4; i++)
            columns[i] = i < SAVED ? work[i * QUARTER + group] : rows[i][group];
        interleave(columns, 4, 4 * QUARTER);
        UNROLLED_FOR (int i = 0; i < 4; i++, out += out_stride)
            store_whole(out, columns[i], form);
    }
}

static __attribute__((noinline)) void transpose_lines(char *restrict out, const char *restrict in,
                                                      int32_t out_stride, int32_t in_stride,
                                                      vector *restrict work)
{
    transpose_words(out, in, out_stride, in_stride, work, LINES);
}

static __attribute__((noinline)) void transpose_unaligned(char *restrict out,
                                                          const char *restrict in,
                                                          int32_t out_stride, int32_t in_stride,
                                                          vector *restrict work)
{
    transpose_words(out, in, out_stride, in_stride, work, WHOLE);
}

HELPER void transpose(struct block all, vector *work, int first_radix, int size)
{
    int side = LINE / size;
    bool is_aligned =
        rows_are_lines(all.in, all.in_stride) && rows_are_lines(all.out, all.out_stride);
    ROLLED_FOR (int32_t row = 0; row < all.rows; row += side) {
        struct block block = all;
        block.out += row * size;
        block.in += row * all.in_stride;
        block.rows = least(all.rows - row, side);
        int32_t left = all.columns;
        ROLLED_FOR (; size == 4 && block.rows == side && left >= side; left -= side) {
            (is_aligned ? transpose_lines : transpose_unaligned)(
                block.out, block.in, all.out_stride, all.in_stride, work);
            block.out += side * all.out_stride;
            block.in += LINE;
        }
        ROLLED_FOR (; left > 0; left -= side) {
            block.columns = least(left, side);
            transpose_block(&block, work, first_radix, size);
            block.out += side * all.out_stride;
            block.in += LINE;
        }
    }
}

void trihex_transpose_1(void *out, const void *in, int32_t rows, int32_t columns,
                        int32_t out_stride, int32_t in_stride, void *work)
{
    transpose((struct block){out, in, rows, columns, out_stride, in_stride}, work, 16, 1);
}

void trihex_transpose_2(void *out, const void *in, int32_t rows, int32_t columns,
                        int32_t out_stride, int32_t in_stride, void *work)
{
    transpose((struct block){out, in, rows, columns, out_stride, in_stride}, work, 8, 2);
}

void trihex_transpose_4(void *out, const void *in, int32_t rows, int32_t columns,
                        int32_t out_stride, int32_t in_stride, void *work)
{
    transpose((struct block){out, in, rows, columns, out_stride, in_stride}, work, 8, 4);
}
