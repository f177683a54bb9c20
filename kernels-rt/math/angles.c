/* tan, and the inverses of the circular functions. */
#include "kernels-rt/math/forms.h"
#include "kernels-rt/math/soft.h"
#include "kernels-rt/math/turns.h"

/* Bits 32 to 63 of a positive x times an unsigned y. */
HELPER vector multiply_high(vector x, vector y)
{
    return Q6_Vw_condacc_QVwVw(is_negative(y), multiply_wide(x, y).at[1], x);
}

/* Near a pole, only a phase of 64 bits leaves the distance to it accurate. */
INLINE vector trihex_tan_soft(vector x)
{
    struct turn_factors f = turn_factors_of(x);
    vector middle = turn_bits(f.index, 1), partial = multiply_low(f.significand, middle);
    vector low = add(partial, multiply_high(f.significand, turn_bits(f.index, 0)));
    vector high = add(multiply_low(f.significand, turn_bits(f.index, 2)),
                      multiply_high(f.significand, middle));
    high = Q6_Vw_condacc_QVwVw(Q6_Q_vcmp_gt_VuwVuw(partial, low), high, splat(1));

    /* From the nearest quarter turn, in 2^-32 of one. */
    vector rest = Q6_V_vor_VV(Q6_Vw_vasl_VwR(high, 2), Q6_Vuw_vlsr_VuwR(low, 30));
    vector shift = Q6_Vw_vnormamt_Vw(rest);
    vector tail = Q6_Vw_vlsr_VwVw(keep_bits(add(low, low), MAGNITUDE), subtract(splat(31), shift));
    struct soft quarters = normalized(Q6_Vw_vabs_Vw_sat(add(Q6_Vw_vasl_VwVw(rest, shift), tail)),
                                      subtract(splat(-2), shift));
    mask is_small = is_below(magnitude_of(x), float_bits(0.75F));
    struct soft angle =
        soft_choose(is_small, soft_magnitude(x), soft_multiply(quarters, SOFT(PI / 2, 0)));

    struct soft tangent =
        soft_multiply(angle, soft_series(&tan_series, soft_multiply(angle, angle)));
    vector is_odd = Q6_Vw_vasl_VwR(add(high, splat(1 << 29)), 1);
    tangent =
        soft_choose(Q6_Q_and_QQn(is_negative(is_odd), is_small), soft_reciprocal(tangent), tangent);
    vector sign = Q6_V_vxor_VV(x, Q6_V_vand_QnV(is_small, Q6_V_vxor_VV(rest, is_odd)));
    return choose(is_below(magnitude_of(x), INFINITE), with_sign_of(sign, soft_round(tangent)),
                  splat(NOT_A_NUMBER));
}

/* An angle of up to pi / 2, perhaps taken from pi / 2, and then perhaps from pi. */
HELPER vector reflected(struct soft angle, mask from_right_angle, mask from_straight_angle)
{
    vector fixed = soft_to_fixed(angle, 29);
    fixed = choose(from_right_angle, subtract(splat(FIXED(PI / 2, 29)), fixed), fixed);
    fixed = choose(from_straight_angle, subtract(splat(FIXED(PI, 29)), fixed), fixed);
    mask is_moved = Q6_Q_or_QQ(from_right_angle, from_straight_angle);
    return soft_round(soft_choose(is_moved, soft_from_fixed(fixed, 29), angle));
}

HELPER struct soft arctangent(struct soft t)
{
    return soft_multiply(t, soft_series(&atan_series, soft_multiply(t, t)));
}

INLINE vector trihex_atan_soft(vector x)
{
    struct soft a = soft_magnitude(x);
    mask is_steep = is_above(magnitude_of(x), ONE);
    struct soft angle = arctangent(soft_choose(is_steep, soft_reciprocal(a), a));
    return keep_nan(x, with_sign_of(x, reflected(angle, is_steep, Q6_Q_vsetq_R(0))));
}

INLINE vector trihex_atan2_soft(vector y, vector x)
{
    vector lesser = Q6_Vw_vmin_VwVw(magnitude_of(x), magnitude_of(y));
    vector greater = Q6_Vw_vmax_VwVw(magnitude_of(x), magnitude_of(y));
    struct soft t = soft_divide(soft_magnitude(lesser), soft_magnitude(greater));
    mask is_flat = Q6_Q_or_QQ(is_equal(lesser, 0),
                              Q6_Q_and_QQ(is_equal(greater, INFINITE), is_below(lesser, INFINITE)));
    t.exponent = choose(is_flat, splat(-200), t.exponent);
    vector angle = reflected(arctangent(t), Q6_Q_vcmp_gt_VwVw(magnitude_of(y), magnitude_of(x)),
                             is_negative(x));
    return keep_nan(greater, with_sign_of(y, angle));
}

/* asin(|x|) up to 1/2, and past that acos(|x|), which is 2 asin(sqrt((1 - |x|) / 2)). */
HELPER struct soft nearer_angle(vector x, mask is_far)
{
    struct soft a = soft_magnitude(x);
    struct soft half_gap = soft_scale(soft_subtract(SOFT_ONE, a), splat(-1));
    struct soft ratio =
        soft_series(&asin_series, soft_choose(is_far, half_gap, soft_multiply(a, a)));
    return soft_multiply(soft_choose(is_far, soft_scale(soft_root(half_gap), splat(1)), a), ratio);
}

INLINE vector trihex_asin_soft(vector x)
{
    mask is_far = is_above(magnitude_of(x), float_bits(0.5F));
    vector angle = reflected(nearer_angle(x, is_far), is_far, Q6_Q_vsetq_R(0));
    return choose(is_above(magnitude_of(x), ONE), splat(NOT_A_NUMBER), with_sign_of(x, angle));
}

INLINE vector trihex_acos_soft(vector x)
{
    mask is_far = is_above(magnitude_of(x), float_bits(0.5F));
    vector angle = reflected(nearer_angle(x, is_far), Q6_Q_not_Q(is_far), is_negative(x));
    return choose(is_above(magnitude_of(x), ONE), splat(NOT_A_NUMBER), angle);
}
