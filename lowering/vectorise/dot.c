/* Dots: a register-blocked routine of the runtime where one fits, else a sum of products. */
#include "kernels-rt/tile/tile.h"
#include "lowering/analyse/linear.h"
#include "lowering/plan/cost.h"
#include "lowering/vectorise/statements.h"

static struct tile *result_tile(struct emitter *e, struct node *dot, struct axis *columns)
{
    struct tile *target = e->targets[dot->id];
    return target && target->inner == columns
               ? target
               : tile_create(e, dot->type, dot->axes, columns, last_time(e, dot));
}

/* The address of a matrix, which the loops over the batch pick. */
static MlirValue matrix(struct emitter *e, const struct tile *tile, struct axis *rows)
{
    struct node *address = at_origin(e->graph, tile_address(e->graph, tile, NULL), tile->inner);
    return place_pointer(e, rows ? at_origin(e->graph, address, rows) : address).value;
}

/* Where the addend is, laid out like `out`; NULL if it is zero. */
static const struct tile *addend_tile(struct emitter *e, struct node *addend, struct tile *out)
{
    if (node_equals(addend, 0))
        return NULL;
    const struct tile *tile = e->tiles[addend->id];
    if (tile && axes_equal(tile->axes, out->axes) && tile->inner == out->inner &&
        tile->row_length == out->row_length)
        return tile;
    fill_tiles(e, &out, NODES(addend), "addend of a dot");
    return out;
}

static void call_product(struct emitter *e, struct node *dot, struct product product,
                         struct tile *out)
{
    struct graph *graph = e->graph;
    const struct tile *left = tile_along(e, product.left, dot->axis);
    const struct tile *right = tile_along(e, product.right, product.columns);
    const struct tile *addend = addend_tile(e, operand(dot, 2), out);
    struct node *rows = product.rows ? product.rows->extent : number(e, 1);
    int64_t most_rows = product.rows ? product.rows->capacity : 1;
    struct node *work =
        scratch_lease(e->scratch,
                      TRIHEX_DOT_WORK_BYTES(most_rows, product.columns->capacity,
                                            dot->axis->capacity, type_bytes(left->type)),
                      e->time);
    report(e->compilation, dot->location, "dot: on HVX, by %s", product.routine);

    struct node *has_elements = graph_compare(
        graph, SGT, compute(e, OP_MIN_S, rows, product.columns->extent), number(e, 0));
    struct branch branch = branch_open(e, scalar(e, has_elements), FENCE_MEMORY);
    struct axes batch =
        axes_without(graph, axes_without(graph, dot->axes, product.columns), product.rows);
    struct loop *loops = loops_open(e, batch);
    struct state arguments = state_create(e, 11);
    arguments.at[0] = matrix(e, out, product.rows);
    arguments.at[1] =
        addend ? matrix(e, addend, product.rows) : place_pointer(e, number(e, 0)).value;
    arguments.at[2] = matrix(e, left, product.rows);
    arguments.at[3] = matrix(e, right, dot->axis);
    struct node *const sizes[] = {rows,
                                  product.columns->extent,
                                  dot->axis->extent,
                                  tile_stride(graph, out, product.rows),
                                  tile_stride(graph, left, product.rows),
                                  tile_stride(graph, right, dot->axis)};
    for (size_t i = 0; i < G_N_ELEMENTS(sizes); i++)
        arguments.at[4 + i] = scalar(e, sizes[i]);
    arguments.at[10] = place_pointer(e, work).value;
    frame_builder(e->frame, dot);
    call_routine(e, product.routine, (struct values){arguments.count, arguments.at});
    loops_close(e, batch, loops);
    branch_close(e, &branch, (struct state){0});
}

static struct node *convert(struct emitter *e, struct node *value, enum type type)
{
    if (value->type == type)
        return value;
    bool widens = type_bits(type) > type_bits(value->type);
    enum op op = type_is_float(type) ? (widens ? OP_FEXTEND : OP_FTRUNCATE)
                                     : (widens ? OP_EXTEND_S : OP_TRUNCATE);
    return graph_cast(e->graph, op, type, value);
}

static struct node *arithmetic(struct emitter *e, const struct node *dot, enum op op,
                               struct node *a, struct node *b)
{
    struct node pattern = {
        .op = op, .type = a->type, .operands = NODES(a, b), .rigour = dot->rigour};
    return graph_pure(e->graph, &pattern);
}

static void sum_products(struct emitter *e, struct node *dot, struct tile *out)
{
    struct axes axes = axes_union(e->graph, dot->axes, axes_of(e->graph, dot->axis));
    struct draft draft = draft_open(e, dot, "dot", axes, out->inner);
    bool is_float = type_is_float(dot->type);
    enum type wide = is_float && dot->type != TYPE_F64 ? TYPE_F32 : dot->type;
    struct node *product = arithmetic(e, dot, is_float ? OP_FMUL : OP_MUL,
                                      convert(e, fuse(e, &draft, operand(dot, 0)), wide),
                                      convert(e, fuse(e, &draft, operand(dot, 1)), wide));
    struct node *initial = fuse(e, &draft, operand(dot, 2));
    struct combiner combiner = combiner_allocate(e, 1);
    combiner.left[0] = new_leaf(e, dot->type, dot->axes);
    combiner.right[0] = new_leaf(e, wide, dot->axes);
    combiner.result[0] = convert(e,
                                 arithmetic(e, dot, is_float ? OP_FADD : OP_ADD,
                                            convert(e, combiner.left[0], wide), combiner.right[0]),
                                 dot->type);
    struct write result = tile_write(e, out, combiner.result[0]);
    draft.nest.accumulation =
        (struct accumulation){dot->axis, false, combiner, &product, &initial, &result};
    nest_decide(e, &draft.nest);
    draft_close(e, &draft, 0);
}

void lower_dot(struct emitter *e, struct node *dot)
{
    struct product product = plan_product(e->plan, dot);
    struct tile *out = result_tile(e, dot, product.columns);
    if (product.routine)
        call_product(e, dot, product, out);
    else
        sum_products(e, dot, out);
    set_result(e, dot, out);
}
