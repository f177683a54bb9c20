/* The f64 operations that have no instruction, rounded to nearest even as IEEE 754 asks. Multiply
 * is needed only on v66. newlib's fma rounds twice. */
#include "kernels-rt/bits.h"

#include <stdbool.h>

#define SIGN (UINT64_C(1) << 63)
#define INFINITE (UINT64_C(0x7ff) << 52)

/* significand * 2^(exponent - 62), where bit 62 of the significand is its highest. */
struct parts {
    uint64_t significand;
    int exponent;
};

struct wide {
    uint64_t high, low;
};

static bool is_finite_nonzero(double x)
{
    return (double_bits(x) & ~SIGN) - 1 < INFINITE - 1;
}

static uint64_t sign_of(double x)
{
    return double_bits(x) & SIGN;
}

static struct parts unpack(double x)
{
    uint64_t magnitude = double_bits(x) & ~SIGN;
    int field = (int)(magnitude >> 52);
    if (field > 0)
        return (struct parts){(magnitude << 11 | SIGN) >> 1, field - 1023};
    int shift = __builtin_clzll(magnitude) - 1;
    return (struct parts){magnitude << shift, -1012 - shift};
}

/* What is shifted out sticks in the lowest bit. */
static uint64_t shift_right(uint64_t x, int by)
{
    return by > 63 ? x != 0 : x >> by | (x << 1 << (63 - by) != 0);
}

static struct wide shift_wide_right(struct wide x, int by)
{
    if (by > 63)
        return (struct wide){0, shift_right(x.high, by - 64) | (x.low != 0)};
    return (struct wide){x.high >> by, x.high << 1 << (63 - by) | shift_right(x.low, by)};
}

static double pack(uint64_t sign, struct parts x)
{
    if (x.exponent > 1023)
        return double_of(sign | INFINITE);
    if (x.exponent < -1022)
        x = (struct parts){shift_right(x.significand, -1022 - x.exponent), -1022};
    uint64_t rounded = (x.significand + 0x1ff + (x.significand >> 10 & 1)) >> 10;
    return double_of(sign | (((uint64_t)(x.exponent + 1022) << 52) + rounded));
}

/* Rounds x * 2^(exponent - 124), for x from 1 to 2^127 - 1. */
static double pack_wide(uint64_t sign, struct wide x, int exponent)
{
    int top = x.high ? 127 - __builtin_clzll(x.high) : 63 - __builtin_clzll(x.low);
    uint64_t significand = top >= 62 ? shift_wide_right(x, top - 62).low : x.low << (62 - top);
    return pack(sign, (struct parts){significand, exponent + top - 124});
}

static struct wide multiply(uint64_t x, uint64_t y)
{
    uint64_t low = (x & UINT32_MAX) * (y & UINT32_MAX);
    /* Both are below 2^63, so this cannot overflow. */
    uint64_t middle = (x >> 32) * (y & UINT32_MAX) + (x & UINT32_MAX) * (y >> 32) + (low >> 32);
    return (struct wide){(x >> 32) * (y >> 32) + (middle >> 32), middle << 32 | (low & UINT32_MAX)};
}

/* An f32 of the same sign and class, so that the hardware settles the special cases. */
static float stand_in(double x)
{
    if (!is_finite_nonzero(x))
        return (float)x;
    return sign_of(x) ? -1.0F : 1.0F;
}

double __hexagon_muldf3(double x, double y)
{
    if (!is_finite_nonzero(x) || !is_finite_nonzero(y))
        return stand_in(x) * stand_in(y);
    struct parts a = unpack(x);
    struct parts b = unpack(y);
    return pack_wide(sign_of(x) ^ sign_of(y), multiply(a.significand, b.significand),
                     a.exponent + b.exponent);
}

double __hexagon_divdf3(double x, double y)
{
    if (!is_finite_nonzero(x) || !is_finite_nonzero(y))
        return stand_in(x) / stand_in(y);
    struct parts a = unpack(x);
    struct parts b = unpack(y);
    bool is_small = a.significand < b.significand;
    uint64_t divisor = b.significand >> 10;
    uint64_t rest = (a.significand >> (is_small ? 9 : 10)) - divisor;
    uint64_t quotient = 1;
    /* Long division by 18-bit digits. The f32 estimate of a digit is right or one too low. */
    float scale = 0x1.fffffp17F / (float)divisor;
    for (int i = 0; i < 3; i++) {
        uint32_t digit = (uint32_t)((float)rest * scale);
        rest = (rest << 18) - digit * divisor;
        bool is_low = rest >= divisor;
        rest -= is_low ? divisor : 0;
        quotient = (quotient << 18) + digit + is_low;
    }
    return pack(sign_of(x) ^ sign_of(y),
                (struct parts){quotient << 8 | (rest != 0), a.exponent - b.exponent - is_small});
}

static struct wide negate(struct wide x)
{
    return (struct wide){~x.high + (x.low == 0), -x.low};
}

double fma(double x, double y, double z)
{
    if (!is_finite_nonzero(x) || !is_finite_nonzero(y))
        return (double)(stand_in(x) * stand_in(y)) + z;
    if (!is_finite_nonzero(z))
        return z == 0 ? x * y : z + z;
    struct parts a = unpack(x);
    struct parts b = unpack(y);
    struct parts c = unpack(z);
    int exponent = a.exponent + b.exponent;
    int larger = exponent > c.exponent ? exponent : c.exponent;
    struct wide product =
        shift_wide_right(multiply(a.significand, b.significand), larger - exponent);
    struct wide addend = shift_wide_right((struct wide){c.significand, 0}, 2 + larger - c.exponent);
    uint64_t sign = sign_of(x) ^ sign_of(y);
    if (sign != sign_of(z))
        addend = negate(addend);
    struct wide sum = {product.high + addend.high, product.low + addend.low};
    sum.high += sum.low < product.low;
    if ((sum.high | sum.low) == 0)
        return 0;
    return sum.high & SIGN ? pack_wide(sign ^ SIGN, negate(sum), larger)
                           : pack_wide(sign, sum, larger);
}
