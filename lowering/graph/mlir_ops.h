/* Elementwise nodes as arith and math ops, and back. */
#ifndef TRIHEX_GRAPH_MLIR_OPS_H
#define TRIHEX_GRAPH_MLIR_OPS_H

#include "lowering/graph/graph.h"
#include "lowering/support/ir.h"

/* On scalars or vectors. An OP_ASSUME gives its operand. */
MlirValue elementwise_to_mlir(const struct builder *builder, const struct node *node,
                              MlirType result, struct values operands);

/* Sets op, type, value, text and is_ieee of `pattern` from an op that the above makes, on scalars
 * or tensors; for arith.mului_extended, as its high result. False for any other op. */
bool elementwise_from_mlir(struct graph *graph, MlirOperation op, struct node *pattern);

#endif
