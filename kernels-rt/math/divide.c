/* The reciprocal and division. Negating an f32's bits nearly inverts it, and a curve gives the
 * rest. */
#include "kernels-rt/math/forms.h"
#include "kernels-rt/math/unpack.h"

HELPER struct two reciprocal_of(struct two x, enum form form)
{
    struct two result =
        evaluate_fraction(form == FAST ? &reciprocal_rough_curve : &reciprocal_curve, x);
    BOTH (i) {
        if (form == FINITE) {
            result.at[i] = subtract(result.at[i], x.at[i]);
            continue;
        }
        vector inverse = excess(result.at[i], magnitude_of(x.at[i]));
        if (form == COMPLETE)
            inverse =
                keep_nan(x.at[i], choose(is_zero_or_subnormal(x.at[i]), splat(INFINITE), inverse));
        result.at[i] = with_sign_of(x.at[i], inverse);
    }
    return result;
}

/* Gives a quotient its sign and special values. Operands below `least` count as zero. */
HELPER vector settle_quotient(vector x, vector y, vector quotient, uint32_t least)
{
    vector top = magnitude_of(x);
    vector bottom = magnitude_of(y);
    mask is_zero = Q6_Q_or_QQ(is_below(top, least), is_above(bottom, INFINITE - 1));
    mask is_infinite = Q6_Q_or_QQ(is_above(top, INFINITE - 1), is_below(bottom, least));
    mask is_invalid =
        Q6_Q_or_QQ(Q6_Q_and_QQ(is_zero, is_infinite), is_nan(Q6_Vw_vmax_VwVw(top, bottom)));
    quotient = choose(is_infinite, splat(INFINITE), Q6_V_vand_QnV(is_zero, quotient));
    return with_sign_of(Q6_V_vxor_VV(x, y), choose(is_invalid, splat(NOT_A_NUMBER), quotient));
}

/* The fractions are divided apart from the exponents, so that 1 / y cannot underflow. */
HELPER struct two divide_of(struct two x, struct two y, enum form form)
{
    struct two result = y;
    if (form != FAST)
        BOTH (i)
            result.at[i] = Q6_V_vor_VV(keep_bits(y.at[i], FRACTION), splat(ONE));
    result = reciprocal_of(result, form == FAST ? FAST : FINITE);
    BOTH (i) {
        if (form == FAST) {
            result.at[i] = multiply_floats(x.at[i], result.at[i]);
            continue;
        }
        vector top = Q6_V_vor_VV(keep_bits(x.at[i], FRACTION), splat(ONE));
        vector scale = subtract(keep_bits(x.at[i], INFINITE), keep_bits(y.at[i], INFINITE));
        vector quotient = Q6_Vw_vadd_VwVw_sat(multiply_floats(top, result.at[i]), scale);
        result.at[i] =
            settle_quotient(x.at[i], y.at[i], at_most(at_least(quotient, 0), INFINITE), BINADE);
    }
    return result;
}

/* `quotient` is from 2^25 to 2^26 - 1, and its last bit stands for all that would follow. */
HELPER vector round_quotient(vector quotient, vector exponent)
{
    vector shift = at_most(at_least(subtract(splat(3), exponent), 2), 27);
    vector is_odd = keep_bits(Q6_Vw_vlsr_VwVw(quotient, shift), 1);
    vector half = Q6_Vw_vavg_VwVw(subtract(Q6_Vw_vasl_VwVw(splat(1), shift), splat(1)), is_odd);
    vector significand = Q6_Vw_vlsr_VwVw(add(quotient, half), shift);
    vector field = at_most(at_least(subtract(exponent, splat(1)), 0), 254);
    vector bits = Q6_Vw_vadd_VwVw_sat(significand, Q6_Vw_vasl_VwR(field, 23));
    return at_most(bits, INFINITE);
}

/* The estimate is within 16 of the quotient, so the remainder fits 32 bits and corrects it. */
HELPER vector divide_unpacked(struct unpacked x, struct unpacked y, vector inverse)
{
    mask is_small = Q6_Q_vcmp_gt_VwVw(y.significand, x.significand);
    vector top = Q6_Vw_condacc_QVwVw(is_small, x.significand, x.significand);
    vector exponent =
        add(subtract(x.exponent, y.exponent), choose(is_small, splat(126), splat(127)));
    vector estimate = multiply_q31(Q6_Vw_vasl_VwR(top, 6), Q6_Vw_vasl_VwR(inverse, 2));
    vector quotient = subtract(estimate, splat(16));
    vector rest = subtract(Q6_Vw_vasl_VwR(top, 24), multiply_low(quotient, y.significand));
#pragma unroll
    for (int bit = 4; bit >= 0; bit--) {
        vector step = Q6_Vw_vasl_VwR(y.significand, bit);
        mask is_short = Q6_Q_vcmp_gt_VwVw(step, rest);
        rest = Q6_Vw_condnac_QnVwVw(is_short, rest, step);
        quotient = Q6_Vw_condacc_QnVwVw(is_short, quotient, splat(1 << bit));
    }
    return round_quotient(add(add(quotient, quotient), at_most(rest, 1)), exponent);
}

HELPER struct two divide_exactly(struct two x, struct two y, enum form form)
{
    (void)form;
    struct two result;
    BOTH (i)
        result.at[i] = unpack(y.at[i]).significand;
    result = evaluate_fraction(&reciprocal_curve, result);
    BOTH (i) {
        struct unpacked bottom = unpack(y.at[i]);
        /* 2^47 over the significand. */
        vector inverse =
            subtract(subtract(result.at[i], splat(2 * ONE - 3 * BINADE)), bottom.significand);
        result.at[i] =
            settle_quotient(x.at[i], y.at[i], divide_unpacked(unpack(x.at[i]), bottom, inverse), 1);
    }
    return result;
}

DEFINE_FORMS(DEFINE_UNARY, reciprocal)
DEFINE_FORMS(DEFINE_BINARY, divide)
DEFINE_BINARY(trihex_divide_exact, divide_exactly, EXACT)
