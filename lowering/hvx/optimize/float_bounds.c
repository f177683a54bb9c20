/* Decides which float ops of an hvx.speculate need no Inf/NaN fix-up, and which guards prove it.
 *
 * qfloat is right while operands are finite and results do not overflow. So each value gets a
 * bound, |x| < 2^e, by forward propagation: a sum has one more than the larger exponent, and a
 * product the sum of the two. An operand with no bound gets a guard, a test at run time that it is
 * below 2^limit. So does a result whose bound is past the largest float, since an overflow still
 * shows there, but may be lost in the next op. With a limit of 61:
 *
 *     a, b, c = loads          guard each: 2^61
 *     p = a * b                2^122, no_fixup
 *     s = p + c                2^123, no_fixup
 *     t = s * c                2^184: no_fixup, and guard t
 *
 * A -inf that only ends in exp, as a softmax's mask does, would trip every guard. It may stay: such
 * a value is bounded from above alone.
 *
 * It requires that the region can be run again: if a guard fires, the slow path does that. */
#include "lowering/hvx/optimize/speculate.h"

#include <math.h>

#define SEARCH_DEPTH 5
#define FINITE 127 /* no result below 2 to this power has overflowed */
#define FUNCTION_OPERAND 96
#define PARTIAL 120 /* of partial sums, 32 of which are yet to be added */
#define F16_EXPONENT 16
#define IEEE_SUM 31          /* of a sum whose terms are guarded */
#define IEEE_FACTOR 80       /* so that a product with a short constant cannot overflow */
#define LOG_TERMS 32         /* of the longest sum */
#define STEPS_TO_EXP 4       /* ops between a -inf and its exp, none dividing it by over 2^8 */
#define BESIDE_MINUS_INF 100 /* after those, a -inf still dwarfs 2 to this power */

/* The magnitude is below 2^exponent; if `may_be_minus_inf`, only that of a positive value is. */
struct float_bound {
    int exponent;
    bool may_be_minus_inf;
};

static const struct float_bound unbounded = {UNBOUNDED, false};

struct bound_analysis {
    struct compilation *compilation;
    struct speculation plan;
    GHashTable *bounds;
    GHashTable *sums; /* from each step of a loop's running sum to the bound on all its terms */
};

static void set_bound(struct bound_analysis *a, MlirValue x, struct float_bound bound)
{
    struct float_bound *copy = NEW(a->compilation, struct float_bound, 1);
    *copy = bound;
    g_hash_table_insert(a->bounds, (void *)x.ptr, copy);
}

static void mark(struct bound_analysis *a, MlirOperation op, const char *flag)
{
    g_array_append_val(a->plan.flags, ((struct op_flag){op, flag}));
}

static struct float_bound either(struct float_bound x, struct float_bound y)
{
    return (struct float_bound){MAX(x.exponent, y.exponent),
                                x.may_be_minus_inf || y.may_be_minus_inf};
}

static bool is_extreme(MlirOperation op)
{
    return IS_ANY(op, "arith.maximumf", "arith.minimumf", "arith.maxnumf", "arith.minnumf");
}

static struct float_bound constant_bound(float number)
{
    if (number == -INFINITY)
        return (struct float_bound){0, true};
    return isfinite(number)
               ? (struct float_bound){number == 0 ? -FINITE : ilogbf(number) + 1, false}
               : unbounded;
}

static struct float_bound search_bound(struct bound_analysis *a, MlirValue x, int depth)
{
    const struct float_bound *known = g_hash_table_lookup(a->bounds, x.ptr);
    MlirOperation op = ir_definition(x);
    float number;
    if (known)
        return *known;
    if (constant_float(x, &number))
        return constant_bound(number);
    if (IS_ANY(op, "arith.sitofp", "arith.uitofp") && element_type(x) == TYPE_F32)
        return (struct float_bound){type_bits(element_type(ir_operand(op, 0))) + 1, false};
    if (ir_is(op, HVX_LOAD) && ir_has(op, "partial"))
        return (struct float_bound){PARTIAL, false};
    if (depth == 0)
        return unbounded;
    if (has_trait(op, TRAIT_UNARY_SHUFFLE) || ir_is(op, "arith.extf"))
        return search_bound(a, ir_operand(op, 0), depth - 1);
    if (IS_ANY(op, "arith.negf", "math.absf") || is_rounding(op)) {
        struct float_bound operand = search_bound(a, ir_operand(op, 0), depth - 1);
        operand.exponent = is_rounding(op) ? MAX(operand.exponent, 0) + 1 : operand.exponent;
        return operand.may_be_minus_inf ? unbounded : operand;
    }
    if (!is_extreme(op) && !IS_ANY(op, "arith.select", HVX_UNZIP))
        return unbounded;
    int first = ir_is(op, "arith.select");
    return either(search_bound(a, ir_operand(op, first), depth - 1),
                  search_bound(a, ir_operand(op, first + 1), depth - 1));
}

