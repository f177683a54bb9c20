/* Regridding. A kernel's block sizes were chosen for a GPU. These passes coalesce each loop with
 * its block and tile it again, so that the vectorizer gets large, affine tiles without masks. A
 * pass that cannot prove a step correct leaves the loop as it is. */
#ifndef TRIHEX_REGRID_REGRID_H
#define TRIHEX_REGRID_REGRID_H

#include "lowering/regrid/coalesce.h"

/* The passes, which pipeline.c describes. */
void eliminate_dead_code(struct graph *graph);
void substitute_inductions(struct graph *graph);
void coalesce_grid(struct graph *graph);
void learn_from_asserts(struct graph *graph);
void coalesce_loops(struct graph *graph);
void simplify_arg_extrema(struct graph *graph);
void masks_to_bounds(struct graph *graph);
void tile_grid(struct graph *graph);
void split_reduced_axes(struct graph *graph);
void share_stencils(struct graph *graph);
void add_fallback(struct graph *graph);
void requantize_in_integers(struct graph *graph);
void check_integer_sums(struct graph *graph);
void stage_tables(struct graph *graph);

/* The set of nodes that differ between the programs that are about to share a tile. */
GHashTable *program_dependents(const struct graph *graph);

/* arg_extrema.c: 1 for a reduction that gives the first maximum and its index, -1 for the first
 * minimum, and 0 for any other statement. */
int arg_extremum_sign(struct graph *graph, const struct node *reduction);

/* alias_checks.c: an i1 of the arguments that holds if two positions of the loop may touch the
 * same bytes, one of them to write. It is the constant 1 if no test can be built. */
struct node *loop_may_alias(struct graph *graph, const struct coalesced_loop *loop);

/* Whether no store writes a byte from two positions. */
bool stores_are_injective(struct graph *graph, const struct coalesced_loop *loop);

/* parts.c: narrows the grid loop to the part that a call asks for, if threads may share programs.
 * It appends to the kernel's body. */
void narrow_to_part(struct graph *graph, struct coalesced_loop *loop, const struct tiling *tiling);

/* fallback.c */

/* Copies the kernel's body to `grid.fallback`, before regridding changes it. */
void save_fallback(struct graph *graph);
/* Makes the body `if (may_alias) fallback else body`, which is also how the state is printed. */
void attach_fallback(struct graph *graph);
void detach_fallback(struct graph *graph); /* the reverse, if the body is such a branch */

#endif
