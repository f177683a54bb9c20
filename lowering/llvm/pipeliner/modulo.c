/* Iterative modulo scheduling, after Rau: gives each node a time, so that iterations can start an
 * interval apart. It works on bundles, which are leaders with the accesses fused to them. */
#include "lowering/llvm/pipeliner/body.h"

#define UNPLACED INT_MIN
#define PLACEMENTS_PER_BUNDLE 6
#define TYPICAL_TRIPS 32
#define MAX_STAGES 4
#define WORK_LIMIT 400000 /* placements for one body, which bounds the time to compile */

struct row {
    struct packet packet;
    int count;
    struct node *bundles[PACKET_SLOTS];
};

struct scheduler {
    struct body *body;
    int count;
    struct node *order[MAX_NODES]; /* each after those it depends on, one result at a time */
    struct node *queue[MAX_NODES]; /* by urgency */
    int urgency[MAX_NODES], height[MAX_NODES], last_time[MAX_NODES]; /* by node index */
    int critical_path;
    struct row rows[MAX_INTERVAL];
    GRand *random;
    int work;
};

int least_interval(const struct body *body)
{
    struct resource_use demand = {0};
    for (int i = 0; i < body->node_count; i++)
        resource_use_add(&demand, body->nodes[i]->opcode.slots, units_of(body->nodes[i]),
                         loads_vector(body->nodes[i]));
    return resource_mii(&demand);
}

int stage_count(const struct body *body)
{
    return (body->length + body->interval - 1) / body->interval;
}

static int expected_trips(const struct body *body)
{
    int64_t trips = TYPICAL_TRIPS;
    is_number(body->source->trips, &trips);
    return (int)MIN(trips, 1000);
}

/* A stage is another copy of the body's code, which must save a little to be worth it. */
int estimated_cost(const struct body *body)
{
    return ((expected_trips(body) - 1) * body->interval) + body->length +
           (stage_count(body) * (1 + (body->interval / 8)));
}

/* Moves the edges of fused accesses to their leaders. */
static void gather_edges(struct body *body)
{
    g_autoptr(GPtrArray) edges = g_ptr_array_new();
    EACH_NODE (node, body) {
        EACH_SUCCESSOR (edge, node)
            g_ptr_array_add(edges, edge);
        node->successors = node->predecessors = NULL;
    }
    for (guint i = edges->len; i-- > 0;) {
        const struct edge *edge = edges->pdata[i];
        if (edge->from->leader != edge->to->leader || edge->distance > 0)
            add_edge(body, edge->from->leader, edge->to->leader, edge->latency, edge->distance)
                ->is_data = edge->is_data;
    }
}

/* False if the node depends on itself. */
static bool append_in_order(struct scheduler *s, struct node *node)
{
    unsigned entered = s->body->visit - 1;
    if (node->visit >= entered)
        return node->visit != entered;
    node->visit = entered;
    EACH_PREDECESSOR (edge, node)
        if (edge->distance == 0 && !append_in_order(s, edge->from))
            return false;
    node->visit = s->body->visit;
    s->order[s->count++] = node;
    return true;
}

static bool is_final(const struct node *node)
{
    EACH_SUCCESSOR (edge, node)
        if (edge->distance == 0 && edge->is_data)
            return false;
    return true;
}

static bool order_bundles(struct scheduler *s)
{
    s->body->visit += 2;
    EACH_NODE (node, s->body)
        if (node->leader == node && is_final(node) && !append_in_order(s, node))
            return false;
    EACH_NODE (node, s->body)
        if (node->leader == node && !append_in_order(s, node))
            return false;
    for (int i = s->count; i-- > 0;) {
        int *height = &s->height[s->order[i]->index];
        EACH_SUCCESSOR (edge, s->order[i])
            if (edge->distance == 0)
                *height = MAX(*height, s->height[edge->to->index] + edge->latency);
        s->critical_path = MAX(s->critical_path, *height);
    }
    return true;
}

static int slack(const struct scheduler *s, const struct edge *edge)
{
    return edge->to->time + (edge->distance * s->body->interval) - edge->from->time - edge->latency;
}

