#include "lowering/graph/graph.h"

struct node *graph_pure(struct graph *graph, const struct node *pattern)
{
    return graph_intern(graph, pattern);
}
