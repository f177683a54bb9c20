/* Exact comparisons, minima and maxima of f32.
 *
 * HVX orders floats as numbers, with -NaN below -inf and +NaN above +inf. So each sign of NaN
 * spoils only one side of an op, and needs a test only where it can occur.
 *
 * From v81 on a comparison with NaN is false, and vmax and vmin give NaN. Code for v79 is right
 * under both rules, so that it also runs on v81. */
#include "lowering/hvx/legalize/legalize.h"

#include <math.h>

enum nans { POSITIVE_NAN = 1, NEGATIVE_NAN = 2, ANY_NAN = 3 };

#define F32_MINUS_INFINITY (F32_SIGN | F32_INFINITY)
#define F32_NAN 0x7fc00000U
#define SEARCH_DEPTH 6

static unsigned nans_behind(MlirValue x, int depth)
{
    MlirOperation op = ir_definition(x);
    if (!op.ptr || (depth <= 0 && !constant_bits(x, &(uint64_t){0})))
        return ANY_NAN;
    if (is_never_nan(x) || ir_has(op, "no_fixup") || ir_has(op, "never_nan"))
        return 0;
    if (ir_has(op, "nans"))
        return (unsigned)ir_int(op, "nans", ANY_NAN);
    if (ir_is(op, "arith.select"))
        return nans_behind(ir_operand(op, 1), depth - 1) |
               nans_behind(ir_operand(op, 2), depth - 1);
    if (has_trait(op, TRAIT_UNARY_SHUFFLE) || ir_is(op, "vector.broadcast"))
        return nans_behind(ir_operand(op, 0), depth - 1);
    return ANY_NAN;
}

/* Speculation marks an op `ordered` when it has ruled out NaN operands. */
static unsigned nans_in(MlirOperation op, MlirValue x)
{
    return ir_has(op, "ordered") ? 0 : nans_behind(x, SEARCH_DEPTH);
}

bool may_be_nan(MlirValue x)
{
    return nans_behind(x, SEARCH_DEPTH) != 0;
}

static MlirValue with_nans(const struct builder *b, MlirValue x, unsigned nans)
{
    set_attribute(ir_definition(x), "nans", ir_int_attribute(b, TYPE_I32, nans));
    return x;
}

struct order {
    const struct builder *b;
    MlirOperation op;
    bool has_qfloat;
    bool may_know_nan, knows_nan; /* whether the core can follow v81's rule, and must */
};

static MlirValue integer_key(const struct builder *b, MlirValue x)
{
    MlirValue bits = as_bits(b, x);
    MlirValue negated = ir_binary(b, "arith.subi", constant_like(b, bits, F32_SIGN), bits);
    return ir_select(b, ir_compare_with(b, I_SLT, bits, 0), negated, bits);
}

static MlirValue raw_greater(const struct order *order, MlirValue x, MlirValue y)
{
    const struct builder *b = order->b;
    if (order->has_qfloat)
        return each_instruction(b, "vgtsf", retyped(x, TYPE_I1), VALUES(x, y));
    return ir_compare(b, I_SGT, integer_key(b, x), integer_key(b, y));
}

static MlirValue raw_equal(const struct order *order, MlirValue x, MlirValue y)
{
    return each_instruction(order->b, "veqsf", retyped(x, TYPE_I1), VALUES(x, y));
}

static MlirValue raw_extreme(const struct order *order, bool is_max, MlirValue x, MlirValue y)
{
    const struct builder *b = order->b;
    if (order->has_qfloat)
        return each_instruction(b, is_max ? "vmax.sf" : "vmin.sf", mlirValueGetType(x),
                                VALUES(x, y));
    x = as_bits(b, x);
    y = as_bits(b, y);
    MlirValue are_negative = ir_compare_with(b, I_SLT, ir_binary(b, "arith.andi", x, y), 0);
    return as_float(b, ir_select(b, are_negative,
                                 ir_binary(b, is_max ? "arith.minsi" : "arith.maxsi", x, y),
                                 ir_binary(b, is_max ? "arith.maxsi" : "arith.minsi", x, y)));
}

static MlirValue is_not_nan(const struct builder *b, MlirValue x, unsigned nans)
{
    MlirValue bits = as_bits(b, x);
    if (nans == NEGATIVE_NAN)
        return ir_compare_with(b, I_ULT, bits, F32_MINUS_INFINITY + 1);
    if (nans == ANY_NAN)
        bits = ir_binary_with(b, "arith.andi", bits, F32_MAGNITUDE);
    return ir_compare_with(b, I_SLT, bits, F32_INFINITY + 1);
}

