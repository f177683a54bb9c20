/* Integer casts, and i64 arithmetic that an i32 can do. HVX has no 64-bit lanes. */
#include "lowering/graph/fold.h"

enum { DEEPEST_TRUNCATION = 200 };

static bool is_extension(const struct node *node)
{
    return node->op == OP_EXTEND_S || node->op == OP_EXTEND_U;
}

static bool fits(const struct node *node, enum type type)
{
    return range_fits((struct range){node->range.min, node->range.max}, type);
}

static struct node *truncate_extension(struct graph *graph, struct node *extended, enum type type)
{
    struct node *source = operand(extended, 0);
    bool narrows = type_bits(type) < type_bits(source->type);
    return graph_cast(graph, narrows ? OP_TRUNCATE : extended->op, type, source);
}

/* Whether the low 32 bits of the result depend only on those of the operands. */
static bool works_on_low_words(const struct node *node)
{
    switch (node->op) {
    case OP_ADD:
    case OP_SUB:
    case OP_MUL:
    case OP_AND:
    case OP_OR:
    case OP_XOR:
    case OP_SELECT:
        return true;
    case OP_SHL:
        return operand(node, 1)->range.min >= 0 && operand(node, 1)->range.max < 32;
    default:
        return false;
    }
}

static struct node *low_word(struct graph *graph, struct node *value, int depth)
{
    if (value->type != TYPE_I64)
        return value;
    if (value->low_word)
        return value->low_word;
    if (value->op == OP_CONSTANT)
        return graph_constant(graph, TYPE_I32, value->value);
    if (is_extension(value))
        return truncate_extension(graph, value, TYPE_I32);
    if (!works_on_low_words(value) || depth == DEEPEST_TRUNCATION) {
        struct node cast = {.op = OP_TRUNCATE, .type = TYPE_I32, .operands = NODES(value)};
        return graph_intern(graph, &cast);
    }
    struct node *words[3];
    for (int i = 0; i < value->operands.count; i++)
        words[i] = low_word(graph, operand(value, i), depth + 1);
    struct node narrow = {
        .op = value->op, .type = TYPE_I32, .operands = {value->operands.count, words}};
    return value->low_word = graph_pure(graph, &narrow);
}

static struct node *fold_truncation(struct graph *graph, struct node *source, enum type type)
{
    if (is_extension(source))
        return truncate_extension(graph, source, type);
    if (source->op == OP_TRUNCATE && operand(source, 0)->type != TYPE_I64)
        return graph_cast(graph, OP_TRUNCATE, type, operand(source, 0));
    if (source->type == TYPE_I64)
        return graph_cast(graph, OP_TRUNCATE, type, low_word(graph, source, 0));
    return NULL;
}

struct node *fold_integer_cast(struct graph *graph, const struct node *pattern)
{
    struct node *source = operand(pattern, 0);
    if (pattern->op == OP_TRUNCATE)
        return fold_truncation(graph, source, pattern->type);
    if (source->op == OP_EXTEND_U || source->op == pattern->op)
        return graph_cast(graph, source->op, pattern->type, operand(source, 0));
    if (pattern->op == OP_EXTEND_U && source->type == TYPE_I32 && source->range.min >= 0)
        return graph_cast(graph, OP_EXTEND_S, pattern->type, source);
    /* A truncation that lost nothing. */
    if (source->op == OP_TRUNCATE && source->type != TYPE_I1 &&
        operand(source, 0)->type == pattern->type && pattern->type != TYPE_I64 &&
        fits(operand(source, 0), source->type) &&
        (pattern->op == OP_EXTEND_S || source->range.min >= 0))
        return operand(source, 0);
    return NULL;
}

static bool is_strictly_inside_word(const struct node *node)
{
    return node->range.min > -INT32_MAX && node->range.max < INT32_MAX;
}

/* Against a value strictly inside the i32 range, any larger bound or divisor acts as INT32_MAX. */
static struct node *clamp_to_word(struct graph *graph, struct node *value)
{
    value = graph_binary(graph, OP_MIN_S, value, graph_constant(graph, TYPE_I64, INT32_MAX));
    return graph_binary(graph, OP_MAX_S, value, graph_constant(graph, TYPE_I64, -INT32_MAX));
}

