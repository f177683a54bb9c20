/* Register-blocked routines that generated code calls. Strides are in bytes. The host compiler
 * includes this file too, for the size of the work area. */
#ifndef TRIHEX_TILE_H
#define TRIHEX_TILE_H

#include <stdint.h>

#define TRIHEX_ROUND_UP(x, unit) (((x) + (unit) - 1) / (unit) * (unit))

/* A tile of 32-bit elements whose rows are whole register pairs. */
#define TRIHEX_WIDE_TILE_BYTES(rows, columns) ((rows) * TRIHEX_ROUND_UP(columns, 64) * 4)

/* Bytes: the sums of a's rows, then b repacked. Floats: the unconverted sums, then for 16-bit types
 * both operands widened. Always a multiple of 128. */
#define TRIHEX_DOT_WORK_BYTES(m, n, k, element_bytes)                                              \
    ((element_bytes) == 1   ? ((m) + 2) * 128 + TRIHEX_ROUND_UP(k, 8) * TRIHEX_ROUND_UP(n, 64)     \
     : (element_bytes) == 2 ? TRIHEX_WIDE_TILE_BYTES(m, n) + TRIHEX_WIDE_TILE_BYTES(m, k) +        \
                                  TRIHEX_WIDE_TILE_BYTES(k, n)                                     \
                            : TRIHEX_WIDE_TILE_BYTES(m, n))

/* out[m][n] = addend + a[m][k] * b[k][n], for m, n >= 1 and k >= 0.
 *
 * Every row starts on a 128-byte line and is padded to whole lines with anything; out's padding may
 * be overwritten. `addend` is NULL for zero, or else laid out like `out`, and may be `out`. `work`
 * is 128-byte aligned and holds TRIHEX_DOT_WORK_BYTES. */
typedef void trihex_dot(void *out, const void *addend, const void *a, const void *b, int32_t m,
                        int32_t n, int32_t k, int32_t out_stride, int32_t a_stride,
                        int32_t b_stride, void *work);

/* To f32, on v68 and later. Sums are kept in qf32, and subnormal results become zero. Operands that
 * hold infinity or NaN, or could overflow, are multiplied on the scalar unit. */
trihex_dot trihex_dot_f32, trihex_dot_f16, trihex_dot_bf16;

/* The same, but infinity, NaN and overflow in the products are the caller's risk. */
trihex_dot trihex_dot_f32_fast, trihex_dot_f16_fast, trihex_dot_bf16_fast;

/* Signed bytes to i32, wrapping. */
trihex_dot trihex_dot_i8;

/* out[c][r] = in[r][c], for elements of 1, 2 or 4 bytes at their natural alignment. The two must not
 * overlap. Only lines that hold live bytes are touched, and only live bytes are written. */
typedef void trihex_transpose(void *out, const void *in, int32_t rows, int32_t columns,
                              int32_t out_stride, int32_t in_stride);

trihex_transpose trihex_transpose_1, trihex_transpose_2, trihex_transpose_4;

#endif