static MlirValue unless_nan(const struct order *order, MlirValue mask, MlirValue x, unsigned nans)
{
    nans &= nans_in(order->op, x);
    return nans ? ir_binary(order->b, "arith.andi", mask, is_not_nan(order->b, x, nans)) : mask;
}

static MlirValue greater(const struct order *order, MlirValue x, MlirValue y, bool or_equal)
{
    if (order->knows_nan)
        return or_equal ? ir_binary(order->b, "arith.ori", raw_greater(order, x, y),
                                    raw_equal(order, x, y))
                        : raw_greater(order, x, y);
    MlirValue mask =
        or_equal ? ir_not(order->b, raw_greater(order, y, x)) : raw_greater(order, x, y);
    unsigned others = or_equal && order->may_know_nan ? ANY_NAN : 0;
    return unless_nan(order, unless_nan(order, mask, x, POSITIVE_NAN | others), y,
                      NEGATIVE_NAN | others);
}

static MlirValue equal(const struct order *order, MlirValue x, MlirValue y)
{
    const struct builder *b = order->b;
    float number;
    if (order->knows_nan)
        return raw_equal(order, x, y);
    if (x.ptr == y.ptr)
        return is_not_nan(b, x, ANY_NAN);
    if (constant_float(y, &number) && !isnan(number)) {
        MlirValue bits = as_bits(b, x);
        return number == 0 ? ir_compare_with(b, I_EQ, ir_binary(b, "arith.addi", bits, bits), 0)
                           : ir_compare_with(b, I_EQ, bits, float_bits(number));
    }
    MlirValue differs =
        ir_binary(b, "arith.ori", raw_greater(order, x, y), raw_greater(order, y, x));
    return unless_nan(order, unless_nan(order, ir_not(b, differs), x, ANY_NAN), y,
                      order->may_know_nan ? ANY_NAN : 0);
}

static MlirValue expand_comparison(const struct order *order, enum float_predicate test)
{
    const struct builder *b = order->b;
    MlirValue x = ir_operand(order->op, 0), y = ir_operand(order->op, 1);
    switch (test) {
    case F_OEQ:
        return equal(order, x, y);
    case F_OGT:
    case F_OGE:
        return greater(order, x, y, test == F_OGE);
    case F_OLT:
    case F_OLE:
        return greater(order, y, x, test == F_OLE);
    case F_ONE:
        return ir_binary(b, "arith.ori", greater(order, x, y, false), greater(order, y, x, false));
    case F_ORD:
        return x.ptr == y.ptr ? is_not_nan(b, x, ANY_NAN)
                              : unless_nan(order, is_not_nan(b, x, ANY_NAN), y, ANY_NAN);
    case F_UEQ:
        return ir_not(b, expand_comparison(order, F_ONE));
    case F_UGT:
        return ir_not(b, expand_comparison(order, F_OLE));
    case F_UGE:
        return ir_not(b, expand_comparison(order, F_OLT));
    case F_ULT:
        return ir_not(b, expand_comparison(order, F_OGE));
    case F_ULE:
        return ir_not(b, expand_comparison(order, F_OGT));
    case F_UNE:
        return ir_not(b, expand_comparison(order, F_OEQ));
    case F_UNO:
        return ir_not(b, expand_comparison(order, F_ORD));
    case F_TRUE:
        return ir_not(b, expand_comparison(order, F_FALSE));
    case F_FALSE:
        break;
    }
    return ir_constant(b, retyped(x, TYPE_I1), 0);
}

static unsigned winning_nan(bool is_max)
{
    return is_max ? POSITIVE_NAN : NEGATIVE_NAN;
}

/* A maximum so far, as the raw maximum and, if a -NaN may have been lost, the raw minimum that
 * would show it. Likewise for a minimum. */
struct extremes {
    MlirValue best, witness;
    unsigned nans;
};

static MlirValue resolve(const struct builder *b, struct extremes extremes, bool is_max)
{
    if (!extremes.witness.ptr)
        return with_nans(b, extremes.best, extremes.nans & winning_nan(is_max));
    MlirValue nan = constant_like(b, extremes.best, is_max ? F32_NAN : F32_SIGN | F32_NAN);
    MlirValue result =
        ir_select(b, is_not_nan(b, extremes.witness, winning_nan(!is_max)), extremes.best, nan);
    set_flag(ir_definition(result), is_max ? "resolves_maximum" : "resolves_minimum");
    return with_nans(b, result, winning_nan(is_max));
}

