/* qfloat add and multiply that give infinity and NaN where IEEE does. */
#include "kernels-rt/inline/words.h"

#if __HVX_ARCH__ >= 68

/* Overflow has given NaN patterns. */
HELPER vector up_to_infinity(vector qf32)
{
    vector x = Q6_Vsf_vmin_VsfVsf(Q6_Vsf_equals_Vqf32(qf32), splat(INFINITE));
    return Q6_Vsf_vmax_VsfVsf(x, splat(SIGN | INFINITE));
}

INLINE vector trihex_add_fixed_up(vector a, vector b)
{
    vector high = Q6_Vsf_vmax_VsfVsf(a, b);
    vector low = Q6_Vsf_vmin_VsfVsf(a, b);
    mask is_high = Q6_Q_vcmp_gt_VwVw(high, splat(LARGEST));
    vector sum = choose(is_high, high, up_to_infinity(Q6_Vqf32_vadd_VsfVsf(a, b)));
    low = choose(is_high, splat(NOT_A_NUMBER), low);
    return choose(is_above(Q6_Vsf_vmin_VsfVsf(a, b), SIGN | LARGEST), low, sum);
}

INLINE vector trihex_multiply_fixed_up(vector a, vector b)
{
    vector high = Q6_Vw_vmax_VwVw(keep_bits(a, MAGNITUDE), keep_bits(b, MAGNITUDE));
    vector low = Q6_Vw_vmin_VwVw(keep_bits(a, MAGNITUDE), keep_bits(b, MAGNITUDE));
    vector product = Q6_Vsf_equals_Vqf32(Q6_Vqf32_vmpy_VsfVsf(high, low));
    vector special = choose(is_zero(low), splat(NOT_A_NUMBER), high);
    product = choose(is_above(high, LARGEST), special, Q6_Vw_vmin_VwVw(product, splat(INFINITE)));
    return Q6_V_vor_VV(product, keep_bits(Q6_V_vxor_VV(a, b), SIGN));
}

HELPER vector unless_special(vector x, vector qf32)
{
    return choose(is_above(keep_bits(x, MAGNITUDE), LARGEST), x, up_to_infinity(qf32));
}

INLINE vector trihex_add_finite_fixed_up(vector x, vector finite)
{
    return unless_special(x, Q6_Vqf32_vadd_VsfVsf(x, finite));
}

/* The factor is finite too. */
INLINE vector trihex_multiply_positive_fixed_up(vector x, vector positive)
{
    return unless_special(x, Q6_Vqf32_vmpy_VsfVsf(x, positive));
}

#endif
