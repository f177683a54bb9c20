/* Rules that rewrite a vector op which has no selector in terms of ops that do, or of ops that have
 * rules in turn. Each gives KEEP for an op that it does not know. */
#ifndef TRIHEX_HVX_LEGALIZE_LEGALIZE_H
#define TRIHEX_HVX_LEGALIZE_LEGALIZE_H

#include "lowering/hvx/hvx.h"

op_rule expand_memory, expand_float_arithmetic, expand_float_order, expand_conversion, expand_math,
    expand_long, expand_division, expand_integer;
op_rule expand_ieee;     /* of an f32 add, subtract or multiply */
op_rule expand_extended; /* likewise, of any such op from v79 on */
op_rule expand_by_lanes; /* knows every elementwise op */

/* The f16 that `x` was widened from, or that equals the constant `x`; otherwise null. */
MlirValue as_f16(const struct builder *b, MlirValue x);
bool may_be_nan(MlirValue x); /* of an f32 vector whose op has been legalized */

struct words {
    MlirValue low, high;
};
struct words words_of(const struct builder *b, MlirValue x); /* of 64-bit lanes */
MlirValue join_words(const struct builder *b, struct words words, enum type type);

#endif
