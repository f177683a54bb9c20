/* The dots of a few rows, for any input. */
#include "kernels-rt/tile/few_rows.h"

#if __HVX_ARCH__ >= 68

HELPER float element(const char *row, int32_t index, enum element type)
{
    return type == F32   ? ((const float *)row)[index]
           : type == F16 ? (float)((const _Float16 *)row)[index]
                         : float_of((uint32_t)((const uint16_t *)row)[index] << 16);
}

static __attribute__((noinline)) void multiply_scalars(const struct dot *dot, struct types types)
{
    ROLLED_FOR (int32_t row = 0; row < dot->m; row++)
        ROLLED_FOR (int32_t column = 0; column < dot->n; column++) {
            float sum = dot->addend ? element(dot->addend + row * dot->out_stride, column, F32) : 0;
            ROLLED_FOR (int32_t i = 0; i < dot->k; i++)
                sum += element(dot->a + row * dot->a_stride, i, types.a) *
                       element(dot->b + (types.is_transposed ? column : i) * dot->b_stride,
                               types.is_transposed ? i : column, types.b);
            ((float *)(dot->out + row * dot->out_stride))[column] = sum;
        }
}

HELPER vector flag_unsafe_rows(const struct dot *dot, enum element type)
{
    uint32_t bytes = (uint32_t)(dot->k * size_of(type)), last = (bytes - 1) / LINE;
    struct maxima most = {0};
    ROLLED_FOR (int32_t row = 0; row < dot->m; row++) {
        const vector *lines = (const vector *)(dot->a + row * dot->a_stride);
        note_maxima(&most, Q6_V_vand_QV(Q6_Q_vsetq2_R((int)bytes), lines[last]));
        ROLLED_FOR (uint32_t i = 0; i < last; i++)
            note_maxima(&most, lines[i]);
    }
    return flag_unsafe(most, type, LINE);
}

HELPER vector multiply_in_parts(struct dot *dot, void *work, trihex_row_products *multiply)
{
    int32_t m = dot->m, rest = m > MOST_ROWS ? m / 2 : 0;
    if (rest) {
        struct dot last = *dot;
        last.m = rest;
        last.a += (m - rest) * dot->a_stride;
        last.out += (m - rest) * dot->out_stride;
        multiply(&last, work);
    }
    dot->m -= rest;
    vector flags = multiply(dot, work);
    dot->m = m;
    return flags;
}

/* With an addend, which may be `out`, the sums wait in `work` until they are known to be good. */
void trihex_multiply_few_rows(struct dot *dot, char *work, trihex_row_products *multiply,
                              struct types types)
{
    if (dot->k == 0) {
        copy_addend(dot->out, dot->addend, dot->m, dot->n, dot->out_stride);
        return;
    }
    char *out = dot->out;
    int32_t out_stride = dot->out_stride;
    int32_t row_bytes = (int32_t)(4 * TRIHEX_ROUND_UP((uint32_t)dot->n, LINE_WORDS));
    if (dot->addend) {
        dot->out = work;
        dot->out_stride = row_bytes;
    }
    vector flags = multiply_in_parts(dot, work + TRIHEX_FEW_ROWS * row_bytes, multiply);
    dot->out = out;
    dot->out_stride = out_stride;
    if (or_of_words(Q6_V_vor_VV(flags, flag_unsafe_rows(dot, types.a)))) {
        multiply_scalars(dot, types);
        return;
    }
    ROLLED_FOR (int32_t row = 0; row < dot->m && dot->addend; row++)
        ROLLED_FOR (int32_t at = row * dot->out_stride, end = at + row_bytes; at < end;
                    at += LINE, work += LINE)
            *(vector *)(dot->out + at) =
                add_to_any(*(const vector *)(dot->addend + at), *(const vector *)work);
}

#endif
