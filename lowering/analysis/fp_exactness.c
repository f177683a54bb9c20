/* Two dataflow analyses over the floats of a graph. Forward, each value gets a precision: how
 * surely it equals what IEEE arithmetic gives. Backward, it gets demands: what its users would make
 * of an error in its last bit. An op is IEEE if it has a precision worth keeping and a user that
 * could tell, or if any user would magnify the error:
 *
 *     t = 1 - mask        exact operands, and it is multiplied by a huge constant    IEEE
 *     d = x - max(x)      exact operands, but only exp uses it                       qfloat
 *     y = exp(d) * w      an approximate operand                                     qfloat
 *     q = floor(y * 16)   the product is rounded, and so y is too                    IEEE, with y
 *
 * Fast mode keeps only two demands: addresses, and tests of integer values.
 *
 * From v79 on, qfloat adds integers exactly, so a sum is only marked as free to stay in qfloat. */
#include "lowering/analysis/fp_exactness.h"

#include "lowering/graph/fold.h"
#include "lowering/graph/reductions.h"
#include "lowering/graph/rewrite.h"

#include <math.h>

/* Best first. A result is no better than its worst operand. */
enum fp_precision {
    INTEGER_VALUED,
    EXACT,
    SUMMED, /* exact if the terms of the sums behind it were integers, which only the data tells */
    APPROXIMATE,
};

enum fp_demand {
    /* If the value is this kind of op on exact operands, a direct user wants its IEEE result. */
    NEEDS_SUM = 1,
    NEEDS_PRODUCT = 2,
    NEEDS_QUOTIENT = 4,
    NEEDS_ANY = NEEDS_SUM | NEEDS_PRODUCT | NEEDS_QUOTIENT,
    IS_SEEN = 8, /* it reaches memory with no approximate step */
    IS_MAGNIFIED = 16,
    IS_MASKED_SCORE = 32, /* a maximum is taken over it */
    IS_ADDRESS = 64,
};

enum {
    HUGE_FACTOR = 4096,      /* from here on, an error of 2^-23 would show in three digits */
    LEAST_ROW = 16,          /* a reduction's results are few if it combines this many */
    LEAST_CHECKED_TERMS = 5, /* below these, IEEE additions cost less than testing the terms */
    LEAST_CHECKED_TILE = 257,
};

struct value_exactness {
    enum fp_precision precision;
    /* Of the pointer arguments that it is computed from: the hints that one has, and one lacks. */
    unsigned hints, missing_hints;
    bool is_per_row;
    unsigned demands;
    const char *magnifier;
};

struct fp_analysis {
    struct graph *graph;
    bool is_fast, is_extended;
    struct value_exactness *infos; /* by id */
    GPtrArray *pending;
};

static bool is_math(const struct node *node, const char *const *names)
{
    return node->op == OP_MATH && g_strv_contains(names, node->text + strlen("math."));
}
#define IS_MATH(node, ...) is_math(node, (const char *const[]){__VA_ARGS__, NULL})

static bool is_rounding(const struct node *node)
{
    return node->op == OP_MATH && math_function_named(node->text)->kind == MATH_ROUNDS;
}

bool is_float_move(const struct node *node)
{
    return node->op == OP_PARAMETER || node->op == OP_RESULT || node->op == OP_SELECT ||
           node->op == OP_EXTRACT || node->op == OP_FEXTEND || node->op == OP_FTRUNCATE ||
           node->op == OP_FNEG || node_is(node, IS_FLOAT_MIN_MAX) ||
           IS_MATH(node, "absf", "copysign");
}

static bool is_addition(const struct node *node)
{
    return node->op == OP_FADD || node->op == OP_FSUB;
}

static bool keeps_integers(const struct node *node)
{
    return is_addition(node) || node->op == OP_FMUL || node->op == OP_DOT || IS_MATH(node, "fma");
}

bool is_float_arithmetic(const struct node *node)
{
    return is_addition(node) || node->op == OP_FMUL || node->op == OP_FDIV ||
           IS_MATH(node, "fma", "sqrt");
}

