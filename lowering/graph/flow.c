/* Lists the nodes of a block or an expression, and follows values through control flow. */
#include "lowering/graph/flow.h"

enum { MOST_CONJUNCTS = 64 };

/* has_effect and the two switches below have no safe answer for an unknown statement. */
_Static_assert(OP_COUNT - OP_LOAD == 12, "give the new statement its effect and its value flow");

bool has_effect(const struct node *statement)
{
    return statement->op == OP_STORE || statement->op == OP_ATOMIC || statement->op == OP_ASSERT ||
           statement->op == OP_PRINT;
}

bool block_is_within(const struct block *block, const struct block *outer)
{
    while (block && block->depth > outer->depth)
        block = block->parent;
    return block == outer;
}

struct node_walk {
    GPtrArray *nodes;
    GHashTable *seen;
};

static void visit(struct node_walk *walk, struct node *node)
{
    if (!g_hash_table_add(walk->seen, node))
        return;
    for (int i = 0; i < node->operands.count && node_is_pure(node); i++)
        visit(walk, operand(node, i));
    if (node->op == OP_IOTA)
        visit(walk, node->axis->extent);
    g_ptr_array_add(walk->nodes, node);
}

static void visit_all(struct node_walk *walk, struct nodes nodes)
{
    for (int i = 0; i < nodes.count; i++)
        visit(walk, nodes.at[i]);
}

static void visit_block(struct node_walk *walk, const struct block *block)
{
    visit_all(walk, block->parameters);
    EACH_STATEMENT (statement, block) {
        visit_all(walk, statement->operands);
        for (int i = 0; i < statement->axes.count; i++)
            visit(walk, statement->axes.at[i]->extent);
        if (statement->axis)
            visit(walk, statement->axis->extent);
        for (int i = 0; i < 2 && statement->bodies[i]; i++)
            visit_block(walk, statement->bodies[i]);
        visit(walk, statement);
        visit_all(walk, statement->results);
    }
    visit_all(walk, block->yields);
}

GPtrArray *block_nodes(const struct block *block)
{
    g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
    struct node_walk walk = {g_ptr_array_new(), seen};
    visit_block(&walk, block);
    return walk.nodes;
}

GPtrArray *expression_nodes(struct nodes values)
{
    g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
    struct node_walk walk = {g_ptr_array_new(), seen};
    visit_all(&walk, values);
    return walk.nodes;
}

bool expression_uses(struct node *value, const struct node *wanted)
{
    g_autoptr(GPtrArray) nodes = expression_nodes(NODES(value));
    return g_ptr_array_find(nodes, wanted, NULL);
}

static int pair(struct node *sources[2], struct node *a, struct node *b)
{
    sources[0] = a;
    sources[1] = b;
    return (a != NULL) + (b != NULL);
}

static int parameter_sources(const struct node *node, struct node *sources[2])
{
    const struct node *owner = node->block->owner;
    int i = (int)node->value;
    if (!owner)
        return 0;
    struct nodes yields = owner->bodies[0]->yields;
    switch (owner->op) {
    case OP_FOR:
        return i == 0 ? 0 : pair(sources, operand(owner, i + 2), yields.at[i - 1]);
    case OP_WHILE:
        return node->block == owner->bodies[0]
                   ? pair(sources, operand(owner, i), owner->bodies[1]->yields.at[i])
                   : pair(sources, yields.at[i + 1], NULL);
    case OP_ATOMIC:
        return i == 0 ? 0 : pair(sources, operand(owner, i + 1), NULL);
    case OP_MAP:
        return pair(sources, operand(owner, i), NULL);
    default: /* OP_REDUCE and OP_SCAN */
        return pair(sources, operand(owner, i % yields.count), yields.at[i % yields.count]);
    }
}

int flow_sources(const struct node *node, struct node *sources[2])
{
    if (node->op == OP_PARAMETER)
        return parameter_sources(node, sources);
    if (node->op != OP_RESULT)
        return 0;
    const struct node *statement = operand(node, 0);
    struct block *const *bodies = statement->bodies;
    int i = (int)node->value;
    switch (statement->op) {
    case OP_FOR:
        return pair(sources, bodies[0]->parameters.at[i + 1], NULL);
    case OP_WHILE:
        return pair(sources, bodies[1]->parameters.at[i], NULL);
    case OP_IF:
        return pair(sources, bodies[0]->yields.at[i], bodies[1]->yields.at[i]);
    case OP_MAP:
        return pair(sources, bodies[0]->yields.at[i], NULL);
    default: /* OP_REDUCE and OP_SCAN */
        return pair(sources, operand(statement, i), bodies[0]->yields.at[i]);
    }
}

static bool inherits(const struct node *node, GHashTable *set)
{
    const struct node *owner = node->op == OP_PARAMETER ? node->block->owner
                               : node->op == OP_RESULT  ? operand(node, 0)
                                                        : NULL;
    struct node *sources[2];
    struct nodes inputs = node->operands;
    if (owner && is_control_flow(owner))
        inputs = (struct nodes){flow_sources(node, sources), sources};
    for (int i = 0; i < inputs.count; i++)
        if (g_hash_table_contains(set, inputs.at[i]))
            return true;
    return false;
}

GHashTable *dependents_of(const GPtrArray *nodes, struct node *root)
{
    GHashTable *set = g_hash_table_new(NULL, NULL);
    g_hash_table_add(set, root);
    for (guint known = 0; known != g_hash_table_size(set);) {
        known = g_hash_table_size(set);
        EACH_NODE (node, nodes)
            if (inherits(node, set))
                g_hash_table_add(set, node);
    }
    return set;
}

void mask_conjuncts(struct node *mask, GPtrArray *conjuncts)
{
    guint first = conjuncts->len, splits = 0;
    g_ptr_array_add(conjuncts, mask);
    for (guint i = first; i < conjuncts->len; i++)
        for (struct node *node = conjuncts->pdata[i]; node->op == OP_AND && splits < MOST_CONJUNCTS;
             splits++) {
            g_ptr_array_add(conjuncts, operand(node, 1));
            conjuncts->pdata[i] = node = operand(node, 0);
        }
}
