/* Square roots. Halving an f32's bits nearly takes its root, and a polynomial over two binades
 * gives the rest. */
#include "kernels-rt/math/forms.h"
#include "kernels-rt/math/unpack.h"

HELPER struct two halve(struct two x)
{
    BOTH (i)
        x.at[i] = Q6_Vuw_vavg_VuwVuw(x.at[i], splat(0));
    return x;
}

HELPER mask is_normal_or_more(vector x)
{
    return Q6_Q_vcmp_gt_VwVw(x, splat(FRACTION));
}

/* For positive normal numbers. */
HELPER struct two plain_root(struct two x)
{
    struct two half = halve(x);
    struct two correction = evaluate_fraction(&sqrt_polynomial, half);
    BOTH (i)
        x.at[i] = add(half.at[i], correction.at[i]);
    return x;
}

HELPER struct two sqrt_of(struct two x, enum form form)
{
    struct two result = plain_root(x);
    BOTH (i) {
        vector root = Q6_V_vand_QV(is_normal_or_more(x.at[i]), result.at[i]);
        if (form != FAST)
            root = with_sign_of(
                x.at[i], choose(is_above(x.at[i], SIGN | FRACTION), splat(NOT_A_NUMBER), root));
        if (form == COMPLETE)
            root = choose(Q6_Q_vcmp_gt_VwVw(x.at[i], splat(INFINITE - 1)), x.at[i], root);
        result.at[i] = root;
    }
    return result;
}

HELPER struct two rsqrt_of(struct two x, enum form form)
{
    struct two half = halve(x);
    struct two result = evaluate_fraction(&rsqrt_polynomial, half);
    BOTH (i) {
        vector root = subtract(result.at[i], half.at[i]);
        if (form == FINITE)
            root = choose(is_normal_or_more(x.at[i]), root, splat(NOT_A_NUMBER));
        if (form == COMPLETE) {
            root = choose(is_above(x.at[i], INFINITE), splat(NOT_A_NUMBER),
                          Q6_V_vand_QnV(is_equal(x.at[i], INFINITE), root));
            root =
                choose(is_zero_or_subnormal(x.at[i]), with_sign_of(x.at[i], splat(INFINITE)), root);
        }
        result.at[i] = root;
    }
    return result;
}

/* Rounds the root of significand * 2^23, or of twice that for an even exponent. The estimate is
 * within 4 of it, so the low 32 bits of the squares are enough to compare them. */
HELPER vector correct_root(struct unpacked x, vector estimate)
{
    vector square = Q6_Vw_vasl_VwVw(x.significand, subtract(splat(24), keep_bits(x.exponent, 1)));
    vector root = subtract(estimate, splat(4));
#pragma unroll
    for (int step = 4; step > 0; step /= 2) {
        vector next = add(root, splat(step));
        vector midpoint_squared = multiply_low(next, subtract(next, splat(1))); /* less 1/4 */
        root = choose(is_negative(subtract(midpoint_squared, square)), next, root);
    }
    return root;
}

HELPER struct two root_exactly(struct two x, enum form form)
{
    (void)form;
    struct two result;
    BOTH (i) {
        /* Moved by an even exponent to lie from 1 to 4. */
        struct unpacked parts = unpack(x.at[i]);
        vector binade = Q6_Vw_vasl_VwR(keep_bits(parts.exponent, 1), 23);
        result.at[i] = subtract(add(parts.significand, splat(ONE)), binade);
    }
    result = plain_root(result);
    BOTH (i) {
        struct unpacked parts = unpack(x.at[i]);
        vector root = correct_root(parts, subtract(result.at[i], splat(ONE - BINADE)));
        root = Q6_Vw_vaslacc_VwVwR(root, Q6_Vw_vavg_VwVw(parts.exponent, splat(125)), 23);
        vector special = choose(is_above(x.at[i], SIGN), splat(NOT_A_NUMBER), x.at[i]);
        result.at[i] = choose(is_below(subtract(x.at[i], splat(1)), INFINITE - 1), root, special);
    }
    return result;
}

DEFINE_FORMS(DEFINE_UNARY, sqrt)
DEFINE_FORMS(DEFINE_UNARY, rsqrt)
DEFINE_UNARY(trihex_sqrt_exact, root_exactly, EXACT)
