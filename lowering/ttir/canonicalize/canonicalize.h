/* Reduces the TTIR that the reader gives to a small core, whose types and shapes can be trusted.
 *
 * The module holds one func.func with one block and no results. Each argument has the attribute
 * `trihex.name`, and perhaps `tt.divisibility`. A value is a scalar, or a static tensor of rank 1
 * or more, of an `enum type` or of `!tt.ptr<T>` with T an `enum type` (see triton.h).
 *
 *   scf    for (signed, any integer type), while, if (its else may be empty), yield, condition
 *   arith  all but index casts, ceildiv, floordiv and the extended ops; no flags. A constant may be
 *          a dense tensor that is no splat. A select may have a scalar condition, or pick pointers.
 *   math   all but clampf, sincos, fpowi, ipowi, isnan, isinf, isfinite and isnormal
 *   tt     unregistered, with exactly these attributes:
 *     get_program_id, get_num_programs {axis}      make_range {start, end}
 *     splat, broadcast, reshape, join, split       expand_dims {axis}      trans {order}
 *     cat (along axis 0)                           gather (source, indices) {axis}
 *     addptr, int_to_ptr, ptr_to_int               bitcast (of pointers only)
 *     load (pointer[, mask[, other]]) {isVolatile} store (pointer, value[, mask])
 *     atomic_rmw (pointer, value[, mask]) {atomic_rmw_op[, scope]}
 *     atomic_cas (pointer, old, new) {scope}
 *     dot (a, b, c), of rank 2 or 3; a and b have one element type, which c's may be wider than
 *     reduce {axis}, scan {axis, reverse}, map_elementwise {pack = 1}: one block of scalars that
 *         ends in tt.NAME.return, and may hold scf ops and use outer values
 *     extern_elementwise {symbol}: a C function of libm or kernels-rt, on f32, f64 and i32
 *     precise_sqrt, precise_divf, mulhiui
 *     fp_to_fp {rounding}: to or from 8 bits, or narrowing toward zero (rounding = 0; 1 is nearest)
 *     assert {message}                             print {prefix, hex, isSigned} */
#ifndef TRIHEX_TTIR_CANONICALIZE_CANONICALIZE_H
#define TRIHEX_TTIR_CANONICALIZE_CANONICALIZE_H

#include "lowering/support/ops.h"
#include "lowering/ttir/triton.h"

/* The passes, which pipeline.c describes. Each returns false once an error has been reported. */
bool drop_hints(struct compilation *compilation);
bool lower_control(struct compilation *compilation);
bool lower_block_pointers(struct compilation *compilation);
bool read_arguments(struct compilation *compilation);
bool lower_externs(struct compilation *compilation);
bool expand_ops(struct compilation *compilation);
bool remove_dead_ops(struct compilation *compilation);
bool canonicalize_min_max(struct compilation *compilation);
bool form_butterflies(struct compilation *compilation);
bool settle_locations(struct compilation *compilation);
bool find_argument_effects(struct compilation *compilation);

MlirValue expand_scaled_dot(const struct builder *b, MlirOperation op);

#endif
