/* cbrt, hypot and fmod. */
#include "kernels-rt/math/forms.h"
#include "kernels-rt/math/soft.h"

#define CUBE_ROOT_OF_2 1.25992104989487316477

INLINE vector trihex_cbrt_soft(vector x)
{
    enum { BIAS = 51 }; /* three times this makes every exponent positive */
    struct soft a = soft_magnitude(x);
    vector exponent = add(a.exponent, splat(3 * BIAS));
    vector third = multiply_q31(subtract(exponent, splat(1)), splat(FIXED(1.0 / 3, 31)));
    vector rest = subtract(exponent, add(third, add(third, third)));
    vector factor = choose(is_equal(rest, 1), splat(FIXED(CUBE_ROOT_OF_2, 30)),
                           splat(FIXED(CUBE_ROOT_OF_2 * CUBE_ROOT_OF_2, 30)));
    struct soft scale = {choose(is_equal(rest, 0), splat(1 << 30), factor),
                         subtract(third, splat(BIAS))};
    struct soft root = soft_series(&cbrt_series, (struct soft){a.significand, splat(0)});
    vector result = with_sign_of(x, soft_round(soft_multiply(root, scale)));
    return choose(is_below(subtract(magnitude_of(x), splat(1)), INFINITE - 1), result, x);
}

INLINE vector trihex_hypot_soft(vector x, vector y)
{
    struct soft a = soft_magnitude(x), b = soft_magnitude(y);
    vector length = soft_round(soft_root(soft_add(soft_multiply(a, a), soft_multiply(b, b))));
    mask is_infinite =
        Q6_Q_or_QQ(is_equal(magnitude_of(x), INFINITE), is_equal(magnitude_of(y), INFINITE));
    return choose(is_infinite, splat(INFINITE), keep_nan(x, keep_nan(y, length)));
}

/* a * b * 2^doubling, less the nearest multiple of a modulus of 24 bits, by Barrett's method. */
HELPER vector multiply_modulo(vector a, vector b, vector doubling, vector modulus, vector inverse)
{
    vector product = multiply_q31(Q6_Vw_vasl_VwR(a, 7), Q6_Vw_vasl_VwR(b, 7));
    vector twice = Q6_Vw_vasr_VwVw(multiply_q31(product, inverse), subtract(splat(4), doubling));
    return subtract(Q6_Vw_vasl_VwVw(multiply_low(a, b), doubling),
                    multiply_low(Q6_Vw_vavg_VwVw_rnd(twice, splat(0)), modulus));
}

/* Exact. With significands a and b and exponents d apart, it is a * 2^d modulo b. */
INLINE vector trihex_fmod_soft(vector x, vector y)
{
    struct unpacked a = unpack(x), b = unpack(y);
    vector apart = subtract(a.exponent, b.exponent);
    vector inverse = invert_significand(Q6_Vw_vasl_VwR(b.significand, 7));
    vector rest = Q6_Vw_vasl_VwVw(splat(1), Q6_Vw_vasr_VwR(apart, 4));
#pragma unroll
    for (int bit = 3; bit >= 0; bit--)
        rest = multiply_modulo(rest, rest, keep_bits(Q6_Vw_vasr_VwR(apart, bit), 1), b.significand,
                               inverse);
    rest = multiply_modulo(rest, a.significand, splat(0), b.significand, inverse);
    rest = Q6_Vw_condacc_QVwVw(is_negative(rest), rest, b.significand);
    vector result = with_sign_of(x, soft_round(normalized(rest, subtract(b.exponent, splat(120)))));
    result = choose(Q6_Q_vcmp_gt_VwVw(magnitude_of(y), magnitude_of(x)), x, result);
    mask is_invalid = Q6_Q_or_QQ(is_above(magnitude_of(x), INFINITE - 1),
                                 is_above(subtract(magnitude_of(y), splat(1)), INFINITE - 1));
    return choose(is_invalid, splat(NOT_A_NUMBER), result);
}
