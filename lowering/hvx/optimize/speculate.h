/* Speculation: which ops of a region may run without fix-ups, given which guards. */
#ifndef TRIHEX_HVX_OPTIMIZE_SPECULATE_H
#define TRIHEX_HVX_OPTIMIZE_SPECULATE_H

#include "lowering/hvx/hvx.h"

enum guard_kind {
    GUARD_MAGNITUDE, /* below the limit; for an f16, finite */
    GUARD_UPPER,     /* not NaN, and below the limit if positive */
    GUARD_TERMS,     /* it is an IEEE sum, whose larger term is of a moderate size or zero */
};

struct guard {
    MlirValue value;
    enum guard_kind kind;
    bool is_result; /* of arithmetic, which may have gone wrong in lanes that nothing uses */
};

struct op_flag {
    MlirOperation op;
    const char *flag;
};

struct speculation {
    int limit; /* guarded values stay below 2 to this odd power */
    GArray *guards;
    GArray *flags;
};

/* Changes nothing. The caller frees the arrays. */
struct speculation plan_speculation(struct compilation *compilation, MlirBlock body, int limit);

#endif
