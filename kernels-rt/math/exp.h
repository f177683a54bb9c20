/* Powers of two, which the exponentials and pow share. */
#ifndef TRIHEX_MATH_EXP_H
#define TRIHEX_MATH_EXP_H

#include "kernels-rt/math/forms.h"

HELPER struct two power_without_floor(struct two t, enum form form)
{
    struct two correction =
        evaluate_fraction(form == FAST ? &exp2_rough_polynomial : &exp2_polynomial, t);
    BOTH (i)
        t.at[i] = add(t.at[i], correction.at[i]);
    return t;
}

/* 2^(t / 2^23), for t / 2^23 below 129. t is already the result's bits, but for the bias and the
 * correction between two powers. Subnormal results fall linearly to zero. */
HELPER struct two power_of_two(struct two t, enum form form)
{
    BOTH (i)
        t.at[i] = at_least(t.at[i], -(int32_t)ONE);
    return power_without_floor(t, form);
}

#endif
