/* i64 lanes, as a vector of low words and one of high words. */
#include "lowering/hvx/legalize/legalize.h"

static MlirValue plus_one_where(const struct builder *b, MlirValue mask, MlirValue x, int one)
{
    return ir_select(b, mask, ir_binary_with(b, "arith.addi", x, one), x);
}

static struct words add(const struct builder *b, struct words x, struct words y)
{
    MlirValue low = ir_binary(b, "arith.addi", x.low, y.low);
    MlirValue high = ir_binary(b, "arith.addi", x.high, y.high);
    return (struct words){low, plus_one_where(b, ir_compare(b, I_UGT, x.low, low), high, 1)};
}

static struct words subtract(const struct builder *b, struct words x, struct words y)
{
    MlirValue high = ir_binary(b, "arith.subi", x.high, y.high);
    return (struct words){ir_binary(b, "arith.subi", x.low, y.low),
                          plus_one_where(b, ir_compare(b, I_UGT, y.low, x.low), high, -1)};
}

static struct words multiply(const struct builder *b, struct words x, struct words y)
{
    MlirValue carry =
        each_call(b, "trihex_multiply_high_u32", mlirValueGetType(x.low), VALUES(x.low, y.low));
    MlirValue cross = ir_binary(b, "arith.addi", ir_binary(b, "arith.muli", x.low, y.high),
                                ir_binary(b, "arith.muli", x.high, y.low));
    return (struct words){ir_binary(b, "arith.muli", x.low, y.low),
                          ir_binary(b, "arith.addi", carry, cross)};
}

/* Bits move from the word `near` into the word `far`. */
static struct words shift(const struct builder *b, MlirOperation op, struct words x,
                          MlirValue amount)
{
    const char *name = op_name(op);
    bool is_left = ir_is(op, "arith.shli");
    const char *onward = is_left ? "arith.shli" : "arith.shrui";
    const char *back = is_left ? "arith.shrui" : "arith.shli";
    MlirValue near = is_left ? x.low : x.high;
    MlirValue far = is_left ? x.high : x.low;
    uint64_t known;
    bool is_known = constant_bits(amount, &known);
    MlirValue within = is_known ? constant_like(b, amount, known & 31)
                                : ir_binary_with(b, "arith.andi", amount, 31);
    MlirValue crossing = ir_binary(b, back, ir_binary_with(b, back, near, 1),
                                   is_known ? constant_like(b, amount, ~known & 31)
                                            : ir_binary_with(b, "arith.xori", within, 31));
    MlirValue moved = ir_binary(b, name, near, within);
    MlirValue fill =
        ir_is(op, "arith.shrsi") ? ir_binary_with(b, name, near, 31) : constant_like(b, near, 0);
    far = ir_binary(b, "arith.ori", ir_binary(b, onward, far, within), crossing);
    if (is_known) {
        far = known < 32 ? far : moved;
        near = known < 32 ? moved : fill;
    } else {
        MlirValue is_long = ir_compare_with(b, I_UGT, amount, 31);
        far = ir_select(b, is_long, moved, far);
        near = ir_select(b, is_long, fill, moved);
    }
    return is_left ? (struct words){near, far} : (struct words){far, near};
}

static struct words count_bits(const struct builder *b, MlirOperation op, struct words x)
{
    MlirValue low = ir_unary(b, op_name(op), x.low);
    MlirValue high = ir_unary(b, op_name(op), x.high);
    MlirValue count = ir_binary(b, "arith.addi", low, high);
    if (ir_is(op, "math.ctlz"))
        count = ir_select(b, ir_compare_with(b, I_EQ, x.high, 0), count, high);
    return (struct words){count, constant_like(b, count, 0)};
}

static MlirValue expand_comparison(const struct builder *b, MlirOperation op)
{
    enum int_predicate test = (enum int_predicate)ir_int(op, "predicate", I_EQ);
    if (test != I_EQ && test != I_SGT && test != I_UGT)
        return KEEP;
    struct words x = words_of(b, ir_operand(op, 0));
    struct words y = words_of(b, ir_operand(op, 1));
    MlirValue lows_decide = ir_binary(b, "arith.andi", ir_compare(b, I_EQ, x.high, y.high),
                                      ir_compare(b, test == I_EQ ? I_EQ : I_UGT, x.low, y.low));
    return test == I_EQ
               ? lows_decide
               : ir_binary(b, "arith.ori", lows_decide, ir_compare(b, test, x.high, y.high));
}

static MlirValue expand_resize(const struct builder *b, MlirOperation op)
{
    MlirValue x = ir_operand(op, 0);
    if (ir_is(op, "arith.trunci"))
        return ir_resize(b, words_of(b, x).low, element_type(ir_result(op, 0)), false);
    bool is_signed = ir_is(op, "arith.extsi");
    MlirValue low = ir_resize(b, x, TYPE_I32, is_signed);
    MlirValue high =
        is_signed ? ir_binary_with(b, "arith.shrsi", low, 31) : constant_like(b, low, 0);
    return join_words(b, (struct words){low, high}, TYPE_I64);
}

static MlirValue expand_choice(const struct builder *b, MlirOperation op)
{
    MlirValue x = ir_operand(op, 0);
    if (ir_is(op, "math.absi"))
        return ir_select(b, ir_compare_with(b, I_SLT, words_of(b, x).high, 0),
                         ir_binary(b, "arith.subi", constant_like(b, x, 0), x), x);
    MlirValue y = ir_operand(op, 1);
    MlirValue is_greater =
        ir_compare(b, IS_ANY(op, "arith.minsi", "arith.maxsi") ? I_SGT : I_UGT, x, y);
    return IS_ANY(op, "arith.maxsi", "arith.maxui") ? ir_select(b, is_greater, x, y)
                                                    : ir_select(b, is_greater, y, x);
}

static struct words expand_binary(const struct builder *b, MlirOperation op)
{
    struct words x = words_of(b, ir_operand(op, 0));
    struct words y = words_of(b, ir_operand(op, 1));
    if (ir_is(op, "arith.addi"))
        return add(b, x, y);
    if (ir_is(op, "arith.subi"))
        return subtract(b, x, y);
    if (ir_is(op, "arith.muli"))
        return multiply(b, x, y);
    if (IS_ANY(op, "arith.shli", "arith.shrsi", "arith.shrui"))
        return shift(b, op, x, y.low);
    return (struct words){ir_binary(b, op_name(op), x.low, y.low),
                          ir_binary(b, op_name(op), x.high, y.high)};
}

MlirValue expand_long(struct compilation *compilation, const struct builder *b, MlirOperation op)
{
    if (element_type(ir_operand(op, 0)) != TYPE_I64 && element_type(ir_result(op, 0)) != TYPE_I64)
        return KEEP;
    if (ir_is(op, "arith.cmpi"))
        return expand_comparison(b, op);
    if (IS_ANY(op, "arith.extsi", "arith.extui", "arith.trunci"))
        return expand_resize(b, op);
    if (IS_ANY(op, "arith.minsi", "arith.maxsi", "arith.minui", "arith.maxui", "math.absi"))
        return expand_choice(b, op);
    if (IS_ANY(op, "math.ctlz", "math.ctpop"))
        return join_words(b, count_bits(b, op, words_of(b, ir_operand(op, 0))), TYPE_I64);
    if (IS_ANY(op, "arith.addi", "arith.subi", "arith.muli", "arith.andi", "arith.ori",
               "arith.xori", "arith.shli", "arith.shrsi", "arith.shrui"))
        return join_words(b, expand_binary(b, op), TYPE_I64);
    return KEEP;
}
