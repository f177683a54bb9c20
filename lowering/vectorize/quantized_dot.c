/* Calls the dot kernel for weights of 4 or 8 bits, with their codes in place or packed in scratch.
 */
#include "kernels-rt/tile/tile.h"
#include "lowering/vectorize/prefetch.h"
#include "lowering/vectorize/statements.h"

#include <inttypes.h>

static struct node *panels_of(struct emitter *e, const struct axis *columns)
{
    return op_node(e, OP_DIV_U, op_node(e, OP_ADD, columns->extent, i32_node(e, WORD_LANES - 1)),
                   i32_node(e, WORD_LANES));
}

/* Scales or biases that are the same for all columns are spread over them. */
static const struct tile *by_column(struct emitter *e, const struct operand_copy *copy)
{
    if (axes_have(copy->value->axes, copy->inner))
        return emit_copy(e, copy);
    struct axes axes = axes_union(e->graph, copy->value->axes, axes_of(e->graph, copy->inner));
    struct tile *tile = tile_create(e, TYPE_F32, axes, copy->inner, e->time);
    fill_tiles(e, &tile, NODES(copy->value), "scales of a dot");
    return tile;
}

/* The last panel has room after it for the lines that the routine reads past k. */
static struct packed_codes pack_codes(struct emitter *e, const struct node *dot,
                                      const struct quantized_dot_plan *product)
{
    struct axis *k = dot->axis, *columns = product->columns;
    int64_t bytes = TRIHEX_PANEL_BYTES(k->capacity) * divide_up(columns->capacity, WORD_LANES) +
                    TRIHEX_PANEL_BYTES(TRIHEX_QUANTIZED_STEP);
    struct node *base = scratch_allocate(e->scratch, bytes, e->time);
    const struct tile *codes = tile_along(e, product->codes, columns);
    struct node *const sizes[] = {k->extent, columns->extent, tile_stride(e->graph, codes, k),
                                  i32_node(e, 0x80)};
    const MlirValue *at = step_values(e, sizes, G_N_ELEMENTS(sizes)).at;
    call_routine(
        e, "trihex_pack_bytes",
        VALUES(place_pointer(e, base).value, tile_corner(e, codes, k), at[0], at[1], at[2], at[3]));
    struct node *rows =
        op_node(e, OP_AND, op_node(e, OP_ADD, k->extent, i32_node(e, 7)), i32_node(e, -8));
    return (struct packed_codes){.base = base,
                                 .line_stride = i32_node(e, VECTOR_BYTES),
                                 .panel_stride = op_node(e, OP_MUL, rows, i32_node(e, WORD_LANES))};
}

static struct packed_codes emit_codes(struct emitter *e, const struct node *dot,
                                      const struct quantized_dot_plan *product)
{
    struct packed_codes codes = product->packed;
    if (node_equals(codes.holds, 0))
        return pack_codes(e, dot, product);
    report(e->compilation, codes.load->location,
           "load: codes of %d bits, which a dot reads in place%s", codes.bits,
           node_equals(codes.holds, 1) ? "" : ", if a test at run time finds them in whole lines");
    if (node_equals(codes.holds, 1))
        return codes;
    struct if_branch branch = unless_open(e, codes.holds);
    struct packed_codes copy = pack_codes(e, dot, product);
    branch_close(e, &branch, NO_VALUES);
    codes.base = graph_select(e->graph, codes.holds, codes.base, copy.base);
    codes.line_stride = graph_select(e->graph, codes.holds, codes.line_stride, copy.line_stride);
    codes.panel_stride = graph_select(e->graph, codes.holds, codes.panel_stride, copy.panel_stride);
    return codes;
}

/* Codes are fetched if their panels lie one after another, or side by side. */
static void prefetch_codes(struct emitter *e, const struct node *dot,
                           const struct quantized_dot_plan *product)
{
    const struct packed_codes *codes = &product->packed;
    if (node_equals(codes->holds, 0))
        return;
    struct graph *graph = e->graph;
    struct node *lines = op_node(e, OP_DIV_U, dot->axis->extent, i32_node(e, 32 / codes->bits));
    struct node *panel_bytes = op_node(e, OP_MUL, lines, i32_node(e, VECTOR_BYTES));
    struct node *panels = panels_of(e, product->columns);
    if (node_equals(codes->panel_stride, VECTOR_BYTES)) {
        struct axis *rows =
            graph_axis(graph, divide_up(dot->axis->capacity, 32 / codes->bits), lines);
        struct tile words =
            tile_layout(graph, TYPE_I32,
                        axes_union(graph, axes_of(graph, product->columns), axes_of(graph, rows)),
                        product->columns, product->columns->capacity);
        words.base = codes->base;
        words.strides[1] = codes->line_stride;
        prefetch_tile(e, codes->load, &words, codes->holds);
    } else if (node_equals(codes->line_stride, VECTOR_BYTES)) {
        struct node *are_dense = graph_compare(graph, I_EQ, codes->panel_stride, panel_bytes);
        prefetch_bytes(e, codes->load, codes->base, op_node(e, OP_MUL, panels, panel_bytes),
                       op_node(e, OP_AND, codes->holds, are_dense));
    }
}

