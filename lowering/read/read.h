/* Reads Triton IR of any version, pretty or generic, or a stage that trihex printed. */
#ifndef TRIHEX_READ_READ_H
#define TRIHEX_READ_READ_H

#include "lowering/support/compilation.h"

/* Sets `compilation->module`, or returns false once an error has been reported.
 *
 * TTIR becomes one verified func.func with structured control flow and no calls. A module with the
 * attribute `trihex.stage` is only parsed, and passes MLIR's verifier.
 *
 * Each op's location is its place in the input file, or fused[that place, the Python place]. Both
 * are plain file:line:column locations. */
bool read_module(struct compilation *compilation, const char *text, size_t length);

#endif
