/* Lets threads share a program: narrows the coalesced grid loop to the part that a call asks for.
 *
 * A launch gives two fractions, of the work to skip at the start and at the end
 * (kernels-rt/parts.h). Both are rounded to a granule, in the same way for all threads, so parts
 * neither overlap nor leave a gap. For one program of 4096 elements, with a granule of 512, and 1/4
 * and 1/2 to skip:
 *
 *     for position in [0, 4096)        =>        for position in [1024, 2048)
 *
 * A program may store where it has loaded, and then its positions must stay on one thread. So where
 * accesses may alias, the granule is a whole block. Every thread tests the same range of programs,
 * and so finds the same. */
#include "kernels-rt/parts.h"
#include "lowering/regrid/regrid.h"

#include <inttypes.h>

enum {
    GRANULE_ELEMENTS = 512, /* the widest step of a loop */
    DOT_ROWS = 8,           /* that a dot kernel takes at a time */
    PART_WORK = 8192,       /* ops on elements, below which a part does not pay for its thread */
};

static int64_t choose_granule(const struct coalesced_loop *loop, const struct tiling *tiling,
                              struct tile_estimate estimate)
{
    int64_t granule = MAX(GRANULE_ELEMENTS / estimate.elements, 1);
    granule = MAX(granule, estimate.has_lanes ? WORD_LANES : estimate.feeds_dot ? DOT_ROWS : 1);
    granule = greatest_common_divisor(loop->block, power_of_two_above(granule));
    /* Dimensions that are always full stay so. */
    int64_t unit = tiling->dims[tiling->full_count].unit;
    return granule * (unit / greatest_common_divisor(granule, unit));
}

static int64_t parts_of_program(const struct coalesced_loop *loop, int64_t granule,
                                struct tile_estimate estimate)
{
    int64_t positions = MIN(loop->block, loop->upper->range.max);
    int64_t parts = MIN(divide_up(positions, granule), positions * estimate.work / PART_WORK);
    return parts > 1 && loop->block % granule == 0 ? parts : 0;
}

static struct node *row_part(struct graph *graph)
{
    return graph_intern(graph, &(struct node){.op = OP_ROW_PART, .type = TYPE_I32});
}

/* The bound that lies `fraction` of the way through [lower, upper), at the nearest granule. */
static struct node *bound_at(struct graph *graph, struct nodes range, int64_t granule,
                             struct node *fraction)
{
    struct node *granules =
        trip_count(graph, range.at[0], range.at[1], graph_constant(graph, TYPE_I32, granule));
    struct node *product = graph_binary(graph, OP_MUL, resize_int(graph, granules, TYPE_I64),
                                        resize_int(graph, fraction, TYPE_I64));
    product = binary_const(graph, OP_ADD, product, 1 << (PART_BITS - 1));
    struct node *count =
        resize_int(graph, binary_const(graph, OP_SHR_U, product, PART_BITS), TYPE_I32);
    return graph_binary(graph, OP_ADD, range.at[0], binary_const(graph, OP_MUL, count, granule));
}

static struct nodes part_of_range(struct graph *graph, struct nodes range, int64_t granule)
{
    struct node *part = row_part(graph);
    struct node *start =
        binary_const(graph, OP_AND, binary_const(graph, OP_SHR_U, part, PART_SKIP_START_SHIFT),
                     (1 << PART_BITS) - 1);
    struct node *end = graph_binary(graph, OP_SUB, graph_constant(graph, TYPE_I32, 1 << PART_BITS),
                                    binary_const(graph, OP_SHR_U, part, PART_SKIP_END_SHIFT));
    return graph_nodes(
        graph, 2,
        (struct node *[]){
            bound_at(graph, range, granule, start),
            graph_binary(graph, OP_MIN_S, bound_at(graph, range, granule, end), range.at[1])});
}

/* Appends a branch that gives the part's bounds, so that a call for whole programs pays one test.
 */
static struct nodes append_bounds(struct graph *graph, const struct coalesced_loop *loop,
                                  int64_t granule, struct node *may_alias)
{
    struct nodes all = graph_nodes(graph, 2, (struct node *[]){loop->lower, loop->upper});
    struct nodes part = part_of_range(graph, all, granule);
    struct nodes blocks = part_of_range(graph, all, loop->block);
    for (int i = 0; i < 2; i++)
        part.at[i] = graph_select(graph, may_alias, blocks.at[i], part.at[i]);
    struct node *least = graph_constant(graph, TYPE_I32, 1 << PART_SKIP_START_SHIFT);
    struct node branch = {
        .op = OP_IF,
        .operands = NODES(graph_compare(graph, I_UGE, row_part(graph), least)),
        .bodies = {graph_block(graph, graph->body), graph_block(graph, graph->body)}};
    branch.bodies[0]->yields = part;
    branch.bodies[1]->yields = all;
    return graph_append(graph, graph->body, &branch)->results;
}

/* All threads take the fallback or none does, so it may round to programs in its own way. */
static void narrow_fallback(struct graph *graph)
{
    struct nodes all =
        NODES(graph_intern(graph, &(struct node){.op = OP_ROW_BEGIN, .type = TYPE_I32}),
              graph_intern(graph, &(struct node){.op = OP_ROW_END, .type = TYPE_I32}));
    struct nodes part = part_of_range(graph, all, 1);
    g_auto(Rewriter) rewriter = rewriter_open(graph, graph->body);
    for (int i = 0; i < 2; i++)
        replace_node(&rewriter, all.at[i],
                     assume_range(graph, part.at[i], (struct value_range){0, INT32_MAX, 0, false}));
    struct block *narrowed = graph_block(graph, NULL);
    rewrite_block(&rewriter, graph->grid.fallback, narrowed);
    graph->grid.fallback = narrowed;
}

void narrow_to_part(struct graph *graph, struct coalesced_loop *loop, const struct tiling *tiling)
{
    struct tile_estimate estimate = estimate_footprint(graph, loop);
    int64_t granule = choose_granule(loop, tiling, estimate);
    int64_t parts = parts_of_program(loop, granule, estimate);
    graph->compilation->interface.parts = 0;
    if (!parts || graph->compilation->options.is_large || !stores_are_injective(graph, loop))
        return;
    struct node *may_alias = loop_may_alias(graph, loop);
    if (node_equals(may_alias, 1))
        return;
    graph->compilation->interface.parts = parts;
    report(graph->compilation, loop->location,
           "grid: up to %" PRId64 " threads can share a program", parts);
    struct nodes bounds = append_bounds(graph, loop, granule, may_alias);
    struct value_range lower = loop->lower->range, upper = loop->upper->range;
    int zeros = __builtin_ctzll((uint64_t)granule);
    lower = (struct value_range){0, MAX(lower.max, upper.max + loop->block),
                                 MIN(zeros, lower.trailing_zeros), false};
    upper = (struct value_range){0, upper.max, MIN(zeros, upper.trailing_zeros), false};
    loop->lower = assume_range(graph, bounds.at[0], lower);
    loop->upper = assume_range(graph, bounds.at[1], upper);
    loop->multiple = greatest_common_divisor(loop->multiple, granule);
    narrow_fallback(graph);
}
