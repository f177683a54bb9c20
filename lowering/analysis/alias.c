/* Footprints of accesses, by interval arithmetic whose bounds are computed at run time. */
#include "lowering/analysis/alias.h"

#include "lowering/analysis/ptr_analysis.h"
#include "lowering/graph/affine.h"

enum { DEEPEST = 6 };

/* A value lies in low + [0, width], modulo 2^32. The width is an i64, and NULL if it is unknown. */
struct offset_bounds {
    struct node *low, *width;
};

static struct node *as_i32(struct graph *graph, struct node *value)
{
    int bits = type_bits(value->type);
    enum op op = bits > 32 ? OP_TRUNCATE : value->type == TYPE_I1 ? OP_EXTEND_U : OP_EXTEND_S;
    return bits == 32 ? value : graph_cast(graph, op, TYPE_I32, value);
}

static struct node *widen(struct graph *graph, struct node *value)
{
    return graph_cast(graph, OP_EXTEND_U, TYPE_I64, value);
}

static struct node *long_constant(struct graph *graph, int64_t value)
{
    return graph_constant(graph, TYPE_I64, value);
}

/* A width of 2^32 - 1 already covers every address, and products with it cannot overflow. */
static struct node *saturate(struct graph *graph, struct node *width)
{
    return graph_binary(graph, OP_MIN_U, width, long_constant(graph, UINT32_MAX));
}

static struct offset_bounds scale(struct graph *graph, struct offset_bounds in, struct node *factor)
{
    if (!in.width)
        return in;
    struct node *zero = graph_constant(graph, TYPE_I32, 0);
    struct node *falls = graph_compare(graph, I_SLT, factor, zero);
    struct node *size =
        graph_select(graph, falls, graph_binary(graph, OP_SUB, zero, factor), factor);
    struct node *high = graph_binary(graph, OP_ADD, in.low, as_i32(graph, in.width));
    return (struct offset_bounds){
        graph_binary(graph, OP_MUL, graph_select(graph, falls, high, in.low), factor),
        saturate(graph,
                 graph_binary(graph, OP_MUL, saturate(graph, in.width), widen(graph, size)))};
}

static struct offset_bounds interval_of(struct graph *graph, struct node *value, int depth);

static bool is_small_natural(const struct node *value)
{
    return value->range.min >= 0 && value->range.max <= INT32_MAX;
}

/* From 0 up to the largest quotient or remainder of a dividend that is not negative. */
static struct offset_bounds division_interval(struct graph *graph, struct node *value, int depth)
{
    struct node *dividend = operand(value, 0), *divisor = operand(value, 1);
    struct offset_bounds in = interval_of(graph, dividend, depth + 1);
    if (!in.width)
        return in;
    struct node *max = graph_binary(graph, OP_ADD, widen(graph, in.low), in.width);
    struct node *size =
        divisor->type == TYPE_I64 ? divisor : graph_cast(graph, OP_EXTEND_S, TYPE_I64, divisor);
    struct node *one = long_constant(graph, 1);
    struct node *width =
        value->op == OP_REM_S || value->op == OP_REM_U
            ? graph_binary(graph, OP_MIN_U, max, graph_binary(graph, OP_SUB, size, one))
            : widen(graph, graph_binary(graph, OP_DIV_U, as_i32(graph, saturate(graph, max)),
                                        as_i32(graph, saturate(graph, size))));
    width = graph_select(graph, graph_compare(graph, I_SGE, size, one), width,
                         long_constant(graph, UINT32_MAX));
    return (struct offset_bounds){graph_constant(graph, TYPE_I32, 0), width};
}

static struct offset_bounds atom_interval(struct graph *graph, struct node *atom, int depth)
{
    if (atom->axes.count == 0)
        return (struct offset_bounds){as_i32(graph, atom), long_constant(graph, 0)};
    struct node *zero = graph_constant(graph, TYPE_I32, 0);
    if (atom->op == OP_IOTA) {
        struct node *one = graph_constant(graph, TYPE_I32, 1);
        struct node *extent = graph_binary(graph, OP_MAX_S, atom->axis->extent, one);
        return (struct offset_bounds){zero, widen(graph, graph_binary(graph, OP_SUB, extent, one))};
    }
    bool keeps_low_word = (atom->op == OP_TRUNCATE && atom->type == TYPE_I32) ||
                          ((atom->op == OP_EXTEND_S || atom->op == OP_EXTEND_U) &&
                           operand(atom, 0)->type == TYPE_I32);
    if (keeps_low_word)
        return interval_of(graph, operand(atom, 0), depth + 1);
    for (int i = 0; i < 2 && atom->op == OP_MUL; i++)
        if (operand(atom, i)->axes.count == 0)
            return scale(graph, interval_of(graph, operand(atom, !i), depth + 1),
                         as_i32(graph, operand(atom, i)));
    uint64_t width = (uint64_t)atom->range.max - (uint64_t)atom->range.min;
    if (width < 1 << 20)
        return (struct offset_bounds){graph_constant(graph, TYPE_I32, (int32_t)atom->range.min),
                                      long_constant(graph, (int64_t)width)};
    bool divides = node_is(atom, IS_DIVISION);
    if (divides && operand(atom, 1)->axes.count == 0 && is_small_natural(operand(atom, 0)))
        return division_interval(graph, atom, depth);
    return (struct offset_bounds){0};
}

