/* Covers a span with boxes, in ascending order. Each digit of the position becomes an axis, so that
 * quotients and remainders are iotas. A ragged start or end takes a few smaller boxes, which run
 * the same code with other extents. */
#include "lowering/regrid/coalesce.h"

/* A span with no bound short of its type's is guessed to hold so many blocks. */
enum { UNKNOWN_LENGTH = 1 << 28, USUAL_BLOCKS = 16 };

struct boxing {
    struct graph *graph;
    const struct span *span;
    const struct tiling *tiling;
    const struct carrying *carrying;
    int64_t unit;               /* of the first level that is not always full */
    struct node *lower, *upper; /* in that unit */

    struct node *start; /* of the box in hand, as a position */
    struct node *iotas[MOST_LEVELS];
};

/* Digits */

/* What the levels from `first` up to `end` contribute, in the unit of the first. */
static struct node *levels_value(const struct boxing *b, int first, int end)
{
    struct graph *graph = b->graph;
    const struct level *levels = b->tiling->levels;
    struct node *value = graph_quotient(graph, b->start, levels[first].unit);
    if (end < b->tiling->count)
        value = graph_remainder(graph, value, levels[end].unit / levels[first].unit);
    for (int i = first; i < end; i++)
        value = graph_binary(
            graph, OP_ADD, value,
            with_constant(graph, OP_MUL, b->iotas[i], levels[i].unit / levels[first].unit));
    return value;
}

static struct node *digit_value(struct rewriter *r, struct node *old)
{
    const struct boxing *b = r->context;
    const struct level *levels = b->tiling->levels;
    struct digit digit = digit_of(old, span_position(b->span));
    if (!digit.unit)
        return NULL;
    int first = b->tiling->count - 1, end = 1;
    while (digit.unit % levels[first].unit != 0)
        first--;
    while (end < b->tiling->count && (!digit.size || levels[end].unit % (digit.unit * digit.size)))
        end++;
    r->graph->location = old->location;
    struct node *value =
        graph_quotient(r->graph, levels_value(b, first, end), digit.unit / levels[first].unit);
    bool ends_at_level = end < b->tiling->count && levels[end].unit == digit.unit * digit.size;
    return digit.size && !ends_at_level ? graph_remainder(r->graph, value, digit.size) : value;
}

/* One box */

/* Loops of the same length share an axis, so that what they both work out is one node. */
static struct axis *axis_for(const struct boxing *b, int64_t capacity, struct node *extent,
                             struct axes taken)
{
    GPtrArray *known = b->carrying->known_axes;
    if (extent->op != OP_CONSTANT)
        return graph_axis(b->graph, capacity, extent);
    for (guint i = 0; known && i < known->len; i++) {
        struct axis *axis = known->pdata[i];
        if (axis->extent == extent && !axes_have(taken, axis))
            return axis;
    }
    struct axis *axis = graph_axis(b->graph, extent->value, NULL);
    if (known)
        g_ptr_array_add(known, axis);
    return axis;
}

static struct axes axes_in_use(const struct boxing *b, const GPtrArray *nodes)
{
    struct axes axes = {0};
    EACH_NODE (node, nodes)
        axes = axes_union(b->graph, axes, node->axes);
    for (int i = 0; i < b->carrying->models.count; i++)
        axes = axes_union(b->graph, axes, b->carrying->models.at[i]->axes);
    return axes;
}

static struct nodes append_box(struct boxing *b, struct block *into, struct node *start,
                               struct node *const *extents, struct nodes carried)
{
    struct graph *graph = b->graph;
    g_autoptr(GPtrArray) nodes = block_nodes(b->span->body);
    struct axes taken = axes_in_use(b, nodes), axes = {0};
    for (int i = b->tiling->count - 1; i >= 0; i--) {
        b->iotas[i] = graph_constant(graph, TYPE_I32, 0);
        if (node_equals(extents[i], 1))
            continue;
        struct axis *axis =
            axis_for(b, b->tiling->levels[i].capacity, extents[i], axes_union(graph, taken, axes));
        if (extents[i]->op != OP_CONSTANT && b->span->upper->range.max > UNKNOWN_LENGTH)
            axis->usual =
                CLAMP(USUAL_BLOCKS * b->span->block / b->tiling->levels[i].unit, 1, axis->capacity);
        axes = axes_union(graph, axes, axes_of(graph, axis));
        b->iotas[i] = graph_iota(graph, axis);
    }
    b->start = with_constant(graph, OP_MUL, start, b->unit);

