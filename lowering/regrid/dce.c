/* Dead code elimination, by mark and sweep from the effects; and CSE of loads. */
#include "lowering/regrid/regrid.h"

/* How many loads back to look for an equal one. */
enum { LOAD_WINDOW = 64 };

struct dce_state {
    GHashTable *live;
    GPtrArray *pending;
    GPtrArray *loads; /* the copied ones, since the last store */
};

static void mark(struct dce_state *s, struct node *node)
{
    if (node && g_hash_table_add(s->live, node))
        g_ptr_array_add(s->pending, node);
}

static void mark_all(struct dce_state *s, struct nodes nodes)
{
    for (int i = 0; i < nodes.count; i++)
        mark(s, nodes.at[i]);
}

/* An OP_FOR or OP_IF keeps only its live results; any other statement keeps all that it yields. */
static void mark_inputs(struct dce_state *s, struct node *node)
{
    struct node *sources[2];
    mark_all(s, (struct nodes){flow_sources(node, sources), sources});
    mark_all(s, node->op == OP_FOR ? (struct nodes){3, node->operands.at} : node->operands);
    for (int i = 0; i < node->axes.count; i++)
        mark(s, node->axes.at[i]->extent);
    if (node->axis)
        mark(s, node->axis->extent);
    if (!node_is(node, IS_STATEMENT))
        return;
    mark(s, node->block->owner);
    for (int i = 0; i < 2 && node->bodies[i] && node->op != OP_FOR && node->op != OP_IF; i++)
        mark_all(s, node->bodies[i]->yields);
}

static void drop_dead_values(struct dce_state *s, struct graph *graph, struct node *old)
{
    struct node **deciders =
        old->op == OP_FOR ? old->bodies[0]->parameters.at + 1 : old->results.at;
    bool *is_dropped = NEW(graph->compilation, bool, old->results.count + 1);
    for (int i = 0; i < old->results.count; i++)
        is_dropped[i] = !g_hash_table_contains(s->live, deciders[i]);
    drop_results(graph, old, is_dropped);
}

static struct node *equal_load(const struct dce_state *s, const struct node *old,
                               struct nodes operands, const struct block *block)
{
    for (guint i = s->loads->len; i > 0 && s->loads->len - i < LOAD_WINDOW; i--) {
        struct node *load = s->loads->pdata[i - 1];
        if (load->block == block && load->type == old->type && operand(load, 0) == operands.at[0] &&
            operand(load, 1) == operands.at[1] && operand(load, 2) == operands.at[2])
            return load;
    }
    return NULL;
}

static bool sweep_statement(struct rewriter *r, struct node *old, struct block *into)
{
    struct dce_state *s = r->context;
    if (!g_hash_table_contains(s->live, old))
        return true;
    if (old->op == OP_FOR || old->op == OP_IF)
        drop_dead_values(s, r->graph, old);
    if (old->op == OP_STORE || old->op == OP_ATOMIC)
        g_ptr_array_set_size(s->loads, 0);
    if (old->op != OP_LOAD)
        return false;
    struct node *load = equal_load(s, old, rewrite_values(r, old->operands), into);
    if (load)
        replace_node(r, old, load);
    else if ((load = copy_statement(r, old, into)))
        g_ptr_array_add(s->loads, load);
    return true;
}

void eliminate_dead_code(struct graph *graph)
{
    g_autoptr(GHashTable) live = g_hash_table_new(NULL, NULL);
    g_autoptr(GPtrArray) pending = g_ptr_array_new(), loads = g_ptr_array_new();
    g_autoptr(GPtrArray) nodes = block_nodes(graph->body);
    struct dce_state state = {live, pending, loads};
    EACH_NODE (node, nodes)
        if (has_effect(node))
            mark(&state, node);
    while (pending->len > 0)
        mark_inputs(&state, g_ptr_array_steal_index_fast(pending, pending->len - 1));

    g_auto(Rewriter) rewriter = rewriter_open(graph, graph->body);
    rewriter.statement = sweep_statement;
    rewriter.context = &state;
    rewrite_in_place(&rewriter, graph->body);
}
