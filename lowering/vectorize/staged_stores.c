/* Stores. In Triton a tile's loads all end before its store begins, but a fused nest interleaves
 * them. So where a store may alias another access of the nest, a check at run time redirects it to
 * scratch, and a second nest copies it out. Both cases run the same loop. */
#include "lowering/analysis/alias.h"
#include "lowering/vectorize/statements.h"

/* Past this many alias checks it is cheaper to stage every store. */
enum { MAX_ALIAS_PAIRS = 96 };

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
static struct node *may_alias(struct emitter *e, const struct nest_write *write,
                              struct node *address, enum type type)
{
    struct graph *graph = e->graph;
    if (!e->is_no_alias || write->address->is_tile_data || address->is_tile_data)
        return footprints_may_alias(graph, footprint_of(graph, write->address, write->value->type),
                                    footprint_of(graph, address, type));
    struct node *distance = op_node(e, OP_SUB, write->address, address);
    return distance->axes.count ? i1_node(e, false)
                                : graph_compare(graph, I_EQ, distance, i32_node(e, 0));
}

/* An i1: whether the write may change what the load has yet to read. */
static struct node *clobbers(struct emitter *e, struct nest *nest, const struct nest_write *write,
                             struct node *load)
{
    struct graph *graph = e->graph;
    enum type type = write->value->type;
    struct node *aliases = may_alias(e, write, operand(load, 0), load->type);
    /* Working in place is safe, unless the nest may have to read its input a second time. */
    g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
    if (nest->is_speculative || type_bytes(load->type) != type_bytes(type) ||
        !axes_equal(write->address->axes, nest->axes) || !reaches(write->value, load, seen))
        return aliases;
    struct node *distance = constant_distance(graph, write->address, operand(load, 0), type);
    /* An overlapping tail rereads its input too, and is worth more than an unlikely alias. */
    bool has_tail =
        nest->is_vector && nest->axes.count > 1 && nest->lanes->extent->range.trailing_zeros < 5;
    if (!distance || (has_tail && !node_equals(distance, 0)))
        return aliases;
    nest->is_in_place = true;
    return op_node(e, OP_AND, aliases, graph_compare(graph, I_NE, distance, i32_node(e, 0)));
}

static struct node *alias_check(struct emitter *e, struct nest_builder *nb,
                                const struct nest_write *writes, int count)
{
    for (guint j = nb->loads->len; j-- > 0;)
        if (is_never_stored_to(e->graph, nb->loads->pdata[j]))
            g_ptr_array_remove_index(nb->loads, j);
    int64_t pairs = (int64_t)count * (nb->loads->len + count / 2);
    if (pairs > (e->is_rare ? 0 : MAX_ALIAS_PAIRS))
        return i1_node(e, true);
    struct node *aliases = i1_node(e, false);
    for (int i = 0; i < count; i++) {
        for (guint j = 0; j < nb->loads->len; j++)
            aliases =
                op_node(e, OP_OR, aliases, clobbers(e, &nb->nest, &writes[i], nb->loads->pdata[j]));
        for (int j = 0; j < i; j++)
            aliases = op_node(e, OP_OR, aliases,
                              may_alias(e, &writes[i], writes[j].address, writes[j].value->type));
    }
    return aliases;
}

/* The tile's address if `aliases` holds, else `address`; chosen stride by stride where it can be,
 * so that the choice stays outside the loops. */
static struct node *redirect(struct emitter *e, struct node *aliases, const struct tile *tile,
                             struct node *address)
{
    struct graph *graph = e->graph;
    struct tile blend = *tile;
    struct node *origin = address;
    blend.strides = NEW(e->compilation, struct node *, tile->axes.count);
    for (int i = 0; i < tile->axes.count; i++) {
        struct node *stride = stride_throughout(graph, address, tile->axes.at[i]);
        if (!stride || stride->axes.count)
            return graph_select(graph, aliases, tile_address(graph, tile, NULL), address);
        blend.strides[i] = graph_select(graph, aliases, tile->strides[i], stride);
        origin = value_at_origin(graph, origin, tile->axes.at[i]);
    }
    blend.base = graph_select(graph, aliases, tile->base, origin);
    return tile_address(graph, &blend, NULL);
}

/* A store whose value waits in scratch if `when` holds. */
struct staged_store {
    struct node *when;
    struct tile *tile;
    struct axis *transposed; /* the axis along which the store is contiguous, if that is another */
};

