/* Finds the affine form of a value, and substitutes in pure expressions. */
#include "lowering/graph/affine.h"

/* A shared subexpression is visited once for each path to it, so the walk needs a bound. */
enum { MOST_VISITS = 96 };

struct affine_builder {
    uint64_t constant;
    int count, visits;
    struct affine_term terms[MOST_VISITS + 1];
};

static void add_atom(struct affine_builder *sum, struct node *atom, uint64_t factor)
{
    for (int i = 0; i < sum->count; i++)
        if (sum->terms[i].atom == atom) {
            sum->terms[i].factor = (int64_t)((uint64_t)sum->terms[i].factor + factor);
            return;
        }
    sum->terms[sum->count++] = (struct affine_term){(int64_t)factor, atom};
}

static void expand(struct affine_builder *sum, struct node *value, uint64_t factor)
{
    if (value->op == OP_CONSTANT) {
        sum->constant += factor * (uint64_t)value->value;
        return;
    }
    if (value->operands.count != 2 || sum->visits == MOST_VISITS) {
        add_atom(sum, value, factor);
        return;
    }
    struct node *left = operand(value, 0), *right = operand(value, 1);
    sum->visits++;
    if (value->op == OP_ADD || value->op == OP_SUB) {
        expand(sum, left, factor);
        expand(sum, right, value->op == OP_ADD ? factor : -factor);
    } else if (value->op == OP_MUL && right->op == OP_CONSTANT) {
        expand(sum, left, factor * (uint64_t)right->value);
    } else if (value->op == OP_MUL && left->op == OP_CONSTANT) {
        expand(sum, right, factor * (uint64_t)left->value);
    } else {
        add_atom(sum, value, factor);
    }
}

struct affine affine_form(struct graph *graph, struct node *value)
{
    struct affine_builder sum;
    sum.constant = 0;
    sum.count = sum.visits = 0;
    expand(&sum, value, 1);
    struct affine form = {wrap_integer(value->type, sum.constant), 0,
                          NEW(graph->compilation, struct affine_term, sum.count + 1)};
    for (int i = 0; i < sum.count; i++) {
        int64_t factor = wrap_integer(value->type, (uint64_t)sum.terms[i].factor);
        if (factor != 0)
            form.terms[form.count++] = (struct affine_term){factor, sum.terms[i].atom};
    }
    return form;
}

struct node *affine_term_value(struct graph *graph, struct affine_term term)
{
    return graph_binary(graph, OP_MUL, term.atom,
                        graph_constant(graph, term.atom->type, term.factor));
}

struct node *with_operands(struct graph *graph, struct node *node, struct nodes operands)
{
    struct node pattern = {.op = node->op,
                           .type = node->type,
                           .operands = operands,
                           .value = node->value,
                           .text = node->text,
                           .axis = node->axis,
                           .is_ieee = node->is_ieee,
                           .range = node->range};
    graph->location = node->location;
    if (node->op != OP_LOAD)
        return graph_pure(graph, &pattern);
    struct node *load = graph_intern(graph, &pattern);
    load->range = node->range;
    return load;
}

struct node *graph_substitute(struct graph *graph, struct node *value, GHashTable *replacements)
{
    struct node *result = g_hash_table_lookup(replacements, value);
    if (result)
        return result;
    bool is_tile_load = value->op == OP_LOAD && value->axes.count > 0;
    if (!node_is(value, IS_ELEMENTWISE) && !is_tile_load)
        return value;
    struct nodes operands = graph_nodes(graph, value->operands.count, value->operands.at);
    bool changed = false;
    for (int i = 0; i < operands.count; i++) {
        operands.at[i] = graph_substitute(graph, operands.at[i], replacements);
        changed |= operands.at[i] != operand(value, i);
    }
    result = changed ? with_operands(graph, value, operands) : value;
    g_hash_table_insert(replacements, value, result);
    return result;
}

struct node *value_at_origin(struct graph *graph, struct node *value, struct axis *axis)
{
    if (!axes_have(value->axes, axis))
        return value;
    g_autoptr(GHashTable) replacements = g_hash_table_new(NULL, NULL);
    g_hash_table_insert(replacements, graph_iota(graph, axis), graph_constant(graph, TYPE_I32, 0));
    return graph_substitute(graph, value, replacements);
}
