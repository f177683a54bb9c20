/*
 * The extended qfloat of Hexagon v79 and v81.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */
#ifndef HEXAGON_QFLOAT_EXTENDED_H
#define HEXAGON_QFLOAT_EXTENDED_H

#include <stdint.h>

enum { QFLOAT_WORDS = 32 };

/* A register, with the four hidden bits of each word. */
typedef struct {
    uint32_t words[QFLOAT_WORDS];
    uint32_t bits[QFLOAT_WORDS];
} ExtendedVector;

/*
 * One instruction. A pair is two vectors, the low one first, and a scalar
 * operand is in every word of v. The result overlaps neither operand.
 */
typedef void ExtendedOperation(ExtendedVector *restrict d,
                               const ExtendedVector *restrict u,
                               const ExtendedVector *restrict v);

#define EXTENDED(tag, d, u, v) ExtendedOperation extended_##tag;
#include "qfloat_extended.def"
#undef EXTENDED

#endif
