/* IEEE add and multiply, to nearest even and with subnormals, in integer instructions. */
#include "kernels-rt/inline/words.h"

/* significand * 2^(field - 127 - 29), with a significand below 2^31. */
struct number {
    vector significand, field;
};

HELPER struct number unpack(vector magnitude)
{
    vector field = Q6_Vw_vmax_VwVw(Q6_Vuw_vlsr_VuwR(magnitude, 23), splat(1));
    vector above_least = Q6_Vw_vasl_VwR(Q6_Vw_vsub_VwVw(field, splat(1)), 23);
    return (struct number){Q6_Vw_vasl_VwR(Q6_Vw_vsub_VwVw(magnitude, above_least), 6), field};
}

/* The lowest bit remembers what was shifted out. */
HELPER vector shift_sticky(vector x, vector by)
{
    by = Q6_Vw_vmin_VwVw(by, splat(31));
    vector kept = Q6_Vw_vlsr_VwVw(x, by);
    mask is_exact = Q6_Q_vcmp_eq_VwVw(Q6_Vw_vasl_VwVw(kept, by), x);
    return Q6_V_vor_VV(kept, Q6_V_vand_QnV(is_exact, splat(1)));
}

/* The field is from 1 to 300. */
HELPER vector pack(struct number x)
{
    vector shift = Q6_Vw_vmin_VwVw(Q6_Vw_vnormamt_Vw(x.significand), x.field);
    vector normal = Q6_Vw_vasl_VwVw(x.significand, shift);
    vector nudge = Q6_Vw_vadd_VwVw(keep_bits(Q6_Vuw_vlsr_VuwR(normal, 7), 1), splat(63));
    vector rounded = Q6_Vuw_vlsr_VuwR(Q6_Vw_vadd_VwVw(normal, nudge), 7);
    vector bits = Q6_Vw_vaslacc_VwVwR(rounded, Q6_Vw_vsub_VwVw(x.field, shift), 23);
    bits = choose(is_above(bits, INFINITE), splat(INFINITE), bits);
    return Q6_V_vand_QnV(is_zero(x.significand), bits);
}

INLINE vector trihex_add_exact(vector a, vector b)
{
    vector high = Q6_Vw_vmax_VwVw(keep_bits(a, MAGNITUDE), keep_bits(b, MAGNITUDE));
    vector low = Q6_Vw_vmin_VwVw(keep_bits(a, MAGNITUDE), keep_bits(b, MAGNITUDE));
    struct number x = unpack(high);
    struct number y = unpack(low);
    vector term = shift_sticky(y.significand, Q6_Vw_vsub_VwVw(x.field, y.field));
    mask subtracts = is_negative(Q6_V_vxor_VV(a, b));
    x.significand = choose(subtracts, Q6_Vw_vsub_VwVw(x.significand, term),
                           Q6_Vw_vadd_VwVw(x.significand, term));
    vector special =
        choose(Q6_Q_vcmp_eqand_QVwVw(subtracts, low, splat(INFINITE)), splat(NOT_A_NUMBER), high);
    vector bits = choose(is_above(high, LARGEST), special, pack(x));
    /* Of two with the same magnitude, both must be negative for the sum to be. */
    vector sign = Q6_V_vand_VV(Q6_V_vor_VV(a, Q6_Vw_vsub_VwVw(keep_bits(a, MAGNITUDE), high)),
                               Q6_V_vor_VV(b, Q6_Vw_vsub_VwVw(keep_bits(b, MAGNITUDE), high)));
    return Q6_V_vor_VV(bits, keep_bits(sign, SIGN));
}

/* With its leading bit at 30. */
HELPER struct number normalize(struct number x)
{
    vector shift = Q6_Vw_vnormamt_Vw(x.significand);
    return (struct number){Q6_Vw_vasl_VwVw(x.significand, shift), Q6_Vw_vsub_VwVw(x.field, shift)};
}

INLINE vector trihex_multiply_exact(vector a, vector b)
{
    vector high = Q6_Vw_vmax_VwVw(keep_bits(a, MAGNITUDE), keep_bits(b, MAGNITUDE));
    vector low = Q6_Vw_vmin_VwVw(keep_bits(a, MAGNITUDE), keep_bits(b, MAGNITUDE));
    struct number x = normalize(unpack(high));
    struct number y = normalize(unpack(low));
    HVX_VectorPair product = signed_product(x.significand, y.significand);
    vector top =
        Q6_V_vor_VV(Q6_V_hi_W(product), Q6_V_vand_QnV(is_zero(Q6_V_lo_W(product)), splat(1)));
    vector field = Q6_Vw_vsub_VwVw(Q6_Vw_vadd_VwVw(x.field, y.field), splat(124));
    vector raised = Q6_Vw_vmax_VwVw(field, splat(1));
    struct number result = {shift_sticky(top, Q6_Vw_vsub_VwVw(raised, field)),
                            Q6_Vw_vmin_VwVw(raised, splat(300))};
    vector special = choose(is_zero(low), splat(NOT_A_NUMBER), high);
    vector bits = choose(is_above(high, LARGEST), special, pack(result));
    return Q6_V_vor_VV(bits, keep_bits(Q6_V_vxor_VV(a, b), SIGN));
}
