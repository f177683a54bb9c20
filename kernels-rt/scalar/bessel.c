/* The modified Bessel functions of the first kind, of order 0 and 1. */
#include "kernels-rt/scalar/scalar.h"

#define NEGLIGIBLE 0x1p-54

static double power_series(double x, int order)
{
    double term = order ? 0.5 * x : 1;
    double sum = term;
    for (int k = 1; term > sum * NEGLIGIBLE; k++) {
        term *= 0.25 * x * x / (k * (k + order));
        sum += term;
    }
    return sum;
}

/* Hankel's expansion, whose terms become negligible before they grow again if x is 20 or more. */
static double expansion(double x, int order)
{
    double term = 1;
    double sum = 1;
    for (int k = 1; fabs(term) > NEGLIGIBLE; k++) {
        term *= ((2 * k - 1) * (2 * k - 1) - 4 * order) / (8 * k * x);
        sum += term;
    }
    double half = exp(0.5 * x); /* exp(x) overflows before the result does */
    return half * (sum / sqrt(2 * PI * x)) * half;
}

static double bessel(double x, int order)
{
    if (x < 20)
        return power_series(x, order);
    return x < 720 ? expansion(x, order) : x + INFINITY;
}

double trihex_i0(double x)
{
    return bessel(fabs(x), 0);
}

double trihex_i1(double x)
{
    return copysign(bessel(fabs(x), 1), x);
}

DEFINE_F32_FORM(trihex_i0)
DEFINE_F32_FORM(trihex_i1)
