/* Soft floats with 30 bits of significand, in integer lanes. The less common functions are made of
 * them: a formula of a dozen steps then still rounds to about 1 ULP, and nothing overflows. */
#ifndef TRIHEX_MATH_SOFT_H
#define TRIHEX_MATH_SOFT_H

#include "kernels-rt/math/piecewise.h"
#include "kernels-rt/math/series.h"
#include "kernels-rt/math/unpack.h"

#define FIXED(number, bits) ((int32_t)__builtin_round((number) * (double)(1U << (bits))))
#define SOFT(number, exponent)                                                                     \
    ((struct soft){splat(FIXED(number, 30 - (exponent))), splat(exponent)})
#define SOFT_ONE SOFT(1, 0)
#define PI 3.14159265358979323846
#define LOG_OF_2 0.693147180559945309417

/* significand * 2^(exponent - 30). The significand is signed, and is zero or has 31 bits. */
struct soft {
    vector significand, exponent;
};

/* Left, or right if `amount` is negative. */
HELPER vector shift_by(vector x, int amount)
{
    return amount >= 0 ? Q6_Vw_vasl_VwR(x, amount) : Q6_Vw_vasr_VwR(x, -amount);
}

/* The low and the high word of the signed product. */
HELPER struct two multiply_wide(vector x, vector y)
{
    HVX_VectorPair product = Q6_W_vmpyoacc_WVwVh(Q6_W_vmpye_VwVuh(x, y), x, y);
    return (struct two){{Q6_V_lo_W(product), Q6_V_hi_W(product)}};
}

HELPER struct soft normalized(vector significand, vector exponent)
{
    vector shift = Q6_Vw_vnormamt_Vw(significand);
    return (struct soft){Q6_Vw_vasl_VwVw(significand, shift), subtract(exponent, shift)};
}

/* x / 2^bits. */
HELPER struct soft soft_from_fixed(vector x, int bits)
{
    return normalized(x, splat(30 - bits));
}

/* x * 2^bits, modulo 2^32. */
HELPER vector soft_to_fixed(struct soft x, int bits)
{
    return Q6_Vw_vasl_VwVw(x.significand, at_least(add(x.exponent, splat(bits - 30)), -31));
}

/* |x|. Zero becomes 2^-151, which rounds back to it, and infinity 2^128. */
HELPER struct soft soft_magnitude(vector x)
{
    struct unpacked parts = unpack(x);
    return (struct soft){Q6_Vw_vasl_VwR(parts.significand, 7),
                         subtract(parts.exponent, splat(127))};
}

/* The f32 nearest |x|. */
HELPER vector soft_round(struct soft x)
{
    vector shift = at_most(at_least(subtract(splat(-120), x.exponent), 6), 31);
    vector twice = Q6_Vw_vlsr_VwVw(Q6_Vw_vabs_Vw_sat(x.significand), shift);
    vector field = at_most(at_least(add(x.exponent, splat(126)), 0), 254);
    vector bits =
        Q6_Vw_vadd_VwVw_sat(Q6_Vw_vavg_VwVw_rnd(twice, splat(0)), Q6_Vw_vasl_VwR(field, 23));
    return Q6_V_vand_QnV(is_equal(x.significand, 0), at_most(bits, INFINITE));
}

HELPER struct soft soft_choose(mask condition, struct soft if_true, struct soft if_false)
{
    return (struct soft){choose(condition, if_true.significand, if_false.significand),
                         choose(condition, if_true.exponent, if_false.exponent)};
}

/* x * 2^power. */
HELPER struct soft soft_scale(struct soft x, vector power)
{
    return (struct soft){x.significand, add(x.exponent, power)};
}

HELPER struct soft soft_negate(struct soft x)
{
    return (struct soft){Q6_Vw_vsub_VwVw_sat(splat(0), x.significand), x.exponent};
}

HELPER struct soft soft_multiply(struct soft x, struct soft y)
{
    return normalized(multiply_q31(x.significand, y.significand),
                      add(add(x.exponent, y.exponent), splat(1)));
}

/* A zero takes part with the exponent that it has, so it should not be much the larger. */
HELPER struct soft soft_add(struct soft x, struct soft y)
{
    vector exponent = add(Q6_Vw_vmax_VwVw(x.exponent, y.exponent), splat(1));
    vector a = Q6_Vw_vasr_VwVw(x.significand, at_most(subtract(exponent, x.exponent), 31));
    vector b = Q6_Vw_vasr_VwVw(y.significand, at_most(subtract(exponent, y.exponent), 31));
    return normalized(add(a, b), exponent);
}

HELPER struct soft soft_subtract(struct soft x, struct soft y)
{
    return soft_add(x, soft_negate(y));
}

