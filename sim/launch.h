/* Launches a case's kernel under the simulator, and catches its faults. */
#ifndef TRIHEX_SIM_LAUNCH_H
#define TRIHEX_SIM_LAUNCH_H

#include "sim/case.h"
#include "sim/simulator.h"

struct launch {
    const struct test_case *test; /* bound */
    const struct simulator *simulator;
    const char *program; /* the kernel linked with guest/harness.c */
    int argument_bytes;
    int64_t scratch_bytes;
    int threads;
    bool misalign;    /* buffers get only the alignment that their arguments promise */
    bool guard_start; /* an unmapped page precedes a buffer's first line, not follows its last */
    bool is_silent;   /* tt.print is dropped; otherwise it goes to standard error */
};

struct outcome {
    GPtrArray *buffers;    /* GBytes by argument, or NULL where it has no buffer of its own */
    char *failed_assert;   /* its message, or NULL */
    struct counts *counts; /* NULL if the simulator has no plugin */
    int64_t stack_bytes;
};

/* A failed assert is an outcome. A stray access, a runaway and any other status are errors. */
bool launch_case(const struct launch *launch, struct outcome *outcome, GError **error);
void outcome_clear(struct outcome *outcome);

#endif
