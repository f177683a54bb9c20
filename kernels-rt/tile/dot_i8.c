/* Dots of signed bytes. Two vrmpy fit in a packet only in the form that multiplies unsigned bytes
 * by four signed ones in a scalar register. So b is repacked with 128 added, four rows to a word,
 * and each sum starts from -128 times the sum of its row of a. */
#include "kernels-rt/tile/lines.h"
#include "kernels-rt/tile/tile.h"

enum { ROWS = 4, PANEL_VECTORS = 4, STEP = 8 };

/* Adds neighbouring words: those of `low` give the low half of the result. */
HELPER vector add_pairs(vector low, vector high)
{
    pair dealt = Q6_W_vdeal_VVR(high, low, -4);
    return Q6_Vw_vadd_VwVw(Q6_V_lo_W(dealt), Q6_V_hi_W(dealt));
}

/* Adds 128 bytes of each row to its eight partial sums, or starts those if `kept` is zero. */
HELPER void sum_rows(vector *restrict partials, const char *restrict a, int32_t m, int32_t stride,
                     int32_t bytes, vector kept, bool is_aligned)
{
    vector weights = Q6_V_vand_QV(Q6_Q_vsetq2_R(bytes), splat(0x80808080));
    ROLLED_FOR (uint32_t group = 0; group < (uint32_t)(m + ROWS - 1) / ROWS; group++) {
        vector sums[ROWS];
        UNROLLED_FOR (int i = 0; i < ROWS; i++) {
            const char *row = a + least((int32_t)group * ROWS + i, m - 1) * stride;
            vector elements = is_aligned ? *(const vector *)row : load_bytes(row, bytes);
            sums[i] = Q6_Vw_vrmpy_VbVb(elements, weights);
        }
        vector four = add_pairs(add_pairs(sums[0], sums[1]), add_pairs(sums[2], sums[3]));
        partials[group] = add(four, Q6_V_vand_VV(partials[group], kept));
    }
}

/* Leaves in word i of `offsets` what row i starts from. */
static __attribute__((noinline)) void find_offsets(vector *restrict offsets, const char *restrict a,
                                                   int32_t m, int32_t k, int32_t stride)
{
    __builtin_assume(m > 0 && k > 0);
    ROLLED_FOR (int32_t done = 0; done < k; done += LINE) {
        vector kept = splat(done ? ~0U : 0);
        if (rows_are_lines(a, stride))
            sum_rows(offsets, a + done, m, stride, least(k - done, LINE), kept, true);
        else
            sum_rows(offsets, a + done, m, stride, least(k - done, LINE), kept, false);
    }
    ROLLED_FOR (int32_t i = 0; i < (m + LINE_WORDS - 1) / LINE_WORDS; i++) {
        const vector *from = offsets + 8 * i;
        offsets[i] = add_pairs(add_pairs(add_pairs(from[0], from[1]), add_pairs(from[2], from[3])),
                               add_pairs(add_pairs(from[4], from[5]), add_pairs(from[6], from[7])));
    }
}

HELPER void pack_rows(vector *restrict packed, const vector *rows)
{
    pair first = Q6_W_vshuff_VVR(rows[1], rows[0], -1),
         last = Q6_W_vshuff_VVR(rows[3], rows[2], -1);
    pair low = Q6_W_vshuff_VVR(Q6_V_lo_W(last), Q6_V_lo_W(first), -2);
    pair high = Q6_W_vshuff_VVR(Q6_V_hi_W(last), Q6_V_hi_W(first), -2);
    packed[0] = Q6_V_lo_W(low);
    packed[1] = Q6_V_hi_W(low);
    packed[2] = Q6_V_lo_W(high);
    packed[3] = Q6_V_hi_W(high);
}

/* Up to 128 columns of b. The rows that fill the last step are zero. */
static __attribute__((noinline)) void pack_panel(vector *restrict packed, const char *restrict b,
                                                 int32_t k, int32_t columns, int32_t stride)
{
    vector rows[4], bias = splat(0x80808080);
    uint32_t groups = (uint32_t)k / 4, all_groups = TRIHEX_ROUND_UP((uint32_t)k, STEP) / 4;
    if (rows_are_lines(b, stride))
        ROLLED_FOR (uint32_t group = 0; group < groups; group++) {
            UNROLLED_FOR (int i = 0; i < 4; i++, b += stride)
                rows[i] = Q6_V_vxor_VV(*(const vector *)b, bias);
            pack_rows(packed + 4 * group, rows);
        }
    else
        ROLLED_FOR (uint32_t group = 0; group < groups; group++) {
            UNROLLED_FOR (int i = 0; i < 4; i++, b += stride)
                rows[i] = Q6_V_vxor_VV(load_bytes(b, columns), bias);
            pack_rows(packed + 4 * group, rows);
        }
    ROLLED_FOR (uint32_t group = groups; group < all_groups; group++) {
        vector *last = packed + 4 * group;
        ROLLED_FOR (int32_t i = 0; i < 4; i++, b += stride)
            last[i] = 4 * (int32_t)group + i < k ? Q6_V_vxor_VV(load_bytes(b, columns), bias)
                                                 : Q6_V_vzero();
        pack_rows(last, (vector[]){last[0], last[1], last[2], last[3]});
    }
}

