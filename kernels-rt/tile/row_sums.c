/* The sums of a byte dot's rows, which its caller scales to take the offset off b. */
#include "kernels-rt/tile/byte_dot.h"

enum { MOST_SCALAR_STEPS = 4 };

/* Adds neighboring words: those of `low` give the low half of the result. */
HELPER vector add_pairs(vector low, vector high)
{
    pair dealt = Q6_W_vdeal_VVR(high, low, -4);
    return Q6_Vw_vadd_VwVw(Q6_V_lo_W(dealt), Q6_V_hi_W(dealt));
}

HELPER vector scaled(vector sums, int32_t factor)
{
    return Q6_Vw_vmpyi_VwRh(sums, Q6_R_combine_RlRl(factor, factor));
}

HELPER vector add_bytes(vector sums, vector bytes, vector ones, bool is_signed)
{
    return is_signed ? Q6_Vw_vrmpyacc_VwVbVb(sums, bytes, ones)
                     : Q6_Vw_vrmpyacc_VwVubVb(sums, bytes, ones);
}

/* Leaves each row of a block as eight partial sums. */
HELPER vector sum_block(const struct rows *rows, const char *const *starts, int32_t taps,
                        bool has_rest, bool is_signed)
{
    int32_t lines = (int32_t)((uint32_t)rows->run / LINE), rest = rows->run - lines * LINE;
    vector ones = splat(0x01010101), last_ones = Q6_V_vand_QV(Q6_Q_vsetq_R(rest), ones);
    vector sums[ROWS] = {0};
    __builtin_assume(taps > 0 && (has_rest || lines > 0));
    ROLLED_FOR (int32_t tap = 0; tap < taps; tap++, starts += rows->tap_step) {
        const char *at[ROWS];
        UNROLLED_FOR (int i = 0; i < ROWS; i++)
            at[i] = ((const char *const *)__builtin_assume_aligned(starts, 8))[i];
        ROLLED_FOR (int32_t line = 0; line < lines; line++)
            UNROLLED_FOR (int i = 0; i < ROWS; at[i++] += LINE)
                sums[i] = add_bytes(sums[i], *(const unaligned_vector *)at[i], ones, is_signed);
        UNROLLED_FOR (int i = 0; i < ROWS && has_rest; i++)
            sums[i] = add_bytes(sums[i], load_bytes(at[i], rest), last_ones, is_signed);
    }
    return add_pairs(add_pairs(sums[0], sums[1]), add_pairs(sums[2], sums[3]));
}

HELPER void sum_blocks(vector *restrict out, const struct rows *restrict rows, uint32_t blocks,
                       int32_t taps, bool has_rest, bool is_signed)
{
    __builtin_assume(blocks > 0);
    ROLLED_FOR (uint32_t block = 0; block < blocks; block++)
        out[block] = sum_block(rows, rows->starts + ROWS * block, taps, has_rest, is_signed);
}

HELPER void sum_by_vectors(vector *restrict out, const struct rows *restrict rows, int32_t factor,
                           bool is_signed)
{
    uint32_t blocks = (uint32_t)(rows->count + ROWS - 1) / ROWS;
    if (rows->run % LINE)
        sum_blocks(out, rows, blocks, rows->taps, true, is_signed);
    else if (rows->taps > 1)
        sum_blocks(out, rows, blocks, rows->taps, false, is_signed);
    else
        sum_blocks(out, rows, blocks, 1, false, is_signed);
    ROLLED_FOR (uint32_t i = 0; i < (blocks + 7) / 8; i++) {
        const vector *from = out + 8 * i;
        vector sums =
            add_pairs(add_pairs(add_pairs(from[0], from[1]), add_pairs(from[2], from[3])),
                      add_pairs(add_pairs(from[4], from[5]), add_pairs(from[6], from[7])));
        out[i] = scaled(sums, factor);
    }
}

/* Leaves two words for each row, each with the sum of half of its bytes. */
HELPER void sum_steps(int64_t *restrict out, const struct rows *restrict rows, int32_t taps,
                      int steps, bool is_signed)
{
    const uint64_t ones = 0x0101010101010101;
    const char *const *block = __builtin_assume_aligned(rows->starts, 8);
    uint32_t blocks = (uint32_t)(rows->count + ROWS - 1) / ROWS;
    __builtin_assume(blocks > 0 && taps > 0);
    ROLLED_FOR (; blocks > 0; blocks--, block += ROWS, out += ROWS) {
        int64_t sums[ROWS] = {0};
        const char *const *starts = block;
        ROLLED_FOR (int32_t tap = 0; tap < taps; tap++, starts += rows->tap_step)
            UNROLLED_FOR (int step = 0; step < steps; step++)
                UNROLLED_FOR (int i = 0; i < ROWS; i++) {
                    uint64_t bytes = ((const uint64_t *)starts[i])[step];
                    sums[i] = is_signed ? Q6_P_vrmpybsuacc_PP(sums[i], bytes, ones)
                                        : Q6_P_vrmpybuacc_PP(sums[i], bytes, ones);
                }
        UNROLLED_FOR (int i = 0; i < ROWS; i++)
            out[i] = sums[i];
    }
}

HELPER void sum_by_scalars(vector *out, const struct rows *rows, int32_t factor, bool is_signed)
{
    UNROLLED_FOR (int steps = 1; steps <= MOST_SCALAR_STEPS; steps++)
        if (rows->run == steps * STEP && rows->taps == 1)
            sum_steps((int64_t *)out, rows, 1, steps, is_signed);
        else if (rows->run == steps * STEP)
            sum_steps((int64_t *)out, rows, rows->taps, steps, is_signed);
    __asm__("" ::: "memory"); /* the words are read back as vectors */
    ROLLED_FOR (int32_t i = 0; i * LINE_WORDS < rows->count; i++)
        out[i] = scaled(add_pairs(out[2 * i], out[2 * i + 1]), factor);
}

HELPER void sum_rows(void *out, const struct rows *rows, int32_t factor, bool is_signed)
{
    if (rows->run <= MOST_SCALAR_STEPS * STEP && rows->run % STEP == 0)
        sum_by_scalars(out, rows, factor, is_signed);
    else
        sum_by_vectors(out, rows, factor, is_signed);
}

void trihex_sum_rows_i8(void *out, const struct rows *rows, int32_t factor)
{
    sum_rows(out, rows, factor, true);
}

void trihex_sum_rows_u8(void *out, const struct rows *rows, int32_t factor)
{
    sum_rows(out, rows, factor, false);
}
