/* Applies a visitor or a rewrite rule to every op of a function. */
#ifndef TRIHEX_HVX_OP_REWRITER_H
#define TRIHEX_HVX_OP_REWRITER_H

#include "lowering/hvx/vector_ops.h"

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

#endif
