/* Makes the plan that plan.h describes: numbers the program points, records the statements' uses,
 * and then decides for each value, users first, whether to materialize it. */
#include "lowering/vectorize/plan/plan.h"

#include "lowering/analysis/alias.h"
#include "lowering/analysis/span.h"
#include "lowering/vectorize/plan/cost.h"

/* From these costs on, reading a value back from scratch beats recomputing it. */
enum { MIN_REPEATED_COST = 3, MIN_SHARED_COST = 4, MIN_INTEGER_COST = 24, COST_CEILING = 1000 };

struct planner {
    struct nest_plan *plan;
    int time;
    GArray *stores_before; /* by time: how many earlier points write the caller's memory */
};

struct use_info *plan_info(const struct nest_plan *plan, const struct node *node)
{
    return node->id < plan->node_count ? &plan->infos[node->id] : NULL;
}

/* Whether a value is never recomputed, but read from scratch or a register, as a dot's is. */
static bool is_fusion_boundary(const struct node *node)
{
    return node->op == OP_RESULT || node->op == OP_PARAMETER || node->op == OP_DOT ||
           node->op == OP_ATOMIC || (node->op == OP_LOAD && node->axes.count == 0);
}

bool is_serial_op(const struct node *statement)
{
    if (statement->op == OP_REDUCE || statement->op == OP_SCAN)
        return statement->bodies[0]->first != NULL;
    return statement->op == OP_ATOMIC || statement->op == OP_MAP || statement->op == OP_PRINT;
}

/* Live nodes */

/* Takes and frees `found`. A tile that only a loop carries still needs its axes' extents. */
static void mark_live(struct nest_plan *plan, GPtrArray *found)
{
    EACH_NODE (node, found) {
        plan->nodes[node->id] = node;
        for (int i = 0; i < node->axes.count; i++)
            if (!plan->nodes[node->axes.at[i]->extent->id])
                mark_live(plan, expression_nodes(NODES(node->axes.at[i]->extent)));
    }
    g_ptr_array_unref(found);
}

/* Sets a node's `cost` and `newest_result` from its operands'. Statements get their ids in program
 * order, so comparing ids tells which runs first. */
static void sum_costs(struct nest_plan *plan, struct node *node)
{
    struct use_info *info = plan_info(plan, node);
    int cost = vector_cost(&plan->graph->compilation->options, node);
    for (int i = 0; i < node->operands.count; i++) {
        const struct node *input = operand(node, i);
        const struct use_info *used = plan_info(plan, input);
        bool is_boundary = is_fusion_boundary(input) && input->op != OP_PARAMETER;
        info->newest_result =
            MAX(info->newest_result, is_boundary ? input->id : used->newest_result);
        if (input->axes.count == node->axes.count && node_is(node, IS_ELEMENTWISE))
            cost += used->cost;
    }
    info->cost = MIN(cost, COST_CEILING);
}

/* Program points */

static struct program_point *new_point(struct planner *planner, struct block *block,
                                       struct program_point *outer)
{
    struct program_point *point = NEW(planner->plan->graph->compilation, struct program_point, 1);
    point->block = block;
    point->outer = outer;
    return point;
}

static void set_time(struct planner *planner, struct program_point *point, bool stores)
{
    GArray *counts = planner->stores_before;
    int count = g_array_index(counts, int, counts->len - 1) + stores;
    g_array_append_val(counts, count);
    point->time = point->end_time = planner->time++;
}

static bool can_share_nest(struct nest_plan *plan, const struct node *first,
                           const struct node *next)
{
    if (next->op != first->op || !axes_equal(next->axes, first->axes) || !next->axes.count)
        return false;
    return next->op == OP_STORE ||
           (next->op == OP_REDUCE && next->axis == first->axis &&
            plan_info(plan, next)->newest_result < first->id &&
            reduction_identity(plan->graph, first) && reduction_identity(plan->graph, next));
}

/* Adds to `group` the statements after its first that can share a nest with it. */
static void extend_group(struct nest_plan *plan, GPtrArray *group)
{
    const struct node *first = group->pdata[0];
    for (struct node *next = first->next; next; next = next->next) {
        bool is_independent_load = first->op == OP_REDUCE && next->op == OP_LOAD &&
                                   plan_info(plan, next)->newest_result < first->id;
        if (can_share_nest(plan, first, next))
            g_ptr_array_add(group, next);
        else if (!is_independent_load)
            break;
    }
}

