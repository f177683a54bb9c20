#include "lowering/select/ranges.h"

/* Ops looked at for one answer, which keeps the whole pass linear. */
#define BUDGET 48

struct range signed_range(int bits)
{
    int64_t most = (int64_t)((UINT64_C(1) << (bits - 1)) - 1);
    return (struct range){-most - 1, most};
}

struct range unsigned_range(int bits)
{
    return (struct range){0, (int64_t)((UINT64_C(1) << bits) - 1)};
}

bool range_within(struct range inner, struct range outer)
{
    return inner.least >= outer.least && inner.most <= outer.most;
}

static struct range product_range(struct range x, struct range y)
{
    int64_t corners[] = {x.least * y.least, x.least * y.most, x.most * y.least, x.most * y.most};
    struct range range = {corners[0], corners[0]};
    for (int i = 1; i < 4; i++)
        range = (struct range){MIN(range.least, corners[i]), MAX(range.most, corners[i])};
    return range;
}

#define IS_NAMED(name, ...) g_strv_contains((const char *const[]){__VA_ARGS__, NULL}, name)

struct range binary_range(const char *op, struct range x, struct range y)
{
    bool is_shift = y.least == y.most && y.least >= 0 && y.least < 31;
    if (IS_NAMED(op, "arith.addi"))
        return (struct range){x.least + y.least, x.most + y.most};
    if (IS_NAMED(op, "arith.subi"))
        return (struct range){x.least - y.most, x.most - y.least};
    if (IS_NAMED(op, "arith.muli", "hvx.widening_multiply"))
        return product_range(x, y);
    if (IS_NAMED(op, "arith.minsi"))
        return (struct range){MIN(x.least, y.least), MIN(x.most, y.most)};
    if (IS_NAMED(op, "arith.maxsi"))
        return (struct range){MAX(x.least, y.least), MAX(x.most, y.most)};
    if (IS_NAMED(op, "arith.andi") && (x.least >= 0 || y.least >= 0))
        return (struct range){0,
                              MIN(x.least >= 0 ? x.most : y.most, y.least >= 0 ? y.most : x.most)};
    if (is_shift && IS_NAMED(op, "arith.shli"))
        return product_range(x, (struct range){1LL << y.least, 1LL << y.least});
    if (is_shift && (IS_NAMED(op, "arith.shrsi") || (IS_NAMED(op, "arith.shrui") && x.least >= 0)))
        return (struct range){x.least >> y.least, x.most >> y.least};
    if (x.least >= 0 && y.least > 0 && IS_NAMED(op, "arith.divsi", "arith.divui"))
        return (struct range){0, x.most / y.least};
    if (y.least > 0 &&
        (IS_NAMED(op, "arith.remui") || (IS_NAMED(op, "arith.remsi") && x.least >= 0)))
        return (struct range){0, y.most - 1};
    return signed_range(64);
}

static struct range look_behind(MlirValue value, int *budget);

static struct range unwrapped_range(MlirOperation op, int *budget)
{
    if (ir_is(op, "hvx.iota"))
        return (struct range){0, lane_count(ir_result(op, 0)) - 1};
    if (ir_is(op, "arith.select")) {
        struct range x = look_behind(ir_operand(op, 1), budget);
        struct range y = look_behind(ir_operand(op, 2), budget);
        return (struct range){MIN(x.least, y.least), MAX(x.most, y.most)};
    }
    if (IS_ANY(op, "arith.extsi", "arith.trunci", "vector.broadcast"))
        return look_behind(ir_operand(op, 0), budget);
    if (ir_is(op, "arith.extui")) {
        struct range x = look_behind(ir_operand(op, 0), budget);
        return x.least >= 0 ? x : unsigned_range(type_bits(element_type(ir_operand(op, 0))));
    }
    if (mlirOperationGetNumOperands(op) != 2 || mlirOperationGetNumResults(op) != 1 ||
        !(g_str_has_prefix(ir_name(op).data, "arith.") || ir_is(op, "hvx.widening_multiply")) ||
        type_is_float(element_type(ir_operand(op, 0))))
        return signed_range(64);
    struct range x = look_behind(ir_operand(op, 0), budget);
    struct range y = look_behind(ir_operand(op, 1), budget);
    if (!range_within(x, signed_range(32)) || !range_within(y, signed_range(32)))
        return signed_range(64);
    return binary_range(ir_name(op).data, x, y);
}

static struct range look_behind(MlirValue value, int *budget)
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

struct range range_of(MlirValue value)
{
    int budget = BUDGET;
    return look_behind(value, &budget);
}
