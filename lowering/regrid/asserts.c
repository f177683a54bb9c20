/* After an assert that an index is in range, the index has that range. This narrows i64 indices,
 * and bounds what a gather can touch. */
#include "lowering/regrid/regrid.h"

static struct value_range range_given(const struct node *compare)
{
    struct value_range range = unknown_range(operand(compare, 0)->type);
    int64_t limit = operand(compare, 1)->value;
    if (compare->value == I_SGE || (compare->value == I_SGT && limit < range.max))
        range.min = limit + (compare->value == I_SGT);
    if (compare->value == I_SLE || (compare->value == I_SLT && limit > range.min))
        range.max = limit - (compare->value == I_SLT);
    return range;
}

static void learn(struct rewriter *r, const struct node *assertion, const GPtrArray *compares,
                  struct node *index)
{
    /* Elsewhere, or over other axes, the index could be used where the assert has not run. */
    if (index->block != assertion->block || !axes_equal(index->axes, assertion->axes))
        return;
    struct value_range range = index->range;
    EACH_NODE (compare, compares)
        if (compare->op == OP_COMPARE && operand(compare, 0) == index &&
            operand(compare, 1)->op == OP_CONSTANT) {
            range.min = MAX(range.min, range_given(compare).min);
            range.max = MIN(range.max, range_given(compare).max);
        }
    if (range.min < 0 || range.max > INT32_MAX || range.min > range.max)
        return;
    /* Addresses have already been made from the low word. */
    struct node *low_word = resize_int(r->graph, index, TYPE_I32);
    struct node *checked = assume_range(r->graph, rewrite_value(r, low_word), range);
    if (low_word->block == assertion->block && axes_equal(low_word->axes, index->axes))
        replace_node(r, low_word, checked);
    replace_node(r, index, resize_int(r->graph, checked, index->type));
}

static bool learn_from_statement(struct rewriter *r, struct node *old, struct block *into)
{
    if (old->op != OP_ASSERT)
        return false;
    copy_statement(r, old, into);
    g_autoptr(GPtrArray) conjuncts = g_ptr_array_new();
    mask_conjuncts(operand(old, 0), conjuncts);
    EACH_NODE (conjunct, conjuncts)
        if (conjunct->op == OP_COMPARE && type_bits(operand(conjunct, 0)->type) >= 32 &&
            !g_hash_table_contains(r->context, operand(conjunct, 0)))
            learn(r, old, conjuncts, operand(conjunct, 0));
    return true;
}

/* The set of values that are computed from counters and arguments alone. They are left as they are,
 * since an OP_ASSUME would hide their affine form. */
static GHashTable *counted_values(const GPtrArray *nodes)
{
    GHashTable *counted = g_hash_table_new(NULL, NULL);
    EACH_NODE (node, nodes) {
        bool is_counted = node->op != OP_LOAD && node->op != OP_RESULT && node->op != OP_F_TO_S;
        for (int i = 0; i < node->operands.count; i++)
            is_counted &= g_hash_table_contains(counted, operand(node, i));
        if (is_counted)
            g_hash_table_add(counted, node);
    }
    return counted;
}

void learn_from_asserts(struct graph *graph)
{
    g_autoptr(GPtrArray) nodes = block_nodes(graph->body);
    g_autoptr(GHashTable) counted = counted_values(nodes);
    g_auto(Rewriter) rewriter = rewriter_open(graph, graph->body);
    rewriter.statement = learn_from_statement;
    rewriter.context = counted;
    rewrite_in_place(&rewriter, graph->body);
}
