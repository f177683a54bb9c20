/* Float algebra that the math modes allow: identities, division as multiplication, sigmoids, and
 * the 1 + erf of a GELU. */
#include "lowering/hvx/hvx.h"

static bool is_number(MlirValue x, float wanted)
{
    float number;
    return constant_float(x, &number) && number == wanted;
}

static MlirValue number_like(const struct builder *b, MlirValue like, float number)
{
    return constant_like(b, like, float_bits(number));
}

static MlirOperation approximate(MlirValue x, const char *name)
{
    MlirOperation op = defined_by(x, name);
    return op.ptr && is_approximate(op) ? op : (MlirOperation){NULL};
}

/* The sign of a zero may be lost. */
static MlirValue negated(const struct builder *b, MlirValue x)
{
    MlirOperation op = ir_definition(x);
    if (ir_is(op, "arith.negf"))
        return ir_operand(op, 0);
    if (ir_is(op, "arith.subf") && is_number(ir_operand(op, 0), 0))
        return ir_operand(op, 1);
    return ir_unary(b, "arith.negf", x);
}

/* Beside its operand, so that a divisor from outside a loop is inverted there. */
static MlirValue reciprocal(const struct builder *b, MlirValue y)
{
    MlirOperation op = ir_definition(y);
    MlirOperation sum = approximate(y, "arith.addf");
    if (sum.ptr && is_number(ir_operand(sum, 1), 1)) {
        MlirOperation power = approximate(ir_operand(sum, 0), "math.exp");
        if (power.ptr)
            return ir_unary(b, HVX_SIGMOID, negated(b, ir_operand(power, 0)));
    }
    struct builder beside = op.ptr ? ir_before(mlirOperationGetNextInBlock(op)) : *b;
    if (approximate(y, "math.sqrt").ptr && has_one_use(y))
        return ir_unary(&beside, "math.rsqrt", ir_operand(op, 0));
    return ir_unary(&beside, HVX_RECIPROCAL, y);
}

static MlirValue simplify_division(const struct builder *b, MlirValue x, MlirValue y)
{
    float divisor;
    if (constant_float(y, &divisor))
        return ir_binary(b, "arith.mulf", x, number_like(b, y, 1 / divisor));
    return ir_binary(b, "arith.mulf", reciprocal(b, y), x);
}

static MlirValue simplify_power(const struct builder *b, MlirValue x, MlirValue y)
{
    if (is_number(y, 2))
        return ir_binary(b, "arith.mulf", x, x);
    if (is_number(y, 3))
        return ir_binary(b, "arith.mulf", ir_binary(b, "arith.mulf", x, x), x);
    return is_number(y, -1) ? reciprocal(b, x) : KEEP;
}

static MlirValue simplify_product(const struct builder *b, MlirValue x, MlirValue y)
{
    if (is_number(y, 1))
        return x;
    return is_number(y, -1) ? ir_unary(b, "arith.negf", x) : KEEP;
}

/* qfloat's x + 0 is not x. Adding +0 turns -0 into +0, which no bound on errors tells apart. */
static MlirValue simplify_sum(const struct builder *b, MlirOperation op)
{
    if (is_number(ir_operand(op, 1), 0))
        return ir_operand(op, 0);
    if (ir_is(op, "arith.subf") && is_number(ir_operand(op, 0), 0))
        return ir_unary(b, "arith.negf", ir_operand(op, 1));
    return KEEP;
}

static MlirValue exactly(const struct builder *b, const char *name, MlirValue x, MlirValue y)
{
    MlirValue result = ir_binary(b, name, x, y);
    set_flag(ir_definition(result), "exact");
    return result;
}

static MlirValue simplify_exact(const struct builder *b, MlirOperation op)
{
    MlirValue x = ir_operand(op, 0);
    MlirValue y = ir_operand(op, 1);
    if (ir_is(op, "math.fma"))
        return exactly(b, "arith.addf", exactly(b, "arith.mulf", x, y), ir_operand(op, 2));
    if (ir_is(op, "arith.mulf"))
        return simplify_product(b, x, y);
    return IS_ANY(op, "arith.addf", "arith.subf") ? simplify_sum(b, op) : KEEP;
}

static MlirValue mark_exact(struct compilation *compilation, const struct builder *b,
                            MlirOperation op)
{
    if (is_elementwise(op) && is_f32_vector(ir_result(op, 0)))
        set_flag(op, "exact");
    return KEEP;
}

static MlirValue simplify_op(struct compilation *compilation, const struct builder *b,
                             MlirOperation op)
{
    if (IS_ANY(op, "arith.addf", "arith.mulf", "arith.maximumf", "arith.minimumf", "arith.maxnumf",
               "arith.minnumf"))
        put_constant_last(op);
    if (!IS_ANY(op, "arith.addf", "arith.subf", "arith.mulf", "arith.divf", "math.powf",
                "math.fma") ||
        !is_f32_vector(ir_result(op, 0)))
        return KEEP;
    if (is_exact(op))
        return simplify_exact(b, op);
    MlirValue x = ir_operand(op, 0);
    MlirValue y = ir_operand(op, 1);
    if (ir_is(op, "math.fma"))
        return ir_binary(b, "arith.addf", ir_binary(b, "arith.mulf", x, y), ir_operand(op, 2));
    if (ir_is(op, "arith.divf"))
        return simplify_division(b, x, y);
    if (ir_is(op, "math.powf"))
        return simplify_power(b, x, y);
    /* Elsewhere erf itself is as quick. */
    if (compilation->options.math == MATH_DEFAULT && !has_extended_qfloat(compilation) &&
        ir_is(op, "arith.addf") && is_number(y, 1) && approximate(x, "math.erf").ptr &&
        has_one_use(x))
        return ir_unary(b, HVX_ONE_PLUS_ERF, ir_operand(ir_definition(x), 0));
    return ir_is(op, "arith.mulf") ? simplify_product(b, x, y) : simplify_sum(b, op);
}

void simplify_floats(struct compilation *compilation, MlirOperation function)
{
    if (has_qfloat(compilation))
        rewrite_vectors(compilation, function,
                        compilation->options.math == MATH_STRICT ? mark_exact : simplify_op);
}
