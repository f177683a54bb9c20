/* Does integer arithmetic in the narrowest lanes that give the same result, since half the width is
 * half the instructions, and turns a clamp before a truncation into a saturating pack. */
#include "lowering/hvx/hvx.h"
#include "lowering/hvx/lane_ranges.h"

static enum type half_of(enum type type)
{
    return type_integer(type_bits(type) / 2);
}

static MlirValue cut_to(const struct builder *b, MlirValue x, enum type type)
{
    uint64_t bits;
    MlirValue scalar = uniform_scalar(x);
    if (constant_bits(x, &bits))
        return ir_constant(b, retyped(x, type), bits);
    if (scalar.ptr)
        return ir_broadcast(b, ir_resize(b, scalar, type, true), lane_count(x));
    return ir_resize(b, x, type, true);
}

/* Whether the low bits of the result depend only on the low bits of the operands. */
static bool wraps_alike(MlirOperation op, enum type type)
{
    return IS_ANY(op, "arith.addi", "arith.subi", "arith.andi", "arith.ori", "arith.xori") ||
           (ir_is(op, "arith.muli") && type != TYPE_I8);
}

static bool truncates_for_free(MlirValue x, enum type type, int depth)
{
    MlirOperation op = ir_definition(x);
    if (IS_ANY(op, "arith.constant", "vector.broadcast"))
        return true;
    if (IS_ANY(op, "arith.extsi", "arith.extui"))
        return type_bits(element_type(ir_operand(op, 0))) <= type_bits(type);
    return depth > 0 && wraps_alike(op, type) && has_one_use(x) &&
           truncates_for_free(ir_operand(op, 0), type, depth - 1) &&
           truncates_for_free(ir_operand(op, 1), type, depth - 1);
}

static MlirValue saturate(const struct builder *b, MlirValue x, enum type type, bool is_unsigned)
{
    MlirOperation shifted = defined_by(x, "arith.shrsi");
    int64_t shift = 0;
    if (shifted.ptr && constant_integer(ir_operand(shifted, 1), &shift) && shift >= 0 &&
        shift < type_bits(type))
        x = ir_operand(shifted, 0);
    else
        shift = 0;
    return ir_result(
        IR_OP(b, HVX_SATURATE, .operands = VALUES(x), .results = TYPES(retyped(x, type)),
              .attributes = ATTRIBUTES({"shift", ir_int_attribute(b, TYPE_I32, shift)},
                                       {"unsigned", ir_flag_attribute(b, is_unsigned)})),
        0);
}

/* Strips a lower and an upper limit from `*x`. */
static struct range strip_clamp(MlirValue *x)
{
    struct range limits = signed_range(type_bits(element_type(*x)));
    for (int i = 0; i < 2; i++) {
        MlirOperation op = ir_definition(*x);
        int64_t limit;
        if (!IS_ANY(op, "arith.minsi", "arith.maxsi") ||
            !constant_integer(ir_operand(op, 1), &limit) ||
            !range_within((struct range){limit, limit}, limits))
            break;
        *(ir_is(op, "arith.minsi") ? &limits.max : &limits.min) = limit;
        *x = ir_operand(op, 0);
    }
    return limits;
}

static MlirValue truncate_clamp(const struct builder *b, MlirValue clamped, enum type type)
{
    MlirValue x = clamped;
    struct range limits = strip_clamp(&x);
    struct range range = lane_range(clamped);
    bool is_unsigned = !range_within(range, signed_range(type_bits(type)));
    struct range all = (is_unsigned ? unsigned_range : signed_range)(type_bits(type));
    if (x.ptr == clamped.ptr || !range_within(range, all) || type == TYPE_I32)
        return KEEP;
    x = range_within(lane_range(x), all) ? cut_to(b, x, type) : saturate(b, x, type, is_unsigned);
    if (limits.min > all.min)
        x = ir_binary_with(b, is_unsigned ? "arith.maxui" : "arith.maxsi", x, limits.min);
    if (limits.max < all.max)
        x = ir_binary_with(b, is_unsigned ? "arith.minui" : "arith.minsi", x, limits.max);
    return x;
}

