/* Exact casts. A pair holds the even elements in its low register and the odd ones in its high. */
#include "kernels-rt/inline/words.h"

INLINE vector trihex_u32_to_f32(vector x)
{
    vector zeros = Q6_Vuw_vcl0_Vuw(x);
    vector normal = Q6_Vw_vasl_VwVw(x, zeros);
    vector kept = Q6_Vuw_vlsr_VuwR(normal, 8);
    vector rest = Q6_V_vor_VV(keep_bits(normal, 0xff), keep_bits(kept, 1));
    kept = Q6_Vw_condacc_QVwVw(is_above(rest, 0x80), kept, splat(1));
    return Q6_V_vand_QnV(is_zero(x),
                         Q6_Vw_vaslacc_VwVwR(kept, Q6_Vw_vsub_VwVw(splat(157), zeros), 23));
}

INLINE vector trihex_i32_to_f32(vector x)
{
    return Q6_V_vor_VV(trihex_u32_to_f32(Q6_Vw_vabs_Vw(x)), keep_bits(x, SIGN));
}

/* Of a magnitude below 2^24, which needs no rounding. */
INLINE vector trihex_i24_to_f32(vector x)
{
    vector magnitude = Q6_Vw_vabs_Vw(x);
    vector shift = Q6_Vw_vsub_VwVw(Q6_Vuw_vcl0_Vuw(magnitude), splat(8));
    vector bits = Q6_Vw_vaslacc_VwVwR(Q6_Vw_vasl_VwVw(magnitude, shift),
                                      Q6_Vw_vsub_VwVw(splat(149), shift), 23);
    return Q6_V_vor_VV(Q6_V_vand_QnV(is_zero(x), bits), keep_bits(x, SIGN));
}

/* For a magnitude below 2^32. */
HELPER vector integer_part(vector magnitude)
{
    vector significand = Q6_V_vor_VV(Q6_Vw_vasl_VwR(magnitude, 8), splat(SIGN));
    vector shift = Q6_Vw_vsub_VwVw(splat(158), Q6_Vuw_vlsr_VuwR(magnitude, 23));
    return Q6_V_vand_QV(is_above(magnitude, 0x3f7fffff), Q6_Vw_vlsr_VwVw(significand, shift));
}

INLINE vector trihex_f32_to_u32(vector x)
{
    x = Q6_Vw_vmax_VwVw(x, splat(0));
    return choose(is_above(x, 0x4f7fffff), splat(UINT32_MAX), integer_part(x));
}

INLINE vector trihex_f32_to_i32(vector x)
{
    vector integer = integer_part(Q6_Vw_vmin_VwVw(keep_bits(x, MAGNITUDE), splat(0x4f000000)));
    return choose(is_negative(x), Q6_Vw_vsub_VwVw(splat(0), integer), Q6_Vw_vabs_Vw_sat(integer));
}

INLINE HVX_VectorPair trihex_widen_bf16(vector x)
{
    return Q6_W_vcombine_VV(keep_bits(x, 0xffff0000), Q6_Vh_vshuffe_VhVh(x, splat(0)));
}

HELPER mask are_nan(vector even, vector odd)
{
    vector sticky = Q6_Vuh_vmin_VuhVuh(Q6_Vh_vshuffe_VhVh(odd, even), halves(1));
    vector magnitude = Q6_V_vand_VV(Q6_Vh_vshuffo_VhVh(odd, even), halves(0x7fff));
    return Q6_Q_vcmp_gt_VuhVuh(Q6_V_vor_VV(magnitude, sticky), halves(INFINITE >> 16));
}

/* Of operands that are not NaN. */
INLINE vector trihex_narrow_bf16_ordered(vector even, vector odd)
{
    vector kept = Q6_Vh_vshuffo_VhVh(odd, even);
    vector rest = Q6_V_vor_VV(Q6_Vh_vshuffe_VhVh(odd, even), Q6_V_vand_VV(kept, halves(1)));
    return Q6_Vh_condacc_QVhVh(Q6_Q_vcmp_gt_VuhVuh(rest, halves(0x8000)), kept, halves(1));
}

INLINE vector trihex_narrow_bf16(vector even, vector odd)
{
    return choose(are_nan(even, odd), halves(0x7fc0), trihex_narrow_bf16_ordered(even, odd));
}

/* From v79 on, the instructions are exact by themselves. */
#if __HVX_ARCH__ >= 68 && !HAS_EXTENDED_QFLOAT

/* Of finite operands. The product errs only in bits that no f16 has. */
INLINE HVX_VectorPair trihex_widen_f16_finite(vector x)
{
    HVX_VectorPair product = Q6_Wqf32_vmpy_VhfVhf(x, halves(0x3c00));
    return Q6_W_vcombine_VV(keep_bits(Q6_Vsf_equals_Vqf32(Q6_V_hi_W(product)), 0xffffe000),
                            keep_bits(Q6_Vsf_equals_Vqf32(Q6_V_lo_W(product)), 0xffffe000));
}

/* Infinity and NaN have come out as numbers from 65536 up. */
HELPER vector restore_specials(vector x)
{
    return Q6_Vw_condacc_QVwVw(is_above(Q6_Vw_vadd_VwVw(x, x), 0x8effffff), x, splat(0x38000000));
}

INLINE HVX_VectorPair trihex_widen_f16(vector x)
{
    HVX_VectorPair wide = trihex_widen_f16_finite(x);
    return Q6_W_vcombine_VV(restore_specials(Q6_V_hi_W(wide)), restore_specials(Q6_V_lo_W(wide)));
}

HELPER vector narrow_product(vector even, vector odd, uint32_t factor)
{
    return Q6_Vhf_equals_Wqf32(Q6_W_vcombine_VV(Q6_Vqf32_vmpy_VsfVsf(odd, splat(factor)),
                                                Q6_Vqf32_vmpy_VsfVsf(even, splat(factor))));
}

/* Of operands that are not NaN. Times 1 a tie rounds away from zero, and times just under 1 toward
 * it: the even one of those is right. */
INLINE vector trihex_narrow_f16_ordered(vector even, vector odd)
{
    vector away = Q6_V_vand_VV(narrow_product(even, odd, 0x3f800000), halves(0xfffe));
    vector x = Q6_Vuh_vmax_VuhVuh(narrow_product(even, odd, 0x3f7fffff), away);
    return Q6_Vhf_vmax_VhfVhf(Q6_Vhf_vmin_VhfVhf(x, halves(0x7c00)), halves(0xfc00));
}

INLINE vector trihex_narrow_f16(vector even, vector odd)
{
    return choose(are_nan(even, odd), halves(0x7e00), trihex_narrow_f16_ordered(even, odd));
}

#endif
