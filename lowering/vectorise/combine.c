/* Applies the combiner of a reduction or scan: to two values, across lanes, and along rows. */
#include "lowering/analyse/linear.h"
#include "lowering/plan/cost.h"
#include "lowering/vectorise/nest.h"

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
            combiner.result[first++] = substitute(e->graph, body->yields.at[j], leaves);
    }
    return combiner;
}

struct state combine(struct emitter *e, const struct combiner *combiner, struct state left,
                     struct state right)
{
    struct state result = state_create(e, combiner->count);
    frame_open_here(e, FENCE_NONE);
    for (int i = 0; i < combiner->count; i++) {
        frame_bind(e->frame, combiner->left[i], step_key(e, combiner->left[i]), left.at[i]);
        frame_bind(e->frame, combiner->right[i], step_key(e, combiner->right[i]), right.at[i]);
    }
    for (int i = 0; i < combiner->count; i++)
        result.at[i] = step_value(e, combiner->result[i]);
    frame_close(e);
    return result;
}

struct state select_state(struct emitter *e, MlirValue condition, struct state yes, struct state no)
{
    struct state chosen = state_create(e, yes.count);
    for (int i = 0; i < yes.count; i++)
        chosen.at[i] = ir_value(here(e), "arith.select", mlirValueGetType(yes.at[i]),
                                VALUES(condition, yes.at[i], no.at[i]));
    return chosen;
}

struct state narrow_state(struct emitter *e, const struct combiner *combiner, struct state state,
                          int lanes)
{
    while (e->lanes.step.lanes > lanes && state.count) {
        e->lanes.step.lanes /= 2;
        struct state low = state_create(e, state.count), high = state_create(e, state.count);
        for (int i = 0; i < state.count; i++) {
            MlirType half = step_type(e, combiner->result[i]->type);
            MlirOperation op = IR_OP(here(e), "hvx.halves", .operands = VALUES(state.at[i]),
                                     .results = TYPES(half, half));
            low.at[i] = ir_result(op, 0);
            high.at[i] = ir_result(op, 1);
        }
        state = combine(e, combiner, low, high);
    }
    return state;
}

MlirValue move_lanes(struct emitter *e, const char *name, const char *attribute, int amount,
                     MlirValue vector)
{
    MlirType type = mlirValueGetType(vector);
    bool is_mask = type_from_mlir(type) == TYPE_I1;
    if (is_mask)
        vector = ir_value(here(e), "arith.extui", step_type(e, TYPE_I32), VALUES(vector));
    MlirAttribute value = ir_int_attribute(here(e), TYPE_I32, amount);
    vector = ir_result(IR_OP(here(e), name, .operands = VALUES(vector),
                             .results = TYPES(mlirValueGetType(vector)),
                             .attributes = ATTRIBUTES({attribute, value})),
                       0);
    return is_mask ? ir_value(here(e), "arith.trunci", type, VALUES(vector)) : vector;
}

struct state fold_lanes(struct emitter *e, const struct combiner *combiner, struct state state)
{
    state = narrow_state(e, combiner, state, WORD_LANES);
    for (int distance = 1; distance < MIN(WORD_LANES, e->lanes.axis->capacity); distance *= 2) {
        struct state later = state_create(e, state.count);
        for (int i = 0; i < state.count; i++)
            later.at[i] = move_lanes(e, "hvx.rotate", "by", distance, state.at[i]);
        state = combine(e, combiner, state, later);
    }
    return state;
}

struct state scan_lanes(struct emitter *e, const struct combiner *combiner, struct state state)
{
    int lanes = e->lanes.step.lanes;
    struct builder *outside = &e->frame->memory_floor->builder;
    for (int distance = 1; distance < MIN(lanes, e->lanes.axis->capacity); distance *= 2) {
        struct state earlier = state_create(e, state.count);
        for (int i = 0; i < state.count; i++)
            earlier.at[i] = move_lanes(e, "hvx.rotate", "by", lanes - distance, state.at[i]);
        MlirValue has_none = ir_value(outside, "hvx.first_lanes", step_type(e, TYPE_I1),
                                      VALUES(ir_i32(outside, distance)));
        state = select_state(e, has_none, state, combine(e, combiner, earlier, state));
    }
    return state;
}

int64_t fold_source_bytes(enum type type, int64_t rows, int64_t width)
{
    return round_up(rows * width, INT64_C(2) * WORD_LANES) * type_bytes(tile_type(type));
}

