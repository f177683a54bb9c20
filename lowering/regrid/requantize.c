/* Requantizes in integer instructions, with the very result that floats give:
 *
 *     to_integer(clamp(round(to_float(s) * scale) + zero))
 *  => clamp((round_product(clamp(s) << shift, multiplier) >> 15) + zero)
 *
 * An IEEE product and its rounding take twice as long, and v66 has neither. The multiplier, the
 * shift and the limits of s come from the scale, outside the loops that it does not vary in. A
 * scale below 2^-16 would let to_float round s, so a tile with one runs as it was written. */
#include "lowering/graph/fold.h"
#include "lowering/graph/reductions.h"
#include "lowering/regrid/regrid.h"

#include <math.h>

enum {
    BIAS = 127,
    FRACTION_BITS = 15,
    MOST_LEVEL = 255,         /* of the rounded product */
    VANISHING_EXPONENT = -33, /* up to this, a scale takes any s to zero */
    LEAST_EXPONENT = -16,
    SATURATING_EXPONENT = 8,
};

struct requantization {
    struct node *sum, *scale;
    double zero, low, high; /* the limits apply after the zero point */
};

static bool is_whole(const struct node *node, double *value)
{
    return float_value(node, value) && *value == floor(*value) && fabs(*value) < 1 << 16;
}

/* Limits that are whole numbers commute with rounding, and so does a zero point added after it. */
static struct node *strip(struct node *x, struct requantization *found, bool is_rounded)
{
    double value;
    while (x->operands.count == 2) {
        bool is_first = is_whole(operand(x, 0), &value);
        if (!is_first && !is_whole(operand(x, 1), &value))
            break;
        double limit = CLAMP(value + found->zero, found->low, found->high);
        if (x->op == OP_FADD && is_rounded)
            found->zero += value;
        else if (x->op == OP_FMAXIMUM || x->op == OP_FMAXNUM)
            found->low = limit;
        else if (x->op == OP_FMINIMUM || x->op == OP_FMINNUM)
            found->high = limit;
        else
            break;
        x = operand(x, is_first);
    }
    return x;
}

static bool match(const struct node *cast, struct requantization *found)
{
    if ((cast->op != OP_F_TO_S && cast->op != OP_F_TO_U) || operand(cast, 0)->type != TYPE_F32)
        return false;
    *found = (struct requantization){.low = -INFINITY, .high = INFINITY};
    struct node *rounded = strip(operand(cast, 0), found, true);
    if (rounded->op != OP_MATH || !g_str_equal(rounded->text, "math.roundeven"))
        return false;
    struct node *product = strip(operand(rounded, 0), found, false);
    if (product->op != OP_FMUL)
        return false;
    bool is_second = operand(product, 1)->op == OP_S_TO_F &&
                     axes_equal(operand(product, 1)->axes, product->axes);
    struct node *converted = operand(product, is_second);
    if (converted->op != OP_S_TO_F || operand(converted, 0)->type != TYPE_I32)
        return false;
    found->sum = operand(converted, 0);
    found->scale = operand(product, !is_second);
    struct range all =
        (cast->op == OP_F_TO_S ? signed_range : unsigned_range)(type_bits(cast->type));
    return found->scale->axes.count < product->axes.count && found->low >= (double)all.min &&
           found->high <= (double)all.max && found->low - found->zero >= -MOST_LEVEL &&
           found->high - found->zero <= MOST_LEVEL;
}

static struct node *with(struct graph *graph, enum op op, struct node *a, int64_t b)
{
    return graph_binary(graph, op, a, graph_constant(graph, TYPE_I32, b));
}

static struct node *test(struct graph *graph, enum int_predicate predicate, struct node *a,
                         int64_t b)
{
    return graph_compare(graph, predicate, a, graph_constant(graph, TYPE_I32, b));
}