static int checks_for(const struct emitter *e, const struct node *dot)
{
    return e->compilation->options.math == MATH_FAST ? TRIHEX_CHECK_NOTHING
           : dot->value                              ? TRIHEX_CHECK_INTEGERS
                                                     : TRIHEX_CHECK_SCALES;
}

/* The routine's operands. */
struct quantized_call {
    const struct tile *out, *addend, *left, *scales, *biases;
    struct packed_codes codes;
    struct node *work;
};

static MlirValue corner_or_null(struct emitter *e, const struct tile *tile, struct axis *rows)
{
    return tile ? tile_corner(e, tile, rows) : place_pointer(e, i32_node(e, 0)).value;
}

static void call_kernel(struct emitter *e, const struct node *dot,
                        const struct quantized_dot_plan *product, const struct quantized_call *call)
{
    struct graph *graph = e->graph;
    struct axis *rows = product->rows, *groups = product->groups;
    struct node *const sizes[] = {
        rows ? rows->extent : i32_node(e, 1),
        product->columns->extent,
        dot->axis->extent,
        tile_stride(graph, call->out, rows),
        tile_stride(graph, call->left, rows),
        call->codes.line_stride,
        call->codes.panel_stride,
        tile_stride(graph, call->scales, groups),
        call->biases ? tile_stride(graph, call->biases, groups) : i32_node(e, 0),
        i32_node(e, product->group),
        graph_select(graph, product->packed.holds, i32_node(e, product->packed.bits),
                     i32_node(e, 8)),
        graph_select(graph, product->packed.holds, i32_node(e, 0), i32_node(e, product->shift)),
        i32_node(e, checks_for(e, dot))};
    struct tuple arguments = tuple_joined(
        e,
        VALUES(tile_corner(e, call->out, rows), corner_or_null(e, call->addend, rows),
               tile_corner(e, call->left, rows), place_pointer(e, call->codes.base).value,
               tile_corner(e, call->scales, groups), corner_or_null(e, call->biases, groups)),
        step_values(e, sizes, G_N_ELEMENTS(sizes)));
    arguments = tuple_joined(e, (struct values){arguments.count, arguments.at},
                             (struct tuple){1, (MlirValue[]){place_pointer(e, call->work).value}});
    scope_builder(e->scope, dot);
    call_routine(e, "trihex_dot_f32_quantized", (struct values){arguments.count, arguments.at});
}

void lower_quantized_dot(struct emitter *e, struct node *dot)
{
    const struct quantized_dot_plan *product = plan_info(e->plan, dot)->quantized;
    const struct operand_copy *copies = plan_info(e->plan, dot)->copies;
    struct tile *out = result_tile(e, dot, product->columns);
    struct quantized_call call = {.out = out};
    call.left = emit_copy(e, &copies[0]);
    call.scales = by_column(e, &copies[1]);
    call.biases = product->biases ? by_column(e, &copies[2]) : NULL;
    call.codes = emit_codes(e, dot, product);
    call.addend = addend_tile(e, operand(dot, 2), out);
    call.work =
        scratch_allocate(e->scratch, TRIHEX_QUANTIZED_DOT_WORK_BYTES(dot->axis->capacity), e->time);
    report(e->compilation, dot->location, "dot: on HVX, by trihex_dot_f32_quantized, with %s",
           product->groups
               ? compilation_format(e->compilation, "groups of %" PRId64, product->group)
               : "no groups");

    struct if_branch branch = nonempty_open(e, dot->axes);
    /* In the order in which the routine reads them. */
    for (int i = 1; i >= 0; i--)
        if (axes_have(copies[i].value->axes, copies[i].inner))
            prefetch_tile(e, copies[i].value, &copies[i].view.tile, copies[i].view.holds);
    prefetch_codes(e, dot, product);
    struct axes batch =
        axes_without(e->graph, axes_without(e->graph, dot->axes, product->columns), product->rows);
    struct for_loop *loops = loops_open(e, batch);
    call_kernel(e, dot, product, &call);
    loops_close(e, batch, loops);
    branch_close(e, &branch, NO_VALUES);
    set_result(e, dot, out);
}
