/* Masks, and the integer ops that HVX lacks at some width. */
#include "lowering/hvx/legalize/legalize.h"

static MlirValue all_lanes(const struct builder *b, MlirValue condition, MlirValue shape)
{
    return lane_count(condition) ? condition : ir_broadcast(b, condition, lane_count(shape));
}

static MlirValue expand_mask_op(const struct builder *b, MlirOperation op)
{
    MlirValue x = ir_operand(op, 0);
    if (ir_is(op, "arith.select")) {
        MlirValue condition = all_lanes(b, x, ir_result(op, 0));
        return ir_binary(b, "arith.ori", ir_binary(b, "arith.andi", ir_operand(op, 1), condition),
                         ir_binary(b, "arith.andi", ir_operand(op, 2), ir_not(b, condition)));
    }
    if (IS_ANY(op, "arith.addi", "arith.subi"))
        return ir_binary(b, "arith.xori", x, ir_operand(op, 1));
    if (IS_ANY(op, "arith.muli", "arith.minui", "arith.maxsi"))
        return ir_binary(b, "arith.andi", x, ir_operand(op, 1));
    if (IS_ANY(op, "arith.maxui", "arith.minsi"))
        return ir_binary(b, "arith.ori", x, ir_operand(op, 1));
    if (ir_is(op, "math.ctlz"))
        return ir_not(b, x);
    if (IS_ANY(op, "math.absi", "math.ctpop", "arith.shli", "arith.shrsi", "arith.shrui"))
        return x;
    return KEEP;
}

/* HVX compares only for equal and greater. */
static MlirValue expand_comparison(const struct builder *b, enum int_predicate test, MlirValue x,
                                   MlirValue y)
{
    bool is_unsigned = test >= I_ULT;
    if (element_type(x) == TYPE_I1 && test == I_EQ)
        return ir_not(b, ir_binary(b, "arith.xori", x, y));
    if (element_type(x) == TYPE_I1 && (test == I_SGT || test == I_UGT))
        return ir_binary(b, "arith.andi", is_unsigned ? x : y, ir_not(b, is_unsigned ? y : x));
    enum int_predicate greater = is_unsigned ? I_UGT : I_SGT;
    switch (test) {
    case I_NE:
        return ir_not(b, ir_compare(b, I_EQ, x, y));
    case I_SLT:
    case I_ULT:
        return ir_compare(b, greater, y, x);
    case I_SLE:
    case I_ULE:
        return ir_not(b, ir_compare(b, greater, x, y));
    case I_SGE:
    case I_UGE:
        return ir_not(b, ir_compare(b, greater, y, x));
    case I_EQ:
    case I_SGT:
    case I_UGT:
        break;
    }
    return KEEP;
}

/* Selectors double or halve the width. */
static MlirValue expand_resize(const struct builder *b, MlirOperation op)
{
    MlirValue x = ir_operand(op, 0);
    MlirValue result = ir_result(op, 0);
    bool is_signed = ir_is(op, "arith.extsi");
    int from = type_bits(element_type(x));
    int to = type_bits(element_type(result));
    if (from == 1)
        return ir_select(b, x, constant_like(b, result, is_signed ? UINT64_MAX : 1),
                         constant_like(b, result, 0));
    if (to == 1)
        return ir_compare_with(b, I_UGT, ir_binary_with(b, "arith.andi", x, 1), 0);
    if (from == 2 * to || to == 2 * from)
        return KEEP;
    return ir_resize(b, ir_resize(b, x, TYPE_I16, is_signed), element_type(result), is_signed);
}

static MlirValue in_wider_lanes(const struct builder *b, MlirOperation op, bool is_signed)
{
    MlirValue x = ir_resize(b, ir_operand(op, 0), TYPE_I16, is_signed);
    uint64_t bits;
    MlirValue y = constant_bits(ir_operand(op, 1), &bits)
                      ? constant_like(b, x, bits)
                      : ir_resize(b, ir_operand(op, 1), TYPE_I16, is_signed);
    return ir_resize(b, ir_binary(b, op_name(op), x, y), TYPE_I8, false);
}

static MlirValue expand_byte_op(const struct builder *b, MlirOperation op)
{
    if (IS_ANY(op, "arith.muli", "arith.shli", "arith.shrui", "arith.shrsi"))
        return in_wider_lanes(b, op, ir_is(op, "arith.shrsi"));
    if (!IS_ANY(op, "math.ctlz", "math.ctpop"))
        return KEEP;
    MlirValue count = ir_unary(b, op_name(op), ir_resize(b, ir_operand(op, 0), TYPE_I16, false));
    count = ir_resize(b, count, TYPE_I8, false);
    return ir_is(op, "math.ctlz") ? ir_binary_with(b, "arith.subi", count, 8) : count;
}

static MlirValue expand_word_op(const struct builder *b, MlirOperation op)
{
    MlirValue x = ir_operand(op, 0);
    if (IS_ANY(op, "arith.maxui", "arith.minui")) {
        MlirValue y = ir_operand(op, 1);
        MlirValue is_greater = ir_compare(b, I_UGT, x, y);
        return ir_is(op, "arith.maxui") ? ir_select(b, is_greater, x, y)
                                        : ir_select(b, is_greater, y, x);
    }
    if (ir_is(op, "math.ctpop")) {
        MlirValue halves = each_instruction(b, "vpopcounth", mlirValueGetType(x), VALUES(x));
        MlirValue sum =
            ir_binary(b, "arith.addi", halves, ir_binary_with(b, "arith.shrui", halves, 16));
        return ir_binary_with(b, "arith.andi", sum, 63);
    }
    if (IS_ANY(op, "arith.mului_extended", "arith.mulsi_extended")) {
        const char *name = ir_is(op, "arith.mului_extended") ? "trihex_multiply_high_u32"
                                                             : "trihex_multiply_high_i32";
        MlirValue y = ir_operand(op, 1);
        ir_replace(op, VALUES(ir_binary(b, "arith.muli", x, y),
                              each_call(b, name, mlirValueGetType(x), VALUES(x, y))));
        return REWRITTEN;
    }
    return KEEP;
}

MlirValue expand_integer(struct compilation *compilation, const struct builder *b, MlirOperation op)
{
    MlirValue x = ir_operand(op, 0);
    if (IS_ANY(op, "arith.extsi", "arith.extui", "arith.trunci"))
        return expand_resize(b, op);
    if (ir_is(op, "arith.cmpi"))
        return expand_comparison(b, (enum int_predicate)ir_int(op, "predicate", I_EQ), x,
                                 ir_operand(op, 1));
    if (ir_is(op, "math.cttz"))
        return ir_unary(
            b, "math.ctpop",
            ir_binary(b, "arith.andi", ir_not(b, x), ir_binary_with(b, "arith.subi", x, 1)));
    switch (element_type(ir_result(op, 0))) {
    case TYPE_I1:
        return expand_mask_op(b, op);
    case TYPE_I8:
        return expand_byte_op(b, op);
    case TYPE_I32:
        return expand_word_op(b, op);
    case TYPE_I16:
    case TYPE_I64:
    case TYPE_NONE:
    case TYPE_F8E4M3FN:
    case TYPE_F8E4M3FNUZ:
    case TYPE_F8E4M3B11FNUZ:
    case TYPE_F8E5M2:
    case TYPE_F8E5M2FNUZ:
    case TYPE_F16:
    case TYPE_BF16:
    case TYPE_F32:
    case TYPE_F64:
        break;
    }
    return KEEP;
}
