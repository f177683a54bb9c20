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

/* Leaves in word i of `offsets` what row i starts from. */
static void find_offsets(vector *restrict offsets, const char *restrict a, int32_t m, int32_t k,
                         int32_t stride)
{
    int32_t start = place_in_line(a), end = start + k, count = (m + ROWS - 1) / ROWS;
    ROLLED_FOR (int32_t offset = 0; offset < end; offset += LINE) {
        vector weights = within(splat(0x80808080), offset, start, end);
        vector kept = splat(offset ? ~0U : 0);
        const char *line = a - start + offset;
        ROLLED_FOR (int32_t group = 0; group < count; group++) {
            vector sums[ROWS];
            UNROLLED_FOR (int i = 0; i < ROWS; i++) {
                const char *row = line + least(group * ROWS + i, m - 1) * stride;
                sums[i] = Q6_Vw_vrmpy_VbVb(*(const vector *)row, weights);
            }
            vector four = add_pairs(add_pairs(sums[0], sums[1]), add_pairs(sums[2], sums[3]));
            offsets[group] = Q6_Vw_vadd_VwVw(four, Q6_V_vand_VV(offsets[group], kept));
        }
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
static void pack_panel(vector *restrict packed, const char *restrict b, int32_t k, int32_t columns,
                       int32_t stride)
{
    vector rows[4], bias = splat(0x80808080);
    int32_t row = 0, padded = TRIHEX_ROUND_UP(k, STEP);
    if (rows_are_lines(b, stride)) {
        ROLLED_FOR (; row + 4 <= k; row += 4) {
            UNROLLED_FOR (int i = 0; i < 4; i++, b += stride)
                rows[i] = Q6_V_vxor_VV(*(const vector *)b, bias);
            pack_rows(packed + row, rows);
        }
    }
    ROLLED_FOR (int32_t i = row; i < k; i++, b += stride)
        packed[i] = Q6_V_vxor_VV(load_bytes(b, columns), bias);
    ROLLED_FOR (int32_t i = k; i < padded; i++)
        packed[i] = Q6_V_vzero();
    ROLLED_FOR (; row < padded; row += 4) {
        UNROLLED_FOR (int i = 0; i < 4; i++)
            rows[i] = packed[row + i];
        pack_rows(packed + row, rows);
    }
}

struct panel {
    char *out;
    const char *addend, *a;
    const vector *packed;
    const int32_t *offsets;
    int32_t m, steps, out_stride, a_stride;
};

/* Rows past the end repeat the last one, so every addend is read before any sum is written. */
HELPER void multiply_block(const struct panel *panel, int32_t first, int width)
{
    vector sums[ROWS][PANEL_VECTORS];
    const uint64_t *a[ROWS];
    int32_t at[ROWS];
    UNROLLED_FOR (int i = 0; i < ROWS; i++) {
        int32_t row = least(first + i, panel->m - 1);
        a[i] = (const uint64_t *)(panel->a + row * panel->a_stride);
        at[i] = row * panel->out_stride;
        UNROLLED_FOR (int j = 0; j < width; j++)
            sums[i][j] = splat((uint32_t)panel->offsets[row]);
    }
    const vector *b = panel->packed;
    ROLLED_FOR (int32_t step = 0; step < panel->steps; step++, b += 2 * PANEL_VECTORS) {
        UNROLLED_FOR (int i = 0; i < ROWS; i++) {
            uint64_t bytes = a[i][step];
            UNROLLED_FOR (int j = 0; j < width; j++) {
                sums[i][j] = Q6_Vw_vrmpyacc_VwVubRb(sums[i][j], b[j], (int)bytes);
                sums[i][j] =
                    Q6_Vw_vrmpyacc_VwVubRb(sums[i][j], b[PANEL_VECTORS + j], (int)(bytes >> 32));
            }
        }
    }
    if (panel->addend) {
        UNROLLED_FOR (int i = 0; i < ROWS; i++)
            UNROLLED_FOR (int j = 0; j < width; j++)
                sums[i][j] =
                    Q6_Vw_vadd_VwVw(sums[i][j], ((const vector *)(panel->addend + at[i]))[j]);
    }
    UNROLLED_FOR (int i = 0; i < ROWS; i++)
        UNROLLED_FOR (int j = 0; j < width; j++)
            ((vector *)(panel->out + at[i]))[j] = sums[i][j];
}

HELPER void multiply_panel(struct panel *panel, int width)
{
    ROLLED_FOR (int32_t first = 0; first < panel->m; first += ROWS)
        multiply_block(panel, first, width);
    panel->out += width * LINE;
    panel->addend = panel->addend ? panel->addend + width * LINE : NULL;
    panel->packed += width;
}

void trihex_dot_i8(void *out, const void *addend, const void *a, const void *b, int32_t m,
                   int32_t n, int32_t k, int32_t out_stride, int32_t a_stride, int32_t b_stride,
                   void *work)
{
    vector *offsets = work, *packed = offsets + TRIHEX_ROUND_UP(m, LINE_WORDS) / ROWS;
    if (k > 0)
        find_offsets(offsets, a, m, k, a_stride);
    else
        ROLLED_FOR (vector *line = offsets; line < packed; line++)
            *line = Q6_V_vzero();
    struct panel panel = {out,        addend,  a, NULL, work, m, (k + STEP - 1) / STEP,
                          out_stride, a_stride};
    ROLLED_FOR (int32_t column = 0; column < n; column += LINE) {
        int32_t columns = least(n - column, LINE);
        int32_t vectors = (columns + LINE_WORDS - 1) / LINE_WORDS;
        pack_panel(packed, (const char *)b + column, k, columns, b_stride);
        panel.packed = packed;
        if (vectors & 4)
            multiply_panel(&panel, 4);
        if (vectors & 2)
            multiply_panel(&panel, 2);
        if (vectors & 1)
            multiply_panel(&panel, 1);
    }
}
