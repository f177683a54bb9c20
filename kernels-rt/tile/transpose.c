/* Transposes square blocks of a line a side. Interleaving two rows moves one bit of the row number
 * into the lanes, so a block of 2^s rows takes s stages. They are split over two passes, each of
 * which fits in registers, and a ragged block skips the groups of rows and of columns that it lacks.
 */
#include "kernels-rt/tile/lines.h"
#include "kernels-rt/tile/tile.h"

enum { MOST_RADIX = 16 };

struct block {
    char *out;
    const char *in;
    int32_t rows, columns, out_stride, in_stride;
};

/* Afterwards vector i has the ith part of every row, with the rows alternating every `unit` bytes.
 */
HELPER void interleave(vector *rows, int radix, int unit)
{
    UNROLLED for (int width = 1; width < radix; width *= 2) {
        vector next[MOST_RADIX];
        UNROLLED for (int i = 0; i < radix / 2; i++) {
            int first = i / width * 2 * width + i % width;
            pair both = Q6_W_vshuff_VVR(rows[first + width], rows[first], -unit * width);
            next[2 * i] = Q6_V_lo_W(both);
            next[2 * i + 1] = Q6_V_hi_W(both);
        }
        UNROLLED for (int i = 0; i < radix; i++)
            rows[i] = next[i];
    }
}

HELPER void load_rows(vector *rows, int count, const char **in, int32_t stride)
{
    UNROLLED for (int i = 0; i < count; i++, *in += stride)
        rows[i] = *(const vector *)*in;
}

HELPER void interleave_rows(vector *to, const char *in, int32_t stride, int groups, int radix,
                            int size)
{
    ROLLED for (int group = 0; group < groups; group++, to += radix) {
        vector rows[MOST_RADIX];
        load_rows(rows, radix, &in, stride);
        interleave(rows, radix, size);
        UNROLLED for (int i = 0; i < radix; i++)
            to[i] = rows[i];
    }
}

/* Rows that are whole lines are read in place. The others are first copied to where they belong. */
HELPER void first_pass(const struct block *block, vector *work, int radix, int size)
{
    int in_place = rows_are_lines(block->in, block->in_stride) ? block->rows / radix : 0;
    const char *in = block->in + in_place * radix * block->in_stride;
    vector *rest = work + in_place * radix;
    ROLLED for (int row = 0; row < block->rows - in_place * radix; row++, in += block->in_stride)
        rest[row] = load_bytes(in, block->columns * size);
    ROLLED for (int part = in_place == 0; part < 2; part++) {
        int groups = part ? (block->rows + radix - 1) / radix - in_place : in_place;
        interleave_rows(part ? rest : work, part ? (const char *)rest : block->in,
                        part ? LINE : block->in_stride, groups, radix, size);
    }
}

HELPER void gather_columns(vector *columns, const vector *from, int first_radix, int radix,
                           int size)
{
    UNROLLED for (int i = 0; i < radix; i++)
        columns[i] = from[i * first_radix];
    interleave(columns, radix, first_radix * size);
}

HELPER void second_pass(const struct block *block, vector *work, int first_radix, int size)
{
    int radix = LINE / size / first_radix, bytes = block->rows * size;
    int in_place = rows_are_lines(block->out, block->out_stride) ? block->columns / radix : 0;
    char *restrict out = block->out;
    mask live = Q6_Q_vsetq2_R(bytes);
    vector columns[MOST_RADIX];
    ROLLED for (int group = 0; group < in_place; group++) {
        gather_columns(columns, work + group, first_radix, radix, size);
        UNROLLED for (int i = 0; i < radix; i++, out += block->out_stride)
            Q6_vmem_QRIV(live, out, columns[i]);
    }
    ROLLED for (int group = in_place; group * radix < block->columns; group++) {
        gather_columns(columns, work + group, first_radix, radix, size);
        UNROLLED for (int i = 0; i < radix; i++)
            work[group + i * first_radix] = columns[i];
    }
    ROLLED for (unsigned i = in_place * radix; i < (unsigned)block->columns; i++, out += block->out_stride)
        store_bytes(out, work[i / radix + i % radix * first_radix], bytes);
}

/* A whole block of words in one straight run, which keeps the permute unit busy throughout. */
static __attribute__((noinline)) void transpose_words(char *restrict out, const char *in,
                                                      int32_t out_stride, int32_t in_stride,
                                                      vector *restrict work)
{
    enum { HALF = LINE_WORDS / 2 };
    vector rows[HALF];
    load_rows(rows, HALF, &in, in_stride);
    interleave(rows, HALF, 4);
    UNROLLED for (int i = 0; i < HALF; i++)
        work[i] = rows[i];
    /* Or the compiler keeps the first half in registers, and spills. */
    __asm__("" : "+r"(work));
    load_rows(rows, HALF, &in, in_stride);
    interleave(rows, HALF, 4);
    UNROLLED for (int i = 0; i < HALF; i++, out += 2 * out_stride) {
        pair both = Q6_W_vshuff_VVR(rows[i], work[i], -4 * HALF);
        *(vector *)out = Q6_V_lo_W(both);
        *(vector *)(out + out_stride) = Q6_V_hi_W(both);
    }
}

HELPER void transpose(struct block all, vector *work, int first_radix, int size)
{
    int side = LINE / size;
    bool has_fast_blocks = size == 4 && rows_are_lines(all.in, all.in_stride) &&
                           rows_are_lines(all.out, all.out_stride);
    ROLLED for (int32_t row = 0; row < all.rows; row += side) {
        struct block block = all;
        block.out += row * size;
        block.in += row * all.in_stride;
        block.rows = least(all.rows - row, side);
        int32_t left = all.columns;
        ROLLED for (; has_fast_blocks && block.rows == side && left >= side; left -= side) {
            transpose_words(block.out, block.in, all.out_stride, all.in_stride, work);
            block.out += side * all.out_stride;
            block.in += LINE;
        }
        ROLLED for (; left > 0; left -= side) {
            block.columns = least(left, side);
            first_pass(&block, work, first_radix, size);
            second_pass(&block, work, first_radix, size);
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