static bool is_function(const struct node *node)
{
    return (node->op == OP_MATH || node->op == OP_EXTERN) && type_is_float(node->type) &&
           !is_float_arithmetic(node) && !is_rounding(node) && !is_float_move(node);
}

bool is_float_sum(const struct node *statement)
{
    return statement->op == OP_REDUCE && combines_by(statement, OP_FADD);
}

static bool is_combination(const struct node *node)
{
    return node->op == OP_RESULT &&
           (operand(node, 0)->op == OP_REDUCE || operand(node, 0)->op == OP_SCAN);
}

static struct nodes inputs_of(const struct node *node, struct node *room[2])
{
    if (node->op == OP_PARAMETER || node->op == OP_RESULT)
        return (struct nodes){flow_sources(node, room), room};
    return node->operands;
}

static struct value_exactness *info_of(const struct fp_analysis *a, const struct node *node)
{
    return &a->infos[node->id];
}

/* Whether the hint holds for every argument that an access may reach. */
static bool has_hint(const struct fp_analysis *a, const struct node *access, unsigned hint)
{
    const struct value_exactness *address = info_of(a, operand(access, 0));
    return address->hints & ~address->missing_hints & hint;
}

/* Precision */

static bool are_real_weights(const struct fp_analysis *a, const struct node *value)
{
    while (value->op == OP_FEXTEND || value->op == OP_FTRUNCATE || value->op == OP_EXTRACT ||
           value->op == OP_FADD || value->op == OP_FMUL) {
        /* Quantized weights are as real as their scales. */
        const struct node *second = operand(value, value->op == OP_FMUL);
        bool is_scale = value->op == OP_FMUL &&
                        (second->op == OP_FEXTEND ? operand(second, 0) : second)->op == OP_LOAD;
        value = is_scale ? second : operand(value, 0);
    }
    return value->op == OP_LOAD && has_hint(a, value, HINT_REAL_WEIGHTS);
}

static bool has_real_weights(const struct fp_analysis *a, const struct node *product)
{
    return are_real_weights(a, operand(product, 0)) || are_real_weights(a, operand(product, 1));
}

static enum fp_precision precision_of(const struct fp_analysis *a, const struct node *node,
                                      enum fp_precision worst)
{
    double value;
    if (!type_is_float(node->type) || node->op == OP_S_TO_F || node->op == OP_U_TO_F ||
        is_rounding(node))
        return INTEGER_VALUED;
    if (float_value(node, &value))
        return value == floor(value) || isnan(value) ? INTEGER_VALUED : EXACT;
    if (is_access(node))
        return has_hint(a, node, HINT_APPROXIMATE) ? APPROXIMATE : EXACT;
    bool is_product = node->op == OP_DOT || node->op == OP_FMUL;
    if (is_function(node) || (is_product && has_real_weights(a, node)))
        return APPROXIMATE;
    bool is_sum = node->op == OP_DOT || (is_combination(node) && is_float_sum(operand(node, 0)));
    if (is_sum && worst != INTEGER_VALUED)
        return MAX(worst, SUMMED);
    struct node *room[2];
    bool is_derived = inputs_of(node, room).count > 0;
    return is_derived && (is_float_move(node) || keeps_integers(node)) ? worst : MAX(worst, EXACT);
}

static void read_hints(const struct fp_analysis *a, const struct node *node)
{
    const struct argument *argument = &a->graph->compilation->interface.arguments[node->value];
    if (argument->is_pointer) {
        info_of(a, node)->hints = argument->hints;
        info_of(a, node)->missing_hints = ~argument->hints;
    }
}

