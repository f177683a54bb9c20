/* Shorthand for reading and rewriting arith, on scalars and vectors alike. */
#ifndef TRIHEX_SELECT_REWRITE_H
#define TRIHEX_SELECT_REWRITE_H

#include "lowering/read/ops.h"
#include "lowering/support/compilation.h"
#include "lowering/support/ir.h"

/* The numbers of arith.cmpi's and arith.cmpf's predicates. */
enum int_test { I_EQ, I_NE, I_SLT, I_SLE, I_SGT, I_SGE, I_ULT, I_ULE, I_UGT, I_UGE };
enum float_test {
    F_FALSE,
    F_OEQ,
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
    F_TRUE,
};

#define REGISTER_BYTES 128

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

bool is_any(MlirOperation op, const char *const *names);
#define IS_ANY(op, ...) is_any(op, (const char *const[]){__VA_ARGS__, NULL})
void set_flag(MlirOperation op, const char *name);
const char *attribute_text(MlirOperation op, const char *attribute);

#define EACH_USE(use, value)                                                                       \
    for (MlirOpOperand use = mlirValueGetFirstUse(value); !mlirOpOperandIsNull(use);               \
         (use) = mlirOpOperandGetNextUse(use))

bool is_elementwise(MlirOperation op);
bool is_rounding(MlirOperation op);
bool is_exact(MlirOperation op);
bool is_approximate(MlirOperation op); /* it gives an f32 vector, and follows the math mode */
void put_constant_last(MlirOperation op);

bool is_f32_vector(MlirValue value);
enum type element_type(MlirValue value);
int lane_count(MlirValue value); /* 0 for a scalar */
bool has_vectors(MlirOperation op);
bool has_one_use(MlirValue value);
MlirOperation defined_by(MlirValue value, const char *name); /* null if by anything else */
MlirValue uniform_scalar(MlirValue value);                   /* what it broadcasts, or null */
bool constant_bits(MlirValue value, uint64_t *bits);         /* of a scalar or splat */
bool constant_integer(MlirValue value, int64_t *number);     /* likewise, read as signed */
bool constant_float(MlirValue value, float *number);         /* of an f32 scalar or splat */
uint32_t float_bits(float number);

MlirType shaped_like(const struct builder *b, MlirValue shape, enum type type);
MlirValue constant_like(const struct builder *b, MlirValue like, uint64_t bits);
MlirValue broadcast(const struct builder *b, MlirValue scalar, int lanes);
MlirValue unary(const struct builder *b, const char *name, MlirValue x);
MlirValue binary(const struct builder *b, const char *name, MlirValue x, MlirValue y);
MlirValue binary_with(const struct builder *b, const char *name, MlirValue x, uint64_t bits);
MlirValue compare(const struct builder *b, enum int_test test, MlirValue x, MlirValue y);
MlirValue compare_with(const struct builder *b, enum int_test test, MlirValue x, uint64_t bits);
MlirValue compare_floats(const struct builder *b, enum float_test test, MlirValue x, MlirValue y);
MlirValue choose(const struct builder *b, MlirValue condition, MlirValue yes, MlirValue no);
MlirValue cast(const struct builder *b, const char *name, MlirValue x, enum type type);
MlirValue as_float(const struct builder *b, MlirValue bits); /* f32 */
MlirValue invert(const struct builder *b, MlirValue x);
MlirValue as_bits(const struct builder *b, MlirValue x);
MlirValue resize(const struct builder *b, MlirValue x, enum type type, bool is_signed);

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
