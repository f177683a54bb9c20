/* Conversions of f16, which LLVM passes as its bits. */
#include "kernels-rt/bits.h"

float __extendhfsf2(uint16_t half)
{
    uint32_t moved = (uint32_t)(half & 0x7fff) << 13;
    uint32_t magnitude =
        moved >= 0x7c00 << 13 ? moved | 0x7f800000 : float_bits(float_of(moved) * 0x1p112F);
    return float_of(magnitude | (uint32_t)(half >> 15) << 31);
}

uint16_t __truncdfhf2(double x)
{
    uint16_t sign = double_bits(x) >> 48 & 0x8000;
    double magnitude = __builtin_fabs(x);
    if (!(magnitude < 65520))
        return sign | (__builtin_isnan(x) ? 0x7e00 : 0x7c00);
    /* Adding 2^42 times the binade rounds to 11 bits, and leaves them lowest. */
    uint64_t binade = double_bits(magnitude < 0x1p-14 ? 0x1p-14 : magnitude) >> 52;
    uint64_t significand = double_bits(magnitude + double_of((binade + 42) << 52)) & 0xfff;
    return sign | (((binade - (1023 - 14)) << 10) + significand);
}

uint16_t __truncsfhf2(float x)
{
    return __truncdfhf2(x);
}
