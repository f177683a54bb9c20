/* What the writer and the reader of the linalg stage must agree on. */
#ifndef TRIHEX_LINALG_FORMS_H
#define TRIHEX_LINALG_FORMS_H

#include "lowering/graph/graph.h"
#include "lowering/support/ir.h"

bool axis_is_full(const struct axis *axis);
int axis_position(struct axes axes, const struct axis *axis);
/* `first`, then `last`: the loops of a contraction, which need not be in order. */
struct axes contraction_loops(struct graph *graph, struct axes first, struct axis *last);

MlirAttribute axes_attribute(MlirContext context, struct axes axes);
/* A tensor whose encoding names its axes; of rank 0 if there are none. */
MlirType tile_tensor_type(MlirContext context, enum type type, struct axes axes);
/* The indexing map of a tensor over `axes` within `loops`. */
MlirAttribute projection_map(MlirContext context, struct axes loops, struct axes axes);
MlirAttribute parallel_iterators(MlirContext context, int count);

#endif
