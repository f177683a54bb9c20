/* Rules that rewrite a vector op which has no selector in terms of ops that do, or of ops that have
 * rules in turn. Each gives KEEP for an op that it does not know. */
#ifndef TRIHEX_HVX_LEGALIZE_LEGALIZE_H
#define TRIHEX_HVX_LEGALIZE_LEGALIZE_H

#include "lowering/hvx/hvx.h"

op_rule expand_memory, expand_float_arithmetic, expand_float_order, expand_conversion, expand_math,
    expand_long, expand_division, expand_integer;
op_rule expand_ieee;     /* of an f32 add, subtract or multiply */
op_rule expand_by_lanes; /* knows every elementwise op */

/* One instruction, or one function of kernels-rt, on each register. Lanes keep their width. */
MlirValue each_instruction(const struct builder *b, const char *name, MlirType result,
                           struct values operands);
MlirValue each_call(const struct builder *b, const char *name, MlirType result,
                    struct values operands);
MlirValue unrepaired(const struct builder *b, const char *name, MlirValue x, MlirValue y);

bool is_never_nan(MlirValue x);
/* Whether an exact add or subtract takes two f16 and gives only an f16. */
bool is_f16_addition(MlirOperation op);

struct words {
    MlirValue low, high;
};
struct words words_of(const struct builder *b, MlirValue x); /* of 64-bit lanes */
MlirValue join_words(const struct builder *b, struct words words, enum type type);

#endif
