/* LLVM 22 turns `a < b ? b : a` on floats into sfmax, and its mirror into sfmin. Those return the
 * operand that is not NaN, where the select returns `a`. No option avoids it. */
#ifndef TRIHEX_LLVM_FLOAT_SELECTS_H
#define TRIHEX_LLVM_FLOAT_SELECTS_H

#include <llvm-c/Types.h>
#include <stdbool.h>

/* Makes each such select choose between integers. Returns whether there was one. */
bool select_floats_as_bits(LLVMModuleRef module);

#endif
