/* Loop versioning: keeps the kernel as it was written, for calls whose arguments alias. */
#include "lowering/regrid/regrid.h"

static struct block *copy_of(struct graph *graph, const struct block *old, struct block *into)
{
    g_auto(Rewriter) rewriter = rewriter_open(graph, graph->body);
    rewrite_block(&rewriter, old, into);
    return into;
}

void save_fallback(struct graph *graph)
{
    graph->grid.fallback = copy_of(graph, graph->body, graph_block(graph, NULL));
    if (!graph->grid.may_alias)
        graph->grid.may_alias = graph_constant(graph, TYPE_I1, 0);
}

void attach_fallback(struct graph *graph)
{
    const struct grid_state *grid = &graph->grid;
    struct node branch = {.op = OP_IF,
                          .operands = NODES(grid->may_alias),
                          .value =
                              BRANCH_IS_RARE | (grid->tests_all_accesses ? BRANCH_ON_OVERLAP : 0)};
    branch.bodies[0] = copy_of(graph, grid->fallback, graph_block(graph, graph->body));
    branch.bodies[1] = copy_of(graph, graph->body, graph_block(graph, graph->body));
    block_detach(graph->body);
    graph->location = grid->fallback->last->location;
    graph_append(graph, graph->body, &branch);
}

void detach_fallback(struct graph *graph)
{
    const struct node *branch = graph->body->first;
    if (!branch || branch->op != OP_IF || branch->next || !branch->bodies[0]->last)
        return;
    graph->grid.may_alias = operand(branch, 0);
    graph->grid.tests_all_accesses = branch->value & BRANCH_ON_OVERLAP;
    graph->grid.fallback = copy_of(graph, branch->bodies[0], graph_block(graph, NULL));
    block_detach(graph->body);
    copy_of(graph, branch->bodies[1], graph->body);
}

void add_fallback(struct graph *graph)
{
    if (graph->grid.fallback && !node_equals(graph->grid.may_alias, 0)) {
        attach_fallback(graph);
        report(graph->compilation, graph->location,
               "grid: keeps its blocks if a test at run time finds that arguments overlap");
    }
    graph->grid = (struct grid_state){0};
}