/* Blocks of four rows. A step is the distance from a row to the next. */
struct blocks {
    char *out;
    const char *a;
    ptrdiff_t to_addend;
    bool has_addend;
    const vector *packed;
    const int32_t *offsets;
    uint32_t count, steps;
    int32_t out_steps[ROWS], a_steps[ROWS];
};

/* Rows may repeat, so every addend is read before any sum is written. */
HELPER void multiply_blocks(const struct blocks *restrict blocks, int width)
{
    const char *a = blocks->a;
    char *out = blocks->out;
    const int32_t *offsets = blocks->offsets;
    __builtin_assume(blocks->count > 0 && blocks->steps > 0);
    ROLLED_FOR (uint32_t block = 0; block < blocks->count; block++) {
        vector sums[ROWS][PANEL_VECTORS];
        const uint64_t *rows[ROWS];
        UNROLLED_FOR (int i = 0; i < ROWS; i++) {
            rows[i] = (const uint64_t *)a;
            a += blocks->a_steps[i];
            UNROLLED_FOR (int j = 0; j < width; j++)
                sums[i][j] = splat((uint32_t)*offsets);
            offsets++;
        }
        const vector *b = blocks->packed;
        ROLLED_FOR (uint32_t step = 0; step < blocks->steps; step++, b += 2 * PANEL_VECTORS)
            UNROLLED_FOR (int i = 0; i < ROWS; i++) {
                uint64_t bytes = rows[i][step];
                UNROLLED_FOR (int j = 0; j < width; j++) {
                    sums[i][j] = Q6_Vw_vrmpyacc_VwVubRb(sums[i][j], b[j], (int)bytes);
                    sums[i][j] = Q6_Vw_vrmpyacc_VwVubRb(sums[i][j], b[PANEL_VECTORS + j],
                                                        (int)(bytes >> 32));
                }
            }
        if (blocks->has_addend) {
            const char *addend = out + blocks->to_addend;
            UNROLLED_FOR (int i = 0; i < ROWS; addend += blocks->out_steps[i++])
                UNROLLED_FOR (int j = 0; j < width; j++)
                    sums[i][j] = add(sums[i][j], ((const vector *)addend)[j]);
        }
        UNROLLED_FOR (int i = 0; i < ROWS; out += blocks->out_steps[i++])
            UNROLLED_FOR (int j = 0; j < width; j++)
                ((vector *)out)[j] = sums[i][j];
    }
}

static __attribute__((noinline)) void multiply_32(const struct blocks *restrict blocks)
{
    multiply_blocks(blocks, 1);
}

static __attribute__((noinline)) void multiply_64(const struct blocks *restrict blocks)
{
    multiply_blocks(blocks, 2);
}

static __attribute__((noinline)) void multiply_128(const struct blocks *restrict blocks)
{
    multiply_blocks(blocks, 4);
}

HELPER void multiply_panel(struct blocks *blocks, int32_t vectors)
{
    if (vectors == PANEL_VECTORS) {
        multiply_128(blocks);
        return;
    }
    if (vectors & 2) {
        multiply_64(blocks);
        blocks->out += 2 * LINE;
        blocks->packed += 2;
    }
    if (vectors & 1)
        multiply_32(blocks);
}

void trihex_dot_i8(void *out, const void *addend, const void *a, const void *b, int32_t m,
                   int32_t n, int32_t k, int32_t out_stride, int32_t a_stride, int32_t b_stride,
                   void *work)
{
    if (k == 0) {
        copy_addend(out, addend, m, n, out_stride);
        return;
    }
    vector *packed = (vector *)work + TRIHEX_ROUND_UP((uint32_t)m, LINE_WORDS) / ROWS;
    find_offsets(work, a, m, k, a_stride);
    struct blocks blocks;
    blocks.to_addend = (ptrdiff_t)((uintptr_t)addend - (uintptr_t)out);
    blocks.has_addend = addend;
    blocks.steps = (uint32_t)(k + STEP - 1) / STEP;
    ROLLED_FOR (int32_t column = 0; column < n; column += LINE) {
        int32_t columns = least(n - column, LINE);
        pack_panel(packed, (const char *)b + column, k, columns, b_stride);
        /* The whole blocks, and then a ragged one, which repeats its last row. */
        ROLLED_FOR (int32_t row = 0; row < m; row += ROWS * (int32_t)blocks.count) {
            blocks.out = (char *)out + row * out_stride + 4 * column;
            blocks.a = (const char *)a + row * a_stride;
            blocks.packed = packed;
            blocks.offsets = (const int32_t *)work + row;
            blocks.count = m - row < ROWS ? 1 : (uint32_t)(m - row) / ROWS;
            UNROLLED_FOR (int i = 0; i < ROWS; i++) {
                blocks.out_steps[i] = row + i + 1 < m ? out_stride : 0;
                blocks.a_steps[i] = row + i + 1 < m ? a_stride : 0;
            }
            multiply_panel(&blocks, (columns + LINE_WORDS - 1) / LINE_WORDS);
        }
    }
}
