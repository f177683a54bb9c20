/* Tree reduction of rows that lie in scratch. Each stage combines adjacent elements, so it halves
 * many rows at once with no lane idle, and never reorders the combiner's inputs. */
#include "lowering/vectorize/nest.h"

enum { BLOCK_ROWS = 8 };

int64_t tree_source_bytes(enum type type, int64_t rows, int64_t width)
{
    return round_up(rows * width, (int64_t)BLOCK_ROWS * WORD_LANES) * type_bytes(tile_type(type));
}

/* Which of a step's pairs have a second element that counts. */
static MlirValue live_pairs(struct emitter *e, const struct reduction_tree *tree,
                            struct node *stage)
{
    struct node *one = i32_node(e, 1);
    struct node *column =
        op_node(e, OP_AND, graph_iota(e->graph, tree->axis),
                op_node(e, OP_SUB, op_node(e, OP_SHR_U, i32_node(e, tree->width / 2), stage), one));
    struct node *valid =
        op_node(e, OP_ADD, op_node(e, OP_SHR_U, op_node(e, OP_SUB, tree->valid, one), stage), one);
    return step_value(e, graph_compare(e->graph, I_SLT, column, op_node(e, OP_SHR_U, valid, one)));
}

/* Marks an access `partial`, so that no guard tests the stale rows that pad the last block. */
void mark_partial_result(struct emitter *e, const struct combiner *combiner, int index,
                         MlirOperation access)
{
    if (e->lanes.is_speculative && is_qfloat_arithmetic(combiner->result[index]))
        mlirOperationSetAttributeByName(access, mlirStringRefCreateFromCString("partial"),
                                        ir_flag_attribute(cursor(e), true));
}

/* The address of the element `first` in each of the combiner's arrays. */
static struct node *element_of(struct emitter *e, const struct reduction_tree *tree, int index,
                               struct node *base, struct node *first)
{
    struct node *size = i32_node(e, type_bytes(tile_type(tree->combiner.result[index]->type)));
    return op_node(e, OP_ADD, base, op_node(e, OP_MUL, first, size));
}

static struct tuple load_tuple(struct emitter *e, const struct reduction_tree *tree,
                               struct node *const *sources, struct node *first)
{
    struct tuple state = tuple_create(e, tree->combiner.count);
    for (int i = 0; i < state.count; i++) {
        enum type type = tree->combiner.result[i]->type;
        state.at[i] =
            load_full_vector(e, element_of(e, tree, i, sources[i], first), tile_type(type));
        mark_partial_result(e, &tree->combiner, i, ir_definition(state.at[i]));
        if (type == TYPE_I1)
            state.at[i] =
                ir_value(cursor(e), "arith.trunci", step_type(e, type), VALUES(state.at[i]));
    }
    return state;
}

/* Combines adjacent elements. `is_pair`, unless null, masks the pairs whose second is live. */
static struct tuple halve(struct emitter *e, const struct reduction_tree *tree, struct tuple low,
                          struct tuple high, MlirValue is_pair)
{
    struct tuple even = tuple_create(e, low.count), odd = tuple_create(e, low.count);
    for (int i = 0; i < low.count; i++) {
        MlirType type = mlirValueGetType(low.at[i]);
        MlirOperation pair =
            IR_OP(cursor(e), "hvx.unzip", .operands = VALUES(low.at[i], high.at[i]),
                  .results = TYPES(type, type));
        even.at[i] = ir_result(pair, 0);
        odd.at[i] = ir_result(pair, 1);
    }
    struct tuple next = apply_combiner(e, &tree->combiner, even, odd);
    return is_pair.ptr ? select_tuple(e, is_pair, next, even) : next;
}

static void tree_step(struct emitter *e, const struct reduction_tree *tree, struct node *stage,
                      struct node *const *sources, struct node *const *targets)
{
    struct node *offset = e->lanes.step.offset, *first = op_node(e, OP_MUL, offset, i32_node(e, 2));
    struct tuple low = load_tuple(e, tree, sources, first);
    struct tuple high =
        load_tuple(e, tree, sources, op_node(e, OP_ADD, first, i32_node(e, WORD_LANES)));
    struct tuple next =
        halve(e, tree, low, high, tree->valid ? live_pairs(e, tree, stage) : (MlirValue){NULL});
    for (int i = 0; i < next.count; i++)
        store_full_vector(e, element_of(e, tree, i, targets[i], offset), next.at[i], true);
}

