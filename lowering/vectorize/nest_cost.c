/* Sums up a nest's costs, and decides between HVX and the scalar unit, and whether to speculate. */
#include "lowering/vectorize/nest.h"
#include "lowering/vectorize/plan/cost.h"

/* Below this many guarded vector ops in all, testing the guard costs more than fixing up each. */
enum { MIN_GUARDED = 12 };

/* How a nest needs a node: as vector data, as a vector of addresses or a mask, or as a scalar. */
enum use_role { AS_DATA = 1, AS_PLACE = 2, AS_SCALAR = 4 };

struct cost_visitor {
    struct emitter *e;
    struct ptr_analysis *strides;
    GHashTable *roles;
    struct nest_cost found;
    int slowest_cost;
};

static void note_size(struct nest_cost *found, enum type type, bool is_in_memory)
{
    if (is_in_memory)
        found->min_bytes = MIN(found->min_bytes, type_bytes(type));
    found->max_bytes = MAX(found->max_bytes, type_bytes(type));
}

static void note_by_lanes(struct cost_visitor *s, const struct node *node, int cost)
{
    s->found.by_lanes_cost += cost;
    if (node && cost > s->slowest_cost) {
        s->found.slowest = node;
        s->slowest_cost = cost;
    }
}

static void visit(struct cost_visitor *s, struct node *node, enum use_role role);

static void visit_access(struct cost_visitor *s, enum access_kind kind,
                         const struct nest_write *access, bool is_store)
{
    enum type type = access->value->type;
    struct node *stride = kind == ACCESS_SCATTERED ? NULL : stride_of(s->strides, access->address);
    int cost = access_cost(stride, type, stride_axis(s->strides)->usual, is_store);
    s->found.vector_cost += cost;
    if (cost >= COST_GATHER)
        note_by_lanes(s, is_store ? access->store : access->value, cost);
    s->found.vector_cost += kind == ACCESS_MASKED    ? COST_GATHER / 3
                            : kind == ACCESS_BOUNDED ? COST_BOUNDS
                                                     : 0;
    s->found.scalar_cost += node_equals(access->mask, 1) ? 1 : 3;
    s->found.streams += kind == ACCESS_CONTIGUOUS;
    s->found.gathers += kind == ACCESS_SCATTERED || kind == ACCESS_MASKED;
    note_size(&s->found, type, kind != ACCESS_SCATTERED);
    visit(s, access->address, kind == ACCESS_SCATTERED ? AS_PLACE : AS_SCALAR);
    visit(s, access->mask, AS_PLACE);
}

static void visit_load(struct cost_visitor *s, struct node *load)
{
    enum access_kind kind = load_kind(s->strides, load);
    if (kind == ACCESS_REPEATED) {
        s->found.vector_cost += COST_REPEAT;
        s->found.scalar_cost += 2;
        s->found.fixed_patterns++;
        note_size(&s->found, load->type, true);
        visit(s, operand(load, 0), AS_SCALAR);
        return;
    }
    if (kind != ACCESS_LOOKUP) {
        visit_access(s, kind,
                     &(struct nest_write){operand(load, 0), operand(load, 1), .value = load},
                     false);
        return;
    }
    struct lookup lookup = lookup_of(s->strides, load);
    s->found.vector_cost += lookup_cost(lookup.butterfly ? 1 : lookup.window, load->type);
    s->found.scalar_cost += 2;
    note_size(&s->found, load->type, true);
    visit(s, lookup.base, AS_SCALAR);
    s->found.fixed_patterns += lookup.butterfly != 0;
    if (!lookup.butterfly)
        visit(s, lookup.narrow_offset, AS_PLACE);
}

static bool is_guarded(const struct node *node)
{
    bool casts_half = (node->op == OP_FEXTEND && operand(node, 0)->type == TYPE_F16) ||
                      (node->op == OP_FTRUNCATE && node->type == TYPE_F16);
    bool has_finite_form = node->type == TYPE_F32 && is_float_add_or_mul(node);
    return has_finite_form ? !node->value : casts_half || is_qfloat_arithmetic(node);
}

static bool extends_byte(const struct node *node)
{
    return (node->op == OP_EXTEND_S || node->op == OP_EXTEND_U) &&
           operand(node, 0)->type == TYPE_I8;
}

static bool is_slow_in_ieee(const struct options *options, const struct node *node)
{
    return !features_of(options->arch)->has_extended_qfloat || !is_float_add_or_mul(node);
}

static void weigh_op(struct cost_visitor *s, const struct node *node)
{
    const struct options *options = &s->e->compilation->options;
    int cost = vector_cost(options, node);
    s->found.vector_cost += cost;
    s->found.compute_cost += cost;
    if (cost > WORD_LANES * scalar_cost(node))
        note_by_lanes(s, node, cost);
    s->found.scalar_cost += scalar_cost(node);
    s->found.guarded += is_guarded(node);
    s->found.byte_products += node->op == OP_MUL && node->type == TYPE_I32 &&
                              extends_byte(operand(node, 0)) && extends_byte(operand(node, 1));
    s->found.has_ieee_arithmetic |= node->is_ieee && is_slow_in_ieee(options, node);
    note_size(&s->found, node->type, false);
}

