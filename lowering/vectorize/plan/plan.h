/* The plan: decides, before any code is made, what is fused into which loop nest.
 *
 * A statement runs at a program point, and points are numbered in program order. Adjacent stores
 * over the same axes share a point and a nest, as do independent reductions. A nest that needs a
 * value is one of its consumers. By default each consumer recomputes the value in its own loop,
 * down to the loads, and that is all that fusion is. A value is instead materialized, that is,
 * written once to a tile in scratch,
 *
 *   - if it must be: it is a load that a store may overwrite before its last use, or an extract or
 *     a dot reads it in another order; or
 *   - if it pays: it is needed more than once, and costs more to compute than to read back.
 *
 * That happens at its insertion point: before its first consumer, outside any loop that it does not
 * depend on; or inside that consumer, if the two have the same axes. For a softmax:
 *
 *   x = load(p + 4 * i)                 nest 1:  m = max(m, load(p + 4 * i))
 *   m = reduce(max, x)                  nest 2:  e = exp(load(p + 4 * i) - m)
 *   e = exp(x - m)               =>              scratch[i] = e;  s += e
 *   s = reduce(add, e)                  nest 3:  store(q + 4 * i, scratch[i] / s)
 *   store(q + 4 * i, e / s)
 *
 * Materialized loads and the operands of dots (copies.c) are all that is copied from the caller's
 * memory ahead of its use, so this is where such a copy could be moved or overlapped.
 *
 * The plan also gives each set of axes a lane axis, which is the one that vectors run along.
 *
 * It requires that a node's id is above its operands', and that statements' ids are in program
 * order. It assumes that any store may alias any load, unless an argument says not. */
#ifndef TRIHEX_VECTORIZE_PLAN_PLAN_H
#define TRIHEX_VECTORIZE_PLAN_PLAN_H

#include "lowering/analysis/ptr_analysis.h"
#include "lowering/graph/reductions.h"
#include "lowering/vectorize/plan/legality.h"
#include "lowering/vectorize/plan/quantized_dots.h"
#include "lowering/vectorize/plan/scratch.h"

/* A place at which nests run: a statement, a fusion group of them, or the end of a block. */
struct program_point {
    int time, end_time; /* in program order; the second is after the statement's bodies */
    struct block *block;
    struct program_point *outer; /* of the statement that owns `block` */
    struct nodes statements;
    struct node *first_inserted; /* values to materialize just before it; see `next_inserted` */
};

/* A nest that needs a value: the one that materializes `owner` just before `point`, or, if `owner`
 * is NULL, the one that the point itself runs over `axes`. */
struct consumer {
    struct program_point *point;
    struct node *owner;
    struct axes axes;
};

/* What the plan knows of one node. */
struct use_info {
    struct program_point *point;        /* of a statement */
    struct program_point *body_ends[2]; /* of its bodies */
    struct consumer first;              /* the earliest consumer of a value */
    int last_time;                      /* when its last consumer has run */
    int cost;                           /* of recomputing it from memory */
    int newest_result;        /* the id of the last statement, tile loads aside, that it needs */
    bool is_shared;           /* it has several consumers */
    bool is_repeated;         /* a consumer needs each element several times */
    bool is_on_lanes;         /* a consumer has one of its axes on the lanes */
    bool is_tile_operand;     /* something reads it from memory, in an order of its own */
    bool is_read_in_place;    /* a dot kernel reads it from memory more cheaply than from a copy */
    bool is_matrix;           /* it is an operand of a dot kernel */
    bool must_precede_stores; /* its loads must end before its consumer stores anything */
    bool is_materialized;     /* it is written to scratch */
    bool is_fused;            /* it is written there by its first consumer, in passing */
    struct axis *lanes;       /* what a tile operand must have innermost, if anything */
    struct node *next_inserted;
    struct operand_copy *copies; /* of a dot's operands: left and right, or left, scales, biases */
    const struct quantized_dot_plan *quantized; /* of a dot, if it has that form */
};

struct nest_plan {
    struct graph *graph;
    int node_count;      /* when the plan was made; later nodes have no use_info */
    struct node **nodes; /* by id; NULL for dead ones */
    struct use_info *infos;
    struct program_point *body_end;
    GPtrArray *lane_choices;
    GPtrArray *axis_strides; /* a ptr_analysis for each axis id; see `plan_strides` */
};

