/* The passes of selection, in the order in which select.c runs them. */
#ifndef TRIHEX_SELECT_PASSES_H
#define TRIHEX_SELECT_PASSES_H

#include "lowering/select/rewrite.h"

/* Rewrites the casts that no instruction does as integer steps and casts of f32. */
void expand_casts(struct compilation *compilation, MlirOperation function);
/* Leaves only the scalar ops that MLIR and LLVM lower as the vector stage means them. */
void lower_scalars(struct compilation *compilation, MlirOperation function);
/* Turns rt.return_if into branches, once control flow is unstructured. */
void lower_exits(struct compilation *compilation, MlirOperation function);

/* Whether vector code may use float instructions. */
static inline bool has_qfloat(const struct compilation *compilation)
{
    return compilation->options.arch >= 68 && compilation->options.math != MATH_STRICT;
}

#endif
