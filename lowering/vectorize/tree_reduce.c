/* Reduces rows that lie in scratch. Each stage combines neighbours, so it halves many rows at once
 * with no lane idle, and keeps their order. */
#include "lowering/vectorize/nest.h"

enum { BLOCK_ROWS = 8 };

int64_t fold_source_bytes(enum type type, int64_t rows, int64_t width)
{
    return round_up(rows * width, (int64_t)BLOCK_ROWS * WORD_LANES) * type_bytes(tile_type(type));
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
    return step_value(e, graph_compare(e->graph, I_SLT, column, compute(e, OP_SHR_U, valid, one)));
}

/* So that the stale rows which fill a fold's last block are not watched. */
void mark_partial_result(struct emitter *e, const struct combiner *combiner, int index,
                         MlirOperation access)
{
    if (e->lanes.is_speculative && is_qfloat_arithmetic(combiner->result[index]))
        mlirOperationSetAttributeByName(access, mlirStringRefCreateFromCString("partial"),
                                        ir_flag_attribute(here(e), true));
}

/* The address of the element `first` in each of the combiner's arrays. */
static struct node *element_of(struct emitter *e, const struct fold *fold, int index,
                               struct node *base, struct node *first)
{
    struct node *size = number(e, type_bytes(tile_type(fold->combiner.result[index]->type)));
    return compute(e, OP_ADD, base, compute(e, OP_MUL, first, size));
}

static struct state load_state(struct emitter *e, const struct fold *fold,
                               struct node *const *sources, struct node *first)
{
    struct state state = state_create(e, fold->combiner.count);
    for (int i = 0; i < state.count; i++) {
        enum type type = fold->combiner.result[i]->type;
        state.at[i] =
            load_whole_vector(e, element_of(e, fold, i, sources[i], first), tile_type(type));
        mark_partial_result(e, &fold->combiner, i, ir_definition(state.at[i]));
        if (type == TYPE_I1)
            state.at[i] =
                ir_value(here(e), "arith.trunci", step_type(e, type), VALUES(state.at[i]));
    }
    return state;
}

/* Combines neighbours, where `whole` is null or says that both count. */
static struct state halve(struct emitter *e, const struct fold *fold, struct state low,
                          struct state high, MlirValue whole)
{
    struct state even = state_create(e, low.count), odd = state_create(e, low.count);
    for (int i = 0; i < low.count; i++) {
        MlirType type = mlirValueGetType(low.at[i]);
        MlirOperation pair = IR_OP(here(e), "hvx.unzip", .operands = VALUES(low.at[i], high.at[i]),
                                   .results = TYPES(type, type));
        even.at[i] = ir_result(pair, 0);
        odd.at[i] = ir_result(pair, 1);
    }
    struct state next = combine(e, &fold->combiner, even, odd);
    return whole.ptr ? select_state(e, whole, next, even) : next;
}

static void fold_step(struct emitter *e, const struct fold *fold, struct node *stage,
                      struct node *const *sources, struct node *const *targets)
{
    struct node *offset = e->lanes.step.offset, *first = compute(e, OP_MUL, offset, number(e, 2));
    struct state low = load_state(e, fold, sources, first);
    struct state high =
        load_state(e, fold, sources, compute(e, OP_ADD, first, number(e, WORD_LANES)));
    struct state next =
        halve(e, fold, low, high, fold->valid ? whole_pairs(e, fold, stage) : (MlirValue){NULL});
    for (int i = 0; i < next.count; i++)
        store_whole_vector(e, element_of(e, fold, i, targets[i], offset), next.at[i], true);
}

/* The stages go to and fro between the sources and a spare area, and share one copy of the
 * combiner. */
static void fold_by_stages(struct emitter *e, const struct fold *fold)
{
    int count = fold->combiner.count, stages = __builtin_ctzll((uint64_t)fold->width);
    struct loop outer =
        loop_open(e, number(e, 0), number(e, stages), number(e, 1), (struct state){0});
    struct node *stage = bound_leaf(e, outer.counter, 0);
    struct node *is_even =
        graph_compare(e->graph, I_EQ, compute(e, OP_AND, stage, number(e, 1)), number(e, 0));
    struct node *is_last = graph_compare(e->graph, I_EQ, stage, number(e, stages - 1));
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
    e->lanes.step = (struct step){WORD_LANES, bound_leaf(e, inner.counter, 5), .frame = e->frame};
    fold_step(e, fold, stage, sources, targets);
    loop_close(e, &inner, (struct state){0}, true);
    loop_close(e, &outer, (struct state){0}, false);
}

static struct state fold_vectors(struct emitter *e, const struct fold *fold, struct node *row,
                                 int count)
{
    if (count == 1)
        return load_state(e, fold, fold->sources, compute(e, OP_MUL, row, number(e, WORD_LANES)));
    struct state low = fold_vectors(e, fold, row, count / 2);
    struct state high =
        fold_vectors(e, fold, compute(e, OP_ADD, row, number(e, count / 2)), count / 2);
    return halve(e, fold, low, high, (MlirValue){NULL});
}

/* Rows of one vector go through all stages in registers. Each block's store runs over the next. */
static void fold_by_blocks(struct emitter *e, const struct fold *fold)
{
    struct loop loop =
        loop_open(e, number(e, 0), fold->rows, number(e, BLOCK_ROWS), (struct state){0});
    struct node *row = bound_leaf(e, loop.counter, __builtin_ctz(BLOCK_ROWS));
    e->lanes.step = (struct step){WORD_LANES, number(e, 0), .frame = e->frame};
    struct state state = fold_vectors(e, fold, row, BLOCK_ROWS);
    for (int width = WORD_LANES / BLOCK_ROWS; width > 1; width /= 2)
        state = halve(e, fold, state, state, (MlirValue){NULL});
    for (int i = 0; i < state.count; i++)
        store_whole_vector(e, element_of(e, fold, i, fold->results[i], row), state.at[i], false);
    loop_close(e, &loop, (struct state){0}, true);
}

void fold_rows(struct emitter *e, const struct fold *fold, bool should_be_small)
{
    g_autoptr(GPtrArray) no_cuts = g_ptr_array_new();
    struct ptr_analysis *strides =
        ptr_analysis_create(e->graph, fold->axis, (struct breakpoint_policy){.only = no_cuts});
    frame_open_here(e, FENCE_MEMORY);
    frame_bind(e->frame, graph_iota(e->graph, fold->axis), 0, scalar(e, number(e, 0)));
    struct lanes outside = e->lanes;
    e->lanes = (struct lanes){fold->axis, strides, .is_speculative = outside.is_speculative};
    (fold->is_plain && !should_be_small ? fold_by_blocks : fold_by_stages)(e, fold);
    e->lanes = outside;
    frame_close(e);
    ptr_analysis_destroy(strides);
}
