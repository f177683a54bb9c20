/* Joins generated code with the parts of kernels-rt that it uses. */
#ifndef TRIHEX_LLVM_LINK_RUNTIME_H
#define TRIHEX_LLVM_LINK_RUNTIME_H

#include "lowering/support/compilation.h"

/* Links in the bitcode that the module calls, and the grid launch, `trihex_run`, which becomes the
 * module's only global symbol. */
bool link_runtime(struct compilation *compilation);

#endif
