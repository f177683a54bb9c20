/* The rules of the graph that MLIR's verifier does not know. */
#ifndef TRIHEX_LINALG_CHECK_H
#define TRIHEX_LINALG_CHECK_H

#include "lowering/graph/graph.h"

/* What is wrong with a node that is about to be made, as the end of a sentence about its op; or
 * NULL. */
const char *linalg_pattern_fault(const struct interface *interface, const struct node *pattern);

#endif