/* Whether no cycle of edges is too long for the interval. */
static bool recurrences_fit(struct scheduler *s)
{
    for (int i = 0; i < s->count; i++)
        s->order[i]->time = 0;
    for (int pass = 0; pass < 4 * MAX_STAGES; pass++) {
        bool moved = false;
        for (int i = 0; i < s->count; i++)
            EACH_PREDECESSOR (edge, s->order[i]) {
                moved |= slack(s, edge) < 0;
                edge->to->time -= MIN(0, slack(s, edge));
            }
        if (!moved)
            return true;
    }
    return false;
}

static struct row *row_at(struct scheduler *s, int time)
{
    return &s->rows[time % s->body->interval];
}

static bool fits(struct scheduler *s, const struct node *bundle, int time)
{
    struct packet packet = row_at(s, time)->packet;
    return packet_add_bundle(&packet, bundle);
}

static void place(struct scheduler *s, struct node *bundle, int time)
{
    struct row *row = row_at(s, time);
    packet_add_bundle(&row->packet, bundle);
    row->bundles[row->count++] = bundle;
    bundle->time = s->last_time[bundle->index] = time;
}

static void unplace(struct scheduler *s, struct node *bundle)
{
    struct row *row = row_at(s, bundle->time);
    struct row rest = {.packet = EMPTY_PACKET};
    for (int i = 0; i < row->count; i++)
        if (row->bundles[i] != bundle) {
            packet_add_bundle(&rest.packet, row->bundles[i]);
            rest.bundles[rest.count++] = row->bundles[i];
        }
    *row = rest;
    bundle->time = UNPLACED;
}

/* Takes out one bundle if that is enough, and otherwise the oldest until it is. */
static void make_room(struct scheduler *s, const struct node *bundle, int time)
{
    struct row *row = row_at(s, time);
    for (int i = row->count; i > 0 && !fits(s, bundle, time); i--) {
        struct node *other = row->bundles[0];
        int other_time = other->time;
        unplace(s, other);
        if (!fits(s, bundle, time))
            place(s, other, other_time);
    }
    while (!fits(s, bundle, time))
        unplace(s, row->bundles[0]);
}

static bool is_root(const struct node *bundle)
{
    for (int i = 0; i < bundle->operand_count; i++) {
        const struct value *value = bundle->operands[i].low;
        if (value && value->file != FILE_SCALAR && value->node && value->node->leader != bundle)
            return false;
    }
    return true;
}

static int earliest_time(const struct scheduler *s, const struct node *bundle)
{
    int time = is_root(bundle) ? s->urgency[bundle->index] : 0;
    EACH_PREDECESSOR (edge, bundle)
        if (edge->from->time != UNPLACED)
            time =
                MAX(time, edge->from->time + edge->latency - (edge->distance * s->body->interval));
    return time;
}

static int latest_time(const struct scheduler *s, const struct node *bundle, int time)
{
    EACH_SUCCESSOR (edge, bundle)
        if (edge->to->time != UNPLACED && edge->to != bundle)
            time = MIN(time, edge->to->time - edge->latency + (edge->distance * s->body->interval));
    return time;
}

static void place_by_force(struct scheduler *s, struct node *bundle)
{
    int earliest = earliest_time(s, bundle);
    int time = earliest;
    while (time < earliest + s->body->interval && !fits(s, bundle, time))
        time++;
    int latest = latest_time(s, bundle, earliest + s->body->interval - 1);
    int last = s->last_time[bundle->index];
    if (time == earliest + s->body->interval || (time > latest && last < latest))
        time = MAX(earliest, last + 1);
    make_room(s, bundle, time);
    place(s, bundle, time);
    EACH_SUCCESSOR (edge, bundle)
        if (edge->to->time != UNPLACED && slack(s, edge) < 0)
            unplace(s, edge->to);
}

static gint by_urgency(gconstpointer a, gconstpointer b, gpointer scheduler)
{
    const int *urgency = ((const struct scheduler *)scheduler)->urgency;
    return urgency[(*(struct node *const *)a)->index] - urgency[(*(struct node *const *)b)->index];
}

/* With no stagger, independent chains advance side by side, which is short but takes many
 * registers. With a stagger of one interval, they start one after another. */
static void rank_bundles(struct scheduler *s, int stagger, int jitter)
{
    for (int i = 0; i < s->count; i++) {
        struct node *bundle = s->queue[i] = s->order[i];
        s->urgency[bundle->index] = (stagger * i / s->count) + s->critical_path -
                                    s->height[bundle->index] +
                                    g_rand_int_range(s->random, 0, jitter + 1);
        s->last_time[bundle->index] = -1;
        bundle->time = UNPLACED;
    }
    g_qsort_with_data((void *)s->queue, s->count, sizeof *s->queue, by_urgency, s);
    for (int i = 0; i < s->body->interval; i++)
        s->rows[i] = (struct row){.packet = EMPTY_PACKET};
}

