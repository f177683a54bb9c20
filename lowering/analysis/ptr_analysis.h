/* PtrAnalysis: how a value changes from one position of an axis to the next.
 *
 * A quotient, a remainder or a comparison of an affine value is itself affine between the places
 * where it jumps. A loop that is cut at those places into runs therefore sees plain strides and
 * masks that are all true or all false. Other axes never enter the proof, whatever their strides.
 */
#ifndef TRIHEX_ANALYSIS_PTR_ANALYSIS_H
#define TRIHEX_ANALYSIS_PTR_ANALYSIS_H

#include "lowering/graph/graph.h"

/* Where one node ends a run. */
struct breakpoint {
    struct node *node;
    /* An unsigned i32. Evaluated at a run's first position, how many more the run may hold. */
    struct node *distance;
    int64_t period;    /* the usual distance between such cuts; 0 if they do not recur */
    int alignment_log; /* they fall on multiples of this power of two */
};

struct breakpoint_policy {
    int64_t min_period;       /* more frequent cuts are not worth making */
    const struct axis *inner; /* a loop inside the runs, on which no cut can depend */
    const GPtrArray *only;    /* if set, no cuts but these */
};

struct ptr_analysis;

struct ptr_analysis *ptr_analysis_create(struct graph *graph, struct axis *axis,
                                         struct breakpoint_policy policy);
void ptr_analysis_destroy(struct ptr_analysis *strides);
const struct axis *stride_axis(const struct ptr_analysis *strides);

/* What `value` gains per position within a run, or NULL if that is not one amount. A value that
 * stays the same has the stride zero, whatever its type. */
struct node *stride_of(struct ptr_analysis *strides, struct node *value);
bool stride_is_zero(struct ptr_analysis *strides, struct node *value);

/* Adds to `points` those that the stride of `value` rests on, if it has one. */
void stride_breakpoints(struct ptr_analysis *strides, struct node *value, GPtrArray *points);

/* A mask that is on over one stretch of a run: where `uniform` holds, from position `first` of the
 * run up to `end`. `varying` is the part of the mask that those two stand for. */
struct interval_mask {
    struct node *uniform, *varying, *first, *end;
};
/* False if the mask is not known to be of that form. */
bool stride_interval(struct ptr_analysis *strides, struct node *mask,
                     struct interval_mask *interval);

/* The stride that holds over the whole axis, with no cut; or NULL. */
struct node *stride_throughout(struct graph *graph, struct node *value, struct axis *axis);

/* The stride of an address in bytes, in words for people. */
const char *stride_describe(struct ptr_analysis *strides, struct node *address);

#endif