/* The stages alternate between the sources and a spare buffer, and share one copy of the
 * combiner. */
static void reduce_by_stages(struct emitter *e, const struct reduction_tree *tree)
{
    int count = tree->combiner.count, stages = __builtin_ctzll((uint64_t)tree->width);
    struct for_loop outer =
        loop_open(e, i32_node(e, 0), i32_node(e, stages), i32_node(e, 1), NO_VALUES);
    struct node *stage = bound_leaf(e, outer.counter, 0);
    struct node *is_even =
        graph_compare(e->graph, I_EQ, op_node(e, OP_AND, stage, i32_node(e, 1)), i32_node(e, 0));
    struct node *is_last = graph_compare(e->graph, I_EQ, stage, i32_node(e, stages - 1));
    struct node **sources = NEW(e->compilation, struct node *, count),
                **targets = NEW(e->compilation, struct node *, count);
    for (int i = 0; i < count; i++) {
        int64_t bytes =
            tree_source_bytes(tree->combiner.result[i]->type, tree->max_rows, tree->width / 2);
        struct node *spare = scratch_allocate(e->scratch, bytes, e->time);
        sources[i] = graph_select(e->graph, is_even, tree->sources[i], spare);
        targets[i] = graph_select(e->graph, is_last, tree->results[i],
                                  graph_select(e->graph, is_even, spare, tree->sources[i]));
    }
    struct node *outputs =
        op_node(e, OP_SHR_U, op_node(e, OP_MUL, tree->rows, i32_node(e, tree->width / 2)), stage);
    struct for_loop inner =
        loop_open(e, i32_node(e, 0), outputs, i32_node(e, WORD_LANES), NO_VALUES);
    e->lanes.step =
        (struct vector_step){WORD_LANES, bound_leaf(e, inner.counter, 5), .scope = e->scope};
    tree_step(e, tree, stage, sources, targets);
    loop_close(e, &inner, NO_VALUES, true);
    loop_close(e, &outer, NO_VALUES, false);
}

static struct tuple reduce_vectors(struct emitter *e, const struct reduction_tree *tree,
                                   struct node *row, int count)
{
    if (count == 1)
        return load_tuple(e, tree, tree->sources, op_node(e, OP_MUL, row, i32_node(e, WORD_LANES)));
    struct tuple low = reduce_vectors(e, tree, row, count / 2);
    struct tuple high =
        reduce_vectors(e, tree, op_node(e, OP_ADD, row, i32_node(e, count / 2)), count / 2);
    return halve(e, tree, low, high, (MlirValue){NULL});
}

/* Rows of one vector go through all stages in registers. A block stores a full vector, whose excess
 * the next block overwrites. */
static void reduce_by_blocks(struct emitter *e, const struct reduction_tree *tree)
{
    struct for_loop loop =
        loop_open(e, i32_node(e, 0), tree->rows, i32_node(e, BLOCK_ROWS), NO_VALUES);
    struct node *row = bound_leaf(e, loop.counter, __builtin_ctz(BLOCK_ROWS));
    e->lanes.step = (struct vector_step){WORD_LANES, i32_node(e, 0), .scope = e->scope};
    struct tuple state = reduce_vectors(e, tree, row, BLOCK_ROWS);
    for (int width = WORD_LANES / BLOCK_ROWS; width > 1; width /= 2)
        state = halve(e, tree, state, state, (MlirValue){NULL});
    for (int i = 0; i < state.count; i++)
        store_full_vector(e, element_of(e, tree, i, tree->results[i], row), state.at[i], false);
    loop_close(e, &loop, NO_VALUES, true);
}

void tree_reduce_rows(struct emitter *e, const struct reduction_tree *tree, bool should_be_small)
{
    g_autoptr(GPtrArray) none = g_ptr_array_new();
    struct ptr_analysis *strides =
        ptr_analysis_create(e->graph, tree->axis, (struct breakpoint_policy){.only = none});
    scope_open_inline(e, BARRIER_MEMORY);
    scope_bind(e->scope, graph_iota(e->graph, tree->axis), 0, emit_scalar(e, i32_node(e, 0)));
    struct lane_context outside = e->lanes;
    e->lanes = (struct lane_context){tree->axis, strides, .is_speculative = outside.is_speculative};
    (tree->is_plain && !should_be_small ? reduce_by_blocks : reduce_by_stages)(e, tree);
    e->lanes = outside;
    scope_close(e);
    ptr_analysis_destroy(strides);
}
