/* Ways to look at and rework a module, shared by all passes over MLIR. */
#ifndef TRIHEX_SUPPORT_OPS_H
#define TRIHEX_SUPPORT_OPS_H

#include "lowering/support/arith.h"
#include "lowering/support/compilation.h"

/* `root` and all the ops in it, as MlirOperation pointers. Post-order lets a pass replace each. */
GPtrArray *ops_within(MlirOperation root, MlirWalkOrder order);
static inline MlirOperation op_at(const GPtrArray *ops, guint index)
{
    return (MlirOperation){ops->pdata[index]};
}

const char *op_name(MlirOperation op);
static inline int operand_count(MlirOperation op)
{
    return (int)mlirOperationGetNumOperands(op);
}
static inline int result_count(MlirOperation op)
{
    return (int)mlirOperationGetNumResults(op);
}
static inline MlirType operand_type(MlirOperation op, int index)
{
    return mlirValueGetType(ir_operand(op, index));
}
static inline MlirType result_type(MlirOperation op, int index)
{
    return mlirValueGetType(ir_result(op, index));
}
static inline bool is_unused(MlirValue value)
{
    return mlirOpOperandIsNull(mlirValueGetFirstUse(value));
}

bool has_one_use(MlirValue value);
MlirOperation defined_by(MlirValue value, const char *name); /* null if by anything else */
bool is_any(MlirOperation op, const char *const *names);
#define IS_ANY(op, ...) is_any(op, (const char *const[]){__VA_ARGS__, NULL})
void set_flag(MlirOperation op, const char *name);
const char *attribute_text(MlirOperation op, const char *attribute);

#define EACH_USE(use, value)                                                                       \
    for (MlirOpOperand use = mlirValueGetFirstUse(value); !mlirOpOperandIsNull(use);               \
         (use) = mlirOpOperandGetNextUse(use))

/* These last as long as the compilation. */
struct values operands_of(struct compilation *compilation, MlirOperation op);
struct values results_of(struct compilation *compilation, MlirOperation op);
struct types types_of(struct compilation *compilation, struct values values);
const char *text_of(struct compilation *compilation, MlirOperation op, const char *attribute);
const char *type_text(struct compilation *compilation, MlirType type);

/* MLIR's terminators exclude unregistered ops. Null if the block is empty. */
MlirOperation last_op(MlirBlock block);
void set_attribute(MlirOperation op, const char *name, MlirAttribute value);
/* Makes an op of the same name before `op`, and moves the regions into it. */
MlirOperation remake_op(MlirOperation op, struct op_parts parts);

MlirOperation kernel_of(const struct compilation *compilation); /* the only function */

/* Runs MLIR's folds and simplifications, but for those that change a float's rounding. */
bool simplify_module(struct compilation *compilation);

#endif
