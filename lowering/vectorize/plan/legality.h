/* What HVX can do with a node. The answers decide what is correct, so none may read a cost. */
#ifndef TRIHEX_VECTORIZE_PLAN_LEGALITY_H
#define TRIHEX_VECTORIZE_PLAN_LEGALITY_H

#include "lowering/graph/flow.h"

enum { MAX_SHUFFLED_STRIDE = 16 }; /* in elements: the most that hvx.load_within takes */

static inline bool is_unit_stride(const struct node *stride, enum type type)
{
    return stride && node_equals(stride, type_bytes(type));
}

/* Whether a load of this stride, which may be NULL, is a few vector loads and shuffles. */
static inline bool is_shuffled(const struct node *stride, enum type type)
{
    int64_t size = type_bytes(type);
    return stride && stride->op == OP_CONSTANT && stride->value > 0 && stride->value % size == 0 &&
           stride->value <= MAX_SHUFFLED_STRIDE * size;
}

static inline bool is_float_add_or_mul(const struct node *node)
{
    return node->op == OP_FADD || node->op == OP_FSUB || node->op == OP_FMUL;
}

/* Whether an op needs HVX's float instructions, and is not just bit moves and integer compares. */
static inline bool is_f32_arithmetic(const struct node *node)
{
    if (node->op != OP_MATH)
        return node->type == TYPE_F32 && (is_float_add_or_mul(node) || node->op == OP_FDIV);
    enum math_kind kind = math_function_named(node->text)->kind;
    return node->type == TYPE_F32 && (kind == MATH_IN_QFLOAT || kind == MATH_ROUNDS);
}

/* Whether HVX computes an op in qfloat, which has no infinity or NaN and rounds in its own way. */
static inline bool is_qfloat_arithmetic(const struct node *node)
{
    return is_f32_arithmetic(node) && !node->is_ieee;
}

#endif
