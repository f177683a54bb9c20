/* The rewriter: copies statements with values and axes replaced, folding as it goes. */
#include "lowering/graph/rewrite.h"

#include "lowering/graph/affine.h"

struct rewriter rewriter_open(struct graph *graph, const struct block *scope)
{
    return (struct rewriter){.graph = graph,
                             .scope = scope,
                             .nodes = g_hash_table_new(NULL, NULL),
                             .images = g_hash_table_new(NULL, NULL)};
}

void rewriter_close(struct rewriter *rewriter)
{
    g_hash_table_unref(rewriter->nodes);
    g_hash_table_unref(rewriter->images);
}

void replace_node(struct rewriter *rewriter, struct node *old, struct node *new)
{
    g_hash_table_insert(rewriter->nodes, old, new);
}

void replace_nodes(struct rewriter *rewriter, struct nodes old, struct nodes new)
{
    for (int i = 0; i < old.count; i++)
        replace_node(rewriter, old.at[i], new.at[i]);
}

void replace_axis(struct rewriter *rewriter, struct axis *old, struct axes image,
                  struct node *position)
{
    struct axes *kept = NEW(rewriter->graph->compilation, struct axes, 1);
    *kept = image;
    g_hash_table_insert(rewriter->images, old, kept);
    replace_node(rewriter, graph_iota(rewriter->graph, old), position);
}

/* Axes and values */

/* An axis whose extent changes is a new axis. */
static struct axes image_of(struct rewriter *r, struct axis *old)
{
    const struct axes *image = g_hash_table_lookup(r->images, old);
    if (image)
        return *image;
    struct axis *axis = old;
    struct node *extent =
        old->extent->block->depth >= r->scope->depth ? rewrite_value(r, old->extent) : old->extent;
    if (extent != old->extent) {
        axis = graph_axis(r->graph, CLAMP(extent->range.max, 1, old->capacity), extent);
        axis->usual = MIN(old->usual, axis->capacity);
    }
    r->has_failed |= extent->axes.count > 0;
    struct axes axes = axes_of(r->graph, axis);
    replace_axis(r, old, axes, graph_iota(r->graph, axis));
    return axes;
}

struct axes rewrite_axes(struct rewriter *rewriter, struct axes old)
{
    struct axes axes = {0};
    for (int i = 0; i < old.count; i++)
        axes = axes_union(rewriter->graph, axes, image_of(rewriter, old.at[i]));
    return axes;
}

static struct node *rewrite_extract(struct rewriter *r, struct node *old)
{
    struct node *source = rewrite_value(r, operand(old, 0));
    struct nodes operands = graph_nodes(r->graph, source->axes.count + 1, NULL);
    operands.at[0] = source;
    for (int i = 0; i < source->axes.count; i++)
        operands.at[i + 1] = graph_iota(r->graph, source->axes.at[i]);
    for (int j = 0; j < operand(old, 0)->axes.count; j++) {
        struct axis *axis = operand(old, 0)->axes.at[j];
        struct node *index = operand(old, j + 1);
        if (index == graph_iota(r->graph, axis))
            continue;
        struct axes image = image_of(r, axis);
        r->has_failed |= image.count != 1;
        for (int i = 0; i < source->axes.count && image.count == 1; i++)
            if (source->axes.at[i] == image.at[0])
                operands.at[i + 1] = rewrite_value(r, index);
    }
    return with_operands(r->graph, old, operands);
}

static struct node *copy_value(struct rewriter *r, struct node *old)
{
    if (!node_is_pure(old)) {
        r->has_failed |= !axes_equal(rewrite_axes(r, old->axes), old->axes);
        return old;
    }
    if (old->op == OP_IOTA) {
        image_of(r, old->axis);
        return g_hash_table_lookup(r->nodes, old);
    }
    if (old->op == OP_EXTRACT)
        return rewrite_extract(r, old);
    bool is_changed = false;
    for (int i = 0; i < old->operands.count; i++)
        is_changed |= rewrite_value(r, operand(old, i)) != operand(old, i);
    return is_changed ? with_operands(r->graph, old, rewrite_values(r, old->operands)) : old;
}

struct node *rewrite_value(struct rewriter *rewriter, struct node *old)
{
    struct node *new = g_hash_table_lookup(rewriter->nodes, old);
    if (new)
        return new;
    if (rewriter->value)
        new = rewriter->value(rewriter, old);
    if (!new)
        new = copy_value(rewriter, old);
    replace_node(rewriter, old, new);
    return new;
}

struct nodes rewrite_values(struct rewriter *rewriter, struct nodes old)
{
    struct nodes new = graph_nodes(rewriter->graph, old.count, NULL);
    for (int i = 0; i < old.count; i++)
        new.at[i] = rewrite_value(rewriter, old.at[i]);
    return new;
}

/* Bodies */

struct node *graph_counter(struct graph *graph, struct block *body, struct node *lower,
                           struct node *upper, struct node *step)
{
    struct node *counter = graph_parameter(graph, body, lower->type, (struct axes){0});
    int trailing_zeros = MIN(MIN(lower->range.trailing_zeros, step->range.trailing_zeros), 62);
    int64_t min = lower->range.min;
    int64_t max = upper->range.max > min ? upper->range.max - 1 : min;
    counter->range = (struct value_range){min, MAX(max & -(INT64_C(1) << trailing_zeros), min),
                                          trailing_zeros, false};
    return counter;
}

