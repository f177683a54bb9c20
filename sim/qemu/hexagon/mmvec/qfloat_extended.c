/*
 * qfloat as Hexagon v79 and v81 compute it, bit for bit.
 *
 * Each lane has hidden bits. L is the significand's last bit, and R is added to
 * it, so that a lane is worth (2k + L + R) * 2^(e - F): an IEEE significand,
 * rounded to nearest even. A qf32 also has E, a ninth exponent bit, and Q,
 * which differs from R if the result was inexact. The extreme significands of
 * the top binade are infinity and NaN.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */
#include "qfloat_lanes.h"
#include "qfloat_extended.h"

enum { L = 8, R = 4, E = 2, Q = 1 };

/* A qf16 has its two hidden bits in the places of L and R. */
typedef struct {
    uint32_t word, bits;
} Lane;

/* Worth g * 2^(e - POINT). The other fields are 0 or 1. */
typedef struct {
    int32_t g, e;
    int32_t sign; /* also of a zero */
    int32_t s;    /* R of a qfloat, and the sign of an IEEE number */
    int32_t is_crossed, is_inexact, is_infinite, is_nan;
} Number;

LANE int least_exponent(Format f) { return width(f) == 32 ? -255 : -15; }
LANE int most_exponent(Format f) { return width(f) == 32 ? 256 : 16; }

LANE Number unpack_ieee(Format f, uint32_t word)
{
    int32_t sign = (word >> (width(f) - 1)) & 1;
    int32_t field = (word >> f.fraction_bits) & top_field(f);
    uint32_t magnitude = word & (lane_mask(f) >> 1);
    int32_t g = (word & ((1 << f.fraction_bits) - 1)) |
                min32(field, 1) << f.fraction_bits;
    return (Number){ .g = signed_by(g << (POINT - f.fraction_bits), -sign),
                     .e = max32(field, 1) - bias(f),
                     .sign = sign,
                     .s = sign,
                     .is_infinite = magnitude == infinity(f),
                     .is_nan = magnitude > infinity(f) };
}

LANE Number unpack_qfloat(Format f, Lane x)
{
    int32_t k = shl(x.word, 32 - width(f)) >> (31 - f.fraction_bits);
    int32_t n = 2 * k + ((x.bits / L) & 1), r = (x.bits / R) & 1;
    int32_t field = x.word & top_field(f), sign = (uint32_t)k >> 31;
    int32_t wide_e = ((128 * (x.bits & E) + field - 128) & 511) - 255;
    int32_t e = width(f) == 32 ? wide_e : field - 15;
    int32_t is_special = (e == most_exponent(f)) &
                         ((n ^ -sign) == (2 << f.fraction_bits) - 1);
    return (Number){ .g = shl(n + r, POINT - f.fraction_bits),
                     .e = e,
                     .sign = sign,
                     .s = r,
                     .is_crossed = (n + r != 0) & (r ^ sign),
                     .is_inexact = width(f) == 32 ? (x.bits & Q) ^ r : 0,
                     .is_infinite = is_special & ~(r ^ sign),
                     .is_nan = is_special & (r ^ sign) };
}

/* Ignores any bits above the lane. */
LANE Number unpack(Format f, Lane x)
{
    return f.ieee ? unpack_ieee(f, x.word) : unpack_qfloat(f, x);
}

LANE Number negate_if(int32_t condition, Number n)
{
    n.g = signed_by(n.g, -condition);
    n.sign ^= condition;
    n.s ^= condition;
    return n;
}

/* Encodes n = 2k + L, and then negates exactly if `flips`. */
LANE Lane encode(Format f, int32_t n, int32_t e, int32_t r, int32_t q,
                 int32_t flips)
{
    int32_t field = width(f) == 32 ? e + 383 : e + 15;
    n ^= -flips;
    uint32_t word = shl(n >> 1, f.exponent_bits) | (field & top_field(f));
    uint32_t bits = (n & 1) * L | (r ^ flips) * R;
    bits |= width(f) == 32 ? ((field >> 8) & 1) * E | (q ^ flips) * Q : 0;
    return (Lane){ word & lane_mask(f), bits };
}

