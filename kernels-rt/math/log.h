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

#endif