static struct program_point *number_block(struct planner *planner, struct block *block,
                                          struct program_point *outer)
{
    struct nest_plan *plan = planner->plan;
    EACH_STATEMENT (statement, block) {
        struct use_info *info = plan_info(plan, statement);
        if (!info->point) {
            g_autoptr(GPtrArray) group = g_ptr_array_new();
            g_ptr_array_add(group, statement);
            if (statement->op == OP_STORE || statement->op == OP_REDUCE)
                extend_group(plan, group);
            struct program_point *point = new_point(planner, block, outer);
            point->statements =
                graph_nodes(plan->graph, (int)group->len, (struct node **)group->pdata);
            for (guint i = 0; i < group->len; i++)
                plan_info(plan, group->pdata[i])->point = point;
        }
        struct program_point *point = info->point;
        if (statement != point->statements.at[point->statements.count - 1])
            continue;
        set_time(planner, point, statement->op == OP_STORE || statement->op == OP_ATOMIC);
        for (int i = 0; i < point->statements.count; i++) {
            struct node *member = point->statements.at[i];
            for (int j = 0; j < 2 && member->bodies[j]; j++)
                plan_info(plan, member)->body_ends[j] =
                    number_block(planner, member->bodies[j], point);
        }
        point->end_time = planner->time - 1;
    }
    struct program_point *end = new_point(planner, block, outer);
    set_time(planner, end, false);
    return end;
}

/* Whether a point from time `first` up to, but not including, `last` may store. */
static bool stores_between(const struct planner *planner, int first, int last)
{
    return last > first && g_array_index(planner->stores_before, int, last) >
                               g_array_index(planner->stores_before, int, first);
}

/* Uses */

/* The innermost block that a value depends on, for its elements or for how many there are. */
static const struct block *home_of(const struct nest_plan *plan, const struct node *node)
{
    const struct block *home = node->block ? node->block : plan->graph->body;
    for (int i = 0; i < node->axes.count; i++) {
        const struct block *block = node->axes.at[i]->extent->block;
        if (block && block->depth > home->depth)
            home = block;
    }
    return home;
}

/* The point in the block `home` whose statement holds `point`. */
static struct program_point *lift(struct program_point *point, const struct block *home,
                                  bool *leaves_loop)
{
    while (point->block != home && point->outer) {
        point = point->outer;
        *leaves_loop |= point->statements.at[0]->op != OP_IF;
    }
    return point;
}

static bool comes_before(struct consumer a, struct consumer b)
{
    if (a.point != b.point)
        return a.point->time < b.point->time;
    return a.owner && (!b.owner || a.owner->id < b.owner->id);
}

static void note_consumer(struct use_info *info, struct consumer consumer)
{
    const struct consumer *first = &info->first;
    if (first->point)
        info->is_shared |= first->point != consumer.point || first->owner != consumer.owner ||
                           !axes_equal(first->axes, consumer.axes);
    if (!first->point || comes_before(consumer, *first))
        info->first = consumer;
}

/* Extends a value's live range to `point`, or to the end of any loop that holds only the use. */
static void note_time(struct nest_plan *plan, struct node *value, struct program_point *point)
{
    struct use_info *info = plan_info(plan, value);
    struct program_point *lifted = lift(point, home_of(plan, value), &info->is_repeated);
    info->last_time = MAX(info->last_time, lifted == point ? point->time : lifted->end_time + 1);
}

static struct use_info *add_use(struct nest_plan *plan, struct node *value,
                                struct consumer consumer)
{
    struct use_info *info = plan_info(plan, value);
    note_consumer(info, consumer);
    note_time(plan, value, consumer.point);
    info->is_repeated |= consumer.axes.count > value->axes.count;
    info->is_on_lanes |= axes_have(value->axes, plan_lanes(plan, consumer.axes));
    return info;
}

static void use_extents(struct nest_plan *plan, struct consumer consumer)
{
    for (int i = 0; i < consumer.axes.count; i++)
        add_use(plan, consumer.axes.at[i]->extent, consumer);
}

static void use_to_fill(struct nest_plan *plan, struct program_point *point, struct nodes values,
                        struct nodes targets)
{
    /* Leading values that have no target are scalars: a loop's bounds, or a condition. */
    int extra = values.count - targets.count;
    for (int i = 0; i < values.count; i++) {
        struct consumer consumer = {point, NULL,
                                    i < extra ? values.at[i]->axes : targets.at[i - extra]->axes};
        add_use(plan, values.at[i], consumer);
        use_extents(plan, consumer);
    }
}