/* Returns whether the node's info changed. */
static bool update(const struct fp_analysis *a, const struct node *node)
{
    struct value_exactness *info = info_of(a, node), old = *info;
    enum fp_precision worst = INTEGER_VALUED;
    struct node *room[2];
    struct nodes inputs = inputs_of(node, room);
    for (int i = 0; i < inputs.count; i++) {
        const struct value_exactness *input = info_of(a, inputs.at[i]);
        worst = MAX(worst, input->precision);
        /* A comparison of addresses, as in the test for overlap, is no address. */
        if (!is_access(node) && node->type != TYPE_I1) {
            info->hints |= input->hints;
            info->missing_hints |= input->missing_hints;
        }
        info->is_per_row |= input->is_per_row && !node_is(node, IS_STATEMENT) &&
                            inputs.at[i]->axes.count == node->axes.count;
    }
    if (node->op == OP_ARGUMENT)
        read_hints(a, node);
    if (node->op == OP_RESULT && operand(node, 0)->op == OP_REDUCE)
        info->is_per_row |= operand(node, 0)->axis->capacity >= LEAST_ROW;
    info->precision = precision_of(a, node, worst);
    return info->precision != old.precision || info->hints != old.hints ||
           info->missing_hints != old.missing_hints || info->is_per_row != old.is_per_row;
}

/* Starts from the best, so that a loop's sum of integers stays integer-valued. */
static void find_precisions(const struct fp_analysis *a, const GPtrArray *nodes)
{
    for (bool is_changed = true; is_changed;) {
        is_changed = false;
        EACH_NODE (node, nodes)
            is_changed |= update(a, node);
    }
}

/* Demands */

static void demand(struct fp_analysis *a, struct node *node, unsigned demands,
                   const char *magnifier)
{
    struct value_exactness *info = info_of(a, node);
    if (!type_is_float(node->type))
        demands &= IS_ADDRESS;
    if (info->precision == APPROXIMATE)
        demands &= ~(unsigned)IS_SEEN;
    if (demands & IS_MAGNIFIED && !info->magnifier)
        info->magnifier = magnifier;
    if (demands & ~info->demands)
        g_ptr_array_add(a->pending, node);
    info->demands |= demands;
}

static bool is_constant_beyond(const struct node *node, double min, double max)
{
    double value;
    return float_value(node, &value) && (fabs(value) <= min || fabs(value) >= max);
}

/* What `user` is, if it can turn an error in its operands' last bit into a large one. */
static const char *magnifier_of(const struct fp_analysis *a, const struct node *user)
{
    if (user->op == OP_FCOMPARE) {
        bool tests_class = operand(user, 0) == operand(user, 1) ||
                           is_constant_beyond(operand(user, 1), -1, INFINITY);
        return tests_class && !a->is_fast ? NULL : "a comparison";
    }
    if (user->op == OP_F_TO_S || user->op == OP_F_TO_U)
        return "a cast to an integer";
    if (is_rounding(user))
        return "a rounding function";
    if (a->is_fast)
        return NULL;
    if (user->op == OP_FREM || (user->op == OP_EXTERN && strstr(user->text, "remainder")))
        return "a remainder";
    if (IS_MATH(user, "sqrt", "rsqrt", "log", "log2", "log10", "log1p", "powf", "asin", "acos",
                "acosh", "atanh") ||
        (user->op == OP_EXTERN && strstr(user->text, "inv")))
        return "the edge of a function's domain";
    bool scales_up =
        (user->op == OP_FMUL && is_constant_beyond(operand(user, 1), -1, HUGE_FACTOR)) ||
        (user->op == OP_FDIV && is_constant_beyond(operand(user, 1), 1.0 / HUGE_FACTOR, INFINITY));
    return scales_up ? "a product with a huge constant" : NULL;
}

static bool is_in_rare_branch(const struct block *block)
{
    for (; block->owner; block = block->parent)
        if (block->owner->op == OP_IF && block->owner->value & BRANCH_IS_RARE &&
            block->owner->bodies[0] == block)
            return true;
    return false;
}

