/* Bounds on the lanes of an integer vector, from a look at the few ops behind it. */
#ifndef TRIHEX_SELECT_RANGES_H
#define TRIHEX_SELECT_RANGES_H

#include "lowering/select/rewrite.h"

struct range {
    int64_t least, most; /* read as signed */
};

struct range range_of(MlirValue value);
/* Of the op so named, before any wrapping. The operands must be within i32. */
struct range binary_range(const char *op, struct range x, struct range y);
struct range signed_range(int bits);
struct range unsigned_range(int bits); /* below 64 */
bool range_within(struct range inner, struct range outer);

#endif
