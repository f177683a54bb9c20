/* Rough costs, in cycles, of which an HVX packet takes two, by which the vectorizer chooses between
 * ways that are all correct. No test of legality may read one. op_costs.def has those of the
 * graph's ops. */
#ifndef TRIHEX_TARGET_COSTS_H
#define TRIHEX_TARGET_COSTS_H

enum {
    COST_ACCESS = 2,      /* a whole vector */
    COST_PART_ACCESS = 7, /* a vector with dead lanes */
    COST_BOUNDS = 4,      /* keeping a load within the stretch where its mask is on */
    COST_REPEAT = 4,      /* a load whose elements each fill several lanes */
    COST_GATHER = 90,     /* a vector, a lane at a time */
    COST_LANE_CALL = 36,  /* starting a scalar copy of strided lanes */
    COST_RUN = 50,        /* finding where a run ends, and starting its loop */
    COST_TRANSPOSE = 260, /* transposing 32 by 32 elements */
    COST_CALL = 60,
    COST_STORE_TO_LOAD = 30,      /* from a vector store until a vector load can read it */
    LARGEST_SHUFFLED_STRIDE = 16, /* in elements */
    COST_IEEE = 12,               /* an add or multiply that speculates on finite operands */
    COST_COMPLETE_IEEE = 56,      /* one that does not */
    COST_IEEE_DIVISION = 60,      /* or square root */
};

#endif
