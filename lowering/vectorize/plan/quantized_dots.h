/* The plan of a dot whose weights are codes of 4 or 8 bits, for trihex_dot_f32_quantized. */
#ifndef TRIHEX_VECTORIZE_PLAN_QUANTIZED_DOTS_H
#define TRIHEX_VECTORIZE_PLAN_QUANTIZED_DOTS_H

#include "lowering/graph/graph.h"

/* Codes that the routine can read in place. */
struct packed_codes {
    struct node *holds; /* a scalar i1; if it is constant 0, the rest is not set */
    struct node *load, *base, *line_stride, *panel_stride;
    int bits;
};

struct quantized_dot_plan {
    struct node *left;  /* in f32 */
    struct node *codes; /* as signed bytes, to be packed unless `packed` holds */
    int shift; /* by which those are shifted left, since the routine drops the low bits of a sum */
    struct packed_codes packed;
    struct node *scales, *biases; /* in f32, over `groups` and `columns`; `biases` may be NULL */
    struct axis *rows, *columns, *groups; /* the first and the last may be NULL */
    int64_t group;                        /* how many k make one */
    struct block *loads; /* the new ones that the scales and biases need, done at the dot */
};

/* NULL if the dot has no such form, or would not gain by it. */
struct quantized_dot_plan *match_quantized_dot(struct graph *graph, struct node *dot);

/* packed_codes.c */

struct packed_codes find_packed_codes(struct graph *graph, const struct node *dot,
                                      struct node *codes, struct axis *columns);
/* Whether a load reads the same if it is done just before the dot. */
bool can_sink(const struct node *load, const struct node *dot);

#endif
