/* Keeps a kernel's interface in its module, so that a printed stage can be read back:
 *
 *   module attributes {trihex.stage = "vector", trihex.name = "add", trihex.scratch_bytes = 256,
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

/* Lays out `compilation->interface` and copies it to `compilation->module`. `stage` is "linalg" or
 * "vector". */
void interface_write(struct compilation *compilation, const char *stage);
/* The reverse. */
bool interface_read(struct compilation *compilation);

/* Whether the module's trihex.stage is `stage`. */
bool module_is_at(const struct compilation *compilation, const char *stage);

#endif
