/* Math on f32 lanes, which the compiler inlines from runtime.bc. docs/numbers.md has the errors.
 *
 * Operands and results are IEEE f32, not qf32. Nothing branches. Each function has three forms:
 *
 *   trihex_NAME         For any input. Infinity and NaN come out as in C.
 *   trihex_NAME_finite  As accurate, for finite operands below 2^96. A result that should be
 *                       infinite or NaN is some pattern of magnitude 2^96 or more.
 *   trihex_NAME_fast    Within 2e-6. It saturates for large operands, -inf included.
 *
 * The finite and fast forms of exp, exp2, expm1, sigmoid, tanh and erf are right for -inf too, and
 * take a NaN whose sign is set for -inf, since that is what qfloat arithmetic makes of it.
 *
 * With _x2 appended, each takes two registers, gives the same bits, and costs about a third less a
 * lane. Make and split the pairs with shufflevector. */
#ifndef TRIHEX_MATH_H
#define TRIHEX_MATH_H

#include "kernels-rt/math/lanes.h"

typedef HVX_VectorPair pair;

#define DECLARE_UNARY(symbol)                                                                      \
    vector symbol(vector x);                                                                       \
    pair symbol##_x2(pair x);
#define DECLARE_BINARY(symbol)                                                                     \
    vector symbol(vector x, vector y);                                                             \
    pair symbol##_x2(pair x, pair y);
#define THREE_FORMS(each, name)                                                                    \
    each(trihex_##name) each(trihex_##name##_finite) each(trihex_##name##_fast)

/* v68 and later. The exact forms give the IEEE result for any input, subnormals included. */
// clang-format off
#define EACH_UNARY(each)                                                                           \
    THREE_FORMS(each, reciprocal) THREE_FORMS(each, sqrt) THREE_FORMS(each, rsqrt)                 \
    THREE_FORMS(each, exp) THREE_FORMS(each, exp2) THREE_FORMS(each, expm1)                        \
    THREE_FORMS(each, log) THREE_FORMS(each, log2) THREE_FORMS(each, log1p)                        \
    THREE_FORMS(each, tanh) THREE_FORMS(each, sigmoid) THREE_FORMS(each, erf)                      \
    THREE_FORMS(each, sin) THREE_FORMS(each, cos) each(trihex_sqrt_exact)
#define EACH_BINARY(each) THREE_FORMS(each, divide) THREE_FORMS(each, pow) each(trihex_divide_exact)

EACH_UNARY(DECLARE_UNARY)
EACH_BINARY(DECLARE_BINARY)
// clang-format on

/* Exact for any input, on v66 too. They have one form. */
vector trihex_floor(vector x);
vector trihex_ceil(vector x);
vector trihex_trunc(vector x);
vector trihex_round(vector x);
vector trihex_roundeven(vector x);

#endif
