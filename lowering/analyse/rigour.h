/* Finds the float arithmetic that must be exact in every math mode. */
#ifndef TRIHEX_ANALYSE_RIGOUR_H
#define TRIHEX_ANALYSE_RIGOUR_H

#include "lowering/graph/graph.h"

/* RIGOUR_WHOLE goes to arithmetic on floats known to hold integers whose result is compared, cast
 * to an integer or used in an address; RIGOUR_EXACT to all other arithmetic behind an address. */
void mark_rigour(struct graph *graph);

#endif
