/* Software pipelining of the innermost vector loops, on LLVM IR.
 *
 * LLVM's own pipeliner miscompiles, and is off. A loop that this one takes becomes one inline
 * assembly statement; any other is left to LLVM, which does not overlap its iterations. */
#ifndef TRIHEX_LLVM_PIPELINER_PIPELINER_H
#define TRIHEX_LLVM_PIPELINER_PIPELINER_H

#include "lowering/support/compilation.h"

#include <llvm-c/Types.h>

/* Folds the HVX intrinsics that give a constant or undo one another, which LLVM does not know. */
void simplify_intrinsics(LLVMModuleRef module);

/* The loops must be rotated, and their invariants hoisted. Leaves dead code behind. */
bool pipeline_loops(struct compilation *compilation);

#endif