static struct staged_store stage_store(struct emitter *e, struct nest *nest,
                                       const struct node *store, struct nest_write *write,
                                       struct node *aliases)
{
    struct staged_store staged = {
        aliases, NULL, nest->is_vector ? plan_transposed_axis(e->plan, store, nest->lanes) : NULL};
    if (!staged.transposed && node_equals(aliases, 0))
        return staged;
    struct node *stride =
        nest->is_vector ? stride_of(plan_strides(e->plan, nest->lanes), write->address) : NULL;
    if (staged.transposed || (nest->is_vector && !is_unit_stride(stride, write->value->type)))
        staged.when = i1_node(e, true);
    staged.tile = tile_create(e, write->value->type, nest->axes, nest->lanes, e->time);
    if (node_equals(staged.when, 1))
        *write = tile_write(e, staged.tile, write->value);
    else
        write->address = redirect(e, aliases, staged.tile, write->address);
    return staged;
}

static void copy_from(struct emitter *e, const struct node *store, const struct tile *tile,
                      enum nest_effort effort)
{
    struct nest_builder nb = nest_open(
        e, store, effort == EFFORT_FULL ? "copy out of scratch" : NULL, store->axes, tile->inner);
    struct nest_write write = {fuse_value(e, &nb, operand(store, 0)),
                               fuse_value(e, &nb, operand(store, 1)),
                               tile_read(e, tile, operand(store, 2), NULL), .store = store};
    nest_add_write(&nb, write);
    nb.nest.effort = effort;
    nest_finish(e, &nb);
}

static void copy_out(struct emitter *e, const struct node *store, struct staged_store staged,
                     enum nest_effort effort)
{
    if (!staged.transposed) {
        copy_from(e, store, staged.tile, node_equals(staged.when, 1) ? EFFORT_FULL : effort);
        return;
    }
    report(e->compilation, store->location, "store: transposed by shuffles");
    struct tile_view view = view_of(e->plan, store, staged.transposed);
    struct tile *transposed =
        node_equals(view.holds, 1)
            ? NULL
            : tile_create(e, operand(store, 2)->type, store->axes, staged.transposed, e->time);
    emit_transpose(e, view_or(e, &view, transposed), staged.tile);
    if (transposed) {
        struct if_branch branch = unless_open(e, view.holds);
        copy_from(e, store, transposed, EFFORT_FULL);
        branch_close(e, &branch, NO_VALUES);
    }
}

static void copy_staged_stores(struct emitter *e, struct nodes stores,
                               const struct staged_store *staged, enum nest_effort effort)
{
    for (int i = 0; i < stores.count; i++) {
        if (!staged[i].tile)
            continue;
        struct if_branch branch = branch_open(e, emit_scalar(e, staged[i].when), BARRIER_ALL);
        copy_out(e, stores.at[i], staged[i], effort);
        branch_close(e, &branch, NO_VALUES);
    }
}

static void store_by_nest(struct emitter *e, struct nodes stores)
{
    const struct node *first = stores.at[0];
    struct nest_builder nb =
        nest_open(e, first, "store", first->axes, plan_lanes(e->plan, first->axes));
    struct nest *nest = &nb.nest;
    struct nest_write *writes = NEW(e->compilation, struct nest_write, stores.count);
    for (int i = 0; i < stores.count; i++) {
        const struct node *store = stores.at[i];
        writes[i] = (struct nest_write){fuse_value(e, &nb, operand(store, 0)),
                                        fuse_value(e, &nb, operand(store, 1)),
                                        fuse_value(e, &nb, operand(store, 2)), .store = store};
    }
    guint first_store = nest->writes->len;
    g_array_append_vals(nest->writes, writes, (guint)stores.count);
    nest_decide(e, nest);

    struct node *aliases = alias_check(e, &nb, writes, stores.count);
    if (aliases->op != OP_CONSTANT)
        report(e->compilation, first->location,
               "store: staged in scratch if a check at run time finds that it may alias");
    struct staged_store *staged = NEW(e->compilation, struct staged_store, stores.count);
    for (int i = 0; i < stores.count; i++)
        staged[i] =
            stage_store(e, nest, stores.at[i],
                        &g_array_index(nest->writes, struct nest_write, first_store + i), aliases);
    /* A speculative nest is staged whenever it works in place, which is common. */
    enum nest_effort effort = nest->is_speculative ? EFFORT_SOME : EFFORT_LEAST;
    nest_close(e, &nb);
    copy_staged_stores(e, stores, staged, effort);
}

/* An i1: whether a dot kernel or a transpose has already done the store. */
static struct node *stored_by_routine(struct emitter *e, const struct node *store)
{
    return store == e->dot_store.store ? e->dot_store.is_done : transpose_directly(e, store);
}

void lower_stores(struct emitter *e, struct nodes stores)
{
    struct node *is_done = stores.count == 1 ? stored_by_routine(e, stores.at[0]) : NULL;
    if (!is_done || node_equals(is_done, 0)) {
        store_by_nest(e, stores);
        return;
    }
    struct if_branch branch = unless_open(e, is_done);
    store_by_nest(e, stores);
    branch_close(e, &branch, NO_VALUES);
}
