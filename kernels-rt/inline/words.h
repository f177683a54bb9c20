/* What the routines that HVX selection calls have in common. lowering/select names each of them.
 *
 * They use intrinsics alone, which LLVM's optimiser leaves as written. */
#ifndef TRIHEX_INLINE_WORDS_H
#define TRIHEX_INLINE_WORDS_H

#include <hexagon_types.h>
#include <hvx_hexagon_protos.h>
#include <stdint.h>

#define ALWAYS_INLINE __attribute__((always_inline))

#define SIGN 0x80000000U
#define MAGNITUDE 0x7fffffffU
#define LARGEST 0x7f7fffffU
#define INFINITE 0x7f800000U
#define QUIET_NAN 0x7fc00000U

typedef uint32_t word_lanes __attribute__((vector_size(128)));

static inline HVX_Vector words(uint32_t bits)
{
    return (HVX_Vector)((word_lanes){0} + bits);
}

static inline HVX_Vector halves(uint32_t bits)
{
    return words(bits * 0x00010001);
}

static inline HVX_Vector keep_bits(HVX_Vector x, uint32_t bits)
{
    return Q6_V_vand_VV(x, words(bits));
}

static inline HVX_VectorPred is_zero(HVX_Vector x)
{
    return Q6_Q_vcmp_eq_VwVw(x, words(0));
}

static inline HVX_VectorPred is_negative(HVX_Vector x)
{
    return Q6_Q_vcmp_gt_VwVw(words(0), x);
}

static inline HVX_VectorPred is_above(HVX_Vector x, uint32_t limit)
{
    return Q6_Q_vcmp_gt_VuwVuw(x, words(limit));
}

/* Low words, then high words. */
static inline HVX_VectorPair signed_product(HVX_Vector x, HVX_Vector y)
{
    return Q6_W_vmpyoacc_WVwVh(Q6_W_vmpye_VwVuh(x, y), x, y);
}

#endif
