#include "lowering/analyse/rigour.h"

#include "lowering/graph/fold.h"
#include "lowering/graph/rewrite.h"

#include <math.h>

struct marking {
    GHashTable *whole;     /* floats known to hold integers */
    GHashTable *tested;    /* floats that reach a compare or an integer with no inexact step */
    GHashTable *addressed; /* values that feed an address */
};

static bool is_math(const struct node *node, const char *name)
{
    return node->op == OP_MATH && strcmp(node->text, name) == 0;
}

static bool is_rounding(const struct node *node)
{
    static const char *const names[] = {"math.floor", "math.ceil",      "math.round",
                                        "math.trunc", "math.roundeven", NULL};
    return node->op == OP_MATH && g_strv_contains(names, node->text);
}

/* Whether the result is one of the inputs, but for its sign or type. */
static bool passes_value_on(const struct node *node)
{
    return node->op == OP_PARAMETER || node->op == OP_RESULT || node->op == OP_SELECT ||
           node->op == OP_EXTRACT || node->op == OP_FEXTEND || node->op == OP_FTRUNCATE ||
           (node->op >= OP_FNEG && node->op <= OP_FMAXNUM) || is_math(node, "math.absf") ||
           is_math(node, "math.copysign");
}

static bool keeps_integers(const struct node *node)
{
    return node->op == OP_FADD || node->op == OP_FSUB || node->op == OP_FMUL ||
           node->op == OP_DOT || is_math(node, "math.fma");
}

static bool may_be_inexact(const struct node *node)
{
    bool is_function = node->op == OP_MATH || node->op == OP_EXTERN;
    return type_is_float(node->type) &&
           (keeps_integers(node) || node->op == OP_FDIV || node->op == OP_FREM ||
            (is_function && !is_rounding(node) && !passes_value_on(node)));
}

static struct nodes inputs_of(const struct node *node, struct node *room[2])
{
    if (node->op == OP_PARAMETER || node->op == OP_RESULT)
        return (struct nodes){flow_sources(node, room), room};
    return node->operands;
}

static bool follows_as_whole(const struct node *node, GHashTable *whole)
{
    double value;
    if (float_value(node, &value))
        return value == floor(value) || isnan(value);
    if (node->op == OP_S_TO_F || node->op == OP_U_TO_F || is_rounding(node))
        return true;
    struct node *room[2];
    struct nodes inputs = inputs_of(node, room);
    for (int i = 0; i < inputs.count; i++)
        if (type_is_float(inputs.at[i]->type) && !g_hash_table_contains(whole, inputs.at[i]))
            return false;
    return inputs.count > 0 && (passes_value_on(node) || keeps_integers(node));
}

/* Starts from all floats and strikes out, so that a loop's sum of integers stays whole. */
static GHashTable *whole_floats(const GPtrArray *nodes)
{
    GHashTable *whole = g_hash_table_new(NULL, NULL);
    EACH_NODE (node, nodes)
        if (type_is_float(node->type))
            g_hash_table_add(whole, node);
    for (bool is_changed = true; is_changed;) {
        is_changed = false;
        EACH_NODE (node, nodes)
            if (g_hash_table_contains(whole, node) && !follows_as_whole(node, whole))
                is_changed = g_hash_table_remove(whole, node);
    }
    return whole;
}

static void mark_tested(struct marking *m, struct node *node)
{
    bool is_whole_step = keeps_integers(node) && g_hash_table_contains(m->whole, node);
    if (!type_is_float(node->type) || !(passes_value_on(node) || is_whole_step) ||
        !g_hash_table_add(m->tested, node))
        return;
    struct node *room[2];
    struct nodes inputs = inputs_of(node, room);
    for (int i = 0; i < inputs.count; i++)
        mark_tested(m, inputs.at[i]);
}

static void mark_addressed(struct marking *m, struct node *node)
{
    if (is_access(node) || !g_hash_table_add(m->addressed, node))
        return;
    struct node *room[2];
    struct nodes inputs = inputs_of(node, room);
    for (int i = 0; i < inputs.count; i++)
        mark_addressed(m, inputs.at[i]);
}

static enum rigour rigour_of(const struct marking *m, struct node *node)
{
    bool is_addressed = g_hash_table_contains(m->addressed, node);
    if (!may_be_inexact(node) || !(is_addressed || g_hash_table_contains(m->tested, node)))
        return node->rigour;
    return g_hash_table_contains(m->whole, node) ? RIGOUR_WHOLE : RIGOUR_EXACT;
}

static struct node *mark_value(struct rewriter *r, struct node *old)
{
    struct node marked = *old;
    marked.rigour = rigour_of(r->context, old);
    return marked.rigour == old->rigour
               ? NULL
               : with_operands(r->graph, &marked, rewrite_values(r, old->operands));
}

static void report_marks(struct graph *graph, const struct marking *m, const GPtrArray *nodes)
{
    static const char *const reasons[] = {[RIGOUR_WHOLE] =
                                              "holds integers that are compared or cast",
                                          [RIGOUR_EXACT] = "feeds an address"};
    bool is_reported[G_N_ELEMENTS(reasons)] = {0};
    EACH_NODE (node, nodes) {
        enum rigour rigour = rigour_of(m, node);
        if (rigour != node->rigour && !is_reported[rigour]) {
            report(graph->compilation, node->location, "exact: float arithmetic that %s",
                   reasons[rigour]);
            is_reported[rigour] = true;
        }
    }
}

void mark_rigour(struct graph *graph)
{
    g_autoptr(GPtrArray) nodes = block_nodes(graph->body);
    g_autoptr(GHashTable) whole = whole_floats(nodes);
    g_autoptr(GHashTable) tested = g_hash_table_new(NULL, NULL);
    g_autoptr(GHashTable) addressed = g_hash_table_new(NULL, NULL);
    struct marking marking = {whole, tested, addressed};
    EACH_NODE (node, nodes) {
        bool tests = node->op == OP_FCOMPARE || node->op == OP_F_TO_S || node->op == OP_F_TO_U ||
                     is_rounding(node);
        for (int i = 0; i < node->operands.count; i++) {
            if (tests)
                mark_tested(&marking, operand(node, i));
            if (is_access(node) ? i == 0 : node->op == OP_EXTRACT && i > 0)
                mark_addressed(&marking, operand(node, i));
        }
    }
    report_marks(graph, &marking, nodes);
    EACH_NODE (node, nodes)
        if (node->op == OP_DOT)
            node->rigour = rigour_of(&marking, node);

    g_auto(Rewriter) rewriter = rewriter_open(graph, graph->body);
    rewriter.value = mark_value;
    rewriter.context = &marking;
    rewrite_in_place(&rewriter, graph->body);
}
