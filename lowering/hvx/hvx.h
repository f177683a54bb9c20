/* The passes from the vector stage to HVX intrinsics, in the order in which pipeline.c runs them.
 */
#ifndef TRIHEX_HVX_HVX_H
#define TRIHEX_HVX_HVX_H

#include "lowering/hvx/call_ops.h"
#include "lowering/hvx/op_rewriter.h"
#include "lowering/hvx/stack_slots.h"

/* Notes which loops are parallel, and which run only when speculation has failed. */
void annotate_loops(struct compilation *compilation, MlirOperation function);
/* Folds identities, and turns division into multiplication by a reciprocal or a sigmoid. In strict
 * mode it marks all float ops exact instead. */
void simplify_floats(struct compilation *compilation, MlirOperation function);
/* Does the float arithmetic behind a cast or a comparison on integers, where that is the same. */
void demote_floats_to_integers(struct compilation *compilation, MlirOperation function);
/* Marks the ops of each hvx.speculate that need no fix-up, and guards what they rely on. */
void lower_speculations(struct compilation *compilation, MlirOperation function);
/* Rewrites the casts that no instruction does as integer steps and casts of f32. */
void expand_casts(struct compilation *compilation, MlirOperation function);
/* Takes sums of products of bytes four at a time. It is the first part of the next pass. */
void group_byte_products(struct compilation *compilation, MlirOperation function);
/* Does integer arithmetic in the narrowest lanes that give the same result. */
void narrow_integers(struct compilation *compilation, MlirOperation function);
/* Leaves only the vector ops that have a selector. */
void legalize_vectors(struct compilation *compilation, MlirOperation function);
/* Replaces vectors by registers, and their ops by intrinsics. */
void select_registers(struct compilation *compilation, MlirOperation function);
/* Leaves only the scalar ops that MLIR and LLVM lower as the vector stage means them. */
void lower_scalars(struct compilation *compilation, MlirOperation function);
/* Turns rt.return_if into branches, once control flow is unstructured. */
void lower_early_returns(struct compilation *compilation, MlirOperation function);

/* Whether vector code may use float instructions, which in strict mode it does only exactly. */
static inline bool has_qfloat(const struct compilation *compilation)
{
    return features_of(compilation->options.arch)->has_qfloat;
}

static inline bool has_extended_qfloat(const struct compilation *compilation)
{
    return features_of(compilation->options.arch)->has_extended_qfloat;
}

/* Of the conversions between f32 and i32. */
static inline bool has_conversions(const struct compilation *compilation)
{
    return features_of(compilation->options.arch)->has_conversions;
}

#endif
