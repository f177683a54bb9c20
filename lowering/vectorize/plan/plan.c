#include "lowering/vectorize/plan/plan.h"

#include "lowering/graph/flow.h"
#include "lowering/vectorize/plan/cost.h"

/* From these costs on, reading a value back from scratch beats working it out again. */
enum { KEEP_REPEATED_FLOAT = 3, KEEP_SHARED_FLOAT = 4, KEEP_INTEGER = 24, COST_CEILING = 1000 };

struct planner {
    struct plan *plan;
    int time;
    GArray *stores_before; /* by time: how many earlier moments write the caller's memory */
};

struct usage *plan_usage(const struct plan *plan, const struct node *node)
{
    return node->id < plan->node_count ? &plan->usages[node->id] : NULL;
}

bool is_result(const struct node *node)
{
    return node->op == OP_RESULT || node->op == OP_PARAMETER || node->op == OP_DOT ||
           node->op == OP_ATOMIC || (node->op == OP_LOAD && node->axes.count == 0);
}

bool is_serial(const struct node *statement)
{
    if (statement->op == OP_REDUCE || statement->op == OP_SCAN)
        return statement->bodies[0]->first != NULL;
    return statement->op == OP_ATOMIC || statement->op == OP_MAP || statement->op == OP_PRINT;
}

/* Live nodes */

/* Takes and frees `found`. A tile that only a loop carries still needs its axes' extents. */
static void mark_live(struct plan *plan, GPtrArray *found)
{
    EACH_NODE (node, found) {
        plan->nodes[node->id] = node;
        for (int i = 0; i < node->axes.count; i++)
            if (!plan->nodes[node->axes.at[i]->extent->id])
                mark_live(plan, expression_nodes(NODES(node->axes.at[i]->extent)));
    }
    g_ptr_array_unref(found);
}

/* Statements get their ids in program order, so an id can stand for a time here. */
static void weigh(struct plan *plan, struct node *node)
{
    struct usage *usage = plan_usage(plan, node);
    int cost = vector_cost(&plan->graph->compilation->options, node);
    for (int i = 0; i < node->operands.count; i++) {
        const struct node *input = operand(node, i);
        const struct usage *used = plan_usage(plan, input);
        bool is_barrier = is_result(input) && input->op != OP_PARAMETER;
        usage->newest_result =
            MAX(usage->newest_result, is_barrier ? input->id : used->newest_result);
        if (input->axes.count == node->axes.count && node_is(node, IS_ELEMENTWISE))
            cost += used->cost;
    }
    usage->cost = MIN(cost, COST_CEILING);
}

/* Moments */

static struct moment *new_moment(struct planner *planner, struct block *block, struct moment *outer)
{
    struct moment *moment = NEW(planner->plan->graph->compilation, struct moment, 1);
    moment->block = block;
    moment->outer = outer;
    return moment;
}

static void set_time(struct planner *planner, struct moment *moment, bool stores)
{
    GArray *counts = planner->stores_before;
    int count = g_array_index(counts, int, counts->len - 1) + stores;
    g_array_append_val(counts, count);
    moment->time = moment->end_time = planner->time++;
}

static bool can_share_nest(struct plan *plan, const struct node *first, const struct node *next)
{
    if (next->op != first->op || !axes_equal(next->axes, first->axes) || !next->axes.count)
        return false;
    return next->op == OP_STORE ||
           (next->op == OP_REDUCE && next->axis == first->axis &&
            plan_usage(plan, next)->newest_result < first->id &&
            reduction_identity(plan->graph, first) && reduction_identity(plan->graph, next));
}

/* Adds to `group` the statements after its first that can share a nest with it. */
static void gather_group(struct plan *plan, GPtrArray *group)
{
    const struct node *first = group->pdata[0];
    for (struct node *next = first->next; next; next = next->next) {
        bool is_independent_load = first->op == OP_REDUCE && next->op == OP_LOAD &&
                                   plan_usage(plan, next)->newest_result < first->id;
        if (can_share_nest(plan, first, next))
            g_ptr_array_add(group, next);
        else if (!is_independent_load)
            break;
    }
}

