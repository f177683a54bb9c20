/* The upper half of a product, a rounded product, and division by a different number in each lane.
 */
#include "kernels-rt/inline/words.h"

INLINE vector trihex_multiply_high_i32(vector x, vector y)
{
    return Q6_V_hi_W(signed_product(x, y));
}

INLINE vector trihex_multiply_high_u32(vector x, vector y)
{
    vector high = Q6_Vw_condacc_QVwVw(is_negative(x), trihex_multiply_high_i32(x, y), y);
    return Q6_Vw_condacc_QVwVw(is_negative(y), high, x);
}

/* x * y has 47 bits of fraction, so the high word has 15. As a float it would be a tie if it were
 * within half an ulp of one, and would then go to the even side. That half is a bit of the low
 * word, whose carry or borrow is added along with the half that rounds. */
INLINE vector trihex_round_product_i32(vector x, vector y)
{
    HVX_VectorPair product = signed_product(x, y);
    vector high = Q6_V_hi_W(product);
    vector odd = Q6_Vw_vasr_VwR(Q6_Vh_vshuffe_VhVh(high, high), 31);
    vector half_ulp = Q6_Vuw_vrotr_VuwVuw(splat(1U << 6), Q6_Vw_vnormamt_Vw(high));
    mask is_past = Q6_Q_vcmp_gt_VuwVuw(Q6_V_lo_W(product), Q6_V_vxor_VV(half_ulp, odd));
    return add(subtract(high, odd), choose(is_past, splat(0x4000), splat(0x3fff)));
}

/* Long division: the bits of the quotient enter `x` as its own bits leave. */
__attribute__((noinline)) vector trihex_divide_u32(vector x, vector y)
{
    vector rest = splat(0);
#pragma clang loop unroll(disable)
    for (int bit = 0; bit < 32; bit++) {
        rest = Q6_Vw_vadd_VwVw(Q6_Vw_vadd_VwVw(rest, rest), Q6_Vuw_vlsr_VuwR(x, 31));
        mask is_short = Q6_Q_vcmp_gt_VuwVuw(y, rest);
        rest = Q6_Vw_condnac_QnVwVw(is_short, rest, y);
        x = Q6_Vw_condacc_QnVwVw(is_short, Q6_Vw_vadd_VwVw(x, x), splat(1));
    }
    return x;
}