/* A dot kernel's operand is materialized only if it is used again; else the dot stages it, or
 * reads it in place. */
static void use_factor(struct nest_plan *plan, struct node *value, struct consumer consumer,
                       struct axis *lanes, bool has_kernel)
{
    if (has_kernel)
        consumer.axes = value->axes;
    struct use_info *info = add_use(plan, value, consumer);
    info->is_matrix |= has_kernel;
    info->is_tile_operand |= !has_kernel;
    if (!info->lanes)
        info->lanes = lanes;
}

/* The weights themselves have no consumer, so they are never computed. */
static void use_quantized_dot(struct nest_plan *plan, struct node *dot, struct consumer consumer)
{
    const struct quantized_dot_plan *product = plan_info(plan, dot)->quantized;
    const struct packed_codes *packed = &product->packed;
    EACH_STATEMENT (load, product->loads)
        plan_info(plan, load)->point = consumer.point;
    use_factor(plan, product->left, consumer, dot->axis, true);
    struct node *tiles[] = {product->scales, product->biases,
                            node_equals(packed->holds, 1) ? NULL : product->codes};
    for (size_t i = 0; i < G_N_ELEMENTS(tiles); i++)
        if (tiles[i])
            use_factor(plan, tiles[i], consumer,
                       axes_have(tiles[i]->axes, product->columns) ? product->columns : NULL, true);
    struct node *rest[] = {operand(dot, 2), dot->axis->extent, packed->base, packed->line_stride,
                           packed->panel_stride};
    for (size_t i = 0; i < G_N_ELEMENTS(rest) && rest[i]; i++)
        add_use(plan, rest[i], consumer);
}

static void use_dot(struct nest_plan *plan, struct node *dot, struct consumer consumer)
{
    struct dot_plan product = plan_dot(plan, dot);
    bool has_columns = axes_have(product.right->axes, product.columns);
    use_factor(plan, product.left, consumer, product.kernel ? dot->axis : NULL, product.kernel);
    use_factor(plan, product.right, consumer, has_columns ? right_inner(dot, product) : NULL,
               product.kernel);
    if (product.kernel && product.kernel->type == TYPE_I8) {
        plan_info(plan, product.left)->is_read_in_place |=
            plan_row_table(plan, dot, product).start != NULL;
        plan_info(plan, product.right)->is_read_in_place |=
            plan_packed_view(plan, dot, product).base != NULL;
    }
    add_use(plan, operand(dot, 2), consumer);
    add_use(plan, dot->axis->extent, consumer);
}

static void use_control_flow(struct nest_plan *plan, struct node *statement)
{
    struct use_info *info = plan_info(plan, statement);
    struct nodes entry = statement->op == OP_WHILE ? statement->bodies[0]->parameters
                         : statement->op == OP_FOR ? statement->results
                                                   : (struct nodes){0};
    use_to_fill(plan, info->point, statement->operands, entry);
    for (int i = 0; i < 2 && statement->bodies[i]; i++)
        use_to_fill(plan, info->body_ends[i], statement->bodies[i]->yields,
                    statement->op == OP_WHILE && i == 1 ? entry : statement->results);
}

static void use_operands(struct nest_plan *plan, struct node *statement)
{
    struct use_info *info = plan_info(plan, statement);
    struct consumer consumer = {info->point, NULL, statement->axes};
    use_extents(plan, consumer);
    if (statement->op == OP_DOT) {
        (info->quantized ? use_quantized_dot : use_dot)(plan, statement, consumer);
        return;
    }
    for (int i = 0; i < statement->operands.count; i++) {
        /* A staged store computes its address and mask again, after other stores have run. */
        bool is_place = statement->op == OP_STORE && i < 2;
        add_use(plan, operand(statement, i), consumer)->must_precede_stores |=
            is_place || statement->op == OP_ATOMIC;
    }
    if (statement->bodies[0])
        use_to_fill(plan, info->body_ends[0], statement->bodies[0]->yields, (struct nodes){0});
}

/* Materialization */

static bool is_costly_access(struct nest_plan *plan, struct node *load)
{
    struct axis *lanes = plan_lanes(plan, load->axes);
    struct node *stride = stride_of(plan_strides(plan, lanes), operand(load, 0));
    return !repetition_of(plan->graph, load, lanes).times &&
           access_cost(stride, load->type, lanes->capacity, false) > 3 * COST_PART_ACCESS;
}

