/* Casts to and from the floats narrower than f32, as integer steps on scalars and vectors alike.
 *
 * As in Triton, a number too large for an 8-bit float becomes its largest finite value. So does
 * infinity, except that it becomes NaN in the FNUZ types, and stays in f8E5M2 toward zero. */
#include "lowering/hvx/hvx.h"

struct float_format {
    int fraction_bits, bias;
    uint32_t largest;  /* finite */
    uint32_t infinity; /* 0 if there is none */
    uint32_t nan;      /* the sign bit alone in a format that has no -0 */
};

static const struct float_format formats[] = {
    [TYPE_F8E4M3FN] = {3, 7, 0x7e, 0, 0x7f},        [TYPE_F8E4M3FNUZ] = {3, 8, 0x7f, 0, 0x80},
    [TYPE_F8E4M3B11FNUZ] = {3, 11, 0x7f, 0, 0x80},  [TYPE_F8E5M2] = {2, 15, 0x7b, 0x7c, 0x7e},
    [TYPE_F8E5M2FNUZ] = {2, 16, 0x7f, 0, 0x80},     [TYPE_F16] = {10, 15, 0x7bff, 0x7c00, 0x7e00},
    [TYPE_BF16] = {7, 127, 0x7f7f, 0x7f80, 0x7fc0},
};

static uint32_t sign_bit(enum type type)
{
    return 1U << (type_bits(type) - 1);
}

static MlirValue widen_magnitude(const struct builder *b, const struct float_format *format,
                                 MlirValue magnitude)
{
    /* A subnormal is shifted until its leading bit stands where a normal's hidden bit would. */
    MlirValue zeros = ir_unary(b, "math.ctlz", magnitude);
    MlirValue shift = ir_binary_with(b, "arith.subi", zeros, 31 - format->fraction_bits);
    shift = ir_binary_with(b, "arith.maxsi", shift, 0);
    MlirValue placed = ir_binary_with(b, "arith.shli", magnitude, 23 - format->fraction_bits);
    MlirValue normal = ir_binary(b, "arith.shli", placed, shift);
    MlirValue rebias =
        ir_binary(b, "arith.subi", constant_like(b, shift, 127 - format->bias), shift);
    MlirValue wide =
        ir_binary(b, "arith.addi", normal, ir_binary_with(b, "arith.shli", rebias, 23));
    wide = ir_select(b, ir_compare_with(b, I_EQ, magnitude, 0), magnitude, wide);
    return ir_select(b, ir_compare_with(b, I_UGT, magnitude, format->largest),
                     ir_binary_with(b, "arith.ori", placed, F32_INFINITY), wide);
}

static MlirValue widen(const struct builder *b, MlirValue x)
{
    enum type type = element_type(x);
    const struct float_format *format = &formats[type];
    MlirValue bits = ir_resize(b, as_bits(b, x), TYPE_I32, false);
    MlirValue wide = ir_binary_with(b, "arith.shli", bits, 32 - type_bits(type));
    if (type != TYPE_BF16) {
        MlirValue magnitude = ir_binary_with(b, "arith.andi", bits, sign_bit(type) - 1);
        wide = ir_binary(b, "arith.ori", ir_binary_with(b, "arith.andi", wide, F32_SIGN),
                         widen_magnitude(b, format, magnitude));
    }
    if (format->nan == sign_bit(type))
        wide = ir_select(b, ir_compare_with(b, I_EQ, bits, format->nan),
                         constant_like(b, wide, 0x7fc00000), wide);
    return ir_cast(b, "arith.bitcast", wide, TYPE_F32);
}

/* x >> shift, to nearest even; `below_half` is 2^(shift - 1) - 1. */
static MlirValue shift_to_even(const struct builder *b, MlirValue x, MlirValue shift,
                               MlirValue below_half)
{
    MlirValue odd = ir_binary_with(b, "arith.andi", ir_binary(b, "arith.shrui", x, shift), 1);
    MlirValue nudged = ir_binary(b, "arith.addi", ir_binary(b, "arith.addi", x, below_half), odd);
    return ir_binary(b, "arith.shrui", nudged, shift);
}

/* With no upper limit on the exponent. */
static MlirValue narrow_magnitude(const struct builder *b, const struct float_format *format,
                                  MlirValue magnitude, bool toward_zero)
{
    int least_normal = 128 - format->bias;
    MlirValue field = ir_binary_with(b, "arith.shrui", magnitude, 23);
    field = ir_binary_with(b, "arith.minsi", field, least_normal);
    MlirValue rebias =
        ir_binary_with(b, "arith.shli", ir_binary_with(b, "arith.subi", field, 1), 23);
    MlirValue scaled = ir_binary(b, "arith.subi", magnitude, rebias);
    MlirValue max = constant_like(b, field, least_normal + 23 - format->fraction_bits);
    MlirValue shift = ir_binary_with(b, "arith.minsi", ir_binary(b, "arith.subi", max, field), 31);
    if (toward_zero)
        return ir_binary(b, "arith.shrui", scaled, shift);
    MlirValue ones = ir_binary(b, "arith.shli", constant_like(b, shift, UINT32_MAX), shift);
    MlirValue fraction = ir_binary_with(b, "arith.xori", ones, UINT32_MAX);
    return shift_to_even(b, scaled, shift, ir_binary_with(b, "arith.shrui", fraction, 1));
}

