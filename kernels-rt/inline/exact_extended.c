/* IEEE multiply from v79 on, where the instruction is right unless an operand is subnormal. */
#include "kernels-rt/inline/words.h"
#include "kernels-rt/math/convert.h"

#if HAS_EXTENDED_QFLOAT

#define SCALE (32 * BINADE)

/* Moves a factor of 2^32 to a subnormal operand from the other one. If that is then inexact, it is
 * so small that the product is zero. */
INLINE vector trihex_multiply_exact(vector a, vector b)
{
    vector factor = choose(is_zero_or_subnormal(b), splat(ONE - SCALE), splat(ONE));
    factor = choose(is_zero_or_subnormal(a), splat(ONE + SCALE), factor);
    return multiply_floats(multiply_floats(a, factor),
                           multiply_floats(b, subtract(splat(2 * ONE), factor)));
}

#endif
