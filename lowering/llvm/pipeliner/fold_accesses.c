/* Folds a load into the packet of its only user, as .tmp, and a store into the packet that makes
 * its value, as .new. The access then needs no vector unit. */
#include "lowering/llvm/pipeliner/body.h"

/* Whether `goal` depends on `bundle` other than by a direct use, so that they cannot share a
 * packet. */
static bool leads_to(struct loop_body *body, struct ddg_node *bundle, const struct ddg_node *goal,
                     bool is_start)
{
    if (bundle == goal)
        return true;
    if (bundle->visit == body->visit)
        return false;
    bundle->visit = body->visit;
    struct ddg_node *parts[] = {bundle, bundle->members[0], bundle->members[1]};
    for (size_t i = 0; i < G_N_ELEMENTS(parts); i++) {
        if (!parts[i])
            continue;
        EACH_SUCCESSOR (edge, parts[i]) {
            struct ddg_node *next = edge->to->leader;
            bool is_direct = is_start && next == goal && edge->is_data;
            if (edge->distance == 0 && !is_direct && leads_to(body, next, goal, false))
                return true;
        }
    }
    return false;
}

static void fold_into(struct loop_body *body, struct ddg_node *leader, struct ddg_node *access)
{
    bool is_store = access->access == ACCESS_STORE;
    struct packet packet = EMPTY_PACKET;
    body->visit++;
    if (leader->access != ACCESS_NONE || leader->members[is_store] ||
        leads_to(body, is_store ? leader : access, is_store ? access : leader, true))
        return;
    access->leader = leader;
    leader->members[is_store] = access;
    if (!packet_add_bundle(&packet, leader)) {
        access->leader = access;
        leader->members[is_store] = NULL;
    }
}

static void fold_load(struct loop_body *body, struct ddg_node *load)
{
    const struct vreg *value = load->result.low;
    struct ddg_node *only_user = NULL;
    if (value->is_live_out || value->before || value->after || value->web->partner)
        return;
    EACH_NODE (user, body) {
        if (!reads_value(user, value))
            continue;
        if (only_user)
            return;
        only_user = user;
    }
    if (only_user)
        fold_into(body, only_user, load);
}

static void fold_store(struct loop_body *body, struct ddg_node *store)
{
    const struct vreg *value = store->operands[1].low;
    struct ddg_node *maker = value->node;
    bool is_masked = store->operands[2].low != NULL;
    if (maker && !is_masked && value->file == FILE_VECTOR && !maker->result.high &&
        maker->opcode.tied < 0)
        fold_into(body, maker, store);
}

void fold_accesses(struct loop_body *body)
{
    EACH_NODE (node, body) {
        if (node->opcode.slots == SLOTS_UNALIGNED)
            continue;
        if (loads_vector(node))
            fold_load(body, node);
        else if (node->access == ACCESS_STORE)
            fold_store(body, node);
    }
}
