/* Replaces every vector by registers: finds each op's selector, remembers what has been made, and
 * rebuilds the control flow that carries vectors. */
#include "lowering/hvx/select/registers.h"

/* Demand recurses along chains of operands, so long chains are selected in stages. */
#define STAGE_DEPTH 64

static const struct {
    const char *name;
    op_selector *select;
} selectors[] = {
    {"arith.addf", select_float_add}, {"arith.addi", select_add},
    {"arith.andi", select_logic},     {"arith.bitcast", select_bitcast},
    {"arith.cmpi", select_compare},   {"arith.constant", select_constant},
    {"arith.extf", select_widen},     {"arith.extsi", select_widen},
    {"arith.extui", select_widen},    {"arith.mulf", select_float_multiply},
    {"arith.muli", select_multiply},  {"arith.negf", select_float_negate},
    {"arith.ori", select_logic},      {"arith.select", select_select},
    {"arith.shli", select_shift},     {"arith.shrsi", select_shift},
    {"arith.shrui", select_shift},    {"arith.subf", select_float_add},
    {"arith.truncf", select_narrow},  {"arith.trunci", select_narrow},
    {"arith.xori", select_logic},     {"vector.broadcast", select_broadcast},
#define LOWERED_BY(pass) select_plain /* which reports the op as an error */
#define OP(symbol, name, traits, selector) {symbol, selector},
#include "lowering/hvx/ops.def"
#undef OP
};

static op_selector *selector_for(MlirOperation op)
{
    for (size_t i = 0; i < G_N_ELEMENTS(selectors); i++)
        if (ir_is(op, selectors[i].name))
            return selectors[i].select;
    return select_plain;
}

static bool layouts_equal(struct layout a, struct layout b)
{
    return a.width == b.width && a.base_width == b.base_width && a.qf32 == b.qf32;
}

static void remember(struct selection *selection, MlirValue value, struct layout layout,
                     struct registers registers)
{
    struct version **last = &layout_plan_of(selection, value)->versions;
    while (*last)
        last = &(*last)->next;
    *last = NEW(selection->compilation, struct version, 1);
    **last = (struct version){layout, registers, NULL};
}

static const struct version *find_version(const struct layout_plan *plan, struct layout layout)
{
    const struct version *version = plan->versions;
    while (version && !layouts_equal(version->layout, layout))
        version = version->next;
    return version;
}

/* The version from which `wanted` is best reached; selects the value's op if need be. */
static const struct version *nearest_version(struct select_site *site, struct layout wanted)
{
    const struct layout_plan *plan = layout_plan_of(site->selection, site->result);
    site->layout = layout_for(lane_count(site->result), plan->width ? plan->width : wanted.width,
                              MAX(wanted.base_width, plan->base_width));
    site->layout.qf32 = plan->qf32;
    if (plan->versions && plan->base_width)
        return plan->versions;
    if (!find_version(plan, site->layout))
        remember(site->selection, site->result, site->layout, selector_for(site->op)(site));
    return find_version(plan, site->layout);
}

struct registers registers_of(const struct select_site *user, MlirValue value, struct layout layout)
{
    struct selection *selection = user->selection;
    const struct layout_plan *plan = layout_plan_of(selection, value);
    const struct version *version = find_version(plan, layout);
    if (version)
        return version->registers;
    struct select_site site = {selection, ir_before(plan->anchor), plan->anchor, value, layout};
    version = nearest_version(&site, layout);
    if (layouts_equal(version->layout, layout))
        return version->registers;
    struct registers registers =
        convert_layout(&site, value, version->registers, version->layout, layout);
    remember(selection, value, layout, registers);
    return registers;
}

struct registers natural_registers(const struct select_site *site, MlirValue value)
{
    return registers_of(site, value, natural(lane_width(element_type(value))));
}

struct layout any_layout(const struct select_site *site, MlirValue value)
{
    const struct version *first = layout_plan_of(site->selection, value)->versions;
    return as_ieee(first ? first->layout : planned_layout(site->selection, value));
}

static struct values values_in(const GArray *array)
{
    return (struct values){(int)array->len, (const MlirValue *)array->data};
}

struct walk {
    struct selection selection;
    GArray *spent;  /* ops to erase, in program order */
    GArray *guards; /* selected last, when what they guard has found its layout */
};

