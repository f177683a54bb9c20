/* Keeps code generation linear in the size of a large kernel. */
#ifndef TRIHEX_EFFORT_H
#define TRIHEX_EFFORT_H

#include "lowering/support/compilation.h"

#include <llvm-c/Types.h>

/* Leaves as calls the runtime's routines that would swell the kernel most, if they add too much. */
void limit_inlining(struct compilation *compilation, LLVMModuleRef module);

/* Sets LLVM's options, which are global, for the module that is to be emitted next. */
void limit_effort(LLVMModuleRef module);

#endif