static MlirValue narrow_to_bf16(const struct builder *b, MlirValue bits, MlirValue is_nan,
                                bool toward_zero)
{
    MlirValue shift = constant_like(b, bits, 16);
    MlirValue high = toward_zero ? ir_binary(b, "arith.shrui", bits, shift)
                                 : shift_to_even(b, bits, shift, constant_like(b, bits, 0x7fff));
    return ir_select(b, is_nan, constant_like(b, bits, formats[TYPE_BF16].nan), high);
}

static MlirValue narrow_bits(const struct builder *b, MlirValue bits, enum type type,
                             bool toward_zero)
{
    const struct float_format *format = &formats[type];
    MlirValue magnitude = ir_binary_with(b, "arith.andi", bits, F32_MAGNITUDE);
    MlirValue is_nan = ir_compare_with(b, I_UGT, magnitude, F32_INFINITY);
    if (type == TYPE_BF16)
        return narrow_to_bf16(b, bits, is_nan, toward_zero);
    if (format->nan == sign_bit(type))
        is_nan = ir_compare_with(b, I_UGE, magnitude, F32_INFINITY);
    bool overflows = type == TYPE_F16 && !toward_zero;
    MlirValue small = narrow_magnitude(b, format, magnitude, toward_zero);
    small = ir_binary_with(b, "arith.minsi", small, overflows ? format->infinity : format->largest);
    if (format->infinity && toward_zero)
        small = ir_select(b, ir_compare_with(b, I_EQ, magnitude, F32_INFINITY),
                          constant_like(b, small, format->infinity), small);
    MlirValue sign = ir_binary_with(b, "arith.shrui", bits, 32 - type_bits(type));
    MlirValue result =
        ir_binary(b, "arith.ori", small, ir_binary_with(b, "arith.andi", sign, sign_bit(type)));
    if (format->nan == sign_bit(type))
        result = ir_select(b, ir_compare_with(b, I_EQ, small, 0), small, result);
    return ir_select(b, is_nan, constant_like(b, result, format->nan), result);
}

static MlirValue narrow(const struct builder *b, MlirValue x, enum type type, bool toward_zero)
{
    MlirValue bits = narrow_bits(b, as_bits(b, x), type, toward_zero);
    return ir_cast(b, "arith.bitcast", ir_resize(b, bits, type_integer(type_bits(type)), false),
                   type);
}

/* An f64 as an f32, toward zero. With `to_odd` an inexact result is made odd, so that narrowing it
 * further rounds as if in one step. */
static MlirValue chop_f64(const struct builder *b, MlirValue x, bool to_odd)
{
    MlirValue nearest = ir_cast(b, "arith.truncf", x, TYPE_F32);
    MlirValue back = ir_cast(b, "arith.extf", nearest, TYPE_F64);
    MlirValue grew =
        ir_compare_floats(b, F_OGT, ir_unary(b, "math.absf", back), ir_unary(b, "math.absf", x));
    MlirValue bits =
        ir_binary(b, "arith.subi", as_bits(b, nearest), ir_resize(b, grew, TYPE_I32, false));
    if (to_odd) {
        MlirValue inexact = ir_compare_floats(b, F_ONE, back, x);
        bits = ir_binary(b, "arith.ori", bits, ir_resize(b, inexact, TYPE_I32, false));
    }
    return ir_cast(b, "arith.bitcast", bits, TYPE_F32);
}

/* Where `x` needs more than `precision` bits, folds its lowest bits into one that is kept. */
static MlirValue integer_to_odd(const struct builder *b, MlirValue x, int precision, bool is_signed)
{
    uint64_t dropped = (1ULL << (type_bits(element_type(x)) - precision)) - 1;
    MlirValue carry =
        ir_binary_with(b, "arith.addi", ir_binary_with(b, "arith.andi", x, dropped), dropped);
    MlirValue odd = ir_binary_with(b, "arith.andi", ir_binary(b, "arith.ori", x, carry), ~dropped);
    MlirValue size = is_signed ? ir_unary(b, "math.absi", x) : x;
    return ir_select(b, ir_compare_with(b, I_UGT, size, 1ULL << precision), odd, x);
}

