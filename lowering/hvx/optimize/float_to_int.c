/* Floats that hold small integers, and end in a cast or a comparison, are computed as integers. */
#include "lowering/hvx/hvx.h"
#include "lowering/hvx/lane_ranges.h"

#include <math.h>

#define SEARCH_DEPTH 6
#define EXACT_LIMIT (1 << 24)

/* A rounded float is known up to ROUNDED_LIMIT. Past that only its sign is, and that it is large:
 * which is enough if nothing but small constants meets it before it is clamped. */
#define ROUNDED_LIMIT (1 << 19)
#define SMALL_LIMIT (1 << 16)
#define FAR (1LL << 29)

/* 1.5 * 2^21. A qfloat sum has two bits below its units, and never rounds across a unit. */
#define MAGIC 0x4a400000U
/* 1.5 * 2^23. An IEEE sum has no bit below its units. */
#define IEEE_MAGIC 0x4b400000U

/* Below these magnitudes, a float rounds as a fixed-point word with so many bits of fraction. */
enum { BYTE_LIMIT = 128, BYTE_POINT = 24, STICKY_LIMIT = 2047, STICKY_POINT = 14 };

struct integer_valued {
    bool is_known;
    struct range range; /* an end at FAR or -FAR is open */
};

static const struct integer_valued unknown = {false, {0, 0}};

static bool is_within(struct integer_valued x, int64_t limit)
{
    return x.is_known && range_within(x.range, (struct range){-limit, limit});
}

static struct integer_valued closed(struct range range)
{
    struct integer_valued x = {true, range};
    return is_within(x, EXACT_LIMIT) ? x : unknown;
}

