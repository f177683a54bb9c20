/* LLVM 22 gives a hardware loop one iteration if its bounds are 2^31 or more apart, since it takes
 * their distance as signed (llvm-project issue 216765). */
#ifndef TRIHEX_LLVM_LOOP_COUNTS_H
#define TRIHEX_LLVM_LOOP_COUNTS_H

#include <llvm-c/Types.h>

/* Keeps each loop whose bounds may be so far apart from becoming a hardware loop. */
void hide_wide_loop_counts(LLVMModuleRef module);

#endif
