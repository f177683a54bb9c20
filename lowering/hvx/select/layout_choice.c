/* Chooses each vector's layout: the order of its lanes, and whether its floats are qf32.
 *
 * A widening instruction deinterleaves, and a narrowing one interleaves. Elementwise ops work in
 * any order, so a result inherits its operands' order, and the two shuffles cancel. In the same way
 * a sum stays qf32 until a user needs IEEE bits. One pass goes from operands to results, and a
 * second settles the values that loops carry.
 *
 *     a, b: i8                 natural
 *     w = extend(a) * extend(b)    i16, even and odd elements in two registers
 *     r = truncate(w >> 7)     natural again, with no shuffle
 *
 * A choice only saves instructions: registers_of converts between any two layouts. */
#include "lowering/hvx/select/registers.h"

int lane_width(enum type type)
{
    return MIN(type_bytes(type), 4);
}

struct layout_plan *layout_plan_of(struct selection *selection, MlirValue value)
{
    struct layout_plan *plan = g_hash_table_lookup(selection->plans, value.ptr);
    if (!plan) {
        plan = NEW(selection->compilation, struct layout_plan, 1);
        plan->width = element_type(value) == TYPE_I1 ? 0 : lane_width(element_type(value));
        plan->anchor = ir_definition(value);
        g_hash_table_insert(selection->plans, (void *)value.ptr, plan);
    }
    return plan;
}

struct layout planned_layout(struct selection *selection, MlirValue value)
{
    const struct layout_plan *plan = layout_plan_of(selection, value);
    int width = plan->width ? plan->width : MAX(1, VECTOR_BYTES / lane_count(value));
    struct layout layout =
        layout_for(lane_count(value), width, plan->base_width ? plan->base_width : width);
    layout.qf32 = plan->qf32;
    return layout;
}

static bool is_zero(MlirValue value)
{
    float number;
    return constant_float(value, &number) && float_bits(number) == 0;
}

/* Whether `value` is `carried` plus other terms, in some lanes at least. */
static bool extends_sum(MlirValue value, MlirValue carried, int depth)
{
    MlirOperation op = ir_definition(value);
    if (mlirValueEqual(value, carried))
        return true;
    if (depth == 0)
        return false;
    if (ir_is(op, "scf.for")) {
        int index = (int)mlirOpResultGetResultNumber(value);
        return extends_sum(ir_operand(op, 3 + index), carried, depth - 1);
    }
    if (!IS_ANY(op, "arith.addf", "arith.subf", "arith.select"))
        return false;
    int first = ir_is(op, "arith.select");
    return extends_sum(ir_operand(op, first), carried, depth - 1) ||
           extends_sum(ir_operand(op, first + 1), carried, depth - 1);
}

/* Making qf32 of anything else would cost a move its exactness. */
static bool joins_in_qf32(struct selection *selection, MlirValue sum, MlirValue other)
{
    return layout_plan_of(selection, sum)->qf32 &&
           (layout_plan_of(selection, other)->qf32 || is_zero(other) ||
            (mlirValueIsABlockArgument(other) && extends_sum(sum, other, 1)));
}

static bool gives_qf32(struct selection *selection, MlirOperation op)
{
    bool is_extended = has_extended_qfloat(selection->compilation);
    if (IS_ANY(op, "arith.addf", "arith.subf", "arith.mulf"))
        return !is_exact(op);
    if (ir_has(op, "qf32") || (is_extended && f16_source(ir_result(op, 0)).ptr))
        return true;
    if (is_extended && ir_is(op, "arith.negf"))
        return false;
    if (IS_ANY(op, "arith.negf", HVX_HALVES, HVX_ROTATE))
        return layout_plan_of(selection, ir_operand(op, 0))->qf32;
    if (ir_is(op, HVX_UNZIP))
        return layout_plan_of(selection, ir_operand(op, 0))->qf32 &&
               layout_plan_of(selection, ir_operand(op, 1))->qf32;
    return ir_is(op, "arith.select") &&
           (joins_in_qf32(selection, ir_operand(op, 1), ir_operand(op, 2)) ||
            joins_in_qf32(selection, ir_operand(op, 2), ir_operand(op, 1)));
}

static bool is_invariant(MlirValue value, MlirOperation user)
{
    MlirOperation op = ir_definition(value);
    return op.ptr && !mlirBlockEqual(mlirOperationGetBlock(op), mlirOperationGetBlock(user)) &&
           ir_is(mlirOperationGetParentOperation(user), "scf.for");
}

