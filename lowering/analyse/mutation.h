/* Which pointer arguments a kernel reads, and which it writes. */
#ifndef TRIHEX_ANALYSE_MUTATION_H
#define TRIHEX_ANALYSE_MUTATION_H

#include "lowering/support/compilation.h"

/* Works on canonical TTIR. Sets `is_read`, `is_written` and `is_serial` in the interface, and
 * reports them. It may mark an argument that no run touches, but never misses one. */
void analyse_mutation(struct compilation *compilation);

#endif
