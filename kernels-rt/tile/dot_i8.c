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

/* Sums 128 bytes of each row of a group, and leaves two rows in each of `halves`. */
HELPER void sum_group(vector *halves, const char *a, int32_t first, int32_t m, int32_t stride,
                      int32_t bytes, bool is_aligned)
{
    vector sums[ROWS], weights = Q6_V_vand_QV(Q6_Q_vsetq2_R(bytes), splat(0x80808080));
    UNROLLED_FOR (int i = 0; i < ROWS; i++) {
        const char *row = a + least(first + i, m - 1) * stride;
        vector elements = is_aligned ? *(const vector *)row : load_bytes(row, bytes);
        sums[i] = Q6_Vw_vrmpy_VbVb(elements, weights);
    }
    halves[0] = add_pairs(sums[0], sums[1]);
    halves[1] = add_pairs(sums[2], sums[3]);
}

/* Adds 128 bytes of each row to its eight partial sums, or starts those if `kept` is zero. A group
 * is finished while the next is loaded. */
HELPER void sum_rows(vector *restrict partials, const char *restrict a, int32_t m, int32_t stride,
                     int32_t bytes, vector kept, bool is_aligned)
{
    vector halves[2];
    sum_group(halves, a, 0, m, stride, bytes, is_aligned);
    ROLLED_FOR (uint32_t group = 1; group < (uint32_t)(m + ROWS - 1) / ROWS; group++, partials++) {
        vector sums = add(add_pairs(halves[0], halves[1]), Q6_V_vand_VV(*partials, kept));
        sum_group(halves, a, (int32_t)group * ROWS, m, stride, bytes, is_aligned);
        *partials = sums;
    }
    *partials = add(add_pairs(halves[0], halves[1]), Q6_V_vand_VV(*partials, kept));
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

/* Four rows, with the bytes of each two interleaved. */
struct group {
    pair first, last;
};

HELPER struct group interleave_bytes(const vector *rows)
{
    return (struct group){Q6_W_vshuff_VVR(rows[1], rows[0], -1),
                          Q6_W_vshuff_VVR(rows[3], rows[2], -1)};
}

HELPER void store_group(vector *restrict packed, struct group group)
{
    pair low = Q6_W_vshuff_VVR(Q6_V_lo_W(group.last), Q6_V_lo_W(group.first), -2);
    pair high = Q6_W_vshuff_VVR(Q6_V_hi_W(group.last), Q6_V_hi_W(group.first), -2);
    packed[0] = Q6_V_lo_W(low);
    packed[1] = Q6_V_hi_W(low);
    packed[2] = Q6_V_lo_W(high);
    packed[3] = Q6_V_hi_W(high);
}

HELPER vector load_biased(const char *row, int32_t columns, bool is_aligned)
{
    return Q6_V_vxor_VV(is_aligned ? *(const vector *)row : load_bytes(row, columns),
                        splat(0x80808080));
}

/* A group is stored while the next is loaded. */
HELPER void pack_groups(vector *restrict packed, const char *restrict b, uint32_t groups,
                        int32_t columns, int32_t stride, bool is_aligned)
{
    vector rows[4];
    UNROLLED_FOR (int i = 0; i < 4; i++, b += stride)
        rows[i] = load_biased(b, columns, is_aligned);
    ROLLED_FOR (uint32_t group = 1; group < groups; group++, packed += 4) {
        struct group loaded = interleave_bytes(rows);
        UNROLLED_FOR (int i = 0; i < 4; i++, b += stride)
            rows[i] = load_biased(b, columns, is_aligned);
        store_group(packed, loaded);
    }
    store_group(packed, interleave_bytes(rows));
}

/* Up to 128 columns of b. The rows that fill the last step are zero. */
static __attribute__((noinline)) void pack_panel(vector *restrict packed, const char *restrict b,
                                                 int32_t k, int32_t columns, int32_t stride)
{
    uint32_t groups = (uint32_t)k / 4, all_groups = TRIHEX_ROUND_UP((uint32_t)k, STEP) / 4;
    if (groups > 0 && rows_are_lines(b, stride))
        pack_groups(packed, b, groups, columns, stride, true);
    else if (groups > 0)
        pack_groups(packed, b, groups, columns, stride, false);
    b += 4 * (int32_t)groups * stride;
    ROLLED_FOR (uint32_t group = groups; group < all_groups; group++) {
        vector *last = packed + 4 * group;
        ROLLED_FOR (int32_t i = 0; i < 4; i++, b += stride)
            last[i] = 4 * (int32_t)group + i < k ? load_biased(b, columns, false) : Q6_V_vzero();
        store_group(last, interleave_bytes(last));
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

/* What a step starts with: eight bytes of each row of a, and the first four rows of b. */
struct step {
    uint64_t bytes[ROWS];
    vector columns[PANEL_VECTORS];
};

/* Unless it is the last, a step loads for the next one, so that no packet waits for a load. */
HELPER void multiply_step(vector sums[ROWS][PANEL_VECTORS], struct step *step,
                          const uint64_t *rows[ROWS], const vector *b, int width, bool is_last)
{
    UNROLLED_FOR (int i = 0; i < ROWS; i++)
        UNROLLED_FOR (int j = 0; j < width; j++)
            sums[i][j] = Q6_Vw_vrmpyacc_VwVubRb(sums[i][j], step->columns[j], (int)step->bytes[i]);
    UNROLLED_FOR (int i = 0; i < ROWS; i++) {
        UNROLLED_FOR (int j = 0; j < width; j++)
            sums[i][j] = Q6_Vw_vrmpyacc_VwVubRb(sums[i][j], b[PANEL_VECTORS + j],
                                                (int)(step->bytes[i] >> 32));
        if (!is_last)
            step->bytes[i] = *rows[i]++;
    }
    UNROLLED_FOR (int j = 0; j < width && !is_last; j++)
        step->columns[j] = b[2 * PANEL_VECTORS + j];
}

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
        struct step step;
        UNROLLED_FOR (int i = 0; i < ROWS; i++)
            step.bytes[i] = *rows[i]++;
        UNROLLED_FOR (int j = 0; j < width; j++)
            step.columns[j] = b[j];
        ROLLED_FOR (uint32_t i = 1; i < blocks->steps; i++, b += 2 * PANEL_VECTORS)
            multiply_step(sums, &step, rows, b, width, false);
        multiply_step(sums, &step, rows, b, width, true);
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