static void plan_result(struct selection *selection, MlirOperation op, MlirValue result)
{
    struct layout_plan *plan = layout_plan_of(selection, result);
    bool is_mask = element_type(result) == TYPE_I1;
    bool is_long_sum = false;
    int qf32_operands = 0, varying_width = 0, invariant_width = 0;
    for (int i = 0; i < operand_count(op); i++) {
        /* The order of a table's lanes says nothing of the result's. */
        if (!lane_count(ir_operand(op, i)) || (i == 0 && ir_is(op, HVX_LOOKUP_BYTES)))
            continue;
        const struct layout_plan *operand = layout_plan_of(selection, ir_operand(op, i));
        if (is_mask)
            plan->width = MAX(plan->width, operand->width);
        int *base_width = is_invariant(ir_operand(op, i), op) ? &invariant_width : &varying_width;
        *base_width = MAX(*base_width, operand->base_width);
        plan->depth = MAX(plan->depth, operand->depth + 1);
        is_long_sum |= operand->is_long_sum;
        qf32_operands += operand->qf32;
    }
    /* An invariant is shuffled to suit, once, before the loop. */
    plan->base_width = MAX(plan->base_width, varying_width ? varying_width : invariant_width);
    is_long_sum |= qf32_operands == 2 && IS_ANY(op, "arith.addf", "arith.subf");
    if (has_trait(op, TRAIT_NATURAL))
        plan->base_width = plan->width;
    if (ir_is(op, HVX_SPREAD))
        plan->base_width = 0;
    else if (plan->base_width)
        plan->base_width = layout_for(lane_count(result), plan->width, plan->base_width).base_width;
    plan->qf32 = gives_qf32(selection, op);
    plan->is_long_sum = is_long_sum && plan->qf32 && !ir_is(op, "arith.mulf");
}

static void plan_as(struct selection *selection, MlirValue value, struct layout layout)
{
    struct layout_plan *plan = layout_plan_of(selection, value);
    plan->width = layout.width;
    plan->base_width = layout.base_width;
    plan->qf32 = plan->is_long_sum = layout.qf32;
}

static void plan_block(struct selection *selection, MlirBlock block);

/* A carried value takes its yielded value's layout, which the next round of planning builds on. */
static void plan_loop(struct selection *selection, MlirOperation loop)
{
    plan_block(selection, ir_body(loop, 0));
    for (int i = 0; i < result_count(loop); i++) {
        MlirValue carried = carried_by(loop, i), yielded = yielded_by(loop, 0, i);
        if (!lane_count(carried))
            continue;
        struct layout layout = planned_layout(selection, yielded);
        layout.qf32 &= extends_sum(yielded, carried, 8);
        plan_as(selection, carried, layout);
        plan_as(selection, ir_result(loop, i), layout);
    }
}

static void plan_as_natural(struct selection *selection, MlirValue value)
{
    if (lane_count(value))
        plan_as(selection, value, natural(planned_layout(selection, value).width));
}

static void plan_branches(struct selection *selection, MlirOperation op)
{
    for (int region = 0; region < mlirOperationGetNumRegions(op); region++) {
        MlirBlock body = ir_body(op, region);
        if (!body.ptr)
            continue;
        for (int i = 0; i < mlirBlockGetNumArguments(body); i++)
            plan_as_natural(selection, mlirBlockGetArgument(body, i));
        plan_block(selection, body);
    }
    for (int i = 0; i < result_count(op); i++)
        plan_as_natural(selection, ir_result(op, i));
}

static void plan_block(struct selection *selection, MlirBlock block)
{
    EACH_OP (op, block) {
        if (ir_is(op, "scf.for"))
            plan_loop(selection, op);
        else if (mlirOperationGetNumRegions(op) > 0)
            plan_branches(selection, op);
        else if (ir_has(op, "summed_again") && has_one_use(ir_operand(op, 0)))
            layout_plan_of(selection, ir_operand(op, 0))->is_long_sum =
                false; /* the total is flushed */
        else
            for (int i = 0; i < result_count(op); i++)
                if (lane_count(ir_result(op, i)))
                    plan_result(selection, op, ir_result(op, i));
    }
}

void plan_layouts(struct selection *selection, MlirBlock body)
{
    plan_block(selection, body);
    plan_block(selection, body);
}
