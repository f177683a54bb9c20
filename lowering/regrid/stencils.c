/* The pass `share-stencils`: computes a costly function of a sliding window's elements once, not
 * once for each tap. Inductor inlines an activation into the pooling that follows it:
 *
 *     y[i] = max(exp(x[i - 1]), exp(x[i]), exp(x[i + 1]))
 *
 *     =>     e[j] = exp(x[j - 1])         for j up to the extent of i, plus 2
 *            y[i] = max(e[i], e[i + 1], e[i + 2])
 *
 * The wider load is masked to the elements that some tap reads. The taps must stand in one run of
 * loads, so that no store comes between them. */
#include "lowering/analysis/ptr_analysis.h"
#include "lowering/regrid/regrid.h"

enum { FEWEST_TAPS = 3, MOST_TAPS = 64, WIDEST_SHIFT = 8, SMALLEST_TILE = 128 };
/* The search is quadratic in the number of costly functions. */
enum { MOST_FUNCTIONS = 400 };

struct tap {
    struct node *load, *function;   /* the second is computed from the first */
    int64_t shifts[MOST_TILE_DIMS]; /* along each of the load's axes, from the first tap */
};

struct stencil {
    struct axes axes;
    int count;
    struct tap taps[MOST_TAPS];
    int64_t lowest[MOST_TILE_DIMS], highest[MOST_TILE_DIMS]; /* of the shifts */
};

struct stencil_search {
    struct graph *graph;
    GPtrArray *nodes;
    GHashTable *sources; /* a value -> the one load that it is an elementwise function of */
    GHashTable *replacements, *shared_loads;
    GPtrArray *costly; /* those functions that call a math routine, outermost first */
};

/* Functions of one load */

static bool is_plain_load(const struct node *node)
{
    return node->op == OP_LOAD && !operand(node, 0)->is_tile_data &&
           !operand(node, 1)->is_tile_data && !operand(node, 2)->axes.count;
}

/* Scalars and values with fewer axes, such as a scale for each channel, may take part. */
static struct node *source_of(const struct stencil_search *s, struct node *node)
{
    if (node->op == OP_LOAD)
        return node->axes.count <= MOST_TILE_DIMS && is_plain_load(node) ? node : NULL;
    struct node *source = NULL;
    for (int i = 0; i < node->operands.count && node_is(node, IS_ELEMENTWISE); i++) {
        struct node *input = operand(node, i), *load = g_hash_table_lookup(s->sources, input);
        if (!input->axes.count || (input->is_tile_data && input->axes.count < node->axes.count))
            continue;
        if (!load || (source && load != source) || !axes_equal(load->axes, node->axes))
            return NULL;
        source = load;
    }
    return source;
}

static void find_functions(struct stencil_search *s)
{
    g_autoptr(GHashTable) is_costly = g_hash_table_new(NULL, NULL);
    EACH_NODE (node, s->nodes) {
        struct node *source = axes_usual(node->axes) >= SMALLEST_TILE ? source_of(s, node) : NULL;
        if (!source)
            continue;
        g_hash_table_insert(s->sources, node, source);
        bool costs = node->op == OP_MATH && math_function_named(node->text)->scalar_cost >= 50;
        for (int i = 0; i < node->operands.count && node != source; i++)
            costs |= g_hash_table_contains(is_costly, operand(node, i));
        if (costs && g_hash_table_add(is_costly, node))
            g_ptr_array_insert(s->costly, 0, node);
    }
}

/* The tap's function of another value. Other loads are left as they are. */
static struct node *applied(struct graph *graph, const struct tap *tap, struct node *argument)
{
    g_autoptr(GHashTable) replacements = g_hash_table_new(NULL, NULL);
    g_autoptr(GPtrArray) nodes = expression_nodes(NODES(tap->function));
    EACH_NODE (node, nodes)
        if (!node_is_pure(node))
            g_hash_table_insert(replacements, node, node == tap->load ? argument : node);
    return graph_substitute(graph, tap->function, replacements);
}

/* Taps */

static bool are_in_one_run(const struct node *a, const struct node *b)
{
    const struct node *last = a->id < b->id ? b : a;
    for (a = a->id < b->id ? a : b; a && is_plain_load(a); a = a->next)
        if (a == last)
            return true;
    return false;
}