static bool place_all(struct scheduler *s)
{
    for (int budget = PLACEMENTS_PER_BUNDLE * s->count; budget > 0; budget--, s->work++) {
        int i = 0;
        while (i < s->count && s->queue[i]->time != UNPLACED)
            i++;
        if (i == s->count)
            return true;
        place_by_force(s, s->queue[i]);
    }
    return false;
}

/* Whether the bundle's result would rather be made late: it is the last to read no vector. */
static bool gains_by_waiting(const struct node *bundle)
{
    bool has_users = false;
    EACH_SUCCESSOR (edge, bundle)
        has_users |= edge->is_data && edge->distance == 0;
    int freed = 0;
    EACH_PREDECESSOR (edge, bundle) {
        bool is_last = edge->is_data && edge->distance == 0;
        EACH_SUCCESSOR (other, edge->from)
            is_last &= !other->is_data || other->to->time <= bundle->time;
        freed += is_last;
    }
    return has_users && (freed <= 1 || is_root(bundle));
}

static void shorten_waits(struct scheduler *s, int end)
{
    for (int i = s->count; i-- > 0;) {
        struct node *bundle = s->order[i];
        if (!gains_by_waiting(bundle))
            continue;
        int time = latest_time(s, bundle, end);
        unplace(s, bundle);
        while (!fits(s, bundle, time))
            time--;
        place(s, bundle, time);
    }
}

static void settle_times(struct scheduler *s)
{
    int first = INT_MAX;
    int last = 0;
    for (int i = 0; i < s->count; i++)
        last = MAX(last, s->order[i]->time);
    shorten_waits(s, last);
    for (int i = 0; i < s->count; i++)
        first = MIN(first, s->order[i]->time);
    for (int i = 0; i < s->count; i++)
        s->order[i]->time -= first;
    EACH_NODE (node, s->body)
        node->time = node->leader->time;
    s->body->length = last - first + 1;
}

static int most_stages(const struct body *body)
{
    return MIN(MAX_STAGES, expected_trips(body) + 1);
}

struct best {
    int cost, interval, length;
    int times[MAX_NODES];
};

static void try_interval(struct scheduler *s, struct best *best, int attempts)
{
    struct body *body = s->body;
    for (int attempt = 0; attempt < attempts; attempt++) {
        rank_bundles(s, body->interval * (attempt % 4) / 3,
                     attempt < 4 ? 0 : 1 + (attempt / 4 % 3));
        if (!place_all(s))
            continue;
        settle_times(s);
        if (stage_count(body) > most_stages(body) || estimated_cost(body) >= best->cost ||
            !assign_registers(body))
            continue;
        *best = (struct best){estimated_cost(body), body->interval, body->length, {0}};
        EACH_NODE (node, body)
            best->times[node->index] = node->time;
    }
}

static bool search_intervals(struct scheduler *s, int cost_to_beat)
{
    struct body *body = s->body;
    struct best best = {.cost = cost_to_beat};
    int least = least_interval(body);
    int attempts = CLAMP(2000 / s->count, 8, 48);
    int most = MIN(MAX_INTERVAL, MAX(least * 3 / 2, s->critical_path) + 4);
    for (int interval = least; interval <= most && s->work < WORK_LIMIT;
         interval += 1 + (interval / 32)) {
        body->interval = interval;
        body->length = MAX(interval, s->critical_path + 1);
        if (estimated_cost(body) >= best.cost)
            break;
        if (recurrences_fit(s))
            try_interval(s, &best, attempts);
    }
    if (!best.interval)
        return obstruct(body, "it needs more registers than there are");
    body->interval = best.interval;
    body->length = best.length;
    EACH_NODE (node, body)
        node->time = best.times[node->index];
    return assign_registers(body);
}

bool find_schedule(struct body *body, int cost_to_beat)
{
    g_autofree struct scheduler *s = g_new0(struct scheduler, 1);
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    s->body = body;
    s->random = random;
    gather_edges(body);
    if (!order_bundles(s) || s->count == 0)
        return obstruct(body, "its carried values trade places");
    return search_intervals(s, cost_to_beat);
}
