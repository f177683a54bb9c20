/* A magnitude as integers, for the functions that treat subnormals like any other number. */
#ifndef TRIHEX_MATH_UNPACK_H
#define TRIHEX_MATH_UNPACK_H

#include "kernels-rt/math/lanes.h"

struct unpacked {
    vector significand; /* from 2^23 to 2^24 - 1 */
    vector exponent;    /* biased as in an f32, and below 1 for a subnormal */
};

HELPER struct unpacked unpack(vector x)
{
    vector magnitude = magnitude_of(x);
    vector shift = excess(Q6_Vuw_vcl0_Vuw(magnitude), splat(8));
    magnitude = Q6_Vw_vasl_VwVw(magnitude, shift);
    return (struct unpacked){significand_of(magnitude),
                             subtract(Q6_Vuw_vlsr_VuwR(magnitude, 23), shift)};
}

#endif
