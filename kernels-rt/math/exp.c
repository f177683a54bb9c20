/* exp, exp2, expm1 and the logistic sigmoid. */
#include "kernels-rt/math/exp.h"
#include "kernels-rt/math/soft.h"

#define HALF_LOG2_E 1549082005      /* in Q31 */
#define LAST_FINITE_EXP 88.7228317F /* the next f32 overflows */

#define POWER_TO_INFINITY (128 << 23)
#define POWER_TO_NAN ((SIGN | NOT_A_NUMBER) - ONE) /* a negative one */

HELPER struct two binary_exponent(struct two x, enum form form)
{
    float limit = form == COMPLETE ? 89 : LAST_FINITE_EXP;
    BOTH (i)
        x.at[i] = multiply_q31(to_fixed(x.at[i], 24, limit), splat(HALF_LOG2_E));
    return x;
}

/* Not yet cut off at infinity. */
HELPER struct two natural_power(struct two x, enum form form)
{
    return power_of_two(binary_exponent(x, form), form);
}

/* From v79 on no loop speculates, so the complete forms are the ones that must be quick. They turn
 * a special operand into a power that gives the special result, and need not hold on to it. */
HELPER bool settles_early(enum form form)
{
    return HAS_EXTENDED_QFLOAT && form == COMPLETE;
}

HELPER struct two power_unless_nan(struct two x, struct two t)
{
    BOTH (i)
        t.at[i] = choose(is_nan(x.at[i]), splat(POWER_TO_NAN), at_least(t.at[i], -(int32_t)ONE));
    return power_without_floor(t, COMPLETE);
}

HELPER struct two settled_power(struct two x, struct two t)
{
    BOTH (i)
        t.at[i] = at_most(t.at[i], POWER_TO_INFINITY);
    return power_unless_nan(x, t);
}

HELPER struct two settle_overflow(struct two x, struct two result, enum form form)
{
    if (form == COMPLETE)
        BOTH (i)
            result.at[i] = keep_nan(x.at[i], at_most(result.at[i], INFINITE));
    return result;
}

HELPER struct two exp_of(struct two x, enum form form)
{
    if (settles_early(form))
        return settled_power(x, binary_exponent(x, form));
    return settle_overflow(x, natural_power(x, form), form);
}

HELPER struct two exp2_of(struct two x, enum form form)
{
    struct two t;
    BOTH (i)
        t.at[i] = to_fixed(x.at[i], 23, form == COMPLETE ? 128 : 127.999992F);
    return settles_early(form) ? settled_power(x, t)
                               : settle_overflow(x, power_of_two(t, form), form);
}

/* Taking 1 away may double the error of `natural_power`, so this has more bits. */
HELPER vector accurate_expm1(vector x)
{
    struct exponential e = exponential_at(x);
    struct soft a = soft_magnitude(x);
    vector ratio = sum_series(&expm1_series, negate_if(is_negative(x), soft_to_fixed(a, 31)), 31);
    struct soft near = soft_multiply(a, soft_from_fixed(ratio, expm1_series.output_bits));
    struct soft far = soft_subtract(soft_choose(is_negative(x), falling(e), rising(e)), SOFT_ONE);
    return keep_nan(x, with_sign_of(x, soft_round(soft_choose(is_equal(e.power, 0), near, far))));
}

HELPER struct two expm1_of(struct two x, enum form form)
{
    if (form != FAST)
        return (struct two){{accurate_expm1(x.at[0]), accurate_expm1(x.at[1])}};
    struct two w;
    BOTH (i)
        w.at[i] = add(to_fixed(x.at[i], 24, 1), splat(1 << 24));
    struct two ratio = evaluate(&expm1_polynomial, w);
    struct two result = natural_power(x, FINITE);
    BOTH (i) {
        vector power = result.at[i];
        /* From -1 to -1/2, an f32's bits count in steps of 2^-24. */
        vector negative = subtract(splat_float(-1), to_fixed(power, 24, 1));
        vector positive = add_floats(power, splat_float(-1));
        result.at[i] =
            choose(is_below(magnitude_of(x.at[i]), ONE), multiply_floats(x.at[i], ratio.at[i]),
                   choose(is_negative(x.at[i]), negative, positive));
    }
    return result;
}

