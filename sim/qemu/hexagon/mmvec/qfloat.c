/*
 * HVX floating point as Hexagon v68 to v75 compute it, bit for bit.
 *
 * A qfloat holds a two's complement k above an exponent field, and is worth
 * (2k + 1) * 2^(e - F). It need not be normalised and is never zero. Nothing
 * is infinite or NaN, in IEEE operands either: the all-ones exponent is just
 * one more binade.
 *
 * Later cores share the comparisons and the integer conversions.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */
#include "qfloat_lanes.h"
#include "qfloat.h"

bool qfloat_knows_nan;

/* Worth g * 2^(e - POINT), negated if sign is -1. Only IEEE sets sign. */
typedef struct {
    int32_t g, e, sign;
} Number;

/* Ignores any bits above the lane, as do all the functions that take one. */
LANE Number unpack(Format f, uint32_t bits)
{
    int32_t top = bits << (32 - width(f));
    int scale = POINT - f.fraction_bits;

    if (f.ieee) {
        int32_t field = (bits >> f.fraction_bits) & top_field(f);
        int32_t g = (bits & ((1 << f.fraction_bits) - 1)) |
                    min32(field, 1) << f.fraction_bits;
        return (Number){ g << scale, max32(field, 1) - bias(f), top >> 31 };
    }
    int32_t k = top >> (31 - f.fraction_bits);
    return (Number){ shl(2 * k + 1, scale),
                     (int32_t)(bits & top_field(f)) - bias(f), 0 };
}

/* Rounds x * 2^(e - POINT - GUARD) to a qfloat, and negates it by sign. */
LANE uint32_t pack(Format f, int32_t x, int32_t e, int32_t sign)
{
    const int32_t two = 2 << (POINT + GUARD), unit = 1 << GUARD;
    int32_t field = e + bias(f);
    int32_t negative = x >> 31;
    int32_t wide = (x ^ negative) >= two;
    int32_t halve = wide | (field == -1);
    int32_t t = shr_sticky(x, POINT - f.fraction_bits + halve);
    field += halve;

    /*
     * Of the two odd significands in t's group of four, take the nearer. Close
     * to the middle, take the middle itself, which is odd one binade up.
     */
    int32_t near = halve | (field == top_field(f)) ? 0 : unit / 2;
    int32_t rest = t & (4 * unit - 1);
    int32_t group = t >> (GUARD + 2);
    int32_t upper = rest > 2 * unit + near;
    int32_t middle = (rest > 2 * unit - near) & !upper;
    int32_t k = middle ? group : 2 * group + upper;

    k = field > top_field(f) ? ((1 << f.fraction_bits) - 1) ^ negative : k;
    k = field < 0 ? negative : k;
    field = min32(max32(field < 0 ? 0 : field + middle, 0), top_field(f));
    int32_t word = shl(k, f.exponent_bits) | field;
    word &= -(x != 0);
    return (word ^ shl(sign, f.exponent_bits)) & lane_mask(f);
}

LANE uint32_t add(Format f, Number a, Number b)
{
    /* Two negative IEEE operands are added as magnitudes. */
    int32_t sign = a.sign & b.sign;
    int32_t ga = signed_by(a.g, a.sign ^ sign);
    int32_t gb = signed_by(b.g, b.sign ^ sign);
    int32_t swap = (ga ^ gb) & ((a.e - b.e) >> 31);
    int32_t high = ga ^ swap, high_e = max32(a.e, b.e);
    int32_t low = gb ^ swap, low_e = min32(a.e, b.e);

    /* The larger exponent drops as far as its significand has room. */
    int32_t log2 = ((host_float_bits(high) >> 23) & 255) - 127 - POINT;
    int32_t e = low_e + (max32(high_e + log2 - low_e, 0) & -(high != 0));
    int32_t x = shl(high, min32(high_e - e, POINT) + GUARD) +
                shr_sticky(shl(low, GUARD), min32(e - low_e, 31));
    return pack(f, x, e, sign);
}

LANE Number negate(Format f, Number n)
{
    return f.ieee ? (Number){ n.g, n.e, ~n.sign } : (Number){ -n.g, n.e, 0 };
}

LANE uint32_t multiply(Format f, Number a, Number b)
{
    return pack(f, multiply_sticky(a.g, b.g), a.e + b.e, a.sign ^ b.sign);
}

/* To nearest even. Past the all-ones binade, the largest pattern. */
LANE uint32_t to_ieee(Format f, Number n)
{
    int32_t bits = host_float_bits(n.g);
    int32_t significand = (bits & 0x7fffff) | 0x800000;
    int32_t field = ((bits >> 23) & 255) - 127 - POINT + n.e + bias(f);
    int32_t drop = min32(POINT - f.fraction_bits + max32(1 - field, 0), 26);
    int32_t odd = (significand >> drop) & 1;
    int32_t rounded = (2 * significand + shl(1, drop) - 1 + odd) >> (drop + 1);
    uint32_t magnitude = shl(max32(field - 1, 0), f.fraction_bits) +
                         (uint32_t)rounded;
    uint32_t largest = lane_mask(f) >> 1;
    return (magnitude < largest ? magnitude : largest) |
           ((bits >> 31) & (largest + 1));
}