static struct moment *time_block(struct planner *planner, struct block *block, struct moment *outer)
{
    struct plan *plan = planner->plan;
    EACH_STATEMENT (statement, block) {
        struct usage *usage = plan_usage(plan, statement);
        if (!usage->moment) {
            g_autoptr(GPtrArray) group = g_ptr_array_new();
            g_ptr_array_add(group, statement);
            if (statement->op == OP_STORE || statement->op == OP_REDUCE)
                gather_group(plan, group);
            struct moment *moment = new_moment(planner, block, outer);
            moment->statements =
                graph_nodes(plan->graph, (int)group->len, (struct node **)group->pdata);
            for (guint i = 0; i < group->len; i++)
                plan_usage(plan, group->pdata[i])->moment = moment;
        }
        struct moment *moment = usage->moment;
        if (statement != moment->statements.at[moment->statements.count - 1])
            continue;
        set_time(planner, moment, statement->op == OP_STORE || statement->op == OP_ATOMIC);
        for (int i = 0; i < moment->statements.count; i++) {
            struct node *member = moment->statements.at[i];
            for (int j = 0; j < 2 && member->bodies[j]; j++)
                plan_usage(plan, member)->body_ends[j] =
                    time_block(planner, member->bodies[j], moment);
        }
        moment->end_time = planner->time - 1;
    }
    struct moment *end = new_moment(planner, block, outer);
    set_time(planner, end, false);
    return end;
}

/* Whether a moment from time `first` up to, but not including, `last` may store. */
static bool stores_between(const struct planner *planner, int first, int last)
{
    return last > first && g_array_index(planner->stores_before, int, last) >
                               g_array_index(planner->stores_before, int, first);
}

/* Uses */

/* The innermost block that a value depends on, for its elements or for how many there are. */
static const struct block *home_of(const struct plan *plan, const struct node *node)
{
    const struct block *home = node->block ? node->block : plan->graph->body;
    for (int i = 0; i < node->axes.count; i++) {
        const struct block *block = node->axes.at[i]->extent->block;
        if (block && block->depth > home->depth)
            home = block;
    }
    return home;
}

static struct moment *lift(struct moment *moment, const struct block *home, bool *leaves_loop)
{
    while (moment->block != home && moment->outer) {
        moment = moment->outer;
        *leaves_loop |= moment->statements.at[0]->op != OP_IF;
    }
    return moment;
}

static bool comes_before(struct site a, struct site b)
{
    if (a.moment != b.moment)
        return a.moment->time < b.moment->time;
    return a.owner && (!b.owner || a.owner->id < b.owner->id);
}

static void note_site(struct usage *usage, struct site site)
{
    const struct site *first = &usage->first;
    if (first->moment)
        usage->is_shared |= first->moment != site.moment || first->owner != site.owner ||
                            !axes_equal(first->axes, site.axes);
    if (!first->moment || comes_before(site, *first))
        usage->first = site;
}

/* A use inside a loop that is deeper than the value lasts until that loop ends. */
static void note_time(struct plan *plan, struct node *value, struct moment *moment)
{
    struct usage *usage = plan_usage(plan, value);
    struct moment *lifted = lift(moment, home_of(plan, value), &usage->is_repeated);
    usage->last_time =
        MAX(usage->last_time, lifted == moment ? moment->time : lifted->end_time + 1);
}

static struct usage *use(struct plan *plan, struct node *value, struct site site)
{
    struct usage *usage = plan_usage(plan, value);
    note_site(usage, site);
    note_time(plan, value, site.moment);
    usage->is_repeated |= site.axes.count > value->axes.count;
    usage->is_on_lanes |= axes_have(value->axes, plan_lanes(plan, site.axes));
    return usage;
}

static void use_extents(struct plan *plan, struct site site)
{
    for (int i = 0; i < site.axes.count; i++)
        use(plan, site.axes.at[i]->extent, site);
}

static void use_to_fill(struct plan *plan, struct moment *moment, struct nodes values,
                        struct nodes targets)
{
    /* Any values before those with targets are scalars that steer the statement. */
    int extra = values.count - targets.count;
    for (int i = 0; i < values.count; i++) {
        struct site site = {moment, NULL,
                            i < extra ? values.at[i]->axes : targets.at[i - extra]->axes};
        use(plan, values.at[i], site);
        use_extents(plan, site);
    }
}

static void use_as_tile(struct plan *plan, struct node *value, struct site site, struct axis *lanes)
{
    struct usage *usage = use(plan, value, site);
    usage->is_tile_operand = true;
    if (!usage->lanes)
        usage->lanes = lanes;
}