static struct float_bound bound_of(struct bound_analysis *a, MlirValue x)
{
    return search_bound(a, x, SEARCH_DEPTH);
}

static int guard(struct bound_analysis *a, struct guard guard)
{
    int exponent = element_type(guard.value) == TYPE_F16 ? F16_EXPONENT : a->plan.limit;
    g_array_append_val(a->plan.guards, guard);
    set_bound(a, guard.value, (struct float_bound){exponent, guard.kind == GUARD_UPPER});
    return exponent;
}

/* Makes sure that `x` is finite and at most 2^most, and gives its exponent. */
static int require_bound(struct bound_analysis *a, MlirValue x, int max)
{
    struct float_bound bound = bound_of(a, x);
    if (!bound.may_be_minus_inf && bound.exponent <= max)
        return bound.exponent;
    MlirOperation widening = defined_by(x, "arith.extf");
    if (widening.ptr && type_bits(element_type(ir_operand(widening, 0))) == 16) {
        g_hash_table_remove(a->bounds, x.ptr);
        mark(a, widening, "finite");
        x = ir_operand(widening, 0);
    }
    return guard(a, (struct guard){x, GUARD_MAGNITUDE, mlirValueIsAOpResult(x)});
}

static int require_upper_bound(struct bound_analysis *a, MlirValue x)
{
    struct float_bound bound = bound_of(a, x);
    return bound.exponent <= BESIDE_MINUS_INF ? bound.exponent
                                              : guard(a, (struct guard){x, GUARD_UPPER, false});
}

/* Whether the kernel itself puts huge values into `x`, so that a guard would surely fire. */
static bool is_known_huge(const struct bound_analysis *a, MlirValue x, bool allows_minus_inf,
                          int depth)
{
    MlirOperation op = ir_definition(x);
    float number;
    if (constant_float(x, &number))
        return !(allows_minus_inf && number < 0) && !(fabsf(number) < ldexpf(1, a->plan.limit));
    if (depth == 0)
        return false;
    if (!op.ptr) {
        MlirOperation loop = mlirBlockGetParentOperation(mlirBlockArgumentGetOwner(x));
        return ir_is(loop, "scf.for") &&
               is_known_huge(a, ir_operand(loop, 2 + (int)mlirBlockArgumentGetArgNumber(x)),
                             allows_minus_inf, depth - 1);
    }
    if (!IS_ANY(op, "arith.select", "arith.addf", "arith.subf", "arith.mulf"))
        return false;
    int first = ir_is(op, "arith.select");
    return is_known_huge(a, ir_operand(op, first), allows_minus_inf, depth - 1) ||
           is_known_huge(a, ir_operand(op, first + 1), allows_minus_inf, depth - 1);
}

static bool is_arithmetic(MlirOperation op)
{
    return IS_ANY(op, "arith.addf", "arith.subf", "arith.mulf") && is_approximate(op);
}

/* Whether a hugely negative operand `index` gives a hugely negative result. */
static bool keeps_minus_inf(MlirOperation op, intptr_t index)
{
    float factor;
    if (ir_is(op, "arith.select"))
        return index > 0;
    if (!is_arithmetic(op))
        return false;
    if (ir_is(op, "arith.mulf"))
        return constant_float(ir_operand(op, 1), &factor) && factor >= 0x1p-8F && factor <= 0x1p8F;
    return index == 0 || ir_is(op, "arith.addf");
}