static struct node *clamp_scalar_operand(struct graph *graph, const struct node *pattern)
{
    bool is_compare = pattern->op == OP_COMPARE && pattern->value < I_ULT;
    if (!is_compare && pattern->op != OP_DIV_S && pattern->op != OP_REM_S)
        return NULL;
    for (int big = !is_compare; big < 2; big++) {
        struct node *small = operand(pattern, !big), *scalar = operand(pattern, big);
        if (!is_strictly_inside_word(small) || small->axes.count == 0 || scalar->axes.count > 0 ||
            fits(scalar, TYPE_I32))
            continue;
        struct node clamped = *pattern, *bound = clamp_to_word(graph, scalar);
        clamped.operands = big ? NODES(small, bound) : NODES(bound, small);
        return graph_pure(graph, &clamped);
    }
    return NULL;
}

/* Given operands that fit an i32, whether the op on those gives the i64 result. */
static bool has_word_result(const struct node *pattern)
{
    const struct node *a = operand(pattern, 0), *b = operand(pattern, pattern->operands.count - 1);
    bool is_small_shift = b->range.min >= 0 && b->range.max < 32;
    struct node probe = *pattern;
    switch (pattern->op) {
    case OP_COMPARE:
    case OP_SELECT:
        return true;
    case OP_MULHI_S:
    case OP_MULHI_U:
        return false;
    case OP_DIV_U:
    case OP_REM_U:
        return a->range.min >= 0 && b->range.min >= 0;
    case OP_DIV_S:
    case OP_REM_S:
        return a->range.min > INT32_MIN || b->range.min >= 0;
    case OP_SHR_U:
        return is_small_shift && a->range.min >= 0;
    default:
        compute_value_range(&probe);
        return fits(&probe, TYPE_I32) &&
               (is_small_shift || (pattern->op != OP_SHL && pattern->op != OP_SHR_S));
    }
}

/* (a * b) >> n of two words, with n from 32 on, needs only the product's high word. */
static struct node *fold_high_product(struct graph *graph, const struct node *shift)
{
    struct node *product = operand(shift, 0), *amount = operand(shift, 1);
    if (product->op != OP_MUL || amount->op != OP_CONSTANT || amount->value < 32 ||
        amount->value > 63 || !fits(operand(product, 0), TYPE_I32) ||
        !fits(operand(product, 1), TYPE_I32))
        return NULL;
    struct node *high = graph_binary(graph, OP_MULHI_S, low_word(graph, operand(product, 0), 0),
                                     low_word(graph, operand(product, 1), 0));
    high = graph_binary(graph, OP_SHR_S, high, graph_constant(graph, TYPE_I32, amount->value - 32));
    return graph_cast(graph, OP_EXTEND_S, TYPE_I64, high);
}

struct node *fold_to_word(struct graph *graph, const struct node *pattern)
{
    struct node *last = operand(pattern, pattern->operands.count - 1), *words[3];
    if (last->type != TYPE_I64)
        return NULL;
    struct node *high = pattern->op == OP_SHR_S ? fold_high_product(graph, pattern) : NULL;
    if (high)
        return high;
    /* MLIR makes the shift logical where its high word is then dropped. */
    if (pattern->op == OP_TRUNCATE && last->op == OP_SHR_U && node_equals(operand(last, 1), 32) &&
        (high = fold_high_product(graph, last)))
        return graph_cast(graph, OP_TRUNCATE, pattern->type, high);
    if (pattern->op == OP_S_TO_F && fits(last, TYPE_I32))
        return graph_cast(graph, OP_S_TO_F, pattern->type, low_word(graph, last, 0));
    if (!node_is(pattern, IS_INTEGER_BINARY) && pattern->op != OP_COMPARE &&
        pattern->op != OP_SELECT)
        return NULL;
    for (int i = 0; i < pattern->operands.count; i++)
        if (!fits(operand(pattern, i), TYPE_I32))
            return clamp_scalar_operand(graph, pattern);
    if (!has_word_result(pattern))
        return NULL;
    for (int i = 0; i < pattern->operands.count; i++)
        words[i] = low_word(graph, operand(pattern, i), 0);
    struct node narrow = *pattern;
    narrow.operands.at = words;
    narrow.type = pattern->op == OP_COMPARE ? TYPE_I1 : TYPE_I32;
    return graph_cast(graph, OP_EXTEND_S, pattern->type, graph_pure(graph, &narrow));
}
