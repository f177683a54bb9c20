/* Decides, before any code is made, which statements share a loop nest, which axis a nest puts on
 * the lanes, and which values are kept in scratch. All other values, loads too, are worked out
 * inside each nest that needs them, which is how loads and arithmetic fuse. */
#ifndef TRIHEX_VECTORIZE_PLAN_PLAN_H
#define TRIHEX_VECTORIZE_PLAN_PLAN_H

#include "lowering/analysis/ptr_analysis.h"
#include "lowering/graph/reductions.h"
#include "lowering/vectorize/plan/legality.h"

/* A point of the program at which nests run: a statement, several statements that share a nest, or
 * the end of a block. */
struct moment {
    int time, end_time; /* the second covers the statement's bodies */
    struct block *block;
    struct moment *outer; /* of the statement that owns `block` */
    struct nodes statements;
    struct node *first_due; /* kept values to work out just before; see `next_due` */
};

/* A nest: the one that a moment has over these axes, or that which works out `owner`. */
struct site {
    struct moment *moment;
    struct node *owner;
    struct axes axes;
};

struct usage {
    struct moment *moment;       /* of a statement */
    struct moment *body_ends[2]; /* of its bodies */
    struct site first;           /* the first site that needs a value */
    int last_time;               /* and when the last has run */
    int cost;                    /* of working it out from memory */
    int newest_result;           /* the time of the last statement, loads aside, that it needs */
    bool is_shared;              /* several sites need it */
    bool is_repeated;            /* a site needs each element several times */
    bool is_on_lanes;            /* a site has one of its axes on the lanes */
    bool is_tile_operand;        /* something reads it from memory, in an order of its own */
    bool is_matrix;              /* it is an operand of a dot's routine */
    bool must_precede_stores;    /* its loads must be over before its site stores anything */
    bool is_kept;                /* it is written to scratch */
    bool is_fused;               /* ... by the first site that needs it, in passing */
    struct axis *lanes;          /* what a tile operand must have innermost, if anything */
    struct node *next_due;
};

struct plan {
    struct graph *graph;
    int node_count;      /* when the plan was made; later nodes have no usage */
    struct node **nodes; /* by id; NULL for dead ones */
    struct usage *usages;
    struct moment *body_end;
    GPtrArray *lane_choices;
    GPtrArray *axis_strides; /* by axis id, as far as any nest might cut */
};

struct plan *plan_create(struct graph *graph);
void plan_destroy(struct plan *plan);

/* NULL for a node made after the plan. */
struct usage *plan_usage(const struct plan *plan, const struct node *node);

/* Whether a value is in memory or a register by its nature, as a reduction's result is. */
bool is_result(const struct node *node);
/* Whether a statement runs an element at a time: an atomic, or a body with control flow. */
bool is_serial(const struct node *statement);

/* lanes.c */

/* The axis that tiles over `axes` have innermost, and nests have on the lanes. */
struct axis *plan_lanes(struct plan *plan, struct axes axes);
enum { PLAN_MIN_PERIOD = 8 };
/* PtrAnalysis along `axis`, with every breakpoint that recurs no more often than that period. */
struct ptr_analysis *plan_strides(struct plan *plan, struct axis *axis);
bool plan_is_contiguous(struct plan *plan, const struct node *access, struct axis *axis);
/* The axis along which to move a tile that is then turned to have `lanes` innermost, if that beats
 * accessing it along `lanes`; else NULL. */
struct axis *plan_turned_axis(struct plan *plan, const struct node *access, struct axis *lanes);
/* Whether a nest with `lanes` is to leave a load to a scalar pass before it. */
bool plan_gathers_apart(struct plan *plan, const struct node *load, struct axis *lanes);
bool turning_pays(struct axis *from, struct axis *to, enum type type);

/* How a dot maps to a matrix routine, whose `columns` go on the lanes. */
struct product {
    const struct dot_kernel *kernel; /* NULL if there is none for these types, axes and options */
    struct node *left, *right;
    struct axis *rows, *columns; /* `rows` may be NULL */
};
struct product plan_product(struct plan *plan, const struct node *dot);

#endif
