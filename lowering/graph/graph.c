/* Makes nodes, axes and blocks. */
#include "lowering/graph/graph.h"

#include <mlir-c/IR.h>

/* Open addressing, in the compilation's own memory, so that a graph needs no destructor. */
struct node_table {
    size_t size, count;
    struct node **slots;
};

struct graph *graph_create(struct compilation *compilation)
{
    struct graph *graph = NEW(compilation, struct graph, 1);
    graph->compilation = compilation;
    graph->location = mlirLocationUnknownGet(compilation->context);
    graph->pure_nodes = NEW(compilation, struct node_table, 1);
    graph->body = graph_block(graph, NULL);
    return graph;
}

void graph_inspect(struct graph *graph, void (*look)(struct graph *, void *), void *context)
{
    struct graph before = *graph;
    struct block body = *graph->body;
    struct node_table table = *graph->pure_nodes;
    g_autofree void *slots = g_memdup2(table.slots, table.size * sizeof(struct node *));
    g_autofree struct node *nodes = g_new(struct node, graph->node_count);
    for (const struct node *node = graph->newest; node; node = node->older)
        nodes[node->id] = *node;
    graph->pure_nodes = &table;
    table.slots = slots;
    look(graph, context);
    *graph = before;
    *graph->body = body;
    for (struct node *node = graph->newest; node; node = node->older)
        *node = nodes[node->id];
}

struct axis *graph_axis(struct graph *graph, int64_t capacity, struct node *extent)
{
    struct axis *axis = NEW(graph->compilation, struct axis, 1);
    *axis = (struct axis){graph->axis_count++, capacity,
                          extent ? extent : graph_constant(graph, TYPE_I32, capacity), capacity};
    return axis;
}

struct nodes graph_nodes(struct graph *graph, int count, struct node *const *at)
{
    struct nodes nodes = {count, NEW(graph->compilation, struct node *, count + 1)};
    for (int i = 0; i < count && at; i++)
        nodes.at[i] = at[i];
    return nodes;
}

struct nodes nodes_joined(struct graph *graph, struct nodes first, struct nodes second)
{
    struct nodes all = graph_nodes(graph, first.count + second.count, NULL);
    for (int i = 0; i < all.count; i++)
        all.at[i] = i < first.count ? first.at[i] : second.at[i - first.count];
    return all;
}

bool nodes_equal(struct nodes a, struct nodes b)
{
    for (int i = 0; i < MIN(a.count, b.count); i++)
        if (a.at[i] != b.at[i])
            return false;
    return a.count == b.count;
}

static struct block *deeper(struct block *a, struct block *b)
{
    return a->depth >= b->depth ? a : b;
}

static struct node *create(struct graph *graph, const struct node *pattern)
{
    struct node *node = NEW(graph->compilation, struct node, 1);
    *node = *pattern;
    node->id = graph->node_count++;
    node->older = graph->newest;
    graph->newest = node;
    node->operands = graph_nodes(graph, pattern->operands.count, pattern->operands.at);
    node->location = graph->location;
    node->next = node->low_word = NULL;
    node->is_tile_data = node->axes.count > 0;
    return node;
}

static size_t hash(const struct node *node)
{
    uint64_t sum = (uint64_t)node->op * 31 + node->type + (uint64_t)node->value * 1000003;
    for (int i = 0; i < node->operands.count; i++)
        sum = sum * 0x9e3779b1 + (uint64_t)operand(node, i)->id;
    sum += node->axis ? (uint64_t)node->axis->id * 7919 : 0;
    return (size_t)(sum * UINT64_C(0x9e3779b97f4a7c15) >> 32);
}

static bool have_same_text(const struct node *a, const struct node *b)
{
    return a->op == OP_DATA ? memcmp(a->text, b->text, (size_t)a->value) == 0
                            : g_strcmp0(a->text, b->text) == 0;
}

static bool are_equal(const struct node *a, const struct node *b)
{
    if (a->op != b->op || a->type != b->type || a->value != b->value || a->axis != b->axis ||
        a->is_ieee != b->is_ieee || a->operands.count != b->operands.count || !have_same_text(a, b))
        return false;
    for (int i = 0; i < a->operands.count; i++)
        if (operand(a, i) != operand(b, i))
            return false;
    return a->op != OP_ASSUME || (a->range.min == b->range.min && a->range.max == b->range.max &&
                                  a->range.trailing_zeros == b->range.trailing_zeros);
}

static struct node **slot_for(const struct node_table *table, const struct node *pattern)
{
    size_t index = hash(pattern) & (table->size - 1);
    while (table->slots[index] && !are_equal(table->slots[index], pattern))
        index = (index + 1) & (table->size - 1);
    return &table->slots[index];
}

static void make_room(struct graph *graph, struct node_table *table)
{
    if (2 * table->count < table->size)
        return;
    struct node_table old = *table;
    table->size = MAX(4 * old.size, 256);
    table->slots = NEW(graph->compilation, struct node *, table->size);
    for (size_t i = 0; i < old.size; i++)
        if (old.slots[i])
            *slot_for(table, old.slots[i]) = old.slots[i];
}

static bool holds_tile_data(const struct node *node)
{
    if (!node_is(node, IS_ELEMENTWISE))
        return node->op != OP_IOTA && node->axes.count > 0;
    for (int i = 0; i < node->operands.count; i++)
        if (operand(node, i)->is_tile_data)
            return true;
    return false;
}

