/* Rough costs, in half packets, by which the plan chooses between ways that are all correct. */
#ifndef TRIHEX_PLAN_COST_H
#define TRIHEX_PLAN_COST_H

#include "lowering/graph/graph.h"

enum {
    VECTOR_BYTES = 128,
    WORD_LANES = 32,
    COST_ACCESS = 2,      /* a whole vector */
    COST_PART_ACCESS = 7, /* a vector with dead lanes */
    COST_BOUNDS = 4,      /* keeping a load within the stretch where its mask is on */
    COST_GATHER = 90,     /* a vector, a lane at a time */
    COST_LANE_CALL = 36,  /* starting a scalar copy of strided lanes */
    COST_RUN = 50,        /* finding where a run ends, and starting its loop */
    COST_TURN = 260,      /* transposing 32 by 32 elements */
    COST_CALL = 60,
    LARGEST_SHUFFLED_STRIDE = 16, /* in elements */
};

/* Of a vector of a row that has `length` elements; `stride` is NULL if there is none. */
int access_cost(const struct node *stride, enum type type, int64_t length, bool is_store);
bool is_shuffled(const struct node *stride, enum type type); /* small, constant and forward */

int scalar_cost(const struct node *node);                                /* for an element */
int vector_cost(const struct options *options, const struct node *node); /* for 32 */

/* Whether HVX works a float op out in qfloat, which has no infinity or NaN. */
bool is_qfloat_arithmetic(const struct node *node);
bool has_vector_floats(const struct options *options);
bool has_qfloat_arithmetic(const struct options *options); /* in place of IEEE's */

static inline int64_t divide_up(int64_t amount, int64_t unit)
{
    return (amount + unit - 1) / unit;
}

static inline int64_t round_up(int64_t amount, int64_t unit)
{
    return divide_up(amount, unit) * unit;
}

static inline int64_t power_of_two_above(int64_t amount)
{
    return amount <= 1 ? 1 : INT64_C(1) << g_bit_storage((gulong)amount - 1);
}

#endif
