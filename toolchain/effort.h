/* Keeps code generation linear in the size of a large kernel. */
#ifndef TRIHEX_EFFORT_H
#define TRIHEX_EFFORT_H

#include <llvm-c/Types.h>

/* Sets LLVM's options, which are global, for the module that is to be emitted next. */
void limit_effort(LLVMModuleRef module);

#endif
