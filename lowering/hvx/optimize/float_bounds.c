/* Bounds the floats of a speculative region.
 *
 * qfloat is right while operands are finite and results do not overflow. An overflow is still large
 * in the op's own result, but may be lost in the next. So operands of unknown size are watched, as
 * is each result whose bound is past the largest float. */
#include "lowering/hvx/optimize/speculate.h"

#include <math.h>

#define SEARCH_DEPTH 5
#define FINITE 127 /* no result below 2 to this power has overflowed */
#define FUNCTION_OPERAND 96
#define PARTIAL 120 /* of partial sums, 32 of which are yet to be added */
#define F16_EXPONENT 16
#define IEEE_SUM 31     /* of a sum whose terms are watched */
#define IEEE_FACTOR 80  /* so that a product with a short constant cannot overflow */
#define LOG_TERMS 32    /* of the longest sum */
#define LOW_STEPS 4     /* ops between a -inf and its exp, none dividing it by over 2^8 */
#define LOW_PARTNER 100 /* so it still dwarfs a number below 2 to this power */

/* The magnitude is below 2^exponent; if `is_low`, only that of a positive value is. */
struct bound {
    int exponent;
    bool is_low;
};

static const struct bound unbounded = {UNBOUNDED, false};

struct analysis {
    struct compilation *compilation;
    struct speculation plan;
    GHashTable *bounds;
    GHashTable *sums; /* from each step of a loop's running sum to the bound on all its terms */
};

static void set_bound(struct analysis *a, MlirValue x, struct bound bound)
{
    struct bound *copy = NEW(a->compilation, struct bound, 1);
    *copy = bound;
    g_hash_table_insert(a->bounds, (void *)x.ptr, copy);
}

static void mark(struct analysis *a, MlirOperation op, const char *flag)
{
    g_array_append_val(a->plan.marks, ((struct mark){op, flag}));
}

static struct bound either(struct bound x, struct bound y)
{
    return (struct bound){MAX(x.exponent, y.exponent), x.is_low || y.is_low};
}

static bool is_extreme(MlirOperation op)
{
    return IS_ANY(op, "arith.maximumf", "arith.minimumf", "arith.maxnumf", "arith.minnumf");
}

static struct bound constant_bound(float number)
{
    if (number == -INFINITY)
        return (struct bound){0, true};
    return isfinite(number) ? (struct bound){number == 0 ? -FINITE : ilogbf(number) + 1, false}
                            : unbounded;
}

static struct bound look_behind(struct analysis *a, MlirValue x, int depth)
{
    const struct bound *known = g_hash_table_lookup(a->bounds, x.ptr);
    MlirOperation op = ir_definition(x);
    float number;
    if (known)
        return *known;
    if (constant_float(x, &number))
        return constant_bound(number);
    if (IS_ANY(op, "arith.sitofp", "arith.uitofp") && element_type(x) == TYPE_F32)
        return (struct bound){type_bits(element_type(ir_operand(op, 0))) + 1, false};
    if (ir_is(op, HVX_LOAD) && ir_has(op, "partial"))
        return (struct bound){PARTIAL, false};
    if (depth == 0)
        return unbounded;
    if (has_trait(op, TRAIT_UNARY_SHUFFLE) || ir_is(op, "arith.extf"))
        return look_behind(a, ir_operand(op, 0), depth - 1);
    if (IS_ANY(op, "arith.negf", "math.absf") || is_rounding(op)) {
        struct bound operand = look_behind(a, ir_operand(op, 0), depth - 1);
        operand.exponent = is_rounding(op) ? MAX(operand.exponent, 0) + 1 : operand.exponent;
        return operand.is_low ? unbounded : operand;
    }
    if (!is_extreme(op) && !IS_ANY(op, "arith.select", HVX_UNZIP))
        return unbounded;
    int first = ir_is(op, "arith.select");
    return either(look_behind(a, ir_operand(op, first), depth - 1),
                  look_behind(a, ir_operand(op, first + 1), depth - 1));
}

static struct bound bound_of(struct analysis *a, MlirValue x)
{
    return look_behind(a, x, SEARCH_DEPTH);
}

static int watch(struct analysis *a, struct watch watch)
{
    int exponent = element_type(watch.value) == TYPE_F16 ? F16_EXPONENT : a->plan.limit;
    g_array_append_val(a->plan.watches, watch);
    set_bound(a, watch.value, (struct bound){exponent, watch.kind == WATCH_UPPER});
    return exponent;
}

