/* A piecewise polynomial from integers to integers, evaluated on two registers at once.
 *
 * Only the slope needs 32 bits. What bends away from it within one of 16 or 32 segments fits 16, so
 * the table look-ups and Horner's rule each serve 64 lanes with one instruction, on the permute
 * unit and half of the multiplier. The shift unit, which all qfloat adds wait for, stays nearly
 * free.
 *
 * fit.py fits the polynomials, and models this file bit for bit. */
#ifndef TRIHEX_MATH_PIECEWISE_H
#define TRIHEX_MATH_PIECEWISE_H

#include "kernels-rt/math/lanes.h"

#include <stdbool.h>

#define BOTH(i) _Pragma("unroll") for (int i = 0; i < 2; i++)

struct two {
    vector at[2];
};

union table {
    uint32_t words[32];
    vector whole;
};

/* With r from -1 to 1 across the segment, the value is
 *
 *     slope * w / 2^15 + high * high_unit + (c0 + c1 r + c2 r^2 + ...) * low_unit.
 */
struct polynomial {
    int input_bits;   /* w is from 0 to 2^input_bits - 1 */
    int segment_bits; /* 4 or 5 */
    int degree;
    bool has_c1; /* without it, the slope has only 16 bits */
    uint16_t low_unit, high_unit;
    /* Rows of 16 halfwords, four to a register as vlut32 reads them. With 32 segments a coefficient
     * takes two. Their order is slope, high, c0, then c1 if there is one, c2 and so on. */
    union table rows[4];
};

struct segments {
    vector index; /* bytes i and i + 16, to fetch both halves of entry i */
    mask is_upper;
};

HELPER vector look_up_row(const struct polynomial *polynomial, vector index, int row)
{
    return Q6_Vb_vlut32_VbVbR_nomatch(index, polynomial->rows[row / 4].whole, row % 4);
}

HELPER vector look_up(const struct polynomial *polynomial, struct segments segments,
                      int coefficient)
{
    if (polynomial->segment_bits == 4)
        return look_up_row(polynomial, segments.index, coefficient);
    return choose(segments.is_upper, look_up_row(polynomial, segments.index, 2 * coefficient + 1),
                  look_up_row(polynomial, segments.index, 2 * coefficient));
}

/* Sixteen bits of each lane: the first register's in the even halfwords, the second's in the odd.
 */
HELPER vector halfwords_from(struct two w, int lowest_bit)
{
    return Q6_Vh_vasr_VwVwR(w.at[1], w.at[0], lowest_bit);
}

HELPER struct segments segments_of(const struct polynomial *polynomial, struct two w)
{
    vector top = halfwords_from(w, polynomial->input_bits - polynomial->segment_bits - 8);
    vector lower = polynomial->segment_bits == 4 ? top : keep_bits(top, 0x0f000f00);
    return (struct segments){Q6_Vb_vshuffo_VbVb(Q6_V_vor_VV(top, splat(0x10001000)), lower),
                             Q6_Q_vcmp_gt_VhVh(top, splat(0x0fff0fff))};
}

HELPER struct two evaluate(const struct polynomial *polynomial, struct two w)
{
    enum { SLOPE, HIGH, C0 };
    struct segments segments = segments_of(polynomial, w);
    vector r = halfwords_from(w, polynomial->input_bits - polynomial->segment_bits - 16);
    r = Q6_V_vxor_VV(r, splat(0x80008000));

    int coefficient = C0 + polynomial->degree - !polynomial->has_c1;
    vector low = look_up(polynomial, segments, coefficient);
#pragma unroll
    for (int power = polynomial->degree - 1; power >= 0; power--) {
        low = Q6_Vh_vmpy_VhVh_s1_rnd_sat(low, r);
        if (power != 1 || polynomial->has_c1)
            low = Q6_Vh_vadd_VhVh(low, look_up(polynomial, segments, --coefficient));
    }

    vector high = look_up(polynomial, segments, HIGH);
    vector slope = look_up(polynomial, segments, SLOPE);
    struct two parts = {{Q6_Vh_vshuffe_VhVh(high, low), Q6_Vh_vshuffo_VhVh(high, low)}};
    struct two slopes = {{Q6_Vh_vshuffe_VhVh(slope, slope), slope}};
    int units = (int)((uint32_t)polynomial->high_unit << 16 | polynomial->low_unit);
    BOTH (i) {
        vector line = Q6_Vw_vmpyo_VwVh_s1_rnd_sat(w.at[i], slopes.at[i]);
        w.at[i] = Q6_Vw_vdmpyacc_VwVhRuh_sat(line, parts.at[i], units);
    }
    return w;
}

/* For a polynomial over the 23 bits of a fraction. */
HELPER struct two evaluate_fraction(const struct polynomial *polynomial, struct two x)
{
    BOTH (i)
        x.at[i] = keep_bits(x.at[i], FRACTION);
    return evaluate(polynomial, x);
}

#endif