static bool is_exponential(MlirOperation op)
{
    return IS_ANY(op, "math.exp", "math.exp2") && is_approximate(op);
}

/* Then -inf need not stay exactly that, since exp gives 0 for anything so low. */
static bool ends_in_exponentials(MlirValue x, int steps)
{
    EACH_USE (use, x) {
        MlirOperation user = mlirOpOperandGetOwner(use);
        if (!is_exponential(user) &&
            !(steps > 1 && keeps_minus_inf(user, mlirOpOperandGetOperandNumber(use)) &&
              ends_in_exponentials(ir_result(user, 0), steps - 1)))
            return false;
    }
    return true;
}

static bool is_ieee_arithmetic(MlirOperation op)
{
    return IS_ANY(op, "arith.addf", "arith.subf", "arith.mulf") &&
           is_f32_vector(ir_result(op, 0)) && is_exact(op);
}

/* What a maximum is taken over is often masked by -inf, as the input of a softmax is. */
static bool reaches_maximum(MlirValue x, int steps)
{
    uint64_t bits;
    EACH_USE (use, x) {
        MlirOperation user = mlirOpOperandGetOwner(use);
        if (IS_ANY(user, "arith.maximumf", "arith.maxnumf") &&
            !constant_bits(ir_operand(user, 1), &bits))
            return true;
        if (steps > 1 &&
            (keeps_minus_inf(user, mlirOpOperandGetOperandNumber(use)) ||
             has_trait(user, TRAIT_UNARY_SHUFFLE)) &&
            reaches_maximum(ir_result(user, 0), steps - 1))
            return true;
    }
    return false;
}

static bool is_finite_constant(MlirValue x)
{
    float number;
    return constant_float(x, &number) && isfinite(number);
}

static void bound_arithmetic(struct bound_analysis *a, MlirOperation op)
{
    MlirValue result = ir_result(op, 0);
    bool allows_minus_inf = ends_in_exponentials(result, STEPS_TO_EXP);
    if (keeps_minus_inf(op, 0) && reaches_maximum(result, STEPS_TO_EXP))
        return;
    bool may_be_minus_inf[2];
    for (int i = 0; i < 2; i++) {
        MlirValue x = ir_operand(op, i);
        may_be_minus_inf[i] = allows_minus_inf && keeps_minus_inf(op, i) && !is_finite_constant(x);
        if (!is_finite_constant(x) && is_known_huge(a, x, may_be_minus_inf[i], SEARCH_DEPTH))
            return;
    }
    int exponents[2];
    struct float_bound bound = {0, false};
    for (int i = 0; i < 2; i++) {
        MlirValue x = ir_operand(op, i);
        int max = may_be_minus_inf[1 - i] ? BESIDE_MINUS_INF : FINITE + 1;
        exponents[i] = may_be_minus_inf[i] ? require_upper_bound(a, x) : require_bound(a, x, max);
        bound.may_be_minus_inf |= bound_of(a, x).may_be_minus_inf;
    }
    bound.exponent =
        ir_is(op, "arith.mulf") ? exponents[0] + exponents[1] : MAX(exponents[0], exponents[1]) + 1;
    mark(a, op, "no_fixup");
    if (bound.may_be_minus_inf)
        mark(a, op, "has_minus_inf_operand");
    if (bound.exponent > (bound.may_be_minus_inf ? BESIDE_MINUS_INF : FINITE))
        guard(a, (struct guard){result, GUARD_MAGNITUDE, true});
    else
        set_bound(a, result, bound);
}

static void bound_ieee_product(struct bound_analysis *a, MlirOperation op)
{
    int exponent = require_bound(a, ir_operand(op, 0), IEEE_FACTOR) +
                   require_bound(a, ir_operand(op, 1), IEEE_FACTOR);
    if (exponent > FINITE)
        guard(a, (struct guard){ir_result(op, 0), GUARD_MAGNITUDE, true});
    else
        set_bound(a, ir_result(op, 0), (struct float_bound){exponent, false});
}

