/* Iterative modulo scheduling (B. R. Rau, MICRO-27, 1994). Each node gets a time, in packets, such
 * that a new iteration can start every II packets, the initiation interval. A node at time t is in
 * stage t / II, and takes its slot and units in row t % II of the modulo reservation table (MRT).
 * Resources bound II from below by ResMII, and cycles of dependences by RecMII. For one II, the
 * unplaced node of highest priority takes the first row with room, or evicts what is in its way,
 * until all are placed or a budget runs out.
 *
 * Requires the edges of tie_registers, and the bundles of fold_accesses: what is placed is a
 * bundle, a node with the .tmp load and the .new store that must share its packet.
 *
 *     before, one iteration        after, the kernel at II = ResMII = 1, with two stages
 *     x = load(in++)               { v0.tmp = vmem(r0++#1); v1.w = vabs(v0.w)   iteration i + 1
 *     a = vabs(x); y = vnot(a)       v2 = vnot(v1); vmem(r1++#1) = v2.new }     iteration i
 *     store(out++, y)
 *
 * Where we differ from Rau:
 * - RecMII is not computed. The search starts at ResMII, and skips each II that a cycle exceeds.
 * - There are no rotating registers and no modulo variable expansion. Anti-dependences keep each
 *   lifetime within II, and a schedule counts only if its registers can be allocated.
 * - Priority is height within one iteration, not HeightR. Each II is tried many times, with the
 *   priorities staggered and jittered from a fixed seed.
 * - Placed bundles then sink toward their users, which shortens lifetimes.
 * - The winner is not the first II that works, but the schedule of least schedule_cost. */
#include "lowering/llvm/pipeliner/body.h"

#define UNPLACED INT_MIN
#define BUDGET_RATIO 6 /* placements for each bundle, before an attempt is given up */
#define TYPICAL_TRIPS 32
#define MAX_STAGES 4
#define WORK_LIMIT 400000 /* placements for one body, which bounds the time to compile */

struct mrt_row {
    struct packet packet;
    int count;
    struct ddg_node *bundles[PACKET_SLOTS];
};

struct modulo_scheduler {
    struct loop_body *body;
    int count;
    struct ddg_node *order[MAX_NODES]; /* topological, and depth first */
    struct ddg_node *queue[MAX_NODES]; /* by priority, the lowest number first */
    int priority[MAX_NODES], height[MAX_NODES], last_time[MAX_NODES]; /* by node index */
    int rank[MAX_NODES]; /* by node index, the place in `queue` */
    int first_unplaced;  /* no earlier bundle of `queue` is */
    int critical_path;
    struct mrt_row mrt[MAX_II];
    GRand *random;
    int work;
};

int res_mii(const struct loop_body *body)
{
    struct resource_use demand = {0};
    for (int i = 0; i < body->node_count; i++)
        resource_use_add(&demand, body->nodes[i]->opcode.slots, units_needed(body->nodes[i]),
                         loads_vector(body->nodes[i]));
    return resource_mii(&demand);
}

int pipeline_stages(const struct loop_body *body)
{
    return (body->length + body->ii - 1) / body->ii;
}

static int expected_trips(const struct loop_body *body)
{
    int64_t trips = TYPICAL_TRIPS;
    is_llvm_int(body->source->trips, &trips);
    return (int)MIN(trips, 1000);
}

/* The estimated cycles of the whole loop, in HVX packets: latencies include stalls, so a row that
 * waits costs as much as a full one. Each stage is charged too, since it adds a copy of the body to
 * the prologue and epilogue. */
int schedule_cost(const struct loop_body *body)
{
    return ((expected_trips(body) - 1) * body->ii) + body->length +
           (pipeline_stages(body) * (1 + (body->ii / 8)));
}

/* Moves the edges of folded accesses to their leaders, so that they join bundles. */
static void gather_edges(struct loop_body *body)
{
    g_autoptr(GPtrArray) edges = g_ptr_array_new();
    EACH_NODE (node, body) {
        EACH_SUCCESSOR (edge, node)
            g_ptr_array_add(edges, edge);
        node->successors = node->predecessors = NULL;
    }
    for (guint i = edges->len; i-- > 0;) {
        const struct ddg_edge *edge = edges->pdata[i];
        if (edge->from->leader != edge->to->leader || edge->distance > 0)
            add_dependence(body, edge->from->leader, edge->to->leader, edge->latency,
                           edge->distance)
                ->is_data = edge->is_data;
    }
}

/* Appends the node after its predecessors. False if it depends on itself within an iteration. */
static bool append_in_order(struct modulo_scheduler *s, struct ddg_node *node)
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

static bool is_final(const struct ddg_node *node)
{
    EACH_SUCCESSOR (edge, node)
        if (edge->distance == 0 && edge->is_data)
            return false;
    return true;
}

