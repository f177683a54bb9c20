/* Shorthand for writing TTIR. Everything works on scalars and tensors alike. */
#ifndef TRIHEX_CANONICALIZE_BUILD_H
#define TRIHEX_CANONICALIZE_BUILD_H

#include "lowering/read/ops.h"

/* The predicates of arith.cmpi and arith.cmpf. */
enum int_predicate { I_EQ, I_NE, I_SLT, I_SLE, I_SGT, I_SGE, I_ULT, I_ULE, I_UGT, I_UGE };
enum float_predicate {
    F_OEQ = 1,
    F_OGT,
    F_OGE,
    F_OLT,
    F_OLE,
    F_ONE,
    F_ORD,
    F_UEQ,
    F_UGT,
    F_UGE,
    F_ULT,
    F_ULE,
    F_UNE,
    F_UNO,
};

enum type element_kind(MlirValue value);
struct shape value_shape(MlirValue value);
MlirType retyped(MlirValue value, enum type element); /* its shape, with other elements */

/* Constants of the type of `like`. */
MlirValue int_like(const struct builder *b, MlirValue like, int64_t value);
MlirValue float_like(const struct builder *b, MlirValue like, double value);

MlirValue tt_unary(const struct builder *b, const char *name, MlirValue x);
MlirValue tt_binary(const struct builder *b, const char *name, MlirValue x, MlirValue y);
MlirValue with_int(const struct builder *b, const char *name, MlirValue x, int64_t y);
MlirValue tt_compare_ints(const struct builder *b, enum int_predicate test, MlirValue x,
                          MlirValue y);
MlirValue tt_compare_floats(const struct builder *b, enum float_predicate test, MlirValue x,
                            MlirValue y);
MlirValue is_negative(const struct builder *b, MlirValue integer);
MlirValue tt_choose(const struct builder *b, MlirValue condition, MlirValue x, MlirValue y);
MlirValue signed_high_product(const struct builder *b, MlirValue x, MlirValue y);

/* Each gives `x` itself if it has that type already. */
MlirValue tt_cast(const struct builder *b, const char *name, MlirValue x, enum type to);
MlirValue resize_signed(const struct builder *b, MlirValue x, enum type to);
MlirValue resize_unsigned(const struct builder *b, MlirValue x, enum type to);
MlirValue resize_float(const struct builder *b, MlirValue x, enum type to, enum rounding rounding);

MlirValue tt_range(const struct builder *b, int64_t count);
MlirValue tt_splat(const struct builder *b, MlirValue scalar, struct shape shape);
MlirValue tt_reshape(const struct builder *b, MlirValue x, struct shape shape);
MlirValue tt_expand_dims(const struct builder *b, MlirValue x, int axis);
MlirValue tt_broadcast(const struct builder *b, MlirValue x, struct shape shape);
/* Lays a one-dimensional tensor along an axis of `shape`, and repeats it along the others. */
MlirValue tt_spread(const struct builder *b, MlirValue line, int axis, struct shape shape);
MlirValue tt_transpose(const struct builder *b, MlirValue x, const int32_t *order);
/* Reduces the first axis with the op named `combiner`; with NULL, to any one of its elements. */
MlirValue tt_reduce(const struct builder *b, MlirValue x, const char *combiner);

/* `operands` is pointer[, mask[, other]]. */
MlirValue tt_load(const struct builder *b, struct values operands, bool is_volatile);
void tt_store(const struct builder *b, MlirValue pointer, MlirValue value, MlirValue mask);

#endif