/* Writes the distance between two addresses as steps along the axes, the longest stride first. */
static bool find_shifts(struct graph *graph, const struct node *first, struct tap *tap)
{
    struct node *gap = graph_binary(graph, OP_SUB, operand(tap->load, 0), operand(first, 0));
    int64_t strides[MOST_TILE_DIMS], rest = gap->value;
    for (int i = 0; i < first->axes.count; i++) {
        const struct node *stride = stride_throughout(graph, operand(first, 0), first->axes.at[i]);
        if (gap->op != OP_CONSTANT || !stride || stride->op != OP_CONSTANT || stride->value <= 0)
            return false;
        strides[i] = stride->value;
    }
    for (int left = first->axes.count; left > 0; left--) {
        int longest = 0;
        for (int i = 1; i < first->axes.count; i++)
            longest = strides[i] > strides[longest] ? i : longest;
        int64_t stride = strides[longest];
        tap->shifts[longest] = (rest + (rest < 0 ? -stride : stride) / 2) / stride;
        if (ABS(tap->shifts[longest]) > WIDEST_SHIFT)
            return false;
        rest -= tap->shifts[longest] * stride;
        strides[longest] = 0;
    }
    return rest == 0;
}

static void add_tap(struct stencil *stencil, struct tap tap)
{
    stencil->taps[stencil->count++] = tap;
    for (int i = 0; i < stencil->axes.count; i++) {
        stencil->lowest[i] = MIN(stencil->lowest[i], tap.shifts[i]);
        stencil->highest[i] = MAX(stencil->highest[i], tap.shifts[i]);
    }
}

static void find_taps(const struct stencil_search *s, struct node *function,
                      struct stencil *stencil)
{
    struct node *first = g_hash_table_lookup(s->sources, function);
    *stencil = (struct stencil){.axes = first->axes};
    EACH_NODE (other, s->costly) {
        struct tap tap = {g_hash_table_lookup(s->sources, other), other, {0}};
        if (stencil->count < MOST_TAPS && other->op == function->op &&
            tap.load->type == first->type && axes_equal(tap.load->axes, first->axes) &&
            !g_hash_table_contains(s->shared_loads, tap.load) && are_in_one_run(first, tap.load) &&
            find_shifts(s->graph, first, &tap) && applied(s->graph, &tap, first) == function)
            add_tap(stencil, tap);
    }
}

/* Whether the wider tile saves work, and the function is the same wherever the window slides. */
static bool can_share(struct graph *graph, const struct stencil *stencil)
{
    if (stencil->count < FEWEST_TAPS)
        return false;
    const struct tap *first = &stencil->taps[0];
    struct node *rest = applied(graph, first, graph_constant(graph, first->load->type, 0));
    double growth = 1;
    for (int i = 0; i < stencil->axes.count; i++) {
        const struct axis *axis = stencil->axes.at[i];
        int64_t halo = stencil->highest[i] - stencil->lowest[i];
        if (halo && axes_have(rest->axes, axis))
            return false;
        growth *= 1 + (double)halo / (double)axis->usual;
    }
    return growth * FEWEST_TAPS / 2 <= stencil->count;
}

/* The shared tile */

/* A tap's address or mask at the position of the wider tile that holds the tap's element.
 * `*is_inside` is narrowed to where the tap has such an element. */
static struct node *moved_to(struct graph *graph, const struct stencil *stencil,
                             const struct tap *tap, struct axis *const *wider, struct node *value,
                             struct node **is_inside)
{
    g_autoptr(GHashTable) replacements = g_hash_table_new(NULL, NULL);
    for (int i = 0; i < stencil->axes.count; i++) {
        struct axis *axis = stencil->axes.at[i];
        if (wider[i] == axis)
            continue;
        struct node *position = binary_const(graph, OP_SUB, graph_iota(graph, wider[i]),
                                             tap->shifts[i] - stencil->lowest[i]);
        g_hash_table_insert(replacements, graph_iota(graph, axis), position);
        *is_inside = graph_binary(graph, OP_AND, *is_inside,
                                  graph_compare(graph, I_ULT, position, axis->extent));
    }
    return graph_substitute(graph, value, replacements);
}

/* The copy that ends the pass puts the statements' ids in program order again. */
static struct node *insert_after(struct graph *graph, struct node *statement,
                                 const struct node *pattern)
{
    struct block *block = statement->block;
    struct node *next = statement->next, *last = block->last;
    block->last = statement;
    struct node *inserted = graph_append(graph, block, pattern);
    inserted->next = next;
    block->last = next ? last : inserted;
    return inserted;
}

/* ORs the `rests` of equal `keys` into the first of them, and empties the others. */
static void merge_by(struct graph *graph, int count, struct node **keys, struct node **rests)
{
    struct node *never = graph_constant(graph, TYPE_I1, 0);
    for (int i = 0; i < count; i++)
        for (int j = i + 1; j < count; j++)
            if (keys[j] == keys[i]) {
                rests[i] = graph_binary(graph, OP_OR, rests[i], rests[j]);
                keys[j] = rests[j] = never;
            }
}

/* The OR of the masks. For a rectangle of taps it factors into a test of the row and one of the
 * column, and neither then costs anything for each vector. */