/* Whether a load wraps around, as in weights[i % 24], where that could leave lanes empty. */
static bool wraps_within_vectors(struct nest_plan *plan, struct node *load)
{
    g_autoptr(GPtrArray) breakpoints = g_ptr_array_new();
    stride_breakpoints(plan_strides(plan, plan_lanes(plan, load->axes)), operand(load, 0),
                       breakpoints);
    for (guint i = 0; i < breakpoints->len; i++)
        if (BREAKPOINT(breakpoints, i)->period % VECTOR_BYTES)
            return true;
    return false;
}

static bool is_costly_to_recompute(struct nest_plan *plan, struct node *value)
{
    const struct use_info *info = plan_info(plan, value);
    if (!info->is_shared && !info->is_repeated)
        return false;
    if (value->op == OP_LOAD)
        return info->is_on_lanes && (is_costly_access(plan, value) ||
                                     (info->is_repeated && wraps_within_vectors(plan, value)));
    /* A small tile would be read back at once, and its load would wait for its store. */
    if (!info->is_repeated &&
        info->cost * axes_usual(value->axes) / WORD_LANES < COST_STORE_TO_LOAD)
        return false;
    if (type_is_float(value->type))
        return info->cost >= (info->is_repeated ? MIN_REPEATED_COST : MIN_SHARED_COST);
    /* An index in scratch would hide its stride from the accesses that it feeds. */
    for (int i = 0; i < value->axes.count && info->is_on_lanes; i++)
        if (stride_of(plan_strides(plan, value->axes.at[i]), value))
            return false;
    return info->cost >= MIN_INTEGER_COST;
}

/* Correctness is asked first, and cost only last. */
static bool should_materialize(const struct planner *planner, struct node *value)
{
    const struct use_info *info = plan_info(planner->plan, value);
    if (value->axes.count == 0)
        return value->op == OP_EXTRACT;
    if (value->op == OP_LOAD && !is_never_stored_to(planner->plan->graph, value) &&
        (info->must_precede_stores || stores_between(planner, info->point->time, info->last_time)))
        return true;
    if (info->is_read_in_place && !info->is_tile_operand)
        return false;
    if (info->is_matrix && (info->is_shared || info->is_repeated))
        return true;
    return info->is_tile_operand || is_costly_to_recompute(planner->plan, value);
}

static bool can_fuse(const struct use_info *info, const struct node *value,
                     const struct program_point *at)
{
    const struct consumer *consumer = &info->first;
    if (info->is_tile_operand || info->is_matrix || at != consumer->point ||
        !axes_equal(consumer->axes, value->axes) || !value->axes.count)
        return false;
    if (consumer->owner)
        return !is_fusion_boundary(consumer->owner) && consumer->owner->op != OP_LOAD;
    const struct node *statement = at->statements.count ? at->statements.at[0] : NULL;
    return statement && !is_serial_op(statement) &&
           (statement->op == OP_STORE || statement->op == OP_REDUCE);
}

/* Chooses a value's insertion point, and returns the nest that computes it there. */
static struct consumer materialize(const struct planner *planner, struct node *value)
{
    struct use_info *info = plan_info(planner->plan, value);
    bool leaves_loop = false;
    struct program_point *at = lift(info->first.point, home_of(planner->plan, value), &leaves_loop);
    if (value->op == OP_LOAD && stores_between(planner, info->point->time, at->time))
        at = info->point;
    info->is_materialized = true;
    info->is_fused = can_fuse(info, value, at);
    if (info->is_fused)
        return info->first;
    info->next_inserted = at->first_inserted;
    at->first_inserted = value;
    return (struct consumer){at, value, value->axes};
}

/* The consumers that recompute `value` become consumers of its operand `input`. */
static void propagate_uses(struct nest_plan *plan, const struct node *value, struct node *input)
{
    const struct use_info *from = plan_info(plan, value);
    struct use_info *to = add_use(plan, input, from->first);
    to->is_shared |= from->is_shared;
    to->is_repeated |= from->is_repeated;
    to->is_on_lanes |=
        from->is_on_lanes && (from->is_shared || input->axes.count == value->axes.count);
    to->must_precede_stores |= from->must_precede_stores;
    to->last_time = MAX(to->last_time, from->last_time);
}

