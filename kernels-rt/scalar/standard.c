/* Functions of standard C that newlib lacks or gets wrong. They take the place of newlib's. */
#include "kernels-rt/scalar/scalar.h"

double roundeven(double x)
{
    return rint(x);
}

float roundevenf(float x)
{
    return rintf(x);
}

/* newlib's rounds twice. */
float fmaf(float x, float y, float z)
{
    return __builtin_fmaf(x, y, z);
}

/* newlib's gives infinity whenever x is infinite. */
double fdim(double x, double y)
{
    return x <= y ? 0 : x - y;
}

float fdimf(float x, float y)
{
    return x <= y ? 0 : x - y;
}

/* newlib's is exp(lgamma(x)), which is accurate only where lgamma is small. */
double tgamma(double x)
{
    if (x == 0)
        return 1 / x;
    if (x < 0 && x == floor(x))
        return NAN;
    if (x < -190)
        return copysign(0, trihex_sinpi(x));
    if (!(x < 172))
        return x + INFINITY;
    double factor = 1;
    while (x > 2)
        factor *= --x;
    if (x >= 1)
        return factor * exp(lgamma(x));
    double scale = x < -100 ? 0x1p-256 : 1; /* keeps the divisor finite */
    factor = scale;
    while (x < 1)
        factor *= x++;
    return exp(lgamma(x)) / factor * scale;
}

DEFINE_F32_FORM(tgamma)
