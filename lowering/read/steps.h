/* The steps of read_module. Each returns false once an error has been reported. */
#ifndef TRIHEX_READ_STEPS_H
#define TRIHEX_READ_STEPS_H

#include "lowering/read/ops.h"

/* Sets the module and its locations, and gives each argument of a function its `trihex.name`. */
bool parse_module(struct compilation *compilation, const char *text, size_t length);

/* Checks all that MLIR does not. Leaves each tt op with only the attributes that trihex reads. */
bool verify_function(struct compilation *compilation, MlirOperation function);

/* Picks the kernel, verifies it and all that it calls, and leaves it alone in the module. */
bool link_kernel(struct compilation *compilation);

#endif