struct nest_plan *plan_create(struct graph *graph);
void plan_destroy(struct nest_plan *plan);

/* NULL for a node made after the plan. */
struct use_info *plan_info(const struct nest_plan *plan, const struct node *node);

/* Whether a statement runs an element at a time: an atomic, or a body with control flow. */
bool is_serial_op(const struct node *statement);

/* lanes.c */

/* The axis that tiles over `axes` have innermost, and nests have on the lanes. */
struct axis *plan_lanes(struct nest_plan *plan, struct axes axes);
#define BREAKPOINT(array, i) ((const struct breakpoint *)(array)->pdata[i])
enum { PLAN_MIN_PERIOD = 8 };
/* PtrAnalysis along `axis`, with every breakpoint that recurs no more often than that period. */
struct ptr_analysis *plan_strides(struct nest_plan *plan, struct axis *axis);
bool plan_is_contiguous(struct nest_plan *plan, const struct node *access, struct axis *axis);
/* The axis along which to access memory, with a transpose to or from `lanes`, if that beats
 * accessing it along `lanes`; else NULL. */
struct axis *plan_transposed_axis(struct nest_plan *plan, const struct node *access,
                                  struct axis *lanes);
/* Whether a load is a gather that should run before the nest with `lanes`; see gather.c. */
bool plan_splits_gather(struct nest_plan *plan, const struct node *load, struct axis *lanes);
bool transpose_pays(struct axis *from, struct axis *to, enum type type);

/* How a dot maps to one of the runtime's dot kernels, which puts `columns` on the lanes. */
struct dot_plan {
    const struct dot_kernel *kernel; /* NULL if there is none for these types, axes and options */
    struct node *left, *right;
    struct axis *rows, *columns; /* `rows` may be NULL */
    /* For a kernel on bytes, `left` and `right` are the bytes that the dot's operands extend. The
     * right operand is (right ^ flip) - offset, with that byte read as unsigned. */
    int flip, offset;
};
struct dot_plan plan_dot(struct nest_plan *plan, const struct node *dot);
/* The axis along which the right operand is read. */
struct axis *right_inner(const struct node *dot, struct dot_plan product);

/* byte_dots.c */

/* Gives the plan a kernel on bytes, if the dot's operands extend bytes. */
void plan_bytes(struct dot_plan *product);

/* A left operand as runs of bytes: position k along the dot's axis is byte k % run of tap k / run.
 */
struct row_table {
    struct axis *taps; /* NULL for one tap, which is the whole row */
    struct node *run;
    struct node *start, *mask; /* of a run: by tap, and by the operand's other axes */
};
/* `start` is NULL unless the operand is a load that can be read in place in this way. */
struct row_table plan_row_table(struct nest_plan *plan, const struct node *dot,
                                struct dot_plan product);

/* A right operand that is a load from memory in the layout of trihex_byte_dot. */
struct packed_view {
    struct node *base; /* NULL if it is not */
    struct node *panel_bytes;
};
struct packed_view plan_packed_view(struct nest_plan *plan, const struct node *dot,
                                    struct dot_plan product);

/* views.c */

/* The caller's memory as a tile, whose rows have no padding. */
struct tile_view {
    struct tile tile;
    struct node *holds; /* a scalar i1: whether the access touches exactly this tile */
};
/* The view of a store, or of a load that is not in scratch. For other nodes it never holds. */
struct tile_view view_of(struct nest_plan *plan, const struct node *access, struct axis *inner);
void view_require(struct nest_plan *plan, struct tile_view *view, struct node *condition);
void view_require_multiple(struct nest_plan *plan, struct tile_view *view, struct node *value,
                           int unit);
void view_require_alignment(struct nest_plan *plan, struct tile_view *view, int of_base,
                            int of_rows);
void view_require_no_alias(struct nest_plan *plan, struct tile_view *view, struct node *address,
                           enum type type);

/* copies.c */

/* A dot kernel's operand. It is copied to scratch just before the dot, unless its view holds. */
struct operand_copy {
    struct node *value;
    enum type type;     /* of the copy */
    struct axis *inner; /* along which the kernel reads it */
    struct tile_view view;
    /* Bytes may be read in place in these ways too, and then there is no copy. */
    struct row_table table;
    struct packed_view packed;
};

/* Sets `copies` for each dot that has a kernel, once the plan knows what it materializes. */
void plan_copies(struct nest_plan *plan);

#endif
