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

#endif