/* Sorts the bundles topologically, and finds their heights and the critical path. */
static bool order_bundles(struct modulo_scheduler *s)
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

static int slack(const struct modulo_scheduler *s, const struct ddg_edge *edge)
{
    return edge->to->time + (edge->distance * s->body->ii) - edge->from->time - edge->latency;
}

/* Whether II is at least RecMII: relaxing the edges, as Bellman-Ford does, comes to rest. The
 * passes are bounded, so it may err toward no. */
static bool recurrences_fit(struct modulo_scheduler *s)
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

static struct mrt_row *row_at(struct modulo_scheduler *s, int time)
{
    return &s->mrt[time % s->body->ii];
}

static bool fits(struct modulo_scheduler *s, const struct ddg_node *bundle, int time)
{
    struct packet packet = row_at(s, time)->packet;
    return packet_add_bundle(&packet, bundle);
}

static void place(struct modulo_scheduler *s, struct ddg_node *bundle, int time)
{
    struct mrt_row *row = row_at(s, time);
    packet_add_bundle(&row->packet, bundle);
    row->bundles[row->count++] = bundle;
    bundle->time = s->last_time[bundle->index] = time;
}

static void unplace(struct modulo_scheduler *s, struct ddg_node *bundle)
{
    struct mrt_row *row = row_at(s, bundle->time);
    struct mrt_row rest = {.packet = EMPTY_PACKET};
    for (int i = 0; i < row->count; i++)
        if (row->bundles[i] != bundle) {
            packet_add_bundle(&rest.packet, row->bundles[i]);
            rest.bundles[rest.count++] = row->bundles[i];
        }
    *row = rest;
    s->first_unplaced = MIN(s->first_unplaced, s->rank[bundle->index]);
    bundle->time = UNPLACED;
}

/* Evicts one bundle from the row if that makes room, and otherwise the oldest until there is. */
static void make_room(struct modulo_scheduler *s, const struct ddg_node *bundle, int time)
{
    struct mrt_row *row = row_at(s, time);
    for (int i = row->count; i > 0 && !fits(s, bundle, time); i--) {
        struct ddg_node *other = row->bundles[0];
        int other_time = other->time;
        unplace(s, other);
        if (!fits(s, bundle, time))
            place(s, other, other_time);
    }
    while (!fits(s, bundle, time))
        unplace(s, row->bundles[0]);
}

/* Whether the bundle reads no vector or predicate that another makes in this iteration. */
static bool is_root(const struct ddg_node *bundle)
{
    for (int i = 0; i < bundle->operand_count; i++) {
        const struct vreg *value = bundle->operands[i].low;
        if (value && value->file != FILE_SCALAR && value->node && value->node->leader != bundle)
            return false;
    }
    return true;
}

/* Rau's Estart, from the placed predecessors. A root also waits until the time that its priority
 * gives, or every chain would start at 0. */
static int earliest_time(const struct modulo_scheduler *s, const struct ddg_node *bundle)
{
    int time = is_root(bundle) ? s->priority[bundle->index] : 0;
    EACH_PREDECESSOR (edge, bundle)
        if (edge->from->time != UNPLACED)
            time = MAX(time, edge->from->time + edge->latency - (edge->distance * s->body->ii));
    return time;
}

static int latest_time(const struct modulo_scheduler *s, const struct ddg_node *bundle, int time)
{
    EACH_SUCCESSOR (edge, bundle)
        if (edge->to->time != UNPLACED && edge->to != bundle)
            time = MIN(time, edge->to->time - edge->latency + (edge->distance * s->body->ii));
    return time;
}

/* A bundle that finds no row in time is forced in, later than it was last placed so that two cannot
 * evict each other forever. Successors that are now too early are evicted too. */
static void place_or_evict(struct modulo_scheduler *s, struct ddg_node *bundle)
{
    int earliest = earliest_time(s, bundle);
    int time = earliest;
    while (time < earliest + s->body->ii && !fits(s, bundle, time))
        time++;
    int latest = latest_time(s, bundle, earliest + s->body->ii - 1);
    int last = s->last_time[bundle->index];
    if (time == earliest + s->body->ii || (time > latest && last < latest))
        time = MAX(earliest, last + 1);
    make_room(s, bundle, time);
    place(s, bundle, time);
    EACH_SUCCESSOR (edge, bundle)
        if (edge->to->time != UNPLACED && slack(s, edge) < 0)
            unplace(s, edge->to);
}

static gint by_priority(gconstpointer a, gconstpointer b, gpointer scheduler)
{
    const int *priority = ((const struct modulo_scheduler *)scheduler)->priority;
    return priority[(*(struct ddg_node *const *)a)->index] -
           priority[(*(struct ddg_node *const *)b)->index];
}

/* Starts an attempt: sets the priorities, and empties the MRT. With no stagger, independent chains
 * advance side by side, which is short but takes many registers. With a stagger of II, they start
 * one after another. */
