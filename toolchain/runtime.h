/* Joins generated code with the parts of kernels-rt that it uses. */
#ifndef TRIHEX_RUNTIME_H
#define TRIHEX_RUNTIME_H

#include "lowering/support/compilation.h"

#include <llvm-c/Core.h>

#define EACH_FUNCTION(function, module)                                                            \
    for (LLVMValueRef function = LLVMGetFirstFunction(module); function;                           \
         (function) = LLVMGetNextFunction(function))

/* Links in the bitcode that the module calls, and the grid launch, which becomes the module's only
 * global symbol, under the name `run`. */
bool link_runtime_bitcode(struct compilation *compilation, LLVMModuleRef module, const char *run);

/* A copy of `object` that holds, as local symbols, the library routines that it calls. */
GBytes *link_runtime_libraries(GBytes *object, int arch, const char *run, GError **error);

#endif
