/* From v79 on, qfloat has hidden bits: earlier code would lose them, and later code needs them. */
#include "kernels-rt/inline/words.h"

#if __HVX_ARCH__ >= 68
/* Up to v75 a qfloat product is always odd, so 1 * 1 is 0x3f800001. Later cores give 1. */
INLINE uint32_t trihex_is_wrong_core(void)
{
    HVX_Vector one = Q6_V_vsplat_R(0x3f800000);
    HVX_Vector square = Q6_Vsf_equals_Vqf32(Q6_Vqf32_vmpy_VsfVsf(one, one));
#if __HVX_ARCH__ >= 81
    /* Only from v81 on is the maximum of 1 and -NaN all ones. */
    square = Q6_V_vxor_VV(square, Q6_V_vnot_V(Q6_Vsf_vmax_VsfVsf(one, Q6_V_vsplat_R(-2))));
    return Q6_R_vextract_VR(square, 0) != 0x3f800000;
#elif HAS_EXTENDED_QFLOAT
    return Q6_R_vextract_VR(square, 0) & 1;
#else
    return ~Q6_R_vextract_VR(square, 0) & 1;
#endif
}
#endif
