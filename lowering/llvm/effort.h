/* Keeps code generation linear in the size of a large kernel. */
#ifndef TRIHEX_LLVM_EFFORT_H
#define TRIHEX_LLVM_EFFORT_H

#include "lowering/support/compilation.h"

#include <llvm-c/Types.h>

/* Inlines the runtime's routines, but for those that would swell the kernel too much. */
bool inline_runtime(struct compilation *compilation);

/* Sets LLVM's options, which are global, for the module that is to be emitted next. */
void limit_effort(LLVMModuleRef module);

#endif
