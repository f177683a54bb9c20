/* Rewrites the ops outside the core, which canonicalize.h lists, with the ops in it. */
#include "lowering/ttir/canonicalize/build.h"
#include "lowering/ttir/canonicalize/canonicalize.h"

#include <float.h>
#include <math.h>

enum { ARITH_TO_NEAREST_EVEN = 0, ARITH_TOWARD_ZERO = 3 }; /* arith's rounding modes */

static MlirValue as_pointer(const struct builder *b, MlirValue address, MlirType type)
{
    return ir_value(b, "tt.int_to_ptr", type, VALUES(address));
}

static MlirValue as_stored(const struct builder *b, MlirValue value)
{
    return holds_pointers(value) ? ir_cast(b, "tt.ptr_to_int", value, TYPE_I64) : value;
}

static MlirValue operand_if_any(MlirOperation op, int index)
{
    return index < operand_count(op) ? ir_operand(op, index) : (MlirValue){NULL};
}

static void replace(MlirOperation op, MlirValue value)
{
    ir_replace(op, VALUES(value));
}

static void drop(G_GNUC_UNUSED const struct builder *b, MlirOperation op)
{
    mlirOperationDestroy(op);
}

static void expand_poison(const struct builder *b, MlirOperation op)
{
    MlirValue result = ir_result(op, 0);
    if (holds_pointers(result))
        replace(op,
                as_pointer(b, ir_constant(b, retyped(result, TYPE_I64), 0), result_type(op, 0)));
    else
        replace(op, constant_like(b, result, 0));
}

static void expand_load(const struct builder *b, MlirOperation op)
{
    MlirValue operands[] = {ir_operand(op, 0), operand_if_any(op, 1), operand_if_any(op, 2)};
    if (operands[2].ptr)
        operands[2] = as_stored(b, operands[2]);
    MlirValue value = tt_load(b, (struct values){operand_count(op), operands},
                              ir_int(op, "isVolatile", ir_is(op, "tt.atomic_load")));
    replace(op,
            holds_pointers(ir_result(op, 0)) ? as_pointer(b, value, result_type(op, 0)) : value);
}

static void expand_store(const struct builder *b, MlirOperation op)
{
    tt_store(b, ir_operand(op, 0), as_stored(b, ir_operand(op, 1)), operand_if_any(op, 2));
    mlirOperationDestroy(op);
}

static void expand_atomic_store(const struct builder *b, MlirOperation op)
{
    MlirValue operands[] = {ir_operand(op, 0), as_stored(b, ir_operand(op, 1)),
                            operand_if_any(op, 2)};
    IR_OP(b, "tt.atomic_rmw", .operands = {operand_count(op), operands},
          .results = TYPES(mlirValueGetType(operands[1])),
          .attributes =
              ATTRIBUTES({"atomic_rmw_op", ir_int_attribute(b, TYPE_I32, ATOMIC_EXCHANGE)}));
    mlirOperationDestroy(op);
}

static MlirValue flatten(const struct builder *b, MlirValue x)
{
    return tt_reshape(b, x, (struct tensor_shape){1, {shape_size(value_shape(x))}});
}

/* With no clock to wait on, a poll that has a timeout looks once. */
static void expand_poll(const struct builder *b, MlirOperation op)
{
    MlirValue pointers = ir_operand(op, 0);
    MlirValue expected = ir_operand(op, 1);
    if (operand_count(op) == 3) {
        replace(op, ir_compare(b, I_EQ, tt_load(b, VALUES(pointers), true), expected));
        return;
    }
    MlirBlock test = ir_block(b, (struct types){0});
    MlirBlock body = ir_block(b, (struct types){0});
    struct builder inside = ir_inside(b, test);
    MlirValue differs =
        ir_compare(&inside, I_NE, tt_load(&inside, VALUES(pointers), true), expected);
    if (value_shape(differs).rank > 0)
        differs = tt_reduce(&inside, flatten(&inside, differs), "arith.ori");
    IR_OP(&inside, "scf.condition", .operands = VALUES(differs));
    inside = ir_inside(b, body);
    IR_OP(&inside, "scf.yield", .operands = {0});
    IR_OP(b, "scf.while", .bodies = BODIES(test, body));
    replace(op, constant_like(b, ir_result(op, 0), 1));
}

static void expand_bitcast(const struct builder *b, MlirOperation op)
{
    if (!holds_pointers(ir_operand(op, 0)))
        replace(op, ir_cast(b, "arith.bitcast", ir_operand(op, 0), element_type(ir_result(op, 0))));
}

