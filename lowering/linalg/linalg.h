/* The tile graph as a module of linalg on tensors, and back. docs/linalg-stage.md has the form. */
#ifndef TRIHEX_LINALG_LINALG_H
#define TRIHEX_LINALG_LINALG_H

#include "lowering/graph/graph.h"

MlirModule graph_to_linalg(struct graph *graph);
void convert_to_linalg(struct graph *graph); /* the pass: that module replaces the graph */

/* From the module and the compilation's interface alone; NULL after a located error. */
struct graph *graph_from_linalg(struct compilation *compilation, MlirModule module);

#endif
