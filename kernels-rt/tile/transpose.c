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

/* Interleaves `count` rows in groups of `radix`. A ragged group repeats its last row. */
HELPER void interleave_rows(vector *restrict work, const char *in, int32_t stride, uint32_t count,
                            int32_t bytes, int radix, int size, enum form form)
{
    ROLLED_FOR (uint32_t group = 0; group < (count + radix - 1) / radix; group++, work += radix) {
        vector rows[MOST_RADIX];
        UNROLLED_FOR (int i = 0; i < radix; i++) {
            int32_t row = (int32_t)group * radix + i;
            rows[i] = load_row(in + (form == LINES ? 0 : least(row, (int32_t)count - 1) * stride),
                               form, bytes);
            in += form == LINES ? stride : 0;
        }
        interleave(rows, radix, size);
        UNROLLED_FOR (int i = 0; i < radix; i++)
            work[i] = rows[i];
    }
}

/* Finishes and stores `count` columns, whose `bytes` live bytes are those of `live`. The columns
 * that a ragged group lacks go first, to the place of the last one. */
HELPER void store_columns(char *out, int32_t stride, const vector *restrict work, uint32_t count,
                          mask live, int32_t bytes, int first_radix, int size, enum form form)
{
    int radix = LINE / size / first_radix;
    char *first = out;
    ROLLED_FOR (uint32_t group = 0; group < (count + radix - 1) / radix; group++, work++) {
        vector columns[MOST_RADIX];
        UNROLLED_FOR (int i = 0; i < radix; i++)
            columns[i] = work[i * first_radix];
        interleave(columns, radix, first_radix * size);
        UNROLLED_FOR (int i = 0; i < radix; i++, out += stride) {
            int last = radix - 1 - i;
            if (form == LINES)
                Q6_vmem_QRIV(live, out, columns[i]);
            else if (form == WHOLE)
                *(unaligned_vector *)out = columns[i];
            else
                store_bytes(first +
                                least((int32_t)group * radix + last, (int32_t)count - 1) * stride,
                            columns[last], bytes, Q6_V_vand_QR(live, -1));
        }
    }
}

/* Whether every row lies in one line, all starting at the same multiple of `unit` bytes. */
HELPER bool rows_fit_lines(const char *first, int32_t stride, int32_t bytes, int unit)
{
    return (stride % LINE | place_in_line(first) % unit) == 0 &&
           place_in_line(first) + bytes <= LINE;
}

/* Where rows or columns start part of the way into their lines, so does the block. */
HELPER void transpose_block(const struct block *block, vector *work, int first_radix, int size)
{
    int radix = LINE / size / first_radix;
    int32_t in_bytes = block->columns * size, out_bytes = block->rows * size;
    bool reads_lines = rows_fit_lines(block->in, block->in_stride, in_bytes, radix * size);
    bool is_whole = block->columns % radix == 0;
    bool writes_lines =
        rows_fit_lines(block->out, block->out_stride, out_bytes, first_radix * size);
    int32_t in_skip = reads_lines ? place_in_line(block->in) : 0;
    int32_t out_skip = writes_lines && is_whole ? place_in_line(block->out) : 0;
    writes_lines &= out_skip == place_in_line(block->out);

    const char *in = block->in - in_skip;
    vector *rows = work + out_skip / size;
    uint32_t plain = reads_lines ? block->rows & -first_radix : 0;
    interleave_rows(rows, in, block->in_stride, plain, LINE, first_radix, size, LINES);
    interleave_rows(rows + plain, in + (int32_t)plain * block->in_stride, block->in_stride,
                    block->rows - plain, in_skip + in_bytes, first_radix, size, PARTS);

    work += in_skip / size / radix;
    mask live = Q6_Q_and_QQn(Q6_Q_vsetq2_R(out_skip + out_bytes), Q6_Q_vsetq_R(out_skip));
    plain = writes_lines || out_bytes == LINE ? block->columns & -radix : 0;
    if (writes_lines)
        store_columns(block->out, block->out_stride, work, plain, live, LINE, first_radix, size,
                      LINES);
    else
        store_columns(block->out, block->out_stride, work, plain, live, LINE, first_radix, size,
                      WHOLE);
    store_columns(block->out + (int32_t)plain * block->out_stride, block->out_stride,
                  work + plain / radix, block->columns - plain, live, out_bytes, first_radix, size,
                  PARTS);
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
    bool is_out_aligned = rows_are_lines(all.out, all.out_stride);
    /* An unaligned last block that overlaps the one before has whole vectors to store. */
    int32_t last_start = is_out_aligned || all.rows < side ? all.rows : all.rows - side;
    ROLLED_FOR (int32_t column = 0; column < all.columns; column += side)
        ROLLED_FOR (int32_t next_row = 0; next_row < all.rows; next_row += side) {
            int32_t row = least(next_row, last_start);
            struct block block = {all.out + column * all.out_stride + row * size,
                                  all.in + row * all.in_stride + column * size,
                                  least(all.rows - row, side),
                                  least(all.columns - column, side),
                                  all.out_stride,
                                  all.in_stride};
            transpose_block(&block, work, first_radix, size);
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

static __attribute__((noinline)) void transpose_ragged_words(void *out, const void *in,
                                                             int32_t rows, int32_t columns,
                                                             int32_t out_stride, int32_t in_stride,
                                                             void *work)
{
    transpose((struct block){out, in, rows, columns, out_stride, in_stride}, work, 8, 4);
}

/* How much of a length whole blocks cover. Where they are unaligned anyway, the last overlaps. */
HELPER int32_t whole_part(int32_t length, bool is_aligned)
{
    return is_aligned || length < LINE_WORDS ? length & -LINE_WORDS : length;
}

/* Whole blocks, and then the edges. */
void trihex_transpose_4(void *out, const void *in, int32_t rows, int32_t columns,
                        int32_t out_stride, int32_t in_stride, void *work)
{
    char *to = out;
    const char *from = in;
    bool is_out_aligned = rows_are_lines(out, out_stride),
         is_in_aligned = rows_are_lines(in, in_stride);
    int32_t whole_rows = whole_part(rows, is_out_aligned);
    int32_t whole_columns = whole_rows ? whole_part(columns, is_in_aligned) : 0;
    ROLLED_FOR (int32_t next_column = 0; next_column < whole_columns; next_column += LINE_WORDS) {
        int32_t column = least(next_column, whole_columns - LINE_WORDS);
        ROLLED_FOR (int32_t next_row = 0; next_row < whole_rows; next_row += LINE_WORDS) {
            int32_t row = least(next_row, whole_rows - LINE_WORDS);
            (is_out_aligned && is_in_aligned ? transpose_lines : transpose_unaligned)(
                to + column * out_stride + 4 * row, from + row * in_stride + 4 * column, out_stride,
                in_stride, work);
        }
    }
    if (whole_columns > 0 && whole_rows < rows)
        transpose_ragged_words(to + 4 * whole_rows, from + whole_rows * in_stride,
                               rows - whole_rows, whole_columns, out_stride, in_stride, work);
    if (whole_columns < columns)
        transpose_ragged_words(to + whole_columns * out_stride, from + 4 * whole_columns, rows,
                               columns - whole_columns, out_stride, in_stride, work);
}
