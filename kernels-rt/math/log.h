/* The argument reduction that the logarithms and pow share. */
#ifndef TRIHEX_MATH_LOG_H
#define TRIHEX_MATH_LOG_H

#include "kernels-rt/math/forms.h"

#define THREE_QUARTERS 0x3f400000U

/* x is 2^exponent * (1 + offset / 2^24), where the second factor is from 3/4 to 3/2. */
struct reduced {
    vector exponent, offset;
    vector place; /* where in that range, as 23 bits */
};

HELPER struct reduced reduce(vector x)
{
    vector moved = subtract(x, splat(THREE_QUARTERS));
    vector place = keep_bits(moved, FRACTION);
    vector steps = subtract(place, splat(ONE - THREE_QUARTERS)); /* twice as long above 1 */
    return (struct reduced){Q6_Vw_vasr_VwR(moved, 23), add(steps, at_least(steps, 0)), place};
}

/* significand / 2^scale, where the significand is zero or has at least 28 bits. */
struct scaled {
    vector significand, scale;
};

/* exponent + offset * ratio, for an offset in Q31 and a ratio in Q30. */
HELPER struct scaled scaled_log2(vector exponent, vector offset, vector ratio)
{
    mask is_near_one = is_equal(exponent, 0);
    vector zoom = Q6_V_vand_QV(is_near_one, Q6_Vw_vnormamt_Vw(offset));
    vector part = multiply_q31(Q6_Vw_vasl_VwVw(offset, zoom), ratio); /* scale 30 + zoom */
    vector scale = subtract(Q6_Vw_vnormamt_Vw(exponent), splat(1));
    vector sum =
        add(Q6_Vw_vasl_VwVw(exponent, scale), Q6_Vw_vasr_VwVw(part, subtract(splat(30), scale)));
    return (struct scaled){sum, add(scale, zoom)};
}

#endif
