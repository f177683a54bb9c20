/* Turns canonical TTIR into the tile graph. */
#ifndef TRIHEX_TTIR_IMPORT_IMPORT_H
#define TRIHEX_TTIR_IMPORT_IMPORT_H

#include "lowering/graph/graph.h"

/* Sets `compilation->graph`, and leaves the module as it is. */
bool import_ttir(struct compilation *compilation);

#endif
