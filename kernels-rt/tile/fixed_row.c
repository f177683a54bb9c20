/* Turns a row of floats into the bytes that vrmpy takes from scalar registers. */
#include "kernels-rt/tile/quantized.h"

#if __HVX_ARCH__ >= 68

enum { AT_ONCE = 4 }; /* steps, whose chains of dependent instructions hide each other's latency */

/* A row is coarse unless one element in eight is fine. Its result would rest on the coarse ones,
 * wherever the few others meet zero weights. */
enum { COARSE_FOR_EACH_FINE = 7 };

uint32_t trihex_copy_row(const struct fixed_row *row, const void *a, int32_t k)
{
    const vector *from = a;
    vector *restrict to = row->floats;
    int32_t last = row->steps - 1;
    vector tail = Q6_V_vand_QV(Q6_Q_vsetq2_R(4 * k), from[last]), most = magnitude_of(tail);
    UNROLLED_FOR (int i = 0; i < AT_ONCE; i++)
        to[(last & -AT_ONCE) + i] = Q6_V_vzero();
    to[last] = tail;
    vector before = most;
    ROLLED_FOR (int32_t i = 0; i < last; i++) {
        most = Q6_Vw_vmax_VwVw(most, before);
        to[i] = from[i];
        before = magnitude_of(from[i]);
    }
    most = Q6_Vw_vmax_VwVw(most, before);
    UNROLLED_FOR (int bytes = LINE / 2; bytes >= 4; bytes /= 2)
        most = Q6_Vw_vmax_VwVw(most, Q6_V_vror_VR(most, bytes));
    return (uint32_t)Q6_R_vextract_VR(most, 0);
}

HELPER vector sum_in_all_lanes(vector x)
{
    UNROLLED_FOR (int bytes = LINE / 2; bytes >= 4; bytes /= 2)
        x = add(x, Q6_V_vror_VR(x, bytes));
    return x;
}

/* `votes` counts for fine elements, and against coarse ones. */
HELPER vector in_fixed_point(vector x, struct bit_range range, int32_t fine_bits, vector *votes)
{
    vector field = Q6_Vuw_vlsr_VuwR(magnitude_of(x), 23);
    vector shift = at_most(at_least(subtract(field, splat((uint32_t)range.unit + 22)), -31), 31);
    vector halves = keep_bits(Q6_Vw_vasl_VwVw(significand_of(x), shift), 2 * range.kept + 1);
    vector digits = at_most(Q6_Vw_vavg_VwVw(halves, splat(range.rounds)), FRACTION);
    mask is_fine = Q6_Q_vcmp_gt_VwVw(shift, splat((uint32_t)(fine_bits - 24)));
    vector vote = choose(is_fine, splat(COARSE_FOR_EACH_FINE), splat(UINT32_MAX));
    *votes = Q6_Vw_condacc_QnVwVw(is_equal(field, 0), *votes, vote);
    return negate_if(is_negative(x), digits);
}

HELPER vector split_steps(struct fixed_row row, struct bit_range range, int32_t fine_bits, int bits)
{
    vector votes = Q6_V_vzero();
    ROLLED_FOR (int32_t first = 0; first < row.steps; first += AT_ONCE) {
        vector x[AT_ONCE], sums[AT_ONCE];
        UNROLLED_FOR (int i = 0; i < AT_ONCE; i++)
            x[i] = in_fixed_point(row.floats[first + i], range, fine_bits, &votes);
        /* Two deals part the bytes. A third parts even elements from odd, as nibbles are. */
        UNROLLED_FOR (int i = 0; i < AT_ONCE; i++) {
            sums[i] = sum_in_all_lanes(x[i]);
            UNROLLED_FOR (int deal = 0; deal < (bits == 4 ? 3 : 2); deal++)
                x[i] = Q6_Vb_vdeal_Vb(x[i]);
        }
        UNROLLED_FOR (int i = 0; i < AT_ONCE; i++) {
            vector offset = bits == 4 ? Q6_Vw_vasl_VwR(sums[i], 3) : Q6_Vw_vasr_VwR(sums[i], 1);
            row.digits[first + i] = x[i];
            row.corrections[first + i] = subtract(Q6_V_vzero(), offset);
            row.sums[first + i] = sums[i];
        }
    }
    return votes;
}

bool trihex_split_row(const struct fixed_row *row, const struct bit_range *range, int32_t fine_bits,
                      int32_t bits)
{
    vector votes = bits == 4 ? split_steps(*row, *range, fine_bits, 4)
                             : split_steps(*row, *range, fine_bits, 8);
    return Q6_R_vextract_VR(sum_in_all_lanes(votes), 0) < 0;
}

#endif
