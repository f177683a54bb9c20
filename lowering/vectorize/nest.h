/* A loop nest: what it writes and accumulates at each position of its axes, and its loops.
 *
 * Its expressions must be fused (fuse.c): their leaves are iotas, scalars, and loads from scratch
 * or from the caller's memory. Positions may run in any order, and more than once, unless
 * `is_ordered` or `is_in_place` forbids it, so the caller must rule out aliasing (staged_stores.c).
 *
 * One axis goes on the lanes. PtrAnalysis's breakpoints split it into affine segments, in each of
 * which an address has one stride and a mask is uniform. A step covers VF positions of a segment,
 * VF being the vectorization factor. A main loop takes several registers' worth at a time, the
 * unrolled VF, and a remainder loop takes the rest. Its last step, the tail, is masked, or moves
 * back to overlap the one before (Halide's ShiftInwards). For out[r][i] = in[r][i % 300], in i32:
 *
 *   for r                                          the other axes
 *     for (i = 0; i < n; i += length)              segments; no loop if there is no breakpoint
 *       length = min(n - i, 300 - i % 300)
 *       for (j = 0; j < (length & -128); j += 128)     the main loop
 *         copy 128 lanes from &in[r][i % 300 + j]
 *       for (; j < length; j += 32)                    the remainder loop
 *         copy min(length - j, 32) lanes likewise
 *
 * The loop over one other axis may instead go inside the steps, as it does here if there are many
 * rows. An axis that is reduced, if not the lane axis, always does, to keep its accumulators in
 * registers. The main loop may be versioned on alignment, and the entire nest on meeting no
 * infinity or NaN. nest_cost.c and loop_schedule.c make these choices, and nest.c emits them. */
#ifndef TRIHEX_VECTORIZE_NEST_H
#define TRIHEX_VECTORIZE_NEST_H

#include "lowering/vectorize/emitter.h"

/* result = left combined with right, as expressions over leaves. */
struct combiner {
    int count;
    struct node **left, **right, **result;
};

/* A reduction or scan of `inputs` along one axis. If a reduction has that axis on the lanes, each
 * row gives a vector of partial results, which `tree` or a horizontal reduction finishes. */
struct nest_accumulation {
    struct axis *along; /* NULL if the nest has no accumulation */
    bool is_scan;
    const struct reduction_tree *tree; /* finishes the partial results of all rows; may be NULL */
    bool is_horizontal;                /* each row's vector is at once reduced to one element */
    struct combiner combiner;
    struct node **inputs;
    struct node **initial;      /* NULL to start from the first input */
    struct nest_write *results; /* their values give only the type */
};

/* How much code a nest may spend on speed. */
enum nest_effort { EFFORT_LEAST, EFFORT_SOME, EFFORT_FULL };

struct nest {
    const struct node *source; /* gives the location */
    const char *purpose;       /* for the report; NULL to say nothing */
    struct axes axes;
    struct axis *lanes;
    enum nest_effort effort;
    GArray *writes;
    struct nest_accumulation accumulation;
    const struct node *assertion;
    struct node *condition; /* of the assertion */
    bool is_ordered;        /* it reads what it wrote, so segments must run in order */
    bool is_in_place;       /* it may write what it reads, so no position may run twice */

    /* Set by nest_decide. */
    bool is_vector, is_speculative;
    const char *why_scalar;
};

/* nest_cost.c */

/* A summary of a nest's body, given which values are uniform within an affine segment. */
typedef struct nest_cost {
    GPtrArray *loads; /* all of them, uniform too */
    int vector_cost, scalar_cost, compute_cost;
    int streams, gathers;      /* how many accesses are contiguous, and how many go lane by lane */
    int fixed_patterns;        /* permutations that need a step to start at a multiple of VF */
    int guarded;               /* float ops whose Inf/NaN fix-up speculation would save */
    bool has_float_addressing; /* an address or a mask depends on float arithmetic */
    bool has_ieee_arithmetic;
    int byte_products;
    int min_bytes, max_bytes;
    int by_lanes_cost;          /* the part of `vector_cost` that goes a lane at a time */
    const struct node *slowest; /* the op or access with the most of that, or NULL */
} NestCost;
void nest_cost_clear(struct nest_cost *summary);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(NestCost, nest_cost_clear)
struct nest_cost nest_cost_of(struct emitter *e, const struct nest *nest,
                              struct ptr_analysis *strides);

void nest_decide(struct emitter *e, struct nest *nest);

/* loop_schedule.c */

/* How a vector nest's loops are arranged. */
struct loop_schedule {
    struct ptr_analysis *strides;
    GPtrArray *breakpoints;
    bool is_segmented;
    int alignment_log;
    struct axis *inner;  /* its loop goes inside the steps; may be NULL */
    int vf, unrolled_vf; /* lanes in a step; the second is 0 if there is no main loop */
    int cost;            /* of 32 lanes */
    bool has_ieee_arithmetic, tests_alignment;
    bool overlaps_tail;   /* the last step moves back over done positions, and needs no mask */
    bool may_narrow_tail; /* fewer lanes would save more than a masked store costs */
    GArray *streams;      /* struct nest_write: the contiguous accesses, by address and type */
};
struct loop_schedule schedule_create(struct emitter *e, const struct nest *nest);
void schedule_destroy(struct loop_schedule *sched);
bool pairs_steps(const struct nest *nest,
                 const struct loop_schedule *sched); /* two VF steps a trip */