/* In qfloat the roundings of the steps would come to 7 ULP. So 1 + 2^t is summed in fixed point,
 * under the exponent of its larger term, and rounded once. Both polynomials take 27 bits, since a
 * loop has only eight registers for their shifts and rows. */
HELPER struct two sigmoid_in_fixed_point(struct two x, enum form form)
{
    struct two t, w, sum;
    BOTH (i) {
        t.at[i] = multiply_q31(to_fixed(x.at[i], 24, -88.5F), splat(-HALF_LOG2_E));
        w.at[i] = Q6_Vw_vasl_VwR(keep_bits(t.at[i], FRACTION), 4);
    }
    struct two significand = evaluate(&exp2_fixed_polynomial, w);
    BOTH (i) {
        vector whole = Q6_Vw_vasr_VwR(t.at[i], 23), exponent = at_least(whole, 0);
        vector one = Q6_Vw_vlsr_VwVw(splat(1 << 26), at_most(exponent, 31));
        vector power = Q6_Vw_vlsr_VwVw(significand.at[i], at_most(subtract(exponent, whole), 31));
        vector rounded = to_float(add(one, power), 0);
        sum.at[i] = Q6_Vw_vaslacc_VwVwR(rounded, exponent, 23);
        w.at[i] = Q6_Vw_vasl_VwR(keep_bits(sum.at[i], FRACTION), 4);
    }
    struct two result = evaluate(&reciprocal_fine_polynomial, w);
    BOTH (i) {
        vector bits = add(Q6_Vw_vasr_VwR(result.at[i], 1), splat(2 * ONE + 26 * BINADE));
        result.at[i] = excess(bits, sum.at[i]);
        if (form == COMPLETE)
            result.at[i] = keep_nan(x.at[i], result.at[i]);
    }
    return result;
}

HELPER struct two quick_sigmoid_of(struct two x, enum form form)
{
    struct two sum;
    BOTH (i)
        sum.at[i] = multiply_q31(to_fixed(x.at[i], 24, -88.5F), splat(-HALF_LOG2_E));
    sum = settles_early(form) ? power_unless_nan(x, sum) : power_of_two(sum, form);
    /* Up to v75, qfloat cannot hold 1, but holds its lower neighbour, whose reciprocal rounds to 1.
     */
    BOTH (i)
        sum.at[i] = add_floats(sum.at[i], splat(HAS_EXTENDED_QFLOAT ? ONE : ONE - 1));
    struct two result = evaluate_fraction(
        form == FAST ? &reciprocal_rough_polynomial : &reciprocal_polynomial, sum);
    BOTH (i) {
        result.at[i] = excess(result.at[i], sum.at[i]);
        if (settles_early(form)) /* the sum is the larger, unless it is that negative NaN */
            result.at[i] = Q6_Vw_vmin_VwVw(result.at[i], sum.at[i]);
        else if (form == COMPLETE)
            result.at[i] = keep_nan(x.at[i], result.at[i]);
    }
    return result;
}

HELPER struct two sigmoid_of(struct two x, enum form form)
{
    return form == FAST || HAS_EXTENDED_QFLOAT ? quick_sigmoid_of(x, form)
                                               : sigmoid_in_fixed_point(x, form);
}

DEFINE_FORMS(DEFINE_UNARY, exp)
DEFINE_FORMS(DEFINE_UNARY, exp2)
DEFINE_FORMS(DEFINE_UNARY, expm1)
DEFINE_FORMS(DEFINE_UNARY, sigmoid)
DEFINE_FORMS(DEFINE_UNARY, quick_sigmoid)