    g_autoptr(GHashTable) dependents = dependents_of(nodes, span_position(b->span));
    g_auto(Rewriter) rewriter = rewriter_open(graph, b->span->body);
    rewriter.value = digit_value;
    rewriter.context = b;
    rewriter.widened = dependents;
    rewriter.added = axes;
    struct nodes terms = rewrite_block(&rewriter, b->span->body, into);
    graph->location = b->span->location;
    return b->carrying->update
               ? b->carrying->update(b->carrying->context, into, axes, terms, carried)
               : carried;
}

/* Sets the extents of the box that starts at `start`, and gives how many units it covers. A level
 * takes more than one step only if the levels below it are full. */
static struct node *measure_box(const struct boxing *b, struct node *start, struct node **extents)
{
    struct graph *graph = b->graph;
    struct node *one = graph_constant(graph, TYPE_I32, 1), *covered = one;
    struct node *left = graph_binary(graph, OP_SUB, b->upper, start);
    struct node *is_full = graph_constant(graph, TYPE_I1, 1);
    left = assumed(graph, left, (struct value_range){1, INT32_MAX, 0, false});
    for (int i = 0; i < b->tiling->count; i++) {
        const struct level *level = &b->tiling->levels[i];
        struct node *size = graph_constant(graph, TYPE_I32, level->size);
        extents[i] = size;
        if (i < b->tiling->whole_count)
            continue;
        int64_t unit = level->unit / b->unit;
        struct node *extent =
            with_constant(graph, OP_MIN_S, graph_quotient(graph, left, unit), level->capacity);
        if (level->size) {
            struct node *digit =
                graph_remainder(graph, graph_quotient(graph, start, unit), level->size);
            extent =
                graph_binary(graph, OP_MIN_S, extent, graph_binary(graph, OP_SUB, size, digit));
        }
        extents[i] = assumed(graph, graph_select(graph, is_full, extent, one),
                             (struct value_range){1, level->capacity, 0, false});
        is_full = graph_compare(graph, I_EQ, extents[i], size);
        /* A level of size 1 does not occur, so a full level implies full ones below it. */
        covered = graph_binary(graph, OP_MUL, covered, extents[i]);
    }
    return covered;
}

/* Loops over boxes */

static struct nodes add_carried(const struct boxing *b, struct block *body)
{
    struct nodes models = b->carrying->models, carried = graph_nodes(b->graph, models.count, NULL);
    for (int i = 0; i < models.count; i++)
        carried.at[i] = graph_parameter(b->graph, body, models.at[i]->type, models.at[i]->axes);
    return carried;
}

static struct nodes append_loop(const struct boxing *b, struct block *into, const struct node *loop)
{
    b->graph->location = b->span->location;
    struct nodes results = graph_append(b->graph, into, loop)->results;
    int count = b->carrying->inits.count;
    return (struct nodes){count, results.at + results.count - count};
}

static struct nodes append_only_box(struct boxing *b, struct block *into)
{
    struct graph *graph = b->graph;
    struct node *extents[MOST_LEVELS], *runs = graph_compare(graph, I_SLT, b->lower, b->upper);
    if (node_equals(runs, 0))
        return b->carrying->inits;
    if (node_equals(runs, 1)) {
        measure_box(b, b->lower, extents);
        return append_box(b, into, b->lower, extents, b->carrying->inits);
    }
    struct node branch = {.op = OP_IF,
                          .operands = NODES(runs),
                          .bodies = {graph_block(graph, into), graph_block(graph, into)}};
    struct node *start =
        assumed(graph, b->lower, (struct value_range){0, b->upper->range.max - 1, 0, 0});
    measure_box(b, start, extents);
    branch.bodies[0]->yields = append_box(b, branch.bodies[0], start, extents, b->carrying->inits);
    branch.bodies[1]->yields = b->carrying->inits;
    return append_loop(b, into, &branch);
}