/* An integer as an f32 that narrows to `type` as the integer itself would. */
static MlirValue integer_to_f32(const struct builder *b, MlirValue x, enum type type,
                                bool is_signed)
{
    const char *name = is_signed ? "arith.sitofp" : "arith.uitofp";
    int bits = type_bits(element_type(x));
    if (type != TYPE_BF16 || bits < 32) /* then whatever f32 would round overflows */
        return ir_cast(b, name, x, TYPE_F32);
    if (bits == 32)
        return ir_cast(b, name, integer_to_odd(b, x, 24, is_signed), TYPE_F32);
    return chop_f64(b, ir_cast(b, name, integer_to_odd(b, x, 53, is_signed), TYPE_F64), true);
}

static bool rounds_toward_zero(MlirOperation op)
{
    enum { TOWARD_ZERO = 3 };
    return ir_int(op, "roundingmode", 0) == TOWARD_ZERO;
}

struct cast_site {
    const struct builder *b;
    bool is_vector, has_qfloat, toward_zero;
};

/* Whether selection casts between `type` and f32 itself, which it does to nearest. */
static bool is_selected(const struct cast_site *c, enum type type)
{
    return c->is_vector && (type == TYPE_BF16 || (type == TYPE_F16 && c->has_qfloat));
}

static MlirValue to_f32(const struct cast_site *c, MlirValue x)
{
    if (is_selected(c, element_type(x)))
        return ir_cast(c->b, "arith.extf", x, TYPE_F32);
    return is_narrow_float(element_type(x)) ? widen(c->b, x) : x;
}

static MlirValue from_f32(const struct cast_site *c, MlirValue x, enum type type)
{
    if (is_selected(c, type) && !c->toward_zero)
        return ir_cast(c->b, "arith.truncf", x, type);
    return is_narrow_float(type) ? narrow(c->b, x, type, c->toward_zero)
                                 : ir_cast(c->b, "arith.extf", x, type);
}

/* What the cast `op` gives for `x`. */
static MlirValue convert(const struct cast_site *c, MlirOperation op, MlirValue x)
{
    enum type from = element_type(x);
    enum type to = element_type(ir_result(op, 0));
    if (IS_ANY(op, "arith.fptosi", "arith.fptoui"))
        return ir_cast(c->b, op_name(op), to_f32(c, x), to);
    if (!type_is_float(from))
        return from_f32(c, integer_to_f32(c->b, x, to, ir_is(op, "arith.sitofp")), to);
    return from_f32(c, from == TYPE_F64 ? chop_f64(c->b, x, is_narrow_float(to)) : to_f32(c, x),
                    to);
}

/* A large kernel calls one function for each kind of cast. In line, a cast takes up to 30 ops, and
 * 100,000 of them would exhaust memory. Narrow floats are passed as their bits. */
static MlirValue call_cast(struct compilation *compilation, struct cast_site site, MlirOperation op)
{
    const struct builder *b = site.b;
    MlirValue x = ir_operand(op, 0);
    enum type from = element_type(x), to = element_type(ir_result(op, 0));
    MlirType result = ir_scalar_type(b, type_integer(type_bits(to)));
    g_autofree char *name =
        g_strdup_printf("trihex.%s.%d.%d.%d", op_name(op), from, to, site.toward_zero);
    MlirValue bits = ir_cast(b, "arith.bitcast", x, type_integer(type_bits(from)));
    if (!is_declared(compilation->module, ir_text_attribute(b, name))) {
        MlirBlock body = ir_block(b, TYPES(mlirValueGetType(bits)));
        struct builder inside = ir_inside(b, body);
        site.b = &inside;
        x = ir_cast(&inside, "arith.bitcast", mlirBlockGetArgument(body, 0), from);
        MlirValue y =
            ir_cast(&inside, "arith.bitcast", convert(&site, op, x), type_integer(type_bits(to)));
        IR_OP(&inside, "func.return", .operands = VALUES(y));
        declare_function(compilation, b, name, result, VALUES(bits), body);
    }
    return ir_cast(b, "arith.bitcast", call_function(compilation, b, name, result, VALUES(bits)),
                   to);
}

static void expand_cast(struct compilation *compilation, MlirOperation op)
{
    if (!IS_ANY(op, "arith.extf", "arith.truncf", "arith.sitofp", "arith.uitofp", "arith.fptosi",
                "arith.fptoui"))
        return;
    struct builder b = ir_before(op);
    struct cast_site conversion = {&b, has_vectors(op), has_qfloat(compilation),
                                   rounds_toward_zero(op)};
    enum type from = element_type(ir_operand(op, 0));
    enum type to = element_type(ir_result(op, 0));
    bool is_native = (!is_narrow_float(from) && !is_narrow_float(to)) ||
                     (to == TYPE_F32 && is_selected(&conversion, from)) ||
                     (from == TYPE_F32 && is_selected(&conversion, to));
    if (is_native && !conversion.toward_zero)
        return;
    ir_replace(op, VALUES(compilation->options.is_large && !conversion.is_vector
                              ? call_cast(compilation, conversion, op)
                              : convert(&conversion, op, ir_operand(op, 0))));
}

void expand_casts(struct compilation *compilation, MlirOperation function)
{
    visit_ops(compilation, function, expand_cast);
}
