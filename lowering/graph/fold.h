/* The rules behind graph_pure. Each gives a simpler node equal to `pattern`, or NULL.
 *
 * Index math (integers that are not tile data) has one canonical form, so that equal addresses are
 * one node. Tile data keeps the shape it was written in, which shares more and multiplies less. */
#ifndef TRIHEX_GRAPH_FOLD_H
#define TRIHEX_GRAPH_FOLD_H

#include "lowering/graph/affine.h"
#include "lowering/support/ranges.h"

/* evaluate.c: for an elementwise op whose operands are all constants. */
struct node *fold_constants(struct graph *graph, const struct node *pattern);
/* The value of a float constant of 16 bits or more, and the f32 or f64 constant nearest a value. */
bool float_value(const struct node *node, double *value);
struct node *float_constant(struct graph *graph, enum type type, double value);

/* reals.c: the range of a float once cast to an integer; wider than any type if it is unknown. */
struct range truncated_range(const struct node *value);

/* sums.c: for OP_ADD, OP_SUB, OP_MUL and OP_SHL. */
struct node *fold_sum(struct graph *graph, const struct node *pattern);
struct node *affine_value(struct graph *graph, enum type type, struct affine form);
/* The range of the sum without wrapping. If that fits the type, it is the value's range. */
struct range affine_range(struct affine form);
bool range_fits(struct range range, enum type type);

/* quotients.c: for divisions, remainders, right shifts and OP_AND. */
struct node *fold_division(struct graph *graph, const struct node *pattern);
/* The constant by which `node` is an unsigned quotient or remainder of its first operand, or 0.
 * Shifts and masks count, as that is how powers of two are written. */
int64_t quotient_divisor(const struct node *node);
int64_t remainder_divisor(const struct node *node);
struct node *graph_quotient(struct graph *graph, struct node *dividend, int64_t divisor);
struct node *graph_remainder(struct graph *graph, struct node *dividend, int64_t divisor);
int64_t greatest_common_divisor(int64_t a, int64_t b);

/* widths.c */
struct node *fold_integer_cast(struct graph *graph, const struct node *pattern);
struct node *fold_to_word(struct graph *graph, const struct node *pattern); /* i64 ops as i32 */

/* conditions.c */
struct node *fold_compare(struct graph *graph, const struct node *pattern);
struct node *fold_select(struct graph *graph, const struct node *pattern);
struct node *fold_min_max(struct graph *graph, const struct node *pattern);
struct node *fold_bitwise(struct graph *graph, const struct node *pattern);
enum int_predicate predicate_mirrored(enum int_predicate predicate); /* for swapped operands */

#endif
