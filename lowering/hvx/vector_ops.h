/* Reads and rewrites the ops of the vector stage. */
#ifndef TRIHEX_HVX_VECTOR_OPS_H
#define TRIHEX_HVX_VECTOR_OPS_H

#include "lowering/support/ops.h"

#define F32_SIGN 0x80000000U
#define F32_MAGNITUDE 0x7fffffffU
#define F32_INFINITY 0x7f800000U
#define F32_ONE 0x3f800000U

typedef void op_visitor(struct compilation *compilation, MlirOperation op);

/* Visits inner ops before outer ones. The visitor may erase its op, and does not meet the ops that
 * it inserts before it. */
void visit_ops(struct compilation *compilation, MlirOperation root, op_visitor *visit);

/* Gives the replacement for the op's one result, or null to keep the op. */
typedef MlirValue op_rule(struct compilation *compilation, const struct builder *b,
                          MlirOperation op);
#define KEEP ((MlirValue){NULL})

/* Applies `rule` to each op that has vectors, and again to the ops that it inserts before one. A
 * rule that has replaced or erased the op itself gives REWRITTEN. */
void rewrite_vectors(struct compilation *compilation, MlirOperation root, op_rule *rule);
extern const MlirValue REWRITTEN;
void remove_dead_vectors(struct compilation *compilation, MlirOperation root);

bool is_elementwise(MlirOperation op);
bool is_rounding(MlirOperation op);
bool is_exact(MlirOperation op);
bool is_approximate(MlirOperation op); /* it gives an f32 vector, and follows the math mode */
/* Null unless `op` is an approximate function of f32 vectors that the runtime has. */
const struct math_function *math_function_of(MlirOperation op);
void put_constant_last(MlirOperation op);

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

/* `result` is null for an intrinsic that gives nothing. */
MlirValue call_intrinsic(const struct builder *b, const char *name, MlirType result,
                         struct values operands);
bool is_declared(MlirModule module, MlirAttribute name);
/* Declares the function if the module has not yet. */
MlirValue call_function(struct compilation *compilation, const struct builder *b, const char *name,
                        MlirType result, struct values operands);
/* Adds a function to the module, of the builder's block, which is to return `results`. */
void define_function(struct compilation *compilation, const struct builder *body, const char *name,
                     struct values results);
struct values values_in(const GArray *array);
/* The function's one buffer for moving lanes between vector and scalar code, grown to hold `bytes`.
 * `stack_sink` is a line before it, where the accesses of dead lanes go. */
MlirValue stack_buffer(const struct builder *b, int bytes);
MlirValue stack_sink(const struct builder *b);
/* Whole lines on the stack of the function that `b` is in. */
MlirValue stack_slot(const struct builder *b, int bytes);
MlirValue load_slot(const struct builder *b, MlirValue slot, MlirType vector);
void store_slot(const struct builder *b, MlirValue slot, MlirValue vector);
MlirValue load_from(const struct builder *b, MlirType type, MlirValue pointer, int alignment);
MlirOperation store_to(const struct builder *b, MlirValue value, MlirValue pointer, int alignment);
MlirValue offset_by(const struct builder *b, MlirValue pointer, MlirValue bytes);

#endif
