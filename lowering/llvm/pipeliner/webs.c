/* Builds the webs: decides which values share a register or a pair, with copies where they cannot.
 * Adds the dependences: of data, of memory, and the anti-dependences of reusing a register. */
#include "lowering/llvm/pipeliner/body.h"

static bool reaches_use(struct loop_body *body, struct ddg_node *node, const struct vreg *value,
                        bool is_start)
{
    if (node->visit == body->visit)
        return false;
    node->visit = body->visit;
    if (!is_start && (reads_value(node, value) || node == value->node))
        return true;
    EACH_SUCCESSOR (edge, node)
        if (edge->distance == 0 && reaches_use(body, edge->to, value, false))
            return true;
    return false;
}

/* Whether `node` can come after all the uses of `value`, with no cycle of dependences. */
static bool can_overwrite(struct loop_body *body, struct ddg_node *node, const struct vreg *value)
{
    body->visit++;
    return !is_invariant_vreg(value) && !value->after && !reaches_use(body, node, value, true);
}

/* Adds the anti- and output dependences that let `node` overwrite `value`. */
static void wait_for_uses(struct loop_body *body, struct ddg_node *node, const struct vreg *value,
                          int distance)
{
    EACH_NODE (user, body)
        if (user != node && reads_value(user, value))
            add_dependence(body, user, node, 0, distance);
    if (value->node && value->node != node)
        add_dependence(body, value->node, node, 1, distance);
}

/* Appends the web that starts at `fresh` to the one that ends at `old`. */
static void join(struct loop_body *body, struct vreg *old, struct vreg *fresh)
{
    struct web *web = old->web;
    wait_for_uses(body, fresh->node, old, 0);
    old->after = fresh;
    fresh->before = old;
    web->is_low |= fresh->web->is_low;
    if (fresh->web->partner) {
        web->partner = fresh->web->partner;
        web->is_odd = fresh->web->is_odd;
        web->partner->partner = web;
    }
    for (; fresh; fresh = fresh->after)
        fresh->web = web;
}

static void depend(struct loop_body *body, struct ddg_node *node, struct vreg *value)
{
    if (value && value->node)
        add_dependence(body, value->node, node, latency_to(node, value), 0)->is_data = true;
}

static struct vreg *copy_of(struct loop_body *body, struct vreg *value)
{
    struct vreg *copy = copy_vreg(body, value);
    depend(body, copy->node, value);
    if (value->after)
        add_dependence(body, copy->node, value->after->node, 0, 0);
    return copy;
}

static void copy_operand(struct loop_body *body, struct ddg_node *node, struct vreg **operand)
{
    *operand = copy_of(body, *operand);
    depend(body, node, *operand);
}

static void order_data(struct loop_body *body)
{
    EACH_NODE (node, body)
        for (int i = 0; i < node->operand_count; i++) {
            depend(body, node, node->operands[i].low);
            depend(body, node, node->operands[i].high);
        }
}

/* Stores stay in order. Loads stay between the same stores, unless the loop is parallel. */
static void order_memory(struct loop_body *body)
{
    struct ddg_node *accesses[MAX_NODES];
    int count = 0;
    EACH_NODE (node, body)
        if (node->access == ACCESS_STORE ||
            (node->access == ACCESS_LOAD && !body->source->is_parallel))
            accesses[count++] = node;
    for (int i = 0; i < count; i++)
        for (int j = i + 1; j < i + count; j++) {
            struct ddg_node *later = accesses[j % count];
            if (accesses[i]->access == ACCESS_STORE || later->access == ACCESS_STORE)
                add_dependence(body, accesses[i], later, 1, j / count);
            if (later->access == ACCESS_STORE)
                break;
        }
}

/* Gives each node its earliest time by data alone. Requires that definitions precede uses. */
static void time_by_data(struct loop_body *body)
{
    EACH_NODE (node, body)
        for (int i = 0; i < 2 * node->operand_count; i++) {
            const struct vreg *value =
                i % 2 ? node->operands[i / 2].high : node->operands[i / 2].low;
            if (value && value->node)
                node->time = MAX(node->time, value->node->time + latency_to(node, value));
        }
}

static void replace_reads(struct ddg_node *node, const struct vreg *old, struct vreg *fresh)
{
    for (int i = 0; i < node->operand_count; i++) {
        struct asm_operand *operand = &node->operands[i];
        operand->low = operand->low == old ? fresh : operand->low;
        operand->high = operand->high == old ? fresh : operand->high;
    }
}

/* Splits each lifetime longer than `max_lifetime`: late users read a copy, which may be split in
 * turn. A load is taken to come just before its first user. */