/* Whether a sum runs in qfloat and checks its terms (integer_sums.c), rather than in IEEE. */
static bool is_checked_sum(const struct fp_analysis *a, const struct node *statement)
{
    return !a->is_fast && !a->is_extended && is_float_sum(statement) &&
           operand(statement, 0)->type == TYPE_F32 &&
           info_of(a, operand(statement, 0))->precision != INTEGER_VALUED &&
           statement->axis->capacity >= LEAST_CHECKED_TERMS &&
           axes_capacity(statement->axes) >= LEAST_CHECKED_TILE &&
           !is_in_rare_branch(statement->block);
}

/* Whether each sum behind `terms` is a checked one. If one is redone in IEEE, so is a sum of these.
 */
static bool is_redone_if_exact(const struct fp_analysis *a, struct node *terms)
{
    g_autoptr(GPtrArray) nodes = expression_nodes(NODES(terms));
    EACH_NODE (node, nodes)
        if (!node_is_pure(node) && info_of(a, node)->precision == SUMMED &&
            !(node->op == OP_RESULT && is_checked_sum(a, operand(node, 0))))
            return false;
    return true;
}

static void demand_terms(struct fp_analysis *a, struct node *statement)
{
    struct node *terms = operand(statement, 0);
    if (is_checked_sum(a, statement)) {
        unsigned seen = is_redone_if_exact(a, terms) ? 0 : IS_SEEN;
        demand(a, terms, NEEDS_SUM | NEEDS_QUOTIENT | seen, NULL);
    } else {
        demand(a, terms, NEEDS_ANY | IS_SEEN, NULL);
    }
}

/* What a user asks of its own operands. The functions named tolerate an error in the last bit. */
static unsigned direct_demands(const struct node *user)
{
    if (user->op == OP_FNEG || user->op == OP_SELECT || IS_MATH(user, "exp"))
        return 0;
    if (IS_MATH(user, "expm1", "tanh", "erf"))
        return NEEDS_SUM;
    return NEEDS_ANY;
}

static void demand_of_operands(struct fp_analysis *a, struct node *user)
{
    const char *magnifier = magnifier_of(a, user);
    unsigned demands = direct_demands(user) | (magnifier ? IS_MAGNIFIED : 0);
    unsigned hints = is_access(user) ? info_of(a, operand(user, 0))->hints : 0;
    if (user->op != OP_LOAD && hints & HINT_SENSITIVE && !a->is_fast) {
        demands |= IS_MAGNIFIED;
        magnifier = "an argument marked sensitive";
    }
    bool is_hidden = is_access(user) && hints == HINT_APPROXIMATE && has_hint(a, user, hints);
    if ((has_effect(user) && !is_hidden) || user->op == OP_BITCAST ||
        (user->op == OP_DOT && !has_real_weights(a, user)))
        demands |= IS_SEEN;
    if (user->op == OP_REDUCE && (combines_by(user, OP_FMAXIMUM) || combines_by(user, OP_FMAXNUM)))
        demands |= IS_MASKED_SCORE;
    struct node *room[2];
    struct nodes inputs = inputs_of(user, room);
    for (int i = 0; i < inputs.count; i++) {
        bool is_address = is_access(user) ? i == 0 : user->op == OP_EXTRACT && i > 0;
        demand(a, inputs.at[i], demands | (is_address ? IS_ADDRESS : 0), magnifier);
    }
}

/* Whether a parameter or a result only passes on what a sum's own statement has demanded. */
static bool is_part_of_sum(const struct node *node)
{
    const struct node *owner = node->op == OP_RESULT      ? operand(node, 0)
                               : node->op == OP_PARAMETER ? node->block->owner
                                                          : NULL;
    return owner && is_float_sum(owner);
}

/* The demands on a value that hold for its inputs too. */
static unsigned inherited_demands(const struct fp_analysis *a, const struct node *node)
{
    const struct value_exactness *info = info_of(a, node);
    if (is_access(node))
        return 0;
    unsigned kept = IS_ADDRESS | (is_part_of_sum(node) ? 0 : IS_SEEN);
    bool is_integer_step = keeps_integers(node) && info->precision == INTEGER_VALUED;
    if (a->is_fast ? is_float_move(node) || is_integer_step
                   : node->op != OP_DOT && !is_combination(node))
        kept |= IS_MAGNIFIED;
    if (node->op == OP_FNEG || node->op == OP_SELECT)
        kept |= NEEDS_ANY | IS_MASKED_SCORE;
    return info->demands & kept;
}

