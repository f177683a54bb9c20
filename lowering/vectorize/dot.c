/* Dots: a register-blocked dot kernel of the runtime where one fits, else a nest that sums
 * products. */
#include "kernels-rt/tile/tile.h"
#include "lowering/vectorize/prefetch.h"
#include "lowering/vectorize/statements.h"

struct tile *result_tile(struct emitter *e, struct node *dot, struct axis *columns)
{
    struct tile *target = e->targets[dot->id];
    return target && target->inner == columns
               ? target
               : tile_create(e, dot->type, dot->axes, columns, live_until(e, dot));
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

static const struct tile *stage(struct emitter *e, struct node *value, enum type type,
                                struct axis *inner)
{
    if (value->type == type)
        return tile_along(e, value, inner);
    struct tile *tile = tile_create(e, type, value->axes, inner, e->time);
    struct nest_builder nb = nest_open(e, value, "widening for a dot", value->axes, inner);
    nest_add_write(&nb, tile_write(e, tile, convert(e, fuse_value(e, &nb, value), type)));
    nest_finish(e, &nb);
    return tile;
}

const struct tile *emit_copy(struct emitter *e, const struct operand_copy *copy)
{
    const struct tile_view *view = &copy->view;
    if (node_equals(view->holds, 0))
        return stage(e, copy->value, copy->type, copy->inner);
    report(e->compilation, copy->value->location, "load: a dot reads it in place%s",
           node_equals(view->holds, 1) ? ""
                                       : ", if a test at run time finds it unmasked and aligned");
    if (node_equals(view->holds, 1))
        return view_or(e, view, NULL);
    struct if_branch branch = unless_open(e, view->holds);
    const struct tile *staged = stage(e, copy->value, copy->type, copy->inner);
    branch_close(e, &branch, NO_VALUES);
    return view_or(e, view, staged);
}

const struct tile *addend_tile(struct emitter *e, struct node *addend, struct tile *out)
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

/* The store that follows a dot and is all that needs it, if there is one. */
static const struct node *only_store(struct emitter *e, const struct node *dot)
{
    const struct node *store = dot->next;
    if (!store || store->op != OP_STORE || operand(store, 2) != dot ||
        !axes_equal(store->axes, dot->axes) || plan_info(e->plan, dot)->is_shared)
        return NULL;
    const struct program_point *point = plan_info(e->plan, store)->point;
    return point->statements.count == 1 && !point->first_inserted ? store : NULL;
}

/* Where the dot kernel writes: to the memory of the dot's only store if it can, else to `out`. */
static const struct tile *destination(struct emitter *e, const struct node *dot,
                                      const struct tile *out, const struct operand_copy operands[2])
{
    const struct node *store = only_store(e, dot);
    if (!store)
        return out;
    struct tile_view view = view_of(e->plan, store, out->inner);
    view_require_alignment(e->plan, &view, VECTOR_BYTES, VECTOR_BYTES);
    view_require_multiple(e->plan, &view, out->inner->extent, WORD_LANES);
    for (int i = 0; i < 2; i++)
        if (operands[i].table.start || operands[i].packed.base)
            view_require_no_alias(e->plan, &view, operand(operands[i].value, 0), TYPE_I8);
        else if (!node_equals(operands[i].view.holds, 0))
            view_require_no_alias(e->plan, &view,
                                  tile_address(e->graph, &operands[i].view.tile, NULL),
                                  operands[i].type);
    e->dot_store.store = store;
    e->dot_store.is_done = view.holds;
    return view_or(e, &view, out);
}

static int64_t work_bytes(const struct node *dot, struct dot_plan product)
{
    if (product.kernel->type == TYPE_I8)
        return TRIHEX_BYTE_DOT_WORK_BYTES(product.rows ? product.rows->capacity : 1);
    if (product.kernel->form >= DOT_FEW_ROWS)
        return TRIHEX_FEW_ROWS_WORK_BYTES(product.columns->capacity, dot->axis->capacity);
    if (product.kernel->form == DOT_FAST)
        return TRIHEX_DOT_FAST_WORK_BYTES(dot->axis->capacity);
    return product.kernel->form == DOT_CHECKED || product.kernel->form == DOT_CHECKED_ROWS
               ? TRIHEX_DOT_CHECKED_WORK_BYTES(product.columns->capacity, dot->axis->capacity)
               : TRIHEX_DOT_WORK_BYTES(product.columns->capacity, dot->axis->capacity);
}

/* A float kernel's own arguments, after `out` and `addend`. */
static void call_float_kernel(struct emitter *e, const struct dot_call *call)
{
    struct dot_plan product = call->product;
    struct axis *depth = call->dot->axis;
    struct axis *right_rows = call->right->inner == depth ? product.columns : depth;
    struct node *const sizes[] = {product.rows ? product.rows->extent : i32_node(e, 1),
                                  product.columns->extent,
                                  depth->extent,
                                  tile_stride(e->graph, call->out, product.rows),
                                  tile_stride(e->graph, call->left, product.rows),
                                  tile_stride(e->graph, call->right, right_rows)};
    const MlirValue *at = step_values(e, sizes, G_N_ELEMENTS(sizes)).at;
    call_routine(e, product.kernel->routine,
                 VALUES(call->to, call->from, tile_corner(e, call->left, product.rows),
                        tile_corner(e, call->right, right_rows), at[0], at[1], at[2], at[3], at[4],
                        at[5], place_pointer(e, call->work).value));
}

static void call_product(struct emitter *e, struct node *dot, struct dot_plan product,
                         struct tile *result)
{
    struct graph *graph = e->graph;
    const struct operand_copy *operands = plan_info(e->plan, dot)->copies;
    bool has_bytes = product.kernel->type == TYPE_I8;
    struct dot_call call = {dot, product, .operands = operands};
    call.left = operands[0].table.start ? NULL : emit_copy(e, &operands[0]);
    call.right = operands[1].packed.base ? NULL : emit_copy(e, &operands[1]);
    const struct tile *addend = addend_tile(e, operand(dot, 2), result);
    call.out = addend ? result : destination(e, dot, result, operands);
    if (call.right)
        prefetch_tile(e, product.right, &operands[1].view.tile, operands[1].view.holds);
    if (call.left)
        prefetch_tile(e, product.left, &operands[0].view.tile, operands[0].view.holds);
    call.work = scratch_allocate(e->scratch, work_bytes(dot, product), e->time);
    report(e->compilation, dot->location, "dot: on HVX, by %s", product.kernel->routine);

