/* The pass `split-axes`: gives a reduction that gathers rows from several places an axis for the
 * rows and one for their elements. The statistics of a batch norm are the usual case:
 *
 *     sum of x[r % 49 + 1568 * (r / 49)], r < 392     =>     sum of x[j + 1568 * i], i < 8, j < 49
 *
 * Whole rows are then added lane by lane. A reduction in a loop is split by `coalesce-loops`. */
#include "lowering/regrid/regrid.h"

#include <inttypes.h>

enum { MOST_SPLITS = 4 };

/* The length of the rows that the load reads along `axis`, or 0. */
static int64_t row_length(struct graph *graph, const struct node *load, struct axis *axis)
{
    struct affine form = affine_form(graph, operand(load, 0));
    int64_t length = 0;
    bool is_dense = false;
    for (int i = 0; i < form.count; i++) {
        struct subscript index = subscript_of(form.terms[i].atom, graph_iota(graph, axis));
        is_dense |= index.unit == 1 && form.terms[i].factor == type_bytes(load->type);
        int64_t divisor = index.unit > 1 ? index.unit : index.size;
        length = divisor && (!length || divisor < length) ? divisor : length;
    }
    return is_dense && length > 1 && axis->capacity % length == 0 ? length : 0;
}

/* Whether it is reduced along, and only in ways that take any order. */
static bool is_summed(struct graph *graph, const GPtrArray *nodes, const struct axis *axis)
{
    bool is_reduced = false;
    EACH_NODE (node, nodes) {
        if (node->op == OP_IOTA || node->axis != axis)
            continue;
        if (node->op != OP_REDUCE || !reduction_identity(graph, node))
            return false;
        is_reduced = true;
    }
    return is_reduced;
}

static bool split(struct graph *graph, const struct node *load, struct axis *axis, int64_t length)
{
    graph->location = load->location;
    struct axis *rows = graph_axis(graph, axis->capacity / length, NULL);
    struct axis *row = graph_axis(graph, length, NULL);
    struct node *start = binary_const(graph, OP_MUL, graph_iota(graph, rows), length);
    g_auto(Rewriter) rewriter = rewriter_open(graph, graph->body);
    replace_axis(&rewriter, axis, axes_union(graph, axes_of(graph, rows), axes_of(graph, row)),
                 graph_binary(graph, OP_ADD, start, graph_iota(graph, row)));
    if (!rewrite_in_place(&rewriter, graph->body))
        return false;
    report(graph->compilation, load->location,
           "reduction: its axis is split into %" PRId64 " rows of %" PRId64, rows->capacity,
           length);
    return true;
}

static bool split_one_axis(struct graph *graph)
{
    g_autoptr(GPtrArray) nodes = block_nodes(graph->body);
    EACH_NODE (node, nodes)
        for (int i = 0; node->op == OP_LOAD && i < node->axes.count; i++) {
            struct axis *axis = node->axes.at[i];
            int64_t length =
                node_equals(axis->extent, axis->capacity) ? row_length(graph, node, axis) : 0;
            if (length && is_summed(graph, nodes, axis))
                return split(graph, node, axis, length);
        }
    return false;
}

void split_reduced_axes(struct graph *graph)
{
    for (int i = 0; i < MOST_SPLITS && split_one_axis(graph); i++)
        continue;
}
