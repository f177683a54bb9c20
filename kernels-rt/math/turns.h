/* Argument reduction after Payne and Hanek: an f32's exponent picks the bits of 1 / (2 pi) that
 * bear on the fraction of a turn, so every finite argument takes the same few steps. */
#ifndef TRIHEX_MATH_TURNS_H
#define TRIHEX_MATH_TURNS_H

#include "kernels-rt/math/polynomials.h"

/* In 2^-32 turns, |x| is the significand times words 2, 1 and 0 of `turn_bits`, with the point
 * after word 2. */
struct turn_factors {
    vector significand, index;
};

HELPER struct turn_factors turn_factors_of(vector x)
{
    vector index = keep_bits(Q6_Vuw_vlsr_VuwR(Q6_V_vnot_V(x), 26), 31);
    index = Q6_Vb_vshuffe_VbVb(index, index);
    return (struct turn_factors){
        Q6_Vw_vasl_VwVw(significand_of(x), keep_bits(Q6_Vuw_vlsr_VuwR(x, 23), 7)),
        Q6_Vh_vshuffe_VhVh(index, index)};
}

HELPER vector turn_bits(vector index, uint32_t word)
{
    return Q6_Vb_vlut32_VbVbI(add(index, splat(0x03020100 + word * 0x04040404)),
                              turns_per_radian.whole, 0);
}

#endif