/* A routine's operand is kept only if it serves again. Otherwise the dot finds it a place. */
static void use_as_matrix(struct plan *plan, struct node *value, struct site site,
                          struct axis *lanes)
{
    site.axes = value->axes;
    struct usage *usage = use(plan, value, site);
    usage->is_matrix = true;
    if (!usage->lanes)
        usage->lanes = lanes;
}

static void use_dot(struct plan *plan, struct node *dot, struct site site)
{
    struct product product = plan_product(plan, dot);
    if (product.kernel) {
        use_as_matrix(plan, product.left, site, dot->axis);
        use_as_matrix(plan, product.right, site, product.columns);
    } else {
        use_as_tile(plan, product.left, site, NULL);
        use_as_tile(plan, product.right, site,
                    axes_have(product.right->axes, product.columns) ? product.columns : NULL);
    }
    use(plan, operand(dot, 2), site);
    use(plan, dot->axis->extent, site);
}

static void use_control_flow(struct plan *plan, struct node *statement)
{
    struct usage *usage = plan_usage(plan, statement);
    struct nodes entry = statement->op == OP_WHILE ? statement->bodies[0]->parameters
                         : statement->op == OP_FOR ? statement->results
                                                   : (struct nodes){0};
    use_to_fill(plan, usage->moment, statement->operands, entry);
    for (int i = 0; i < 2 && statement->bodies[i]; i++)
        use_to_fill(plan, usage->body_ends[i], statement->bodies[i]->yields,
                    statement->op == OP_WHILE && i == 1 ? entry : statement->results);
}

static void use_operands(struct plan *plan, struct node *statement)
{
    struct usage *usage = plan_usage(plan, statement);
    struct site site = {usage->moment, NULL, statement->axes};
    use_extents(plan, site);
    if (statement->op == OP_DOT) {
        use_dot(plan, statement, site);
        return;
    }
    for (int i = 0; i < statement->operands.count; i++) {
        /* A store may be redirected to scratch, and copied out under the same addresses later. */
        bool is_place = statement->op == OP_STORE && i < 2;
        use(plan, operand(statement, i), site)->must_precede_stores |=
            is_place || statement->op == OP_ATOMIC;
    }
    if (statement->bodies[0])
        use_to_fill(plan, usage->body_ends[0], statement->bodies[0]->yields, (struct nodes){0});
}

/* Keeping */

static bool is_costly_access(struct plan *plan, struct node *load)
{
    struct axis *lanes = plan_lanes(plan, load->axes);
    struct node *stride = stride_of(plan_strides(plan, lanes), operand(load, 0));
    return access_cost(stride, load->type, lanes->capacity, false) > 3 * COST_PART_ACCESS;
}

static bool is_worth_keeping(struct plan *plan, struct node *value)
{
    const struct usage *usage = plan_usage(plan, value);
    if (!usage->is_shared && !usage->is_repeated)
        return false;
    if (value->op == OP_LOAD)
        return usage->is_on_lanes && is_costly_access(plan, value);
    if (type_is_float(value->type))
        return usage->cost >= (usage->is_repeated ? KEEP_REPEATED_FLOAT : KEEP_SHARED_FLOAT);
    /* Keeping an index would hide its stride from the accesses that it feeds. */
    for (int i = 0; i < value->axes.count && usage->is_on_lanes; i++)
        if (stride_of(plan_strides(plan, value->axes.at[i]), value))
            return false;
    return usage->cost >= KEEP_INTEGER;
}

static bool should_keep(const struct planner *planner, struct node *value)
{
    const struct usage *usage = plan_usage(planner->plan, value);
    if (value->axes.count == 0)
        return value->op == OP_EXTRACT;
    if (value->op == OP_LOAD && (usage->must_precede_stores ||
                                 stores_between(planner, usage->moment->time, usage->last_time)))
        return true;
    if (usage->is_matrix && (usage->is_shared || usage->is_repeated))
        return true;
    return usage->is_tile_operand || is_worth_keeping(planner->plan, value);
}

static bool can_fuse(const struct usage *usage, const struct node *value, const struct moment *due)
{
    const struct site *site = &usage->first;
    if (usage->is_tile_operand || usage->is_matrix || due != site->moment ||
        !axes_equal(site->axes, value->axes) || !value->axes.count)
        return false;
    if (site->owner)
        return !is_result(site->owner) && site->owner->op != OP_LOAD;
    const struct node *statement = due->statements.count ? due->statements.at[0] : NULL;
    return statement && !is_serial(statement) &&
           (statement->op == OP_STORE || statement->op == OP_REDUCE);
}