static void expand_float_cast(const struct builder *b, MlirOperation op)
{
    bool truncates = ir_int(op, "rounding", ROUND_TO_NEAREST) == ROUND_TOWARD_ZERO ||
                     ir_int(op, "roundingmode", ARITH_TO_NEAREST_EVEN) == ARITH_TOWARD_ZERO;
    replace(op, resize_float(b, ir_operand(op, 0), element_type(ir_result(op, 0)),
                             truncates ? ROUND_TOWARD_ZERO : ROUND_TO_NEAREST));
}

static void expand_clamp(const struct builder *b, MlirOperation op)
{
    bool keeps_nan = ir_int(op, "propagateNan", true); /* math.clampf always keeps it */
    MlirValue raised = ir_binary(b, keeps_nan ? "arith.maximumf" : "arith.maxnumf",
                                 ir_operand(op, 0), ir_operand(op, 1));
    replace(op, ir_binary(b, keeps_nan ? "arith.minimumf" : "arith.minnumf", raised,
                          ir_operand(op, 2)));
}

static void expand_approximate_division(const struct builder *b, MlirOperation op)
{
    replace(op, ir_binary(b, "arith.divf", ir_operand(op, 0), ir_operand(op, 1)));
}

static void expand_unsplat(const struct builder *b, MlirOperation op)
{
    replace(op, tt_reduce(b, flatten(b, ir_operand(op, 0)), NULL));
}

static void expand_histogram(const struct builder *b, MlirOperation op)
{
    MlirValue values = flatten(b, ir_operand(op, 0));
    enum type wide = element_type(values) == TYPE_I64 ? TYPE_I64 : TYPE_I32;
    values = ir_resize(b, values, wide, false);
    if (operand_count(op) == 2) {
        MlirValue mask = flatten(b, ir_operand(op, 1));
        values = ir_select(b, mask, values, constant_like(b, values, -1));
    }
    struct tensor_shape table = {2,
                                 {value_shape(values).at[0], value_shape(ir_result(op, 0)).at[0]}};
    MlirValue bins = tt_spread(b, ir_resize(b, tt_range(b, table.at[1]), wide, false), 1, table);
    MlirValue hits = ir_compare(b, I_EQ, tt_spread(b, values, 0, table), bins);
    replace(op,
            tt_reduce(b, ir_resize(b, hits, element_type(ir_result(op, 0)), false), "arith.addi"));
}

/* A type that holds every value of both. */
static enum type common_type(enum type a, enum type b)
{
    if (a == b)
        return a;
    if (!type_is_float(a))
        return type_integer(MAX(type_bits(a), type_bits(b)));
    return a == TYPE_F64 || b == TYPE_F64 ? TYPE_F64 : TYPE_F32;
}

static MlirValue resize(const struct builder *b, MlirValue x, enum type to)
{
    return type_is_float(to) ? resize_float(b, x, to, ROUND_TO_NEAREST) : ir_resize(b, x, to, true);
}

static MlirValue merge_batches(const struct builder *b, MlirValue x)
{
    struct tensor_shape shape = value_shape(x);
    if (shape.rank <= 3)
        return x;
    int64_t rows = shape.at[shape.rank - 2];
    int64_t columns = shape.at[shape.rank - 1];
    return tt_reshape(
        b, x, (struct tensor_shape){3, {shape_size(shape) / rows / columns, rows, columns}});
}

static void expand_dot(const struct builder *b, MlirOperation op)
{
    MlirValue result = ir_result(op, 0);
    enum type factor =
        common_type(element_type(ir_operand(op, 0)), element_type(ir_operand(op, 1)));
    if (type_is_float(factor) && type_bits(factor) == 8)
        factor = TYPE_F32;
    enum type sum = common_type(factor, element_type(result));
    MlirValue operands[3];
    for (int i = 0; i < 3; i++)
        operands[i] = merge_batches(b, resize(b, ir_operand(op, i), i < 2 ? factor : sum));
    MlirValue product =
        ir_value(b, "tt.dot", mlirValueGetType(operands[2]), (struct values){3, operands});
    replace(op, resize(b, tt_reshape(b, product, value_shape(result)), element_type(result)));
}

static void expand_scaled(const struct builder *b, MlirOperation op)
{
    MlirValue product = expand_scaled_dot(b, op);
    replace(op, product);
    struct builder before = ir_before(ir_definition(product));
    expand_dot(&before, ir_definition(product));
}

/* Makes a packed map take one element at a time. Triton does not say which elements share a pack,
 * so a pack may be copies of one. */
