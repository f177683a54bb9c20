/* The sizes past which a compile would take more memory than docs/limits.md allows, and so gives
 * up, to be run again with thrift. They are counts, so that the output is the same on any host. */
#ifndef TRIHEX_SUPPORT_BUDGET_H
#define TRIHEX_SUPPORT_BUDGET_H

#include "lowering/support/compilation.h"
#include "lowering/support/ir.h"

enum budget {
    BUDGET_NODES = 16000,        /* as imported; regrid makes some 15 copies of them */
    BUDGET_OPS = 250000,         /* made by one step, whether or not they last */
    BUDGET_INSTRUCTIONS = 60000, /* in a function that LLVM is to optimise */
};

/* Once this is true the compile has given up, and passes may stop wherever they are. */
static inline bool exceeds_budget(struct compilation *compilation, int64_t size, enum budget budget)
{
    return compilation->gave_up |= compilation->has_budget && size > budget;
}

static inline bool is_over_budget(struct compilation *compilation)
{
    return exceeds_budget(compilation, ir_ops_made() - compilation->ops_before_step, BUDGET_OPS);
}

#endif
