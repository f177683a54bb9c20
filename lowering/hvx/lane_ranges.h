/* Bounds on the lanes of an integer vector, from a look at the few ops behind it. */
#ifndef TRIHEX_HVX_LANE_RANGES_H
#define TRIHEX_HVX_LANE_RANGES_H

#include "lowering/hvx/hvx_ops.h"
#include "lowering/support/ranges.h"

struct range lane_range(MlirValue value);
/* Of the op so named, before any wrapping. The operands must be within i32. */
struct range lane_binary_range(const char *op, struct range x, struct range y);
/* The `range` of `value` when its lanes are read as unsigned. */
struct range range_as_unsigned(struct range range, MlirValue value);

#endif
