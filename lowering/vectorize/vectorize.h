/* Turns the tile graph into loops over HVX registers, or over scalars where those do better. */
#ifndef TRIHEX_VECTORIZE_VECTORIZE_H
#define TRIHEX_VECTORIZE_VECTORIZE_H

#include "lowering/graph/graph.h"

/* Replaces the compilation's module by the one of docs/vector-stage.md, and sets the interface's
 * scratch size. */
void vectorize(struct graph *graph);

/* The bytes of scratch that `vectorize` would ask for. */
int64_t scratch_needed(struct graph *graph);

#endif