static struct nodes append_even_boxes(struct boxing *b, struct block *into)
{
    struct graph *graph = b->graph;
    int top = b->tiling->count - 1;
    struct node *extents[MOST_LEVELS], *lower = b->lower, *upper = b->upper;
    struct node *step = graph_constant(graph, TYPE_I32, b->tiling->levels[top].capacity);
    struct node *capacity = step;
    /* Near the top of its range, a counter of positions could wrap on its last step. */
    bool counts_boxes = upper->range.max > INT32_MAX - step->value;
    if (counts_boxes) {
        upper = trip_count(graph, lower, upper, step);
        lower = graph_constant(graph, TYPE_I32, 0);
        step = graph_constant(graph, TYPE_I32, 1);
    }
    struct block *body = graph_block(graph, into);
    struct node *start = graph_counter(graph, body, lower, upper, step);
    if (counts_boxes)
        start = graph_binary(graph, OP_ADD, b->lower, graph_binary(graph, OP_MUL, start, capacity));
    measure_box(b, start, extents);
    if (b->span->multiple % (capacity->value * b->unit) == 0)
        extents[top] = capacity;
    body->yields = append_box(b, body, start, extents, add_carried(b, body));
    struct nodes operands = nodes_joined(graph, NODES(lower, upper, step), b->carrying->inits);
    return append_loop(b, into,
                       &(struct node){.op = OP_FOR, .operands = operands, .bodies = {body}});
}

/* Of every box's start. */
static struct value_range start_facts(const struct boxing *b)
{
    int trailing_zeros = b->lower->range.trailing_zeros;
    for (int i = b->tiling->whole_count; i < b->tiling->count; i++) {
        const struct level *level = &b->tiling->levels[i];
        int64_t unit = level->unit / b->unit;
        trailing_zeros = MIN(trailing_zeros, __builtin_ctzll((uint64_t)(unit * level->capacity)));
        if (level->size)
            trailing_zeros = MIN(trailing_zeros, __builtin_ctzll((uint64_t)(unit * level->size)));
    }
    return (struct value_range){0, (b->upper->range.max - 1) & -(INT64_C(1) << trailing_zeros),
                                trailing_zeros, 0};
}

static struct nodes append_uneven_boxes(struct boxing *b, struct block *into)
{
    struct graph *graph = b->graph;
    struct block *test = graph_block(graph, into), *body = graph_block(graph, into);
    struct node *next = graph_parameter(graph, test, TYPE_I32, (struct axes){0});
    test->yields = nodes_joined(graph, NODES(graph_compare(graph, I_SLT, next, b->upper), next),
                                add_carried(b, test));

    struct node *extents[MOST_LEVELS];
    struct node *start =
        assumed(graph, graph_parameter(graph, body, TYPE_I32, (struct axes){0}), start_facts(b));
    next = graph_binary(graph, OP_ADD, start, measure_box(b, start, extents));
    body->yields =
        nodes_joined(graph, NODES(next), append_box(b, body, start, extents, add_carried(b, body)));
    struct node loop = {.op = OP_WHILE,
                        .operands = nodes_joined(graph, NODES(b->lower), b->carrying->inits),
                        .bodies = {test, body}};
    return append_loop(b, into, &loop);
}

struct nodes append_tiles(struct graph *graph, struct block *into, const struct span *span,
                          const struct tiling *tiling, const struct carrying *carrying)
{
    const struct level *first = &tiling->levels[tiling->whole_count];
    graph->location = span->location;
    struct boxing b = {.graph = graph,
                       .span = span,
                       .tiling = tiling,
                       .carrying = carrying,
                       .unit = first->unit,
                       .lower = graph_quotient(graph, span->lower, first->unit),
                       .upper = graph_quotient(graph, span->upper, first->unit)};
    if (first->size)
        return append_uneven_boxes(&b, into);
    return b.upper->range.max <= first->capacity ? append_only_box(&b, into)
                                                 : append_even_boxes(&b, into);
}
