/* A loop nest: what it writes and accumulates at each position of its axes. Its expressions are
 * whole: they end in loads, from scratch or from the caller's memory, and in scalars. */
#ifndef TRIHEX_VECTORIZE_NEST_H
#define TRIHEX_VECTORIZE_NEST_H

#include "lowering/vectorize/emitter.h"

/* result = left combined with right, as expressions over leaves. */
struct combiner {
    int count;
    struct node **left, **right, **result;
};

/* Combines `inputs` along one axis. When a reduction has that axis on the lanes, each result is a
 * whole vector of partial results, which is then folded. */
struct accumulation {
    struct axis *along; /* NULL if the nest has no accumulation */
    bool is_scan;
    const struct fold *fold; /* finishes the partial results of all rows; may be NULL */
    bool folds_lanes;        /* each row's partial results are finished at once, to one element */
    struct combiner combiner;
    struct node **inputs;
    struct node **initial; /* NULL to start from the first input */
    struct write *results; /* their values give only the type */
};

/* How much code a nest may spend on speed. */
enum effort { EFFORT_LEAST, EFFORT_SOME, EFFORT_FULL };

struct nest {
    const struct node *source; /* gives the location */
    const char *purpose;       /* for the report; NULL to say nothing */
    struct axes axes;
    struct axis *lanes;
    enum effort effort;
    GArray *writes;
    struct accumulation accumulation;
    const struct node *assertion;
    struct node *condition; /* of the assertion */
    bool is_ordered;  /* it reads what it wrote, so each run must be over before the next begins */
    bool is_in_place; /* it may write what it reads, so no position may be worked twice */

    /* Set by nest_decide. */
    bool is_vector, is_speculative;
    const char *why_scalar;
};

/* survey.c */

/* What a nest's loops must do, given what is uniform within a run. */
struct survey {
    GPtrArray *loads; /* all of them, uniform too */
    int vector_cost, scalar_cost, compute_cost;
    int streams, gathers;
    int watched;           /* float ops that are cheaper while special values are watched */
    bool steers_by_floats; /* an address or a mask depends on one */
    bool has_ieee_arithmetic;
    int least_bytes, most_bytes;
};
struct survey survey_nest(struct emitter *e, const struct nest *nest, struct ptr_analysis *strides);
void survey_clear(struct survey *survey);
void nest_decide(struct emitter *e, struct nest *nest);

/* shape.c */

/* How a vector nest's loops are arranged. */
struct shape {
    struct ptr_analysis *strides;
    GPtrArray *cuts;
    bool has_runs;
    int alignment_log;
    struct axis *inner; /* runs inside the steps; may be NULL */
    int narrow, wide;   /* lanes; `wide` is 0 if there is only the loop that counts its lanes */
    int cost;           /* of 32 lanes */
    bool tests_alignment;
    bool shifts_tail; /* a run's last step moves back over done positions, and needs no masks */
    GArray *streams;  /* struct write: the contiguous accesses, by address and type */
};
struct shape shape_create(struct emitter *e, const struct nest *nest);
void shape_destroy(struct shape *shape);
bool pairs_steps(const struct nest *nest, const struct shape *shape); /* the narrow ones */

/* step.c */

struct walk {
    struct emitter *e;
    const struct nest *nest;
    const struct shape *shape; /* NULL for scalar loops */
    bool is_careful; /* the second try, after special values: small code matters more than speed */
    bool is_tested;  /* a branch on alignment is open */
    GHashTable *aligned; /* the addresses that it has found aligned, or NULL */
};

/* Steps that go through the loop over the inner axis together. */
enum { MOST_STEPS = 8 };
struct steps {
    int count;
    struct step at[MOST_STEPS];
};

bool accumulates_lanes(const struct walk *w);
/* What is carried before the first position. A state of no values stands for it too, which saves
 * combining with the identity where no loop needs a value. */
struct state initial_state(struct emitter *e, const struct accumulation *accumulation);
/* Gives the state after them, of an accumulation along the lanes. */
struct state take_steps(const struct walk *w, struct steps steps, struct state state);
void walk_scalars(const struct walk *w);

/* nest.c */

/* LLVM's time and memory grow with the square of a function's loops. */
enum { MOST_NESTS = 800 };

/* Only counts the nest once the compile is sure to be refused or to give up. */
void nest_emit(struct emitter *e, const struct nest *nest);
void nest_report(struct emitter *e, const struct nest *nest, const struct shape *shape);

/* combine.c */

struct combiner combiner_allocate(struct emitter *e, int count);
/* The combiners of reductions or scans, side by side, on values that vary along `lanes`. */
struct combiner combiner_create(struct emitter *e, struct nodes statements, struct axis *lanes);
struct state combine(struct emitter *e, const struct combiner *combiner, struct state left,
                     struct state right);
struct state select_state(struct emitter *e, MlirValue condition, struct state yes,
                          struct state no);
/* Combines the halves of each vector until it has `lanes` lanes. */
struct state narrow_state(struct emitter *e, const struct combiner *combiner, struct state state,
                          int lanes);
/* hvx.rotate or hvx.spread, of masks too. */
MlirValue move_lanes(struct emitter *e, const char *name, const char *attribute, int amount,
                     MlirValue vector);
/* Leaves in lane 0 the combination of 32 lanes, by a commutative combiner. */
struct state fold_lanes(struct emitter *e, const struct combiner *combiner, struct state state);
/* The inclusive scan of each vector's lanes. */
struct state scan_lanes(struct emitter *e, const struct combiner *combiner, struct state state);

/* fold.c */

struct fold {
    struct combiner combiner;
    bool is_plain;      /* single ops, on rows of 32 whose results have room for 32 more */
    struct axis *axis;  /* that the combiner's leaves have */
    int64_t width;      /* elements in a row, a power of two */
    struct node *valid; /* how many of them count; NULL for all */
    struct node *rows;
    int64_t most_rows;
    struct node **sources, **results; /* addresses; the sources are overwritten */
};
/* Combines each row's elements, in order, into one. */
void fold_rows(struct emitter *e, const struct fold *fold, bool should_be_small);
void mark_partial_result(struct emitter *e, const struct combiner *combiner, int index,
                         MlirOperation access);
int64_t fold_source_bytes(enum type type, int64_t rows, int64_t width);

#endif