/* step.c */

/* The context in which one version of a nest's loops is emitted. */
struct nest_walk {
    struct emitter *e;
    const struct nest *nest;
    const struct loop_schedule *sched; /* NULL for scalar loops */
    bool is_slow_path;                 /* this code seldom runs, so size matters more than speed */
    bool is_tested;                    /* a branch on alignment is open */
    GHashTable *aligned;               /* the addresses that it has found aligned, or NULL */
    const struct prefetch_plan *prefetch;
    const struct step_group *steps; /* those whose loop over the inner axis is being opened */
};

/* Steps that go through the loop over the inner axis together. */
enum { MAX_STEPS = 8 };
struct step_group {
    int count;
    struct vector_step at[MAX_STEPS];
};

bool accumulates_lanes(const struct nest_walk *w);
/* The accumulators before the first position. An empty tuple stands for them too, which saves
 * combining with the identity where no loop has to carry a value. */
struct tuple initial_state(struct emitter *e, const struct nest_accumulation *accumulation);
/* Emits the steps. `state` and the result are the accumulators of a reduction along the lanes. */
struct tuple take_steps(const struct nest_walk *w, struct step_group steps, struct tuple state);
struct axis *scalar_inner_axis(const struct nest *nest); /* of a scalar nest's innermost loop */
void walk_scalars(const struct nest_walk *w);

/* window.c */

/* Each of the `carried` loads reads what its `next` read in the trip before. */
struct window {
    int count;
    struct node **carried, **next;
};
struct window find_window(const struct nest_walk *w, struct axis *inner,
                          const struct step_group *steps);
/* The carried values of the first trip, which must exist. */
struct tuple window_at_start(struct emitter *e, const struct window *window, struct axis *inner);
void bind_window(struct emitter *e, const struct window *window, const MlirValue *values);

/* nest.c */

/* LLVM's time and memory grow with the square of a function's loops. */
enum { MAX_NESTS = 800 };

/* Past MAX_NESTS it emits nothing and only counts, since the kernel will be refused. */
void nest_emit(struct emitter *e, const struct nest *nest);
void nest_report(struct emitter *e, const struct nest *nest, const struct loop_schedule *sched);

/* scalar_share.c. Work is in cycles, for one run of the statement. */

void note_vector_work(struct emitter *e, const struct node *source, double cycles);
void note_scalar_work(struct emitter *e, const struct node *culprit, double cycles,
                      const char *why);
void note_nest_work(struct emitter *e, const struct nest *nest, const struct nest_cost *summary);
void warn_of_scalar_work(const struct emitter *e);

/* combine.c */

struct combiner combiner_allocate(struct emitter *e, int count);
/* The combiners of reductions or scans, side by side, on values that vary along `lanes`. */
struct combiner combiner_create(struct emitter *e, struct nodes statements, struct axis *lanes);
struct tuple apply_combiner(struct emitter *e, const struct combiner *combiner, struct tuple left,
                            struct tuple right);
struct tuple select_tuple(struct emitter *e, MlirValue condition, struct tuple yes,
                          struct tuple no);
/* Combines the halves of each vector until it has `lanes` lanes. */
struct tuple reduce_halves(struct emitter *e, const struct combiner *combiner, struct tuple state,
                           int lanes);
/* hvx.rotate or hvx.spread, of masks too. */
MlirValue move_lanes(struct emitter *e, const char *name, const char *attribute, int amount,
                     MlirValue vector);
/* Leaves in lane 0 the combination of 32 lanes, by a commutative combiner. */
struct tuple reduce_lanes(struct emitter *e, const struct combiner *combiner, struct tuple state);
/* The inclusive scan of each vector's lanes. */
struct tuple scan_lanes(struct emitter *e, const struct combiner *combiner, struct tuple state);

/* tree_reduce.c */

struct reduction_tree {
    struct combiner combiner;
    bool is_plain;      /* one op for each value; rows of 32; results have room for 32 more */
    struct axis *axis;  /* that the combiner's leaves have */
    int64_t width;      /* elements in a row, a power of two */
    struct node *valid; /* how many of them count; NULL for all */
    struct node *rows;
    int64_t max_rows;
    struct node **sources, **results; /* addresses; the sources are overwritten */
};
/* Combines each row's elements, in order, into one. */
void tree_reduce_rows(struct emitter *e, const struct reduction_tree *tree, bool should_be_small);
void mark_partial_result(struct emitter *e, const struct combiner *combiner, int index,
                         MlirOperation access);
int64_t tree_source_bytes(enum type type, int64_t rows, int64_t width);

#endif