/* Makes sure that `x` is finite and at most 2^most, and gives its exponent. */
static int confine(struct analysis *a, MlirValue x, int max)
{
    struct bound bound = bound_of(a, x);
    if (!bound.is_low && bound.exponent <= max)
        return bound.exponent;
    MlirOperation widening = defined_by(x, "arith.extf");
    if (widening.ptr && type_bits(element_type(ir_operand(widening, 0))) == 16) {
        g_hash_table_remove(a->bounds, x.ptr);
        mark(a, widening, "finite");
        x = ir_operand(widening, 0);
    }
    return watch(a, (struct watch){x, WATCH_MAGNITUDE, mlirValueIsAOpResult(x)});
}

static int confine_above(struct analysis *a, MlirValue x)
{
    struct bound bound = bound_of(a, x);
    return bound.exponent <= LOW_PARTNER ? bound.exponent
                                         : watch(a, (struct watch){x, WATCH_UPPER, false});
}

/* Whether the kernel itself puts huge values into `x`, so that a watch would surely fire. */
static bool is_planted(const struct analysis *a, MlirValue x, bool allows_low, int depth)
{
    MlirOperation op = ir_definition(x);
    float number;
    if (constant_float(x, &number))
        return !(allows_low && number < 0) && !(fabsf(number) < ldexpf(1, a->plan.limit));
    if (depth == 0)
        return false;
    if (!op.ptr) {
        MlirOperation loop = mlirBlockGetParentOperation(mlirBlockArgumentGetOwner(x));
        return ir_is(loop, "scf.for") &&
               is_planted(a, ir_operand(loop, 2 + (int)mlirBlockArgumentGetArgNumber(x)),
                          allows_low, depth - 1);
    }
    if (!IS_ANY(op, "arith.select", "arith.addf", "arith.subf", "arith.mulf"))
        return false;
    int first = ir_is(op, "arith.select");
    return is_planted(a, ir_operand(op, first), allows_low, depth - 1) ||
           is_planted(a, ir_operand(op, first + 1), allows_low, depth - 1);
}

static bool is_arithmetic(MlirOperation op)
{
    return IS_ANY(op, "arith.addf", "arith.subf", "arith.mulf") && is_approximate(op);
}