static void unpack_map(const struct builder *b, MlirOperation op)
{
    int pack = (int)ir_int(op, "pack", 1);
    MlirBlock body = ir_body(op, 0);
    for (int i = (int)mlirBlockGetNumArguments(body) - 1; i >= 0; i--) {
        if (i % pack == 0)
            continue;
        mlirValueReplaceAllUsesOfWith(mlirBlockGetArgument(body, i),
                                      mlirBlockGetArgument(body, i - i % pack));
        mlirBlockEraseArgument(body, (unsigned)i);
    }
    MlirOperation terminator = last_op(body);
    g_autofree MlirValue *kept = g_new(MlirValue, result_count(op));
    for (int i = 0; i < result_count(op); i++)
        kept[i] = ir_operand(terminator, i * pack);
    mlirOperationSetOperands(terminator, result_count(op), kept);
    set_attribute(op, "pack", ir_int_attribute(b, TYPE_I32, 1));
}

/* A truncated quotient is one short when it is inexact and the rounding goes away from zero. */
static void expand_rounded_division(const struct builder *b, MlirOperation op)
{
    MlirValue x = ir_operand(op, 0);
    MlirValue y = ir_operand(op, 1);
    bool is_signed = !ir_is(op, "arith.ceildivui");
    bool is_floor = ir_is(op, "arith.floordivsi");
    MlirValue quotient = ir_binary(b, is_signed ? "arith.divsi" : "arith.divui", x, y);
    MlirValue is_short = ir_compare(b, I_NE, ir_binary(b, "arith.muli", quotient, y), x);
    if (is_signed) {
        MlirValue signs = ir_binary(b, "arith.xori", x, y);
        MlirValue goes_away =
            ir_compare(b, is_floor ? I_SLT : I_SGE, signs, constant_like(b, x, 0));
        is_short = ir_binary(b, "arith.andi", is_short, goes_away);
    }
    replace(op, ir_binary(b, is_floor ? "arith.subi" : "arith.addi", quotient,
                          ir_resize(b, is_short, element_type(x), false)));
}

static void expand_carrying_sum(const struct builder *b, MlirOperation op)
{
    MlirValue sum = ir_binary(b, "arith.addi", ir_operand(op, 0), ir_operand(op, 1));
    MlirValue carry = ir_compare(b, I_ULT, sum, ir_operand(op, 0));
    ir_replace(op, VALUES(sum, carry));
}

static void expand_wide_product(const struct builder *b, MlirOperation op)
{
    MlirValue x = ir_operand(op, 0);
    MlirValue y = ir_operand(op, 1);
    MlirValue low = ir_binary(b, "arith.muli", x, y);
    MlirValue high = ir_is(op, "arith.mulsi_extended") ? signed_high_product(b, x, y)
                                                       : ir_binary(b, "tt.mulhiui", x, y);
    ir_replace(op, VALUES(low, high));
}

static void expand_classification(const struct builder *b, MlirOperation op)
{
    enum type type = element_type(ir_operand(op, 0));
    MlirValue x = ir_operand(op, 0);
    if (type_bits(type) == 8) /* most of these have no infinity to compare with */
        x = resize_float(b, x, TYPE_F32, ROUND_TO_NEAREST);
    if (ir_is(op, "math.isnan")) {
        replace(op, ir_compare_floats(b, F_UNE, x, x));
        return;
    }
    MlirValue size = ir_unary(b, "math.absf", x);
    MlirValue answer = ir_compare_floats(b, ir_is(op, "math.isinf") ? F_OEQ : F_OLT, size,
                                         float_like(b, x, INFINITY));
    if (ir_is(op, "math.isnormal")) {
        static const double least_normal[] = {
            [TYPE_F8E4M3FN] = 0x1p-6, [TYPE_F8E4M3FNUZ] = 0x1p-7,  [TYPE_F8E4M3B11FNUZ] = 0x1p-10,
            [TYPE_F8E5M2] = 0x1p-14,  [TYPE_F8E5M2FNUZ] = 0x1p-15, [TYPE_F16] = 0x1p-14,
            [TYPE_BF16] = FLT_MIN,    [TYPE_F32] = FLT_MIN,        [TYPE_F64] = DBL_MIN,
        };
        answer = ir_binary(b, "arith.andi", answer,
                           ir_compare_floats(b, F_OGE, size, float_like(b, x, least_normal[type])));
    }
    replace(op, answer);
}

static void expand_sincos(const struct builder *b, MlirOperation op)
{
    MlirValue sine = ir_unary(b, "math.sin", ir_operand(op, 0));
    MlirValue cosine = ir_unary(b, "math.cos", ir_operand(op, 0));
    ir_replace(op, VALUES(sine, cosine));
}

