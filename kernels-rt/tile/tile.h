/* Register-blocked routines that generated code calls. Strides are in bytes. `work` is scratch
 * memory on a 128-byte line. No routine touches a line of an operand that holds no live byte. The
 * host compiler includes this file too. */
#ifndef TRIHEX_TILE_H
#define TRIHEX_TILE_H

#include <stdint.h>

#define TRIHEX_ROUND_UP(x, unit) (((x) + (unit) - 1) / (unit) * (unit))

/* out[m][n] = addend + a[m][k] * b[k][n], for m, n >= 1 and k >= 0.
 *
 * The rows of `out` start on lines, and the rest of their last line may be overwritten. `addend` is
 * NULL for zero, or else laid out like `out`, and may be `out`. b's rows start on lines,
 * and a's are whole lines apart. */
typedef void trihex_dot(void *out, const void *addend, const void *a, const void *b, int32_t m,
                        int32_t n, int32_t k, int32_t out_stride, int32_t a_stride,
                        int32_t b_stride, void *work);

/* To f32, on v68 and later. Sums are kept in qf32, and subnormal results become zero. Operands that
 * hold infinity or NaN, or could overflow, are multiplied on the scalar unit. */
trihex_dot trihex_dot_f32, trihex_dot_f16;
#define TRIHEX_DOT_WORK_ROWS 8
#define TRIHEX_DOT_WORK_BYTES(n, k)                                                                \
    (TRIHEX_DOT_FAST_WORK_BYTES(k) + TRIHEX_DOT_WORK_ROWS * 4 * TRIHEX_ROUND_UP(n, 32))

/* The same, but exact where a result's terms are integers whose magnitudes add up to under 2^22.
 * From v79 on, all of these are. */
trihex_dot trihex_dot_f32_checked, trihex_dot_f16_checked;
#define TRIHEX_DOT_CHECKED_WORK_BYTES(n, k)                                                        \
    (TRIHEX_DOT_WORK_BYTES(n, k) + TRIHEX_DOT_WORK_ROWS * 4 * TRIHEX_ROUND_UP(n, 32))

/* Like the first, but infinity, NaN and overflow are the caller's risk. The work area holds 16
 * columns of b. */
#define TRIHEX_DOT_FAST_WORK_BYTES(k) (64 * TRIHEX_ROUND_UP(k, 2))
trihex_dot trihex_dot_f32_fast, trihex_dot_f16_fast;

/* Like the first, for up to four rows, with each line of b read once. a's rows start on
 * lines. Those named for two types take a in f32. Those named `transposed` take b as [n][k]. */
#define TRIHEX_FEW_ROWS 4
trihex_dot trihex_dot_f32_rows, trihex_dot_f16_rows;
trihex_dot trihex_dot_f32_rows_by_f16, trihex_dot_f32_rows_by_bf16;
trihex_dot trihex_dot_f32_transposed_f32, trihex_dot_f32_transposed_f16;
trihex_dot trihex_dot_f32_transposed_bf16;
#define TRIHEX_FEW_ROWS_WORK_BYTES(n, k)                                                           \
    (TRIHEX_FEW_ROWS * 4 * (TRIHEX_ROUND_UP(n, 32) + TRIHEX_ROUND_UP(k, 64) + 8 * 32))

/* The first two of those, as exact as the checked dots, whose work area they take. */
trihex_dot trihex_dot_f32_rows_checked, trihex_dot_f16_rows_checked;

/* out[m][n] = addend + a[m][k] * (b[k][n] - b_offset), from bytes to i32, wrapping. `out` and
 * `addend` are as for floats. b is unsigned, and a is as the name says.
 *
 * a is read through a table of addresses, so a convolution needs no copy of its windows. A row is
 * `taps` runs of `run` bytes, each aligned to 8. Word i of row t of the table says where run t of
 * row i starts. With several taps, `run` is a multiple of 8. The table's rows are aligned to 8,
 * and may be written up to a multiple of 4 words.
 *
 * b is packed in panels of 32 columns, which start on lines: b[k][n] is byte k / 4 * 128 + n % 32 *
 * 4 + k % 4 of panel n / 32. Rows up to a multiple of 8 are zero. */
typedef void trihex_byte_dot(void *out, const void *addend, void *table, const void *b, int32_t m,
                             int32_t n, int32_t taps, int32_t run, int32_t out_stride,
                             int32_t table_stride, int32_t panel_bytes, int32_t b_offset,
                             void *work);
trihex_byte_dot trihex_dot_i8, trihex_dot_u8;
#define TRIHEX_BYTE_DOT_SPARE_ROWS 32
#define TRIHEX_BYTE_DOT_WORK_BYTES(m)                                                              \
    (512 * TRIHEX_BYTE_DOT_SPARE_ROWS + 32 * TRIHEX_ROUND_UP(m, 32))

/* Packs b[k][n] ^ flip for those, in panels with no gaps. */
void trihex_pack_bytes(void *packed, const void *b, int32_t k, int32_t n, int32_t stride,
                       int32_t flip);
#define TRIHEX_PANEL_BYTES(k) (32 * TRIHEX_ROUND_UP(k, 8))

/* out[m][n] = addend + a[m][k] * w[k][n] in f32, on v68 and later, where
 *
 *     w[k][n] = (codes[k][n] - 2^(bits - 1) >> shift) * scales[k / group][n] + biases[k / group][n]
 *
 * `bits` is 4 or 8, the shift loses no bit, and `group` is a multiple of 32. `out` and `addend` are
 * as for floats. The rows of a, of the scales and of the biases start on lines. `biases` is NULL
 * for zeros.
 *
 * A line of codes has a word for each of 32 columns, and a word holds consecutive k from its low
 * bits up. The next k are `line_stride` on, and the next columns `panel_stride`. Lines are read up
 * to a multiple of 32 in k, whatever they hold. */
enum trihex_dot_checks { TRIHEX_CHECK_NOTHING, TRIHEX_CHECK_SCALES, TRIHEX_CHECK_INTEGERS };
void trihex_dot_f32_quantized(void *out, const void *addend, const void *a, const void *codes,
                              const void *scales, const void *biases, int32_t m, int32_t n,
                              int32_t k, int32_t out_stride, int32_t a_stride, int32_t line_stride,
                              int32_t panel_stride, int32_t scale_stride, int32_t bias_stride,
                              int32_t group, int32_t bits, int32_t shift, int32_t checks,
                              void *work);
#define TRIHEX_QUANTIZED_STEP 32 /* of k */
#define TRIHEX_DEQUANTIZED_ROWS 64
#define TRIHEX_QUANTIZED_DOT_WORK_BYTES(k)                                                         \
    (16 * TRIHEX_ROUND_UP(k, 128) + 128 * TRIHEX_DEQUANTIZED_ROWS +                                \
     TRIHEX_DOT_CHECKED_WORK_BYTES(32, TRIHEX_DEQUANTIZED_ROWS))

/* out[c][r] = in[r][c], for elements of 1, 2 or 4 bytes at their natural alignment. The two must
 * not overlap, and only live bytes are written. */
typedef void trihex_transpose(void *out, const void *in, int32_t rows, int32_t columns,
                              int32_t out_stride, int32_t in_stride, void *work);

trihex_transpose trihex_transpose_1, trihex_transpose_2, trihex_transpose_4;
#define TRIHEX_TRANSPOSE_WORK_BYTES(element_bytes) (128 * 128 / (element_bytes))

#endif
