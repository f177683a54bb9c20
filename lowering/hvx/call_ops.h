/* Makes calls of LLVM intrinsics and of runtime functions. */
#ifndef TRIHEX_HVX_CALL_OPS_H
#define TRIHEX_HVX_CALL_OPS_H

#include "lowering/support/ops.h"

/* `result` is null for an intrinsic that gives nothing. */
MlirValue call_intrinsic(const struct builder *b, const char *name, MlirType result,
                         struct values operands);
bool is_declared(MlirModule module, MlirAttribute name);
/* Defines it too, unless `body` is null. */
void declare_function(struct compilation *compilation, const struct builder *b, const char *name,
                      MlirType result, struct values operands, MlirBlock body);
/* Declares the function if the module has not yet. */
MlirValue call_function(struct compilation *compilation, const struct builder *b, const char *name,
                        MlirType result, struct values operands);

#endif
