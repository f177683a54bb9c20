/* sin and cos. */
#include "kernels-rt/math/forms.h"
#include "kernels-rt/math/turns.h"

#define QUARTER_TURN (1U << 30)
#define QUARTER_PI 1686629713 /* in Q31 */

/* |x| in 2^-32 turns, modulo a turn. */
HELPER vector phase_of(vector x)
{
    struct turn_factors f = turn_factors_of(x);
    vector low = Q6_Vuw_vavg_VuwVuw(turn_bits(f.index, 1), splat(0));
    return add(multiply_low(f.significand, turn_bits(f.index, 2)),
               multiply_q31(f.significand, low));
}

/* To the nearest zero of the sine, in 2^-33 turns. */
HELPER vector distance_of(vector phase)
{
    return Q6_Vw_vabs_Vw_sat(add(phase, phase));
}

HELPER vector times_sinc(vector angle, vector sinc, enum form form)
{
    if (form == FAST)
        return multiply_floats(angle, sinc);
    return choose(is_below(angle, float_bits(0x1p-12F)), angle,
                  multiply_by_fixed(angle, Q6_Vw_vasl_VwR(sinc, 4)));
}

HELPER struct two wave(struct two x, bool is_cosine, enum form form)
{
    const struct polynomial *sinc = form == FAST ? &sinc_polynomial : &sinc_fine_polynomial;
    struct two phase;
    struct two result;
    BOTH (i) {
        phase.at[i] = is_cosine ? add(phase_of(x.at[i]), splat(QUARTER_TURN)) : phase_of(x.at[i]);
        result.at[i] = Q6_Vuw_vlsr_VuwR(distance_of(phase.at[i]), 31 - sinc->input_bits);
    }
    result = evaluate(sinc, result);
    BOTH (i) {
        vector magnitude = magnitude_of(x.at[i]);
        vector angle = to_float(multiply_q31(distance_of(phase.at[i]), splat(QUARTER_PI)), 30);
        if (!is_cosine)
            angle = choose(is_below(magnitude, ONE), magnitude, angle);
        vector sign = is_cosine ? phase.at[i] : Q6_V_vxor_VV(phase.at[i], x.at[i]);
        result.at[i] = with_sign_of(sign, at_most(times_sinc(angle, result.at[i], form), ONE));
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
