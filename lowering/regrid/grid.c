/* The passes over the grid loop: `coalesce-grid` coalesces it with its block, and `tile-grid` tiles
 * it again, many programs to a tile. The passes between them see single, unmasked elements. */
#include "lowering/regrid/regrid.h"

#include <inttypes.h>
#include <trihex/launch.h>

enum {
    /* Positions stay this far below 2^31, so that adding a tile's length cannot wrap. */
    HEADROOM = 1 << 21,
    MOST_CANDIDATES = 4,
    /* A program this large gains nothing from sharing a tile. */
    LARGE_PROGRAM = 16384,
};

/* The last statement of the kernel's body; NULL if it has nothing to do. */
static struct node *grid_loop(const struct graph *graph)
{
    struct node *last = graph->body->last;
    return last && last->op == OP_FOR ? last : NULL;
}

GHashTable *program_dependents(const struct graph *graph)
{
    if (!graph->grid.block || !grid_loop(graph))
        return g_hash_table_new(NULL, NULL);
    const struct block *body = grid_loop(graph)->bodies[0];
    g_autoptr(GPtrArray) nodes = block_nodes(body);
    return dependents_of(nodes, body->parameters.at[0]);
}

static int64_t most_programs(int64_t block)
{
    return (INT32_MAX - HEADROOM) / block;
}

static bool coalesce_with(struct graph *graph, const struct node *grid, struct axis *axis,
                          struct coalesced_loop *loop)
{
    struct value_range programs = {0, most_programs(axis ? axis->capacity : 1), 0, false};
    struct blocked_loop blocked = {.body = grid->bodies[0],
                                   .parent = graph->body,
                                   .counter = grid->bodies[0]->parameters.at[0],
                                   .origin = graph_constant(graph, TYPE_I32, 0),
                                   .step = operand(grid, 2),
                                   .first_trip = assume_range(graph, operand(grid, 0), programs),
                                   .end_trip = assume_range(graph, operand(grid, 1), programs),
                                   .location = grid->location};
    return coalesce_loop(graph, &blocked, axis, (struct neutral_test){0}, loop);
}

/* Tries each axis that may be the block. Failing that, small programs are one position each. */
static bool choose_block(struct graph *graph, const struct node *grid, struct coalesced_loop *loop)
{
    struct blocked_loop blocked = {.body = grid->bodies[0],
                                   .counter = grid->bodies[0]->parameters.at[0]};
    g_autoptr(GPtrArray) axes = g_ptr_array_new();
    find_block_axes(graph, &blocked, axes);
    for (guint i = 0; i < MIN(axes->len, MOST_CANDIDATES); i++)
        if (coalesce_with(graph, grid, axes->pdata[i], loop) && uses_flat_index(loop))
            return true;
    if (!coalesce_with(graph, grid, NULL, loop))
        return false;
    struct tile_estimate estimate = estimate_footprint(graph, loop);
    return !estimate.feeds_dot && estimate.elements < LARGE_PROGRAM;
}

static void remove_grid_loop(struct graph *graph)
{
    struct node *grid = graph->body->last;
    for (struct node *next, *statement = block_detach(graph->body); statement != grid;
         statement = next) {
        next = statement->next;
        block_attach(graph->body, statement);
    }
}

void coalesce_grid(struct graph *graph)
{
    struct node *grid = grid_loop(graph);
    struct coalesced_loop loop;
    save_fallback(graph);
    if (!grid)
        return;
    if (block_has_op(graph->body, OP_ATOMIC) || block_has_op(graph->body, OP_PRINT)) {
        report(graph->compilation, grid->location,
               "grid: one program at a time, to keep the order of atomics and prints");
        return;
    }
    if (!choose_block(graph, grid, &loop)) {
        report(graph->compilation, grid->location,
               "grid: one program at a time, as programs do not continue each other's tiles");
        return;
    }
    remove_grid_loop(graph);
    graph->location = grid->location;
    struct node *limit = graph_constant(graph, TYPE_I32, most_programs(loop.block));
    struct node check = {.op = OP_ASSERT,
                         .operands = NODES(graph_compare(graph, I_SLE, operand(grid, 1), limit)),
                         .value = TRIHEX_GRID_TOO_LARGE,
                         .text = "the grid is too large for a 32-bit index"};
    graph_append(graph, graph->body, &check);
    graph_append(graph, graph->body,
                 &(struct node){.op = OP_FOR,
                                .operands = NODES(loop.lower, loop.upper, operand(grid, 2)),
                                .bodies = {loop.body}});
    graph->grid.block = loop.block;
    graph->grid.multiple = loop.multiple;
}

/* A program that is split between two tiles may store before its last loads. That shows only if its
 * accesses alias, so such a tiling needs a run-time alias check. */
static struct tiling choose_tiling(struct graph *graph, const struct coalesced_loop *loop)
{
    struct tile_estimate estimate = estimate_footprint(graph, loop);
    int64_t positions = tile_positions(graph, estimate, 1);
    if (estimate.feeds_dot)
        return tiling_1d(loop, positions);
    struct tiling tiling = tiling_nd(graph, loop, positions, false);
    if (tiling_keeps_blocks(loop, &tiling))
        return tiling;
    struct node *may_alias = loop_may_alias(graph, loop);
    if (node_equals(may_alias, 1))
        return tiling_nd(graph, loop, positions, true);
    graph->grid.may_alias = graph_binary(graph, OP_OR, graph->grid.may_alias, may_alias);
    graph->grid.tests_all_accesses = true;
    return tiling;
}

void tile_grid(struct graph *graph)
{
    struct node *grid = grid_loop(graph);
    if (!grid || !graph->grid.block)
        return;
    struct coalesced_loop loop = {operand(grid, 0),  operand(grid, 1),     grid->bodies[0],
                                  graph->grid.block, graph->grid.multiple, grid->location};
    struct tiling tiling = choose_tiling(graph, &loop);
    remove_grid_loop(graph);
    narrow_to_part(graph, &loop, &tiling);
    append_tiles(graph, graph->body, &loop, &tiling, &(struct tile_carry){0});
    report(graph->compilation, grid->location,
           "grid: blocks of %" PRId64 " coalesced into tiles of %s", loop.block,
           tiling_describe(graph, &tiling));
    graph->grid.block = graph->grid.multiple = 0;
}