static struct node *exponent_of(struct graph *graph, struct node *bits)
{
    return with(graph, OP_SUB, with(graph, OP_AND, with(graph, OP_SHR_U, bits, 23), 0xff), BIAS);
}

/* An i1: whether the scale is NaN, or too small but not negligible. */
static struct node *is_unfit(struct graph *graph, struct node *scale)
{
    struct node *bits = graph_cast(graph, OP_BITCAST, TYPE_I32, scale);
    struct node *above = with(graph, OP_SUB, exponent_of(graph, bits), VANISHING_EXPONENT + 1);
    return graph_binary(graph, OP_OR,
                        test(graph, I_ULT, above, LEAST_EXPONENT - VANISHING_EXPONENT - 1),
                        test(graph, I_SGT, with(graph, OP_AND, bits, INT32_MAX), 0xff << 23));
}

/* s * scale, rounded. The multiplier's top bit is worth 2^30, and the product has 47 bits of
 * fraction. */
static struct node *rounded_product(struct graph *graph, struct node *sum, struct node *scale)
{
    struct node *zero = graph_constant(graph, TYPE_I32, 0);
    struct node *bits = graph_cast(graph, OP_BITCAST, TYPE_I32, scale);
    struct node *exponent = exponent_of(graph, bits);
    struct node *multiplier =
        with(graph, OP_SHL, with(graph, OP_OR, with(graph, OP_AND, bits, 0x7fffff), 1 << 23), 7);
    multiplier = graph_select(graph, test(graph, I_SLT, bits, 0),
                              graph_binary(graph, OP_SUB, zero, multiplier), multiplier);
    multiplier =
        graph_select(graph, test(graph, I_SLT, exponent, LEAST_EXPONENT), zero, multiplier);
    exponent =
        with(graph, OP_MIN_S, with(graph, OP_MAX_S, exponent, LEAST_EXPONENT), SATURATING_EXPONENT);
    struct node *limit = graph_binary(graph, OP_SHR_U, graph_constant(graph, TYPE_I32, 1 << 24),
                                      with(graph, OP_SUB, exponent, LEAST_EXPONENT));
    sum = graph_binary(graph, OP_MIN_S,
                       graph_binary(graph, OP_MAX_S, sum, graph_binary(graph, OP_SUB, zero, limit)),
                       limit);
    sum = graph_binary(graph, OP_SHL, sum, with(graph, OP_ADD, exponent, 17));
    return graph_binary(graph, OP_ROUND_PRODUCT, sum, multiplier);
}

static struct node *in_integers(struct rewriter *r, struct node *old)
{
    struct graph *graph = r->graph;
    struct requantization found;
    if (!g_ptr_array_find(r->context, old, NULL) || !match(old, &found))
        return NULL;
    graph->location = old->location;
    report(graph->compilation, old->location, "requantization: in integers, with IEEE's result");
    struct node *level =
        rounded_product(graph, rewrite_value(r, found.sum), rewrite_value(r, found.scale));
    level = with(graph, OP_ADD, level, (int64_t)found.zero * (1 << FRACTION_BITS));
    level = with(graph, OP_SHR_S, level, FRACTION_BITS);
    level = with(graph, OP_MIN_S, with(graph, OP_MAX_S, level, (int64_t)found.low),
                 (int64_t)found.high);
    if (old->type == TYPE_I32)
        return level;
    return graph_cast(graph, old->type == TYPE_I64 ? OP_EXTEND_S : OP_TRUNCATE, old->type, level);
}

/* Whether all of the block that a value needs is loads from `early`. They are added to `needed`. */
static bool is_known_early(const struct block *block, struct node *value, GHashTable *early,
                           GHashTable *needed)
{
    g_autoptr(GPtrArray) nodes = expression_nodes(NODES(value));
    for (int i = 0; i < value->axes.count; i++)
        if (!is_known_early(block, value->axes.at[i]->extent, early, needed))
            return false;
    EACH_NODE (node, nodes) {
        if (node_is_pure(node) || node->op == OP_PARAMETER || node->block != block ||
            g_hash_table_contains(needed, node))
            continue;
        if (!g_hash_table_contains(early, node))
            return false;
        for (int i = 0; i < node->operands.count; i++)
            if (!is_known_early(block, operand(node, i), early, needed))
                return false;
        g_hash_table_add(needed, node);
    }
    return true;
}

