/* Integer division, which Hexagon lacks. Dividing by zero gives zero and leaves the dividend as the
 * remainder; the most negative number over -1 wraps. */
#include <stdint.h>

/* Grids and index math mostly divide by small numbers, which take one multiply by 2^31 / y rounded
 * up. The rounding is less than y, so the quotient is exact while x * y < 2^31. */
enum { SMALL_DIVISORS = 64, SMALL_DIVIDENDS = 1 << 25 };

#define RECIPROCAL(y) ((y) ? 0x7FFFFFFFU / ((y) + !(y)) + 1 : 0)
#define RECIPROCALS_4(y)                                                                           \
    RECIPROCAL(y), RECIPROCAL((y) + 1), RECIPROCAL((y) + 2), RECIPROCAL((y) + 3)
#define RECIPROCALS_16(y)                                                                          \
    RECIPROCALS_4(y), RECIPROCALS_4((y) + 4), RECIPROCALS_4((y) + 8), RECIPROCALS_4((y) + 12)
static const uint32_t reciprocals[SMALL_DIVISORS] = {RECIPROCALS_16(0), RECIPROCALS_16(16),
                                                     RECIPROCALS_16(32), RECIPROCALS_16(48)};

static inline int are_small(uint64_t x, uint64_t y)
{
    return __builtin_expect((x < SMALL_DIVIDENDS) & (y < SMALL_DIVISORS), 1);
}

static inline uint32_t small_quotient(uint32_t x, uint32_t y)
{
    return (uint32_t)((uint64_t)(2 * x) * reciprocals[y] >> 32);
}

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
        if (are_small((uint##bits##_t)x, (uint##bits##_t)y))                                       \
            return small_quotient(x, y);                                                           \
        return divide_##mode(&x, y);                                                               \
    }                                                                                              \
    uint##bits##_t __hexagon_umod##mode##3(uint##bits##_t x, uint##bits##_t y)                     \
    {                                                                                              \
        if (are_small((uint##bits##_t)x, (uint##bits##_t)y))                                       \
            return x - y * small_quotient(x, y);                                                   \
        divide_##mode(&x, y);                                                                      \
        return x;                                                                                  \
    }                                                                                              \
    int##bits##_t __hexagon_div##mode##3(int##bits##_t x, int##bits##_t y)                         \
    {                                                                                              \
        if (are_small((uint##bits##_t)x, (uint##bits##_t)y))                                       \
            return small_quotient(x, y);                                                           \
        uint##bits##_t rest = negate_##mode(x, x);                                                 \
        return negate_##mode(divide_##mode(&rest, negate_##mode(y, y)), x ^ y);                    \
    }                                                                                              \
    int##bits##_t __hexagon_mod##mode##3(int##bits##_t x, int##bits##_t y)                         \
    {                                                                                              \
        if (are_small((uint##bits##_t)x, (uint##bits##_t)y))                                       \
            return x - y * small_quotient(x, y);                                                   \
        uint##bits##_t rest = negate_##mode(x, x);                                                 \
        divide_##mode(&rest, negate_##mode(y, y));                                                 \
        return negate_##mode(rest, x);                                                             \
    }

DEFINE_DIVISION(si, 32, __builtin_clz)
DEFINE_DIVISION(di, 64, __builtin_clzll)