static void rank_bundles(struct modulo_scheduler *s, int stagger, int jitter)
{
    for (int i = 0; i < s->count; i++) {
        struct ddg_node *bundle = s->queue[i] = s->order[i];
        s->priority[bundle->index] = (stagger * i / s->count) + s->critical_path -
                                     s->height[bundle->index] +
                                     g_rand_int_range(s->random, 0, jitter + 1);
        s->last_time[bundle->index] = -1;
        bundle->time = UNPLACED;
    }
    g_qsort_with_data((void *)s->queue, s->count, sizeof *s->queue, by_priority, s);
    for (int i = 0; i < s->count; i++)
        s->rank[s->queue[i]->index] = i;
    s->first_unplaced = 0;
    for (int i = 0; i < s->body->ii; i++)
        s->mrt[i] = (struct mrt_row){.packet = EMPTY_PACKET};
}

static bool place_all(struct modulo_scheduler *s)
{
    for (int budget = BUDGET_RATIO * s->count; budget > 0; budget--, s->work++) {
        while (s->first_unplaced < s->count && s->queue[s->first_unplaced]->time != UNPLACED)
            s->first_unplaced++;
        if (s->first_unplaced == s->count)
            return true;
        place_or_evict(s, s->queue[s->first_unplaced]);
    }
    return false;
}

/* Whether moving the bundle later should save registers: that shortens its result's lifetime, and
 * lengthens that of each operand whose last use it is. */
static bool gains_by_sinking(const struct ddg_node *bundle)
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

static void sink_bundles(struct modulo_scheduler *s, int end)
{
    for (int i = s->count; i-- > 0;) {
        struct ddg_node *bundle = s->order[i];
        if (!gains_by_sinking(bundle))
            continue;
        int time = latest_time(s, bundle, end);
        unplace(s, bundle);
        while (!fits(s, bundle, time))
            time--;
        place(s, bundle, time);
    }
}

static void finish_schedule(struct modulo_scheduler *s)
{
    int first = INT_MAX;
    int last = 0;
    for (int i = 0; i < s->count; i++)
        last = MAX(last, s->order[i]->time);
    sink_bundles(s, last);
    for (int i = 0; i < s->count; i++)
        first = MIN(first, s->order[i]->time);
    for (int i = 0; i < s->count; i++)
        s->order[i]->time -= first;
    EACH_NODE (node, s->body)
        node->time = node->leader->time;
    s->body->length = last - first + 1;
}

static int max_stages(const struct loop_body *body)
{
    return MIN(MAX_STAGES, expected_trips(body) + 1);
}

struct best_schedule {
    int cost, ii, length;
    int times[MAX_NODES];
};

static void try_ii(struct modulo_scheduler *s, struct best_schedule *best, int attempts)
{
    struct loop_body *body = s->body;
    for (int attempt = 0; attempt < attempts; attempt++) {
        rank_bundles(s, body->ii * (attempt % 4) / 3, attempt < 4 ? 0 : 1 + (attempt / 4 % 3));
        if (!place_all(s))
            continue;
        finish_schedule(s);
        if (pipeline_stages(body) > max_stages(body) || schedule_cost(body) >= best->cost ||
            !allocate_loop_registers(body))
            continue;
        *best = (struct best_schedule){schedule_cost(body), body->ii, body->length, {0}};
        EACH_NODE (node, body)
            best->times[node->index] = node->time;
    }
}

static bool search_ii(struct modulo_scheduler *s, int cost_to_beat, bool is_brief)
{
    struct loop_body *body = s->body;
    struct best_schedule best = {.cost = cost_to_beat};
    int min_ii = res_mii(body);
    int attempts = is_brief ? 4 : CLAMP(2000 / s->count, 8, 48);
    int max_ii = MIN(MAX_II, MAX(min_ii * 3 / 2, s->critical_path) + 4);
    for (int ii = min_ii; ii <= max_ii && s->work < WORK_LIMIT; ii += 1 + (ii / 32)) {
        body->ii = ii;
        body->length = MAX(ii, s->critical_path + 1);
        if (schedule_cost(body) >= best.cost)
            break;
        if (recurrences_fit(s))
            try_ii(s, &best, attempts);
    }
    if (!best.ii)
        return bail_out(body, "it needs more registers than there are");
    body->ii = best.ii;
    body->length = best.length;
    EACH_NODE (node, body)
        node->time = best.times[node->index];
    return allocate_loop_registers(body);
}

bool modulo_schedule(struct loop_body *body, int cost_to_beat, bool is_brief)
{
    g_autofree struct modulo_scheduler *s = g_new0(struct modulo_scheduler, 1);
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    s->body = body;
    s->random = random;
    gather_edges(body);
    if (!order_bundles(s) || s->count == 0)
        return bail_out(body, "its carried values trade places");
    return search_ii(s, cost_to_beat, is_brief);
}