static struct select_site site_of(struct walk *walk, MlirOperation op)
{
    return (struct select_site){.selection = &walk->selection, .b = ir_before(op), .op = op};
}

static int carried_count(struct walk *walk, MlirValue value)
{
    return planes_of(value) *
           register_count(lane_count(value), planned_layout(&walk->selection, value).width);
}

/* Appends `value`, in the layout of the argument or result that it feeds. Masks travel as bytes,
 * since there are only four predicate registers. */
static void pass_value(const struct select_site *site, GArray *values, MlirValue value,
                       MlirValue receiver)
{
    if (!lane_count(value)) {
        g_array_append_val(values, value);
        return;
    }
    struct registers registers =
        registers_of(site, value, planned_layout(site->selection, receiver));
    for (int i = 0; i < registers.count; i++) {
        MlirValue x = registers.at[i];
        if (element_type(value) == TYPE_I1)
            x = mask_to_bytes(site, x);
        g_array_append_val(values, x);
    }
}

static void add_types(struct walk *walk, GArray *types, MlirValue value)
{
    MlirType type = lane_count(value) ? walk->selection.vector : mlirValueGetType(value);
    for (int i = lane_count(value) ? carried_count(walk, value) : 1; i > 0; i--)
        g_array_append_val(types, type);
}

/* Makes the values from `fresh` on stand for `old`, and returns how many that took. */
static int receive_value(struct walk *walk, MlirOperation anchor, MlirValue old,
                         const MlirValue *fresh)
{
    if (!lane_count(old)) {
        mlirValueReplaceAllUsesOfWith(old, *fresh);
        return 1;
    }
    struct select_site site = site_of(walk, anchor);
    struct registers registers = new_registers(&site, carried_count(walk, old));
    for (int i = 0; i < registers.count; i++)
        registers.at[i] = element_type(old) == TYPE_I1 ? bytes_to_mask(&site, fresh[i]) : fresh[i];
    layout_plan_of(&walk->selection, old)->anchor = anchor;
    remember(&walk->selection, old, planned_layout(&walk->selection, old), registers);
    return registers.count;
}

/* The argument or result that operand `index` of a control flow op or its terminator feeds. */
static MlirValue receiver_of(MlirOperation op, MlirOperation old_owner, int index)
{
    if (ir_is(old_owner, "scf.while") && !ir_is(op, "scf.condition"))
        return mlirBlockGetArgument(ir_body(old_owner, 0), index);
    int skipped = ir_is(op, "scf.for") ? 3 : ir_is(op, "scf.condition");
    return ir_result(old_owner, index - skipped);
}

static GArray *pass_operands(struct walk *walk, MlirOperation op, MlirOperation old_owner)
{
    struct select_site site = site_of(walk, op);
    GArray *values = g_array_new(false, false, sizeof(MlirValue));
    for (int i = 0; i < operand_count(op); i++) {
        MlirValue value = ir_operand(op, i);
        pass_value(&site, values, value, lane_count(value) ? receiver_of(op, old_owner, i) : value);
    }
    return values;
}

static MlirBlock move_body(struct walk *walk, const struct builder *outer, MlirBlock old)
{
    g_autoptr(GArray) types = g_array_new(false, false, sizeof(MlirType));
    for (int i = 0; i < mlirBlockGetNumArguments(old); i++)
        add_types(walk, types, mlirBlockGetArgument(old, i));
    MlirBlock body = ir_block(outer, (struct types){(int)types->len, (MlirType *)types->data});
    struct builder b = ir_inside(outer, body);
    MlirOperation anchor = ir_definition(ir_i32(&b, 0));
    EACH_OP (op, old) {
        mlirOperationRemoveFromParent(op);
        mlirBlockAppendOwnedOperation(body, op);
    }
    MlirValue *fresh = NEW(walk->selection.compilation, MlirValue, types->len);
    for (guint i = 0; i < types->len; i++)
        fresh[i] = mlirBlockGetArgument(body, i);
    for (int i = 0; i < mlirBlockGetNumArguments(old); i++)
        fresh += receive_value(walk, anchor, mlirBlockGetArgument(old, i), fresh);
    return body;
}

static void select_ops(struct walk *walk, MlirOperation first, MlirOperation old_owner);

