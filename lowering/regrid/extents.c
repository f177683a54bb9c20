/* Builds the scalar arithmetic of bounds, and solves a mask for the position at which it flips. */
#include "lowering/regrid/extents.h"

struct node *binary_const(struct graph *graph, enum op op, struct node *value, int64_t constant)
{
    return graph_binary(graph, op, value, graph_constant(graph, value->type, constant));
}

struct node *resize_int(struct graph *graph, struct node *value, enum type type)
{
    bool narrows = type_bits(type) < type_bits(value->type);
    return graph_cast(graph, narrows ? OP_TRUNCATE : OP_EXTEND_S, type, value);
}

static struct node *clamp_int(struct graph *graph, struct node *value, int64_t min, int64_t max)
{
    return binary_const(graph, OP_MIN_S, binary_const(graph, OP_MAX_S, value, min), max);
}

struct node *assume_range(struct graph *graph, struct node *value, struct value_range range)
{
    range.min = MAX(range.min, value->range.min);
    range.max = MAX(MIN(range.max, value->range.max), range.min);
    range.trailing_zeros = MAX(range.trailing_zeros, value->range.trailing_zeros);
    return graph_pure(
        graph, &(struct node){
                   .op = OP_ASSUME, .type = value->type, .operands = NODES(value), .range = range});
}

struct node *trip_count(struct graph *graph, struct node *lower, struct node *upper,
                        struct node *step)
{
    struct node *distance =
        graph_binary(graph, OP_SUB, graph_binary(graph, OP_MAX_S, upper, lower), lower);
    if (node_equals(step, 1))
        return distance;
    struct node *last = binary_const(graph, OP_SUB, binary_const(graph, OP_MAX_U, distance, 1), 1);
    return graph_select(graph, graph_compare(graph, I_SLT, lower, upper),
                        binary_const(graph, OP_ADD, graph_binary(graph, OP_DIV_U, last, step), 1),
                        graph_constant(graph, lower->type, 0));
}

bool is_invariant(const struct node *node, int depth)
{
    return node->axes.count == 0 && node->block->depth <= depth;
}

/* Whether the affine form of `value` cannot wrap. */
static bool is_nsw_sum(struct graph *graph, struct node *value)
{
    return range_fits(affine_range(affine_form(graph, value)), value->type);
}

/* The terms of `value` that are not scalars from blocks up to `depth`. */
static struct node *moving_part(struct graph *graph, struct node *value, int depth)
{
    struct affine form = affine_form(graph, value);
    struct node *sum = graph_constant(graph, value->type, 0);
    for (int i = 0; i < form.count; i++)
        if (!is_invariant(form.terms[i].atom, depth))
            sum = graph_binary(graph, OP_ADD, sum, affine_term_value(graph, form.terms[i]));
    return sum;
}

/* Turns `a < n - k` into `a + k < n`, where nothing wraps. */
static bool gather_left(struct graph *graph, struct node **left, struct node **right, int depth)
{
    if (is_invariant(*right, depth))
        return true;
    if ((*left)->type != TYPE_I32 || (*right)->type != TYPE_I32 || (*right)->is_tile_data ||
        !is_nsw_sum(graph, *left) || !is_nsw_sum(graph, *right))
        return false;
    struct node *moving = moving_part(graph, *right, depth);
    struct range range = {(wide)(*left)->range.min - moving->range.max,
                          (wide)(*left)->range.max - moving->range.min};
    *left = graph_binary(graph, OP_SUB, *left, moving);
    *right = graph_binary(graph, OP_SUB, *right, moving);
    return is_nsw_sum(graph, moving) && is_nsw_sum(graph, *right) && range_fits(range, TYPE_I32);
}

/* The least position at which `left < right + slack` fails. */
static struct node *limit_of(struct graph *graph, struct node *left, struct node *right, int slack,
                             struct node *position, int depth)
{
    const int64_t beyond_any_word = INT64_C(1) << 34;
    if (left->op == OP_EXTEND_S)
        left = operand(left, 0);
    if (left->type != TYPE_I32 || left->is_tile_data || !gather_left(graph, &left, &right, depth))
        return NULL;
    struct node *moving = moving_part(graph, left, depth);
    struct affine form = affine_form(graph, moving);
    if (form.count != 1 || form.terms[0].factor < 1)
        return NULL;
    struct node *atom = form.terms[0].atom;
    int64_t unit = atom == position ? 1 : quotient_divisor(atom);
    if (atom != position && (!unit || operand(atom, 0) != position || position->range.min < 0))
        return NULL;
    int64_t step = form.terms[0].factor;
    struct node *start = graph_binary(graph, OP_SUB, left, moving);
    /* A multiple of the block size may itself have wrapped, but adding a position cannot. */
    bool fills_low_bits = moving->range.min >= 0 && is_nsw_sum(graph, moving) &&
                          moving->range.max >> start->range.trailing_zeros == 0;
    if (!is_invariant(start, depth) || !is_invariant(right, depth) ||
        !(fills_low_bits || (is_nsw_sum(graph, left) && is_nsw_sum(graph, start))))
        return NULL;
    struct node *end =
        clamp_int(graph, resize_int(graph, right, TYPE_I64), -beyond_any_word, beyond_any_word);
    struct node *room = graph_binary(graph, OP_SUB, binary_const(graph, OP_ADD, end, slack),
                                     resize_int(graph, start, TYPE_I64));
    room = resize_int(graph, clamp_int(graph, room, 0, INT32_MAX), TYPE_I32);
    room = graph_quotient(graph, binary_const(graph, OP_ADD, room, step - 1), step);
    if (unit == 1)
        return room;
    room = binary_const(graph, OP_MUL, graph_cast(graph, OP_EXTEND_U, TYPE_I64, room), unit);
    return resize_int(graph, binary_const(graph, OP_MIN_S, room, INT32_MAX), TYPE_I32);
}

struct mask_bound mask_bound_of(struct graph *graph, struct node *compare, struct node *position,
                                int depth)
{
    enum int_predicate predicate = (enum int_predicate)compare->value;
    if (compare->op != OP_COMPARE || predicate < I_SLT || predicate > I_SGE)
        return (struct mask_bound){0};
    for (int side = 0; side < 2; side++, predicate = predicate_mirrored(predicate)) {
        struct node *limit = limit_of(graph, operand(compare, side), operand(compare, !side),
                                      predicate == I_SLE || predicate == I_SGT, position, depth);
        if (limit)
            return (struct mask_bound){limit, predicate == I_SLT || predicate == I_SLE};
    }
    return (struct mask_bound){0};
}