static MlirValue narrow_truncation(const struct builder *b, MlirValue x, enum type type)
{
    MlirOperation op = ir_definition(x);
    enum type half = half_of(element_type(x));
    if (IS_ANY(op, "arith.extsi", "arith.extui"))
        return ir_resize(b, ir_operand(op, 0), type, ir_is(op, "arith.extsi"));
    if (IS_ANY(op, "vector.broadcast") ||
        (ir_is(op, "arith.constant") && constant_bits(x, &(uint64_t){0})))
        return cut_to(b, x, type);
    if (type != half)
        return cut_to(b, cut_to(b, x, half), type);
    if (wraps_alike(op, type) && has_one_use(x) &&
        (truncates_for_free(ir_operand(op, 0), type, 4) ||
         truncates_for_free(ir_operand(op, 1), type, 4)))
        return ir_binary(b, op_name(op), cut_to(b, ir_operand(op, 0), type),
                         cut_to(b, ir_operand(op, 1), type));
    if (ir_is(op, "arith.shrsi") && type != TYPE_I32 &&
        range_within(lane_range(x), signed_range(type_bits(type))))
        return saturate(b, x, type, false);
    return truncate_clamp(b, x, type);
}

static bool operands_fit(MlirOperation op, struct range range)
{
    return range_within(lane_range(ir_operand(op, 0)), range) &&
           range_within(lane_range(ir_operand(op, 1)), range);
}

static bool operands_truncate_for_free(MlirOperation op, enum type type)
{
    return truncates_for_free(ir_operand(op, 0), type, 4) &&
           truncates_for_free(ir_operand(op, 1), type, 4);
}

static MlirValue narrow_multiply(const struct builder *b, MlirOperation op)
{
    if (!operands_truncate_for_free(op, TYPE_I16) || !operands_fit(op, signed_range(16)))
        return KEEP;
    return ir_value(
        b, HVX_WIDENING_MULTIPLY, result_type(op, 0),
        VALUES(cut_to(b, ir_operand(op, 0), TYPE_I16), cut_to(b, ir_operand(op, 1), TYPE_I16)));
}

/* An i64 op on operands within i32, whose result is too. */
static MlirValue narrow_long(const struct builder *b, MlirOperation op)
{
    bool is_unsigned = IS_ANY(op, "arith.divui", "arith.remui");
    bool cannot_grow =
        is_unsigned || IS_ANY(op, "arith.divsi", "arith.remsi", "arith.minsi", "arith.maxsi");
    if (!cannot_grow && !(IS_ANY(op, "arith.addi", "arith.subi", "arith.muli") &&
                          range_within(lane_range(ir_result(op, 0)), signed_range(32))))
        return KEEP;
    if (!operands_fit(op, (struct range){is_unsigned ? 0 : INT32_MIN, INT32_MAX}))
        return KEEP;
    if (ir_is(op, "arith.divsi") && lane_range(ir_operand(op, 0)).min == INT32_MIN &&
        lane_range(ir_operand(op, 1)).min < 0)
        return KEEP;
    MlirValue result = ir_binary(b, op_name(op), cut_to(b, ir_operand(op, 0), TYPE_I32),
                                 cut_to(b, ir_operand(op, 1), TYPE_I32));
    return ir_resize(b, result, TYPE_I64, true);
}

/* Sign extension keeps both the signed and the unsigned order. */
static MlirValue narrow_comparison(const struct builder *b, MlirOperation op)
{
    enum type type = element_type(ir_operand(op, 0));
    if (type_bits(type) <= 8)
        return KEEP;
    enum type half = half_of(type);
    if ((type != TYPE_I64 && !operands_truncate_for_free(op, half)) ||
        !operands_fit(op, signed_range(type_bits(half))))
        return KEEP;
    return ir_compare(b, (enum int_predicate)ir_int(op, "predicate", I_EQ),
                      cut_to(b, ir_operand(op, 0), half), cut_to(b, ir_operand(op, 1), half));
}

static MlirValue narrow_op(struct compilation *compilation, const struct builder *b,
                           MlirOperation op)
{
    if (!g_str_has_prefix(op_name(op), "arith."))
        return KEEP;
    enum type type = element_type(ir_result(op, 0));
    if (IS_ANY(op, "arith.addi", "arith.muli", "arith.andi", "arith.xori", "arith.minsi",
               "arith.maxsi"))
        put_constant_last(op);
    if (ir_is(op, "arith.trunci") && type != TYPE_I1)
        return narrow_truncation(b, ir_operand(op, 0), type);
    if (ir_is(op, "arith.cmpi"))
        return narrow_comparison(b, op);
    if (type == TYPE_I64)
        return narrow_long(b, op);
    return type == TYPE_I32 && ir_is(op, "arith.muli") ? narrow_multiply(b, op) : KEEP;
}

void narrow_integers(struct compilation *compilation, MlirOperation function)
{
    group_byte_products(compilation, function);
    rewrite_vectors(compilation, function, narrow_op);
}
