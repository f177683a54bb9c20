/* Makes sums of integer-valued floats exact.
 *
 * qfloat adds six times as fast as IEEE arithmetic on HVX, but is never exact. So a sum that the
 * analysis has marked runs in qfloat, and beside it ORs its terms' bits together. Real data sets a
 * bit worth less than 1 in every row; if some row has none, the tile is summed again:
 *
 *     s = sum(x * y)     =>     s0 = sum(x * y)                      in qfloat
 *                               w  = or(bits(x * y) + 2^23)
 *                               s  = any(only integers in w) ? sum(x * y), all IEEE : s0
 *
 * Adding 2^23 takes the exponents of 1 up to 2^31 to 100xxxxx, and those below 1 to 0xxxxxxx, most
 * of which have a bit that the former lack. Terms that are cast from small integers are simply
 * added as integers. */
#include "lowering/analyse/fp_exactness.h"
#include "lowering/graph/fold.h"
#include "lowering/regrid/passes.h"

#include <math.h>

enum { BINADE = 1 << 23, SMALL_BITS = 16, MOST_SMALL_TERMS = 1 << 15 };

struct checking {
    GPtrArray *pending; /* old sums whose branch is yet to be made, so that they can share a nest */
    GPtrArray *tests;   /* for those: a scalar i1, or a tile of ORed bits */
    GHashTable *redone; /* a checked sum's new result -> the i1 that says if it was done again */
};

static struct node *word(struct graph *graph, int64_t value)
{
    return graph_constant(graph, TYPE_I32, value);
}

static struct node *arithmetic(struct graph *graph, enum op op, struct node *a, struct node *b)
{
    return graph_pure(graph, &(struct node){.op = op,
                                            .type = a->type,
                                            .operands = NODES(a, b),
                                            .is_ieee = type_is_float(a->type)});
}

static struct node *reduce(struct graph *graph, struct block *into, enum op op, struct node *value,
                           struct axes axes)
{
    struct block *combiner = graph_block(graph, into);
    struct node *left = graph_parameter(graph, combiner, value->type, (struct axes){0});
    struct node *right = graph_parameter(graph, combiner, value->type, (struct axes){0});
    combiner->yields = graph_nodes(graph, 1, (struct node *[]){arithmetic(graph, op, left, right)});
    return append_reduction(graph, into, graph_nodes(graph, 1, &value), axes, combiner).at[0];
}

/* The i32 that `term` equals, if that plainly has at most 16 bits; else NULL. */
static struct node *small_integer(struct graph *graph, struct node *term)
{
    double value;
    if (float_value(term, &value))
        return value == floor(value) && fabs(value) < 1 << SMALL_BITS ? word(graph, (int64_t)value)
                                                                      : NULL;
    if (term->op == OP_SELECT) {
        struct node *yes = small_integer(graph, operand(term, 1));
        struct node *no = yes ? small_integer(graph, operand(term, 2)) : NULL;
        return no ? graph_select(graph, operand(term, 0), yes, no) : NULL;
    }
    if ((term->op != OP_S_TO_F && term->op != OP_U_TO_F) ||
        type_bits(operand(term, 0)->type) > SMALL_BITS)
        return NULL;
    return graph_cast(graph, term->op == OP_S_TO_F ? OP_EXTEND_S : OP_EXTEND_U, TYPE_I32,
                      operand(term, 0));
}

static bool sum_as_integers(struct rewriter *r, struct node *old, struct block *into)
{
    if (!is_float_sum(old) || operand(old, 0)->type != TYPE_F32 ||
        old->axis->capacity > MOST_SMALL_TERMS)
        return false;
    struct node *terms = small_integer(r->graph, rewrite_value(r, operand(old, 0)));
    if (!terms)
        return false;
    struct axes along = rewrite_axes(r, axes_of(r->graph, old->axis));
    r->graph->location = old->location;
    struct node *sum = reduce(r->graph, into, OP_ADD, terms, along);
    replace_node(r, old->results.at[0], graph_cast(r->graph, OP_S_TO_F, TYPE_F32, sum));
    return true;
}

/* An i1: whether a sum that `value` is computed from was done again. */
static struct node *follows_redone_sum(struct rewriter *r, struct node *value)
{
    const struct checking *c = r->context;
    struct node *any = graph_constant(r->graph, TYPE_I1, 0);
    g_autoptr(GPtrArray) nodes = expression_nodes(NODES(value));
    EACH_NODE (node, nodes)
        if (g_hash_table_contains(c->redone, node))
            any = graph_binary(r->graph, OP_OR, any, g_hash_table_lookup(c->redone, node));
    return any;
}

/* What to OR for each term. NULL for deviations from a sum, which are exact only if that is. */
static struct node *evidence(struct rewriter *r, struct node *term)
{
    struct graph *graph = r->graph;
    if (term->op == OP_SELECT && node_equals(operand(term, 2), 0)) {
        struct node *chosen = evidence(r, operand(term, 1));
        return chosen ? graph_select(graph, operand(term, 0), chosen, word(graph, 0)) : NULL;
    }
    if (term->op == OP_FMUL && operand(term, 0) == operand(term, 1))
        return evidence(r, operand(term, 0));
    if (term->op == OP_FSUB && !term->is_ieee && !node_equals(follows_redone_sum(r, term), 0))
        return NULL;
    return graph_binary(graph, OP_ADD, graph_cast(graph, OP_BITCAST, TYPE_I32, term),
                        word(graph, BINADE));
}