static MlirOperation rebuild_control_flow(struct walk *walk, MlirOperation old,
                                          const MlirBlock *bodies)
{
    struct builder b = ir_before(old);
    g_autoptr(GArray) operands = pass_operands(walk, old, old);
    g_autoptr(GArray) types = g_array_new(false, false, sizeof(MlirType));
    for (int i = 0; i < result_count(old); i++)
        add_types(walk, types, ir_result(old, i));
    MlirOperation op = IR_OP(&b, op_name(old), .operands = values_in(operands),
                             .results = {(int)types->len, (MlirType *)types->data},
                             .bodies = {(int)mlirOperationGetNumRegions(old), bodies});
    for (int i = 0; i < mlirOperationGetNumAttributes(old); i++) {
        MlirNamedAttribute attribute = mlirOperationGetAttribute(old, i);
        mlirOperationSetAttributeByName(op, mlirIdentifierStr(attribute.name), attribute.attribute);
    }
    return op;
}

static void select_control_flow(struct walk *walk, MlirOperation old)
{
    struct builder b = ir_before(old);
    int regions = (int)mlirOperationGetNumRegions(old);
    MlirBlock bodies[2];
    MlirOperation firsts[2];
    for (int i = 0; i < regions; i++) {
        firsts[i] = mlirBlockGetFirstOperation(ir_body(old, i));
        bodies[i] = move_body(walk, &b, ir_body(old, i));
    }
    MlirOperation op = rebuild_control_flow(walk, old, bodies);
    const MlirValue *fresh = results_of(walk->selection.compilation, op).at;
    for (int i = 0; i < result_count(old); i++)
        fresh += receive_value(walk, old, ir_result(old, i), fresh);
    g_array_append_val(walk->spent, old);
    for (int i = 0; i < regions; i++)
        select_ops(walk, firsts[i], old);
}

static void select_op(struct walk *walk, MlirOperation op, MlirOperation old_owner)
{
    struct select_site site = site_of(walk, op);
    MlirValue result = result_count(op) > 0 ? ir_result(op, 0) : KEEP;
    g_array_append_val(walk->spent, op);
    if (IS_ANY(op, "scf.yield", "scf.condition")) {
        g_autoptr(GArray) operands = pass_operands(walk, op, old_owner);
        IR_OP(&site.b, op_name(op), .operands = values_in(operands));
    } else if (ir_is(op, HVX_GUARD)) {
        g_array_append_val(walk->guards, op);
    } else if (!result.ptr || !lane_count(result)) {
        selector_for(op)(&site);
    } else if (layout_plan_of(&walk->selection, result)->depth % STAGE_DEPTH == STAGE_DEPTH - 1) {
        registers_of(&site, result, planned_layout(&walk->selection, result));
    }
}

static void select_ops(struct walk *walk, MlirOperation first, MlirOperation old_owner)
{
    for (MlirOperation op = first; op.ptr; op = mlirOperationGetNextInBlock(op)) {
        int regions = (int)mlirOperationGetNumRegions(op);
        if (has_vectors(op) && regions > 0)
            select_control_flow(walk, op);
        else if (has_vectors(op))
            select_op(walk, op, old_owner);
        else
            for (int i = 0; i < regions; i++)
                if (ir_body(op, i).ptr)
                    select_ops(walk, mlirBlockGetFirstOperation(ir_body(op, i)), op);
    }
}

void select_registers(struct compilation *compilation, MlirOperation function)
{
    struct builder b = ir_before(function);
    g_autoptr(GHashTable) plans = g_hash_table_new(NULL, NULL);
    g_autoptr(GArray) spent = g_array_new(false, false, sizeof(MlirOperation));
    g_autoptr(GArray) guards = g_array_new(false, false, sizeof(MlirOperation));
    struct walk walk = {{compilation, plans, ir_vector_type(&b, TYPE_I32, WORD_LANES),
                         ir_vector_type(&b, TYPE_I32, VECTOR_BYTES / 2),
                         ir_vector_type(&b, TYPE_I1, VECTOR_BYTES)},
                        spent,
                        guards};
    plan_layouts(&walk.selection, ir_body(function, 0));
    select_ops(&walk, mlirBlockGetFirstOperation(ir_body(function, 0)), function);
    for (guint i = 0; i < guards->len; i++) {
        struct select_site site = site_of(&walk, g_array_index(guards, MlirOperation, i));
        select_guard(&site);
    }
    for (guint i = spent->len; i-- > 0;)
        mlirOperationDestroy(g_array_index(spent, MlirOperation, i));
}
