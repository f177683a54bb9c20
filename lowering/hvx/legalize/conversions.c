/* Casts between f32 and integers. As on the scalar unit, they saturate at 32 or 64 bits, and
 * narrower results wrap from i32. */
#include "lowering/hvx/lane_ranges.h"
#include "lowering/hvx/legalize/legalize.h"

/* Keeps the top 32 bits, with a sticky one for the rest, and scales by what was dropped. */
static MlirValue long_to_float(const struct builder *b, MlirValue x, bool is_signed)
{
    MlirValue magnitude = is_signed ? ir_unary(b, "math.absi", x) : x;
    MlirValue zeros = ir_unary(b, "math.ctlz", words_of(b, magnitude).high);
    struct words top =
        words_of(b, ir_binary(b, "arith.shli", magnitude, ir_resize(b, zeros, TYPE_I64, false)));
    MlirValue sticky = ir_resize(b, ir_compare_with(b, I_UGT, top.low, 0), TYPE_I32, false);
    MlirValue rounded =
        ir_cast(b, "arith.uitofp", ir_binary(b, "arith.ori", top.high, sticky), TYPE_F32);
    MlirValue scale = ir_binary(b, "arith.subi", constant_like(b, zeros, 32), zeros);
    MlirValue bits =
        ir_binary(b, "arith.addi", as_bits(b, rounded), ir_binary_with(b, "arith.shli", scale, 23));
    if (is_signed)
        bits = ir_binary(b, "arith.ori", bits,
                         ir_binary_with(b, "arith.andi", words_of(b, x).high, F32_SIGN));
    return as_float(b, bits);
}

static MlirValue integer_to_float(struct compilation *compilation, const struct builder *b,
                                  MlirValue x, bool is_signed)
{
    MlirType type = retyped(x, TYPE_F32);
    if (element_type(x) == TYPE_I1)
        return ir_select(b, x, ir_constant(b, type, is_signed ? F32_SIGN | F32_ONE : F32_ONE),
                         ir_constant(b, type, 0));
    struct range range = lane_range(x);
    bool fits = type_bits(element_type(x)) < 32 ||
                range_within(range, (struct range){is_signed ? INT32_MIN : 0, INT32_MAX});
    if (!fits && element_type(x) == TYPE_I64)
        return long_to_float(b, x, is_signed);
    x = ir_resize(b, x, TYPE_I32, is_signed);
    if (fits && has_conversions(compilation))
        return each_instruction(b, "vconv.sf.w", type, VALUES(x));
    if (fits && range_within(lane_range(x), signed_range(24)))
        return each_call(b, "trihex_i24_to_f32", type, VALUES(x));
    return each_call(b, fits ? "trihex_i32_to_f32" : "trihex_u32_to_f32", type, VALUES(x));
}

static MlirValue float_to_long(const struct builder *b, MlirValue x, bool is_signed)
{
    MlirValue bits = as_bits(b, x);
    MlirValue field =
        ir_binary_with(b, "arith.andi", ir_binary_with(b, "arith.shrui", bits, 23), 0xff);
    MlirValue top =
        ir_binary_with(b, "arith.ori", ir_binary_with(b, "arith.shli", bits, 8), F32_SIGN);
    MlirValue significand = join_words(b, (struct words){constant_like(b, top, 0), top}, TYPE_I64);
    MlirValue shift = ir_binary(b, "arith.subi", constant_like(b, field, 127 + 63), field);
    MlirValue integer =
        ir_binary(b, "arith.shrui", significand, ir_resize(b, shift, TYPE_I64, false));
    MlirValue zero = constant_like(b, integer, 0);
    integer = ir_select(b, ir_compare_with(b, I_SGT, shift, 63), zero, integer);
    MlirValue overflows = ir_compare_with(b, I_SLT, shift, is_signed);
    MlirValue is_negative = ir_compare_with(b, I_SLT, bits, 0);
    MlirValue positive = ir_select(
        b, overflows, constant_like(b, integer, is_signed ? INT64_MAX : UINT64_MAX), integer);
    if (!is_signed)
        return ir_select(b, is_negative, zero, positive);
    MlirValue negative = ir_select(b, overflows, constant_like(b, integer, (uint64_t)INT64_MIN),
                                   ir_binary(b, "arith.subi", zero, integer));
    return ir_select(b, is_negative, negative, positive);
}

static MlirValue float_to_integer(struct compilation *compilation, const struct builder *b,
                                  MlirValue x, enum type type, bool is_signed)
{
    MlirType words = retyped(x, TYPE_I32);
    if (type == TYPE_I64)
        return float_to_long(b, x, is_signed);
    if (type == TYPE_I32 && !is_signed)
        return each_call(b, "trihex_f32_to_u32", words, VALUES(x));
    x = has_conversions(compilation) ? each_instruction(b, "vconv.w.sf", words, VALUES(x))
                                     : each_call(b, "trihex_f32_to_i32", words, VALUES(x));
    return ir_resize(b, x, type, true);
}

MlirValue expand_conversion(struct compilation *compilation, const struct builder *b,
                            MlirOperation op)
{
    MlirValue x = ir_operand(op, 0);
    enum type type = element_type(ir_result(op, 0));
    if (IS_ANY(op, "arith.sitofp", "arith.uitofp") && type == TYPE_F32) {
        MlirValue result = integer_to_float(compilation, b, x, ir_is(op, "arith.sitofp"));
        set_flag(ir_definition(result), "never_nan");
        return result;
    }
    if (IS_ANY(op, "arith.fptosi", "arith.fptoui") && element_type(x) == TYPE_F32)
        return float_to_integer(compilation, b, x, type, ir_is(op, "arith.fptosi"));
    if (ir_is(op, "arith.truncf") && element_type(x) == TYPE_F32 && !may_be_nan(x)) {
        MlirOperation source = ir_definition(x);
        set_flag(op, source.ptr && ir_has(source, "inexact") ? "rough" : "ordered");
    }
    return KEEP;
}
