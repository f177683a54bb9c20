/* Chooses which of a nest's loads to prefetch, and before which loop. */
#include "lowering/vectorize/fetch_box.h"
#include "lowering/vectorize/prefetch.h"

#include <inttypes.h>

enum { BLOCK_BYTES = 16384 };
enum { NEAR_BYTES = 1024 }; /* loads this close are one stream */

static bool is_index_expression(struct node *value)
{
    g_autoptr(GPtrArray) nodes = expression_nodes(NODES(value));
    EACH_NODE (node, nodes)
        if (node->axes.count && (node->op == OP_LOAD || type_is_float(node->type)))
            return false;
    return true;
}

/* A stencil's loads lie at constant distances, and the last in memory is the first to miss. */
static void add_stream(struct emitter *e, GPtrArray *streams, struct node *load)
{
    for (guint i = 0; i < streams->len; i++) {
        struct node *known = streams->pdata[i];
        struct node *distance = op_node(e, OP_SUB, operand(load, 0), operand(known, 0));
        if (distance->op != OP_CONSTANT)
            continue;
        if (ABS(distance->value) <= NEAR_BYTES) {
            if (node_equals(operand(load, 1), 1) && !node_equals(operand(known, 1), 1))
                streams->pdata[i] = load;
            return;
        }
        if (distance->value > 0) {
            g_ptr_array_insert(streams, (int)i, load);
            return;
        }
    }
    g_ptr_array_add(streams, load);
}

/* The loads from the caller's memory that no earlier nest has fetched. */
static GPtrArray *find_streams(const struct nest_walk *w)
{
    struct emitter *e = w->e;
    GPtrArray *streams = g_ptr_array_new();
    g_auto(NestCost) summary = nest_cost_of(e, w->nest, plan_strides(e->plan, w->nest->lanes));
    EACH_NODE (load, summary.loads)
        if (load->value == 0 && !g_hash_table_contains(e->prefetched, operand(load, 0)) &&
            is_index_expression(operand(load, 0)) && is_index_expression(operand(load, 1)))
            add_stream(e, streams, load);
    return streams;
}

/* Keeps the largest streams over `ranges`, and gives the bytes of the first. */
static int64_t choose_streams(struct emitter *e, const GPtrArray *streams,
                              struct axis_ranges ranges, struct prefetch_plan *plan)
{
    int64_t sizes[PENDING_PREFETCHES + 1] = {0};
    struct node *loads[PENDING_PREFETCHES + 1];
    int count = 0;
    EACH_NODE (load, streams) {
        int64_t bytes = box_bytes(box_of(e, operand(load, 0), load->type, ranges));
        int at = count;
        for (; at > 0 && sizes[at - 1] < bytes; at--) {
            sizes[at] = sizes[at - 1];
            loads[at] = loads[at - 1];
        }
        sizes[at] = bytes;
        loads[at] = load;
        count += count < PENDING_PREFETCHES;
    }
    for (plan->count = 0; plan->count < count && sizes[plan->count] >= FETCH_MIN_BYTES;
         plan->count++)
        plan->loads[plan->count] = loads[plan->count];
    return sizes[0];
}

/* The axis of the next loop outward from those over `inside`. */
static struct axis *next_loop(const struct nest_walk *w, struct axes inside)
{
    struct axis *innermost[] = {w->sched ? w->sched->inner : scalar_inner_axis(w->nest),
                                w->sched ? w->nest->lanes : NULL};
    for (int i = 0; i < 2; i++)
        if (innermost[i] && !axes_have(inside, innermost[i]))
            return innermost[i];
    for (int i = w->nest->axes.count - 1; i >= 0; i--)
        if (!axes_have(inside, w->nest->axes.at[i]))
            return w->nest->axes.at[i];
    return NULL;
}

/* Goes outward to the first loop that reads a block, or the last whose streams make boxes. */
static struct prefetch_plan choose_loop(const struct nest_walk *w, const GPtrArray *streams)
{
    struct emitter *e = w->e;
    struct prefetch_plan best = {0}, plan = {0};
    int64_t best_bytes = FETCH_MIN_BYTES;
    while ((plan.axis = next_loop(w, plan.inside))) {
        struct axes axes = axes_union(e->graph, plan.inside, axes_of(e->graph, plan.axis));
        struct axis_ranges ranges = full_ranges(e, axes);
        bool is_in_step = w->sched && plan.axis == w->sched->inner;
        if (is_in_step) {
            int lanes = MAX(w->sched->vf, w->sched->unrolled_vf);
            lanes = (int)MIN(w->sched->unrolled_vf ? lanes : MAX_STEPS * lanes,
                             w->nest->lanes->capacity);
            ranges.at[ranges.count++] =
                (struct axis_range){w->nest->lanes, i32_node(e, 0), i32_node(e, lanes), lanes};
        }
        int64_t bytes = choose_streams(e, streams, ranges, &plan);
        plan.block = MAX(BLOCK_BYTES * plan.axis->capacity / MAX(bytes, 1), 1);
        if (bytes >= best_bytes) {
            best = plan;
            best_bytes = bytes;
        }
        if (bytes > (is_in_step ? BLOCK_BYTES / 4 : BLOCK_BYTES))
            break;
        plan.inside = axes;
    }
    return best;
}

struct prefetch_plan plan_prefetch(const struct nest_walk *w)
{
    struct emitter *e = w->e;
    if (!may_prefetch(e) || !w->nest->lanes || w->is_slow_path)
        return (struct prefetch_plan){0};
    g_autoptr(GPtrArray) streams = find_streams(w);
    struct prefetch_plan plan = choose_loop(w, streams);
    for (int i = 0; i < plan.count; i++) {
        g_hash_table_add(e->prefetched, operand(plan.loads[i], 0));
        report(e->compilation, plan.loads[i]->location,
               "load: prefetched, %" PRId64 " positions of an axis of up to %" PRId64 " at a time",
               MIN(plan.block, plan.axis->capacity), plan.axis->capacity);
    }
    return plan;
}
