/* Replaces hvx.speculate by its region, with guards that fold the doubtful values into a few
 * registers, and a test of those at the end. The registers are stack slots until LLVM lifts them.
 */
#include "lowering/hvx/optimize/speculate.h"

#define SEARCH_DEPTH 8

/* Any is far beyond real data. A lower one lets more factors multiply with no guard between. */
static const int limits[] = {61, 41, 31};

enum slot {
    SLOT_EXPONENTS,
    SLOT_F16_EXPONENTS,
    SLOT_HIGHEST,
    SLOT_LOWEST,
    SLOT_SCALES,
    SLOT_F16_SIZES,
    SLOT_COUNT
};

struct guarded_region {
    MlirOperation op;
    MlirValue slots[SLOT_COUNT];
};

/* The lanes that matter: all, the first so many, or those that a mask does or does not select. */
struct liveness {
    MlirValue by;
    bool is_inverted;
};

static const struct liveness all_live = {{NULL}, false};

static struct liveness live_under(MlirValue mask, bool is_inverted)
{
    MlirOperation first = defined_by(mask, HVX_FIRST_LANES);
    return (struct liveness){first.ptr && !is_inverted ? ir_operand(first, 0) : mask, is_inverted};
}

static struct liveness liveness_of(MlirValue x, MlirBlock block, int depth);

static struct liveness liveness_in(MlirOpOperand use, MlirBlock block, int depth)
{
    MlirOperation user = mlirOpOperandGetOwner(use);
    unsigned index = mlirOpOperandGetOperandNumber(use);
    if (!mlirBlockEqual(mlirOperationGetBlock(user), block))
        return all_live;
    if (ir_is(user, HVX_STORE) && operand_count(user) == 4)
        return (struct liveness){ir_operand(user, 3), false};
    if (IS_ANY(user, HVX_STORE_MASKED, HVX_SCATTER) && index == 0)
        return live_under(ir_operand(user, 2), false);
    if (ir_is(user, "arith.select") && index > 0 && lane_count(ir_operand(user, 0)))
        return live_under(ir_operand(user, 0), index == 2);
    if (depth > 0 && is_elementwise(user) && result_count(user) == 1)
        return liveness_of(ir_result(user, 0), block, depth - 1);
    return all_live;
}

static struct liveness liveness_of(MlirValue x, MlirBlock block, int depth)
{
    struct liveness agreed = all_live;
    EACH_USE (use, x) {
        struct liveness live = liveness_in(use, block, depth);
        if (!live.by.ptr || (agreed.by.ptr && (live.by.ptr != agreed.by.ptr ||
                                               live.is_inverted != agreed.is_inverted)))
            return all_live;
        agreed = live;
    }
    return agreed;
}

/* The first place in the region where `x` exists. */
static MlirOperation first_op_after(const struct guarded_region *region, MlirValue x)
{
    MlirOperation op = ir_definition(x);
    MlirOperation next = op.ptr ? mlirOperationGetNextInBlock(op)
                                : mlirBlockGetFirstOperation(mlirBlockArgumentGetOwner(x));
    for (op = next; op.ptr; op = mlirOperationGetParentOperation(op))
        if (op.ptr == region->op.ptr && op.ptr != next.ptr)
            return next;
    return mlirBlockGetFirstOperation(ir_body(region->op, 0));
}

static void combine_into(struct guarded_region *region, const struct builder *b, enum slot slot,
                         MlirValue x)
{
    static const char *const instructions[] = {"vmaxub",  "vmaxub", "vmax.sf",
                                               "vmin.sf", "vmaxub", "vmaxuh"};
    if (!region->slots[slot].ptr) {
        struct builder before = ir_before(region->op);
        region->slots[slot] = stack_slot(b, VECTOR_BYTES);
        store_slot(&before, region->slots[slot],
                   ir_constant(&before, ir_vector_type(b, TYPE_I32, WORD_LANES), 0));
    }
    IR_OP(b, HVX_GUARD, .operands = VALUES(region->slots[slot], x),
          .attributes = ATTRIBUTES({"combine", ir_text_attribute(b, instructions[slot])},
                                   {"top_bytes", ir_flag_attribute(b, slot < SLOT_HIGHEST)}));
}

/* Dead lanes load as zeros, of which a reciprocal or a logarithm is not finite. */
static struct liveness lanes_to_guard(const struct guard *guard)
{
    MlirOperation op = ir_definition(guard->value);
    if (!guard->is_result || !is_elementwise(op) || !is_f32_vector(guard->value))
        return all_live;
    return liveness_of(guard->value, mlirOperationGetBlock(op), SEARCH_DEPTH);
}

/* The addition works the same values out, and LLVM merges the two. */
static void guard_terms(struct guarded_region *region, MlirOperation sum)
{
    struct builder b = ir_before(sum);
    bool is_f16 = is_f16_addition(sum);
    MlirValue terms[2];
    for (int i = 0; i < 2; i++)
        terms[i] = is_f16 ? ir_operand(ir_definition(ir_operand(sum, i)), 0) : ir_operand(sum, i);
    combine_into(region, &b, is_f16 ? SLOT_F16_SIZES : SLOT_SCALES,
                 each_call(&b, is_f16 ? "trihex_f16_addition_size" : "trihex_addition_scale",
                           mlirValueGetType(terms[0]), (struct values){2, terms}));
}

