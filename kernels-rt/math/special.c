/* erfc, erfcx, erfinv and lgamma. */
#include "kernels-rt/math/forms.h"
#include "kernels-rt/math/soft.h"

/* Of x^2, which needs more bits than a soft float has. Past 11, results overflow or vanish. */
HELPER struct exponential exponential_of_square(vector x)
{
    struct soft a = soft_magnitude(at_most(magnitude_of(x), (int32_t)float_bits(11)));
    vector fixed = soft_to_fixed(a, 27);
    struct two square = multiply_wide(fixed, fixed);
    vector fine = Q6_V_vor_VV(Q6_Vw_vasl_VwR(square.at[1], 9), Q6_Vuw_vlsr_VuwR(square.at[0], 23));
    return exponential_of(add(square.at[1], square.at[1]), fine);
}

/* erfcx(|x|). */
HELPER struct soft scaled_complement(vector x)
{
    struct soft t = soft_reciprocal(soft_add(soft_scale(soft_magnitude(x), splat(-1)), SOFT_ONE));
    return soft_multiply(t, soft_series(&erfcx_series, t));
}

INLINE vector trihex_erfc_soft(vector x)
{
    struct soft tail = soft_multiply(scaled_complement(x), falling(exponential_of_square(x)));
    struct soft result = soft_choose(is_negative(x), soft_subtract(SOFT(2, 1), tail), tail);
    return keep_nan(x, soft_round(result));
}

INLINE vector trihex_erfcx_soft(vector x)
{
    struct soft tail = scaled_complement(x);
    struct soft twice = soft_scale(rising(exponential_of_square(x)), splat(1));
    vector result = soft_round(soft_choose(is_negative(x), soft_subtract(twice, tail), tail));
    return keep_nan(x, Q6_V_vand_QnV(is_equal(x, INFINITE), result));
}

/* erfinv(x) / x is nearly linear in sqrt(2 - log(1 - x^2)). */
INLINE vector trihex_erfinv_soft(vector x)
{
    struct soft a = soft_magnitude(x);
    struct soft gap = soft_multiply(soft_subtract(SOFT_ONE, a), soft_add(SOFT_ONE, a));
    struct soft w = soft_subtract(SOFT(2, 1), soft_log(gap, soft_subtract(gap, SOFT_ONE)));
    vector result = soft_round(soft_multiply(a, soft_series(&erfinv_series, soft_root(w))));
    result = choose(is_equal(magnitude_of(x), ONE), splat(INFINITE), result);
    return with_sign_of(x, choose(is_above(magnitude_of(x), ONE), splat(NOT_A_NUMBER), result));
}

/* lgamma(|x|): by Stirling's series from 3 on, else as a multiple of its zeros at 1 and 2. */
HELPER struct soft log_gamma(vector x)
{
    struct soft a = soft_magnitude(x), less_one = soft_subtract(a, SOFT_ONE);
    struct soft log = soft_log(a, less_one);
    struct soft far = soft_multiply(soft_subtract(a, SOFT(0.5, -1)), soft_subtract(log, SOFT_ONE));
    far = soft_add(far, soft_series(&stirling_series, soft_reciprocal(a)));

    /* Below 1, it is lgamma(a + 1) - log(a). */
    mask is_small = is_below(magnitude_of(x), ONE);
    struct soft zeros =
        soft_multiply(less_one, soft_choose(is_small, a, soft_subtract(a, SOFT(2, 1))));
    struct soft near =
        soft_multiply(zeros, soft_series(&lgamma_series, soft_choose(is_small, a, less_one)));
    near = soft_choose(is_small, soft_subtract(near, log), near);
    return soft_choose(is_below(magnitude_of(x), float_bits(3)), near, far);
}

/* For a negative x, gamma(x) gamma(-x) is -pi / (x sin(pi x)). */
INLINE vector trihex_lgamma_soft(vector x)
{
    struct soft a = soft_magnitude(x), positive = log_gamma(x);
    vector fraction = Q6_Vw_vabs_Vw_sat(soft_to_fixed(a, 32));
    struct soft distance =
        soft_choose(is_below(magnitude_of(x), float_bits(0.5F)), a, soft_from_fixed(fraction, 32));
    struct soft sine =
        soft_multiply(distance, soft_series(&sinc_series, soft_multiply(distance, distance)));
    struct soft product = soft_multiply(a, sine);
    struct soft negative =
        soft_negate(soft_add(soft_log(product, soft_subtract(product, SOFT_ONE)), positive));
    struct soft value = soft_choose(is_negative(x), negative, positive);

    mask is_pole = Q6_Q_or_QQ(is_equal(distance.significand, 0),
                              is_above(magnitude_of(x), float_bits(0x1p23F)));
    mask is_infinite =
        Q6_Q_or_QQ(Q6_Q_and_QQ(is_negative(x), is_pole), is_equal(magnitude_of(x), 0));
    vector result = with_sign_of(value.significand, soft_round(value));
    return keep_nan(x, choose(is_infinite, splat(INFINITE), result));
}