LANE Lane choose(int32_t condition, Lane yes, Lane no)
{
    return (Lane){ condition ? yes.word : no.word,
                   condition ? yes.bits : no.bits };
}

LANE Lane special(Format f, int32_t is_nan, int32_t sign)
{
    return encode(f, (2 << f.fraction_bits) - 1, most_exponent(f), is_nan,
                  is_nan, sign);
}

/* Rounds x * 2^(e - POINT - GUARD), or if s is set its negation. */
LANE Lane pack(Format f, int32_t x, int32_t e, int32_t s)
{
    const int32_t one = 1 << (POINT + GUARD), unit = 1 << GUARD;
    int32_t y = signed_by(x, -s);
    int32_t halve = ((y ^ (y >> 31)) >= 2 * one) & (e < most_exponent(f));
    y = shr_sticky(y, halve);
    e += halve;
    int32_t is_high = (y ^ (y >> 31)) >= one;
    int32_t overflows = e + is_high > most_exponent(f);
    int32_t underflows = e < least_exponent(f);
    int32_t outside = overflows | underflows;

    int32_t t = shr_sticky(y, POINT - f.fraction_bits);
    int32_t n = t >> GUARD, rest = t & (unit - 1);
    int32_t r = rest + (n & 1) > unit / 2, q = r ^ (rest != 0);
    n = outside ? ((2 << f.fraction_bits) - 1) & -overflows : n;
    e = min32(max32(e, least_exponent(f)), most_exponent(f));
    return encode(f, n, e, r & ~outside, q | outside, outside ? x < 0 : s);
}

LANE int32_t floor_log2(int32_t g)
{
    return ((host_float_bits(g) >> 23) & 255) - 127 - POINT;
}

LANE Lane add(Format f, Number a, Number b)
{
    int32_t swaps = a.e < b.e;
    int32_t high = swaps ? b.g : a.g, high_e = max32(a.e, b.e);
    int32_t low = swaps ? a.g : b.g, low_e = min32(a.e, b.e);

    /* The larger exponent drops as far as the sum may need. */
    int32_t was_below = (swaps ? b.is_crossed : a.is_crossed) &
                        ((host_float_bits(high) & 0x7fffff) == 0);
    int32_t h = floor_log2(high) - was_below - (a.sign ^ b.sign);
    int32_t e = low_e + (max32(high_e + h - low_e, 0) & -(high != 0));
    int32_t x = shl(high, min32(high_e - e + GUARD, 31)) +
                shr_sticky(shl(low, GUARD), min32(e - low_e, 31));

    int32_t has_nan = a.is_nan | b.is_nan;
    int32_t is_invalid = a.is_infinite & b.is_infinite & (a.sign ^ b.sign);
    int32_t is_a = has_nan ? a.is_nan : a.is_infinite;
    int32_t is_b = has_nan ? b.is_nan : b.is_infinite;
    int32_t sign = (a.sign | !is_a) & (b.sign | !is_b);
    return choose(is_a | is_b, special(f, has_nan | is_invalid, sign),
                  pack(f, x, e, a.s & b.s));
}

LANE Lane multiply(Format f, Number a, Number b)
{
    int32_t sign = a.sign ^ b.sign, x = multiply_sticky(a.g, b.g);
    int32_t is_infinite = a.is_infinite | b.is_infinite;
    int32_t is_nan = a.is_nan | b.is_nan | (is_infinite & (x == 0));
    return choose(is_nan | is_infinite, special(f, is_nan, sign),
                  pack(f, x, x ? a.e + b.e : least_exponent(f),
                       sign ^ (a.is_crossed & b.is_crossed)));
}

/* Adds the zero that changes no value, not even -0. */
LANE Lane normalize(Format f, Number n)
{
    return add(f, n, (Number){ .e = least_exponent(f), .sign = 1, .s = 1 });
}