static void copy_parameters(struct rewriter *r, const struct block *old, struct block *new)
{
    for (int i = new->parameters.count; i < old->parameters.count; i++) {
        struct node *parameter = old->parameters.at[i];
        struct axes axes = rewrite_axes(r, parameter->axes);
        if (r->widened && g_hash_table_contains(r->widened, parameter))
            axes = axes_union(r->graph, axes, r->added);
        replace_node(r, parameter, graph_parameter(r->graph, new, parameter->type, axes));
    }
}

static struct block *copy_body(struct rewriter *r, const struct block *old, struct block *parent)
{
    struct block *body = graph_block(r->graph, parent);
    copy_parameters(r, old, body);
    body->yields = rewrite_block(r, old, body);
    return body;
}

struct nodes apply_body(struct graph *graph, const struct block *body, struct nodes arguments)
{
    g_auto(Rewriter) rewriter = rewriter_open(graph, body);
    replace_nodes(&rewriter, body->parameters, arguments);
    return rewrite_values(&rewriter, body->yields);
}

struct nodes append_reduction(struct graph *graph, struct block *block, struct nodes values,
                              struct axes axes, const struct block *combiner)
{
    MlirLocation location = graph->location;
    for (int i = 0; i < axes.count; i++) {
        g_auto(Rewriter) rewriter = rewriter_open(graph, combiner);
        struct node reduction = {.op = OP_REDUCE,
                                 .operands = values,
                                 .axis = axes.at[i],
                                 .bodies = {copy_body(&rewriter, combiner, block)}};
        graph->location = location;
        values = graph_append(graph, block, &reduction)->results;
    }
    return values;
}

/* Statements */

static struct node *finish(struct rewriter *r, struct node *old, struct block *into,
                           const struct node *pattern)
{
    r->graph->location = old->location;
    struct node *new = graph_append(r->graph, into, pattern);
    replace_node(r, old, new);
    replace_nodes(r, old->results, new->results);
    return new;
}

/* 0 or 1 if the loop is known to run that often, else 2. */
static int trips_up_to_two(const struct node *loop)
{
    struct value_range lower = operand(loop, 0)->range, upper = operand(loop, 1)->range;
    if (upper.max <= lower.min)
        return 0;
    bool ends =
        (uint64_t)upper.max - (uint64_t)lower.min <= (uint64_t)MAX(operand(loop, 2)->range.min, 0);
    return lower.max < upper.min && ends ? 1 : 2;
}

static struct node *copy_for(struct rewriter *r, struct node *old, struct block *into,
                             struct node *loop)
{
    const struct block *old_body = old->bodies[0];
    struct nodes inits = {old->results.count, loop->operands.at + 3};
    int trips = trips_up_to_two(loop);
    if (trips == 1) {
        replace_node(r, old_body->parameters.at[0], operand(loop, 0));
        replace_nodes(r, (struct nodes){inits.count, old_body->parameters.at + 1}, inits);
    }
    if (trips < 2) {
        replace_nodes(r, old->results, trips ? rewrite_block(r, old_body, into) : inits);
        return NULL;
    }
    struct block *body = loop->bodies[0] = graph_block(r->graph, into);
    replace_node(
        r, old_body->parameters.at[0],
        graph_counter(r->graph, body, operand(loop, 0), operand(loop, 1), operand(loop, 2)));
    copy_parameters(r, old_body, body);
    body->yields = rewrite_block(r, old_body, body);
    return finish(r, old, into, loop);
}

/* Whether an arm's values are cheap enough to compute speculatively, for a select. */
static bool is_cheap_arm(const struct block *arm)
{
    for (int i = 0; i < arm->yields.count; i++) {
        const struct node *value = arm->yields.at[i];
        bool is_index = !type_is_float(value->type) && !value->is_tile_data;
        if (node_is_pure(value) && value->operands.count > 0 && !node_is(value, IS_CAST) &&
            !is_index)
            return false;
    }
    return true;
}

static struct node *copy_if(struct rewriter *r, struct node *old, struct block *into,
                            struct node *branch)
{
    struct node *condition = operand(branch, 0);
    if (condition->op == OP_CONSTANT) {
        replace_nodes(r, old->results, rewrite_block(r, old->bodies[!condition->value], into));
        return NULL;
    }
    struct block *yes = branch->bodies[0] = copy_body(r, old->bodies[0], into);
    struct block *no = branch->bodies[1] = copy_body(r, old->bodies[1], into);
    if (yes->first || no->first || !(is_cheap_arm(yes) || is_cheap_arm(no)))
        return finish(r, old, into, branch);
    r->graph->location = old->location;
    for (int i = 0; i < old->results.count; i++)
        replace_node(r, old->results.at[i],
                     graph_select(r->graph, condition, yes->yields.at[i], no->yields.at[i]));
    return NULL;
}

