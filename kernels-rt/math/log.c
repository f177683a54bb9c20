/* log, log2 and log1p. A polynomial gives log(1 + d) / d, which keeps small results accurate. */
#include "kernels-rt/math/log.h"

#define LN_2 0.693147180559945309F

enum base { BASE_2, BASE_E };

/* `offset` is each reduced argument's offset, as an f32. Powers of two come out exact in base 2. */
HELPER struct two logarithm(struct two x, struct two offset, enum base base)
{
    struct two result;
    BOTH (i)
        result.at[i] = reduce(x.at[i]).place;
    result = evaluate(base == BASE_2 ? &log2_polynomial : &log_polynomial, result);
    BOTH (i) {
        vector whole = to_float(reduce(x.at[i]).exponent, 0);
        if (base == BASE_E)
            whole = multiply_floats(whole, splat_float(LN_2));
        vector part = Q6_Vqf32_vmpy_VsfVsf(offset.at[i], result.at[i]);
        result.at[i] = choose(is_equal(offset.at[i], 0), whole,
                              Q6_Vsf_equals_Vqf32(Q6_Vqf32_vadd_Vqf32Vsf(part, whole)));
    }
    return result;
}

/* Less accurate near 1: an f32's bits are nearly its logarithm already. */
HELPER struct two rough_logarithm(struct two x, enum base base)
{
    struct two correction = evaluate_fraction(&log2_rough_polynomial, x);
    BOTH (i) {
        vector fixed = add(x.at[i], correction.at[i]);
        x.at[i] = base == BASE_2
                      ? to_float(fixed, 23)
                      : multiply_floats(to_float(fixed, 0), splat_float(LN_2 * 0x1p-23F));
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

HELPER struct two logarithm_in(struct two x, enum base base, enum form form)
{
    if (form == FAST)
        return rough_logarithm(x, base);
    struct two offset;
    BOTH (i)
        offset.at[i] = to_float(reduce(x.at[i]).offset, 24);
    struct two result = logarithm(x, offset, base);
    BOTH (i)
        result.at[i] = settle_logarithm(x.at[i], result.at[i], form);
    return result;
}

HELPER struct two log_of(struct two x, enum form form)
{
    return logarithm_in(x, BASE_E, form);
}

HELPER struct two log2_of(struct two x, enum form form)
{
    return logarithm_in(x, BASE_2, form);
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
    struct two offset;
    BOTH (i) {
        sum.at[i] = one_plus(x.at[i]);
        struct reduced reduced = reduce(sum.at[i]);
        offset.at[i] = choose(is_equal(reduced.exponent, 0), x.at[i], to_float(reduced.offset, 24));
    }
    struct two result = logarithm(sum, offset, BASE_E);
    BOTH (i) {
        result.at[i] =
            choose(is_below(magnitude_of(x.at[i]), float_bits(0x1p-24F)), x.at[i], result.at[i]);
        if (form != FAST)
            result.at[i] = settle_logarithm(sum.at[i], result.at[i], form);
    }
    return result;
}

DEFINE_FORMS(DEFINE_UNARY, log)
DEFINE_FORMS(DEFINE_UNARY, log2)
DEFINE_FORMS(DEFINE_UNARY, log1p)
