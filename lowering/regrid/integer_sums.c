/* Makes sums of integer-valued floats exact.
 *
 * qfloat adds six times as fast as IEEE arithmetic on HVX, but is never exact. So a sum that
 * `fp-exactness` marked runs in qfloat, and also keeps the maximum of each byte of its terms:
 *
 *     s = sum(x * y)     =>     s0 = sum(x * y)                      in qfloat
 *                               w  = max_bytes(bits(x * y) << 1)
 *                               s  = any(needs_ieee(w)) ? sum(x * y), all IEEE : s0
 *
 * The top byte of w is the largest exponent, and each other byte comes from some term's fraction.
 * With ordinary data, one of those has a bit worth less than 1. If a row has none, its terms may
 * all be integers, and the tile is summed again. A large exponent also forces that, so the first
 * sum needs no guard against infinity and NaN. Terms cast from small integers are added as
 * integers. */
#include "lowering/analysis/fp_exactness.h"
#include "lowering/regrid/regrid.h"

#include <math.h>

enum { BIAS = 127, SAFE_EXPONENT = 44, SMALL_BITS = 16, MOST_SMALL_TERMS = 1 << 15 };

struct sum_checks {
    GPtrArray *pending; /* old sums whose branch is yet to be made, so that they can share a nest */
    GPtrArray *tests;   /* for those: a scalar i1, or a tile of byte maxima */
    GHashTable *redone; /* a checked sum's new result -> the i1 that says if it was done again */
};

static struct node *i32(struct graph *graph, int64_t value)
{
    return graph_constant(graph, TYPE_I32, value);
}

/* The i32 that `term` equals, if that plainly has at most 16 bits; else NULL. */
static struct node *small_integer(struct graph *graph, struct node *term)
{
    double value;
    if (float_value(term, &value))
        return value == floor(value) && fabs(value) < 1 << SMALL_BITS ? i32(graph, (int64_t)value)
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
    struct node *sum = reduce_by(r->graph, into, (struct node){.op = OP_ADD}, terms, along);
    replace_node(r, old->results.at[0], graph_cast(r->graph, OP_S_TO_F, TYPE_F32, sum));
    return true;
}

/* An i1: whether a sum that `value` is computed from was done again. */
static struct node *follows_redone_sum(struct rewriter *r, struct node *value)
{
    const struct sum_checks *c = r->context;
    struct node *any = graph_constant(r->graph, TYPE_I1, 0);
    g_autoptr(GPtrArray) nodes = expression_nodes(NODES(value));
    EACH_NODE (node, nodes)
        if (g_hash_table_contains(c->redone, node))
            any = graph_binary(r->graph, OP_OR, any, g_hash_table_lookup(c->redone, node));
    return any;
}

struct sum_terms {
    struct node *values;
    struct node
        *bits; /* to take the maxima of; NULL for x - mean, which is redone if the mean is */
};

/* Finds the bits to test. For a square they are its root's, which also show that it cannot
 * overflow. */
static struct sum_terms inspect(struct rewriter *r, struct node *term)
{
    struct graph *graph = r->graph;
    if (term->op == OP_SELECT && node_equals(operand(term, 2), 0)) {
        struct sum_terms chosen = inspect(r, operand(term, 1));
        struct node *mask = operand(term, 0);
        return (struct sum_terms){
            graph_select(graph, mask, chosen.values, operand(term, 2)),
            chosen.bits ? graph_select(graph, mask, chosen.bits, i32(graph, 0)) : NULL};
    }
    bool is_square = term->op == OP_FMUL && !term->is_ieee && operand(term, 0) == operand(term, 1);
    struct node *root = is_square ? operand(term, 0) : term;
    if (root->op == OP_FSUB && !root->is_ieee && !node_equals(follows_redone_sum(r, root), 0))
        return (struct sum_terms){term, NULL};
    struct node unguarded = *term;
    unguarded.value = 1;
    struct node *bits = graph_cast(graph, OP_BITCAST, TYPE_I32, root);
    return (struct sum_terms){is_square ? with_operands(graph, &unguarded, term->operands) : term,
                              graph_binary(graph, OP_ADD, bits, bits)};
}

/* Whether the terms may all be integers, and not all zero; or may be too large. Their last bit does
 * not count, as a qfloat product sets it. */
