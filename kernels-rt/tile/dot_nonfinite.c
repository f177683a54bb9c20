/* Float dots for any input. qfloat has no infinity or NaN, so one scan of the operands decides
 * whether they can come up. From v79 on it has them, but a product may still overflow f32 unseen.
 */
#include "kernels-rt/tile/dot.h"

#if __HVX_ARCH__ >= 68

enum risk { RISKY_OPERAND = 1, RISKY_ADDEND = 2 };

/* The largest magnitude in each lane, as the high 16 bits of an element. It is that of the largest
 * element taken as signed or as unsigned, which needs only one packet for a row. */
HELPER vector largest(const char *first, int32_t rows, int32_t columns, int32_t stride, int size)
{
    int32_t start = place_in_line(first), end = start + columns * size;
    vector most = Q6_V_vzero(), magnitude = splat(size == 4 ? 0x7fff0000 : 0x7fff7fff);
    ROLLED_FOR (int32_t offset = 0; offset < end; offset += LINE) {
        vector as_signed = Q6_V_vzero(), as_unsigned = Q6_V_vzero();
        const char *line = first - start + offset;
        ROLLED_FOR (int32_t row = 0; row < rows; row++, line += stride) {
            as_signed = Q6_Vh_vmax_VhVh(as_signed, *(const vector *)line);
            as_unsigned = Q6_Vuh_vmax_VuhVuh(as_unsigned, *(const vector *)line);
        }
        vector either = Q6_Vuh_vmax_VuhVuh(as_signed, Q6_V_vand_VV(as_unsigned, magnitude));
        most =
            Q6_Vuh_vmax_VuhVuh(most, Q6_V_vand_VV(either, within(magnitude, offset, start, end)));
    }
    return most;
}

HELPER vector flag_above(vector magnitudes, int limit, enum risk risk)
{
    return Q6_V_vand_QV(Q6_Q_vcmp_gt_VuhVuh(magnitudes, Q6_Vh_vsplat_R(limit)),
                        Q6_Vh_vsplat_R(risk));
}

HELPER int find_risks(const struct dot *dot, int size)
{
    vector operands = Q6_Vuh_vmax_VuhVuh(largest(dot->a, dot->m, dot->k, dot->a_stride, size),
                                         largest(dot->b, dot->k, dot->n, dot->b_stride, size));
    vector risks = flag_above(operands, size == 4 ? SAFE_F32 : SAFE_F16, RISKY_OPERAND);
    if (dot->addend && !HAS_EXTENDED_QFLOAT) {
        vector addends = largest(dot->addend, dot->m, dot->n, dot->out_stride, 4);
        risks = Q6_V_vor_VV(risks, flag_above(addends, SAFE_ADDEND, RISKY_ADDEND));
    }
    int word = or_of_words(risks);
    return (word | word >> 16) & (RISKY_OPERAND | RISKY_ADDEND);
}

bool trihex_are_safe_factors(const void *first, int32_t rows, int32_t columns, int32_t stride)
{
    return !or_of_words(
        flag_above(largest(first, rows, columns, stride, 4), SAFE_F32, RISKY_OPERAND));
}

HELPER float element(const char *row, int32_t index, int size)
{
    return size == 4 ? ((const float *)row)[index] : (float)((const _Float16 *)row)[index];
}

HELPER void multiply_scalars(const struct dot *dot, int size)
{
    ROLLED_FOR (int32_t row = 0; row < dot->m; row++) {
        float *out = (float *)(dot->out + row * dot->out_stride);
        ROLLED_FOR (int32_t column = 0; column < dot->n; column++) {
            float sum = dot->addend ? element(dot->addend + row * dot->out_stride, column, 4) : 0;
            ROLLED_FOR (int32_t i = 0; i < dot->k; i++)
                sum += element(dot->a + row * dot->a_stride, i, size) *
                       element(dot->b + i * dot->b_stride, column, size);
            out[column] = sum;
        }
    }
}

/* An addend that holds -inf is a mask, which is ordinary input and stays on HVX. */
HELPER void multiply_then_add(const struct dot *dot, trihex_dot *multiply, char *work)
{
    vector *sums = (vector *)(work + TRIHEX_DOT_FAST_WORK_BYTES(dot->k));
    int32_t lines = (dot->n + LINE_WORDS - 1) / LINE_WORDS;
    ROLLED_FOR (int32_t first = 0; first < dot->m; first += TRIHEX_DOT_WORK_ROWS) {
        int32_t rows = least(dot->m - first, TRIHEX_DOT_WORK_ROWS);
        multiply(sums, NULL, dot->a + first * dot->a_stride, dot->b, rows, dot->n, dot->k,
                 lines * LINE, dot->a_stride, dot->b_stride, work);
        ROLLED_FOR (int32_t line = 0; line < lines; line++) {
            int32_t at = first * dot->out_stride + line * LINE;
            ROLLED_FOR (int32_t row = 0; row < rows; row++, at += dot->out_stride)
                *(vector *)(dot->out + at) =
                    add_to_any(*(const vector *)(dot->addend + at), sums[row * lines + line]);
        }
    }
}

HELPER void multiply_nonfinite(struct dot dot, trihex_dot *multiply, void *work, int size)
{
    int risks = dot.k > 0 ? find_risks(&dot, size) : 0;
    if (risks & RISKY_OPERAND)
        multiply_scalars(&dot, size);
    else if (risks)
        multiply_then_add(&dot, multiply, work);
    else
        multiply(dot.out, dot.addend, dot.a, dot.b, dot.m, dot.n, dot.k, dot.out_stride,
                 dot.a_stride, dot.b_stride, work);
}

void trihex_dot_f32(void *out, const void *addend, const void *a, const void *b, int32_t m,
                    int32_t n, int32_t k, int32_t out_stride, int32_t a_stride, int32_t b_stride,
                    void *work)
{
    multiply_nonfinite((struct dot){out, addend, a, b, m, n, k, out_stride, a_stride, b_stride},
                       trihex_dot_f32_fast, work, 4);
}

void trihex_dot_f16(void *out, const void *addend, const void *a, const void *b, int32_t m,
                    int32_t n, int32_t k, int32_t out_stride, int32_t a_stride, int32_t b_stride,
                    void *work)
{
    multiply_nonfinite((struct dot){out, addend, a, b, m, n, k, out_stride, a_stride, b_stride},
                       trihex_dot_f16_fast, work, 2);
}

#endif
