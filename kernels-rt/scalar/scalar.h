/* The functions of libdevice that C's libm lacks. Each f32 form rounds the f64 one. */
#ifndef TRIHEX_SCALAR_H
#define TRIHEX_SCALAR_H

#include <math.h>

#define PI 3.14159265358979323846

#define DECLARE_BOTH_WIDTHS(name)                                                                  \
    double name(double x);                                                                         \
    float name##f(float x)

#define DEFINE_F32_FORM(name)                                                                      \
    float name##f(float x)                                                                         \
    {                                                                                              \
        return (float)name((double)x);                                                             \
    }

DECLARE_BOTH_WIDTHS(trihex_cospi);
DECLARE_BOTH_WIDTHS(trihex_erfcinv);
DECLARE_BOTH_WIDTHS(trihex_erfcx);
DECLARE_BOTH_WIDTHS(trihex_erfinv);
DECLARE_BOTH_WIDTHS(trihex_i0);
DECLARE_BOTH_WIDTHS(trihex_i1);
DECLARE_BOTH_WIDTHS(trihex_normcdf);
DECLARE_BOTH_WIDTHS(trihex_normcdfinv);
DECLARE_BOTH_WIDTHS(trihex_sinpi);
DECLARE_BOTH_WIDTHS(roundeven);

#endif
