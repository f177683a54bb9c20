/* Canonical sums: each atom once, times a constant, with those that change least added first. */
#include "lowering/graph/fold.h"

/* Longer sums stay as they are written, which bounds the work for each node. */
enum { MOST_ADDENDS = 16 };

struct range affine_range(struct affine form)
{
    const wide limit = (wide)1 << 100;
    struct range range = {form.constant, form.constant};
    for (int i = 0; i < form.count; i++) {
        wide low = (wide)form.terms[i].factor * form.terms[i].atom->range.min;
        wide high = (wide)form.terms[i].factor * form.terms[i].atom->range.max;
        if (MIN(low, high) < -limit || MAX(low, high) > limit)
            return (struct range){-limit, limit};
        range.min += MIN(low, high);
        range.max += MAX(low, high);
    }
    return range;
}

bool range_fits(struct range range, enum type type)
{
    struct value_range all = unknown_range(type);
    return range.min >= all.min && range.max <= all.max;
}

static int compare_terms(const void *left, const void *right)
{
    const struct node *a = ((const struct affine_term *)left)->atom;
    const struct node *b = ((const struct affine_term *)right)->atom;
    if (a->axes.count != b->axes.count)
        return a->axes.count - b->axes.count;
    for (int i = 0; i < a->axes.count; i++)
        if (a->axes.at[i] != b->axes.at[i])
            return a->axes.at[i]->id - b->axes.at[i]->id;
    return a->block->depth != b->block->depth ? a->block->depth - b->block->depth : a->id - b->id;
}

static struct node *as_written(struct graph *graph, enum op op, struct node *a, struct node *b)
{
    return graph_intern(graph, &(struct node){.op = op, .type = a->type, .operands = NODES(a, b)});
}

static struct node *scaled(struct graph *graph, struct node *atom, int64_t factor)
{
    return factor == 1 ? atom
                       : as_written(graph, OP_MUL, atom, graph_constant(graph, atom->type, factor));
}

/* `sum` is NULL while it is empty. */
static struct node *add_term(struct graph *graph, struct node *sum, struct affine_term term)
{
    if (term.factor < 0 && term.factor != unknown_range(term.atom->type).min)
        return as_written(graph, OP_SUB, sum ? sum : graph_constant(graph, term.atom->type, 0),
                          scaled(graph, term.atom, -term.factor));
    struct node *value = scaled(graph, term.atom, term.factor);
    if (sum && sum->op == OP_CONSTANT)
        return as_written(graph, OP_ADD, value, sum);
    return sum ? as_written(graph, OP_ADD, sum, value) : value;
}

static struct node *add_constant(struct graph *graph, struct node *sum, struct node *constant)
{
    if (constant->value == 0)
        return sum;
    return sum ? as_written(graph, OP_ADD, sum, constant) : constant;
}

/* The constant follows the scalars, where it can become an access's offset. */
static struct node *build(struct graph *graph, enum type type, struct affine form)
{
    struct node *sum = NULL, *constant = graph_constant(graph, type, form.constant);
    qsort(form.terms, (size_t)form.count, sizeof *form.terms, compare_terms);
    int scalars = 0;
    while (scalars < form.count && form.terms[scalars].atom->axes.count == 0)
        scalars++;
    for (int i = 0; i < scalars; i++)
        if (form.terms[i].factor > 0)
            sum = add_term(graph, sum, form.terms[i]);
    bool constant_leads = !sum;
    if (constant_leads)
        sum = add_constant(graph, sum, constant);
    for (int i = 0; i < scalars; i++)
        if (form.terms[i].factor < 0)
            sum = add_term(graph, sum, form.terms[i]);
    if (!constant_leads)
        sum = add_constant(graph, sum, constant);
    for (int i = scalars; i < form.count; i++)
        sum = add_term(graph, sum, form.terms[i]);
    return sum ? sum : constant;
}

