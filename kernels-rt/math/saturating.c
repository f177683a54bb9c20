/* tanh and erf, odd functions that level off at 1. Each is one polynomial over the bits of |x| plus
 * a constant, so that its segments double in width from binade to binade as the function flattens.
 */
#include "kernels-rt/math/forms.h"

#define SPAN (4 * BINADE)

HELPER struct two position_of(struct two x, float origin)
{
    BOTH (i) {
        vector moved = add_floats(magnitude_of(x.at[i]), splat_float(origin));
        x.at[i] = at_most(subtract(moved, splat_float(origin)), SPAN - 1);
    }
    return x;
}

/* More input bits make room for a steeper slope. */
HELPER struct two along(const struct polynomial *polynomial, struct two w)
{
    int shift = polynomial->input_bits - 25;
    BOTH (i)
        w.at[i] = shift > 1 ? Q6_Vw_vasl_VwR(w.at[i], shift)
                  : shift   ? add(w.at[i], w.at[i])
                            : w.at[i];
    return evaluate(polynomial, w);
}

/* The polynomial gives the value in Q23. */
HELPER struct two roughly(const struct polynomial *polynomial, struct two x, float origin)
{
    struct two value = along(polynomial, position_of(x, origin));
    BOTH (i)
        x.at[i] = with_sign_of(x.at[i], to_float(at_most(value.at[i], 1 << 23), 23));
    return x;
}

/* x with its magnitude cut off at `limit`, unless it is NaN. */
HELPER vector clamp_magnitude(vector x, uint32_t limit)
{
    return Q6_Vw_condnac_QnVwVw(is_nan(x), x, excess(magnitude_of(x), splat(limit)));
}

/* The polynomials give an f32's bits. From the knee on, that is the value. Below it, it is the
 * value times knee / |x|, which keeps small results accurate. `fine` gives them less those of 1,
 * with as many bits below the last as each part has room for. */
struct levelled {
    const struct polynomial *plain, *fine;
    float origin, knee;
    int bits_below_knee, bits_above_knee;
};

/* A product with 1 is exact in extended qfloat, and keeps the sign and NaN. */
HELPER struct two by_exact_product(struct levelled function, struct two x)
{
    struct two value = along(function.plain, position_of(x, function.origin));
    uint32_t knee = float_bits(function.knee);
    BOTH (i) {
        vector bits = at_most(value.at[i], ONE);
        x.at[i] = multiply_floats(clamp_magnitude(x.at[i], knee),
                                  knee == ONE ? bits : add(bits, splat(ONE - knee)));
    }
    return x;
}

HELPER struct two accurately(struct levelled function, struct two x, enum form form)
{
    if (HAS_EXTENDED_QFLOAT)
        return by_exact_product(function, x);
    struct two w = position_of(x, function.origin), result = along(function.fine, w);
    uint32_t zoom = ONE - float_bits(function.knee);
    uint32_t bend = float_bits(function.origin + function.knee) - float_bits(function.origin);
    BOTH (i) {
        mask is_above_knee = is_above(w.at[i], bend - 1);
        vector fall = result.at[i];
#pragma unroll
        for (int bits = function.bits_above_knee; bits < function.bits_below_knee; bits++)
            fall = Q6_Vw_condacc_QVwVw(is_above_knee, fall, fall);
        vector value =
            at_most(add(Q6_Vw_vasr_VwR(fall, function.bits_below_knee), splat(ONE)), ONE);
        vector size = magnitude_of(x.at[i]);
        vector small = multiply_floats(size, zoom ? add(value, splat(zoom)) : value);
        result.at[i] = Q6_V_vor_VV(Q6_Vw_vmin_VwVw(small, value), Q6_V_vxor_VV(x.at[i], size));
        if (form == COMPLETE)
            result.at[i] = keep_nan(x.at[i], result.at[i]);
    }
    return result;
}

HELPER struct two tanh_of(struct two x, enum form form)
{
    struct levelled tanh = {&tanh_polynomial, &tanh_fine_polynomial, 0.625F, 1, 3, 2};
    return form == FAST ? roughly(&tanh_rough_polynomial, x, 0.5F) : accurately(tanh, x, form);
}

HELPER struct two erf_of(struct two x, enum form form)
{
    struct levelled erf = {&erf_polynomial, &erf_fine_polynomial, 0.25F, 0.5F, 2, 0};
    return form == FAST ? roughly(&erf_rough_polynomial, x, 0.25F) : accurately(erf, x, form);
}

/* 1 + erf(x), as in GELU. A small erf loses its last bits in that sum, so fixed point will do. */
HELPER struct two one_plus_erf_of(struct two x, enum form form)
{
    struct two value = along(&erf_fixed_polynomial, position_of(x, 0.25F));
    BOTH (i) {
        vector size = at_most(value.at[i], 1 << 24);
        vector sum = choose(is_above(x.at[i], MAGNITUDE), subtract(splat(1 << 24), size),
                            add(splat(1 << 24), size));
        value.at[i] = to_float(sum, 24);
        if (form == COMPLETE)
            value.at[i] = keep_nan(x.at[i], value.at[i]);
    }
    return value;
}

DEFINE_FORMS(DEFINE_UNARY, tanh)
DEFINE_FORMS(DEFINE_UNARY, erf)
DEFINE_FORMS(DEFINE_UNARY, one_plus_erf)