static struct node *any_of(struct graph *graph, struct nodes masks, const struct axis *columns)
{
    struct node *parts[2][MOST_TAPS], *any = graph_constant(graph, TYPE_I1, 0);
    for (int i = 0; i < masks.count; i++) {
        g_autoptr(GPtrArray) conjuncts = g_ptr_array_new();
        mask_conjuncts(masks.at[i], conjuncts);
        parts[0][i] = parts[1][i] = graph_constant(graph, TYPE_I1, 1);
        EACH_NODE (conjunct, conjuncts) {
            struct node **part = &parts[axes_have(conjunct->axes, columns)][i];
            *part = graph_binary(graph, OP_AND, *part, conjunct);
        }
    }
    merge_by(graph, masks.count, parts[0], parts[1]);
    merge_by(graph, masks.count, parts[1], parts[0]);
    for (int i = 0; i < masks.count; i++)
        any =
            graph_binary(graph, OP_OR, any, graph_binary(graph, OP_AND, parts[0][i], parts[1][i]));
    return any;
}

static struct node *load_wider(struct graph *graph, const struct stencil *stencil,
                               struct axis *const *wider)
{
    struct nodes masks = graph_nodes(graph, stencil->count, NULL);
    struct node *last = stencil->taps[0].load, *address = NULL;
    for (int i = 0; i < stencil->count; i++) {
        const struct tap *tap = &stencil->taps[i];
        struct node *is_inside = graph_constant(graph, TYPE_I1, 1);
        struct node *mask = moved_to(graph, stencil, tap, wider, operand(tap->load, 1), &is_inside);
        masks.at[i] = graph_binary(graph, OP_AND, is_inside, mask);
        address = moved_to(graph, stencil, tap, wider, operand(tap->load, 0), &is_inside);
        last = tap->load->id > last->id ? tap->load : last;
    }
    struct node *is_read = any_of(graph, masks, wider[stencil->axes.count - 1]);
    struct node pattern = {.op = OP_LOAD,
                           .type = last->type,
                           .operands =
                               NODES(address, is_read, graph_constant(graph, last->type, 0))};
    return insert_after(graph, last, &pattern);
}

static void share(struct stencil_search *s, const struct stencil *stencil)
{
    struct graph *graph = s->graph;
    struct axis *wider[MOST_TILE_DIMS];
    for (int i = 0; i < stencil->axes.count; i++) {
        struct axis *axis = wider[i] = stencil->axes.at[i];
        int64_t halo = stencil->highest[i] - stencil->lowest[i];
        if (!halo)
            continue;
        wider[i] = graph_axis(graph, axis->capacity + halo,
                              binary_const(graph, OP_ADD, axis->extent, halo));
        wider[i]->usual = axis->usual + halo;
    }
    struct node *shared = applied(graph, &stencil->taps[0], load_wider(graph, stencil, wider));
    for (const struct tap *tap = stencil->taps; tap < stencil->taps + stencil->count; tap++) {
        struct node pattern = {.op = OP_EXTRACT,
                               .type = shared->type,
                               .operands = graph_nodes(graph, 1 + shared->axes.count, NULL)};
        pattern.operands.at[0] = shared;
        for (int j = 0; j < shared->axes.count; j++)
            for (int i = 0; i < stencil->axes.count; i++)
                if (wider[i] == shared->axes.at[j])
                    pattern.operands.at[1 + j] =
                        binary_const(graph, OP_ADD, graph_iota(graph, stencil->axes.at[i]),
                                     tap->shifts[i] - stencil->lowest[i]);
        struct node *value = graph_select(graph, operand(tap->load, 1), graph_pure(graph, &pattern),
                                          applied(graph, tap, operand(tap->load, 2)));
        g_hash_table_insert(s->replacements, tap->function, value);
        g_hash_table_add(s->shared_loads, tap->load);
    }
}

void share_stencils(struct graph *graph)
{
    g_autoptr(GPtrArray) nodes = block_nodes(graph->body), costly = g_ptr_array_new();
    g_autoptr(GHashTable) sources = g_hash_table_new(NULL, NULL);
    g_autoptr(GHashTable) replacements = g_hash_table_new(NULL, NULL);
    g_autoptr(GHashTable) shared_loads = g_hash_table_new(NULL, NULL);
    struct stencil_search s = {graph, nodes, sources, replacements, shared_loads, costly};
    find_functions(&s);
    g_autofree struct stencil *stencil = g_new(struct stencil, 1);
    for (guint i = 0; i < costly->len && costly->len <= MOST_FUNCTIONS; i++) {
        struct node *function = costly->pdata[i];
        if (g_hash_table_contains(shared_loads, g_hash_table_lookup(sources, function)))
            continue;
        find_taps(&s, function, stencil);
        if (!can_share(graph, stencil))
            continue;
        share(&s, stencil);
        report(graph->compilation, function->location,
               "function: computed once for the %d taps of a sliding window", stencil->count);
    }
    if (g_hash_table_size(replacements))
        apply_replacements(graph, replacements);
}