/* Where large values are to be expected, the complete form saves running the region twice. */
static void bound_ieee(struct bound_analysis *a, MlirOperation op)
{
    MlirValue result = ir_result(op, 0);
    if (reaches_maximum(result, STEPS_TO_EXP) || ends_in_exponentials(result, STEPS_TO_EXP) ||
        is_known_huge(a, result, false, SEARCH_DEPTH))
        return;
    if (ir_is(op, "arith.mulf")) {
        bound_ieee_product(a, op);
    } else if (is_f16_addition(op) || has_conversions(a->compilation)) {
        g_array_append_val(a->plan.guards, ((struct guard){result, GUARD_TERMS, false}));
        set_bound(a, result, (struct float_bound){IEEE_SUM, false});
    } else {
        return;
    }
    mark(a, op, "finite");
}

static void bound_function(struct bound_analysis *a, MlirOperation op,
                           const struct math_function *function)
{
    int count = operand_count(op);
    for (int i = 0; i < count; i++)
        if (!is_exponential(op) && is_known_huge(a, ir_operand(op, i), false, SEARCH_DEPTH))
            return;
    for (int i = 0; i < count; i++)
        if (is_exponential(op))
            require_upper_bound(a, ir_operand(op, i));
        else
            require_bound(a, ir_operand(op, i), FUNCTION_OPERAND);
    mark(a, op, "no_fixup");
    if (function->exponent == UNBOUNDED)
        guard(a, (struct guard){ir_result(op, 0), GUARD_MAGNITUDE, true});
    else
        set_bound(a, ir_result(op, 0), (struct float_bound){function->exponent, false});
}

/* Whether `x` is `carried` plus some terms. If so, `steps` gains the values on the way. */
static bool find_sum(MlirValue x, MlirValue carried, GPtrArray *steps, int *budget)
{
    MlirOperation op = ir_definition(x);
    guint length = steps->len;
    g_ptr_array_add(steps, (void *)x.ptr);
    if (x.ptr == carried.ptr)
        return true;
    if (op.ptr && (*budget)-- > 0) {
        int index = (int)mlirOpResultGetResultNumber(x);
        if (is_arithmetic(op) && !ir_is(op, "arith.mulf") &&
            (find_sum(ir_operand(op, 0), carried, steps, budget) ||
             find_sum(ir_operand(op, 1), carried, steps, budget)))
            return true;
        if (ir_is(op, "arith.select") && find_sum(ir_operand(op, 1), carried, steps, budget) &&
            find_sum(ir_operand(op, 2), carried, steps, budget))
            return true;
        if (ir_is(op, "scf.if") && find_sum(yielded_by(op, 0, index), carried, steps, budget) &&
            find_sum(yielded_by(op, 1, index), carried, steps, budget))
            return true;
        if (ir_is(op, "scf.for") && find_sum(ir_operand(op, 3 + index), carried, steps, budget) &&
            find_sum(yielded_by(op, 0, index), carried_by(op, index), steps, budget))
            return true;
    }
    g_ptr_array_set_size(steps, (int)length);
    return false;
}

static void bound_sum_step(struct bound_analysis *a, MlirOperation op, int *terms)
{
    bool is_first = g_hash_table_lookup(a->sums, ir_operand(op, 0).ptr) == terms;
    int exponent = require_bound(a, ir_operand(op, is_first), FINITE - 2 - LOG_TERMS);
    *terms = MAX(*terms, exponent + LOG_TERMS);
    mark(a, op, "no_fixup");
}

/* Gives where the bound on its terms will be, or null if the loop carries no sum of its own. */
static int *begin_sum(struct bound_analysis *a, MlirOperation loop, int index)
{
    MlirValue carried = carried_by(loop, index);
    g_autoptr(GPtrArray) steps = g_ptr_array_new();
    int budget = 256;
    if (!is_f32_vector(carried) || g_hash_table_contains(a->sums, carried.ptr) ||
        !find_sum(yielded_by(loop, 0, index), carried, steps, &budget) || steps->len == 1)
        return NULL;
    int *terms = NEW(a->compilation, int, 1);
    *terms = require_bound(a, ir_operand(loop, 3 + index), FINITE - 2);
    for (guint i = 0; i < steps->len; i++) {
        g_hash_table_insert(a->sums, steps->pdata[i], terms);
        set_bound(a, (MlirValue){steps->pdata[i]}, (struct float_bound){FINITE - 1, false});
    }
    return terms;
}

