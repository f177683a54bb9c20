/* pow(x, y) as 2^(y log2 x). The power magnifies the product's error, so that is kept to 26 bits.
 */
#include "kernels-rt/math/exp.h"
#include "kernels-rt/math/log.h"
#include "kernels-rt/math/unpack.h"

HELPER struct scaled precise_log2(vector x)
{
    struct unpacked parts = unpack(x);
    struct reduced reduced = reduce(add(parts.significand, splat(ONE - BINADE)));
    vector exponent = add(reduced.exponent, subtract(parts.exponent, splat(127)));
    vector offset = Q6_Vw_vasl_VwR(reduced.offset, 7);
    enum { TERMS = sizeof log2_series / sizeof *log2_series };
    vector ratio = splat(log2_series[TERMS - 1]);
#pragma unroll
    for (int power = TERMS - 2; power >= 0; power--)
        ratio = add(multiply_q31(ratio, offset), splat(log2_series[power]));

    return scaled_log2(exponent, offset, ratio);
}

/* y * logarithm in Q23, saturated at 128 and -128 or beyond. */
HELPER vector fixed_product(vector y, struct scaled logarithm)
{
    vector factor = negate_if(is_negative(y), Q6_Vw_vasl_VwR(significand_of(y), 7));
    vector product = multiply_q31(logarithm.significand, factor);
    vector exponent = subtract(Q6_Vuw_vlsr_VuwR(magnitude_of(y), 23), splat(127 - 24));
    vector shift = at_least(subtract(exponent, logarithm.scale), -31);
    /* One more bit, to round by, where the shift is to the right. */
    vector rounded = Q6_Vw_vavg_VwVw_rnd(Q6_Vw_vasl_VwVw(product, add(shift, splat(1))), splat(0));
    vector raised = Q6_Vw_vasl_VwVw(product, Q6_Vw_vmin_VwVw(shift, Q6_Vw_vnormamt_Vw(product)));
    return at_most(choose(is_negative(shift), rounded, raised), 128 << 23);
}

/* Zero if y is even, the sign bit alone if it is odd, and otherwise a fraction. */
HELPER vector parity_of(vector y)
{
    vector magnitude = magnitude_of(y);
    vector exponent = subtract(Q6_Vuw_vlsr_VuwR(magnitude, 23), splat(127));
    vector parity = Q6_Vw_vasl_VwVw(Q6_Vw_vasl_VwR(significand_of(y), 8), at_most(exponent, 24));
    return choose(is_negative(exponent), magnitude, parity);
}

HELPER vector settle_power(vector x, vector y, vector power, enum form form)
{
    vector base = magnitude_of(x);
    mask is_extreme = Q6_Q_or_QQ(is_equal(base, 0), is_equal(base, INFINITE));
    mask is_huge = Q6_Q_xor_QQ(is_equal(base, INFINITE), is_negative(y));
    power = choose(is_extreme, Q6_V_vand_QV(is_huge, splat(INFINITE)), power);

    vector parity = parity_of(y);
    power = with_sign_of(Q6_V_vand_QV(is_equal(parity, SIGN), x), power);
    mask is_invalid =
        Q6_Q_and_QQn(Q6_Q_and_QQn(is_negative(x), is_extreme), is_equal(magnitude_of(parity), 0));
    if (form == COMPLETE)
        is_invalid = Q6_Q_or_QQ(is_invalid, is_nan(Q6_Vw_vmax_VwVw(base, magnitude_of(y))));
    mask is_one = Q6_Q_or_QQ(is_equal(x, ONE), is_equal(magnitude_of(y), 0));
    return choose(is_one, splat(ONE), choose(is_invalid, splat(NOT_A_NUMBER), power));
}

HELPER struct two pow_of(struct two x, struct two y, enum form form)
{
    struct two result;
    BOTH (i)
        result.at[i] = fixed_product(y.at[i], precise_log2(x.at[i]));
    result = power_of_two(result, FINITE);
    BOTH (i)
        result.at[i] = settle_power(x.at[i], y.at[i], result.at[i], form);
    return result;
}

DEFINE_FORMS(DEFINE_BINARY, pow)
