/* Prints the IR between two passes, and reads it back. Past TTIR, the module's attributes hold the
 * interface, and say where it stands:
 *
 *   trihex.version = "0.1.0+5d41402a"     who printed it; "any" in a module written by hand
 *   trihex.stage = "linalg"
 *   trihex.after = "coalesce-grid"        left out where --emit would stop
 *   trihex.block, trihex.multiple         the struct grid_state, if there is one */
#ifndef TRIHEX_PRINTED_IR_H
#define TRIHEX_PRINTED_IR_H

#include "lowering/pipeline.h"

/* Neither changes what the later passes make. */
bool print_ir(struct compilation *compilation, const struct pass *after, GString *text);
bool verify_ir(struct compilation *compilation);

/* If the module is printed IR, reads its interface and the last pass that it has been through. */
bool read_position(struct compilation *compilation, const struct pass **after);
/* Sets `compilation->graph` from the linalg module, for `pass` to work on. */
bool load_graph(struct compilation *compilation, const struct pass *pass);

#endif
