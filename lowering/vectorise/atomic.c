/* A kernel with atomics runs on one thread, and contiguous lanes cannot collide. So an atomic on
 * rows is a load, an update and a store of whole vectors, a row at a time. */
#include "lowering/analyse/linear.h"
#include "lowering/vectorise/statements.h"

static struct axis *contiguous_axis(struct emitter *e, const struct node *atomic)
{
    for (int i = atomic->axes.count - 1; i >= 0; i--) {
        struct axis *axis = atomic->axes.at[i];
        struct node *stride = stride_of(plan_strides(e->plan, axis), operand(atomic, 0));
        if (stride && node_equals(stride, type_bytes(atomic->type)))
            return axis;
    }
    return NULL;
}

bool lower_atomic_rows(struct emitter *e, struct node *atomic)
{
    struct graph *graph = e->graph;
    const struct block *body = atomic->bodies[0];
    struct axis *lanes = contiguous_axis(e, atomic);
    if (!lanes || body->first || !plans_for_hvx(&e->compilation->options))
        return false;
    struct draft draft = draft_open(e, atomic, "atomic", atomic->axes, lanes);
    struct write write = {fuse(e, &draft, operand(atomic, 0)), fuse(e, &draft, operand(atomic, 1)),
                          .store = atomic};
    struct node *stride = stride_of(plan_strides(e->plan, lanes), write.address);
    if (!stride || !node_equals(stride, type_bytes(atomic->type))) {
        draft_release(e, &draft);
        return false;
    }
    struct node *absent = graph_constant(graph, atomic->type, 0);
    struct node *old =
        graph_intern(graph, &(struct node){.op = OP_LOAD,
                                           .type = atomic->type,
                                           .operands = NODES(write.address, write.mask, absent)});
    g_autoptr(GHashTable) arguments = g_hash_table_new(NULL, NULL);
    for (int i = 0; i < body->parameters.count; i++)
        g_hash_table_insert(arguments, body->parameters.at[i],
                            i ? fuse(e, &draft, operand(atomic, 1 + i)) : old);
    write.value = substitute(graph, body->yields.at[0], arguments);
    g_array_append_val(draft.nest.writes, write);
    if (plan_usage(e->plan, atomic)->first.moment) {
        struct tile *tile = tile_create(e, atomic->type, atomic->axes, lanes, last_time(e, atomic));
        struct write result = tile_write(e, tile, old);
        g_array_append_val(draft.nest.writes, result);
        e->tiles[atomic->id] = tile;
    }
    draft.nest.is_ordered = true;
    nest_decide(e, &draft.nest);
    draft_close(e, &draft);
    return true;
}
