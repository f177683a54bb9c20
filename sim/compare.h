/* Judges a launch by its case's right answers. */
#ifndef TRIHEX_SIM_COMPARE_H
#define TRIHEX_SIM_COMPARE_H

#include "sim/launch.h"

/* Appends a line to `failures` for each way in which the outcome is wrong. */
void compare_outcome(const struct test_case *test, const struct outcome *outcome,
                     GString *failures);

#endif
