/* LLVM's settings for Hexagon: the target, the module, its passes and the back end. */
#ifndef TRIHEX_LLVM_CODEGEN_H
#define TRIHEX_LLVM_CODEGEN_H

#include "lowering/support/compilation.h"

#include <llvm-c/Core.h>

#define HEXAGON_TRIPLE "hexagon-unknown-none-elf"

#define EACH_FUNCTION(function, module)                                                            \
    for (LLVMValueRef function = LLVMGetFirstFunction(module); function;                           \
         (function) = LLVMGetNextFunction(function))

#define EACH_INSTRUCTION_OF(at, function)                                                          \
    for (LLVMBasicBlockRef block = LLVMGetFirstBasicBlock(function); block;                        \
         block = LLVMGetNextBasicBlock(block))                                                     \
        for (LLVMValueRef at = LLVMGetFirstInstruction(block); at;                                 \
             (at) = LLVMGetNextInstruction(at))

/* Each sets `compilation->llvm`: from the MLIR module, which it frees, or from the source. */
bool translate_to_llvm(struct compilation *compilation);
bool parse_llvm(struct compilation *compilation);

bool verify_llvm(struct compilation *compilation);
bool run_llvm_passes(struct compilation *compilation, const char *pipeline);
/* Converts each extended qfloat that the IR would move. */
bool convert_moved_qfloats(struct compilation *compilation);
/* Makes the module safe first, if LLVM would ruin an extended qfloat in it. */
GBytes *generate_code(struct compilation *compilation, LLVMCodeGenFileType type); /* or NULL */

#endif
