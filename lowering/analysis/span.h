/* How far an index can move over a run of positions, where PtrAnalysis finds no stride.
 *
 * Resampling, reflection and clamping give addresses that are irregular but slow to change. Over
 * any 32 positions, `abs(i - 1)` spans at most 31, and `int(i * 0.25)` at most 8. A vector of such
 * elements lies in one small window of memory. */
#ifndef TRIHEX_ANALYSIS_SPAN_H
#define TRIHEX_ANALYSIS_SPAN_H

#include "lowering/graph/graph.h"

struct index_span {
    double most;             /* between any two values of the run; infinite if unknown */
    bool may_rise, may_fall; /* from one position to the next */
};

/* Of an integer, over `positions` consecutive positions of `axis`. */
struct index_span span_of(const struct node *index, const struct axis *axis, int64_t positions);

/* The constant c if the index is the axis's iota ^ c, as in a butterfly network; else 0. */
int64_t butterfly_bits(const struct node *index, const struct axis *axis);

/* An unmasked load of base + stride * (i / times), where `times` is a power of two. */
struct repetition {
    int64_t times; /* 0 if the load is not of that form along the axis */
    int64_t stride;
};
struct repetition repetition_of(struct graph *graph, const struct node *load,
                                const struct axis *axis);

#endif