/* The value of which `high` and `low` are neighbouring subscripts, or NULL:
 * x / k and x % k make x, and x / k % j and x % k make x % (k * j). */
static struct node *joined_subscripts(struct graph *graph, struct affine_term high,
                                      struct affine_term low)
{
    struct node *upper = high.atom, *lower = low.atom;
    bool is_signed = lower->op == OP_REM_S && operand(lower, 1)->op == OP_CONSTANT;
    int64_t base = is_signed ? operand(lower, 1)->value : remainder_divisor(lower);
    if (base <= 0 ||
        high.factor != wrap_integer(lower->type, (uint64_t)low.factor * (uint64_t)base))
        return NULL;
    struct node *dividend = operand(lower, 0);
    struct node *quotient = is_signed ? graph_binary(graph, OP_DIV_S, dividend, operand(lower, 1))
                                      : graph_quotient(graph, dividend, base);
    if (upper == quotient)
        return dividend;
    int64_t next = is_signed ? 0 : remainder_divisor(upper);
    if (!next || operand(upper, 0) != quotient || next > unknown_range(lower->type).max / base)
        return NULL;
    struct node *joined = graph_remainder(graph, dividend, base * next);
    return remainder_divisor(joined) == base * next ? joined : NULL;
}

struct node *affine_value(struct graph *graph, enum type type, struct affine form)
{
    struct affine_term *terms = form.terms;
    for (int low = 0; low < form.count; low++)
        for (int high = 0; high < form.count; high++) {
            struct node *dividend = joined_subscripts(graph, terms[high], terms[low]);
            if (!dividend)
                continue;
            struct node *term =
                affine_term_value(graph, (struct affine_term){terms[low].factor, dividend});
            terms[MAX(low, high)] = terms[--form.count];
            terms[MIN(low, high)] = terms[--form.count];
            return graph_binary(graph, OP_ADD, affine_value(graph, type, form), term);
        }
    return build(graph, type, form);
}

static struct node *fold_identity(struct graph *graph, const struct node *pattern)
{
    struct node *a = operand(pattern, 0), *b = operand(pattern, 1);
    if (pattern->op == OP_MUL)
        return node_equals(b, 1) ? a : node_equals(b, 0) ? b : NULL;
    if (pattern->op == OP_SUB && a == b)
        return graph_constant(graph, a->type, 0);
    return node_equals(b, 0) ? a : NULL;
}

/* Data times a mask of positions is a select, and HVX's multiplies are slow. */
static struct node *fold_masking(struct graph *graph, struct node *data, struct node *mask)
{
    if (!data->is_tile_data || mask->is_tile_data || !mask->axes.count || mask->range.min < 0 ||
        mask->range.max > 1)
        return NULL;
    struct node *zero = graph_constant(graph, data->type, 0);
    return graph_select(graph, graph_compare(graph, I_NE, mask, zero), data, zero);
}

struct node *fold_sum(struct graph *graph, const struct node *pattern)
{
    struct node *a = operand(pattern, 0), *b = operand(pattern, 1);
    struct node *same = fold_identity(graph, pattern);
    if (!same && pattern->op == OP_MUL && a->type != TYPE_I1)
        same = fold_masking(graph, a, b);
    if (same || a->type == TYPE_I1 || a->is_tile_data || b->is_tile_data)
        return same;
    if (pattern->op == OP_SHL) {
        if (b->op != OP_CONSTANT || b->value < 0 || b->value >= type_bits(a->type))
            return NULL;
        return affine_term_value(graph,
                                 (struct affine_term){(int64_t)(UINT64_C(1) << b->value), a});
    }
    if (pattern->op == OP_MUL && b->op != OP_CONSTANT)
        return a->id > b->id ? as_written(graph, OP_MUL, b, a) : NULL;
    struct node *written = graph_intern(graph, pattern);
    struct affine form = affine_form(graph, written);
    return form.count <= MOST_ADDENDS ? affine_value(graph, a->type, form) : written;
}
