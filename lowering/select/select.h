/* From the vector stage to LLVM-dialect MLIR with HVX intrinsics. */
#ifndef TRIHEX_SELECT_H
#define TRIHEX_SELECT_H

#include "lowering/support/compilation.h"

bool select_hvx(struct compilation *compilation);

#endif
