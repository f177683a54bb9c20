/* PtrAnalysis: how an address, or any other value, changes along one axis.
 *
 * A value v is piecewise affine along the axis if the axis splits into segments, within each of
 * which
 *
 *     v(first + k) = v(first) + k * stride        (wrapping as v's type does)
 *
 * where `first` is the segment's first position. An iota has the stride 1, and a value without the
 * axis 0. Sums, and products with a value of stride 0, follow by linearity. A quotient, remainder,
 * comparison or extension of an affine value is affine until it jumps. Such a node is a breakpoint,
 * and has an expression for the distance to its next jump. For the iota i and f32 elements:
 *
 *     address = base + 4 * (i / 6 * 100 + i % 6)      stride 4, with breakpoints i / 6 and i % 6
 *     distance = 5 - i % 6
 *
 *     i            0   1   2   3   4   5 |   6   7 ...
 *     offset       0   4   8  12  16  20 | 400 404 ...
 *
 * A segment that starts at i = 2 has distance 3, so it holds positions 2 to 5. A loop that is split
 * into segments sees only plain strides, and masks that are all true or all false.
 *
 * A breakpoint requires that one operand has a constant stride and any other the stride 0; a stride
 * itself may be known only at run time. Other axes never enter the proof. */
#ifndef TRIHEX_ANALYSIS_PTR_ANALYSIS_H
#define TRIHEX_ANALYSIS_PTR_ANALYSIS_H

#include "lowering/graph/graph.h"

/* A node whose jumps end segments. */
struct breakpoint {
    struct node *node;
    /* An unsigned i32. At a segment's first position: how many positions follow before the jump. */
    struct node *distance;
    int64_t period;    /* the usual distance between jumps; 0 if they do not recur */
    int alignment_log; /* jumps fall on multiples of 2 to this power */
};

/* Which breakpoints the caller accepts. A value that needs another has no stride. */
struct breakpoint_policy {
    int64_t min_period;       /* shorter segments are not worth making */
    const struct axis *inner; /* a loop inside the segments; no breakpoint may depend on it */
    const GPtrArray *only;    /* if set, no breakpoints but these */
};

struct ptr_analysis;

struct ptr_analysis *ptr_analysis_create(struct graph *graph, struct axis *axis,
                                         struct breakpoint_policy policy);
void ptr_analysis_destroy(struct ptr_analysis *strides);
const struct axis *stride_axis(const struct ptr_analysis *strides);
struct graph *stride_graph(const struct ptr_analysis *strides);

/* What `value` gains per position within a segment, or NULL if that is not one amount. A value that
 * stays the same has the stride zero, whatever its type. */
struct node *stride_of(struct ptr_analysis *strides, struct node *value);
bool stride_is_zero(struct ptr_analysis *strides, struct node *value);

/* Adds to `points` the breakpoints that the stride of `value` rests on, if it has one. */
void stride_breakpoints(struct ptr_analysis *strides, struct node *value, GPtrArray *points);

/* A mask that is true over one interval of a segment: where `uniform` holds, at the segment's
 * positions [first, end). `varying` is the part of the mask that those two bounds replace. */
struct interval_mask {
    struct node *uniform, *varying, *first, *end;
};
/* False if the mask is not known to be of that form. */
bool stride_interval(struct ptr_analysis *strides, struct node *mask,
                     struct interval_mask *interval);

/* The stride that holds over the entire axis, with no breakpoint; or NULL. */
struct node *stride_throughout(struct graph *graph, struct node *value, struct axis *axis);

/* The stride of an address in bytes, in words for people. */
const char *stride_describe(struct ptr_analysis *strides, struct node *address);

#endif