/* Which of a step's pairs have a second element that counts. */
static MlirValue whole_pairs(struct emitter *e, const struct fold *fold, struct node *stage)
{
    struct node *one = number(e, 1);
    struct node *column =
        compute(e, OP_AND, graph_iota(e->graph, fold->axis),
                compute(e, OP_SUB, compute(e, OP_SHR_U, number(e, fold->width / 2), stage), one));
    struct node *valid =
        compute(e, OP_ADD, compute(e, OP_SHR_U, compute(e, OP_SUB, fold->valid, one), stage), one);
    return step_value(e, graph_compare(e->graph, SLT, column, compute(e, OP_SHR_U, valid, one)));
}

static void fold_step(struct emitter *e, const struct fold *fold, struct node *stage,
                      struct node *const *sources, struct node *const *targets)
{
    int count = fold->combiner.count;
    struct node *offset = e->lanes.step.offset;
    struct state even = state_create(e, count), odd = state_create(e, count);
    for (int i = 0; i < count; i++) {
        enum type type = fold->combiner.result[i]->type, stored = tile_type(type);
        int64_t size = type_bytes(stored);
        struct node *low =
            compute(e, OP_ADD, sources[i], compute(e, OP_MUL, offset, number(e, 2 * size)));
        struct node *high = compute(e, OP_ADD, low, number(e, WORD_LANES * size));
        MlirValue first = load_whole_vector(e, low, stored),
                  second = load_whole_vector(e, high, stored);
        MlirOperation pair = IR_OP(here(e), "hvx.unzip", .operands = VALUES(first, second),
                                   .results = TYPES(step_type(e, stored), step_type(e, stored)));
        for (int side = 0; side < 2; side++) {
            MlirValue value = ir_result(pair, side);
            (side ? odd : even).at[i] =
                type == stored
                    ? value
                    : ir_value(here(e), "arith.trunci", step_type(e, type), VALUES(value));
        }
    }
    struct state next = combine(e, &fold->combiner, even, odd);
    if (fold->valid)
        next = select_state(e, whole_pairs(e, fold, stage), next, even);
    for (int i = 0; i < count; i++) {
        struct node *size = number(e, type_bytes(tile_type(fold->combiner.result[i]->type)));
        store_whole_vector(e, compute(e, OP_ADD, targets[i], compute(e, OP_MUL, offset, size)),
                           next.at[i], true);
    }
}

/* Each stage combines neighbours, so it halves every row at once with no lane idle. The stages go
 * to and fro between the sources and a spare area. */
void fold_rows(struct emitter *e, const struct fold *fold)
{
    int count = fold->combiner.count, stages = __builtin_ctzll((uint64_t)fold->width);
    g_autoptr(GPtrArray) no_cuts = g_ptr_array_new();
    struct strides *strides =
        strides_create(e->graph, fold->axis, (struct cut_policy){.only = no_cuts});
    frame_open_here(e, FENCE_MEMORY);
    frame_bind(e->frame, graph_iota(e->graph, fold->axis), 0, scalar(e, number(e, 0)));
    struct loop outer =
        loop_open(e, number(e, 0), number(e, stages), number(e, 1), (struct state){0});
    struct node *stage = bound_leaf(e, outer.counter, 0);
    struct node *is_even =
        graph_compare(e->graph, EQ, compute(e, OP_AND, stage, number(e, 1)), number(e, 0));
    struct node *is_last = graph_compare(e->graph, EQ, stage, number(e, stages - 1));
    struct node **sources = NEW(e->compilation, struct node *, count),
                **targets = NEW(e->compilation, struct node *, count);
    for (int i = 0; i < count; i++) {
        int64_t bytes =
            fold_source_bytes(fold->combiner.result[i]->type, fold->most_rows, fold->width / 2);
        struct node *spare = scratch_lease(e->scratch, bytes, e->time);
        sources[i] = graph_select(e->graph, is_even, fold->sources[i], spare);
        targets[i] = graph_select(e->graph, is_last, fold->results[i],
                                  graph_select(e->graph, is_even, spare, fold->sources[i]));
    }
    struct node *outputs =
        compute(e, OP_SHR_U, compute(e, OP_MUL, fold->rows, number(e, fold->width / 2)), stage);
    struct loop inner =
        loop_open(e, number(e, 0), outputs, number(e, WORD_LANES), (struct state){0});
    e->lanes =
        (struct lanes){fold->axis, strides,
                       .step = {WORD_LANES, bound_leaf(e, inner.counter, 5), .frame = e->frame}};
    fold_step(e, fold, stage, sources, targets);
    e->lanes = (struct lanes){0};
    loop_close(e, &inner, (struct state){0}, true);
    loop_close(e, &outer, (struct state){0}, false);
    frame_close(e);
    strides_destroy(strides);
}
