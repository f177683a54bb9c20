/* log, log2, log10 and log1p. A polynomial gives log(1 + d) / d, which keeps small results
 * accurate. */
#include "kernels-rt/math/log.h"

#define LN_2 0.693147180559945309
#define LOG10_2 0.301029995663981195

/* log2(1 + d) / d in Q30, for each argument's offset d. */
HELPER struct two log2_ratio(struct two x)
{
    BOTH (i)
        x.at[i] = Q6_Vw_vasl_VwR(reduce(x.at[i]).place, log2_polynomial.input_bits - 23);
    x = evaluate(&log2_polynomial, x);
    BOTH (i)
        x.at[i] = Q6_Vw_vasl_VwR(x.at[i], 4);
    return x;
}

/* A `unit`, here and below, is the logarithm of 2 in the base that is wanted. */
HELPER vector in_base(vector x, double unit)
{
    return unit == 1 ? x : multiply_q31(x, splat((uint32_t)__builtin_round(unit * 0x1p31)));
}

/* Powers of two come out exact in base 2. */
HELPER vector logarithm(vector x, vector ratio, double unit)
{
    struct reduced reduced = reduce(x);
    struct scaled log = scaled_log2(reduced.exponent, Q6_Vw_vasl_VwR(reduced.offset, 7), ratio);
    return excess(to_float(in_base(log.significand, unit), 0), Q6_Vw_vasl_VwR(log.scale, 23));
}

/* Less accurate near 1: an f32's bits are nearly its logarithm already. */
HELPER struct two rough_logarithm(struct two x, double unit)
{
    struct two correction = evaluate_fraction(&log2_rough_polynomial, x);
    BOTH (i) {
        vector fixed = add(x.at[i], correction.at[i]);
        x.at[i] = unit == 1
                      ? to_float(fixed, 23)
                      : multiply_floats(to_float(fixed, 0), splat_float((float)(unit * 0x1p-23)));
    }
    return x;
}

HELPER vector settle_logarithm(vector x, vector result, enum form form)
{
    if (form == FINITE)
        return choose(Q6_Q_vcmp_gt_VwVw(x, splat(FRACTION)), result, splat(NOT_A_NUMBER));
    result =
        choose(is_above(x, INFINITE - 1), choose(is_negative(x), splat(NOT_A_NUMBER), x), result);
    return choose(is_zero_or_subnormal(x), splat(SIGN | INFINITE), result);
}

HELPER struct two logarithm_in(struct two x, double unit, enum form form)
{
    if (form == FAST)
        return rough_logarithm(x, unit);
    struct two ratio = log2_ratio(x);
    BOTH (i)
        x.at[i] = settle_logarithm(x.at[i], logarithm(x.at[i], ratio.at[i], unit), form);
    return x;
}

HELPER struct two log_of(struct two x, enum form form)
{
    return logarithm_in(x, LN_2, form);
}

HELPER struct two log2_of(struct two x, enum form form)
{
    return logarithm_in(x, 1, form);
}

HELPER struct two log10_of(struct two x, enum form form)
{
    return logarithm_in(x, LOG10_2, form);
}

/* 1 + x, correctly rounded up to 2, where qfloat's error would show in the logarithm. */
HELPER vector one_plus(vector x)
{
    vector near = to_float(add(to_fixed(x, 29, 2), splat(1 << 29)), 29);
    vector far = add_floats(x, splat(ONE));
    far = choose(Q6_Q_vcmp_gt_VwVw(x, splat_float(0x1p24F)), x, far);
    return choose(Q6_Q_vcmp_gt_VwVw(x, splat_float(2)), far, near);
}

HELPER struct two log1p_of(struct two x, enum form form)
{
    struct two sum;
    BOTH (i)
        sum.at[i] = one_plus(x.at[i]);
    struct two result = log2_ratio(sum);
    BOTH (i) {
        vector near =
            with_sign_of(x.at[i], multiply_by_fixed(x.at[i], in_base(result.at[i], LN_2)));
        near = choose(is_below(magnitude_of(x.at[i]), float_bits(0x1p-24F)), x.at[i], near);
        result.at[i] = choose(is_equal(reduce(sum.at[i]).exponent, 0), near,
                              logarithm(sum.at[i], result.at[i], LN_2));
        if (form != FAST)
            result.at[i] = settle_logarithm(sum.at[i], result.at[i], form);
    }
    return result;
}

DEFINE_FORMS(DEFINE_UNARY, log)
DEFINE_FORMS(DEFINE_UNARY, log2)
DEFINE_FORMS(DEFINE_UNARY, log10)
DEFINE_FORMS(DEFINE_UNARY, log1p)