static struct offset_bounds interval_of(struct graph *graph, struct node *value, int depth)
{
    if (depth > DEEPEST || type_bits(value->type) < 32)
        return (struct offset_bounds){0};
    struct affine form = affine_form(graph, value);
    struct offset_bounds sum = {graph_constant(graph, TYPE_I32, (int32_t)form.constant),
                                long_constant(graph, 0)};
    for (int i = 0; i < form.count; i++) {
        struct offset_bounds part =
            scale(graph, atom_interval(graph, form.terms[i].atom, depth),
                  graph_constant(graph, TYPE_I32, (int32_t)form.terms[i].factor));
        if (!part.width)
            return part;
        sum.low = graph_binary(graph, OP_ADD, sum.low, part.low);
        sum.width = graph_binary(graph, OP_ADD, sum.width, part.width);
    }
    return sum;
}

const struct argument *base_argument(struct graph *graph, struct node *address)
{
    const struct argument *base = NULL, *arguments = graph->compilation->interface.arguments;
    struct affine form = affine_form(graph, address);
    for (int i = 0; i < form.count; i++) {
        const struct node *atom = form.terms[i].atom;
        while (atom->op == OP_ASSUME)
            atom = operand(atom, 0);
        if (atom->op != OP_ARGUMENT || !arguments[atom->value].is_pointer)
            continue;
        if (base || form.terms[i].factor != 1)
            return NULL;
        base = &arguments[atom->value];
    }
    return base;
}

bool is_never_stored_to(struct graph *graph, const struct node *access)
{
    const struct argument *base = base_argument(graph, operand(access, 0));
    return base && base->is_no_alias && !base->is_written;
}

struct footprint footprint_of(struct graph *graph, struct node *address, enum type type)
{
    struct offset_bounds in = interval_of(graph, address, 0);
    struct node *size = long_constant(graph, type_bytes(type));
    return (struct footprint){in.low, in.width ? graph_binary(graph, OP_ADD, in.width, size) : NULL,
                              base_argument(graph, address)};
}

bool footprints_are_disjoint(struct footprint a, struct footprint b)
{
    return a.base && b.base && a.base != b.base && (a.base->is_no_alias || b.base->is_no_alias);
}

static struct node *starts_inside(struct graph *graph, struct footprint a, struct footprint b)
{
    struct node *distance = graph_binary(graph, OP_SUB, a.start, b.start);
    if (is_small_natural(b.length))
        return graph_compare(graph, I_ULT, distance, as_i32(graph, b.length));
    return graph_compare(graph, I_ULT, widen(graph, distance), b.length);
}

struct node *footprints_may_alias(struct graph *graph, struct footprint a, struct footprint b)
{
    if (footprints_are_disjoint(a, b))
        return graph_constant(graph, TYPE_I1, 0);
    if (!a.length || !b.length)
        return graph_constant(graph, TYPE_I1, 1);
    if (!is_small_natural(a.length) || !is_small_natural(b.length))
        return graph_binary(graph, OP_OR, starts_inside(graph, a, b), starts_inside(graph, b, a));
    /* -a.length < a.start - b.start < b.length, in one comparison. */
    struct node *covered =
        graph_binary(graph, OP_SUB, as_i32(graph, a.length), graph_constant(graph, TYPE_I32, 1));
    struct node *distance = graph_binary(graph, OP_SUB, a.start, b.start);
    return graph_compare(graph, I_ULT, graph_binary(graph, OP_ADD, distance, covered),
                         graph_binary(graph, OP_ADD, as_i32(graph, b.length), covered));
}

/* Whether no two positions share a byte: each axis steps over all that smaller strides cover. */
static bool is_injective(struct graph *graph, struct node *address, enum type type)
{
    struct axes axes = address->axes;
    int64_t *sizes = NEW(graph->compilation, int64_t, axes.count + 1);
    for (int i = 0; i < axes.count; i++) {
        struct node *stride = stride_throughout(graph, address, axes.at[i]);
        if (!stride || stride->op != OP_CONSTANT)
            return false;
        sizes[i] = ABS(stride->value);
    }
    for (int i = 0; i < axes.count; i++) {
        int64_t covered = type_bytes(type);
        for (int j = 0; j < axes.count; j++)
            if (j != i && sizes[j] <= sizes[i])
                covered += sizes[j] * (axes.at[j]->capacity - 1);
        if (sizes[i] < covered || sizes[i] * axes.at[i]->capacity > INT32_MAX)
            return false;
    }
    return true;
}

struct node *constant_distance(struct graph *graph, struct node *a, struct node *b, enum type type)
{
    struct node pattern = {.op = OP_SUB, .type = TYPE_I32, .operands = NODES(a, b)};
    struct affine form = affine_form(graph, graph_intern(graph, &pattern));
    struct node *distance = graph_constant(graph, TYPE_I32, form.constant);
    for (int i = 0; i < form.count; i++)
        distance = graph_binary(graph, OP_ADD, distance, affine_term_value(graph, form.terms[i]));
    return distance->axes.count == 0 && is_injective(graph, a, type) ? distance : NULL;
}