static void bound_block(struct bound_analysis *a, MlirBlock block);

/* Whether the loop passes a loaded value on from trip to trip, so that one guard serves them all.
 */
static bool is_delayed_load(MlirOperation loop, int index)
{
    for (int hops = 0; hops < result_count(loop) && is_f32_vector(carried_by(loop, index));
         hops++) {
        MlirValue next = yielded_by(loop, 0, index);
        if (mlirValueIsAOpResult(next))
            return defined_by(next, HVX_LOAD).ptr;
        index = (int)mlirBlockArgumentGetArgNumber(next) - 1;
        if (index < 0 || !mlirBlockEqual(mlirBlockArgumentGetOwner(next), ir_body(loop, 0)))
            break;
    }
    return false;
}

static bool is_multiplied(MlirValue x)
{
    EACH_USE (use, x)
        if (ir_is(mlirOpOperandGetOwner(use), "arith.mulf"))
            return true;
    return false;
}

static void bound_delayed_loads(struct bound_analysis *a, MlirOperation loop)
{
    int count = result_count(loop);
    for (int i = 0; i < count; i++)
        if (!is_delayed_load(loop, i) || !is_multiplied(carried_by(loop, i)))
            return;
    for (int i = 0; i < count; i++) {
        require_bound(a, ir_operand(loop, 3 + i), a->plan.limit);
        set_bound(a, carried_by(loop, i), (struct float_bound){a->plan.limit, false});
    }
    for (int i = 0; i < count; i++)
        require_bound(a, yielded_by(loop, 0, i), a->plan.limit);
}

static void bound_loop(struct bound_analysis *a, MlirOperation loop)
{
    int count = result_count(loop);
    int **terms = NEW(a->compilation, int *, count);
    for (int i = 0; i < count; i++)
        terms[i] = begin_sum(a, loop, i);
    bound_delayed_loads(a, loop);
    bound_block(a, ir_body(loop, 0));
    for (int i = 0; i < count; i++)
        if (terms[i])
            set_bound(a, ir_result(loop, i), (struct float_bound){*terms[i] + 1, false});
}

static bool is_ordered(struct bound_analysis *a, MlirValue x)
{
    return is_f32_vector(x) && bound_of(a, x).exponent < UNBOUNDED;
}

static void bound_op(struct bound_analysis *a, MlirOperation op)
{
    if (is_arithmetic(op) && !ir_has(op, "no_fixup")) {
        int *terms = g_hash_table_lookup(a->sums, ir_result(op, 0).ptr);
        if (terms)
            bound_sum_step(a, op, terms);
        else
            bound_arithmetic(a, op);
    } else if (is_ieee_arithmetic(op)) {
        bound_ieee(a, op);
    } else if (ir_is(op, HVX_STORE) && ir_has(op, "partial")) {
        require_bound(a, ir_operand(op, 0), PARTIAL);
    } else if (math_function_of(op)) {
        bound_function(a, op, math_function_of(op));
    } else if (is_extreme(op) || IS_ANY(op, "arith.cmpf", "arith.truncf")) {
        int last = operand_count(op) - 1;
        if (is_ordered(a, ir_operand(op, 0)) && is_ordered(a, ir_operand(op, last)))
            mark(a, op, "ordered");
    }
}

static void bound_block(struct bound_analysis *a, MlirBlock block)
{
    EACH_OP (op, block) {
        if (ir_is(op, "scf.for")) {
            bound_loop(a, op);
            continue;
        }
        for (int i = 0; i < mlirOperationGetNumRegions(op); i++)
            if (ir_body(op, i).ptr)
                bound_block(a, ir_body(op, i));
        bound_op(a, op);
    }
}

struct speculation plan_speculation(struct compilation *compilation, MlirBlock body, int limit)
{
    g_autoptr(GHashTable) bounds = g_hash_table_new(NULL, NULL);
    g_autoptr(GHashTable) sums = g_hash_table_new(NULL, NULL);
    struct bound_analysis a = {compilation,
                               {limit, g_array_new(false, false, sizeof(struct guard)),
                                g_array_new(false, false, sizeof(struct op_flag))},
                               bounds,
                               sums};
    bound_block(&a, body);
    return a.plan;
}
