/* Delinearization: tiles a coalesced loop so that its quotients and remainders become iotas.
 *
 * A kernel over a flat index recovers its subscripts by division, as in `position / 30 % 21`. The
 * tiling (tiling.c) views the position as an index into an array with those sizes. Each dimension
 * gets an axis, and each subscript becomes its value at the tile's start plus that axis's iota. So
 * addresses are affine along every axis, and no vector is divided. For tiles of 64x30:
 *
 *     for position in [0, 30 * n):               for row in [0, n) step 64:
 *         r = position / 30                =>        r = row + iota(min(n - row, 64))
 *         c = position % 30                          c = iota(30)
 *         y[position] = x[r * 32 + c]                y[r * 30 + c] = x[r * 32 + c]
 *
 * Each tile is a run of consecutive positions, and tiles come in ascending order. So a tile takes
 * several steps of a dimension only if it holds all of each inner one. Where the bounds are not
 * multiples of a row, the ragged start and end take a few smaller tiles, which run the same code
 * with other extents; the loop is then a `while`.
 *
 * It requires that each dimension's unit divides the next one's, and a body that runs in lockstep.
 */
#include "lowering/regrid/coalesce.h"

/* A loop whose bound may exceed UNKNOWN_LENGTH is guessed, for costs, to hold USUAL_BLOCKS blocks.
 */
enum { UNKNOWN_LENGTH = 1 << 28, USUAL_BLOCKS = 16 };

struct tiler {
    struct graph *graph;
    const struct coalesced_loop *loop;
    const struct tiling *tiling;
    const struct tile_carry *carry;
    int64_t unit;               /* of the first dimension that is not always full */
    struct node *lower, *upper; /* in that unit */

    struct node *start; /* of the current tile, as a position */
    struct node *iotas[MOST_TILE_DIMS];
};

/* Subscripts */

/* The linearized index over dimensions [first, end), in the unit of the first. */
static struct node *dims_value(const struct tiler *t, int first, int end)
{
    struct graph *graph = t->graph;
    const struct tile_dim *dims = t->tiling->dims;
    struct node *value = graph_quotient(graph, t->start, dims[first].unit);
    if (end < t->tiling->count)
        value = graph_remainder(graph, value, dims[end].unit / dims[first].unit);
    for (int i = first; i < end; i++)
        value =
            graph_binary(graph, OP_ADD, value,
                         binary_const(graph, OP_MUL, t->iotas[i], dims[i].unit / dims[first].unit));
    return value;
}

static struct node *subscript_value(struct rewriter *r, struct node *old)
{
    const struct tiler *t = r->context;
    const struct tile_dim *dims = t->tiling->dims;
    struct subscript index = subscript_of(old, loop_position(t->loop));
    if (!index.unit)
        return NULL;
    int first = t->tiling->count - 1, end = 1;
    while (index.unit % dims[first].unit != 0)
        first--;
    while (end < t->tiling->count && (!index.size || dims[end].unit % (index.unit * index.size)))
        end++;
    r->graph->location = old->location;
    struct node *value =
        graph_quotient(r->graph, dims_value(t, first, end), index.unit / dims[first].unit);
    bool ends_at_dim = end < t->tiling->count && dims[end].unit == index.unit * index.size;
    return index.size && !ends_at_dim ? graph_remainder(r->graph, value, index.size) : value;
}

/* One tile */

/* Loops of the same constant length share an axis, so that a value common to them is one node. */
static struct axis *axis_for(const struct tiler *t, int64_t capacity, struct node *extent,
                             struct axes taken)
{
    GPtrArray *known = t->carry->known_axes;
    if (extent->op != OP_CONSTANT)
        return graph_axis(t->graph, capacity, extent);
    for (guint i = 0; known && i < known->len; i++) {
        struct axis *axis = known->pdata[i];
        if (axis->extent == extent && !axes_have(taken, axis))
            return axis;
    }
    struct axis *axis = graph_axis(t->graph, extent->value, NULL);
    if (known)
        g_ptr_array_add(known, axis);
    return axis;
}

static struct axes axes_in_use(const struct tiler *t, const GPtrArray *nodes)
{
    struct axes axes = {0};
    EACH_NODE (node, nodes)
        axes = axes_union(t->graph, axes, node->axes);
    for (int i = 0; i < t->carry->totals.count; i++)
        axes = axes_union(t->graph, axes, t->carry->totals.at[i]->axes);
    return axes;
}

