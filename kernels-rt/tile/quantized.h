/* What the parts of trihex_dot_f32_quantized share. */
#ifndef TRIHEX_TILE_QUANTIZED_H
#define TRIHEX_TILE_QUANTIZED_H

#include "kernels-rt/tile/dot.h"

/* Its arguments. */
struct quantized_dot {
    char *out;
    const char *addend, *a, *codes, *scales, *biases;
    int32_t m, n, k, out_stride, a_stride, line_stride, panel_stride, scale_stride, bias_stride;
    int32_t group, bits, shift;
};

enum { DIGIT_BITS = 23 }; /* of a magnitude in fixed point */

/* A row of `a` in fixed point. Each array has a line for every 32 elements, which are a step. */
struct fixed_row {
    vector *floats;      /* a copy, padded with zeros to a multiple of four steps */
    vector *digits;      /* the low, middle and high bytes of the elements, apart */
    vector *corrections; /* in each lane, what takes the codes' offset off the step's sum */
    vector *sums;        /* in each lane, the sum of the step's elements */
    int32_t steps;
};

/* Fills `floats`, and returns the bits of the largest magnitude. */
uint32_t trihex_copy_row(const struct fixed_row *row, const void *a, int32_t k);

/* The 23 bits of an element from the one worth 2^(unit - 127) up, but only those in `kept`. */
struct bit_range {
    int32_t unit;
    uint32_t kept;
    bool rounds; /* to nearest, and not toward zero */
};

/* Fills the rest. Returns whether the row is coarse: most elements end less than `fine_bits` above
 * the unit. */
bool trihex_split_row(const struct fixed_row *row, const struct bit_range *range, int32_t fine_bits,
                      int32_t bits);

/* The same product, by the float dots. `are_safe` says that the scales are finite and modest. */
void trihex_dot_dequantized(const struct quantized_dot *dot, bool are_safe, void *work);

#endif
