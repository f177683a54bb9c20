/* Lowers TTIR, or the linalg that trihex printed, to an LLVM module for Hexagon. */
#ifndef TRIHEX_LOWERING_H
#define TRIHEX_LOWERING_H

#include "lowering/support/compilation.h"

#include <llvm-c/Types.h>

enum stage { STAGE_TTIR, STAGE_LINALG, STAGE_VECTOR, STAGE_LLVM };

/* Runs the pipeline up to and including `last`, leaving the result in `compilation->module`.
 * `text` may be any stage's printed output. Returns false once an error has been reported. */
bool lower(struct compilation *compilation, const char *text, size_t length, enum stage last);

/* The module that STAGE_LLVM left. It defines `trihex_row` and calls into kernels-rt; the caller
 * owns it. Ends the compilation's use of MLIR. Returns NULL once an error has been reported. */
LLVMModuleRef lower_to_llvm(struct compilation *compilation, LLVMContextRef context);

#endif
