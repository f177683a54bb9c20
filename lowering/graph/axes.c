/* Sets of axes. */
#include "lowering/graph/graph.h"

bool axes_have(struct axes axes, const struct axis *axis)
{
    for (int i = 0; i < axes.count; i++)
        if (axes.at[i] == axis)
            return true;
    return false;
}

bool axes_include(struct axes all, struct axes some)
{
    for (int i = 0; i < some.count; i++)
        if (!axes_have(all, some.at[i]))
            return false;
    return true;
}

bool axes_equal(struct axes a, struct axes b)
{
    return a.count == b.count && axes_include(a, b);
}

struct axes axes_of(struct graph *graph, struct axis *axis)
{
    struct axis **at = NEW(graph->compilation, struct axis *, 1);
    at[0] = axis;
    return (struct axes){axis != NULL, at};
}

struct axes axes_union(struct graph *graph, struct axes a, struct axes b)
{
    if (axes_include(a, b))
        return a;
    if (axes_include(b, a))
        return b;
    struct axis **at = NEW(graph->compilation, struct axis *, a.count + b.count);
    int count = 0;
    for (int i = 0, j = 0; i < a.count || j < b.count;) {
        bool takes_a = j == b.count || (i < a.count && a.at[i]->id <= b.at[j]->id);
        j += takes_a && j < b.count && a.at[i] == b.at[j];
        at[count++] = takes_a ? a.at[i++] : b.at[j++];
    }
    return (struct axes){count, at};
}

struct axes axes_without(struct graph *graph, struct axes axes, const struct axis *axis)
{
    if (!axes_have(axes, axis))
        return axes;
    struct axis **at = NEW(graph->compilation, struct axis *, axes.count);
    int count = 0;
    for (int i = 0; i < axes.count; i++)
        if (axes.at[i] != axis)
            at[count++] = axes.at[i];
    return (struct axes){count, at};
}

int64_t axes_capacity(struct axes axes)
{
    int64_t product = 1;
    for (int i = 0; i < axes.count; i++)
        product *= axes.at[i]->capacity;
    return product;
}

double axes_usual(struct axes axes)
{
    double product = 1;
    for (int i = 0; i < axes.count; i++)
        product *= (double)axes.at[i]->usual;
    return product;
}
