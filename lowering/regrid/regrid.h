/* Block sizes are only the GPU's habit. These passes merge loops with their blocks and tile them
 * again, so that the vectoriser gets large, affine tiles without masks. */
#ifndef TRIHEX_REGRID_H
#define TRIHEX_REGRID_H

#include "lowering/graph/graph.h"

/* Rewrites the graph in place, and returns it. A pass that cannot prove its step declines. */
struct graph *optimise_graph(struct graph *graph);

#endif
