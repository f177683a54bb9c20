/* IEEE add and multiply, to nearest even and with subnormals, in integer instructions. */
#include "kernels-rt/inline/words.h"

/* significand * 2^(field - 127 - 29), with a significand below 2^31. */
struct number {
    HVX_Vector significand, field;
};

static inline struct number unpack(HVX_Vector magnitude)
{
    HVX_Vector field = Q6_Vw_vmax_VwVw(Q6_Vuw_vlsr_VuwR(magnitude, 23), words(1));
    HVX_Vector above_least = Q6_Vw_vasl_VwR(Q6_Vw_vsub_VwVw(field, words(1)), 23);
    return (struct number){Q6_Vw_vasl_VwR(Q6_Vw_vsub_VwVw(magnitude, above_least), 6), field};
}

/* The lowest bit remembers what was shifted out. */
static inline HVX_Vector shift_sticky(HVX_Vector x, HVX_Vector by)
{
    by = Q6_Vw_vmin_VwVw(by, words(31));
    HVX_Vector kept = Q6_Vw_vlsr_VwVw(x, by);
    HVX_VectorPred is_exact = Q6_Q_vcmp_eq_VwVw(Q6_Vw_vasl_VwVw(kept, by), x);
    return Q6_V_vor_VV(kept, Q6_V_vand_QnV(is_exact, words(1)));
}

/* The field is from 1 to 300. */
static inline HVX_Vector pack(struct number x)
{
    HVX_Vector shift = Q6_Vw_vmin_VwVw(Q6_Vw_vnormamt_Vw(x.significand), x.field);
    HVX_Vector normal = Q6_Vw_vasl_VwVw(x.significand, shift);
    HVX_Vector nudge = Q6_Vw_vadd_VwVw(keep_bits(Q6_Vuw_vlsr_VuwR(normal, 7), 1), words(63));
    HVX_Vector rounded = Q6_Vuw_vlsr_VuwR(Q6_Vw_vadd_VwVw(normal, nudge), 7);
    HVX_Vector bits = Q6_Vw_vaslacc_VwVwR(rounded, Q6_Vw_vsub_VwVw(x.field, shift), 23);
    bits = Q6_V_vmux_QVV(is_above(bits, INFINITE), words(INFINITE), bits);
    return Q6_V_vand_QnV(is_zero(x.significand), bits);
}

ALWAYS_INLINE HVX_Vector trihex_add_exact(HVX_Vector a, HVX_Vector b)
{
    HVX_Vector high = Q6_Vw_vmax_VwVw(keep_bits(a, MAGNITUDE), keep_bits(b, MAGNITUDE));
    HVX_Vector low = Q6_Vw_vmin_VwVw(keep_bits(a, MAGNITUDE), keep_bits(b, MAGNITUDE));
    struct number x = unpack(high);
    struct number y = unpack(low);
    HVX_Vector term = shift_sticky(y.significand, Q6_Vw_vsub_VwVw(x.field, y.field));
    HVX_VectorPred subtracts = is_negative(Q6_V_vxor_VV(a, b));
    x.significand = Q6_V_vmux_QVV(subtracts, Q6_Vw_vsub_VwVw(x.significand, term),
                                  Q6_Vw_vadd_VwVw(x.significand, term));
    HVX_Vector special = Q6_V_vmux_QVV(Q6_Q_vcmp_eqand_QVwVw(subtracts, low, words(INFINITE)),
                                       words(QUIET_NAN), high);
    HVX_Vector bits = Q6_V_vmux_QVV(is_above(high, LARGEST), special, pack(x));
    /* Of two with the same magnitude, both must be negative for the sum to be. */
    HVX_Vector sign =
        Q6_V_vand_VV(Q6_V_vor_VV(a, Q6_Vw_vsub_VwVw(keep_bits(a, MAGNITUDE), high)),
                     Q6_V_vor_VV(b, Q6_Vw_vsub_VwVw(keep_bits(b, MAGNITUDE), high)));
    return Q6_V_vor_VV(bits, keep_bits(sign, SIGN));
}

/* With its leading bit at 30. */
static inline struct number normalise(struct number x)
{
    HVX_Vector shift = Q6_Vw_vnormamt_Vw(x.significand);
    return (struct number){Q6_Vw_vasl_VwVw(x.significand, shift), Q6_Vw_vsub_VwVw(x.field, shift)};
}

ALWAYS_INLINE HVX_Vector trihex_multiply_exact(HVX_Vector a, HVX_Vector b)
{
    HVX_Vector high = Q6_Vw_vmax_VwVw(keep_bits(a, MAGNITUDE), keep_bits(b, MAGNITUDE));
    HVX_Vector low = Q6_Vw_vmin_VwVw(keep_bits(a, MAGNITUDE), keep_bits(b, MAGNITUDE));
    struct number x = normalise(unpack(high));
    struct number y = normalise(unpack(low));
    HVX_VectorPair product = signed_product(x.significand, y.significand);
    HVX_Vector top =
        Q6_V_vor_VV(Q6_V_hi_W(product), Q6_V_vand_QnV(is_zero(Q6_V_lo_W(product)), words(1)));
    HVX_Vector field = Q6_Vw_vsub_VwVw(Q6_Vw_vadd_VwVw(x.field, y.field), words(124));
    HVX_Vector raised = Q6_Vw_vmax_VwVw(field, words(1));
    struct number result = {shift_sticky(top, Q6_Vw_vsub_VwVw(raised, field)),
                            Q6_Vw_vmin_VwVw(raised, words(300))};
    HVX_Vector special = Q6_V_vmux_QVV(is_zero(low), words(QUIET_NAN), high);
    HVX_Vector bits = Q6_V_vmux_QVV(is_above(high, LARGEST), special, pack(result));
    return Q6_V_vor_VV(bits, keep_bits(Q6_V_vxor_VV(a, b), SIGN));
}
