/* Makes the entry points of math.h from one body that works on two registers. In a form for one
 * register, what only the second needs is dead code. */
#ifndef TRIHEX_MATH_FORMS_H
#define TRIHEX_MATH_FORMS_H

#include "kernels-rt/math/convert.h"
#include "kernels-rt/math/math.h"
#include "kernels-rt/math/polynomials.h"

enum form { COMPLETE, FINITE, FAST, EXACT };

#define FOUR_FROM(n) n, n + 1, n + 2, n + 3
#define SIXTEEN_FROM(n) FOUR_FROM(n), FOUR_FROM(n + 4), FOUR_FROM(n + 8), FOUR_FROM(n + 12)
#define LANES_FROM(n) SIXTEEN_FROM(n), SIXTEEN_FROM(n + 16)

/* Unlike the intrinsics for pairs, shuffles cancel against the caller's. */
HELPER struct two split(pair x)
{
    return (struct two){{__builtin_shufflevector(x, x, LANES_FROM(0)),
                         __builtin_shufflevector(x, x, LANES_FROM(32))}};
}

HELPER pair join(struct two x)
{
    return __builtin_shufflevector(x.at[0], x.at[1], LANES_FROM(0), LANES_FROM(32));
}

#define DEFINE_UNARY(symbol, body, form)                                                           \
    INLINE vector symbol(vector x)                                                                 \
    {                                                                                              \
        return body((struct two){{x, x}}, form).at[0];                                             \
    }                                                                                              \
    INLINE pair symbol##_x2(pair x)                                                                \
    {                                                                                              \
        return join(body(split(x), form));                                                         \
    }

#define DEFINE_BINARY(symbol, body, form)                                                          \
    INLINE vector symbol(vector x, vector y)                                                       \
    {                                                                                              \
        return body((struct two){{x, x}}, (struct two){{y, y}}, form).at[0];                       \
    }                                                                                              \
    INLINE pair symbol##_x2(pair x, pair y)                                                        \
    {                                                                                              \
        return join(body(split(x), split(y), form));                                               \
    }

#define DEFINE_FORMS(define, name)                                                                 \
    define(trihex_##name, name##_of, COMPLETE) define(trihex_##name##_finite, name##_of, FINITE)   \
        define(trihex_##name##_fast, name##_of, FAST)

#endif