static void find_demands(struct fp_analysis *a, const GPtrArray *nodes)
{
    EACH_NODE (node, nodes)
        if (is_float_sum(node))
            demand_terms(a, node);
        else if (!is_part_of_sum(node))
            demand_of_operands(a, node);
    while (a->pending->len > 0) {
        struct node *node = g_ptr_array_steal_index_fast(a->pending, a->pending->len - 1), *room[2];
        struct nodes inputs = inputs_of(node, room);
        for (int i = 0; i < inputs.count; i++)
            demand(a, inputs.at[i], inherited_demands(a, node), info_of(a, node)->magnifier);
    }
}

/* Marks */

/* A mask of -1e9 must absorb the score that it is added to, or a masked row is not uniform. */
static bool adds_mask(const struct fp_analysis *a, const struct node *node)
{
    return is_addition(node) && info_of(a, node)->demands & IS_MASKED_SCORE &&
           MIN(info_of(a, operand(node, 0))->precision, info_of(a, operand(node, 1))->precision) <=
               EXACT;
}

/* The sum or scan whose combiner `node` is, if it is a plain addition. */
static const struct node *summation_by(const struct node *node)
{
    const struct node *owner = node->op == OP_FADD ? node->block->owner : NULL;
    bool combines = owner && (owner->op == OP_REDUCE || owner->op == OP_SCAN);
    return combines && combines_by(owner, OP_FADD) ? owner : NULL;
}

/* Why an op must be IEEE, to follow "which"; or NULL. */
static const char *reason_for(const struct fp_analysis *a, const struct node *node)
{
    const struct value_exactness *info = info_of(a, node);
    bool is_dot = node->op == OP_DOT && type_is_float(node->type);
    if (info->demands & IS_ADDRESS && (is_float_arithmetic(node) || is_dot || is_function(node)))
        return "feeds an address";
    if (a->is_fast) {
        bool is_tested = info->demands & IS_MAGNIFIED && info->precision == INTEGER_VALUED;
        return is_tested && type_is_float(node->type) && keeps_integers(node)
                   ? "holds integers that are compared or cast"
                   : NULL;
    }
    if (!is_float_arithmetic(node))
        return NULL;
    if (summation_by(node))
        return a->is_extended || is_checked_sum(a, summation_by(node)) ? NULL
                                                                       : "may add up integers";
    if (info->demands & IS_MAGNIFIED)
        return compilation_format(a->graph->compilation, "leads to %s", info->magnifier);
    unsigned kind = node->op == OP_FMUL   ? NEEDS_PRODUCT
                    : node->op == OP_FDIV ? NEEDS_QUOTIENT
                                          : NEEDS_SUM;
    if (info->precision <= EXACT && info->demands & kind)
        return "has exact operands";
    if (info->is_per_row)
        return "is done once a row";
    if (info->precision == SUMMED && info->demands & IS_SEEN)
        return "works on sums that may be exact";
    return adds_mask(a, node) ? "may add a mask to scores" : NULL;
}

static bool is_weighted(const struct fp_analysis *a, const struct node *node)
{
    return node->op == OP_FMUL && has_real_weights(a, node);
}

/* A convolution that is written out is a sum too, and PyTorch fuses its multiplies and adds. */
static bool may_be_fused(const struct fp_analysis *a, const struct node *node)
{
    return summation_by(node) || is_weighted(a, node) ||
           (node->op == OP_FADD &&
            (is_weighted(a, operand(node, 0)) || is_weighted(a, operand(node, 1))));
}

