/* Speculation: which ops of a region may run unrepaired, given which watches. */
#ifndef TRIHEX_HVX_OPTIMIZE_SPECULATE_H
#define TRIHEX_HVX_OPTIMIZE_SPECULATE_H

#include "lowering/hvx/hvx.h"

enum watch_kind {
    WATCH_MAGNITUDE, /* below the limit; for an f16, finite */
    WATCH_UPPER,     /* not NaN, and below the limit if positive */
    WATCH_TERMS,     /* it is an IEEE sum, whose larger term is of a moderate size or zero */
};

struct watch {
    MlirValue value;
    enum watch_kind kind;
    bool is_result; /* of arithmetic, which may have gone wrong in lanes that nothing uses */
};

struct mark {
    MlirOperation op;
    const char *flag;
};

struct speculation {
    int limit; /* watched values stay below 2 to this odd power */
    GArray *watches;
    GArray *marks;
};

/* Changes nothing. The caller frees the arrays. */
struct speculation plan_speculation(struct compilation *compilation, MlirBlock body, int limit);

#endif
