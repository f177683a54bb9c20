/* Dead code elimination, by mark and sweep from the effects; and CSE of loads, also of two whose
 * masks complement each other. */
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

/* The conjuncts of `a` that `b` has too, if the rest are one condition and its negation. */
static struct node *either_mask(struct graph *graph, struct node *a, struct node *b)
{
    g_autoptr(GPtrArray) ours = g_ptr_array_new(), theirs = g_ptr_array_new();
    mask_conjuncts(a, ours);
    mask_conjuncts(b, theirs);
    struct node *shared = graph_constant(graph, TYPE_I1, 1), *odd = NULL;
    EACH_NODE (conjunct, ours) {
        if (g_ptr_array_remove(theirs, conjunct))
            shared = graph_binary(graph, OP_AND, shared, conjunct);
        else if (odd)
            return NULL;
        else
            odd = conjunct;
    }
    return odd && theirs->len == 1 && binary_const(graph, OP_XOR, odd, 1) == theirs->pdata[0]
               ? shared
               : NULL;
}

/* Inductor's `stack` reads one address in each of its arms. That is one load, with neither's mask.
 */
static void merge_with_complement(struct rewriter *r, struct node *old, struct block *into)
{
    const struct dce_state *s = r->context;
    struct graph *graph = r->graph;
    struct node *other = old->next;
    for (int i = 0; i < LOAD_WINDOW && other && other->op == OP_LOAD; i++, other = other->next) {
        bool is_alike = operand(other, 0) == operand(old, 0) && other->type == old->type &&
                        operand(other, 2) == operand(old, 2) &&
                        g_hash_table_contains(s->live, other);
        struct node *mask =
            is_alike ? either_mask(graph, operand(old, 1), operand(other, 1)) : NULL;
        if (!mask || g_hash_table_contains(r->nodes, other))
            continue;
        struct node both = *old;
        both.operands = NODES(operand(old, 0), mask, operand(old, 2));
        copy_statement(r, &both, into);
        struct node *load = rewrite_value(r, &both), *absent = rewrite_value(r, operand(old, 2));
        g_hash_table_remove(r->nodes, &both);
        replace_node(r, old, graph_select(graph, rewrite_value(r, operand(old, 1)), load, absent));
        replace_node(r, other,
                     graph_select(graph, rewrite_value(r, operand(other, 1)), load, absent));
        return;
    }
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
    if (!g_hash_table_contains(r->nodes, old))
        merge_with_complement(r, old, into);
    if (g_hash_table_contains(r->nodes, old))
        return true;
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
