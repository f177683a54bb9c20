/* Keeps a kernel's interface in its module, so that a printed stage can be read back:
 *
 *   module attributes {trihex.name = "add", trihex.scratch_bytes = 256,
 *       trihex.serial, trihex.arguments = [
 *           {name = "x", type = f32, pointer, read, written, divisibility = 16},
 *           {name = "n", type = i32}]}
 *
 * An attribute that is left out means false, no scratch, no arguments or no divisibility. */
#ifndef TRIHEX_SUPPORT_INTERFACE_H
#define TRIHEX_SUPPORT_INTERFACE_H

#include "lowering/support/compilation.h"

/* Sets each argument's `offset`, and `argument_bytes`. */
void interface_lay_out(struct interface *interface);

void interface_write(struct compilation *compilation, MlirOperation module);
/* The reverse. */
bool interface_read(struct compilation *compilation);

/* The hints that a dictionary of attributes gives, each under `prefix` and its name. */
unsigned hints_in(MlirAttribute dictionary, const char *prefix);

#endif
