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

#endif
