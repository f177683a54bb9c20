/* Reads and rewrites the ops of the vector stage. */
#ifndef TRIHEX_HVX_VECTOR_OPS_H
#define TRIHEX_HVX_VECTOR_OPS_H

#include "lowering/support/ops.h"

#define F32_SIGN 0x80000000U
#define F32_MAGNITUDE 0x7fffffffU
#define F32_INFINITY 0x7f800000U
#define F32_ONE 0x3f800000U

bool is_rounding(MlirOperation op);
bool is_exact(MlirOperation op);
bool is_approximate(MlirOperation op); /* it gives an f32 vector, and follows the math mode */
/* Null unless `op` is an approximate function of f32 vectors that the runtime has. */
const struct math_function *math_function_of(MlirOperation op);
void put_constant_last(MlirOperation op); /* of a commutative op */
MlirValue f16_source(MlirValue x);        /* the f16 value that `x` extends, or null */
bool is_f16_addition(MlirOperation op);   /* an add or subtract of two f16, used only as an f16 */
MlirOperation first_user(MlirOperation op);
MlirValue carried_by(MlirOperation loop, int index); /* the block argument of an scf.for's result */
MlirValue yielded_by(MlirOperation op, int region, int index);

bool is_f32_vector(MlirValue value);
int lane_count(MlirValue value); /* 0 for a scalar */
bool has_vectors(MlirOperation op);
MlirValue uniform_scalar(MlirValue value);               /* what it broadcasts, or null */
bool constant_bits(MlirValue value, uint64_t *bits);     /* of a scalar or splat */
bool constant_integer(MlirValue value, int64_t *number); /* likewise, read as signed */
bool constant_float(MlirValue value, float *number);     /* of an f32 scalar or splat */
uint32_t float_bits(float number);

MlirValue ir_broadcast(const struct builder *b, MlirValue scalar, int lanes);
MlirValue as_float(const struct builder *b, MlirValue bits); /* f32 */
MlirValue as_bits(const struct builder *b, MlirValue x);

#endif
