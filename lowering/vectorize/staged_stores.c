/* A tile acts as a whole, but a nest interleaves its loads and stores. So where a store's range may
 * meet another access of the nest, a test at run time sends it to scratch instead, and a second
 * nest copies it out. Both ways run the same loop. */
#include "lowering/analysis/alias.h"
#include "lowering/graph/affine.h"
#include "lowering/vectorize/statements.h"

/* Past this many tests it is cheaper to assume the worst. */
enum { MOST_PAIRS = 96 };

static bool reaches(const struct node *from, const struct node *to, GHashTable *seen)
{
    if (from == to)
        return true;
    if (from->axes.count == 0 || !g_hash_table_add(seen, (void *)from))
        return false;
    for (int i = 0; i < from->operands.count; i++)
        if (reaches(operand(from, i), to, seen))
            return true;
    return false;
}

/* An i1: whether the write may touch a byte of another access. */
static struct node *may_meet(struct emitter *e, const struct write *write, struct node *address,
                             enum type type)
{
    struct graph *graph = e->graph;
    if (!e->is_apart || write->address->is_tile_data || address->is_tile_data)
        return footprints_may_alias(graph, footprint_of(graph, write->address, write->value->type),
                                    footprint_of(graph, address, type));
    struct node *distance = compute(e, OP_SUB, write->address, address);
    return distance->axes.count ? graph_constant(graph, TYPE_I1, 0)
                                : graph_compare(graph, I_EQ, distance, number(e, 0));
}

/* An i1: whether the write may change what the load has yet to read. */
static struct node *clobbers(struct emitter *e, struct nest *nest, const struct write *write,
                             struct node *load)
{
    struct graph *graph = e->graph;
    enum type type = write->value->type;
    struct node *meets = may_meet(e, write, operand(load, 0), load->type);
    /* Working in place is safe, unless the nest may have to read its input a second time. */
    g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
    if (nest->is_speculative || type_bytes(load->type) != type_bytes(type) ||
        !axes_equal(write->address->axes, nest->axes) || !reaches(write->value, load, seen))
        return meets;
    struct node *distance = constant_distance(graph, write->address, operand(load, 0), type);
    /* Ragged rows read some of it twice too, which is worth more than an unlikely alias. */
    bool is_ragged =
        nest->is_vector && nest->axes.count > 1 && nest->lanes->extent->range.trailing_zeros < 5;
    if (!distance || (is_ragged && !node_equals(distance, 0)))
        return meets;
    nest->is_in_place = true;
    return compute(e, OP_AND, meets, graph_compare(graph, I_NE, distance, number(e, 0)));
}

static struct node *find_hazard(struct emitter *e, struct draft *draft, const struct write *writes,
                                int count)
{
    struct graph *graph = e->graph;
    if (e->is_rare || (int64_t)count * (draft->loads->len + count / 2) > MOST_PAIRS)
        return graph_constant(graph, TYPE_I1, 1);
    struct node *hazard = graph_constant(graph, TYPE_I1, 0);
    for (int i = 0; i < count; i++) {
        for (guint j = 0; j < draft->loads->len; j++)
            hazard = compute(e, OP_OR, hazard,
                             clobbers(e, &draft->nest, &writes[i], draft->loads->pdata[j]));
        for (int j = 0; j < i; j++)
            hazard = compute(e, OP_OR, hazard,
                             may_meet(e, &writes[i], writes[j].address, writes[j].value->type));
    }
    return hazard;
}

/* The tile's address if `hazard` holds, else `address`; chosen stride by stride where it can be, so
 * that the choice stays outside the loops. */
static struct node *divert(struct emitter *e, struct node *hazard, const struct tile *tile,
                           struct node *address)
{
    struct graph *graph = e->graph;
    struct tile blend = *tile;
    struct node *origin = address;
    blend.strides = NEW(e->compilation, struct node *, tile->axes.count);
    for (int i = 0; i < tile->axes.count; i++) {
        struct node *stride = stride_throughout(graph, address, tile->axes.at[i]);
        if (!stride || stride->axes.count)
            return graph_select(graph, hazard, tile_address(graph, tile, NULL), address);
        blend.strides[i] = graph_select(graph, hazard, tile->strides[i], stride);
        origin = value_at_origin(graph, origin, tile->axes.at[i]);
    }
    blend.base = graph_select(graph, hazard, tile->base, origin);
    return tile_address(graph, &blend, NULL);
}

/* A store whose value waits in scratch if `when` holds. */
struct detour {
    struct node *when;
    struct tile *tile;
    struct axis *turned; /* the axis along which the store is contiguous, if that is another */
};

