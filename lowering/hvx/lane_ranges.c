#include "lowering/hvx/lane_ranges.h"

/* Ops looked at for one answer, which keeps the whole pass linear. */
#define BUDGET 48

#define IS_NAMED(name, ...) g_strv_contains((const char *const[]){__VA_ARGS__, NULL}, name)

struct range lane_binary_range(const char *op, struct range x, struct range y)
{
    bool is_shift = y.min == y.max && y.min >= 0 && y.min < 31;
    if (IS_NAMED(op, "arith.addi"))
        return range_sum(x, y);
    if (IS_NAMED(op, "arith.subi"))
        return range_difference(x, y);
    if (IS_NAMED(op, "arith.muli", HVX_WIDENING_MULTIPLY))
        return range_product(x, y);
    if (IS_NAMED(op, "arith.minsi"))
        return range_min(x, y);
    if (IS_NAMED(op, "arith.maxsi"))
        return range_max(x, y);
    if (IS_NAMED(op, "arith.andi") && (x.min >= 0 || y.min >= 0))
        return range_and(x, y);
    if (is_shift && IS_NAMED(op, "arith.shli"))
        return range_product(x, (struct range){1LL << y.min, 1LL << y.min});
    if (is_shift && (IS_NAMED(op, "arith.shrsi") || (IS_NAMED(op, "arith.shrui") && x.min >= 0)))
        return (struct range){x.min >> y.min, x.max >> y.min};
    if (x.min >= 0 && y.min > 0 && IS_NAMED(op, "arith.divsi", "arith.divui"))
        return (struct range){0, x.max / y.min};
    if (y.min > 0 && (IS_NAMED(op, "arith.remui") || (IS_NAMED(op, "arith.remsi") && x.min >= 0)))
        return (struct range){0, y.max - 1};
    return signed_range(64);
}

struct range range_as_unsigned(struct range range, MlirValue value)
{
    return range.min >= 0 ? range : unsigned_range(type_bits(element_type(value)));
}

static struct range search_bound(MlirValue value, int *budget);

static struct range unwrapped_range(MlirOperation op, int *budget)
{
    if (ir_is(op, HVX_IOTA))
        return (struct range){0, lane_count(ir_result(op, 0)) - 1};
    if (ir_is(op, "arith.select")) {
        struct range x = search_bound(ir_operand(op, 1), budget);
        struct range y = search_bound(ir_operand(op, 2), budget);
        return range_hull(x, y);
    }
    if (IS_ANY(op, "arith.extsi", "arith.trunci", "vector.broadcast"))
        return search_bound(ir_operand(op, 0), budget);
    if (ir_is(op, "arith.extui"))
        return range_as_unsigned(search_bound(ir_operand(op, 0), budget), ir_operand(op, 0));
    if (operand_count(op) != 2 || result_count(op) != 1 ||
        !(g_str_has_prefix(op_name(op), "arith.") || ir_is(op, HVX_WIDENING_MULTIPLY)) ||
        type_is_float(element_type(ir_operand(op, 0))))
        return signed_range(64);
    struct range x = search_bound(ir_operand(op, 0), budget);
    struct range y = search_bound(ir_operand(op, 1), budget);
    if (!range_within(x, signed_range(32)) || !range_within(y, signed_range(32)))
        return signed_range(64);
    return lane_binary_range(op_name(op), x, y);
}

static struct range search_bound(MlirValue value, int *budget)
{
    struct range all = signed_range(type_bits(element_type(value)));
    MlirOperation op = ir_definition(value);
    int64_t number;
    if (constant_integer(value, &number))
        return (struct range){number, number};
    if (!op.ptr || (*budget)-- <= 0)
        return all;
    struct range range = unwrapped_range(op, budget);
    return range_within(range, all) ? range : all;
}

struct range lane_range(MlirValue value)
{
    int budget = BUDGET;
    return search_bound(value, &budget);
}
