/* Scalar floats as their bits. */
#ifndef TRIHEX_BITS_H
#define TRIHEX_BITS_H

#include <stdint.h>

static inline uint32_t float_bits(float x)
{
    return (union {
               float number;
               uint32_t bits;
           }){.number = x}
        .bits;
}

static inline float float_of(uint32_t bits)
{
    return (union {
               float number;
               uint32_t bits;
           }){.bits = bits}
        .number;
}

static inline uint64_t double_bits(double x)
{
    return (union {
               double number;
               uint64_t bits;
           }){.number = x}
        .bits;
}

static inline double double_of(uint64_t bits)
{
    return (union {
               double number;
               uint64_t bits;
           }){.bits = bits}
        .number;
}

#endif
