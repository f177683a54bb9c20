#include "lowering/regrid/regrid.h"

#include "lowering/analyse/fp_exactness.h"
#include "lowering/regrid/passes.h"

struct node *grid_loop(const struct regrid *regrid)
{
    struct node *last = regrid->graph->body->last;
    return last && last->op == OP_FOR ? last : NULL;
}

GHashTable *program_dependents(const struct regrid *regrid)
{
    if (!regrid->block || !grid_loop(regrid))
        return g_hash_table_new(NULL, NULL);
    const struct block *body = grid_loop(regrid)->bodies[0];
    g_autoptr(GPtrArray) nodes = block_nodes(body);
    return dependents_of(nodes, body->parameters.at[0]);
}

static struct block *copy_of_body(struct graph *graph)
{
    struct block *copy = graph_block(graph, NULL);
    g_auto(Rewriter) rewriter = rewriter_open(graph, graph->body);
    rewrite_block(&rewriter, graph->body, copy);
    return copy;
}

static struct block *as_arm(struct graph *graph, const struct block *body)
{
    struct block *arm = graph_block(graph, graph->body);
    g_auto(Rewriter) rewriter = rewriter_open(graph, graph->body);
    rewrite_block(&rewriter, body, arm);
    return arm;
}

static void add_fallback(struct regrid *regrid, const struct block *as_written)
{
    struct graph *graph = regrid->graph;
    struct node branch = {.op = OP_IF,
                          .operands = NODES(regrid->hazard),
                          .value =
                              BRANCH_IS_RARE | (regrid->tests_all_accesses ? BRANCH_ON_OVERLAP : 0),
                          .bodies = {as_arm(graph, as_written), as_arm(graph, graph->body)}};
    block_detach(graph->body);
    graph->location = as_written->last->location;
    graph_append(graph, graph->body, &branch);
    report(graph->compilation, graph->location,
           "grid: keeps its blocks if a test at run time finds that arguments overlap");
}

struct graph *optimise_graph(struct graph *graph)
{
    struct regrid regrid = {.graph = graph, .hazard = graph_constant(graph, TYPE_I1, 0)};
    prune(&regrid);
    solve_inductions(&regrid);
    prune(&regrid);
    const struct block *as_written = copy_of_body(graph);
    unblock_grid(&regrid);
    learn_from_asserts(&regrid);
    merge_loops(&regrid);
    prune(&regrid);
    clip_axes(&regrid);
    tile_grid(&regrid);
    prune(&regrid);
    clip_axes(&regrid);
    if (!node_equals(regrid.hazard, 0))
        add_fallback(&regrid, as_written);
    prune(&regrid);
    mark_ieee(graph);
    check_integer_sums(&regrid);
    return graph;
}