/* Toward zero, saturating at the lane's width. */
LANE uint32_t to_integer(Format f, Number n)
{
    int32_t left = n.e - POINT;
    int32_t magnitude = shl(n.g >> min32(max32(-left, 0), 31),
                            min32(max32(left, 0), 31));
    int32_t saturated = (lane_mask(f) >> 1) ^ n.sign;
    return (n.e >= width(f) - 1 ? saturated : signed_by(magnitude, n.sign)) &
           lane_mask(f);
}

/* An hf as to_integer takes it, rounded to the nearest even integer. */
LANE Number rounded(Number n)
{
    int32_t drop = min32(max32(POINT - n.e, 1), 26);
    int32_t half = shl(1, drop - 1) - 1 + ((n.g >> drop) & 1);
    return (Number){ shl((n.g + half) >> drop, drop), n.e, n.sign };
}

/* An integer that sorts as the IEEE pattern does, with -0 below +0. */
LANE int32_t rank(Format f, uint32_t bits)
{
    int32_t top = bits << (32 - width(f));
    return top ^ ((top >> 31) & INT32_MAX);
}

LANE uint32_t magnitude(Format f, uint32_t bits)
{
    return bits & (lane_mask(f) >> 1);
}

LANE uint32_t is_nan(Format f, uint32_t bits)
{
    return qfloat_knows_nan & (magnitude(f, bits) > infinity(f));
}

LANE uint32_t greater(Format f, uint32_t a, uint32_t b)
{
    return (rank(f, a) > rank(f, b)) & (magnitude(f, a | b) != 0) &
           !(is_nan(f, a) | is_nan(f, b));
}

LANE uint32_t equal(Format f, uint32_t a, uint32_t b)
{
    return ((rank(f, a) == rank(f, b)) | (magnitude(f, a | b) == 0)) &
           !is_nan(f, a);
}

/* A NaN comes out all ones, and negative unless the larger operand is +NaN. */
LANE uint32_t maximum(Format f, uint32_t a, uint32_t b)
{
    uint32_t larger = (rank(f, a) > rank(f, b) ? a : b) & lane_mask(f);
    uint32_t is_positive = is_nan(f, larger) & (larger == magnitude(f, larger));
    return is_nan(f, a) | is_nan(f, b) ? lane_mask(f) >> is_positive : larger;
}

LANE uint32_t minimum(Format f, uint32_t a, uint32_t b)
{
    uint32_t sign = 1u << (width(f) - 1);
    return maximum(f, a ^ sign, b ^ sign) ^ sign;
}

/* Defines an instruction by its result for the words a and b of its sources. */
#define BY_WORD(name, expression)                                            \
    PER_HOST QFLOAT_BINARY(name)                                             \
    {                                                                        \
        uint32_t result[WORDS];                                              \
        for (int i = 0; i < WORDS; i++) {                                    \
            uint32_t a = ((const uint32_t *)u)[i];                           \
            uint32_t b = ((const uint32_t *)v)[i];                           \
            result[i] = (expression);                                        \
        }                                                                    \
        memcpy(d, result, sizeof(result));                                   \
    }

/* `lane` gives one lane's result; a word holds one lane or two. */
#define WORD_OF(f, lane, a, b)                                               \
    (width(f) == 32 ? lane(a, b) : lane(a, b) | lane((a) >> 16, (b) >> 16) << 16)

