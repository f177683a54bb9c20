/* hvx.round_product on the scalar unit. kernels-rt/inline/integers.c explains it. */
#include <stdint.h>

int32_t trihex_round_product(int32_t x, int32_t y)
{
    int64_t product = (int64_t)x * y;
    int32_t high = (int32_t)(product >> 32);
    uint32_t odd = high & 0x8000 ? UINT32_MAX : 0;
    uint32_t half_ulp = __builtin_rotateright32(1U << 6, (uint32_t)__builtin_clrsb(high));
    return (int32_t)((uint32_t)high - odd + 0x3fff + ((uint32_t)product > (half_ulp ^ odd)));
}