static void split_lifetimes(struct loop_body *body)
{
    time_by_data(body);
    EACH_VALUE (value, body) {
        if (!value->node || value->file == FILE_SCALAR)
            continue;
        int birth = value->node->time;
        if (value->node->access != ACCESS_NONE) {
            birth = INT_MAX;
            EACH_NODE (user, body)
                birth = reads_value(user, value) ? MIN(birth, user->time - 2) : birth;
        }
        struct vreg *copy = NULL;
        EACH_NODE (user, body) {
            if (!reads_value(user, value) || user->time - birth <= body->variant.max_lifetime)
                continue;
            if (!copy) {
                copy = copy_vreg(body, value);
                copy->node->time = birth + body->variant.max_lifetime;
                body->copy_count++;
            }
            replace_reads(user, value, copy);
        }
    }
}

static bool are_partners(const struct vreg *low, const struct vreg *high)
{
    return low->web->partner == high->web && high->web->is_odd;
}

static void make_partners(struct vreg *low, struct vreg *high)
{
    low->web->partner = high->web;
    high->web->partner = low->web;
    high->web->is_odd = true;
}

static void pair_up(struct loop_body *body, struct ddg_node *node, struct asm_operand *pair)
{
    if (are_partners(pair->low, pair->high))
        return;
    if (pair->low->web->partner)
        copy_operand(body, node, &pair->low);
    if (pair->high->web->partner || pair->high->web == pair->low->web)
        copy_operand(body, node, &pair->high);
    make_partners(pair->low, pair->high);
}

static bool can_tie(struct loop_body *body, struct ddg_node *node, const struct vreg *value)
{
    return !value->is_live_out && can_overwrite(body, node, value);
}

static void tie_node(struct loop_body *body, struct ddg_node *node)
{
    struct asm_operand *tied = node->opcode.tied >= 0 ? &node->operands[node->opcode.tied] : NULL;
    if (tied && !can_tie(body, node, tied->low))
        copy_operand(body, node, &tied->low);
    if (tied && tied->high && !can_tie(body, node, tied->high))
        copy_operand(body, node, &tied->high);
    for (int i = 0; i < node->operand_count; i++)
        if (node->operands[i].high)
            pair_up(body, node, &node->operands[i]);
    if (tied)
        join(body, tied->low, node->result.low);
    if (tied && tied->high)
        join(body, tied->high, node->result.high);
    else if (node->result.high)
        make_partners(node->result.low, node->result.high);
    if (node->incremented)
        join(body, node->operands[0].low, node->incremented);
}

/* Puts a loop-carried value and its next value in one web. */
static void close_cycle(struct loop_body *body, struct vreg *carried)
{
    struct vreg *last = last_in_web(carried->web);
    struct vreg *head = carried->next_iteration->web->first;
    if (last == carried->next_iteration)
        return;
    if (last->output)
        copy_of(body, last)->output = g_steal_pointer(&last->output);
    bool clashes =
        head->web->partner && (carried->web->partner || head->web->partner == carried->web);
    if (!head->node || clashes || !can_overwrite(body, head->node, last))
        carried->next_iteration = head = copy_of(body, carried->next_iteration);
    join(body, last, head);
}

/* Adds the loop-carried dependences of the web that starts at `first`. */
static void order_iterations(struct loop_body *body, struct vreg *first)
{
    struct vreg *last = last_in_web(first->web);
    if (first->node)
        wait_for_uses(body, first->node, last, 1);
    if (!first->next_iteration || last == first)
        return;
    wait_for_uses(body, first->after->node, last, 1);
    EACH_NODE (user, body)
        if (reads_value(user, first))
            add_dependence(body, last->node, user, latency_to(user, first), 1);
}

bool tie_registers(struct loop_body *body)
{
    if (body->variant.max_lifetime)
        split_lifetimes(body);
    order_data(body);
    order_memory(body);
    EACH_NODE (node, body)
        tie_node(body, node);
    /* The copies along a delay line come first, so that what feeds it sees them as uses. */
    g_autoptr(GPtrArray) fed = g_ptr_array_new();
    EACH_VALUE (value, body)
        if (value->next_iteration && value->next_iteration->node)
            g_ptr_array_add(fed, value);
        else if (value->next_iteration)
            close_cycle(body, value);
    for (guint i = 0; i < fed->len; i++)
        close_cycle(body, fed->pdata[i]);
    EACH_VALUE (value, body)
        if (!value->before)
            order_iterations(body, value);
    return !body->bail_reason;
}
