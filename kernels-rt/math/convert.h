/* Between f32 and fixed point, and the little qfloat arithmetic that the math functions use. qfloat
 * loses the last bit of its larger operand, so arguments are reduced in integers instead. */
#ifndef TRIHEX_MATH_CONVERT_H
#define TRIHEX_MATH_CONVERT_H

#include "kernels-rt/math/lanes.h"

HELPER vector add_floats(vector x, vector y)
{
    return Q6_Vsf_equals_Vqf32(Q6_Vqf32_vadd_VsfVsf(x, y));
}

HELPER vector multiply_floats(vector x, vector y)
{
    return Q6_Vsf_equals_Vqf32(Q6_Vqf32_vmpy_VsfVsf(x, y));
}

/* x * 2^bits, truncated, with x first cut off at `limit`: an upper one if it is positive, else a
 * lower one. On the other side the result saturates. */
HELPER vector to_fixed(vector x, int bits, float limit)
{
    x = limit > 0 ? Q6_Vsf_vmin_VsfVsf(x, splat_float(limit))
                  : Q6_Vsf_vmax_VsfVsf(x, splat_float(limit));
#if __HVX_ARCH__ >= 73
    vector scale = splat(bits * BINADE);
    return Q6_Vw_equals_Vsf(limit > 0 ? Q6_Vuw_vadd_VuwVuw_sat(x, scale)
                                      : Q6_Vw_vadd_VwVw_sat(x, scale));
#else
    int32_t largest = (127 + 31 - bits) * BINADE - 1;
    vector magnitude = at_most(magnitude_of(x), largest);
    vector shift = at_most(Q6_Vuw_vlsr_VuwR(subtract(splat(largest), magnitude), 23), 31);
    vector top = Q6_Vw_vasl_VwR(significand_of(magnitude), 7);
    return negate_if(is_negative(x), Q6_Vw_vlsr_VwVw(top, shift));
#endif
}

/* x / 2^bits, rounded to nearest. */
HELPER vector to_float(vector x, int bits)
{
#if __HVX_ARCH__ >= 73
    vector whole = Q6_Vsf_equals_Vw(x);
    return bits ? excess(whole, splat(bits * BINADE)) : whole;
#else
    vector magnitude = Q6_Vw_vabs_Vw_sat(x);
    vector shift = Q6_Vw_vnormamt_Vw(magnitude);
    vector rounded = Q6_Vuw_vlsr_VuwR(add(Q6_Vw_vasl_VwVw(magnitude, shift), splat(0x40)), 7);
    vector number = Q6_Vw_vaslacc_VwVwR(rounded, subtract(splat(156 - bits), shift), 23);
    return with_sign_of(x, Q6_V_vand_QnV(is_equal(x, 0), number));
#endif
}

/* |x| * ratio / 2^30, for a ratio from 1/2 up and a normal result. Unlike qfloat, it rounds once.
 */
HELPER vector multiply_by_fixed(vector x, vector ratio)
{
    vector product = multiply_q31(Q6_Vw_vasl_VwR(significand_of(x), 7), ratio);
    return add(to_float(product, 0), subtract(keep_bits(x, INFINITE), splat((127 + 29) * BINADE)));
}

#endif