/* To nearest. At a tie, an inexact operand knows which side it came from. */
LANE Lane to_ieee(Format f, Number n)
{
    int32_t significand = (host_float_bits(n.g) & 0x7fffff) | 0x800000;
    int32_t field = min32(floor_log2(n.g) + n.e + bias(f), top_field(f));
    int32_t drop = min32(POINT - f.fraction_bits + max32(1 - field, 0), 26);
    int32_t up = n.is_inexact ? n.s == n.sign : (significand >> drop) & 1;
    int32_t rounded = (2 * significand + shl(1, drop) - 1 + up) >> (drop + 1);
    uint32_t magnitude = shl(max32(field - 1, 0), f.fraction_bits) +
                         (uint32_t)rounded;
    magnitude = magnitude < infinity(f) ? magnitude : infinity(f);
    magnitude = n.is_nan ? lane_mask(f) >> 1 : magnitude & -(n.g != 0);
    return (Lane){ magnitude | shl(n.sign, width(f) - 1), 0 };
}

LANE Lane logarithm(Format f, Number n)
{
    uint32_t largest = lane_mask(f) >> 1;
    uint32_t word = n.g ? floor_log2(n.g) + n.e : largest + 1;
    word = n.is_nan | n.is_infinite ? largest - n.is_infinite : word;
    return (Lane){ word & lane_mask(f), 0 };
}

/* Of the hidden bits of a word, the upper two go with its odd halfword. */
LANE Lane even_half(Lane x) { return (Lane){ x.word, x.bits << 2 }; }
LANE Lane odd_half(Lane x) { return (Lane){ x.word >> 16, x.bits }; }

LANE Lane join_halves(Lane even, Lane odd)
{
    return (Lane){ even.word | odd.word << 16, even.bits >> 2 | odd.bits };
}

#define AT(vector) ((Lane){ (vector).words[i], (vector).bits[i] })
#define SET(vector, lane)                                                    \
    do {                                                                     \
        Lane result = (lane);                                                \
        (vector).words[i] = result.word;                                     \
        (vector).bits[i] = result.bits;                                      \
    } while (0)

/* Defines an instruction by what it does for word i. */
#define BY_WORD(name, statement)                                             \
    PER_HOST void extended_##name(ExtendedVector *restrict d,                \
                                  const ExtendedVector *restrict u,          \
                                  const ExtendedVector *restrict v)          \
    {                                                                        \
        for (int i = 0; i < WORDS; i++) {                                    \
            statement;                                                       \
        }                                                                    \
    }

/* `expression` gives a lane's result from the numbers a and b. */
#define LANE_FUNCTION(name, fa, fb, expression)                              \
    LANE Lane name##_lane(Lane x, Lane y)                                    \
    {                                                                        \
        Number a = unpack(fa, x), b __attribute__((unused)) = unpack(fb, y); \
        return (expression);                                                 \
    }
#define HALF(name, half) name##_lane(half(AT(*u)), half(AT(*v)))

#define BINARY(name, fa, fb, expression)                                     \
    LANE_FUNCTION(name, fa, fb, expression)                                  \
    BY_WORD(name, SET(*d, width(fa) == 32                                    \
                              ? name##_lane(AT(*u), AT(*v))                  \
                              : join_halves(HALF(name, even_half),           \
                                            HALF(name, odd_half))))
#define UNARY(name, fa, expression) BINARY(name, fa, fa, expression)

/* Even halfwords go with a pair's low register, odd ones with its high one. */
#define WIDENING_MULTIPLY(name, fa, fb)                                      \
    LANE_FUNCTION(name, fa, fb, multiply(QF32, a, b))                        \
    BY_WORD(name, SET(d[0], HALF(name, even_half));                          \
                  SET(d[1], HALF(name, odd_half)))

#define NARROW(name, f)                                                      \
    BY_WORD(name, SET(*d, join_halves(to_ieee(f, unpack(QF32, AT(u[0]))),    \
                                      to_ieee(f, unpack(QF32, AT(u[1]))))))

