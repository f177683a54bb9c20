/* Makes Triton's own ops, and the arithmetic that only TTIR needs. */
#ifndef TRIHEX_TTIR_CANONICALIZE_BUILD_H
#define TRIHEX_TTIR_CANONICALIZE_BUILD_H

#include "lowering/support/ops.h"
#include "lowering/ttir/triton.h"

MlirValue float_like(const struct builder *b, MlirValue like, double value);
MlirValue build_is_negative(const struct builder *b, MlirValue integer);
MlirValue signed_high_product(const struct builder *b, MlirValue x, MlirValue y);
MlirValue resize_float(const struct builder *b, MlirValue x, enum type to, enum rounding rounding);

MlirValue tt_range(const struct builder *b, int64_t count);
MlirValue tt_splat(const struct builder *b, MlirValue scalar, struct tensor_shape shape);
MlirValue tt_reshape(const struct builder *b, MlirValue x, struct tensor_shape shape);
MlirValue tt_expand_dims(const struct builder *b, MlirValue x, int axis);
MlirValue tt_broadcast(const struct builder *b, MlirValue x, struct tensor_shape shape);
/* Lays a one-dimensional tensor along an axis of `shape`, and repeats it along the others. */
MlirValue tt_spread(const struct builder *b, MlirValue line, int axis, struct tensor_shape shape);
MlirValue tt_transpose(const struct builder *b, MlirValue x, const int32_t *order);
/* Reduces the first axis with the op named `combiner`; with NULL, to any one of its elements. */
MlirValue tt_reduce(const struct builder *b, MlirValue x, const char *combiner);

/* `operands` is pointer[, mask[, other]]. */
MlirValue tt_load(const struct builder *b, struct values operands, bool is_volatile);
void tt_store(const struct builder *b, MlirValue pointer, MlirValue value, MlirValue mask);

#endif
