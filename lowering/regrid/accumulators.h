/* Accumulators: the carried values of a loop that do not depend on the size of its block. */
#ifndef TRIHEX_REGRID_ACCUMULATORS_H
#define TRIHEX_REGRID_ACCUMULATORS_H

#include "lowering/regrid/coalesce.h"

enum accumulator_kind {
    BY_COMBINER, /* terms: a mask and values, which a reduction's combiner takes in */
    BY_DOT,      /* terms: the two factors */
    BY_MOMENTS,  /* terms: a mask and a value, of which Welford's mean, m2 and count are kept */
    BY_SOFTMAX,  /* terms: a mask and a value; keeps the maximum and the sum of exp(x - maximum) */
};

struct accumulator {
    enum accumulator_kind kind;
    struct nodes terms, inits;
    struct nodes totals; /* the old nodes that the accumulator's last values replace */
    const struct block *combiner;
};

/* The accumulators of one loop, with `axis` as its block. */
struct accumulators {
    struct graph *graph;
    struct node *loop;
    struct axis *axis;
    GHashTable *users;    /* node -> GPtrArray, for the whole graph */
    GArray *all;          /* struct accumulator */
    GHashTable *consumed; /* the statements, in the loop and after it, that they replace */
    GHashTable *claimed;  /* the loop's results that they account for */
};

/* accumulators.c: false unless every carried value belongs to an accumulator. */
bool find_accumulators(struct accumulators *found);
/* Whether `actual` is `pattern` but for the order of commutative operands. The parameters of
 * `open` match anything, the same each time; `bound` has an entry for each. */
bool tree_matches(const struct node *pattern, struct node *actual, const struct block *open,
                  struct node **bound);
/* Takes `where(mask, next, carried)` off the yields for `results`, which must share one mask. */
bool masked_updates(const struct accumulators *found, struct nodes results, struct node **mask,
                    struct nodes updates);
/* For a result of an OP_FOR: the body's parameter that carries it, and its initial value. */
struct node *iter_arg_of(const struct node *result);
struct node *iter_init_of(const struct node *result);
/* Whether accumulating `terms` would change nothing. */
bool terms_are_neutral(struct graph *graph, const struct accumulator *accumulator,
                       struct nodes terms);
/* The carried values after a tile with `axes`. */
struct nodes accumulate_tile(struct graph *graph, const struct accumulator *accumulator,
                             struct block *block, struct axes axes, struct nodes terms,
                             struct nodes carried);

/* idioms.c: Welford's variance and the online softmax. As written they rescale their sums at each
 * element; a tile needs that only once. */
bool match_moments(struct accumulators *found, struct node *reduction);
bool match_softmax(struct accumulators *found, struct node *reduction);
struct nodes accumulate_moments(struct graph *graph, const struct accumulator *accumulator,
                                struct block *block, struct axes axes, struct nodes terms,
                                struct nodes carried);
struct nodes accumulate_softmax(struct graph *graph, const struct accumulator *accumulator,
                                struct block *block, struct axes axes, struct nodes terms,
                                struct nodes carried);

/* Records an accumulator, which accounts for `results` of the loop and replaces `statements`. */
bool add_accumulator(struct accumulators *found, struct accumulator accumulator,
                     struct nodes results, struct nodes statements);

#endif
