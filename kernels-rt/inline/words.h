/* What the routines that HVX selection calls have in common. lowering/hvx names each of them.
 *
 * They use intrinsics alone, which LLVM's optimizer leaves as written. */
#ifndef TRIHEX_INLINE_WORDS_H
#define TRIHEX_INLINE_WORDS_H

#include "kernels-rt/math/lanes.h"

#define LARGEST 0x7f7fffffU

HELPER vector halves(uint32_t bits)
{
    return splat(bits * 0x00010001);
}

HELPER mask is_zero(vector x)
{
    return Q6_Q_vcmp_eq_VwVw(x, splat(0));
}

/* Low words, then high words. */
HELPER HVX_VectorPair signed_product(vector x, vector y)
{
    return Q6_W_vmpyoacc_WVwVh(Q6_W_vmpye_VwVuh(x, y), x, y);
}

#endif
