/* Short names for the HVX instructions on 32-bit lanes that the math functions are made of. They
 * are intrinsics throughout, since LLVM's own lowering of vector floats is slow or wrong. */
#ifndef TRIHEX_MATH_LANES_H
#define TRIHEX_MATH_LANES_H

#include "kernels-rt/bits.h"

#include <hexagon_types.h>
#include <hvx_hexagon_protos.h>

#define SIGN 0x80000000U
#define MAGNITUDE 0x7fffffffU
#define FRACTION 0x007fffffU
#define INFINITE 0x7f800000U
#define NOT_A_NUMBER 0x7fc00000U
#define ONE 0x3f800000U
#define BINADE 0x00800000U /* one step of the exponent; also the least normal number */

/* docs/v79.md has the rules that a routine must observe to be right there too. */
#define HAS_EXTENDED_QFLOAT (__HVX_ARCH__ >= 79)

#define INLINE __attribute__((always_inline))
#define HELPER static inline INLINE

typedef HVX_Vector vector;
typedef HVX_VectorPred mask;

HELPER vector splat(uint32_t bits)
{
    return Q6_V_vsplat_R((int)bits);
}

HELPER vector splat_float(float number)
{
    return splat(float_bits(number));
}

HELPER vector choose(mask condition, vector if_true, vector if_false)
{
    return Q6_V_vmux_QVV(condition, if_true, if_false);
}

HELPER vector keep_bits(vector x, uint32_t bits)
{
    return Q6_V_vand_VV(x, splat(bits));
}

HELPER mask is_above(vector x, uint32_t limit)
{
    return Q6_Q_vcmp_gt_VuwVuw(x, splat(limit));
}

HELPER mask is_below(vector x, uint32_t limit)
{
    return Q6_Q_vcmp_gt_VuwVuw(splat(limit), x);
}

HELPER vector add(vector x, vector y)
{
    return Q6_Vw_vadd_VwVw(x, y);
}

HELPER vector subtract(vector x, vector y)
{
    return Q6_Vw_vsub_VwVw(x, y);
}

/* Unsigned, and zero where y is the larger. */
HELPER vector excess(vector x, vector y)
{
    return Q6_Vuw_vsub_VuwVuw_sat(x, y);
}

HELPER vector at_most(vector x, int32_t limit)
{
    return Q6_Vw_vmin_VwVw(x, splat(limit));
}

HELPER vector at_least(vector x, int32_t limit)
{
    return Q6_Vw_vmax_VwVw(x, splat(limit));
}

HELPER mask is_equal(vector x, uint32_t bits)
{
    return Q6_Q_vcmp_eq_VwVw(x, splat(bits));
}

HELPER mask is_negative(vector x)
{
    return Q6_Q_vcmp_gt_VwVw(splat(0), x);
}

HELPER vector negate_if(mask condition, vector x)
{
    return choose(condition, subtract(splat(0), x), x);
}

/* The low 32 bits of the product. */
HELPER vector multiply_low(vector x, vector y)
{
    return Q6_Vw_vmpyieacc_VwVwVuh(Q6_Vw_vmpyieo_VhVh(x, y), x, y);
}

/* x * y / 2^31, rounded. */
HELPER vector multiply_q31(vector x, vector y)
{
    return Q6_Vw_vmpyoacc_VwVwVh_s1_rnd_sat_shift(Q6_Vw_vmpye_VwVuh(x, y), x, y);
}

HELPER vector magnitude_of(vector x)
{
    return keep_bits(x, MAGNITUDE);
}

HELPER vector with_sign_of(vector source, vector magnitude)
{
    return Q6_V_vor_VV(magnitude, keep_bits(source, SIGN));
}

/* From 2^23 to 2^24 - 1, for a normal number. */
HELPER vector significand_of(vector x)
{
    return Q6_V_vor_VV(keep_bits(x, FRACTION), splat(BINADE));
}

HELPER mask is_nan(vector x)
{
    return is_above(magnitude_of(x), INFINITE);
}

HELPER mask is_zero_or_subnormal(vector x)
{
    return is_below(magnitude_of(x), BINADE);
}

HELPER vector keep_nan(vector x, vector result)
{
    return choose(is_nan(x), x, result);
}

#endif
