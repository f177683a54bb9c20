/* A small layer over MLIR's C API for making and reading ops. */
#ifndef TRIHEX_SUPPORT_IR_H
#define TRIHEX_SUPPORT_IR_H

#include "lowering/target/types.h"

#include <mlir-c/BuiltinAttributes.h>
#include <mlir-c/BuiltinTypes.h>
#include <stdint.h>

/* Where new ops go: before `before`, or at the end of `block` when that is null. */
struct builder {
    MlirContext context;
    MlirBlock block;
    MlirOperation before;
    MlirLocation location;
};

struct values {
    int count;
    const MlirValue *at;
};
struct types {
    int count;
    const MlirType *at;
};
struct attributes {
    int count;
    const struct attribute {
        const char *name;
        MlirAttribute value; /* left out if null */
    } *at;
};
struct bodies {
    int count;
    const MlirBlock *at; /* a region each; a null block makes an empty region */
};

#define LIST(element, ...)                                                                         \
    {                                                                                              \
        (int)(sizeof((element[]){__VA_ARGS__}) / sizeof(element)), (element[])                     \
        {                                                                                          \
            __VA_ARGS__                                                                            \
        }                                                                                          \
    }
#define VALUES(...) ((struct values)LIST(MlirValue, __VA_ARGS__))
#define TYPES(...) ((struct types)LIST(MlirType, __VA_ARGS__))
#define ATTRIBUTES(...) ((struct attributes)LIST(struct attribute, __VA_ARGS__))
#define BODIES(...) ((struct bodies)LIST(MlirBlock, __VA_ARGS__))

struct op_parts {
    struct values operands;
    struct types results;
    struct attributes attributes;
    struct bodies bodies;
};

MlirOperation ir_create(const struct builder *builder, const char *name, struct op_parts parts);
/* IR_OP(b, "scf.yield", .operands = VALUES(sum)) */
#define IR_OP(builder, name, ...) ir_create(builder, name, (struct op_parts){__VA_ARGS__})
/* An op with one result and nothing but operands. */
MlirValue ir_value(const struct builder *builder, const char *name, MlirType type,
                   struct values operands);
/* A scalar or splat constant of any element type, from its bits. */
MlirValue ir_constant(const struct builder *builder, MlirType type, uint64_t bits);
MlirValue ir_i32(const struct builder *builder, int64_t value);

struct builder ir_before(MlirOperation op); /* at op's location */
struct builder ir_inside(const struct builder *outer, MlirBlock block);
MlirBlock ir_block(const struct builder *builder, struct types arguments);

MlirType ir_scalar_type(const struct builder *builder, enum type type);
MlirType ir_vector_type(const struct builder *builder, enum type type, int lanes);
MlirType ir_pointer_type(const struct builder *builder); /* !llvm.ptr */
MlirAttribute ir_int_attribute(const struct builder *builder, enum type type, int64_t value);
MlirAttribute ir_text_attribute(const struct builder *builder, const char *text);
MlirAttribute ir_flag_attribute(const struct builder *builder, bool is_set); /* unit, or null */

bool ir_is(MlirOperation op, const char *name); /* false for a null op */
MlirStringRef ir_name(MlirOperation op);
MlirValue ir_operand(MlirOperation op, int index);
MlirValue ir_result(MlirOperation op, int index);
MlirBlock ir_body(MlirOperation op, int region);
MlirOperation ir_definition(MlirValue value); /* null for a block argument */
MlirAttribute ir_attribute(MlirOperation op, const char *name);
bool ir_has(MlirOperation op, const char *name);
int64_t ir_int(MlirOperation op, const char *name, int64_t absent);
/* The bits are zero-extended. */
bool ir_constant_bits(MlirValue value, uint64_t *bits);   /* of a scalar or splat arith.constant */
void ir_replace(MlirOperation op, struct values results); /* and erase it */

/* An MlirStringCallback that appends to a GString. */
void ir_append_text(MlirStringRef piece, void *string);

/* The body may erase `op`. */
#define EACH_OP(op, block)                                                                         \
    for (MlirOperation op = mlirBlockGetFirstOperation(block), op##_next;                          \
         (op).ptr && (op##_next = mlirOperationGetNextInBlock(op), true); (op) = op##_next)

#endif