static struct node *needs_ieee(struct graph *graph, struct node *maxima)
{
    struct node *field = graph_binary(graph, OP_SHR_U, maxima, i32(graph, 24));
    struct node *exponent = graph_binary(graph, OP_SUB, field, i32(graph, BIAS));
    struct node *shift = graph_binary(graph, OP_MIN_U, exponent, i32(graph, 23));
    struct node *fraction =
        graph_binary(graph, OP_SHL, graph_binary(graph, OP_AND, maxima, i32(graph, 0xfffffc)),
                     graph_binary(graph, OP_ADD, shift, i32(graph, 8)));
    struct node *are_integers =
        graph_binary(graph, OP_AND, graph_compare(graph, I_EQ, fraction, i32(graph, 0)),
                     graph_compare(graph, I_ULT, exponent, i32(graph, 22)));
    return graph_binary(graph, OP_OR, are_integers,
                        graph_compare(graph, I_SGT, exponent, i32(graph, SAFE_EXPONENT)));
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
    const struct sum_checks *c = r->context;
    struct graph *graph = r->graph;
    struct node *any = graph_constant(graph, TYPE_I1, 0);
    EACH_NODE (test, c->tests) {
        struct node *found = test->type == TYPE_I1
                                 ? test
                                 : reduce_by(graph, into, (struct node){.op = OP_OR},
                                             needs_ieee(graph, test), test->axes);
        any = graph_binary(graph, OP_OR, any, found);
    }
    return any;
}

static void append_branch(struct rewriter *r, struct block *into)
{
    struct sum_checks *c = r->context;
    struct graph *graph = r->graph;
    struct node *condition = must_redo(r, into);
    struct block *again = graph_block(graph, into), *once = graph_block(graph, into);
    again->yields = graph_nodes(graph, (int)c->pending->len, NULL);
    once->yields = graph_nodes(graph, (int)c->pending->len, NULL);
    g_auto(Rewriter) exact = rewriter_open(graph, graph->body);
    exact.value = in_ieee;
    for (guint i = 0; i < c->pending->len; i++) {
        const struct node *old = c->pending->pdata[i];
        const struct node *sum = operand(rewrite_value(r, old->results.at[0]), 0);
        struct node *terms = rewrite_value(&exact, rewrite_value(r, operand(old, 0)));
        graph->location = sum->location;
        again->yields.at[i] = reduce_by(graph, again, (struct node){.op = OP_FADD, .is_ieee = true},
                                        terms, axes_of(graph, sum->axis));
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
    struct sum_checks *c = r->context;
    struct graph *graph = r->graph;
    struct sum_terms terms = inspect(r, rewrite_value(r, operand(old, 0)));
    struct axes along = rewrite_axes(r, axes_of(graph, old->axis));
    struct node add = {.op = OP_FADD, .value = terms.bits != NULL};
    graph->location = old->location;
    replace_node(r, old->results.at[0], reduce_by(graph, into, add, terms.values, along));
    if (terms.bits)
        g_ptr_array_add(
            c->tests, reduce_by(graph, into, (struct node){.op = OP_MAX_BYTES}, terms.bits, along));
    g_ptr_array_add(c->tests, follows_redone_sum(r, terms.values));
    g_ptr_array_add(c->pending, old);
    report(r->graph->compilation, old->location,
           "sum: in qfloat, and again in IEEE if a row's terms are all integers");
}

/* Whether `next` may come before the branch that the pending sums need. */
static bool may_intervene(const struct sum_checks *c, const struct node *next)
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
    const struct sum_checks *c = r->context;
    if (old->op == OP_REDUCE && old->value)
        append_checked_sum(r, old, into);
    else if (!sum_as_integers(r, old, into))
        copy_statement(r, old, into);
    if (c->pending->len > 0 && !may_intervene(c, old->next))
        append_branch(r, into);
    return true;
}

void check_integer_sums(struct graph *graph)
{
    if (graph->compilation->options.math != MATH_DEFAULT)
        return;
    g_autoptr(GPtrArray) pending = g_ptr_array_new(), tests = g_ptr_array_new();
    g_autoptr(GHashTable) redone = g_hash_table_new(NULL, NULL);
    g_auto(Rewriter) rewriter = rewriter_open(graph, graph->body);
    rewriter.statement = check_statement;
    rewriter.context = &(struct sum_checks){pending, tests, redone};
    rewrite_in_place(&rewriter, graph->body);
}
