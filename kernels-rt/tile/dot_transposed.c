/* Float dots of a few rows with a b that is stored as [n][k], as keys and a linear layer's weights
 * are. k is on the lanes, so each result starts as a vector of partial sums. A tree then adds up 32
 * such vectors into one, which costs a third of what transposing b would. */
#include "kernels-rt/tile/few_rows.h"

#if __HVX_ARCH__ >= 68

enum { AT_ONCE = 4, PARTS = LINE_WORDS / AT_ONCE }; /* columns, and such groups in a vector */

/* A line of b meets a strip of `a`: one vector of f32, or two for the even and odd of 64. */
HELPER int vectors_of(enum element type)
{
    return type == F32 ? 1 : 2;
}

/* Lays `a` out as [strips][rows][vectors], with zeros past k; as qf32 for a b that widens to that.
 */
HELPER void spread_rows(vector *restrict out, const struct dot *dot, enum element type)
{
    int32_t last = (int32_t)((uint32_t)(dot->k - 1) / LINE_WORDS);
    ROLLED_FOR (int32_t line = 0; line <= last; line += vectors_of(type))
        ROLLED_FOR (int32_t row = 0; row < dot->m; row++) {
            const vector *lines = (const vector *)(dot->a + row * dot->a_stride);
            vector x[2];
            UNROLLED_FOR (int i = 0; i < vectors_of(type); i++) {
                x[i] = line + i <= last ? lines[least(line + i, last)] : Q6_V_vzero();
                x[i] = Q6_V_vand_QV(Q6_Q_vsetq2_R(line + i == last ? 4 * dot->k : 0), x[i]);
            }
            if (type != F32) {
                pair dealt = Q6_W_vdeal_VVR(x[1], x[0], -4);
                x[0] = Q6_V_lo_W(dealt);
                x[1] = Q6_V_hi_W(dealt);
            }
            UNROLLED_FOR (int i = 0; i < vectors_of(type); i++)
                *out++ = type == F16 ? Q6_Vqf32_vadd_VsfVsf(x[i], Q6_V_vzero()) : x[i];
        }
}

HELPER vector plus(vector x, vector y)
{
    return Q6_Vqf32_vadd_Vqf32Vqf32(x, y);
}

HELPER vector times_strip(vector line, const vector *a, enum element type)
{
    if (type == F32)
        return Q6_Vqf32_vmpy_VsfVsf(line, a[0]);
    if (type == BF16)
        return plus(Q6_Vqf32_vmpy_VsfVsf(Q6_Vh_vshuffe_VhVh(line, Q6_V_vzero()), a[0]),
                    Q6_Vqf32_vmpy_VsfVsf(keep_bits(line, 0xffff0000), a[1]));
    pair wide = Q6_Wqf32_vmpy_VhfVhf(line, splat(0x3c003c00));
    return plus(Q6_Vqf32_vmpy_Vqf32Vqf32(Q6_V_lo_W(wide), a[0]),
                Q6_Vqf32_vmpy_Vqf32Vqf32(Q6_V_hi_W(wide), a[1]));
}

/* Adds lanes that are `bytes` apart. Of each two such lanes, x gets the first and y the second. */
HELPER vector joined(vector x, vector y, int bytes)
{
    pair swapped = Q6_W_vshuff_VVR(y, x, bytes);
    return plus(Q6_V_lo_W(swapped), Q6_V_hi_W(swapped));
}

struct columns {
    const vector *a;
    const char *b, *last; /* the next column, and the last one */
    int32_t b_stride, whole_lines;
    mask live; /* of the last line */
    struct maxima most;
};