/* Settles where a kept value is worked out, and returns that site. */
static struct site schedule(const struct planner *planner, struct node *value)
{
    struct usage *usage = plan_usage(planner->plan, value);
    bool leaves_loop = false;
    struct moment *due = lift(usage->first.moment, home_of(planner->plan, value), &leaves_loop);
    if (value->op == OP_LOAD && stores_between(planner, usage->moment->time, due->time))
        due = usage->moment;
    usage->is_kept = true;
    usage->is_fused = can_fuse(usage, value, due);
    if (usage->is_fused)
        return usage->first;
    usage->next_due = due->first_due;
    due->first_due = value;
    return (struct site){due, value, value->axes};
}

/* The sites that work out an unkept value work out its operands too. */
static void pass_on(struct plan *plan, const struct node *value, struct node *input)
{
    const struct usage *from = plan_usage(plan, value);
    struct usage *to = use(plan, input, from->first);
    to->is_shared |= from->is_shared;
    to->is_repeated |= from->is_repeated;
    to->is_on_lanes |=
        from->is_on_lanes && (from->is_shared || input->axes.count == value->axes.count);
    to->must_precede_stores |= from->must_precede_stores;
    to->last_time = MAX(to->last_time, from->last_time);
}

static void settle(const struct planner *planner, struct node *value)
{
    struct plan *plan = planner->plan;
    struct usage *usage = plan_usage(plan, value);
    bool is_scalar_load = value->op == OP_LOAD && value->axes.count == 0;
    if (is_result(value) && !is_scalar_load)
        return;
    if (!usage->first.moment && !is_scalar_load)
        return;
    struct site site = {usage->moment, value, value->axes};
    bool is_lazy = !is_scalar_load && !should_keep(planner, value);
    if (!is_lazy && !is_scalar_load) {
        site = schedule(planner, value);
        use_extents(plan, site);
    }
    bool is_gather = plan_gathers_apart(plan, value, plan_lanes(plan, value->axes));
    for (int i = 0; i < value->operands.count; i++) {
        struct node *input = operand(value, i);
        /* A nest of its own works a gather's addresses out, just before the site that needs it. */
        if (is_gather && i < 2)
            use(plan, input,
                (struct site){is_lazy ? usage->first.moment : site.moment, value, value->axes});
        if (is_gather && i == 0 && !(is_lazy && (usage->is_shared || usage->is_repeated)))
            continue;
        if (is_lazy)
            pass_on(plan, value, input);
        else
            use(plan, input, site);
        if (value->op == OP_EXTRACT && i == 0)
            plan_usage(plan, input)->is_tile_operand = true;
    }
}

static void destroy_strides(void *strides)
{
    if (strides)
        ptr_analysis_destroy(strides);
}

struct plan *plan_create(struct graph *graph)
{
    struct plan *plan = NEW(graph->compilation, struct plan, 1);
    *plan = (struct plan){.graph = graph,
                          .node_count = graph->node_count,
                          .nodes = NEW(graph->compilation, struct node *, graph->node_count),
                          .usages = NEW(graph->compilation, struct usage, graph->node_count),
                          .axis_strides = g_ptr_array_new_with_free_func(destroy_strides)};
    mark_live(plan, block_nodes(graph->body));
    for (int id = 0; id < plan->node_count; id++)
        if (plan->nodes[id])
            weigh(plan, plan->nodes[id]);

    g_autoptr(GArray) stores_before = g_array_new(false, true, sizeof(int));
    struct planner planner = {plan, 0, g_array_set_size(stores_before, 1)};
    plan->body_end = time_block(&planner, graph->body, NULL);
    for (int id = 0; id < plan->node_count; id++) {
        struct node *node = plan->nodes[id];
        if (node && is_control_flow(node))
            use_control_flow(plan, node);
        else if (node && node_is(node, IS_STATEMENT) && node->op != OP_LOAD)
            use_operands(plan, node);
    }
    /* Users have higher ids, so each value is settled after all that need it. */
    for (int id = plan->node_count - 1; id >= 0; id--)
        if (plan->nodes[id])
            settle(&planner, plan->nodes[id]);
    return plan;
}

void plan_destroy(struct plan *plan)
{
    g_clear_pointer(&plan->lane_choices, g_ptr_array_unref);
    g_ptr_array_unref(plan->axis_strides);
}
