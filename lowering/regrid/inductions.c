/* Induction-variable substitution: a carried pointer or offset that gains the same amount each trip
 * becomes `init + trip * increment`, which PtrAnalysis and coalescing can see through. */
#include "lowering/regrid/regrid.h"

/* Substituting in an inner loop can uncover the increment of the loop around it. */
enum { MOST_ROUNDS = 4 };

/* What `next` adds to `carried`, if the loop does not change that; else NULL. */
static struct node *increment_of(struct graph *graph, struct node *carried, struct node *next)
{
    if (type_is_float(carried->type) || carried->type == TYPE_I1)
        return NULL;
    struct affine form = affine_form(graph, next);
    struct node *sum = graph_constant(graph, next->type, form.constant);
    bool has_carried = false;
    for (int i = 0; i < form.count; i++) {
        struct affine_term term = form.terms[i];
        if (term.atom == carried && term.factor == 1)
            has_carried = true;
        else if (term.atom->block->depth < carried->block->depth)
            sum = graph_binary(graph, OP_ADD, sum, affine_term_value(graph, term));
        else
            return NULL;
    }
    return has_carried ? sum : NULL;
}

static struct node *after_trips(struct graph *graph, struct node *init, struct node *increment,
                                struct node *trips)
{
    bool narrows = type_bits(init->type) < type_bits(trips->type);
    trips = graph_cast(graph, narrows ? OP_TRUNCATE : OP_EXTEND_U, init->type, trips);
    return graph_binary(graph, OP_ADD, init, graph_binary(graph, OP_MUL, trips, increment));
}

static void substitute_in_loop(struct graph *graph, struct node *loop, GHashTable *closed_forms)
{
    const struct block *body = loop->bodies[0];
    struct node *lower = operand(loop, 0), *step = operand(loop, 2);
    bool *is_induction = NEW(graph->compilation, bool, loop->results.count + 1);
    int count = 0;
    graph->location = loop->location;
    struct node *trips = trip_count(graph, lower, operand(loop, 1), step);
    struct node *trip = graph_binary(
        graph, OP_DIV_U, graph_binary(graph, OP_SUB, body->parameters.at[0], lower), step);
    for (int i = 0; i < loop->results.count; i++) {
        struct node *carried = body->parameters.at[i + 1], *init = operand(loop, i + 3);
        struct node *increment = increment_of(graph, carried, body->yields.at[i]);
        if (!increment && body->yields.at[i] != carried)
            continue;
        g_hash_table_insert(closed_forms, carried,
                            increment ? after_trips(graph, init, increment, trip) : init);
        g_hash_table_insert(closed_forms, loop->results.at[i],
                            increment ? after_trips(graph, init, increment, trips) : init);
        is_induction[i] = true;
        count++;
    }
    drop_results(graph, loop, is_induction);
    if (count > 0)
        report(graph->compilation, loop->location, "loop: %d carried %s from its counter", count,
               count == 1 ? "value follows" : "values follow");
}

void substitute_inductions(struct graph *graph)
{
    for (int round = 0; round < MOST_ROUNDS; round++) {
        g_autoptr(GHashTable) closed_forms = g_hash_table_new(NULL, NULL);
        g_autoptr(GPtrArray) nodes = block_nodes(graph->body);
        EACH_NODE (node, nodes)
            if (node->op == OP_FOR && node->results.count > 0)
                substitute_in_loop(graph, node, closed_forms);
        if (g_hash_table_size(closed_forms) == 0)
            return;
        apply_replacements(graph, closed_forms);
    }
}
