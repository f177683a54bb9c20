/*
 * The formats and the integer steps that both kinds of qfloat are made of.
 *
 * A lane takes only 32-bit selects and shifts, with no branch, so that the
 * host compiler turns each instruction into a few host vectors.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */
#ifndef HEXAGON_QFLOAT_LANES_H
#define HEXAGON_QFLOAT_LANES_H

#ifndef __clang__
/* Jump threading would turn the selects back into branches. */
#pragma GCC optimize("O3", "no-thread-jumps", "no-tree-pre")
#endif

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

#if defined(__x86_64__) && defined(__GLIBC__)
#define PER_HOST __attribute__((target_clones("avx512f", "avx2", "default")))
#else
#define PER_HOST
#endif
#define LANE static inline __attribute__((always_inline))

enum {
    WORDS = 32,
    POINT = 23, /* fraction bits of every unpacked significand */
    GUARD = 3,  /* bits kept below those for rounding; the last is sticky */
};

typedef struct {
    int fraction_bits, exponent_bits;
    bool ieee;
} Format;

#define SF ((Format){ 23, 8, true })
#define HF ((Format){ 10, 5, true })
#define BF ((Format){ 7, 8, true })
#define QF32 ((Format){ 23, 8, false })
#define QF16 ((Format){ 10, 5, false })

LANE int32_t min32(int32_t a, int32_t b) { return a < b ? a : b; }
LANE int32_t max32(int32_t a, int32_t b) { return a > b ? a : b; }
LANE int32_t shl(int32_t x, int32_t n) { return (uint32_t)x << n; }
LANE int32_t signed_by(int32_t x, int32_t sign) { return (x ^ sign) - sign; }
LANE int width(Format f) { return 1 + f.exponent_bits + f.fraction_bits; }
LANE int bias(Format f) { return (1 << (f.exponent_bits - 1)) - 1; }
LANE int top_field(Format f) { return (1 << f.exponent_bits) - 1; }
LANE uint32_t lane_mask(Format f) { return UINT32_MAX >> (32 - width(f)); }

/* Shifts right, leaving the last bit set if any set bit was lost. */
LANE int32_t shr_sticky(int32_t x, int32_t n)
{
    int32_t kept = x >> n;
    return kept | (shl(kept, n) != x);
}

/* The host's conversion serves as a vector count of leading zeros. */
LANE int32_t host_float_bits(int32_t x)
{
    union {
        float value;
        int32_t bits;
    } converted = { x };
    return converted.bits;
}

/* The product of two significands, with GUARD more fraction bits. */
LANE int32_t multiply_sticky(int32_t a, int32_t b)
{
    /* The 48-bit product, from halves whose products fit 32 bits. */
    int32_t a1 = a >> 12, a0 = a & 0xfff, b1 = b >> 12, b0 = b & 0xfff;
    int32_t low = a0 * b0;
    int32_t middle = a1 * b0 + a0 * b1 + (low >> 12);
    int32_t x = shl(a1 * b1, 4) + (middle >> 8);
    int32_t lost = (middle & 0xff) | (low & 0xfff);
    return x | (lost != 0);
}

LANE uint32_t infinity(Format f) { return top_field(f) << f.fraction_bits; }

#endif
