#include "lowering/llvm/pipeliner/body.h"

struct body *body_create(struct source *source, struct variant variant)
{
    struct body *body = g_new0(struct body, 1);
    body->source = source;
    body->variant = variant;
    body->table = g_ptr_array_new();
    return body;
}

void body_destroy(struct body *body)
{
    if (!body)
        return;
    g_ptr_array_unref(body->table);
    g_free(body);
}

bool obstruct(struct body *body, const char *obstacle)
{
    body->obstacle = body->obstacle ? body->obstacle : obstacle;
    return false;
}

struct value *new_value(struct body *body, enum file file, LLVMValueRef input)
{
    struct value *value = NEW(body->source->compilation, struct value, 1);
    *value = (struct value){.file = file, .input = input};
    value->web = NEW(body->source->compilation, struct web, 1);
    *value->web = (struct web){.first = value, .number = -1};
    *(body->last_value ? &body->last_value->next : &body->first_value) = value;
    body->last_value = value;
    return value;
}

struct value *new_result(struct body *body, struct node *node, enum file file)
{
    struct value *value = new_value(body, file, NULL);
    value->node = node;
    return value;
}

struct node *add_node(struct body *body, struct opcode opcode, int count,
                      const struct operand *operands)
{
    struct node *node = NEW(body->source->compilation, struct node, 1);
    *node = (struct node){.opcode = opcode, .operand_count = count, .leader = node};
    for (int i = 0; i < count; i++)
        node->operands[i] = operands[i];
    node->index = body->node_count;
    if (body->node_count < MAX_NODES)
        body->nodes[body->node_count++] = node;
    else
        obstruct(body, "it is too long");
    return node;
}

struct value *add_copy(struct body *body, struct value *value)
{
    static const struct opcode copies[] = {
        [FILE_VECTOR] = {"copy", "%d=%0", UNITS_ANY, SLOTS_ANY, -1, -1},
        [FILE_PREDICATE] = {"copy", "%d=or(%0,%0)", UNITS_ANY_TWO, SLOTS_ANY, -1, -1},
        [FILE_SCALAR] = {"copy", "%d=%0", UNITS_NONE, SLOTS_ANY, -1, -1},
    };
    struct node *node = ADD_NODE(body, copies[value->file], {.low = value});
    node->result.low = new_result(body, node, value->file);
    return node->result.low;
}

struct edge *add_edge(struct body *body, struct node *from, struct node *to, int latency,
                      int distance)
{
    struct edge *edge = NEW(body->source->compilation, struct edge, 1);
    *edge = (struct edge){from, to, latency, distance, false, from->successors, to->predecessors};
    return from->successors = to->predecessors = edge;
}

bool is_invariant(const struct value *value)
{
    return !value->node && !value->becomes;
}

bool reads(const struct node *node, const struct value *value)
{
    for (int i = 0; i < node->operand_count; i++)
        if (node->operands[i].low == value || node->operands[i].high == value)
            return true;
    return false;
}

int latency_to(const struct node *node, const struct value *value)
{
    if (value->file != FILE_VECTOR || !reads_early(node->opcode.units))
        return LATENCY;
    for (int i = 0; i < node->operand_count; i++)
        if (i != node->opcode.tied &&
            (node->operands[i].low == value || node->operands[i].high == value))
            return LATENCY_TO_EARLY_READ;
    return LATENCY;
}

bool loads_vector(const struct node *node)
{
    return (node->access == ACCESS_LOAD || node->access == ACCESS_CONSTANT) &&
           node->result.low->file == FILE_VECTOR;
}

/* A .tmp load or a .new store passes its vector on within the packet, and needs no unit. */
enum units units_of(const struct node *node)
{
    return node->leader == node ? node->opcode.units : UNITS_NONE;
}

bool packet_add_node(struct packet *packet, const struct node *node)
{
    return packet_add(packet, node->opcode.slots, units_of(node), loads_vector(node));
}

bool packet_add_bundle(struct packet *packet, const struct node *leader)
{
    return packet_add_node(packet, leader) &&
           (!leader->members[0] || packet_add_node(packet, leader->members[0])) &&
           (!leader->members[1] || packet_add_node(packet, leader->members[1]));
}

struct value *last_of(const struct web *web)
{
    struct value *value = web->first;
    while (value->after)
        value = value->after;
    return value;
}

bool is_dedicated(const struct web *web)
{
    const struct value *last = last_of(web);
    return web->first->input || last->output || web->is_low;
}