struct node *graph_intern(struct graph *graph, const struct node *pattern)
{
    make_room(graph, graph->pure_nodes);
    struct node **slot = slot_for(graph->pure_nodes, pattern);
    if (*slot)
        return *slot;
    struct node *node = *slot = create(graph, pattern);
    graph->pure_nodes->count++;
    node->axes = node->op == OP_IOTA ? axes_of(graph, node->axis) : (struct axes){0};
    node->block = node->op == OP_IOTA ? node->axis->extent->block : graph->body;
    for (int i = 0; i < node->operands.count; i++) {
        if (node->op != OP_EXTRACT || i > 0)
            node->axes = axes_union(graph, node->axes, operand(node, i)->axes);
        node->block = deeper(node->block, operand(node, i)->block);
    }
    node->is_tile_data = holds_tile_data(node);
    compute_value_range(node);
    return node;
}

int64_t wrap_integer(enum type type, uint64_t bits)
{
    int unused = 64 - type_bits(type);
    return type == TYPE_I1 ? (int64_t)(bits & 1) : (int64_t)(bits << unused) >> unused;
}

struct node *graph_constant(struct graph *graph, enum type type, int64_t value)
{
    if (!type_is_float(type))
        value = wrap_integer(type, (uint64_t)value);
    return graph_intern(graph, &(struct node){.op = OP_CONSTANT, .type = type, .value = value});
}

struct node *graph_iota(struct graph *graph, struct axis *axis)
{
    return graph_intern(graph, &(struct node){.op = OP_IOTA, .type = TYPE_I32, .axis = axis});
}

struct node *graph_binary(struct graph *graph, enum op op, struct node *a, struct node *b)
{
    return graph_pure(graph, &(struct node){.op = op, .type = a->type, .operands = NODES(a, b)});
}

struct node *graph_cast(struct graph *graph, enum op op, enum type type, struct node *a)
{
    if (a->type == type)
        return a;
    return graph_pure(graph, &(struct node){.op = op, .type = type, .operands = NODES(a)});
}

struct node *graph_compare(struct graph *graph, enum int_predicate predicate, struct node *a,
                           struct node *b)
{
    return graph_pure(
        graph, &(struct node){
                   .op = OP_COMPARE, .type = TYPE_I1, .operands = NODES(a, b), .value = predicate});
}

struct node *graph_select(struct graph *graph, struct node *condition, struct node *a,
                          struct node *b)
{
    return graph_pure(
        graph,
        &(struct node){.op = OP_SELECT, .type = a->type, .operands = NODES(condition, a, b)});
}

struct block *graph_block(struct graph *graph, struct block *parent)
{
    struct block *block = NEW(graph->compilation, struct block, 1);
    block->parent = parent;
    block->depth = parent ? parent->depth + 1 : 0;
    return block;
}

struct node *graph_parameter(struct graph *graph, struct block *block, enum type type,
                             struct axes axes)
{
    struct nodes *all = &block->parameters;
    /* The list doubles whenever its length is a power of two. */
    if ((all->count & (all->count - 1)) == 0) {
        struct node **at = NEW(graph->compilation, struct node *, 2 * (size_t)all->count + 1);
        for (int i = 0; i < all->count; i++)
            at[i] = all->at[i];
        all->at = at;
    }
    struct node pattern = {.op = OP_PARAMETER,
                           .type = type,
                           .axes = axes,
                           .value = all->count,
                           .range = unknown_range(type),
                           .block = block};
    return all->at[all->count++] = create(graph, &pattern);
}

static struct axes statement_axes(struct graph *graph, const struct node *statement)
{
    if (statement->op == OP_FOR || statement->op == OP_WHILE || statement->op == OP_IF)
        return (struct axes){0};
    struct axes axes = axes_union(graph, statement->axes, axes_of(graph, statement->axis));
    for (int i = 0; i < statement->operands.count; i++)
        axes = axes_union(graph, axes, operand(statement, i)->axes);
    return statement->op == OP_DOT ? axes_without(graph, axes, statement->axis) : axes;
}

/* The nodes whose types a statement's results have. */
static struct nodes result_models(const struct node *statement)
{
    if (!statement->bodies[0] || statement->op == OP_ATOMIC)
        return (struct nodes){0};
    struct nodes carried = statement->bodies[0]->parameters;
    if (statement->op == OP_FOR)
        return (struct nodes){carried.count - 1, carried.at + 1};
    return statement->op == OP_WHILE ? statement->bodies[1]->parameters
                                     : statement->bodies[0]->yields;
}

static void make_results(struct graph *graph, struct node *statement)
{
    struct nodes models = result_models(statement);
    statement->results = graph_nodes(graph, models.count, NULL);
    for (int i = 0; i < models.count; i++) {
        struct axes axes = axes_union(graph, statement->axes, models.at[i]->axes);
        if (statement->op == OP_IF)
            axes = axes_union(graph, axes, statement->bodies[1]->yields.at[i]->axes);
        if (statement->op == OP_REDUCE)
            axes = axes_without(graph, axes, statement->axis);
        struct node pattern = {.op = OP_RESULT,
                               .type = models.at[i]->type,
                               .axes = axes,
                               .operands = NODES(statement),
                               .value = i,
                               .range = unknown_range(models.at[i]->type),
                               .block = statement->block};
        statement->results.at[i] = create(graph, &pattern);
    }
}

struct node *graph_append(struct graph *graph, struct block *block, const struct node *pattern)
{
    struct node *statement = create(graph, pattern);
    statement->block = block;
    statement->axes = statement_axes(graph, statement);
    statement->is_tile_data = statement->axes.count > 0;
    statement->range = unknown_range(statement->type);
    for (int i = 0; i < 2 && statement->bodies[i]; i++)
        statement->bodies[i]->owner = statement;
    make_results(graph, statement);
    *(block->last ? &block->last->next : &block->first) = statement;
    return block->last = statement;
}
