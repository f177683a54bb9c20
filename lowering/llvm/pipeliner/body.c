/* Builds and queries a loop's dependence graph. */
#include "lowering/llvm/pipeliner/body.h"

struct loop_body *loop_body_create(struct source_loop *source, struct body_variant variant)
{
    struct loop_body *body = g_new0(struct loop_body, 1);
    body->source = source;
    body->variant = variant;
    body->pool = g_ptr_array_new();
    return body;
}

void loop_body_destroy(struct loop_body *body)
{
    if (!body)
        return;
    g_ptr_array_unref(body->pool);
    g_free(body);
}

bool bail_out(struct loop_body *body, const char *bail_reason)
{
    body->bail_reason = body->bail_reason ? body->bail_reason : bail_reason;
    return false;
}

struct vreg *new_vreg(struct loop_body *body, enum reg_file file, LLVMValueRef input)
{
    struct vreg *value = NEW(body->source->compilation, struct vreg, 1);
    *value = (struct vreg){.file = file, .input = input};
    value->web = NEW(body->source->compilation, struct web, 1);
    *value->web = (struct web){.first = value, .number = -1};
    *(body->last_value ? &body->last_value->next : &body->first_value) = value;
    body->last_value = value;
    return value;
}

struct vreg *new_result_vreg(struct loop_body *body, struct ddg_node *node, enum reg_file file)
{
    struct vreg *value = new_vreg(body, file, NULL);
    value->node = node;
    return value;
}

struct ddg_node *add_ddg_node(struct loop_body *body, struct opcode opcode, int count,
                              const struct asm_operand *operands)
{
    struct ddg_node *node = NEW(body->source->compilation, struct ddg_node, 1);
    *node = (struct ddg_node){.opcode = opcode, .operand_count = count, .leader = node};
    for (int i = 0; i < count; i++)
        node->operands[i] = operands[i];
    node->index = body->node_count;
    if (body->node_count < MAX_NODES)
        body->nodes[body->node_count++] = node;
    else
        bail_out(body, "it is too long");
    return node;
}

struct opcode copy_opcode(const struct vreg *value)
{
    static const struct opcode merge = {"copy", "%d=vmerge(%0.x,%0.w)", UNITS_SHIFT, SLOTS_ANY, -1,
                                        -1};
    static const struct opcode copies[] = {
        [FILE_VECTOR] = {"copy", "%d=%0", UNITS_ANY, SLOTS_ANY, -1, -1},
        [FILE_PREDICATE] = {"copy", "%d=or(%0,%0)", UNITS_ANY_TWO, SLOTS_ANY, -1, -1},
        [FILE_SCALAR] = {"copy", "%d=%0", UNITS_NONE, SLOTS_ANY, -1, -1},
    };
    return value->qfloat ? merge : copies[value->file];
}

struct vreg *copy_vreg(struct loop_body *body, struct vreg *value)
{
    struct ddg_node *node = ADD_NODE(body, copy_opcode(value), {.low = value});
    node->result.low = new_result_vreg(body, node, value->file);
    node->result.low->qfloat = value->qfloat;
    return node->result.low;
}

struct ddg_edge *add_dependence(struct loop_body *body, struct ddg_node *from, struct ddg_node *to,
                                int latency, int distance)
{
    struct ddg_edge *edge = NEW(body->source->compilation, struct ddg_edge, 1);
    *edge =
        (struct ddg_edge){from, to, latency, distance, false, from->successors, to->predecessors};
    return from->successors = to->predecessors = edge;
}

bool is_invariant_vreg(const struct vreg *value)
{
    return !value->node && !value->next_iteration;
}

bool reads_value(const struct ddg_node *node, const struct vreg *value)
{
    for (int i = 0; i < node->operand_count; i++)
        if (node->operands[i].low == value || node->operands[i].high == value)
            return true;
    return false;
}

int latency_to(const struct ddg_node *node, const struct vreg *value)
{
    if (value->file != FILE_VECTOR || !reads_early(node->opcode.units))
        return LATENCY;
    for (int i = 0; i < node->operand_count; i++)
        if (i != node->opcode.tied &&
            (node->operands[i].low == value || node->operands[i].high == value))
            return LATENCY_TO_EARLY_READ;
    return LATENCY;
}

bool loads_vector(const struct ddg_node *node)
{
    return (node->access == ACCESS_LOAD || node->access == ACCESS_CONSTANT) &&
           node->result.low->file == FILE_VECTOR;
}

/* A .tmp load or a .new store passes its vector on within the packet, and needs no unit. */
enum units units_needed(const struct ddg_node *node)
{
    return node->leader == node ? node->opcode.units : UNITS_NONE;
}

bool packet_add_node(struct packet *packet, const struct ddg_node *node)
{
    return packet_add(packet, node->opcode.slots, units_needed(node), loads_vector(node));
}

bool packet_add_bundle(struct packet *packet, const struct ddg_node *leader)
{
    return packet_add_node(packet, leader) &&
           (!leader->members[0] || packet_add_node(packet, leader->members[0])) &&
           (!leader->members[1] || packet_add_node(packet, leader->members[1]));
}

struct vreg *last_in_web(const struct web *web)
{
    struct vreg *value = web->first;
    while (value->after)
        value = value->after;
    return value;
}

bool web_is_dedicated(const struct web *web)
{
    const struct vreg *last = last_in_web(web);
    return web->first->input || last->output || web->is_low;
}
