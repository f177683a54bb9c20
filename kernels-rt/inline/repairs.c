/* qfloat add and multiply that give infinity and NaN where IEEE does. */
#include "kernels-rt/inline/words.h"

#if __HVX_ARCH__ >= 68

/* Overflow has given NaN patterns. */
static inline HVX_Vector up_to_infinity(HVX_Vector qf32)
{
    HVX_Vector x = Q6_Vsf_vmin_VsfVsf(Q6_Vsf_equals_Vqf32(qf32), words(INFINITE));
    return Q6_Vsf_vmax_VsfVsf(x, words(SIGN | INFINITE));
}

ALWAYS_INLINE HVX_Vector trihex_add_repaired(HVX_Vector a, HVX_Vector b)
{
    HVX_Vector high = Q6_Vsf_vmax_VsfVsf(a, b);
    HVX_Vector low = Q6_Vsf_vmin_VsfVsf(a, b);
    HVX_VectorPred is_high = Q6_Q_vcmp_gt_VwVw(high, words(LARGEST));
    HVX_Vector sum = Q6_V_vmux_QVV(is_high, high, up_to_infinity(Q6_Vqf32_vadd_VsfVsf(a, b)));
    low = Q6_V_vmux_QVV(is_high, words(QUIET_NAN), low);
    return Q6_V_vmux_QVV(is_above(Q6_Vsf_vmin_VsfVsf(a, b), SIGN | LARGEST), low, sum);
}

ALWAYS_INLINE HVX_Vector trihex_multiply_repaired(HVX_Vector a, HVX_Vector b)
{
    HVX_Vector high = Q6_Vw_vmax_VwVw(keep_bits(a, MAGNITUDE), keep_bits(b, MAGNITUDE));
    HVX_Vector low = Q6_Vw_vmin_VwVw(keep_bits(a, MAGNITUDE), keep_bits(b, MAGNITUDE));
    HVX_Vector product = Q6_Vsf_equals_Vqf32(Q6_Vqf32_vmpy_VsfVsf(high, low));
    HVX_Vector special = Q6_V_vmux_QVV(is_zero(low), words(QUIET_NAN), high);
    product =
        Q6_V_vmux_QVV(is_above(high, LARGEST), special, Q6_Vw_vmin_VwVw(product, words(INFINITE)));
    return Q6_V_vor_VV(product, keep_bits(Q6_V_vxor_VV(a, b), SIGN));
}

static inline HVX_Vector unless_special(HVX_Vector x, HVX_Vector qf32)
{
    return Q6_V_vmux_QVV(is_above(keep_bits(x, MAGNITUDE), LARGEST), x, up_to_infinity(qf32));
}

ALWAYS_INLINE HVX_Vector trihex_add_finite_repaired(HVX_Vector x, HVX_Vector finite)
{
    return unless_special(x, Q6_Vqf32_vadd_VsfVsf(x, finite));
}

/* The factor is finite too. */
ALWAYS_INLINE HVX_Vector trihex_multiply_positive_repaired(HVX_Vector x, HVX_Vector positive)
{
    return unless_special(x, Q6_Vqf32_vmpy_VsfVsf(x, positive));
}

#endif