    struct if_branch branch = nonempty_open(e, dot->axes);
    struct axes batch =
        axes_without(graph, axes_without(graph, dot->axes, product.columns), product.rows);
    struct for_loop *loops = loops_open(e, batch);
    call.to = tile_corner(e, call.out, product.rows);
    call.from =
        addend ? tile_corner(e, addend, product.rows) : place_pointer(e, i32_node(e, 0)).value;
    scope_builder(e->scope, dot);
    (has_bytes ? call_byte_kernel : call_float_kernel)(e, &call);
    loops_close(e, batch, loops);
    branch_close(e, &branch, NO_VALUES);
}

static struct node *arithmetic(struct emitter *e, const struct node *dot, enum op op,
                               struct node *a, struct node *b)
{
    struct node pattern = {
        .op = op, .type = a->type, .operands = NODES(a, b), .is_ieee = dot->is_ieee || dot->value};
    /* Extended qfloat needs no fix-up in a sum. */
    pattern.value = op == OP_FADD && features_of(e->compilation->options.arch)->has_extended_qfloat;
    return graph_pure(e->graph, &pattern);
}

static void sum_products(struct emitter *e, struct node *dot, struct tile *out)
{
    struct axes axes = axes_union(e->graph, dot->axes, axes_of(e->graph, dot->axis));
    struct nest_builder nb = nest_open(e, dot, "dot", axes, out->inner);
    bool is_float = type_is_float(dot->type);
    enum type wide = is_float && dot->type != TYPE_F64 ? TYPE_F32 : dot->type;
    struct node *product = arithmetic(e, dot, is_float ? OP_FMUL : OP_MUL,
                                      convert(e, fuse_value(e, &nb, operand(dot, 0)), wide),
                                      convert(e, fuse_value(e, &nb, operand(dot, 1)), wide));
    struct node *initial = fuse_value(e, &nb, operand(dot, 2));
    struct combiner combiner = combiner_allocate(e, 1);
    combiner.left[0] = new_leaf(e, dot->type, dot->axes);
    combiner.right[0] = new_leaf(e, wide, dot->axes);
    combiner.result[0] = convert(e,
                                 arithmetic(e, dot, is_float ? OP_FADD : OP_ADD,
                                            convert(e, combiner.left[0], wide), combiner.right[0]),
                                 dot->type);
    struct nest_write result = tile_write(e, out, combiner.result[0]);
    nb.nest.accumulation = (struct nest_accumulation){.along = dot->axis,
                                                      .combiner = combiner,
                                                      .inputs = &product,
                                                      .initial = &initial,
                                                      .results = &result};
    nest_finish(e, &nb);
}

void lower_dot(struct emitter *e, struct node *dot)
{
    if (plan_info(e->plan, dot)->quantized) {
        lower_quantized_dot(e, dot);
        return;
    }
    struct dot_plan product = plan_dot(e->plan, dot);
    struct tile *out = result_tile(e, dot, product.columns);
    if (product.kernel)
        call_product(e, dot, product, out);
    else
        sum_products(e, dot, out);
    set_result(e, dot, out);
}
