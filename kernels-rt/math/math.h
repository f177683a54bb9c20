/* Math on f32 lanes, which the compiler inlines from runtime.bc. docs/numbers.md has the errors.
 *
 * Operands and results are IEEE f32, not qf32. Nothing branches. Each function has three forms:
 *
 *   trihex_NAME         For any input. Infinity and NaN come out as in C.
 *   trihex_NAME_finite  As accurate, for finite operands below 2^96. A result that should be
 *                       infinite or NaN is some pattern of magnitude 2^96 or more.
 *   trihex_NAME_fast    Within 2e-6. It saturates for large operands, -inf included.
 *
 * The finite and fast forms of exp, exp2, expm1, the sigmoids, tanh and erf are right for -inf too,
 * and take a NaN whose sign is set for -inf, since that is what qfloat arithmetic makes of it.
 *
 * With _x2 appended, each takes two registers, gives the same bits, and costs about a third less a
 * lane. Make and split the pairs with shufflevector. */
#ifndef TRIHEX_MATH_H
#define TRIHEX_MATH_H

#include "kernels-rt/math/lanes.h"

typedef HVX_VectorPair pair;

typedef vector unary(vector x);
typedef vector binary(vector x, vector y);
typedef pair unary_x2(pair x);
typedef pair binary_x2(pair x, pair y);

#define DECLARE_FORMS(type, name)                                                                  \
    type trihex_##name, trihex_##name##_finite, trihex_##name##_fast;                              \
    type##_x2 trihex_##name##_x2, trihex_##name##_finite_x2, trihex_##name##_fast_x2

/* v68 and later. */
DECLARE_FORMS(unary, reciprocal);
DECLARE_FORMS(unary, sqrt);
DECLARE_FORMS(unary, rsqrt);
DECLARE_FORMS(unary, exp);
DECLARE_FORMS(unary, exp2);
DECLARE_FORMS(unary, expm1);
DECLARE_FORMS(unary, log);
DECLARE_FORMS(unary, log2);
DECLARE_FORMS(unary, log10);
DECLARE_FORMS(unary, log1p);
DECLARE_FORMS(unary, tanh);
DECLARE_FORMS(unary, sigmoid);
DECLARE_FORMS(unary, quick_sigmoid);
DECLARE_FORMS(unary, erf);
DECLARE_FORMS(unary, one_plus_erf);
DECLARE_FORMS(unary, sin);
DECLARE_FORMS(unary, cos);
DECLARE_FORMS(binary, pow);

/* For any input, in the soft floats of soft.h. Every math mode but strict uses these. */
unary trihex_tan_soft, trihex_asin_soft, trihex_acos_soft, trihex_atan_soft, trihex_sinh_soft,
    trihex_cosh_soft, trihex_asinh_soft, trihex_acosh_soft, trihex_atanh_soft, trihex_cbrt_soft,
    trihex_erfc_soft, trihex_erfcx_soft, trihex_erfinv_soft, trihex_lgamma_soft;
binary trihex_atan2_soft, trihex_hypot_soft, trihex_fmod_soft;

/* The IEEE result for any input, subnormals included. */
unary trihex_sqrt_exact;
unary_x2 trihex_sqrt_exact_x2;
binary trihex_divide_exact;
binary_x2 trihex_divide_exact_x2;

/* Exact for any input, on v66 too. */
unary trihex_floor, trihex_ceil, trihex_trunc, trihex_round, trihex_roundeven;

#endif
