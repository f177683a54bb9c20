/* The vector math of kernels-rt, by the op that each function computes. */
#ifndef TRIHEX_SELECT_FUNCTIONS_H
#define TRIHEX_SELECT_FUNCTIONS_H

#include "lowering/select/rewrite.h"

#define UNBOUNDED 1000

struct math_function {
    const char *op, *stem;
    int exponent; /* finite operands give results below 2 to this power, or it is UNBOUNDED */
};

/* Null unless `op` is an approximate function of f32 vectors. */
const struct math_function *math_function_of(MlirOperation op);

#endif