static struct nodes append_tile(struct tiler *t, struct block *into, struct node *start,
                                struct node *const *extents, struct nodes carried)
{
    struct graph *graph = t->graph;
    g_autoptr(GPtrArray) nodes = block_nodes(t->loop->body);
    struct axes taken = axes_in_use(t, nodes), axes = {0};
    for (int i = t->tiling->count - 1; i >= 0; i--) {
        t->iotas[i] = graph_constant(graph, TYPE_I32, 0);
        if (node_equals(extents[i], 1))
            continue;
        struct axis *axis =
            axis_for(t, t->tiling->dims[i].capacity, extents[i], axes_union(graph, taken, axes));
        if (extents[i]->op != OP_CONSTANT && t->loop->upper->range.max > UNKNOWN_LENGTH)
            axis->usual =
                CLAMP(USUAL_BLOCKS * t->loop->block / t->tiling->dims[i].unit, 1, axis->capacity);
        axes = axes_union(graph, axes, axes_of(graph, axis));
        t->iotas[i] = graph_iota(graph, axis);
    }
    t->start = binary_const(graph, OP_MUL, start, t->unit);

    g_autoptr(GHashTable) dependents = dependents_of(nodes, loop_position(t->loop));
    g_auto(Rewriter) rewriter = rewriter_open(graph, t->loop->body);
    rewriter.value = subscript_value;
    rewriter.context = t;
    rewriter.widened = dependents;
    rewriter.added = axes;
    struct nodes terms = rewrite_block(&rewriter, t->loop->body, into);
    graph->location = t->loop->location;
    return t->carry->update ? t->carry->update(t->carry->context, into, axes, terms, carried)
                            : carried;
}

/* Sets the extents of the tile at `start`, and gives how many units it covers. A dimension takes
 * more than one step only if those inside it are full. */
static struct node *measure_tile(const struct tiler *t, struct node *start, struct node **extents)
{
    struct graph *graph = t->graph;
    struct node *one = graph_constant(graph, TYPE_I32, 1), *covered = one;
    struct node *left = graph_binary(graph, OP_SUB, t->upper, start);
    struct node *is_full = graph_constant(graph, TYPE_I1, 1);
    left = assume_range(graph, left, (struct value_range){1, INT32_MAX, 0, false});
    for (int i = 0; i < t->tiling->count; i++) {
        const struct tile_dim *dim = &t->tiling->dims[i];
        struct node *size = graph_constant(graph, TYPE_I32, dim->size);
        extents[i] = size;
        if (i < t->tiling->full_count)
            continue;
        int64_t unit = dim->unit / t->unit;
        struct node *extent =
            binary_const(graph, OP_MIN_S, graph_quotient(graph, left, unit), dim->capacity);
        if (dim->size) {
            struct node *index =
                graph_remainder(graph, graph_quotient(graph, start, unit), dim->size);
            extent =
                graph_binary(graph, OP_MIN_S, extent, graph_binary(graph, OP_SUB, size, index));
        }
        extents[i] = assume_range(graph, graph_select(graph, is_full, extent, one),
                                  (struct value_range){1, dim->capacity, 0, false});
        is_full = graph_compare(graph, I_EQ, extents[i], size);
        /* No dimension has size 1, so a full one implies that those inside it are full. */
        covered = graph_binary(graph, OP_MUL, covered, extents[i]);
    }
    return covered;
}

/* Loops over tiles */

static struct nodes add_carried(const struct tiler *t, struct block *body)
{
    struct nodes totals = t->carry->totals, carried = graph_nodes(t->graph, totals.count, NULL);
    for (int i = 0; i < totals.count; i++)
        carried.at[i] = graph_parameter(t->graph, body, totals.at[i]->type, totals.at[i]->axes);
    return carried;
}

static struct nodes append_loop(const struct tiler *t, struct block *into,
                                const struct node *pattern)
{
    t->graph->location = t->loop->location;
    struct nodes results = graph_append(t->graph, into, pattern)->results;
    int count = t->carry->inits.count;
    return (struct nodes){count, results.at + results.count - count};
}