/* Copies a statement whose own axis was replaced by no axis, or by several. */
static struct node *copy_across(struct rewriter *r, struct node *old, struct block *into,
                                struct node *pattern, struct axes image)
{
    if (old->op == OP_REDUCE || (old->op == OP_SCAN && image.count == 0)) {
        const struct block *combiner = copy_body(r, old->bodies[0], into);
        r->graph->location = old->location;
        replace_nodes(r, old->results,
                      append_reduction(r->graph, into, pattern->operands, image, combiner));
        return NULL;
    }
    r->has_failed |= image.count > 0;
    pattern->axis = graph_axis(r->graph, 1, NULL);
    if (old->bodies[0])
        pattern->bodies[0] = copy_body(r, old->bodies[0], into);
    return finish(r, old, into, pattern);
}

static bool does_nothing(const struct node *statement)
{
    return (statement->op == OP_STORE && node_equals(operand(statement, 1), 0)) ||
           (statement->op == OP_ASSERT && node_equals(operand(statement, 0), 1));
}

struct node *copy_statement(struct rewriter *rewriter, struct node *old, struct block *into)
{
    struct node pattern = {.op = old->op,
                           .type = old->type,
                           .operands = rewrite_values(rewriter, old->operands),
                           .value = old->value,
                           .text = old->text,
                           .is_ieee = old->is_ieee};
    /* Only these do something again for each position of an axis that no operand has. */
    if (old->op == OP_ATOMIC || old->op == OP_PRINT)
        pattern.axes = rewrite_axes(rewriter, old->axes);
    if (does_nothing(&pattern))
        return NULL;
    if (old->op == OP_FOR)
        return copy_for(rewriter, old, into, &pattern);
    if (old->op == OP_IF)
        return copy_if(rewriter, old, into, &pattern);
    if (old->op == OP_LOAD && node_equals(operand(&pattern, 1), 0)) {
        replace_node(rewriter, old, operand(&pattern, 2));
        return NULL;
    }
    if (old->op == OP_LOAD && node_equals(operand(&pattern, 1), 1))
        pattern.operands.at[2] = graph_constant(rewriter->graph, old->type, 0);
    if (old->axis) {
        struct axes image = image_of(rewriter, old->axis);
        if (image.count != 1)
            return copy_across(rewriter, old, into, &pattern, image);
        pattern.axis = image.at[0];
    }
    for (int i = 0; i < 2 && old->bodies[i]; i++)
        pattern.bodies[i] = copy_body(rewriter, old->bodies[i], into);
    return finish(rewriter, old, into, &pattern);
}

struct nodes rewrite_block(struct rewriter *rewriter, const struct block *old, struct block *into)
{
    EACH_STATEMENT (statement, old)
        if (!rewriter->statement || !rewriter->statement(rewriter, statement, into))
            copy_statement(rewriter, statement, into);
    return rewrite_values(rewriter, old->yields);
}

bool rewrite_in_place(struct rewriter *rewriter, struct block *scope)
{
    struct block old = *scope;
    block_detach(scope);
    scope->yields = rewrite_block(rewriter, &old, scope);
    for (int i = 0; i < old.yields.count; i++)
        rewriter->has_failed |= !axes_include(old.yields.at[i]->axes, scope->yields.at[i]->axes);
    if (rewriter->has_failed)
        *scope = old;
    return !rewriter->has_failed;
}

static struct node *look_up_replacement(struct rewriter *r, struct node *old)
{
    struct node *replacement = g_hash_table_lookup(r->context, old);
    return replacement ? rewrite_value(r, replacement) : NULL;
}

void apply_replacements(struct graph *graph, GHashTable *table)
{
    g_auto(Rewriter) rewriter = rewriter_open(graph, graph->body);
    rewriter.value = look_up_replacement;
    rewriter.context = table;
    rewrite_in_place(&rewriter, graph->body);
}

/* Removes the flagged ones among the last `count` of `values`. */
static struct nodes without(struct graph *graph, struct nodes values, const bool *is_dropped,
                            int count)
{
    struct nodes kept = graph_nodes(graph, values.count, values.at);
    kept.count = values.count - count;
    for (int i = 0; i < count; i++)
        if (!is_dropped[i])
            kept.at[kept.count++] = values.at[values.count - count + i];
    return kept;
}

void drop_results(struct graph *graph, struct node *statement, const bool *is_dropped)
{
    struct block **bodies = statement->bodies;
    int count = statement->results.count;
    if (statement->op == OP_FOR) {
        statement->operands = without(graph, statement->operands, is_dropped, count);
        bodies[0]->parameters = without(graph, bodies[0]->parameters, is_dropped, count);
    }
    for (int i = 0; i < 2 && bodies[i]; i++)
        bodies[i]->yields = without(graph, bodies[i]->yields, is_dropped, count);
    statement->results = without(graph, statement->results, is_dropped, count);
}

struct node *block_detach(struct block *block)
{
    struct node *first = block->first;
    block->first = block->last = NULL;
    return first;
}

void block_attach(struct block *block, struct node *statement)
{
    statement->next = NULL;
    *(block->last ? &block->last->next : &block->first) = statement;
    block->last = statement;
}
