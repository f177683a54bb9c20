/* Makes arith ops, on scalars, vectors and tensors alike. */
#ifndef TRIHEX_SUPPORT_ARITH_H
#define TRIHEX_SUPPORT_ARITH_H

#include "lowering/support/ir.h"
#include "lowering/support/predicates.h"

enum type element_type(MlirValue value);
MlirType retyped(MlirValue value, enum type element); /* its shape, with other elements */
/* By its defining op alone: a splat constant that is a number, or a cast from an integer. */
bool is_never_nan(MlirValue value);

MlirValue constant_like(const struct builder *b, MlirValue like, uint64_t bits);
MlirValue ir_unary(const struct builder *b, const char *name, MlirValue x);
MlirValue ir_binary(const struct builder *b, const char *name, MlirValue x, MlirValue y);
MlirValue ir_binary_with(const struct builder *b, const char *name, MlirValue x, uint64_t bits);
MlirValue ir_compare(const struct builder *b, enum int_predicate test, MlirValue x, MlirValue y);
MlirValue ir_compare_with(const struct builder *b, enum int_predicate test, MlirValue x,
                          uint64_t bits);
MlirValue ir_compare_floats(const struct builder *b, enum float_predicate test, MlirValue x,
                            MlirValue y);
MlirValue ir_select(const struct builder *b, MlirValue condition, MlirValue yes, MlirValue no);
MlirValue ir_not(const struct builder *b, MlirValue x);

/* Each gives `x` itself if it has that type already. */
MlirValue ir_cast(const struct builder *b, const char *name, MlirValue x, enum type type);
MlirValue ir_resize(const struct builder *b, MlirValue x, enum type type, bool is_signed);

#endif