#define ADD_AND_SUBTRACT(suffix, f, fa, fb)                                  \
    BINARY(vadd_##suffix, fa, fb, add(f, a, b))                              \
    BINARY(vsub_##suffix, fa, fb, add(f, a, negate_if(1, b)))

#define NORMALIZING(to, from, f, fa)                                         \
    UNARY(vconv_##to##_##from, fa, normalize(f, a))                          \
    UNARY(vneg_##to##_##from, fa, normalize(f, negate_if(1, a)))             \
    UNARY(vabs_##to##_##from, fa, normalize(f, negate_if(a.sign, a)))        \
    UNARY(vilog2_##from, fa, logarithm(f, a))

ADD_AND_SUBTRACT(sf, QF32, SF, SF)
ADD_AND_SUBTRACT(qf32, QF32, QF32, QF32)
ADD_AND_SUBTRACT(qf32_mix, QF32, QF32, SF)
ADD_AND_SUBTRACT(hf, QF16, HF, HF)
ADD_AND_SUBTRACT(qf16, QF16, QF16, QF16)
ADD_AND_SUBTRACT(qf16_mix, QF16, QF16, HF)
BINARY(vsub_sf_mix, SF, QF32, add(QF32, a, negate_if(1, b)))
BINARY(vsub_hf_mix, HF, QF16, add(QF16, a, negate_if(1, b)))

BINARY(vmpy_qf32_sf, SF, SF, multiply(QF32, a, b))
BINARY(vmpy_qf32, QF32, QF32, multiply(QF32, a, b))
BINARY(vmpy_qf16_hf, HF, HF, multiply(QF16, a, b))
BINARY(vmpy_qf16, QF16, QF16, multiply(QF16, a, b))
BINARY(vmpy_qf16_mix_hf, QF16, HF, multiply(QF16, a, b))
WIDENING_MULTIPLY(vmpy_qf32_hf, HF, HF)
WIDENING_MULTIPLY(vmpy_qf32_qf16, QF16, QF16)
WIDENING_MULTIPLY(vmpy_qf32_mix_hf, QF16, HF)

#define BY_SCALAR(name, by_vector)                                           \
    void extended_##name(ExtendedVector *restrict d,                         \
                         const ExtendedVector *restrict u,                   \
                         const ExtendedVector *restrict v)                   \
    {                                                                        \
        extended_##by_vector(d, u, v);                                       \
    }

BY_SCALAR(vmpy_rt_sf, vmpy_qf32_sf)
BY_SCALAR(vmpy_rt_hf, vmpy_qf16_hf)
BY_SCALAR(vmpy_rt_qf16, vmpy_qf16_mix_hf)

UNARY(vconv_sf_qf32, QF32, to_ieee(SF, a))
UNARY(vconv_hf_qf16, QF16, to_ieee(HF, a))
NARROW(vconv_hf_qf32, HF)
NARROW(vconv_bf_qf32, BF)

NORMALIZING(qf32, sf, QF32, SF)
NORMALIZING(qf32, qf32, QF32, QF32)
NORMALIZING(qf16, hf, QF16, HF)
NORMALIZING(qf16, qf16, QF16, QF16)

/* Hidden bit i goes with byte i of the word. */
LANE uint32_t bits_to_bytes(uint32_t bits)
{
    return ((bits * 0x00204081) & 0x01010101) * 0xff;
}

LANE uint32_t bytes_to_bits(uint32_t word)
{
    uint32_t bits = 0;
    for (int i = 0; i < 4; i++) {
        bits |= (((word >> 8 * i) & 0xff) != 0) << i;
    }
    return bits;
}

BY_WORD(get_qfext, d->words[i] = bits_to_bytes(u->bits[i]) & v->words[i])
BY_WORD(get_qfext_oracc, d->words[i] |= bits_to_bytes(u->bits[i]) & v->words[i])
BY_WORD(set_qfext,
        SET(*d, ((Lane){ 0, bytes_to_bits(u->words[i] & v->words[i]) })))
BY_WORD(vmerge_qf, SET(*d, ((Lane){ v->words[i], u->bits[i] })))
