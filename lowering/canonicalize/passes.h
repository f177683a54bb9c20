/* The passes of canonicalize. Those that can fail return false once an error has been reported. */
#ifndef TRIHEX_CANONICALIZE_PASSES_H
#define TRIHEX_CANONICALIZE_PASSES_H

#include "lowering/read/ops.h"

/* Leaves signed scf.for, scf.while and scf.if, and no value of type index. */
bool lower_control(struct compilation *compilation);
/* Turns block pointers and descriptors into scalars, and their accesses into masked ones. */
bool lower_windows(struct compilation *compilation);
/* Turns libdevice calls into ops, or into calls of the runtime. */
bool lower_externs(struct compilation *compilation);
/* Writes the ops that are outside the core with those in it. */
bool expand_ops(struct compilation *compilation);
MlirValue expand_scaled_dot(const struct builder *b, MlirOperation op);
/* Turns a compare and select into a min or max. */
bool find_min_max(struct compilation *compilation);
/* Fills the interface, but for what analyse_mutation finds. */
bool read_arguments(struct compilation *compilation);

#endif
