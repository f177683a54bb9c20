/* Written by fit_series.py. */
#ifndef TRIHEX_MATH_SERIES_H
#define TRIHEX_MATH_SERIES_H

#include <stdint.h>

/* A polynomial in v = x * 2^input_bits - center, which is read modulo 2^32 as Q31. */
struct series {
    int input_bits;
    uint32_t center;
    int output_bits, degree;
    int32_t terms[24];
};

// clang-format off
/* 1 / x, from 0.5 to 1. */
static const struct series reciprocal_series = {
    .input_bits = 32, .center = 0xc0000000, .output_bits = 29, .degree = 3, .terms = {
    714587280, -476391520, 357293640, -238195760,
}};

/* 1 / sqrt(x), from 0.25 to 1. */
static const struct series rsqrt_series = {
    .input_bits = 32, .center = 0xa0000000, .output_bits = 29, .degree = 4, .terms = {
    679093957, -263196786, 156730187, -163997404, 116986870,
}};

/* The cube root, from 1 to 2. */
static const struct series cbrt_series = {
    .input_bits = 31, .center = 0xc0000000, .output_bits = 30, .degree = 8, .terms = {
    1229127559, 273139385, -60697615, 22484440, -9993605, 4830538, -2501375,
    1644137, -920128,
}};

/* log(1 + x) / x, from -0.25 to 0.5. */
static const struct series log_series = {
    .input_bits = 32, .center = 0x20000000, .output_bits = 30, .degree = 9, .terms = {
    1011748576, -229245583, 68593363, -23000353, 8215640, -3051719, 1139427,
    -443375, 227444, -91469,
}};

/* expm1(x) / x, from -0.348 to 0.348. */
static const struct series expm1_series = {
    .input_bits = 32, .center = 0x00000000, .output_bits = 30, .degree = 5, .terms = {
    1073741836, 268435457, 44738802, 5592378, 561664, 46755,
}};

/* cosh(x), by x^2, from 0 to 0.121. */
static const struct series cosh_series = {
    .input_bits = 32, .center = 0x0f7ced91, .output_bits = 30, .degree = 3, .terms = {
    1106386601, 271150380, 11252650, 187221,
}};

/* sinh(x) / x, by x^2, from 0 to 0.121. */
static const struct series sinh_series = {
    .input_bits = 32, .center = 0x0f7ced91, .output_bits = 30, .degree = 3, .terms = {
    1084601519, 90021001, 2246648, 26720,
}};

/* asinh(x) / x, by x^2, from 0 to 0.25. */
static const struct series asinh_series = {
    .input_bits = 32, .center = 0x20000000, .output_bits = 30, .degree = 5, .terms = {
    1052544168, -80421334, 16300669, -4344775, 1334707, -438705,
}};

/* tan(x) / x, by x^2, from 0 to 0.617. */
static const struct series tan_series = {
    .input_bits = 32, .center = 0x4ef9db23, .output_bits = 30, .degree = 7, .terms = {
    1199728142, 233028349, 53408546, 12358097, 2860324, 662443, 159954,
    37045,
}};

/* atan(x) / x, by x^2, from 0 to 1. */
static const struct series atan_series = {
    .input_bits = 31, .center = 0x40000000, .output_bits = 30, .degree = 9, .terms = {
    934606094, -218778210, 89557597, -43214532, 22614963, -12411426, 6881921,
    -3985513, 3041249, -1826617,
}};

/* asin(x) / x, by x^2, from 0 to 0.25. */
static const struct series asin_series = {
    .input_bits = 32, .center = 0x20000000, .output_bits = 30, .degree = 5, .terms = {
    1097472141, 100812317, 25526898, 8609443, 3389324, 1423291,
}};

/* sin(pi x) / (pi x), by x^2, from 0 to 0.25. */
static const struct series sinc_series = {
    .input_bits = 32, .center = 0x20000000, .output_bits = 30, .degree = 4, .terms = {
    866188032, -778859215, 199344614, -23901819, 1658840,
}};

/* erfcx(x) / t, by t = 2 / (2 + x), from 0 to 1. */
static const struct series erfcx_series = {
    .input_bits = 31, .center = 0x40000000, .output_bits = 30, .degree = 10, .terms = {
    548458039, 737833103, 600161317, 156523633, -184740474, -111453820, 105405166,
    59241689, -83760545, -20211422, 48695627,
}};

/* erfinv(x) / x, by sqrt(2 - log(1 - x^2)), from 1.41 to 4.25. */
static const struct series erfinv_series = {
    .input_bits = 30, .center = 0xb5413ccd, .output_bits = 29, .degree = 16, .terms = {
    1229746665, 1213052048, -28531405, -122150244, 275694694, -272317690, -12568931,
    410141070, -447857301, -154052577, 754181157, -292257310, -649995765, 450284077,
    288650391, -207107608, -44471498,
}};

/* lgamma(x) - (x - 1/2) (log(x) - 1), by 1 / x, from 0 to 0.333. */
static const struct series stirling_series = {
    .input_bits = 32, .center = 0x2aaaaaab, .output_bits = 32, .degree = 5, .terms = {
    1858924817, 178466260, -1453273, -1380833, 149893, 68363,
}};

/* lgamma(1 + x) / (x^2 - x), from 0 to 2. */
static const struct series lgamma_series = {
    .input_bits = 30, .center = 0x40000000, .output_bits = 31, .degree = 12, .terms = {
    907922446, -430859414, 283167089, -212771704, 171764198, -144465000, 125426031,
    -116865478, 105410008, -58097904, 52516210, -169678724, 159134632,
}};

// clang-format on

#endif