#define BY_LANE(name, f, expression)                                         \
    LANE uint32_t name##_lane(uint32_t a, uint32_t b)                        \
    {                                                                        \
        return (expression);                                                 \
    }                                                                        \
    BY_WORD(name, WORD_OF(f, name##_lane, a, b))

#define ADD_AND_SUBTRACT(suffix, f, fa, fb)                                  \
    BY_LANE(vadd_##suffix, f, add(f, unpack(fa, a), unpack(fb, b)))          \
    BY_LANE(vsub_##suffix, f, add(f, unpack(fa, a), negate(fb, unpack(fb, b))))

#define MULTIPLY(name, f, fa, fb)                                            \
    BY_LANE(name, f, multiply(f, unpack(fa, a), unpack(fb, b)))

/* Even halfwords go to the pair's low register, odd ones to its high one. */
#define WIDENING_MULTIPLY(name, fa, fb)                                      \
    PER_HOST QFLOAT_BINARY(name)                                             \
    {                                                                        \
        uint32_t result[2 * WORDS];                                          \
        for (int i = 0; i < WORDS; i++) {                                    \
            uint32_t a = ((const uint32_t *)u)[i];                           \
            uint32_t b = ((const uint32_t *)v)[i];                           \
            result[i] = multiply(QF32, unpack(fa, a), unpack(fb, b));        \
            result[WORDS + i] =                                              \
                multiply(QF32, unpack(fa, a >> 16), unpack(fb, b >> 16));    \
        }                                                                    \
        memcpy(d, result, sizeof(result));                                   \
    }

#define CONVERT(name, f, expression)                                         \
    LANE uint32_t name##_lane(uint32_t a, uint32_t unused)                   \
    {                                                                        \
        return (expression);                                                 \
    }                                                                        \
    PER_HOST QFLOAT_UNARY(name)                                              \
    {                                                                        \
        uint32_t result[WORDS];                                              \
        for (int i = 0; i < WORDS; i++) {                                    \
            result[i] = WORD_OF(f, name##_lane, ((const uint32_t *)u)[i], 0); \
        }                                                                    \
        memcpy(d, result, sizeof(result));                                   \
    }

ADD_AND_SUBTRACT(sf, QF32, SF, SF)
ADD_AND_SUBTRACT(qf32, QF32, QF32, QF32)
ADD_AND_SUBTRACT(qf32_mix, QF32, QF32, SF)
ADD_AND_SUBTRACT(hf, QF16, HF, HF)
ADD_AND_SUBTRACT(qf16, QF16, QF16, QF16)
ADD_AND_SUBTRACT(qf16_mix, QF16, QF16, HF)

MULTIPLY(vmpy_qf32_sf, QF32, SF, SF)
MULTIPLY(vmpy_qf32, QF32, QF32, QF32)
MULTIPLY(vmpy_qf16_hf, QF16, HF, HF)
MULTIPLY(vmpy_qf16, QF16, QF16, QF16)
MULTIPLY(vmpy_qf16_mix_hf, QF16, QF16, HF)
WIDENING_MULTIPLY(vmpy_qf32_hf, HF, HF)
WIDENING_MULTIPLY(vmpy_qf32_qf16, QF16, QF16)
WIDENING_MULTIPLY(vmpy_qf32_mix_hf, QF16, HF)

BY_LANE(vmax_sf, SF, maximum(SF, a, b))
BY_LANE(vmin_sf, SF, minimum(SF, a, b))
BY_LANE(vmax_hf, HF, maximum(HF, a, b))
BY_LANE(vmin_hf, HF, minimum(HF, a, b))

CONVERT(vconv_sf_qf32, SF, to_ieee(SF, unpack(QF32, a)))
CONVERT(vconv_hf_qf16, HF, to_ieee(HF, unpack(QF16, a)))
CONVERT(vconv_sf_w, SF, host_float_bits(a))
CONVERT(vconv_hf_h, HF, to_ieee(HF, (Number){ shl(a, 16) >> 16, POINT, 0 }))
CONVERT(vconv_w_sf, SF, to_integer(SF, unpack(SF, a)))
CONVERT(vconv_h_hf, HF, to_integer(HF, unpack(HF, a)))
CONVERT(vconv_h_hf_rnd, HF, to_integer(HF, rounded(unpack(HF, a))))

PER_HOST QFLOAT_UNARY(vconv_hf_qf32)
{
    const uint32_t *pair = u;
    uint32_t result[WORDS];
    for (int i = 0; i < WORDS; i++) {
        result[i] = to_ieee(HF, unpack(QF32, pair[i])) |
                    to_ieee(HF, unpack(QF32, pair[WORDS + i])) << 16;
    }
    memcpy(d, result, sizeof(result));
}

/* `expression` gives the four predicate bits of a word. */
#define COMPARE(name, expression)                                            \
    PER_HOST QFLOAT_BINARY(name)                                             \
    {                                                                        \
        uint32_t bits[WORDS], result[WORDS / 8] = { 0 };                     \
        for (int i = 0; i < WORDS; i++) {                                    \
            uint32_t a = ((const uint32_t *)u)[i];                           \
            uint32_t b = ((const uint32_t *)v)[i];                           \
            bits[i] = (expression);                                          \
        }                                                                    \
        for (int i = 0; i < WORDS; i++) {                                    \
            result[i / 8] |= bits[i] << (i % 8 * 4);                         \
        }                                                                    \
        memcpy(d, result, sizeof(result));                                   \
    }

#define HALVES(test, f) (test(f, a, b) * 0x3 | test(f, a >> 16, b >> 16) * 0xc)

COMPARE(gt_sf, greater(SF, a, b) * 0xf)
COMPARE(gt_hf, HALVES(greater, HF))
COMPARE(gt_bf, HALVES(greater, BF))
COMPARE(eq_sf, equal(SF, a, b) * 0xf)
COMPARE(eq_hf, HALVES(equal, HF))