static void add_guard(struct guarded_region *region, const struct guard *guard,
                      struct liveness live)
{
    MlirValue x = guard->value;
    if (guard->kind == GUARD_TERMS) {
        guard_terms(region, ir_definition(x));
        return;
    }
    MlirOperation place = first_op_after(region, x);
    MlirOperation after_mask = live.by.ptr ? first_op_after(region, live.by) : place;
    if (mlirBlockEqual(mlirOperationGetBlock(after_mask), mlirOperationGetBlock(place)) &&
        mlirOperationIsBeforeInBlock(place, after_mask))
        place = after_mask;
    struct builder b = ir_before(place);
    if (live.by.ptr) {
        MlirValue mask = lane_count(live.by)
                             ? live.by
                             : ir_value(&b, HVX_FIRST_LANES, retyped(x, TYPE_I1), VALUES(live.by));
        MlirValue zero = constant_like(&b, x, 0);
        x = live.is_inverted ? ir_select(&b, mask, zero, x) : ir_select(&b, mask, x, zero);
    }
    if (guard->kind == GUARD_UPPER) {
        combine_into(region, &b, SLOT_HIGHEST, x);
        combine_into(region, &b, SLOT_LOWEST, x);
    } else {
        combine_into(region, &b, element_type(x) == TYPE_F16 ? SLOT_F16_EXPONENTS : SLOT_EXPONENTS,
                     x);
    }
}

static MlirValue has_fired(const struct builder *b, MlirValue slot, enum slot kind, int limit)
{
    MlirValue seen = load_slot(b, slot, ir_vector_type(b, TYPE_I32, WORD_LANES));
    uint32_t too_large = (127U + limit) << 23;
    if (kind == SLOT_HIGHEST)
        return ir_compare_with(b, I_SGT, seen, too_large - 1);
    if (kind == SLOT_LOWEST)
        return ir_compare_with(b, I_UGT, seen, F32_SIGN | F32_INFINITY);
    if (kind == SLOT_SCALES)
        return ir_compare_with(b, I_UGT, seen, (124U << 23) - 1);
    if (kind == SLOT_F16_SIZES)
        return each_instruction(b, "vgtuh", retyped(seen, TYPE_I1),
                                VALUES(seen, constant_like(b, seen, 0xf7fff7ff)));
    uint64_t top_byte = kind == SLOT_EXPONENTS ? too_large >> 24 : 0x7c;
    return each_instruction(b, "vgtub", retyped(seen, TYPE_I1),
                            VALUES(seen, constant_like(b, seen, (top_byte - 1) * 0x01010101)));
}

static MlirValue any_has_fired(const struct builder *b, const struct guarded_region *region,
                               int limit)
{
    MlirValue fired = {NULL};
    for (enum slot kind = 0; kind < SLOT_COUNT; kind++) {
        if (!region->slots[kind].ptr)
            continue;
        MlirValue mask = has_fired(b, region->slots[kind], kind, limit);
        fired = fired.ptr ? ir_binary(b, "arith.ori", fired, mask) : mask;
    }
    MlirType truth = ir_scalar_type(b, TYPE_I1);
    return fired.ptr ? ir_value(b, HVX_ANY, truth, VALUES(fired)) : ir_constant(b, truth, 0);
}

static struct speculation cheapest_plan(struct compilation *compilation, MlirBlock body)
{
    struct speculation best = plan_speculation(compilation, body, limits[0]);
    for (size_t i = 1; i < G_N_ELEMENTS(limits); i++) {
        struct speculation other = plan_speculation(compilation, body, limits[i]);
        bool is_better = other.guards->len < best.guards->len;
        g_array_unref(is_better ? best.guards : other.guards);
        g_array_unref(is_better ? best.flags : other.flags);
        best = is_better ? other : best;
    }
    return best;
}

static int carry_out_plan(struct compilation *compilation, struct guarded_region *region)
{
    struct speculation plan = cheapest_plan(compilation, ir_body(region->op, 0));
    const struct guard *guards = (struct guard *)plan.guards->data;
    struct liveness *lives = NEW(compilation, struct liveness, plan.guards->len);
    for (guint i = 0; i < plan.guards->len; i++)
        lives[i] = lanes_to_guard(&guards[i]);
    for (guint i = 0; i < plan.guards->len; i++)
        add_guard(region, &guards[i], lives[i]);
    for (guint i = 0; i < plan.flags->len; i++)
        set_flag(g_array_index(plan.flags, struct op_flag, i).op,
                 g_array_index(plan.flags, struct op_flag, i).flag);
    g_array_unref(plan.guards);
    g_array_unref(plan.flags);
    return plan.limit;
}

static void lower_speculation(struct compilation *compilation, MlirOperation op)
{
    if (!ir_is(op, HVX_SPECULATE))
        return;
    struct guarded_region region = {.op = op};
    bool has_fixups = has_qfloat(compilation) && !has_extended_qfloat(compilation) &&
                      compilation->options.math == MATH_DEFAULT;
    int limit = has_fixups ? carry_out_plan(compilation, &region) : 0;
    struct builder b = ir_before(op);
    EACH_OP (inner, ir_body(op, 0))
        if (!ir_is(inner, HVX_DONE))
            mlirOperationMoveBefore(inner, op);
    ir_replace(op, VALUES(any_has_fired(&b, &region, limit)));
}

void lower_speculations(struct compilation *compilation, MlirOperation function)
{
    visit_ops(compilation, function, lower_speculation);
}
