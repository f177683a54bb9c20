#ifndef TRIHEX_REGRID_PASSES_H
#define TRIHEX_REGRID_PASSES_H

#include "lowering/regrid/span.h"

/* What the passes share. */
struct regrid {
    struct graph *graph;
    /* Once the grid loop runs over elements: how many make a program, and a number that divides
     * both of its bounds. Both are 0 while it runs over programs. */
    int64_t block, multiple;
    /* An i1 of the arguments. Where it holds, some pass's order of accesses could differ from the
     * kernel's, and the grid loop must run as it was written. */
    struct node *hazard;
    bool tests_all_accesses; /* `hazard` covers the whole grid loop, and not only some inner ones */
};

/* The grid loop is the last statement of the kernel's body; NULL if it has nothing to do. */
struct node *grid_loop(const struct regrid *regrid);
/* The set of nodes that differ between the programs that are about to share a tile. */
GHashTable *program_dependents(const struct regrid *regrid);

void prune(struct regrid *regrid);
void solve_inductions(struct regrid *regrid);
void unblock_grid(struct regrid *regrid);
void learn_from_asserts(struct regrid *regrid);
void merge_loops(struct regrid *regrid);
void clip_axes(struct regrid *regrid);
void tile_grid(struct regrid *regrid);

/* hazard.c: an i1 of the arguments that holds if two positions of the span may touch the same
 * bytes, one of them to write. It is the constant 1 if there is no such test. */
struct node *span_hazard(const struct regrid *regrid, const struct span *span);
void check_integer_sums(struct regrid *regrid);

#endif
