/* Math on 32 f32 lanes, which the compiler inlines from runtime.bc. docs/numbers.md has the errors.
 *
 * Operands and results are IEEE f32, not qf32. Each function comes in three forms:
 *
 *   trihex_NAME         For any input. Infinity and NaN come out as in C.
 *   trihex_NAME_finite  As accurate, for finite operands below 2^96. A result that should be
 *                       infinite or NaN is some pattern of magnitude 2^96 or more.
 *   trihex_NAME_fast    Within 2e-6. It saturates for large operands, -inf included.
 *
 * All forms of exp and exp2 give 0 for -inf. Their finite and fast forms give 0 for a NaN whose
 * sign is set too, since that is what qfloat arithmetic makes of -inf. */
#ifndef TRIHEX_MATH_H
#define TRIHEX_MATH_H

#include "kernels-rt/math/lanes.h"

typedef vector unary_function(vector x);
typedef vector binary_function(vector x, vector y);

#define THREE_FORMS(name) trihex_##name, trihex_##name##_finite, trihex_##name##_fast

/* v68 and later. */
unary_function THREE_FORMS(reciprocal), THREE_FORMS(sqrt), THREE_FORMS(rsqrt);
unary_function THREE_FORMS(exp), THREE_FORMS(exp2), THREE_FORMS(expm1);
unary_function THREE_FORMS(log), THREE_FORMS(log2), THREE_FORMS(log1p);
unary_function THREE_FORMS(tanh), THREE_FORMS(sigmoid), THREE_FORMS(erf);
unary_function THREE_FORMS(sin), THREE_FORMS(cos);
binary_function THREE_FORMS(divide), THREE_FORMS(pow);

/* Exact for any input, on v66 too. */
unary_function trihex_floor, trihex_ceil, trihex_trunc, trihex_round, trihex_roundeven;

#endif
