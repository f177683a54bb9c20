/* IEEE add and multiply for finite operands, in half the instructions of the complete ones. A
 * subnormal operand or result may become zero. lowering/hvx/optimize/float_bounds.c guards what
 * they assume.
 */
#include "kernels-rt/inline/words.h"

#if __HVX_ARCH__ >= 73

HELPER vector exponent_of(vector x)
{
    return keep_bits(x, INFINITE);
}

/* What to add to the bits of both terms, so that the larger lies from 2^28 to 2^29. The sum is
 * right if this is from 0 to 123 binades: if the larger is zero, or from 2^-95 to 2^29. */
INLINE vector trihex_addition_scale(vector a, vector b)
{
    vector larger = Q6_Vw_vmax_VwVw(exponent_of(a), exponent_of(b));
    return Q6_V_vand_QV(is_above(larger, 0), subtract(splat(155 * BINADE), larger));
}

/* Adds the scaled terms as integers. What the smaller loses becomes half a unit of its own sign,
 * which is all that rounding needs to know, and the conversion back rounds to nearest even. */
HELPER vector add_scaled(vector a, vector b, mask a_is_larger, vector scale)
{
    HVX_VectorPair ordered = Q6_W_vswap_QVV(a_is_larger, a, b);
    vector small = add(Q6_V_hi_W(ordered), scale);
    vector truncated = Q6_Vw_equals_Vsf(small);
    vector lost = Q6_Vqf32_vsub_VsfVsf(small, Q6_Vsf_equals_Vw(truncated));
    vector sum = add(Q6_Vw_equals_Vsf(add(Q6_V_lo_W(ordered), scale)), truncated);
    vector halves = Q6_Vw_vmpyiacc_VwVwRb(at_most(at_least(lost, -1), 1), sum, 0x02020202);
    vector result = subtract(Q6_Vsf_equals_Vw(halves), add(scale, splat(BINADE)));
    return Q6_V_vand_QnV(is_zero(sum), result);
}

HELPER mask has_larger_exponent(vector a, vector b)
{
    return Q6_Q_vcmp_gt_VwVw(exponent_of(a), exponent_of(b));
}

INLINE vector trihex_add_exact_finite(vector a, vector b)
{
    return add_scaled(a, b, has_larger_exponent(a, b), trihex_addition_scale(a, b));
}

INLINE vector trihex_subtract_exact_finite(vector a, vector b)
{
    return add_scaled(a, Q6_V_vxor_VV(b, splat(SIGN)), has_larger_exponent(a, b),
                      trihex_addition_scale(a, b));
}

#endif

#if __HVX_ARCH__ >= 68

/* The last bits of the float nearest to x, which is from 2^28 to 2^30. */
HELPER vector rounded_low_bits(vector x)
{
#if __HVX_ARCH__ >= 73
    return Q6_Vsf_equals_Vw(x);
#else
    x = Q6_Vw_condacc_QVwVw(is_below(x, 1 << 29), x, x);
    vector nudge = add(at_most(keep_bits(x, 1 << 6), 1), splat(31));
    return Q6_Vuw_vlsr_VuwR(add(x, nudge), 6);
#endif
}

/* qfloat's product is right down to its last two bits, and never rounds across a multiple of four.
 * So the product of the significands need only say how far above that multiple the result is. */
INLINE vector trihex_multiply_exact_finite(vector a, vector b)
{
    vector x = Q6_Vw_vaslacc_VwVwR(splat(1 << 30), keep_bits(a, FRACTION), 7);
    vector y = Q6_Vw_vaslacc_VwVwR(splat(1 << 29), keep_bits(b, FRACTION), 6);
    HVX_VectorPair product = signed_product(x, y);
    vector top = add(Q6_V_hi_W(product), Q6_V_hi_W(product));
    top = Q6_Vw_condacc_QnVwVw(is_zero(Q6_V_lo_W(product)), top, splat(1));
    vector floor = keep_bits(Q6_Vsf_equals_Vqf32(Q6_Vqf32_vmpy_VsfVsf(a, b)), ~3U);
    vector rest = keep_bits(subtract(rounded_low_bits(top), floor), 7);
    return Q6_Vw_condacc_QVwVw(is_above(add(floor, floor), 2 * FRACTION), floor, rest);
}

HELPER vector add_and_narrow(vector even, vector odd, HVX_VectorPair y)
{
    return Q6_Vhf_equals_Wqf32(Q6_W_vcombine_VV(Q6_Vqf32_vadd_Vqf32Vqf32(odd, Q6_V_hi_W(y)),
                                                Q6_Vqf32_vadd_Vqf32Vqf32(even, Q6_V_lo_W(y))));
}

/* The larger term without its sign, doubled. */
INLINE vector trihex_f16_addition_size(vector a, vector b)
{
    return Q6_Vuh_vmax_VuhVuh(Q6_Vh_vadd_VhVh(a, a), Q6_Vh_vadd_VhVh(b, b));
}

/* Widening leaves a term one unit of qf32 too large, and a step of its significand makes it one too
 * small. Only at a tie do the two sums narrow differently, and then the even one is right. The
 * larger term is made negative, so that an exact qfloat sum errs toward zero. */
INLINE vector trihex_add_f16_finite(vector a, vector b)
{
    mask a_is_larger = Q6_Q_vcmp_gt_VuhVuh(Q6_Vh_vadd_VhVh(a, a), Q6_Vh_vadd_VhVh(b, b));
    HVX_VectorPair ordered = Q6_W_vswap_QVV(a_is_larger, a, b);
    vector sign = Q6_V_vand_VV(Q6_V_lo_W(ordered), halves(0x8000));
    vector unit = Q6_V_vxor_VV(sign, halves(0xbc00));
    HVX_VectorPair x = Q6_Wqf32_vmpy_VhfVhf(Q6_V_lo_W(ordered), unit);
    HVX_VectorPair y = Q6_Wqf32_vmpy_VhfVhf(Q6_V_hi_W(ordered), unit);
    vector step = splat(1 << 8);
    vector away = add_and_narrow(Q6_V_lo_W(x), Q6_V_hi_W(x), y);
    vector toward = add_and_narrow(add(Q6_V_lo_W(x), step), add(Q6_V_hi_W(x), step), y);
    vector sum = Q6_Vhf_vmin_VhfVhf(toward, Q6_V_vand_VV(away, halves(0xfffe)));
    return Q6_V_vor_VV(Q6_Vuh_vmin_VuhVuh(Q6_V_vand_VV(sum, halves(0x7fff)), halves(0x7c00)), sign);
}

#endif
