/* Reads Triton IR of any version, pretty or generic, or a stage that trihex printed. */
#ifndef TRIHEX_TTIR_READ_READ_H
#define TRIHEX_TTIR_READ_READ_H

#include "lowering/support/ops.h"
#include "lowering/ttir/triton.h"

/* Sets the module from the source, and gives each argument of a function its `trihex.name`. Each
 * op's location is its place in the input file, or fused[that place, the Python place]. */
bool parse_module(struct compilation *compilation);

/* Checks all that MLIR does not. Leaves each tt op with only the attributes that trihex reads. */
bool verify_function(struct compilation *compilation, MlirOperation function);

/* Leaves the kernel alone in the module: verified, with structured control flow and no calls. */
bool link_kernel(struct compilation *compilation);

#endif
