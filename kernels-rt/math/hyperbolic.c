/* The hyperbolic functions but tanh, and their inverses. */
#include "kernels-rt/math/forms.h"
#include "kernels-rt/math/soft.h"

INLINE vector trihex_sinh_soft(vector x)
{
    struct exponential e = exponential_at(x);
    struct soft far = soft_scale(soft_subtract(rising(e), falling(e)), splat(-1));
    struct soft near = soft_multiply(soft_magnitude(x), e.odd_ratio);
    return keep_nan(x, with_sign_of(x, soft_round(soft_choose(is_equal(e.power, 0), near, far))));
}

INLINE vector trihex_cosh_soft(vector x)
{
    struct exponential e = exponential_at(x);
    return keep_nan(x, soft_round(soft_scale(soft_add(rising(e), falling(e)), splat(-1))));
}

INLINE vector trihex_asinh_soft(vector x)
{
    struct soft a = soft_magnitude(x), square = soft_multiply(a, a);
    struct soft near = soft_multiply(a, soft_series(&asinh_series, square));
    struct soft sum = soft_add(a, soft_root(soft_add(square, SOFT_ONE)));
    struct soft far = soft_log(sum, soft_subtract(sum, SOFT_ONE));
    mask is_near = is_below(magnitude_of(x), float_bits(0.5F));
    vector result = with_sign_of(x, soft_round(soft_choose(is_near, near, far)));
    return choose(is_below(magnitude_of(x), INFINITE), result, x);
}

INLINE vector trihex_acosh_soft(vector x)
{
    struct soft a = soft_magnitude(x), less_one = soft_subtract(a, SOFT_ONE);
    struct soft root = soft_root(soft_multiply(less_one, soft_add(a, SOFT_ONE)));
    vector result = soft_round(soft_log1p(soft_add(less_one, root)));
    result = choose(is_below(x, INFINITE), result, x);
    return choose(Q6_Q_vcmp_gt_VwVw(splat(ONE), x), splat(NOT_A_NUMBER), result);
}

INLINE vector trihex_atanh_soft(vector x)
{
    struct soft a = soft_magnitude(x);
    struct soft ratio = soft_divide(soft_scale(a, splat(1)), soft_subtract(SOFT_ONE, a));
    vector result = soft_round(soft_scale(soft_log1p(ratio), splat(-1)));
    result = choose(is_equal(magnitude_of(x), ONE), splat(INFINITE), result);
    return with_sign_of(x, choose(is_above(magnitude_of(x), ONE), splat(NOT_A_NUMBER), result));
}
