/* A gather is scalar work. It runs between two nests, on a tile of addresses, so that neither nest
 * has a call in its loop and both can be pipelined. */
#include "lowering/target/costs.h"
#include "lowering/vectorize/statements.h"

static void write_addresses(struct emitter *e, struct node *load, const struct tile *tile)
{
    struct nest_builder nb = nest_open(e, load, "addresses of a gather", load->axes, tile->inner);
    struct node *mask = fuse_value(e, &nb, operand(load, 1));
    struct node *address =
        graph_select(e->graph, mask, fuse_value(e, &nb, operand(load, 0)), e->scratch->base);
    nest_add_write(&nb, tile_write(e, tile, address));
    nest_finish(e, &nb);
}

static void gather_rows(struct emitter *e, const struct tile *tile, int size)
{
    struct axes rows = axes_without(e->graph, tile->axes, tile->inner);
    scope_open_inline(e, BARRIER_MEMORY);
    struct for_loop *loops = loops_open(e, rows);
    MlirValue row = tile_corner(e, tile, NULL);
    call_routine(e, compilation_format(e->compilation, "trihex_gather_%d", size),
                 VALUES(row, emit_scalar(e, tile->inner->extent)));
    loops_close(e, rows, loops);
    scope_close(e);
}

struct node *split_gather(struct emitter *e, struct nest_builder *nb, struct node *load)
{
    struct graph *graph = e->graph;
    struct tile *tile = tile_create(e, TYPE_I32, load->axes, nb->nest.lanes, e->time);
    e->scratch_overhang = MAX(e->scratch_overhang, VECTOR_BYTES);
    write_addresses(e, load, tile);
    gather_rows(e, tile, type_bytes(load->type));
    note_scalar_work(e, load, axes_usual(load->axes) * COST_GATHER / WORD_LANES,
                     "its address has no stride");
    report(e->compilation, load->location, "load: gather, since its address has no stride");

    struct node *words = tile_read(e, tile, new_leaf(e, TYPE_I32, load->axes), NULL);
    struct node *value = graph_cast(graph, OP_TRUNCATE, type_integer(type_bits(load->type)), words);
    if (type_is_float(load->type))
        value = graph_cast(graph, OP_BITCAST, load->type, value);
    return graph_select(graph, fuse_value(e, nb, operand(load, 1)), value,
                        fuse_value(e, nb, operand(load, 2)));
}
