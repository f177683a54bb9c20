/* The reciprocal and division. Negating an f32's bits nearly inverts it, and a polynomial gives the
 * rest. */
#include "kernels-rt/math/forms.h"
#include "kernels-rt/math/unpack.h"

/* Subnormal results are kept, since x / y is computed as x * (1 / y) and need not be small. */
HELPER vector settle_reciprocal(vector x, vector bits)
{
    vector shift = subtract(splat(1), Q6_Vw_vasr_VwR(bits, 23));
    bits = choose(Q6_Q_vcmp_gt_VwVw(bits, splat(FRACTION)), bits,
                  Q6_Vw_vlsr_VwVw(significand_of(bits), shift));
    bits = Q6_V_vand_QV(is_below(magnitude_of(x), INFINITE), bits);
    return keep_nan(x, choose(is_zero_or_subnormal(x), splat(INFINITE), bits));
}

HELPER struct two reciprocal_of(struct two x, enum form form)
{
    struct two result =
        evaluate_fraction(form == FAST ? &reciprocal_rough_polynomial : &reciprocal_polynomial, x);
    BOTH (i) {
        vector magnitude = magnitude_of(x.at[i]);
        if (form == FINITE)
            result.at[i] = subtract(result.at[i], x.at[i]);
        else if (form == FAST)
            result.at[i] = with_sign_of(x.at[i], excess(result.at[i], magnitude));
        else
            result.at[i] = with_sign_of(
                x.at[i], settle_reciprocal(x.at[i], subtract(result.at[i], magnitude)));
    }
    return result;
}

/* Gives a quotient its sign and special values. */
HELPER vector settle_quotient(vector x, vector y, vector quotient)
{
    vector top = magnitude_of(x);
    vector bottom = magnitude_of(y);
    mask is_zero = Q6_Q_or_QQ(is_equal(top, 0), is_above(bottom, INFINITE - 1));
    mask is_infinite = Q6_Q_or_QQ(is_above(top, INFINITE - 1), is_equal(bottom, 0));
    mask is_invalid =
        Q6_Q_or_QQ(Q6_Q_and_QQ(is_zero, is_infinite), is_nan(Q6_Vw_vmax_VwVw(top, bottom)));
    quotient = choose(is_infinite, splat(INFINITE), Q6_V_vand_QnV(is_zero, quotient));
    return with_sign_of(Q6_V_vxor_VV(x, y), choose(is_invalid, splat(NOT_A_NUMBER), quotient));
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
    result = evaluate_fraction(&reciprocal_polynomial, result);
    BOTH (i) {
        struct unpacked bottom = unpack(y.at[i]);
        /* 2^47 over the significand. */
        vector inverse =
            subtract(subtract(result.at[i], splat(2 * ONE - 3 * BINADE)), bottom.significand);
        result.at[i] =
            settle_quotient(x.at[i], y.at[i], divide_unpacked(unpack(x.at[i]), bottom, inverse));
    }
    return result;
}

DEFINE_FORMS(DEFINE_UNARY, reciprocal)
DEFINE_BINARY(trihex_divide_exact, divide_exactly, EXACT)
