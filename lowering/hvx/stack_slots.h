/* Makes stack slots, and the plain loads, stores and pointer offsets that reach them. */
#ifndef TRIHEX_HVX_STACK_SLOTS_H
#define TRIHEX_HVX_STACK_SLOTS_H

#include "lowering/hvx/hvx_ops.h"

/* The function's one buffer for moving lanes between vector and scalar code, grown to hold `bytes`.
 * `stack_sink` is a line before it, where the accesses of dead lanes go. */
MlirValue stack_buffer(const struct builder *b, int bytes);
MlirValue stack_sink(const struct builder *b);
/* Whole lines on the stack of the function that `b` is in. */
MlirValue stack_slot(const struct builder *b, int bytes);
MlirValue load_slot(const struct builder *b, MlirValue slot, MlirType vector);
void store_slot(const struct builder *b, MlirValue slot, MlirValue vector);
MlirValue load_from(const struct builder *b, MlirType type, MlirValue pointer, int alignment);
MlirOperation store_to(const struct builder *b, MlirValue value, MlirValue pointer, int alignment);
MlirValue offset_by(const struct builder *b, MlirValue pointer, MlirValue bytes);

#endif