static struct detour route(struct emitter *e, struct nest *nest, const struct node *store,
                           struct write *write, struct node *hazard)
{
    struct detour detour = {hazard, NULL,
                            nest->is_vector ? plan_turned_axis(e->plan, store, nest->lanes) : NULL};
    if (!detour.turned && node_equals(hazard, 0))
        return detour;
    struct node *stride =
        nest->is_vector ? stride_of(plan_strides(e->plan, nest->lanes), write->address) : NULL;
    if (detour.turned || (nest->is_vector && !is_unit_stride(stride, write->value->type)))
        detour.when = graph_constant(e->graph, TYPE_I1, 1);
    detour.tile = tile_create(e, write->value->type, nest->axes, nest->lanes, e->time);
    if (node_equals(detour.when, 1))
        *write = tile_write(e, detour.tile, write->value);
    else
        write->address = divert(e, hazard, detour.tile, write->address);
    return detour;
}

static void copy_from(struct emitter *e, const struct node *store, const struct tile *tile,
                      enum effort effort)
{
    struct draft draft = draft_open(e, store, effort == EFFORT_FULL ? "copy out of scratch" : NULL,
                                    store->axes, tile->inner);
    struct write write = {fuse(e, &draft, operand(store, 0)), fuse(e, &draft, operand(store, 1)),
                          tile_read(e, tile, operand(store, 2), NULL), .store = store};
    draft_write(&draft, write);
    draft.nest.effort = effort;
    draft_finish(e, &draft);
}

static void copy_out(struct emitter *e, const struct node *store, struct detour detour,
                     enum effort effort)
{
    if (!detour.turned) {
        copy_from(e, store, detour.tile, node_equals(detour.when, 1) ? EFFORT_FULL : effort);
        return;
    }
    report(e->compilation, store->location, "store: transposed by shuffles");
    struct view view = view_of(e, store, detour.turned);
    struct tile *turned =
        node_equals(view.holds, 1)
            ? NULL
            : tile_create(e, operand(store, 2)->type, store->axes, detour.turned, e->time);
    emit_turn(e, view_or(e, &view, turned), detour.tile);
    if (turned) {
        struct branch branch = unless_open(e, view.holds);
        copy_from(e, store, turned, EFFORT_FULL);
        branch_close(e, &branch, (struct state){0});
    }
}

static void finish_detours(struct emitter *e, struct nodes stores, const struct detour *detours,
                           enum effort effort)
{
    for (int i = 0; i < stores.count; i++) {
        if (!detours[i].tile)
            continue;
        struct branch branch = branch_open(e, scalar(e, detours[i].when), FENCE_ALL);
        copy_out(e, stores.at[i], detours[i], effort);
        branch_close(e, &branch, (struct state){0});
    }
}

static void store_by_nest(struct emitter *e, struct nodes stores)
{
    const struct node *first = stores.at[0];
    struct draft draft =
        draft_open(e, first, "store", first->axes, plan_lanes(e->plan, first->axes));
    struct nest *nest = &draft.nest;
    struct write *writes = NEW(e->compilation, struct write, stores.count);
    for (int i = 0; i < stores.count; i++) {
        const struct node *store = stores.at[i];
        writes[i] =
            (struct write){fuse(e, &draft, operand(store, 0)), fuse(e, &draft, operand(store, 1)),
                           fuse(e, &draft, operand(store, 2)), .store = store};
    }
    guint kept = nest->writes->len;
    g_array_append_vals(nest->writes, writes, (guint)stores.count);
    nest_decide(e, nest);

    struct node *hazard = find_hazard(e, &draft, writes, stores.count);
    if (hazard->op != OP_CONSTANT)
        report(e->compilation, first->location,
               "store: goes by way of scratch if a test at run time finds that it overlaps");
    struct detour *detours = NEW(e->compilation, struct detour, stores.count);
    for (int i = 0; i < stores.count; i++)
        detours[i] = route(e, nest, stores.at[i],
                           &g_array_index(nest->writes, struct write, kept + i), hazard);
    /* A speculative nest takes the detour whenever it works in place, which is common. */
    enum effort effort = nest->is_speculative ? EFFORT_SOME : EFFORT_LEAST;
    draft_close(e, &draft);
    finish_detours(e, stores, detours, effort);
}

/* An i1: whether a routine has written the value straight to its place. */
static struct node *stored_by_routine(struct emitter *e, const struct node *store)
{
    return store == e->anticipated.store ? e->anticipated.is_done : turn_between_accesses(e, store);
}

void lower_stores(struct emitter *e, struct nodes stores)
{
    struct node *is_done = stores.count == 1 ? stored_by_routine(e, stores.at[0]) : NULL;
    if (!is_done || node_equals(is_done, 0)) {
        store_by_nest(e, stores);
        return;
    }
    struct branch branch = unless_open(e, is_done);
    store_by_nest(e, stores);
    branch_close(e, &branch, (struct state){0});
}
