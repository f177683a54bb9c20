/* Calls a dot kernel on bytes, with a table of its left operand's runs, and its right one packed.
 */
#include "kernels-rt/tile/tile.h"
#include "lowering/vectorize/prefetch.h"
#include "lowering/vectorize/statements.h"

static void write_tile(struct emitter *e, const struct node *dot, const struct tile *tile,
                       struct node *value, const char *purpose)
{
    struct nest_builder nb = nest_open(e, dot, purpose, tile->axes, tile->inner);
    nest_add_write(&nb, tile_write(e, tile, value));
    nb.nest.effort = EFFORT_LEAST;
    nest_finish(e, &nb);
}

/* A run that is masked off is read from a row that holds the load's `other`. */
static struct node *live_starts(struct emitter *e, const struct dot_call *call,
                                struct row_table table)
{
    if (node_equals(table.mask, 1))
        return table.start;
    struct axis *bytes = graph_axis(e->graph, MAX(table.run->range.max, 1), NULL);
    struct tile *padding = tile_create(e, TYPE_I8, axes_of(e->graph, bytes), bytes, e->time);
    write_tile(e, call->dot, padding, operand(call->product.left, 2), NULL);
    return graph_select(e->graph, table.mask, table.start, padding->base);
}

static const struct tile *write_table(struct emitter *e, const struct dot_call *call,
                                      struct row_table table)
{
    struct graph *graph = e->graph;
    struct axis *rows = call->product.rows ? call->product.rows : graph_axis(graph, 1, NULL);
    struct axes axes = axes_of(graph, rows);
    if (table.taps)
        axes = axes_union(graph, axes, axes_of(graph, table.taps));
    struct tile *tile = tile_create(e, TYPE_I32, axes, rows, e->time);
    write_tile(e, call->dot, tile, live_starts(e, call, table), "table of a dot's rows");
    return tile;
}

/* From the first run to the end of the last, which for a convolution is the rows that it reads. */
static void prefetch_runs(struct emitter *e, const struct dot_call *call, struct row_table table)
{
    struct graph *graph = e->graph;
    struct axis *axes[] = {call->product.rows, table.taps};
    g_autoptr(GHashTable) ends = g_hash_table_new(NULL, NULL);
    struct node *first = table.start, *mask = table.mask;
    for (int i = 0; i < 2; i++) {
        if (!axes[i])
            continue;
        first = value_at_origin(graph, first, axes[i]);
        mask = value_at_origin(graph, mask, axes[i]);
        g_hash_table_insert(ends, graph_iota(graph, axes[i]),
                            op_node(e, OP_SUB, axes[i]->extent, i32_node(e, 1)));
    }
    struct node *end = op_node(e, OP_ADD, graph_substitute(graph, table.start, ends), table.run);
    mask = op_node(e, OP_AND, mask, graph_compare(graph, I_SGT, table.run, i32_node(e, 0)));
    prefetch_bytes(e, call->product.left, first, op_node(e, OP_SUB, end, first), mask);
}

static struct packed_view pack_right(struct emitter *e, const struct dot_call *call)
{
    struct axis *depth = call->dot->axis, *columns = call->product.columns;
    struct node *packed = scratch_allocate(
        e->scratch, TRIHEX_PANEL_BYTES(depth->capacity) * divide_up(columns->capacity, WORD_LANES),
        e->time);
    struct node *const sizes[] = {depth->extent, columns->extent,
                                  tile_stride(e->graph, call->right, depth),
                                  i32_node(e, call->product.flip)};
    const MlirValue *at = step_values(e, sizes, G_N_ELEMENTS(sizes)).at;
    call_routine(e, "trihex_pack_bytes",
                 VALUES(place_pointer(e, packed).value, tile_corner(e, call->right, depth), at[0],
                        at[1], at[2], at[3]));
    struct node *rows =
        op_node(e, OP_AND, op_node(e, OP_ADD, depth->extent, i32_node(e, 7)), i32_node(e, -8));
    return (struct packed_view){packed, op_node(e, OP_MUL, rows, i32_node(e, WORD_LANES))};
}

static struct packed_view packed_in_place(struct emitter *e, const struct dot_call *call)
{
    struct packed_view view = call->operands[1].packed;
    struct node *panels = op_node(
        e, OP_DIV_U, op_node(e, OP_ADD, call->product.columns->extent, i32_node(e, WORD_LANES - 1)),
        i32_node(e, WORD_LANES));
    struct node *each = op_node(e, OP_MUL, call->dot->axis->extent, i32_node(e, WORD_LANES));
    struct node *bytes =
        op_node(e, OP_ADD, each,
                op_node(e, OP_MUL, op_node(e, OP_SUB, panels, i32_node(e, 1)), view.panel_bytes));
    report(e->compilation, call->product.right->location,
           "load: already packed, so a dot reads it in place");
    prefetch_bytes(e, call->product.right, view.base, bytes,
                   graph_compare(e->graph, I_SGT, each, i32_node(e, 0)));
    return view;
}

void call_byte_kernel(struct emitter *e, const struct dot_call *call)
{
    struct graph *graph = e->graph;
    struct dot_plan product = call->product;
    struct row_table table = call->operands[0].table;
    if (call->left) {
        struct node *start =
            value_at_origin(graph, tile_address(graph, call->left, NULL), call->dot->axis);
        table = (struct row_table){NULL, call->dot->axis->extent, start, i1_node(e, true)};
    } else {
        report(e->compilation, product.left->location,
               "load: a dot reads it in place, through a table of its runs");
        prefetch_runs(e, call, table);
    }
    struct packed_view right = call->right ? pack_right(e, call) : packed_in_place(e, call);
    const struct tile *starts = write_table(e, call, table);
    struct node *const sizes[] = {starts->inner->extent,
                                  product.columns->extent,
                                  table.taps ? table.taps->extent : i32_node(e, 1),
                                  table.run,
                                  tile_stride(graph, call->out, product.rows),
                                  tile_stride(graph, starts, table.taps),
                                  right.panel_bytes,
                                  i32_node(e, product.offset)};
    const MlirValue *at = step_values(e, sizes, G_N_ELEMENTS(sizes)).at;
    scope_builder(e->scope, call->dot);
    call_routine(e, product.kernel->routine,
                 VALUES(call->to, call->from, place_pointer(e, starts->base).value,
                        place_pointer(e, right.base).value, at[0], at[1], at[2], at[3], at[4],
                        at[5], at[6], at[7], place_pointer(e, call->work).value));
}
