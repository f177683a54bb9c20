/* The names and traits of the vector stage's own ops, which ops.def lists. */
#ifndef TRIHEX_HVX_HVX_OPS_H
#define TRIHEX_HVX_HVX_OPS_H

#include "lowering/hvx/vector_ops.h"

#define OP(symbol, name, traits, selector) extern const char symbol[];
#include "lowering/hvx/ops.def"
#undef OP

enum hvx_trait {
    TRAIT_ELEMENTWISE = 1, /* it has a scalar form, which it applies to each lane */
    TRAIT_SHUFFLE = 2,     /* each lane of a result is some lane of an operand */
    TRAIT_UNARY_SHUFFLE = TRAIT_SHUFFLE | 4, /* a shuffle of one operand */
    TRAIT_NATURAL = 8,                       /* its selector gives lanes in memory order only */
};

bool has_trait(MlirOperation op, enum hvx_trait trait); /* false for MLIR's ops, and for null */
bool is_elementwise(MlirOperation op); /* by its trait, or as an arith or math op */

/* An hvx.instruction or an hvx.call. Lanes keep their width. */
MlirValue each_instruction(const struct builder *b, const char *name, MlirType result,
                           struct values operands);
MlirValue each_call(const struct builder *b, const char *name, MlirType result,
                    struct values operands);
/* A binary float op marked `no_fixup`: it gets no fix-up for infinity, NaN or overflow. */
MlirValue no_fixup(const struct builder *b, const char *name, MlirValue x, MlirValue y);

#endif
