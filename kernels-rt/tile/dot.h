/* What the float dots that inspect their operands share. */
#ifndef TRIHEX_TILE_DOT_H
#define TRIHEX_TILE_DOT_H

#include "kernels-rt/tile/lines.h"
#include "kernels-rt/tile/tile.h"

/* The arguments of a trihex_dot. */
struct dot {
    char *out;
    const char *addend, *a, *b;
    int32_t m, n, k, out_stride, a_stride, b_stride;
};

HELPER int or_of_words(vector x)
{
    UNROLLED_FOR (int bytes = LINE / 2; bytes >= 4; bytes /= 2)
        x = Q6_V_vor_VV(x, Q6_V_vror_VR(x, bytes));
    return Q6_R_vextract_VR(x, 0);
}

/* The high 16 bits of the largest magnitudes that are safe: 2^31 products of operands below 2^47,
 * and an addend below 2^126, cannot overflow. Every finite f16 is safe. */
enum { SAFE_F32 = 0x56ff, SAFE_F16 = 0x7bff, SAFE_ADDEND = 0x7e7f };

enum element { F32, F16, BF16 };

/* The largest of each halfword, taken as signed and as unsigned. */
struct maxima {
    vector as_signed, as_unsigned;
};

HELPER void note_maxima(struct maxima *most, vector line)
{
    most->as_signed = Q6_Vh_vmax_VhVh(most->as_signed, line);
    most->as_unsigned = Q6_Vuh_vmax_VuhVuh(most->as_unsigned, line);
}

/* Zero unless an element in the first `bytes` of a line was too large. */
HELPER vector flag_unsafe(struct maxima most, enum element type, int32_t bytes)
{
    vector live = within(splat(type == F32 ? 0x7fff0000 : 0x7fff7fff), 0, 0, bytes);
    vector magnitudes = Q6_Vuh_vmax_VuhVuh(Q6_V_vand_VV(most.as_signed, live),
                                           Q6_V_vand_VV(most.as_unsigned, live));
    return Q6_Vuh_vsub_VuhVuh_sat(magnitudes, Q6_Vh_vsplat_R(type == F16 ? SAFE_F16 : SAFE_F32));
}

#if __HVX_ARCH__ >= 68
/* A finite sum of products, added to any value. */
HELPER vector add_to_any(vector addend, vector products)
{
    vector sum = Q6_Vsf_equals_Vqf32(Q6_Vqf32_vadd_VsfVsf(addend, products));
    sum = Q6_Vsf_vmax_VsfVsf(Q6_Vsf_vmin_VsfVsf(sum, splat(INFINITE)), splat(SIGN | INFINITE));
    return choose(is_below(keep_bits(addend, MAGNITUDE), INFINITE), sum, addend);
}
#endif

/* Whether all of an f32 matrix is below 2^47, so that no sum of its products can overflow. */
bool trihex_are_safe_factors(const void *first, int32_t rows, int32_t columns, int32_t stride);

#endif