static struct nodes append_only_tile(struct tiler *t, struct block *into)
{
    struct graph *graph = t->graph;
    struct node *extents[MOST_TILE_DIMS], *runs = graph_compare(graph, I_SLT, t->lower, t->upper);
    if (node_equals(runs, 0))
        return t->carry->inits;
    if (node_equals(runs, 1)) {
        measure_tile(t, t->lower, extents);
        return append_tile(t, into, t->lower, extents, t->carry->inits);
    }
    struct node branch = {.op = OP_IF,
                          .operands = NODES(runs),
                          .bodies = {graph_block(graph, into), graph_block(graph, into)}};
    struct node *start =
        assume_range(graph, t->lower, (struct value_range){0, t->upper->range.max - 1, 0, 0});
    measure_tile(t, start, extents);
    branch.bodies[0]->yields = append_tile(t, branch.bodies[0], start, extents, t->carry->inits);
    branch.bodies[1]->yields = t->carry->inits;
    return append_loop(t, into, &branch);
}

static struct nodes append_even_tiles(struct tiler *t, struct block *into)
{
    struct graph *graph = t->graph;
    int top = t->tiling->count - 1;
    struct node *extents[MOST_TILE_DIMS], *lower = t->lower, *upper = t->upper;
    struct node *step = graph_constant(graph, TYPE_I32, t->tiling->dims[top].capacity);
    struct node *capacity = step;
    /* Near the top of its range, a counter of positions could wrap on its last step. */
    bool counts_tiles = upper->range.max > INT32_MAX - step->value;
    if (counts_tiles) {
        upper = trip_count(graph, lower, upper, step);
        lower = graph_constant(graph, TYPE_I32, 0);
        step = graph_constant(graph, TYPE_I32, 1);
    }
    struct block *body = graph_block(graph, into);
    struct node *start = graph_counter(graph, body, lower, upper, step);
    if (counts_tiles)
        start = graph_binary(graph, OP_ADD, t->lower, graph_binary(graph, OP_MUL, start, capacity));
    measure_tile(t, start, extents);
    if (t->loop->multiple % (capacity->value * t->unit) == 0)
        extents[top] = capacity;
    body->yields = append_tile(t, body, start, extents, add_carried(t, body));
    struct nodes operands = nodes_joined(graph, NODES(lower, upper, step), t->carry->inits);
    return append_loop(t, into,
                       &(struct node){.op = OP_FOR, .operands = operands, .bodies = {body}});
}

/* The value range of every tile's start. */
static struct value_range start_range(const struct tiler *t)
{
    int trailing_zeros = t->lower->range.trailing_zeros;
    for (int i = t->tiling->full_count; i < t->tiling->count; i++) {
        const struct tile_dim *dim = &t->tiling->dims[i];
        int64_t unit = dim->unit / t->unit;
        trailing_zeros = MIN(trailing_zeros, __builtin_ctzll((uint64_t)(unit * dim->capacity)));
        if (dim->size)
            trailing_zeros = MIN(trailing_zeros, __builtin_ctzll((uint64_t)(unit * dim->size)));
    }
    return (struct value_range){0, (t->upper->range.max - 1) & -(INT64_C(1) << trailing_zeros),
                                trailing_zeros, 0};
}

static struct nodes append_uneven_tiles(struct tiler *t, struct block *into)
{
    struct graph *graph = t->graph;
    struct block *test = graph_block(graph, into), *body = graph_block(graph, into);
    struct node *next = graph_parameter(graph, test, TYPE_I32, (struct axes){0});
    test->yields = nodes_joined(graph, NODES(graph_compare(graph, I_SLT, next, t->upper), next),
                                add_carried(t, test));

    struct node *extents[MOST_TILE_DIMS];
    struct node *start = assume_range(
        graph, graph_parameter(graph, body, TYPE_I32, (struct axes){0}), start_range(t));
    next = graph_binary(graph, OP_ADD, start, measure_tile(t, start, extents));
    body->yields = nodes_joined(graph, NODES(next),
                                append_tile(t, body, start, extents, add_carried(t, body)));
    struct node pattern = {.op = OP_WHILE,
                           .operands = nodes_joined(graph, NODES(t->lower), t->carry->inits),
                           .bodies = {test, body}};
    return append_loop(t, into, &pattern);
}

struct nodes append_tiles(struct graph *graph, struct block *into,
                          const struct coalesced_loop *loop, const struct tiling *tiling,
                          const struct tile_carry *carry)
{
    const struct tile_dim *first = &tiling->dims[tiling->full_count];
    graph->location = loop->location;
    struct tiler t = {graph, loop, tiling, carry, .unit = first->unit};
    t.lower = graph_quotient(graph, loop->lower, first->unit);
    t.upper = graph_quotient(graph, loop->upper, first->unit);
    if (first->size)
        return append_uneven_tiles(&t, into);
    return t.upper->range.max <= first->capacity ? append_only_tile(&t, into)
                                                 : append_even_tiles(&t, into);
}