/* A chain of maxima is resolved only at its end. */
static struct extremes extremes_of(const struct order *order, MlirValue x, bool is_max)
{
    MlirOperation op = ir_definition(x);
    unsigned nans = nans_in(order->op, x);
    if (op.ptr && ir_has(op, is_max ? "resolves_maximum" : "resolves_minimum") && has_one_use(x)) {
        MlirOperation test = ir_definition(ir_operand(op, 0));
        MlirOperation bits = defined_by(ir_operand(test, 1), "arith.bitcast");
        if (bits.ptr)
            return (struct extremes){ir_operand(op, 1), ir_operand(bits, 0), ANY_NAN};
    }
    return (struct extremes){x, nans & winning_nan(!is_max) ? x : KEEP, nans};
}

static struct extremes combine(const struct order *order, struct extremes x, struct extremes y,
                               bool is_max)
{
    MlirValue witness = x.witness.ptr ? x.witness : y.witness;
    if (x.witness.ptr && y.witness.ptr)
        witness = raw_extreme(order, !is_max, x.witness, y.witness);
    return (struct extremes){raw_extreme(order, is_max, x.best, y.best), witness, x.nans | y.nans};
}

/* The loop whose running extreme `op` does nothing but update, and that value's index. */
static MlirOperation loop_reduced_by(MlirOperation op, MlirValue carried, int *index)
{
    MlirOperation loop = mlirOperationGetParentOperation(op);
    MlirValue result = ir_result(op, 0);
    if (!ir_is(loop, "scf.for") || !mlirValueIsABlockArgument(carried) || !has_one_use(carried) ||
        !mlirBlockEqual(mlirBlockArgumentGetOwner(carried), ir_body(loop, 0)) ||
        !has_one_use(result))
        return (MlirOperation){NULL};
    *index = (int)mlirBlockArgumentGetArgNumber(carried) - 1;
    return yielded_by(loop, 0, *index).ptr == result.ptr ? loop : (MlirOperation){NULL};
}

/* Carries the witness round the loop too, in a stack slot that LLVM turns into registers. */
static MlirValue reduce_in_loop(const struct order *order, MlirOperation loop, int index,
                                struct extremes x, bool is_max)
{
    MlirValue carried = carried_by(loop, index);
    MlirValue result = ir_result(loop, index);
    MlirValue slot = stack_slot(order->b, lane_count(carried) * 4);
    struct builder before = ir_before(loop);
    struct builder after = ir_before(mlirOperationGetNextInBlock(loop));
    store_slot(&before, slot, ir_operand(loop, index + 3));
    struct extremes so_far = {carried, load_slot(order->b, slot, mlirValueGetType(carried)),
                              ANY_NAN};
    so_far = combine(order, so_far, x, is_max);
    store_slot(order->b, slot, so_far.witness);
    MlirValue stand_in = constant_like(&after, result, 0);
    mlirValueReplaceAllUsesOfWith(result, stand_in);
    struct extremes all = {result, load_slot(&after, slot, mlirValueGetType(result)), ANY_NAN};
    ir_replace(ir_definition(stand_in), VALUES(resolve(&after, all, is_max)));
    return so_far.best;
}

static MlirValue expand_propagating(const struct order *order, bool is_max)
{
    MlirValue x = ir_operand(order->op, 0), y = ir_operand(order->op, 1);
    if (order->knows_nan)
        return with_nans(order->b, raw_extreme(order, is_max, x, y),
                         nans_in(order->op, x) | nans_in(order->op, y));
    uint64_t bits;
    if (order->may_know_nan && is_max && constant_bits(y, &bits) && bits == 0 &&
        nans_in(order->op, x) & NEGATIVE_NAN) {
        /* As signed integers, the negative numbers are those up to -inf. */
        MlirValue stays =
            ir_compare_with(order->b, I_SGT, as_bits(order->b, x), F32_MINUS_INFINITY);
        return with_nans(order->b, ir_select(order->b, stays, x, y), nans_in(order->op, x));
    }
    struct extremes operands[2];
    for (int i = 0; i < 2; i++)
        operands[i] = extremes_of(order, ir_operand(order->op, i), is_max);
    for (int i = 0; i < 2; i++) {
        int index;
        MlirOperation loop = loop_reduced_by(order->op, ir_operand(order->op, i), &index);
        if (loop.ptr)
            return reduce_in_loop(order, loop, index, operands[1 - i], is_max);
    }
    return resolve(order->b, combine(order, operands[0], operands[1], is_max), is_max);
}

