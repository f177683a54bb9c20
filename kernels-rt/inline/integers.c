/* The upper half of a product, and division by a different number in each lane. */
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
