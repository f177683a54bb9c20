#include "lowering/hvx/legalize/legalize.h"

struct words words_of(const struct builder *b, MlirValue x)
{
    MlirType type = retyped(x, TYPE_I32);
    MlirOperation joined = defined_by(x, HVX_JOIN);
    uint64_t bits;
    if (joined.ptr)
        return (struct words){ir_operand(joined, 0), ir_operand(joined, 1)};
    if (constant_bits(x, &bits))
        return (struct words){ir_constant(b, type, bits), ir_constant(b, type, bits >> 32)};
    MlirOperation op = IR_OP(b, HVX_WORDS, .operands = VALUES(x), .results = TYPES(type, type));
    return (struct words){ir_result(op, 0), ir_result(op, 1)};
}

MlirValue join_words(const struct builder *b, struct words words, enum type type)
{
    return ir_value(b, HVX_JOIN, retyped(words.low, type), VALUES(words.low, words.high));
}

/* Of an elementwise op that no rule has rewritten. */
static bool has_selector(MlirOperation op)
{
    if (IS_ANY(op, "arith.constant", "arith.select", "arith.bitcast"))
        return true;
    if (operand_count(op) == 0 || type_bits(element_type(ir_operand(op, 0))) == 64 ||
        type_bits(element_type(ir_result(op, 0))) == 64)
        return false;
    return IS_ANY(op, "arith.addf", "arith.subf", "arith.mulf", "arith.negf", "arith.extf",
                  "arith.truncf", "arith.addi", "arith.subi", "arith.muli", "arith.andi",
                  "arith.ori", "arith.xori", "arith.shli", "arith.shrsi", "arith.shrui",
                  "arith.minsi", "arith.maxsi", "arith.minui", "arith.maxui", "arith.cmpi",
                  "arith.extsi", "arith.extui", "arith.trunci", "math.absi", "math.ctlz",
                  "math.ctpop");
}

static MlirValue expand_op(struct compilation *compilation, const struct builder *b,
                           MlirOperation op)
{
    static op_rule *const integer_rules[] = {expand_long, expand_division, expand_integer, NULL};
    static op_rule *const float_rules[] = {expand_float_arithmetic, expand_float_order,
                                           expand_conversion, expand_math, NULL};
    if (!is_elementwise(op))
        return expand_memory(compilation, b, op);
    if (ir_is(op, "arith.constant"))
        return KEEP;
    if (ir_is(op, HVX_MAX_BYTES))
        return each_instruction(b, "vmaxub", result_type(op, 0),
                                VALUES(ir_operand(op, 0), ir_operand(op, 1)));
    if (ir_is(op, HVX_ROUND_PRODUCT))
        return each_call(b, "trihex_round_product_i32", result_type(op, 0),
                         operands_of(compilation, op));
    bool has_floats = type_is_float(element_type(ir_operand(op, 0))) ||
                      type_is_float(element_type(ir_result(op, 0)));
    for (op_rule *const *rule = has_floats ? float_rules : integer_rules; *rule; rule++) {
        MlirValue result = (*rule)(compilation, b, op);
        if (result.ptr)
            return result;
    }
    return has_selector(op) ? KEEP : expand_by_lanes(compilation, b, op);
}

void legalize_vectors(struct compilation *compilation, MlirOperation function)
{
    rewrite_vectors(compilation, function, expand_op);
}
