/* The correctly rounded f32 square root, from the hardware's estimate. newlib's finds a bit a step,
 * and a normalization takes a root for every row. */
#include "kernels-rt/bits.h"

/* For x from 2^-100 up, where no residual underflows. */
static inline float root_of_large(float x)
{
    float estimate;
    __asm__("%0, p0 = sfinvsqrta(%1)" : "=r"(estimate) : "r"(x) : "p0");
    float root = x * estimate;
    float half_inverse = 0.5F * estimate;
    for (int i = 0; i < 2; i++) {
        float error = __builtin_fmaf(-root, half_inverse, 0.5F);
        root = __builtin_fmaf(root, error, root);
        half_inverse = __builtin_fmaf(half_inverse, error, half_inverse);
    }
    return __builtin_fmaf(__builtin_fmaf(-root, root, x), half_inverse, root);
}

float __hexagon_sqrtf(float x)
{
    uint32_t least = float_bits(0x1p-100F);
    if (__builtin_expect(float_bits(x) - least < float_bits(__builtin_inff()) - least, 1))
        return root_of_large(x);
    if (x > 0 && x < 1)
        return root_of_large(x * 0x1p64F) * 0x1p-32F;
    return x < 0 ? __builtin_nanf("") : x + x;
}

float sqrtf(float x) __attribute__((weak, alias("__hexagon_sqrtf")));