/* The next four columns, each in every fourth lane. Those past the end repeat the last. */
HELPER void multiply_group(struct columns *c, vector *restrict parts, int rows, enum element type)
{
    const vector *b[AT_ONCE], *a = c->a + c->whole_lines * rows * vectors_of(type);
    vector sums[MOST_ROWS][AT_ONCE];
    UNROLLED_FOR (int j = 0; j < AT_ONCE; j++) {
        b[j] = (const vector *)c->b;
        c->b = c->b == c->last ? c->b : c->b + c->b_stride;
        vector line = Q6_V_vand_QV(c->live, b[j][c->whole_lines]);
        note_maxima(&c->most, line);
        UNROLLED_FOR (int i = 0; i < rows; i++)
            sums[i][j] = times_strip(line, a + i * vectors_of(type), type);
    }
    a = c->a;
    ROLLED_FOR (int32_t at = 0; at < c->whole_lines; at++, a += rows * vectors_of(type))
        UNROLLED_FOR (int j = 0; j < AT_ONCE; j++) {
            /* Else LLVM starts all columns at once and spills, which an extended qfloat forbids. */
            if (HAS_EXTENDED_QFLOAT && rows == MOST_ROWS && j == AT_ONCE / 2)
                __asm__ volatile("" ::: "memory");
            note_maxima(&c->most, b[j][at]);
            UNROLLED_FOR (int i = 0; i < rows; i++)
                sums[i][j] =
                    plus(sums[i][j], times_strip(b[j][at], a + i * vectors_of(type), type));
        }
    UNROLLED_FOR (int i = 0; i < rows; i++)
        parts[i * PARTS] =
            joined(joined(sums[i][0], sums[i][1], 4), joined(sums[i][2], sums[i][3], 4), 8);
}

HELPER vector finished(const vector *parts)
{
    vector x[PARTS];
    UNROLLED_FOR (int i = 0; i < PARTS; i++)
        x[i] = parts[i];
    UNROLLED_FOR (int count = PARTS / 2; count > 0; count /= 2)
        UNROLLED_FOR (int i = 0; i < count; i++)
            x[i] = joined(x[2 * i], x[2 * i + 1], LINE / 2 / count);
    return flushed(x[0]);
}

/* Columns of one line get a loop of their own, in which `a` stays in registers. */
HELPER void multiply_groups(struct columns *c, vector *restrict parts, int32_t groups, int rows,
                            enum element type)
{
    __builtin_assume(groups > 0);
    if (c->whole_lines == 0)
        ROLLED_FOR (int32_t group = 0; group < groups; group++)
            multiply_group(c, parts + group, rows, type);
    else
        ROLLED_FOR (int32_t group = 0; group < groups; group++)
            multiply_group(c, parts + group, rows, type);
}

HELPER vector multiply_all(struct dot dot, vector *restrict work, struct types types)
{
    vector *a = work + MOST_ROWS * PARTS;
    spread_rows(a, &dot, types.b);
    int32_t bytes = dot.k * size_of(types.b);
    struct columns c = {a,
                        dot.b,
                        dot.b + (dot.n - 1) * dot.b_stride,
                        dot.b_stride,
                        (int32_t)((uint32_t)(bytes - 1) / LINE),
                        Q6_Q_vsetq2_R(bytes),
                        {0}};
    ROLLED_FOR (int32_t left = dot.n; left > 0; left -= LINE_WORDS, dot.out += LINE) {
        int32_t groups = (int32_t)((uint32_t)(least(left, LINE_WORDS) + AT_ONCE - 1) / AT_ONCE);
        UNROLLED_FOR (int rows = 1; rows <= MOST_ROWS; rows++)
            if (dot.m == rows)
                multiply_groups(&c, work, groups, rows, types.b);
        ROLLED_FOR (int32_t row = 0; row < dot.m; row++)
            *(vector *)(dot.out + row * dot.out_stride) = finished(work + row * PARTS);
    }
    return flag_unsafe(c.most, types.b, LINE);
}

FEW_ROWS_DOT(trihex_dot_f32_transposed_f32, multiply_all, F32, F32, true)
FEW_ROWS_DOT(trihex_dot_f32_transposed_f16, multiply_all, F32, F16, true)
FEW_ROWS_DOT(trihex_dot_f32_transposed_bf16, multiply_all, F32, BF16, true)

#endif
