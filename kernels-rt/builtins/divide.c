/* Integer division, which Hexagon lacks. Dividing by zero gives zero and leaves the dividend as the
 * remainder; the most negative number over -1 wraps. */
#include <stdint.h>

#define DEFINE_DIVISION(mode, bits, leading_zeros)                                                 \
    static inline uint##bits##_t divide_##mode(uint##bits##_t *rest, uint##bits##_t divisor)       \
    {                                                                                              \
        if (divisor == 0 || *rest < divisor)                                                       \
            return 0;                                                                              \
        int steps = leading_zeros(divisor) - leading_zeros(*rest);                                 \
        uint##bits##_t quotient = 0;                                                               \
        divisor <<= steps;                                                                         \
        _Pragma("nounroll") for (int i = 0; i <= steps; i++, divisor >>= 1)                        \
        {                                                                                          \
            int fits = *rest >= divisor;                                                           \
            quotient = 2 * quotient + fits;                                                        \
            *rest = fits ? *rest - divisor : *rest;                                                \
        }                                                                                          \
        return quotient;                                                                           \
    }                                                                                              \
    static inline uint##bits##_t negate_##mode(uint##bits##_t x, int##bits##_t if_negative)        \
    {                                                                                              \
        return if_negative < 0 ? -x : x;                                                           \
    }                                                                                              \
    uint##bits##_t __hexagon_udiv##mode##3(uint##bits##_t x, uint##bits##_t y)                     \
    {                                                                                              \
        return divide_##mode(&x, y);                                                               \
    }                                                                                              \
    uint##bits##_t __hexagon_umod##mode##3(uint##bits##_t x, uint##bits##_t y)                     \
    {                                                                                              \
        divide_##mode(&x, y);                                                                      \
        return x;                                                                                  \
    }                                                                                              \
    int##bits##_t __hexagon_div##mode##3(int##bits##_t x, int##bits##_t y)                         \
    {                                                                                              \
        uint##bits##_t rest = negate_##mode(x, x);                                                 \
        return negate_##mode(divide_##mode(&rest, negate_##mode(y, y)), x ^ y);                    \
    }                                                                                              \
    int##bits##_t __hexagon_mod##mode##3(int##bits##_t x, int##bits##_t y)                         \
    {                                                                                              \
        uint##bits##_t rest = negate_##mode(x, x);                                                 \
        divide_##mode(&rest, negate_##mode(y, y));                                                 \
        return negate_##mode(rest, x);                                                             \
    }

DEFINE_DIVISION(si, 32, __builtin_clz)
DEFINE_DIVISION(di, 64, __builtin_clzll)
