/* The sums of a byte dot's rows, which its caller scales to take the offset off b. */
#include "kernels-rt/tile/byte_dot.h"

enum { LONGEST_SCALAR_RUN = 48 };

/* Adds neighboring words: those of `low` give the low half of the result. */
HELPER vector add_pairs(vector low, vector high)
{
    pair dealt = Q6_W_vdeal_VVR(high, low, -4);
    return Q6_Vw_vadd_VwVw(Q6_V_lo_W(dealt), Q6_V_hi_W(dealt));
}

HELPER vector add_bytes(vector sums, vector bytes, vector ones, bool is_signed)
{
    return is_signed ? Q6_Vw_vrmpyacc_VwVbVb(sums, bytes, ones)
                     : Q6_Vw_vrmpyacc_VwVubVb(sums, bytes, ones);
}

/* Leaves each row of a block as eight partial sums. The last line of a run is `rest` bytes. */
HELPER vector sum_block(const struct rows *rows, const char *const *starts, bool is_signed)
{
    int32_t lines = (int32_t)((uint32_t)(rows->run - 1) / LINE), rest = rows->run - lines * LINE;
    vector ones = splat(0x01010101), last_ones = Q6_V_vand_QV(Q6_Q_vsetq2_R(rest), ones);
    vector sums[ROWS] = {0};
    __builtin_assume(rows->taps > 0);
    ROLLED_FOR (int32_t tap = 0; tap < rows->taps; tap++, starts += rows->tap_step) {
        const char *at[ROWS];
        UNROLLED_FOR (int i = 0; i < ROWS; i++)
            at[i] = starts[i];
        ROLLED_FOR (int32_t line = 0; line < lines; line++)
            UNROLLED_FOR (int i = 0; i < ROWS; at[i++] += LINE)
                sums[i] = add_bytes(sums[i], *(const unaligned_vector *)at[i], ones, is_signed);
        UNROLLED_FOR (int i = 0; i < ROWS; i++)
            sums[i] = add_bytes(sums[i], load_bytes(at[i], rest), last_ones, is_signed);
    }
    return add_pairs(add_pairs(sums[0], sums[1]), add_pairs(sums[2], sums[3]));
}

HELPER void sum_by_vectors(vector *restrict out, const struct rows *restrict rows, int32_t factor,
                           bool is_signed)
{
    uint32_t blocks = (uint32_t)(rows->count + ROWS - 1) / ROWS;
    __builtin_assume(blocks > 0);
    ROLLED_FOR (uint32_t block = 0; block < blocks; block++)
        out[block] = sum_block(rows, rows->starts + ROWS * block, is_signed);
    ROLLED_FOR (uint32_t i = 0; i < (blocks + 7) / 8; i++) {
        const vector *from = out + 8 * i;
        vector sums =
            add_pairs(add_pairs(add_pairs(from[0], from[1]), add_pairs(from[2], from[3])),
                      add_pairs(add_pairs(from[4], from[5]), add_pairs(from[6], from[7])));
        out[i] = Q6_Vw_vmpyi_VwRh(sums, Q6_R_combine_RlRl(factor, factor));
    }
}

/* For runs of whole words. Each half of a sum has half of the bytes. */
HELPER void sum_by_scalars(int32_t *restrict out, const struct rows *restrict rows, int32_t factor,
                           bool is_signed)
{
    const uint64_t ones = 0x0101010101010101;
    uint32_t steps = (uint32_t)rows->run / STEP;
    __builtin_assume(rows->count > 0 && rows->taps > 0 && steps > 0);
    ROLLED_FOR (int32_t row = 0; row < rows->count; row += ROWS) {
        int64_t sums[ROWS] = {0};
        const char *const *starts = rows->starts + row;
        ROLLED_FOR (int32_t tap = 0; tap < rows->taps; tap++, starts += rows->tap_step) {
            const uint64_t *at[ROWS];
            UNROLLED_FOR (int i = 0; i < ROWS; i++)
                at[i] = (const uint64_t *)starts[i];
            ROLLED_FOR (uint32_t step = 0; step < steps; step++)
                UNROLLED_FOR (int i = 0; i < ROWS; i++)
                    sums[i] = is_signed ? Q6_P_vrmpybsuacc_PP(sums[i], *at[i]++, ones)
                                        : Q6_P_vrmpybuacc_PP(sums[i], *at[i]++, ones);
        }
        UNROLLED_FOR (int i = 0; i < ROWS; i++)
            out[row + i] = ((int32_t)sums[i] + (int32_t)(sums[i] >> 32)) * factor;
    }
}

HELPER void sum_rows(void *out, const struct rows *rows, int32_t factor, bool is_signed)
{
    if (rows->run <= LONGEST_SCALAR_RUN && rows->run % STEP == 0)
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