/* The casts that the block stores, whose scales can be tested on entry to it. */
static void find_casts(const struct block *block, GPtrArray *casts, GHashTable *needed)
{
    g_autoptr(GHashTable) early = g_hash_table_new(NULL, NULL);
    bool has_written = false;
    EACH_STATEMENT (statement, block) {
        has_written |= has_effect(statement) || is_control_flow(statement);
        if (statement->op == OP_LOAD && !has_written)
            g_hash_table_add(early, statement);
        if (statement->op != OP_STORE)
            continue;
        g_autoptr(GPtrArray) nodes = expression_nodes(NODES(operand(statement, 2)));
        struct requantization found;
        EACH_NODE (node, nodes)
            if (match(node, &found) && is_known_early(block, found.scale, early, needed))
                g_ptr_array_add(casts, node);
    }
}

static struct rewriter rewriter_within(struct graph *graph, const struct block *block)
{
    struct rewriter rewriter = rewriter_open(graph, block);
    replace_nodes(&rewriter, block->parameters, block->parameters);
    return rewriter;
}

/* Copies the loads that the scales need to the emptied block, and gives an i1 of them. */
static struct node *test_scales(struct graph *graph, struct block *block, const GPtrArray *casts,
                                GHashTable *needed)
{
    g_auto(Rewriter) r = rewriter_within(graph, block);
    for (struct node *old = block_detach(block); old; old = old->next)
        if (g_hash_table_contains(needed, old))
            copy_statement(&r, old, block);
    struct node *any = graph_constant(graph, TYPE_I1, 0);
    struct requantization found;
    EACH_NODE (cast, casts) {
        match(cast, &found);
        struct node *unfit = is_unfit(graph, rewrite_value(&r, found.scale));
        any = graph_binary(graph, OP_OR, any,
                           reduce_by(graph, block, (struct node){.op = OP_OR}, unfit, unfit->axes));
    }
    return any;
}

static void version_block(struct graph *graph, struct block *block)
{
    g_autoptr(GPtrArray) casts = g_ptr_array_new();
    g_autoptr(GHashTable) needed = g_hash_table_new(NULL, NULL);
    find_casts(block, casts, needed);
    if (casts->len == 0)
        return;
    struct node branch = {.op = OP_IF, .value = BRANCH_IS_RARE};
    for (int i = 0; i < 2; i++) {
        g_auto(Rewriter) r = rewriter_within(graph, block);
        r.value = i ? in_integers : NULL;
        r.context = casts;
        rewrite_block(&r, block, branch.bodies[i] = graph_block(graph, block));
    }
    struct node *condition = test_scales(graph, block, casts, needed);
    branch.operands = graph_nodes(graph, 1, &condition);
    graph_append(graph, block, &branch);
}

static void visit_block(struct graph *graph, struct block *block)
{
    EACH_STATEMENT (statement, block) {
        bool is_rare = statement->op == OP_IF && statement->value & BRANCH_IS_RARE;
        for (int i = is_rare; i < 2 && is_control_flow(statement) && statement->bodies[i]; i++)
            visit_block(graph, statement->bodies[i]);
    }
    if (block->owner && block->yields.count == 0)
        version_block(graph, block);
}

void requantize_in_integers(struct graph *graph)
{
    const struct options *options = &graph->compilation->options;
    bool has_quicker = options->math == MATH_FAST && features_of(options->arch)->has_qfloat;
    if (options->hvx && !options->is_large && !has_quicker)
        visit_block(graph, graph->body);
}