/* Scalar code turns the sums and multiples in an address into one addition. */
static bool is_induction(const struct node *node)
{
    return node->op == OP_ADD || node->op == OP_SUB || node->op == OP_MUL;
}

static void visit(struct cost_visitor *s, struct node *node, enum use_role role)
{
    if (node->axes.count == 0)
        return;
    const struct node *stride = stride_of(s->strides, node);
    if (stride && node_equals(stride, 0))
        role = AS_SCALAR;
    unsigned seen = GPOINTER_TO_UINT(g_hash_table_lookup(s->roles, node));
    if (seen & role)
        return;
    g_hash_table_insert(s->roles, node, GUINT_TO_POINTER(seen | role));
    if (node->op == OP_LOAD && !seen)
        g_ptr_array_add(s->found.loads, node);
    bool is_new_vector = role != AS_SCALAR && !(seen & ~(unsigned)AS_SCALAR);
    s->found.has_float_addressing |=
        role == AS_PLACE && (is_guarded(node) || node->op == OP_FCOMPARE);
    if (role != AS_SCALAR && node->op == OP_LOAD) {
        if (is_new_vector)
            visit_load(s, node);
        visit(s, operand(node, 2), role);
        return;
    }
    if (is_new_vector)
        weigh_op(s, node);
    else if (!seen && axes_have(node->axes, stride_axis(s->strides)) && !is_induction(node))
        s->found.scalar_cost += scalar_cost(node);
    bool is_ramp = stride && stride->op == OP_CONSTANT && node->type == TYPE_I32;
    for (int i = 0; i < node->operands.count; i++)
        visit(s, operand(node, i), is_ramp ? AS_SCALAR : role);
}

struct nest_cost nest_cost_of(struct emitter *e, const struct nest *nest,
                              struct ptr_analysis *strides)
{
    g_autoptr(GHashTable) roles = g_hash_table_new(NULL, NULL);
    struct cost_visitor s = {
        e, strides, roles, {g_ptr_array_new(), .min_bytes = 4, .max_bytes = 1}, 0};
    for (guint i = 0; i < nest->writes->len; i++) {
        const struct nest_write *write = &g_array_index(nest->writes, struct nest_write, i);
        visit_access(&s, write_kind(strides, write), write, true);
        visit(&s, write->value, AS_DATA);
    }
    const struct nest_accumulation *accumulation = &nest->accumulation;
    for (int i = 0; i < accumulation->combiner.count; i++) {
        struct node *result = accumulation->combiner.result[i];
        visit(&s, accumulation->inputs[i], AS_DATA);
        visit(&s, result, AS_DATA);
        if (accumulation->initial)
            visit(&s, accumulation->initial[i], AS_DATA);
        s.found.guarded += node_is(result, IS_FLOAT_MIN_MAX);
    }
    if (nest->condition)
        visit(&s, nest->condition, AS_DATA);
    return s.found;
}

void nest_cost_clear(struct nest_cost *summary)
{
    g_ptr_array_unref(summary->loads);
}

static double hvx_cost(const struct nest *nest, const struct nest_cost *summary)
{
    const struct axis *lanes = nest->lanes;
    double rows = axes_usual(nest->axes) / (double)lanes->usual;
    double row = (double)divide_up(lanes->usual, WORD_LANES) * summary->vector_cost;
    if (lanes->capacity % WORD_LANES)
        row += summary->streams * COST_PART_ACCESS;
    double fixed = 10;
    const struct nest_accumulation *accumulation = &nest->accumulation;
    if (accumulation->along == lanes && accumulation->is_scan) {
        row += (double)divide_up(lanes->usual, WORD_LANES) * 40 * accumulation->combiner.count;
    } else if (accumulation->along == lanes) {
        row += 12 * accumulation->combiner.count;
        fixed += 2 * COST_CALL;
    }
    return rows * row + fixed + (nest->condition ? 24 : 0);
}

void nest_decide(struct emitter *e, struct nest *nest)
{
    const struct options *options = &e->compilation->options;
    nest->is_vector = nest->is_speculative = false;
    if (e->is_rare)
        nest->effort = EFFORT_LEAST;
    if (!plans_for_hvx(options) || !nest->lanes || nest->lanes->capacity < 2) {
        nest->why_scalar = !options->hvx       ? "HVX is off"
                           : options->is_large ? "the kernel is too large"
                                               : "it has too few elements";
        return;
    }
    g_auto(NestCost) summary = nest_cost_of(e, nest, plan_strides(e->plan, nest->lanes));
    double elements = axes_usual(nest->axes);
    nest->is_vector = hvx_cost(nest, &summary) < elements * (summary.scalar_cost + 1);
    if (summary.compute_cost < WORD_LANES * 5)
        nest->why_scalar = "its elements are too few or too scattered for HVX to gain";
    else
        nest->why_scalar = has_vector_floats(options) ? "most of its work has no HVX form"
                                                      : "HVX has no floats before v68";
    nest->is_speculative = nest->is_vector && options->math == MATH_DEFAULT &&
                           has_legacy_qfloat(options) && !summary.has_float_addressing &&
                           !nest->condition && !nest->is_ordered && !e->is_rare &&
                           summary.guarded * elements >= MIN_GUARDED * WORD_LANES;
}