/* The series at x / 2^x_bits, with `series->output_bits` after the point. */
HELPER vector sum_series(const struct series *series, vector x, int x_bits)
{
    vector v = subtract(shift_by(x, series->input_bits - x_bits), splat(series->center));
    vector sum = splat(series->terms[series->degree]);
#pragma unroll
    for (int power = series->degree - 1; power >= 0; power--)
        sum = add(multiply_q31(sum, v), splat(series->terms[power]));
    return sum;
}

HELPER struct soft soft_series(const struct series *series, struct soft x)
{
    return soft_from_fixed(
        sum_series(series, soft_to_fixed(x, series->input_bits), series->input_bits),
        series->output_bits);
}

/* 2^60 over a positive significand, by two steps of Newton's method. */
HELPER vector invert_significand(vector d)
{
    vector y = shift_by(sum_series(&reciprocal_series, d, 31), 29 - reciprocal_series.output_bits);
#pragma unroll
    for (int step = 0; step < 2; step++)
        y = add(y, multiply_q31(y, shift_by(subtract(splat(1 << 29), multiply_q31(d, y)), 2)));
    return y;
}

/* For a positive x. */
HELPER struct soft soft_reciprocal(struct soft x)
{
    return normalized(invert_significand(x.significand), subtract(splat(0), x.exponent));
}

HELPER struct soft soft_divide(struct soft x, struct soft positive)
{
    return soft_multiply(x, soft_reciprocal(positive));
}

/* By two steps of Goldschmidt's method, on the root and half its inverse. */
HELPER struct soft soft_root(struct soft x)
{
    vector d = Q6_Vw_vasr_VwVw(x.significand, keep_bits(Q6_V_vnot_V(x.exponent), 1));
    vector half = shift_by(sum_series(&rsqrt_series, d, 31), 29 - rsqrt_series.output_bits);
    vector root = multiply_q31(d, half);
    root = add(root, root);
#pragma unroll
    for (int step = 0; step < 2; step++) {
        vector error = shift_by(subtract(splat(1 << 28), multiply_q31(root, half)), 2);
        root = add(root, multiply_q31(root, error));
        half = add(half, multiply_q31(half, error));
    }
    return normalized(root, add(Q6_Vw_vasr_VwR(x.exponent, 1), splat(1)));
}

/* log(x). `less_one` is x - 1, which keeps the result accurate near 1. */
HELPER struct soft soft_log(struct soft x, struct soft less_one)
{
    mask is_high = is_above(x.significand, FIXED(1.5, 30) - 1);
    vector power = Q6_Vw_condacc_QVwVw(is_high, x.exponent, splat(1));
    vector offset = add(Q6_Vw_condacc_QnVwVw(is_high, x.significand, x.significand), splat(SIGN));
    struct soft ratio =
        soft_from_fixed(sum_series(&log_series, offset, 31), log_series.output_bits);
    mask is_near_one = is_equal(power, 0);
    struct soft part =
        soft_multiply(soft_choose(is_near_one, less_one, soft_from_fixed(offset, 31)), ratio);
    struct soft whole = soft_multiply(soft_from_fixed(power, 0), SOFT(LOG_OF_2, -1));
    return soft_choose(is_near_one, part, soft_add(whole, part));
}

HELPER struct soft soft_log1p(struct soft x)
{
    return soft_log(soft_add(x, SOFT_ONE), x);
}

/* exp(x) is 2^power * (even + odd), and exp(-x) is 2^-power * (even - odd). */
struct exponential {
    vector power;
    vector even, odd;      /* in Q30 */
    struct soft odd_ratio; /* sinh(x) / x, if the power is 0 */
};

/* Of x, given both with 23 bits after the point and, modulo 2^32, with 31. */
HELPER struct exponential exponential_of(vector coarse, vector fine)
{
    vector power = multiply_q31(coarse, splat(FIXED(1 / LOG_OF_2, 30)));
    power = Q6_Vw_vasr_VwR(add(power, splat(1 << 21)), 22);
    vector rest = subtract(fine, multiply_low(power, splat(FIXED(LOG_OF_2, 31))));
    vector square = multiply_q31(rest, rest);
    vector even = shift_by(sum_series(&cosh_series, square, 31), 30 - cosh_series.output_bits);
    vector ratio = shift_by(sum_series(&sinh_series, square, 31), 30 - sinh_series.output_bits);
    return (struct exponential){power, even, multiply_q31(rest, ratio), soft_from_fixed(ratio, 30)};
}

/* Of the f32 |x|. Past 100, every result has overflowed or levelled off. */
HELPER struct exponential exponential_at(vector x)
{
    struct soft a = soft_magnitude(at_most(magnitude_of(x), (int32_t)float_bits(100)));
    return exponential_of(soft_to_fixed(a, 23), soft_to_fixed(a, 31));
}

HELPER struct soft rising(struct exponential x)
{
    return normalized(add(x.even, x.odd), x.power);
}

HELPER struct soft falling(struct exponential x)
{
    return normalized(subtract(x.even, x.odd), subtract(splat(0), x.power));
}

#endif
