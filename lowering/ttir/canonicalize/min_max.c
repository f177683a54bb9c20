/* Turns a compare and select into a min or max, so that reductions are recognized.
 *
 * `a > b || a != a ? a : b` is maximumf. A bare `a > b ? a : b` gives b when either is NaN, which
 * is maxnumf if b cannot be NaN, maximumf if a cannot, and else maximumf(maxnumf(a, b), b). As a
 * whole combiner its NaN result depends on an order that is free, so maxnumf stands for it.
 *
 * A select tells zeros apart by position and a max by sign. So strict math rewrites floats only
 * in combiners, where position is free too. */
#include "lowering/ttir/canonicalize/build.h"
#include "lowering/ttir/canonicalize/canonicalize.h"

/* Broadcasting commutes with every op here. */
static MlirValue source_of(MlirValue value)
{
    while (ir_is(ir_definition(value), "tt.broadcast") || ir_is(ir_definition(value), "tt.splat"))
        value = ir_operand(ir_definition(value), 0);
    return value;
}

static bool are_equal(MlirValue a, MlirValue b)
{
    uint64_t bits[2];
    a = source_of(a);
    b = source_of(b);
    return mlirValueEqual(a, b) ||
           (element_type(a) == element_type(b) && ir_constant_bits(a, &bits[0]) &&
            ir_constant_bits(b, &bits[1]) && bits[0] == bits[1]);
}

static bool tests_for_nan(MlirValue condition, MlirValue value)
{
    MlirOperation op = ir_definition(source_of(condition));
    return ir_is(op, "arith.cmpf") &&
           (ir_int(op, "predicate", 0) == F_UNE || ir_int(op, "predicate", 0) == F_UNO) &&
           are_equal(ir_operand(op, 0), value) && are_equal(ir_operand(op, 1), value);
}

/* 1 if `select` picks the greater of the two values that `compare` orders, -1 if the lesser, and 0
 * if it does neither. */
static int direction_of(MlirOperation select, MlirOperation compare)
{
    static const int of_floats[16] = {[F_OGT] = 1,  [F_OGE] = 1,  [F_UGT] = 1,  [F_UGE] = 1,
                                      [F_OLT] = -1, [F_OLE] = -1, [F_ULT] = -1, [F_ULE] = -1};
    static const int of_ints[16] = {[I_SGT] = 1,  [I_SGE] = 1,  [I_UGT] = 1,  [I_UGE] = 1,
                                    [I_SLT] = -1, [I_SLE] = -1, [I_ULT] = -1, [I_ULE] = -1};
    if (!ir_is(compare, "arith.cmpf") && !ir_is(compare, "arith.cmpi"))
        return 0;
    int sign =
        (ir_is(compare, "arith.cmpf") ? of_floats : of_ints)[ir_int(compare, "predicate", 0)];
    for (int first = 0; first < 2; first++)
        if (are_equal(ir_operand(compare, first), ir_operand(select, 1)) &&
            are_equal(ir_operand(compare, 1 - first), ir_operand(select, 2)))
            return first ? -sign : sign;
    return 0;
}

static bool is_in_combiner(MlirOperation op)
{
    MlirOperation parent = mlirOperationGetParentOperation(op);
    return ir_is(parent, "tt.reduce") || ir_is(parent, "tt.scan");
}

static bool is_whole_reduction(MlirOperation select)
{
    MlirOperation parent = mlirOperationGetParentOperation(select);
    return ir_is(parent, "tt.reduce") && operand_count(parent) == 1 &&
           !ir_definition(ir_operand(select, 1)).ptr && !ir_definition(ir_operand(select, 2)).ptr;
}

static MlirValue float_extreme(const struct compilation *compilation, MlirOperation select,
                               MlirOperation compare, bool has_nan_test)
{
    struct builder b = ir_before(select);
    bool is_max = direction_of(select, compare) > 0;
    const char *keeping_nan = is_max ? "arith.maximumf" : "arith.minimumf";
    const char *dropping_nan = is_max ? "arith.maxnumf" : "arith.minnumf";
    bool is_ordered = ir_int(compare, "predicate", 0) < F_UEQ;
    MlirValue fallback = ir_operand(select, is_ordered ? 2 : 1); /* picked when either is NaN */
    MlirValue other = ir_operand(select, is_ordered ? 1 : 2);
    if ((has_nan_test && is_ordered) || is_never_nan(source_of(other)))
        return ir_binary(&b, keeping_nan, other, fallback);
    MlirValue extreme = ir_binary(&b, dropping_nan, other, fallback);
    if (is_never_nan(source_of(fallback)) || is_whole_reduction(select) ||
        compilation->options.math == MATH_FAST)
        return extreme;
    return ir_binary(&b, keeping_nan, extreme, fallback);
}

static void rewrite_select(const struct compilation *compilation, MlirOperation select)
{
    MlirOperation compare = ir_definition(source_of(ir_operand(select, 0)));
    bool has_nan_test = false;
    for (int i = 0; i < 2 && !has_nan_test && ir_is(compare, "arith.ori"); i++) {
        has_nan_test = tests_for_nan(ir_operand(compare, i), ir_operand(select, 1));
        if (has_nan_test)
            compare = ir_definition(source_of(ir_operand(compare, 1 - i)));
    }
    int direction = direction_of(select, compare);
    if (direction == 0)
        return;
    MlirValue extreme;
    if (ir_is(compare, "arith.cmpi")) {
        static const char *const names[2][2] = {{"arith.minsi", "arith.maxsi"},
                                                {"arith.minui", "arith.maxui"}};
        struct builder b = ir_before(select);
        extreme = ir_binary(&b, names[ir_int(compare, "predicate", 0) >= I_ULT][direction > 0],
                            ir_operand(select, 1), ir_operand(select, 2));
    } else if (compilation->options.math != MATH_STRICT || is_in_combiner(select)) {
        extreme = float_extreme(compilation, select, compare, has_nan_test);
    } else {
        return;
    }
    ir_replace(select, VALUES(extreme));
}

bool canonicalize_min_max(struct compilation *compilation)
{
    g_autoptr(GPtrArray) ops = ops_within(kernel_of(compilation), MlirWalkPostOrder);
    for (guint i = 0; i < ops->len; i++)
        if (ir_is(op_at(ops, i), "arith.select"))
            rewrite_select(compilation, op_at(ops, i));
    return true;
}