/* Whether operand `index` is the running extreme of a loop that starts from a number. */
static bool is_running_number(const struct order *order, int index)
{
    int result;
    MlirOperation loop = loop_reduced_by(order->op, ir_operand(order->op, index), &result);
    return loop.ptr && !may_be_nan(ir_operand(loop, result + 3));
}

/* y where that is the better number, or x is NaN. */
static MlirValue select_number(const struct order *order, bool is_max, MlirValue x, MlirValue y)
{
    const struct builder *b = order->b;
    MlirValue takes_y = is_max ? raw_greater(order, y, x) : raw_greater(order, x, y);
    if (order->knows_nan)
        return ir_select(b, ir_binary(b, "arith.xori", raw_equal(order, x, x), takes_y), x, y);
    takes_y = unless_nan(order, takes_y, y, winning_nan(is_max));
    MlirValue bits = as_bits(b, x);
    if (nans_in(order->op, x) & POSITIVE_NAN)
        takes_y = ir_binary(b, "arith.ori", takes_y, ir_compare_with(b, I_SGT, bits, F32_INFINITY));
    if (nans_in(order->op, x) & NEGATIVE_NAN)
        takes_y =
            ir_binary(b, "arith.ori", takes_y, ir_compare_with(b, I_UGT, bits, F32_MINUS_INFINITY));
    return ir_select(b, takes_y, y, x);
}

/* Where a NaN of either sign may win, vmax and vmin must not see one. */
static MlirValue expand_avoiding(const struct order *order, bool is_max)
{
    const struct builder *b = order->b;
    MlirValue x[] = {ir_operand(order->op, 0), ir_operand(order->op, 1)};
    unsigned nans[2];
    for (int i = 0; i < 2; i++)
        nans[i] = is_running_number(order, i) ? 0 : nans_in(order->op, x[i]);
    if (nans[0] && nans[1])
        return with_nans(b, select_number(order, is_max, x[1], x[0]), nans[0]);
    for (int i = 0; i < 2; i++)
        if (nans[i])
            x[i] = ir_select(
                b, order->knows_nan ? raw_equal(order, x[i], x[i]) : is_not_nan(b, x[i], nans[i]),
                x[i], constant_like(b, x[i], is_max ? F32_MINUS_INFINITY : F32_INFINITY));
    return with_nans(b, raw_extreme(order, is_max, x[0], x[1]), 0);
}

static MlirValue expand_ignoring(const struct order *order, bool is_max)
{
    MlirValue x = ir_operand(order->op, 0);
    MlirValue y = ir_operand(order->op, 1);
    unsigned x_nans = nans_in(order->op, x);
    unsigned y_nans = nans_in(order->op, y);
    /* A NaN that would win changes sign, and so loses. */
    MlirValue loser = constant_like(order->b, x, is_max ? F32_SIGN | F32_NAN : F32_NAN);
    if (x_nans & winning_nan(is_max))
        x = ir_select(order->b, is_not_nan(order->b, x, winning_nan(is_max)), x, loser);
    if (y_nans & winning_nan(is_max))
        y = ir_select(order->b, is_not_nan(order->b, y, winning_nan(is_max)), y, loser);
    MlirValue result = raw_extreme(order, is_max, x, y);
    unsigned nans = x_nans && y_nans ? winning_nan(!is_max) : 0;
    for (int i = 0; i < 2; i++)
        if (is_running_number(order, i))
            return with_nans(order->b,
                             raw_extreme(order, is_max, ir_operand(order->op, i), i ? x : y), 0);
    return with_nans(order->b, result, nans);
}

MlirValue expand_float_order(struct compilation *compilation, const struct builder *b,
                             MlirOperation op)
{
    const struct features *features = features_of(compilation->options.arch);
    struct order order = {b, op, features->has_qfloat, features->has_extended_qfloat,
                          features->has_v81_floats};
    if (element_type(ir_operand(op, 0)) != TYPE_F32)
        return KEEP;
    if (ir_is(op, "arith.cmpf"))
        return expand_comparison(&order, (enum float_predicate)ir_int(op, "predicate", F_FALSE));
    if (IS_ANY(op, "arith.maximumf", "arith.minimumf"))
        return expand_propagating(&order, ir_is(op, "arith.maximumf"));
    if (IS_ANY(op, "arith.maxnumf", "arith.minnumf"))
        return (order.may_know_nan ? expand_avoiding : expand_ignoring)(&order,
                                                                        ir_is(op, "arith.maxnumf"));
    return KEEP;
}
