/* sin(pi x) and cos(pi x), with the argument reduced exactly. */
#include "kernels-rt/scalar/scalar.h"

/* sin(pi x + quarters * pi / 2), for x of 0 or more. Its zeros are positive. */
static double shifted_sine(double x, int quarters)
{
    if (!isfinite(x))
        return NAN;
    x -= 2 * floor(0.5 * x);
    double halves = rint(2 * x);
    double angle = PI * (x - 0.5 * halves);
    quarters += (int)halves;
    double value = quarters & 1 ? cos(angle) : sin(angle);
    return quarters & 2 ? 0 - value : value;
}

double trihex_sinpi(double x)
{
    double value = shifted_sine(fabs(x), 0);
    return signbit(x) ? -value : value;
}

double trihex_cospi(double x)
{
    return shifted_sine(fabs(x), 1);
}

DEFINE_F32_FORM(trihex_sinpi)
DEFINE_F32_FORM(trihex_cospi)
