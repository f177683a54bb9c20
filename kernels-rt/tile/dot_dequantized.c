/* The slow path of a quantized dot, for infinity, NaN, extreme magnitudes and sums of integers. It
 * dequantizes a small block at a time, and leaves the rest to the float dots. */
#include "kernels-rt/tile/quantized.h"

#if __HVX_ARCH__ >= 68

#include "kernels-rt/math/convert.h"

/* Weights of 32 columns at one k. */
struct weight_row {
    const uint32_t *words;
    const float *scales, *biases;
    int32_t shift;
};

HELPER struct weight_row weight_row(const struct quantized_dot *dot, int32_t k, int32_t group,
                                    int32_t panel)
{
    int32_t bit = k * dot->bits;
    return (struct weight_row){
        (const uint32_t *)(dot->codes + panel * dot->panel_stride + (bit >> 5) * dot->line_stride),
        (const float *)(dot->scales + group * dot->scale_stride + panel * LINE),
        dot->biases ? (const float *)(dot->biases + group * dot->bias_stride + panel * LINE) : NULL,
        bit & 31};
}

/* The last bit is cleared, so a product of up to 22 bits is exact. */
HELPER vector dequantize_line(struct weight_row row, int32_t bits, int32_t shift)
{
    vector codes = Q6_Vuw_vlsr_VuwR(*(const vector *)row.words, row.shift);
    codes = subtract(keep_bits(codes, (1U << bits) - 1), splat(1U << (bits - 1)));
    return keep_bits(
        multiply_floats(to_float(Q6_Vw_vasr_VwR(codes, shift), 0), *(const vector *)row.scales),
        ~1U);
}

HELPER void dequantize_scalars(float *out, struct weight_row row, int32_t bits, int32_t shift)
{
    ROLLED_FOR (int32_t i = 0; i < LINE_WORDS; i++) {
        int32_t code = (int32_t)(row.words[i] >> row.shift & ((1U << bits) - 1));
        out[i] = (float)((code - (1 << (bits - 1))) >> shift) * row.scales[i];
        if (row.biases)
            out[i] += row.biases[i];
    }
}

/* It has a frame of its own, which is gone before the float dot needs the stack. */
static __attribute__((noinline)) void dequantize(vector *block, const struct quantized_dot *dot,
                                                 int32_t first, int32_t rows, int32_t panel,
                                                 bool are_safe)
{
    int32_t group = 0;
    ROLLED_FOR (int32_t i = 0; i < rows; i++) {
        if (i % TRIHEX_QUANTIZED_STEP == 0)
            group = (int32_t)((uint32_t)(first + i) / (uint32_t)dot->group);
        struct weight_row row = weight_row(dot, first + i, group, panel);
        if (are_safe && !row.biases)
            block[i] = dequantize_line(row, dot->bits, dot->shift);
        else
            dequantize_scalars((float *)&block[i], row, dot->bits, dot->shift);
    }
}

void trihex_dot_dequantized(const struct quantized_dot *dot, bool are_safe, void *work)
{
    vector *block = work;
    ROLLED_FOR (int32_t panel = 0; panel * LINE_WORDS < dot->n; panel++) {
        char *out = dot->out + panel * LINE;
        const char *addend = dot->addend ? dot->addend + panel * LINE : NULL;
        ROLLED_FOR (int32_t first = 0; first < dot->k;
                    first += TRIHEX_DEQUANTIZED_ROWS, addend = out) {
            int32_t rows = least(dot->k - first, TRIHEX_DEQUANTIZED_ROWS);
            dequantize(block, dot, first, rows, panel, are_safe);
            trihex_dot_f32_checked(out, addend, dot->a + 4 * first, block, dot->m,
                                   least(dot->n - panel * LINE_WORDS, LINE_WORDS), rows,
                                   dot->out_stride, dot->a_stride, LINE,
                                   block + TRIHEX_DEQUANTIZED_ROWS);
        }
    }
}

#endif
