/* The error function's relatives. */
#include "kernels-rt/scalar/scalar.h"

#define ROOT_TWO 1.41421356237309504880
#define HALF_ROOT_PI 0.88622692545275801365

/* Newton's method doubles the digits, so a step this small was the last that matters. */
#define LAST_STEP 0x1p-28

/* exp(scale * x * x) for a power of two, without the error of rounding the square. */
static double exp_of_square(double x, double scale)
{
    double head = (float)x;
    return exp(scale * head * head) * exp(scale * (x - head) * (x + head));
}

double trihex_erfcx(double x)
{
    if (x < -27)
        return INFINITY;
    if (x < 26)
        return exp_of_square(x, 1) * erfc(x);
    double inverse = 1 / x;
    double series = 1;
    for (int odd = 15; odd > 0; odd -= 2)
        series = 1 - series * odd * 0.5 * inverse * inverse;
    return series * inverse * (0.5 / HALF_ROOT_PI);
}

/* For y from -0.5 to 0.5. */
static double invert_middle(double y)
{
    double x = y * HALF_ROOT_PI;
    if (fabs(x) < 0x1p-27)
        return x;
    x += x * x * x * (1.0 / 3 + 7.0 / 30 * x * x);
    double step;
    do {
        step = (y - erf(x)) * exp(x * x) * HALF_ROOT_PI;
        x += step;
    } while (fabs(step) > LAST_STEP * fabs(x));
    return x;
}

/* erfc's inverse, for y up to 0.5. log(erfc(x)) is nearly a parabola, and never underflows. */
static double invert_tail(double y)
{
    if (y == 0)
        return INFINITY;
    if (!(y > 0))
        return NAN;
    double depth = -log(y);
    double x = sqrt(depth - 0.5 * log(PI * depth + 0.35));
    double step;
    do {
        double scaled = trihex_erfcx(x);
        step = (log(scaled) + (depth - x * x)) * scaled * HALF_ROOT_PI;
        x += step;
    } while (fabs(step) > LAST_STEP * x);
    return x;
}

double trihex_erfinv(double y)
{
    return fabs(y) <= 0.5 ? invert_middle(y) : copysign(invert_tail(1 - fabs(y)), y);
}

double trihex_erfcinv(double y)
{
    return y < 0.5 ? invert_tail(y) : trihex_erfinv(1 - y);
}

double trihex_normcdf(double x)
{
    double scaled = x * (-1 / ROOT_TWO);
    if (x < -1 && x > -40)
        return 0.5 * trihex_erfcx(scaled) * exp_of_square(x, -0.5);
    return 0.5 * erfc(scaled);
}

double trihex_normcdfinv(double y)
{
    return 0 - ROOT_TWO * trihex_erfcinv(2 * y);
}

DEFINE_F32_FORM(trihex_erfcx)
DEFINE_F32_FORM(trihex_erfinv)
DEFINE_F32_FORM(trihex_erfcinv)
DEFINE_F32_FORM(trihex_normcdf)
DEFINE_F32_FORM(trihex_normcdfinv)