/* Whether a hugely negative operand `index` gives a hugely negative result. */
static bool keeps_low(MlirOperation op, intptr_t index)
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
            !(steps > 1 && keeps_low(user, mlirOpOperandGetOperandNumber(use)) &&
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
            (keeps_low(user, mlirOpOperandGetOperandNumber(use)) ||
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

static void bound_arithmetic(struct analysis *a, MlirOperation op)
{
    MlirValue result = ir_result(op, 0);
    bool may_be_low = ends_in_exponentials(result, LOW_STEPS);
    if (keeps_low(op, 0) && reaches_maximum(result, LOW_STEPS))
        return;
    bool is_low[2];
    for (int i = 0; i < 2; i++) {
        MlirValue x = ir_operand(op, i);
        is_low[i] = may_be_low && keeps_low(op, i) && !is_finite_constant(x);
        if (!is_finite_constant(x) && is_planted(a, x, is_low[i], SEARCH_DEPTH))
            return;
    }
    int exponents[2];
    struct bound bound = {0, false};
    for (int i = 0; i < 2; i++) {
        MlirValue x = ir_operand(op, i);
        int max = is_low[1 - i] ? LOW_PARTNER : FINITE + 1;
        exponents[i] = is_low[i] ? confine_above(a, x) : confine(a, x, max);
        bound.is_low |= bound_of(a, x).is_low;
    }
    bound.exponent =
        ir_is(op, "arith.mulf") ? exponents[0] + exponents[1] : MAX(exponents[0], exponents[1]) + 1;
    mark(a, op, "unrepaired");
    if (bound.is_low)
        mark(a, op, "has_low_operand");
    if (bound.exponent > (bound.is_low ? LOW_PARTNER : FINITE))
        watch(a, (struct watch){result, WATCH_MAGNITUDE, true});
    else
        set_bound(a, result, bound);
}

static void bound_ieee_product(struct analysis *a, MlirOperation op)
{
    int exponent =
        confine(a, ir_operand(op, 0), IEEE_FACTOR) + confine(a, ir_operand(op, 1), IEEE_FACTOR);
    if (exponent > FINITE)
        watch(a, (struct watch){ir_result(op, 0), WATCH_MAGNITUDE, true});
    else
        set_bound(a, ir_result(op, 0), (struct bound){exponent, false});
}

/* Where large values are to be expected, the complete form saves running the region twice. */
static void bound_ieee(struct analysis *a, MlirOperation op)
{
    MlirValue result = ir_result(op, 0);
    if (reaches_maximum(result, LOW_STEPS) || ends_in_exponentials(result, LOW_STEPS) ||
        is_planted(a, result, false, SEARCH_DEPTH))
        return;
    if (ir_is(op, "arith.mulf")) {
        bound_ieee_product(a, op);
    } else if (is_f16_addition(op) || has_conversions(a->compilation)) {
        g_array_append_val(a->plan.watches, ((struct watch){result, WATCH_TERMS, false}));
        set_bound(a, result, (struct bound){IEEE_SUM, false});
    } else {
        return;
    }
    mark(a, op, "finite");
}

static void bound_function(struct analysis *a, MlirOperation op,
                           const struct math_function *function)
{
    int count = operand_count(op);
    for (int i = 0; i < count; i++)
        if (!is_exponential(op) && is_planted(a, ir_operand(op, i), false, SEARCH_DEPTH))
            return;
    for (int i = 0; i < count; i++)
        if (is_exponential(op))
            confine_above(a, ir_operand(op, i));
        else
            confine(a, ir_operand(op, i), FUNCTION_OPERAND);
    mark(a, op, "unrepaired");
    if (function->exponent == UNBOUNDED)
        watch(a, (struct watch){ir_result(op, 0), WATCH_MAGNITUDE, true});
    else
        set_bound(a, ir_result(op, 0), (struct bound){function->exponent, false});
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

static void bound_sum_step(struct analysis *a, MlirOperation op, int *terms)
{
    bool is_first = g_hash_table_lookup(a->sums, ir_operand(op, 0).ptr) == terms;
    int exponent = confine(a, ir_operand(op, is_first), FINITE - 2 - LOG_TERMS);
    *terms = MAX(*terms, exponent + LOG_TERMS);
    mark(a, op, "unrepaired");
}

/* Gives where the bound on its terms will be, or null if the loop carries no sum of its own. */
static int *begin_sum(struct analysis *a, MlirOperation loop, int index)
{
    MlirValue carried = carried_by(loop, index);
    g_autoptr(GPtrArray) steps = g_ptr_array_new();
    int budget = 256;
    if (!is_f32_vector(carried) || g_hash_table_contains(a->sums, carried.ptr) ||
        !find_sum(yielded_by(loop, 0, index), carried, steps, &budget) || steps->len == 1)
        return NULL;
    int *terms = NEW(a->compilation, int, 1);
    *terms = confine(a, ir_operand(loop, 3 + index), FINITE - 2);
    for (guint i = 0; i < steps->len; i++) {
        g_hash_table_insert(a->sums, steps->pdata[i], terms);
        set_bound(a, (MlirValue){steps->pdata[i]}, (struct bound){FINITE - 1, false});
    }
    return terms;
}

static void bound_block(struct analysis *a, MlirBlock block);

static void bound_loop(struct analysis *a, MlirOperation loop)
{
    int count = result_count(loop);
    int **terms = NEW(a->compilation, int *, count);
    for (int i = 0; i < count; i++)
        terms[i] = begin_sum(a, loop, i);
    bound_block(a, ir_body(loop, 0));
    for (int i = 0; i < count; i++)
        if (terms[i])
            set_bound(a, ir_result(loop, i), (struct bound){*terms[i] + 1, false});
}

static bool is_ordered(struct analysis *a, MlirValue x)
{
    return is_f32_vector(x) && bound_of(a, x).exponent < UNBOUNDED;
}

static void bound_op(struct analysis *a, MlirOperation op)
{
    if (is_arithmetic(op) && !ir_has(op, "unrepaired")) {
        int *terms = g_hash_table_lookup(a->sums, ir_result(op, 0).ptr);
        if (terms)
            bound_sum_step(a, op, terms);
        else
            bound_arithmetic(a, op);
    } else if (is_ieee_arithmetic(op)) {
        bound_ieee(a, op);
    } else if (ir_is(op, HVX_STORE) && ir_has(op, "partial")) {
        confine(a, ir_operand(op, 0), PARTIAL);
    } else if (math_function_of(op)) {
        bound_function(a, op, math_function_of(op));
    } else if (is_extreme(op) || IS_ANY(op, "arith.cmpf", "arith.truncf")) {
        int last = operand_count(op) - 1;
        if (is_ordered(a, ir_operand(op, 0)) && is_ordered(a, ir_operand(op, last)))
            mark(a, op, "ordered");
    }
}

static void bound_block(struct analysis *a, MlirBlock block)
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
    struct analysis a = {compilation,
                         {limit, g_array_new(false, false, sizeof(struct watch)),
                          g_array_new(false, false, sizeof(struct mark))},
                         bounds,
                         sums};
    bound_block(&a, body);
    return a.plan;
}
