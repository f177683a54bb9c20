/* Applies the combiner of a reduction or scan: to two values, and across lanes. */
#include "lowering/vectorize/nest.h"

struct combiner combiner_allocate(struct emitter *e, int count)
{
    struct node **nodes = NEW(e->compilation, struct node *, 3 * (size_t)count + 1);
    return (struct combiner){count, nodes, nodes + count, nodes + 2 * (ptrdiff_t)count};
}

struct combiner combiner_create(struct emitter *e, struct nodes statements, struct axis *lanes)
{
    int count = 0;
    for (int i = 0; i < statements.count; i++)
        count += statements.at[i]->operands.count;
    struct combiner combiner = combiner_allocate(e, count);
    struct axes axes = axes_of(e->graph, lanes);
    for (int i = 0, first = 0; i < statements.count; i++) {
        const struct block *body = statements.at[i]->bodies[0];
        int values = body->yields.count;
        g_autoptr(GHashTable) leaves = g_hash_table_new(NULL, NULL);
        for (int j = 0; j < 2 * values; j++) {
            struct node **side = j < values ? combiner.left : combiner.right;
            side[first + j % values] = new_leaf(e, body->parameters.at[j]->type, axes);
            g_hash_table_insert(leaves, body->parameters.at[j], side[first + j % values]);
        }
        for (int j = 0; j < values; j++)
            combiner.result[first++] = graph_substitute(e->graph, body->yields.at[j], leaves);
    }
    return combiner;
}

struct tuple apply_combiner(struct emitter *e, const struct combiner *combiner, struct tuple left,
                            struct tuple right)
{
    struct tuple result = tuple_create(e, combiner->count);
    scope_open_inline(e, BARRIER_NONE);
    for (int i = 0; i < combiner->count; i++) {
        scope_bind(e->scope, combiner->left[i], step_key(e, combiner->left[i]), left.at[i]);
        scope_bind(e->scope, combiner->right[i], step_key(e, combiner->right[i]), right.at[i]);
    }
    for (int i = 0; i < combiner->count; i++)
        result.at[i] = step_value(e, combiner->result[i]);
    scope_close(e);
    return result;
}

struct tuple select_tuple(struct emitter *e, MlirValue condition, struct tuple yes, struct tuple no)
{
    struct tuple chosen = tuple_create(e, yes.count);
    for (int i = 0; i < yes.count; i++)
        chosen.at[i] = ir_value(cursor(e), "arith.select", mlirValueGetType(yes.at[i]),
                                VALUES(condition, yes.at[i], no.at[i]));
    return chosen;
}

struct tuple reduce_halves(struct emitter *e, const struct combiner *combiner, struct tuple state,
                           int lanes)
{
    while (e->lanes.step.lanes > lanes && state.count) {
        e->lanes.step.lanes /= 2;
        struct tuple low = tuple_create(e, state.count), high = tuple_create(e, state.count);
        for (int i = 0; i < state.count; i++) {
            MlirType half = step_type(e, combiner->result[i]->type);
            MlirOperation op = IR_OP(cursor(e), "hvx.halves", .operands = VALUES(state.at[i]),
                                     .results = TYPES(half, half));
            low.at[i] = ir_result(op, 0);
            high.at[i] = ir_result(op, 1);
        }
        state = apply_combiner(e, combiner, low, high);
    }
    return state;
}

MlirValue move_lanes(struct emitter *e, const char *name, const char *attribute, int amount,
                     MlirValue vector)
{
    MlirType type = mlirValueGetType(vector);
    bool is_mask = type_from_mlir(type) == TYPE_I1;
    if (is_mask)
        vector = ir_value(cursor(e), "arith.extui", step_type(e, TYPE_I32), VALUES(vector));
    MlirAttribute value = ir_int_attribute(cursor(e), TYPE_I32, amount);
    vector = ir_result(IR_OP(cursor(e), name, .operands = VALUES(vector),
                             .results = TYPES(mlirValueGetType(vector)),
                             .attributes = ATTRIBUTES({attribute, value})),
                       0);
    return is_mask ? ir_value(cursor(e), "arith.trunci", type, VALUES(vector)) : vector;
}

struct tuple reduce_lanes(struct emitter *e, const struct combiner *combiner, struct tuple state)
{
    for (int distance = 1; distance < MIN(WORD_LANES, e->lanes.axis->capacity); distance *= 2) {
        struct tuple later = tuple_create(e, state.count);
        for (int i = 0; i < state.count; i++)
            later.at[i] = move_lanes(e, "hvx.rotate", "by", distance, state.at[i]);
        state = apply_combiner(e, combiner, state, later);
    }
    return state;
}

struct tuple scan_lanes(struct emitter *e, const struct combiner *combiner, struct tuple state)
{
    int lanes = e->lanes.step.lanes;
    struct builder *outside = &e->scope->memory_limit->builder;
    for (int distance = 1; distance < MIN(lanes, e->lanes.axis->capacity); distance *= 2) {
        struct tuple earlier = tuple_create(e, state.count);
        for (int i = 0; i < state.count; i++)
            earlier.at[i] = move_lanes(e, "hvx.rotate", "by", lanes - distance, state.at[i]);
        MlirValue has_none = ir_value(outside, "hvx.first_lanes", step_type(e, TYPE_I1),
                                      VALUES(ir_i32(outside, distance)));
        state = select_tuple(e, has_none, state, apply_combiner(e, combiner, earlier, state));
    }
    return state;
}