static void decide_value(const struct planner *planner, struct node *value)
{
    struct nest_plan *plan = planner->plan;
    struct use_info *info = plan_info(plan, value);
    bool is_scalar_load = value->op == OP_LOAD && value->axes.count == 0;
    if (is_fusion_boundary(value) && !is_scalar_load)
        return;
    if (!info->first.point && !is_scalar_load)
        return;
    struct consumer consumer = {info->point, value, value->axes};
    bool is_lazy = !is_scalar_load && !should_materialize(planner, value);
    if (!is_lazy && !is_scalar_load) {
        consumer = materialize(planner, value);
        use_extents(plan, consumer);
    }
    bool is_gather = plan_splits_gather(plan, value, plan_lanes(plan, value->axes));
    for (int i = 0; i < value->operands.count; i++) {
        struct node *input = operand(value, i);
        /* A separate nest computes a gather's addresses, just before the consumer. */
        if (is_gather && i < 2)
            add_use(plan, input,
                    (struct consumer){is_lazy ? info->first.point : consumer.point, value,
                                      value->axes});
        if (is_gather && i == 0 && !(is_lazy && (info->is_shared || info->is_repeated)))
            continue;
        if (is_lazy)
            propagate_uses(plan, value, input);
        else
            add_use(plan, input, consumer);
        if (value->op == OP_EXTRACT && i == 0)
            plan_info(plan, input)->is_tile_operand = true;
    }
}

static void destroy_strides(void *strides)
{
    if (strides)
        ptr_analysis_destroy(strides);
}

/* Takes the new nodes of a quantized dot into the plan. */
static void adopt_quantized(struct nest_plan *plan, const struct node *dot,
                            const struct quantized_dot_plan *product)
{
    const struct packed_codes *packed = &product->packed;
    struct node *roots[] = {product->left,       product->codes, product->scales,
                            product->biases,     packed->base,   packed->line_stride,
                            packed->panel_stride};
    plan_info(plan, dot)->quantized = product;
    for (size_t i = 0; i < G_N_ELEMENTS(roots); i++)
        if (roots[i])
            mark_live(plan, expression_nodes(NODES(roots[i])));
    mark_live(plan, block_nodes(product->loads));
}

/* Gives each live dot followed by its plan, or by NULL. */
static GPtrArray *match_dots(struct graph *graph)
{
    GPtrArray *dots = g_ptr_array_new();
    g_autoptr(GPtrArray) nodes = block_nodes(graph->body);
    EACH_NODE (node, nodes)
        if (node->op == OP_DOT) {
            g_ptr_array_add(dots, node);
            g_ptr_array_add(dots, match_quantized_dot(graph, node));
        }
    return dots;
}

struct nest_plan *plan_create(struct graph *graph)
{
    g_autoptr(GPtrArray) dots = match_dots(graph);
    struct nest_plan *plan = NEW(graph->compilation, struct nest_plan, 1);
    *plan = (struct nest_plan){.graph = graph,
                               .node_count = graph->node_count,
                               .nodes = NEW(graph->compilation, struct node *, graph->node_count),
                               .infos = NEW(graph->compilation, struct use_info, graph->node_count),
                               .axis_strides = g_ptr_array_new_with_free_func(destroy_strides)};
    mark_live(plan, block_nodes(graph->body));
    for (guint i = 0; i < dots->len; i += 2)
        if (dots->pdata[i + 1])
            adopt_quantized(plan, dots->pdata[i], dots->pdata[i + 1]);
    for (int id = 0; id < plan->node_count; id++)
        if (plan->nodes[id])
            sum_costs(plan, plan->nodes[id]);

    g_autoptr(GArray) stores_before = g_array_new(false, true, sizeof(int));
    struct planner planner = {plan, 0, g_array_set_size(stores_before, 1)};
    plan->body_end = number_block(&planner, graph->body, NULL);
    for (int id = 0; id < plan->node_count; id++) {
        struct node *node = plan->nodes[id];
        if (node && is_control_flow(node))
            use_control_flow(plan, node);
        else if (node && node_is(node, IS_STATEMENT) && node->op != OP_LOAD)
            use_operands(plan, node);
    }
    /* Users have higher ids, so each value is decided after all that need it. */
    for (int id = plan->node_count - 1; id >= 0; id--)
        if (plan->nodes[id])
            decide_value(&planner, plan->nodes[id]);
    plan_copies(plan);
    return plan;
}

void plan_destroy(struct nest_plan *plan)
{
    g_clear_pointer(&plan->lane_choices, g_ptr_array_unref);
    g_ptr_array_unref(plan->axis_strides);
}
