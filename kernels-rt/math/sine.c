/* sin and cos. Every finite argument is reduced in the same few steps, after Payne and Hanek: its
 * exponent picks the 64 bits of 1 / (2 pi) that bear on the fraction of a turn. */
#include "kernels-rt/math/forms.h"

#define QUARTER_TURN (1U << 30)
#define QUARTER_PI 1686629713 /* in Q31 */

HELPER vector turn_bits(vector index, uint32_t offsets)
{
    return Q6_Vb_vlut32_VbVbI(add(index, splat(offsets)), turns_per_radian.whole, 0);
}

/* |x| in 2^-32 turns, modulo a turn. */
HELPER vector phase_of(vector x)
{
    vector index = keep_bits(Q6_Vuw_vlsr_VuwR(Q6_V_vnot_V(x), 26), 31);
    index = Q6_Vb_vshuffe_VbVb(index, index);
    index = Q6_Vh_vshuffe_VhVh(index, index);
    vector significand = Q6_Vw_vasl_VwVw(significand_of(x), keep_bits(Q6_Vuw_vlsr_VuwR(x, 23), 7));
    vector low = Q6_Vuw_vavg_VuwVuw(turn_bits(index, 0x03020100), splat(0));
    return add(multiply_low(significand, turn_bits(index, 0x07060504)),
               multiply_q31(significand, low));
}

/* To the nearest zero of the sine, in 2^-33 turns. */
HELPER vector distance_of(vector phase)
{
    return Q6_Vw_vabs_Vw_sat(add(phase, phase));
}

HELPER struct two wave(struct two x, bool is_cosine, enum form form)
{
    struct two phase;
    struct two result;
    BOTH (i) {
        phase.at[i] = is_cosine ? add(phase_of(x.at[i]), splat(QUARTER_TURN)) : phase_of(x.at[i]);
        result.at[i] = Q6_Vuw_vlsr_VuwR(distance_of(phase.at[i]), 31 - sinc_polynomial.input_bits);
    }
    result = evaluate(&sinc_polynomial, result);
    BOTH (i) {
        vector magnitude = magnitude_of(x.at[i]);
        vector angle = to_float(multiply_q31(distance_of(phase.at[i]), splat(QUARTER_PI)), 30);
        if (!is_cosine)
            angle = choose(is_below(magnitude, ONE), magnitude, angle);
        vector sign = is_cosine ? phase.at[i] : Q6_V_vxor_VV(phase.at[i], x.at[i]);
        result.at[i] = with_sign_of(sign, at_most(multiply_floats(angle, result.at[i]), ONE));
        if (form == COMPLETE)
            result.at[i] = choose(is_below(magnitude, INFINITE), result.at[i], splat(NOT_A_NUMBER));
    }
    return result;
}

HELPER struct two sin_of(struct two x, enum form form)
{
    return wave(x, false, form);
}

HELPER struct two cos_of(struct two x, enum form form)
{
    return wave(x, true, form);
}

DEFINE_FORMS(DEFINE_UNARY, sin)
DEFINE_FORMS(DEFINE_UNARY, cos)
