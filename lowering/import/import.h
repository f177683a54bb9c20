/* Turns canonical TTIR into the tile graph. */
#ifndef TRIHEX_IMPORT_H
#define TRIHEX_IMPORT_H

#include "lowering/graph/graph.h"

/* NULL once an error has been reported. */
struct graph *graph_from_ttir(struct compilation *compilation);

#endif
