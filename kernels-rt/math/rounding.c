/* The rounding functions. They use integer instructions alone, so they are exact and run on v66. */
#include "kernels-rt/math/math.h"

#define HALF 0x3f000000U

/* The bits worth less than one, for a magnitude of 1 or more. */
HELPER vector fraction_bits(vector x)
{
    vector binade = excess(magnitude_of(x), splat(ONE));
    vector exponent = Q6_Vuw_vlsr_VuwR(at_most(binade, 23 << 23), 23);
    return Q6_Vw_vlsr_VwVw(splat(FRACTION), exponent);
}

/* Adds `bias` to the magnitude and cuts the fraction off. A magnitude below 1 becomes 1 or 0. */
HELPER vector round_with(vector x, vector bias, vector small_magnitude)
{
    vector cut = Q6_V_vand_VV(add(x, bias), Q6_V_vnot_V(fraction_bits(x)));
    vector small = with_sign_of(x, small_magnitude);
    return choose(is_below(magnitude_of(x), ONE), small, cut);
}

HELPER vector round_outwards_if(mask condition, vector x)
{
    return round_with(x, Q6_V_vand_QV(condition, fraction_bits(x)),
                      Q6_V_vand_QV(condition, splat(ONE)));
}

HELPER vector one_if_above(vector x, uint32_t limit)
{
    return Q6_V_vand_QV(is_above(magnitude_of(x), limit), splat(ONE));
}

INLINE vector trihex_trunc(vector x)
{
    vector kept =
        choose(is_below(magnitude_of(x), ONE), splat(SIGN), Q6_V_vnot_V(fraction_bits(x)));
    return Q6_V_vand_VV(x, kept);
}

INLINE vector trihex_floor(vector x)
{
    return round_outwards_if(is_above(x, SIGN), x);
}

INLINE vector trihex_ceil(vector x)
{
    return round_outwards_if(Q6_Q_vcmp_gt_VwVw(x, splat(0)), x);
}

INLINE vector trihex_round(vector x)
{
    vector half = Q6_Vw_vavg_VwVw(fraction_bits(x), splat(1));
    return round_with(x, half, one_if_above(x, HALF - 1));
}

INLINE vector trihex_roundeven(vector x)
{
    vector unit = add(fraction_bits(x), splat(1));
    vector is_odd = at_most(Q6_V_vand_VV(x, unit), 1);
    return round_with(x, Q6_Vw_vavg_VwVw(fraction_bits(x), is_odd), one_if_above(x, HALF));
}
