/* tanh and erf, odd functions that level off at 1. Each is one polynomial over the bits of |x| plus
 * a constant, so that its segments double in width from binade to binade as the function flattens.
 */
#include "kernels-rt/math/forms.h"

#define SPAN (4 * BINADE)

HELPER struct two along(const struct polynomial *polynomial, struct two x, float origin)
{
    BOTH (i) {
        vector moved = add_floats(magnitude_of(x.at[i]), splat_float(origin));
        x.at[i] = at_most(subtract(moved, splat_float(origin)), SPAN - 1);
        if (polynomial->input_bits > 25) /* halves a slope that would not fit */
            x.at[i] = add(x.at[i], x.at[i]);
    }
    return evaluate(polynomial, x);
}

/* The polynomial gives the value in Q23. */
HELPER struct two roughly(const struct polynomial *polynomial, struct two x, float origin)
{
    struct two value = along(polynomial, x, origin);
    BOTH (i)
        x.at[i] = with_sign_of(x.at[i], to_float(at_most(value.at[i], 1 << 23), 23));
    return x;
}

/* x with its magnitude cut off at `limit`, unless it is NaN. */
HELPER vector clamp_magnitude(vector x, uint32_t limit)
{
    return Q6_Vw_condnac_QnVwVw(is_nan(x), x, excess(magnitude_of(x), splat(limit)));
}

/* The polynomial gives an f32: the value where |x| * 2^zoom is 1 or more, and below that the value
 * over that product, which keeps small results accurate. */
HELPER struct two accurately(const struct polynomial *polynomial, struct two x, float origin,
                             int zoom, enum form form)
{
    struct two result = along(polynomial, x, origin);
    BOTH (i) {
        vector value = at_most(result.at[i], ONE);
        if (HAS_EXTENDED_QFLOAT) {
            /* A product with 1 is exact there, and keeps the sign and NaN. */
            result.at[i] = multiply_floats(clamp_magnitude(x.at[i], ONE - zoom * BINADE),
                                           zoom ? add(value, splat(zoom * BINADE)) : value);
            continue;
        }
        vector small =
            multiply_floats(magnitude_of(x.at[i]), zoom ? add(value, splat(zoom * BINADE)) : value);
        result.at[i] = with_sign_of(x.at[i], Q6_Vw_vmin_VwVw(small, value));
        if (form == COMPLETE)
            result.at[i] = keep_nan(x.at[i], result.at[i]);
    }
    return result;
}

HELPER struct two tanh_of(struct two x, enum form form)
{
    return form == FAST ? roughly(&tanh_rough_polynomial, x, 0.5F)
                        : accurately(&tanh_polynomial, x, 0.625F, 0, form);
}

HELPER struct two erf_of(struct two x, enum form form)
{
    return form == FAST ? roughly(&erf_rough_polynomial, x, 0.25F)
                        : accurately(&erf_polynomial, x, 0.25F, 1, form);
}

DEFINE_FORMS(DEFINE_UNARY, tanh)
DEFINE_FORMS(DEFINE_UNARY, erf)