static const char *integer_name(MlirOperation op)
{
    static const char *const names[][2] = {
        {"arith.addf", "arith.addi"},      {"arith.subf", "arith.subi"},
        {"arith.mulf", "arith.muli"},      {"arith.maximumf", "arith.maxsi"},
        {"arith.minimumf", "arith.minsi"}, {"arith.maxnumf", "arith.maxsi"},
        {"arith.minnumf", "arith.minsi"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(names); i++)
        if (ir_is(op, names[i][0]))
            return names[i][1];
    return NULL;
}

static struct integer_valued binary_range(MlirOperation op, struct integer_valued x,
                                          struct integer_valued y)
{
    if (!x.is_known || !y.is_known)
        return unknown;
    struct range range = lane_binary_range(integer_name(op), x.range, y.range);
    if (is_within(x, EXACT_LIMIT) && is_within(y, EXACT_LIMIT))
        return closed(range);
    if (!is_within(y, SMALL_LIMIT) || IS_ANY(op, "arith.mulf", "arith.maxnumf", "arith.minnumf"))
        return unknown;
    range.min = range.min < -EXACT_LIMIT ? -FAR : range.min;
    range.max = range.max > EXACT_LIMIT ? FAR : range.max;
    return (struct integer_valued){true, range};
}

/* A rounded float may be NaN, for which a cast gives any value but a comparison does not. */
static struct integer_valued integer_range(MlirValue x, bool may_round, int depth)
{
    MlirOperation op = ir_definition(x);
    float number;
    if (constant_float(x, &number))
        return fabsf(number) <= EXACT_LIMIT && number == truncf(number)
                   ? closed((struct range){(int64_t)number, (int64_t)number})
                   : unknown;
    if (depth == 0)
        return unknown;
    if (IS_ANY(op, "arith.sitofp", "arith.uitofp")) {
        struct range range = lane_range(ir_operand(op, 0));
        return closed(ir_is(op, "arith.sitofp") ? range
                                                : range_as_unsigned(range, ir_operand(op, 0)));
    }
    if (is_rounding(op))
        return (struct integer_valued){may_round, {-FAR, FAR}};
    if (!integer_name(op))
        return unknown;
    return binary_range(op, integer_range(ir_operand(op, 0), may_round, depth - 1),
                        integer_range(ir_operand(op, 1), may_round, depth - 1));
}

/* x * 2^point. Where that is far past a word's range, it need only stay so. */
static MlirValue scaled(const struct builder *b, MlirValue x, int point)
{
    MlirOperation product = defined_by(x, "arith.mulf");
    float factor;
    if (product.ptr && has_one_use(x) && constant_float(ir_operand(product, 1), &factor) &&
        isnormal(factor) && fabsf(factor) < 0x1p20F) {
        x = ir_binary_with(b, "arith.mulf", ir_operand(product, 0),
                           float_bits(ldexpf(factor, point)));
        set_flag(ir_definition(x), "exact");
        set_flag(ir_definition(x), "is_truncated");
        return as_bits(b, x);
    }
    for (int i = 0; i < 2; i++)
        x = each_instruction(b, i ? "vmax.sf" : "vmin.sf", mlirValueGetType(x),
                             VALUES(x, constant_like(b, x, float_bits(i ? -0x1p32F : 0x1p32F))));
    return ir_binary_with(b, "arith.addi", as_bits(b, x), (uint64_t)point << 23);
}

/* To nearest even. With the shorter fraction, the float's ten low bits are first folded into the
 * next, so that only a true tie looks like one. */
static MlirValue round_in_fixed_point(const struct builder *b, MlirValue x, int64_t limit)
{
    int point = limit <= BYTE_LIMIT ? BYTE_POINT : STICKY_POINT;
    MlirValue bits = scaled(b, x, point);
    if (point == STICKY_POINT) {
        MlirValue carry =
            ir_binary_with(b, "arith.addi", ir_binary_with(b, "arith.andi", bits, 1023), 1023);
        bits = ir_binary_with(b, "arith.andi", ir_binary(b, "arith.ori", bits, carry), ~1023U);
    }
    MlirValue fixed = ir_cast(b, "arith.fptosi", as_float(b, bits), TYPE_I32);
    MlirValue is_odd =
        ir_binary_with(b, "arith.minsi", ir_binary_with(b, "arith.andi", fixed, 1 << point), 1);
    MlirValue nudge = ir_binary_with(b, "arith.addi", is_odd, (1 << (point - 1)) - 1);
    fixed = each_instruction(b, "vaddwsat", mlirValueGetType(fixed), VALUES(fixed, nudge));
    return ir_binary_with(b, "arith.shrsi", fixed, point);
}

/* To nearest even, where sums round so. A product that overflows saturates all the same. */
static MlirValue round_by_adding(const struct builder *b, MlirValue x)
{
    MlirOperation product = defined_by(x, "arith.mulf");
    if (product.ptr && has_one_use(x))
        x = no_fixup(b, "arith.mulf", ir_operand(product, 0), ir_operand(product, 1));
    MlirValue bits = as_bits(b, no_fixup(b, "arith.addf", x, constant_like(b, x, IEEE_MAGIC)));
    return ir_binary_with(b, "arith.subi", ir_binary_with(b, "arith.maxsi", bits, 0), IEEE_MAGIC);
}

/* Only results from -limit to below `limit` need be right; the others saturate. */
static MlirValue round_to_integer(struct compilation *compilation, const struct builder *b,
                                  MlirOperation op, int64_t limit)
{
    MlirValue x = ir_operand(op, 0);
    MlirOperation source = ir_definition(x);
    if (has_extended_qfloat(compilation) && ir_is(op, "math.roundeven"))
        return round_by_adding(b, x);
    bool is_computed = IS_ANY(source, "arith.addf", "arith.subf", "arith.mulf") &&
                       is_approximate(source) && has_legacy_qfloat(&compilation->options);
    if (!is_computed && ir_is(op, "math.roundeven") && limit <= STICKY_LIMIT &&
        has_qfloat(compilation))
        return round_in_fixed_point(b, x, limit);
    if (!is_computed || !IS_ANY(op, "math.floor", "math.round", "math.roundeven")) {
        MlirValue integer = ir_cast(b, "arith.fptosi", ir_unary(b, op_name(op), x), TYPE_I32);
        return ir_binary_with(b, "arith.maxsi", ir_binary_with(b, "arith.minsi", integer, FAR),
                              -FAR);
    }
    MlirValue magic = constant_like(b, x, ir_is(op, "math.floor") ? MAGIC : MAGIC + 2);
    MlirValue bits = as_bits(b, no_fixup(b, "arith.addf", x, magic));
    MlirValue quarters = each_instruction(b, "vsubwsat", mlirValueGetType(bits),
                                          VALUES(bits, constant_like(b, bits, MAGIC)));
    return ir_binary_with(b, "arith.shrsi", quarters, 2);
}

/* How far constants move a rounded float on its way to `x`. */
static int64_t offset_of(MlirValue x)
{
    MlirOperation op = ir_definition(x);
    float number;
    if (!integer_name(op))
        return 0;
    if (!constant_float(ir_operand(op, 1), &number) || ir_is(op, "arith.mulf"))
        return FAR;
    bool moves = IS_ANY(op, "arith.addf", "arith.subf");
    return offset_of(ir_operand(op, 0)) + (moves ? (int64_t)fabsf(number) : 0);
}

static MlirValue as_integer(struct compilation *compilation, const struct builder *b, MlirValue x,
                            int64_t limit)
{
    MlirOperation op = ir_definition(x);
    float number;
    if (constant_float(x, &number))
        return ir_constant(b, retyped(x, TYPE_I32), (uint64_t)(int64_t)number);
    if (is_rounding(op))
        return round_to_integer(compilation, b, op, limit);
    if (!integer_name(op))
        return ir_resize(b, ir_operand(op, 0), TYPE_I32, ir_is(op, "arith.sitofp"));
    MlirValue left = as_integer(compilation, b, ir_operand(op, 0), limit);
    return ir_binary(b, integer_name(op), left,
                     as_integer(compilation, b, ir_operand(op, 1), limit));
}

static MlirValue demote_cast(struct compilation *compilation, const struct builder *b,
                             MlirOperation op)
{
    MlirValue x = ir_operand(op, 0);
    struct integer_valued integer = integer_range(x, false, SEARCH_DEPTH);
    if (!integer.is_known) {
        integer = integer_range(x, true, SEARCH_DEPTH);
        integer.is_known = is_within(integer, ROUNDED_LIMIT / 4);
    }
    if (!integer.is_known || (ir_is(op, "arith.fptoui") && integer.range.min < 0))
        return KEEP;
    int64_t limit = MAX(-integer.range.min, integer.range.max + 1) + offset_of(x);
    return ir_resize(b, as_integer(compilation, b, x, limit), element_type(ir_result(op, 0)), true);
}

static MlirValue demote_compare(struct compilation *compilation, const struct builder *b,
                                MlirOperation op)
{
    static const enum int_predicate tests[] = {I_EQ, I_SGT, I_SGE, I_SLT, I_SLE, I_NE};
    int test = (int)ir_int(op, "predicate", F_FALSE);
    test -= test >= F_UEQ ? F_UEQ : F_OEQ;
    if (test < 0 || test >= (int)G_N_ELEMENTS(tests) ||
        !integer_range(ir_operand(op, 0), false, SEARCH_DEPTH).is_known ||
        !integer_range(ir_operand(op, 1), false, SEARCH_DEPTH).is_known)
        return KEEP;
    MlirValue left = as_integer(compilation, b, ir_operand(op, 0), FAR);
    return ir_compare(b, tests[test], left, as_integer(compilation, b, ir_operand(op, 1), FAR));
}

static MlirValue demote_op(struct compilation *compilation, const struct builder *b,
                           MlirOperation op)
{
    if (!IS_ANY(op, "arith.fptosi", "arith.fptoui", "arith.cmpf") ||
        element_type(ir_operand(op, 0)) != TYPE_F32)
        return KEEP;
    return (ir_is(op, "arith.cmpf") ? demote_compare : demote_cast)(compilation, b, op);
}

void demote_floats_to_integers(struct compilation *compilation, MlirOperation function)
{
    rewrite_vectors(compilation, function, demote_op);
}