/* The exponent may round to an even float, so its own parity gives the sign. */
static void expand_float_power(const struct builder *b, MlirOperation op)
{
    enum type type = element_type(ir_operand(op, 0));
    enum type wide = type == TYPE_F64 ? TYPE_F64 : TYPE_F32;
    MlirValue x = resize_float(b, ir_operand(op, 0), wide, ROUND_TO_NEAREST);
    MlirValue exponent = ir_cast(b, "arith.sitofp", ir_operand(op, 1), wide);
    MlirValue size = ir_binary(b, "math.powf", ir_unary(b, "math.absf", x), exponent);
    MlirValue is_odd = ir_resize(b, ir_operand(op, 1), TYPE_I1, true);
    MlirValue power = ir_select(b, is_odd, ir_binary(b, "math.copysign", size, x), size);
    replace(op, resize_float(b, power, type, ROUND_TO_NEAREST));
}

/* Squares and multiplies. A negative power of anything but 1 and -1 truncates to 0. */
static void expand_integer_power(const struct builder *b, MlirOperation op)
{
    MlirValue base = ir_operand(op, 0);
    MlirValue exponent = ir_operand(op, 1);
    MlirValue one = constant_like(b, base, 1);
    MlirValue power = one;
    MlirValue square = base;
    for (int bit = 0; bit < type_bits(element_type(base)); bit++) {
        MlirValue is_set =
            ir_resize(b, ir_binary_with(b, "arith.shrui", exponent, bit), TYPE_I1, true);
        power = ir_binary(b, "arith.muli", power, ir_select(b, is_set, square, one));
        square = ir_binary(b, "arith.muli", square, square);
    }
    MlirValue vanishes = ir_compare(b, I_NE, ir_unary(b, "math.absi", base), one);
    vanishes = ir_binary(b, "arith.andi", vanishes, build_is_negative(b, exponent));
    replace(op, ir_select(b, vanishes, constant_like(b, base, 0), power));
}

static const struct op_expansion {
    const char *name;
    void (*expand)(const struct builder *b, MlirOperation op);
} expansions[] = {
    {"arith.addui_extended", expand_carrying_sum},
    {"arith.ceildivsi", expand_rounded_division},
    {"arith.ceildivui", expand_rounded_division},
    {"arith.floordivsi", expand_rounded_division},
    {"arith.mulsi_extended", expand_wide_product},
    {"arith.mului_extended", expand_wide_product},
    {"math.clampf", expand_clamp},
    {"math.fpowi", expand_float_power},
    {"math.ipowi", expand_integer_power},
    {"math.isfinite", expand_classification},
    {"math.isinf", expand_classification},
    {"math.isnan", expand_classification},
    {"math.isnormal", expand_classification},
    {"math.sincos", expand_sincos},
    {"tt.approx_divf", expand_approximate_division},
    {"tt.assume", drop},
    {"tt.atomic_load", expand_load},
    {"tt.atomic_poll", expand_poll},
    {"tt.atomic_store", expand_atomic_store},
    {"tt.barrier", drop},
    {"tt.bitcast", expand_bitcast},
    {"tt.clampf", expand_clamp},
    {"tt.dot", expand_dot},
    {"tt.dot_scaled", expand_scaled},
    {"tt.fp_to_fp", expand_float_cast},
    {"tt.histogram", expand_histogram},
    {"tt.load", expand_load},
    {"tt.map_elementwise", unpack_map},
    {"tt.store", expand_store},
    {"tt.unsplat", expand_unsplat},
    {"ub.poison", expand_poison},
};

static bool expand_op(struct compilation *compilation, MlirOperation op)
{
    struct builder b = ir_before(op);
    if (g_str_has_prefix(op_name(op), "arith.scaling_"))
        return fail(compilation, b.location, "unknown op '%s'; docs/ops.md lists the ops of TTIR",
                    op_name(op));
    if (ir_is(op, "arith.truncf") &&
        (ir_has(op, "roundingmode") || type_bits(element_type(ir_result(op, 0))) == 8)) {
        int64_t mode = ir_int(op, "roundingmode", ARITH_TO_NEAREST_EVEN);
        if (mode != ARITH_TO_NEAREST_EVEN && mode != ARITH_TOWARD_ZERO)
            return fail(compilation, b.location,
                        "'arith.truncf' can only round to nearest even or toward zero");
        expand_float_cast(&b, op);
        return true;
    }
    for (size_t i = 0; i < G_N_ELEMENTS(expansions); i++) {
        if (g_str_equal(op_name(op), expansions[i].name)) {
            expansions[i].expand(&b, op);
            break;
        }
    }
    return true;
}

bool expand_ops(struct compilation *compilation)
{
    g_autoptr(GPtrArray) ops = ops_within(kernel_of(compilation), MlirWalkPostOrder);
    for (guint i = 0; i < ops->len; i++)
        if (!expand_op(compilation, op_at(ops, i)))
            return false;
    return true;
}