/* Whether the terms were not all zero, and may all be integers. The last bit does not count, as a
 * qfloat product sets it. */
static struct node *only_integers(struct graph *graph, struct node *bits)
{
    struct node *exponent = graph_binary(
        graph, OP_AND, graph_binary(graph, OP_SHR_U, bits, word(graph, 23)), word(graph, 31));
    struct node *fraction = graph_binary(graph, OP_SHR_U, word(graph, BINADE - 1), exponent);
    struct node *tested = graph_binary(graph, OP_OR, fraction, word(graph, 0x70000000));
    bits = graph_binary(graph, OP_AND, graph_binary(graph, OP_AND, bits, word(graph, -2)), tested);
    return graph_compare(graph, EQ, bits, word(graph, 0x40000000));
}

static struct node *in_ieee(struct rewriter *r, struct node *old)
{
    if (old->type != TYPE_F32 || !node_is(old, IS_ELEMENTWISE) ||
        !(is_float_arithmetic(old) || is_float_move(old)))
        return old;
    struct node marked = *old;
    marked.is_ieee = is_float_arithmetic(old);
    return with_operands(r->graph, &marked, rewrite_values(r, old->operands));
}

static struct node *must_redo(struct rewriter *r, struct block *into)
{
    const struct checking *c = r->context;
    struct graph *graph = r->graph;
    struct node *any = graph_constant(graph, TYPE_I1, 0);
    EACH_NODE (test, c->tests) {
        struct node *found = test->type == TYPE_I1 ? test
                                                   : reduce(graph, into, OP_OR,
                                                            only_integers(graph, test), test->axes);
        any = graph_binary(graph, OP_OR, any, found);
    }
    return any;
}

static void append_branch(struct rewriter *r, struct block *into)
{
    struct checking *c = r->context;
    struct graph *graph = r->graph;
    struct node *condition = must_redo(r, into);
    struct block *again = graph_block(graph, into), *once = graph_block(graph, into);
    again->yields = graph_nodes(graph, (int)c->pending->len, NULL);
    once->yields = graph_nodes(graph, (int)c->pending->len, NULL);
    g_auto(Rewriter) exact = rewriter_open(graph, graph->body);
    exact.value = in_ieee;
    for (guint i = 0; i < c->pending->len; i++) {
        const struct node *sum = rewrite_value(r, c->pending->pdata[i]);
        struct node *terms = rewrite_value(&exact, operand(sum, 0));
        graph->location = sum->location;
        again->yields.at[i] = reduce(graph, again, OP_FADD, terms, axes_of(graph, sum->axis));
        once->yields.at[i] = sum->results.at[0];
    }
    struct node branch = {.op = OP_IF,
                          .operands = NODES(condition),
                          .value = BRANCH_IS_RARE,
                          .bodies = {again, once}};
    struct nodes results = graph_append(graph, into, &branch)->results;
    for (int i = 0; i < results.count; i++) {
        replace_node(r, ((struct node *)c->pending->pdata[i])->results.at[0], results.at[i]);
        g_hash_table_insert(c->redone, results.at[i], condition);
    }
    g_ptr_array_set_size(c->pending, 0);
    g_ptr_array_set_size(c->tests, 0);
}

static void append_checked_sum(struct rewriter *r, struct node *old, struct block *into)
{
    struct checking *c = r->context;
    struct node *sum = copy_statement(r, old, into);
    struct node *bits = evidence(r, operand(sum, 0));
    sum->value = 0;
    r->graph->location = old->location;
    if (bits)
        g_ptr_array_add(c->tests,
                        reduce(r->graph, into, OP_OR, bits, axes_of(r->graph, sum->axis)));
    g_ptr_array_add(c->tests, follows_redone_sum(r, operand(sum, 0)));
    g_ptr_array_add(c->pending, old);
    report(r->graph->compilation, old->location,
           "sum: in qfloat, and again in IEEE if a row's terms are all integers");
}

/* Whether `next` may come before the branch that the pending sums need. */
static bool may_intervene(const struct checking *c, const struct node *next)
{
    if (!next || !(next->op == OP_LOAD || (next->op == OP_REDUCE && !next->bodies[0]->first)))
        return false;
    g_autoptr(GPtrArray) used = expression_nodes(next->operands);
    EACH_NODE (sum, c->pending)
        if (g_ptr_array_find(used, sum->results.at[0], NULL))
            return false;
    return true;
}

static bool check_statement(struct rewriter *r, struct node *old, struct block *into)
{
    const struct checking *c = r->context;
    if (old->op == OP_REDUCE && old->value)
        append_checked_sum(r, old, into);
    else if (!sum_as_integers(r, old, into))
        copy_statement(r, old, into);
    if (c->pending->len > 0 && !may_intervene(c, old->next))
        append_branch(r, into);
    return true;
}

void check_integer_sums(struct regrid *regrid)
{
    struct graph *graph = regrid->graph;
    if (graph->compilation->options.math != MATH_DEFAULT)
        return;
    g_autoptr(GPtrArray) pending = g_ptr_array_new(), tests = g_ptr_array_new();
    g_autoptr(GHashTable) redone = g_hash_table_new(NULL, NULL);
    g_auto(Rewriter) rewriter = rewriter_open(graph, graph->body);
    rewriter.statement = check_statement;
    rewriter.context = &(struct checking){pending, tests, redone};
    rewrite_in_place(&rewriter, graph->body);
}