static struct node *mark_value(struct rewriter *r, struct node *old)
{
    const struct fp_analysis *a = r->context;
    if (!node_is_pure(old) || old->is_ieee)
        return NULL;
    struct node marked = *old;
    if (reason_for(a, old))
        marked.is_ieee = true;
    else if (a->is_extended && !a->is_fast && may_be_fused(a, old) && !old->value)
        marked.value = 1; /* no fix-up */
    else
        return NULL;
    return with_operands(r->graph, &marked, rewrite_values(r, old->operands));
}

/* Triton folds `dot + x` into the dot, whose kernels would add each term to a mask in qfloat. */
static bool needs_ieee_addend(const struct fp_analysis *a, const struct node *dot)
{
    const struct node *addend = operand(dot, 2);
    return !a->is_fast && type_is_float(dot->type) && addend->op != OP_PARAMETER &&
           !node_equals(addend, 0) && info_of(a, addend)->precision <= EXACT &&
           info_of(a, dot)->demands & (IS_MASKED_SCORE | IS_MAGNIFIED);
}

static bool split_addend(struct rewriter *r, struct node *old, struct block *into)
{
    if (old->op != OP_DOT || !needs_ieee_addend(r->context, old))
        return false;
    struct node dot = {.op = OP_DOT,
                       .type = old->type,
                       .operands = rewrite_values(r, old->operands),
                       .axis = old->axis,
                       .value = old->value,
                       .is_ieee = old->is_ieee};
    struct node *addend = operand(&dot, 2);
    dot.operands.at[2] = graph_constant(r->graph, old->type, 0);
    struct node sum = {.op = OP_FADD,
                       .type = old->type,
                       .operands = NODES(graph_append(r->graph, into, &dot), addend),
                       .is_ieee = true};
    replace_node(r, old, graph_pure(r->graph, &sum));
    return true;
}

static void mark_statement(const struct fp_analysis *a, struct node *node)
{
    if (node->op == OP_DOT && type_is_float(node->type)) {
        node->is_ieee = reason_for(a, node) != NULL;
        node->value = !a->is_fast && !a->is_extended && !has_real_weights(a, node);
    } else if (is_checked_sum(a, node)) {
        node->value = !reason_for(a, node->bodies[0]->yields.at[0]);
    }
}

/* Scalar arithmetic is always IEEE, so only that of tiles is reported. */
static void report_marks(const struct fp_analysis *a, const GPtrArray *nodes)
{
    g_autoptr(GHashTable) reported = g_hash_table_new(g_str_hash, g_str_equal);
    struct compilation *compilation = a->graph->compilation;
    EACH_NODE (node, nodes) {
        const char *reason = node->axes.count || summation_by(node) ? reason_for(a, node) : NULL;
        if (!reason)
            continue;
        const char *name = node->op == OP_MATH ? node->text : op_table[node->op].name;
        char *key = compilation_format(compilation, "%d %s %s", place_in_input(node->location).line,
                                       name, reason);
        if (g_hash_table_add(reported, key))
            report(compilation, node->location, "IEEE: %s, which %s", name, reason);
    }
}

void mark_ieee(struct graph *graph)
{
    const struct options *options = &graph->compilation->options;
    if (!has_qfloat_arithmetic(options))
        return;
    g_autoptr(GPtrArray) nodes = block_nodes(graph->body), pending = g_ptr_array_new();
    g_autofree struct value_exactness *infos = g_new0(struct value_exactness, graph->node_count);
    struct fp_analysis analysis = {graph, options->math == MATH_FAST, !has_legacy_qfloat(options),
                                   infos, pending};
    find_precisions(&analysis, nodes);
    find_demands(&analysis, nodes);
    report_marks(&analysis, nodes);
    EACH_NODE (node, nodes)
        mark_statement(&analysis, node);

    g_auto(Rewriter) rewriter = rewriter_open(graph, graph->body);
    rewriter.value = mark_value;
    rewriter.statement = split_addend;
    rewriter.context = &analysis;
    rewrite_in_place(&rewriter, graph->body);
}
