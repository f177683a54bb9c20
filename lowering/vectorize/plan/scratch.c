/* The scratch allocator, whose live allocations are sorted by offset, and the addresses of
 * tiles. */
#include "lowering/vectorize/plan/scratch.h"

struct allocation {
    int64_t offset, bytes;
    int last_time;
};

struct scratch *scratch_create(struct graph *graph, struct node *base)
{
    struct scratch *scratch = NEW(graph->compilation, struct scratch, 1);
    *scratch =
        (struct scratch){graph, base, 0, g_array_new(false, false, sizeof(struct allocation))};
    return scratch;
}

void scratch_destroy(struct scratch *scratch)
{
    g_array_unref(scratch->allocations);
}

struct node *scratch_allocate(struct scratch *scratch, int64_t bytes, int last_time)
{
    struct allocation allocation = {0, round_up(bytes, VECTOR_BYTES), last_time};
    guint place = 0;
    for (; place < scratch->allocations->len; place++) {
        const struct allocation *next =
            &g_array_index(scratch->allocations, struct allocation, place);
        if (allocation.offset + allocation.bytes <= next->offset)
            break;
        allocation.offset = next->offset + next->bytes;
    }
    struct node *address =
        graph_binary(scratch->graph, OP_ADD, scratch->base,
                     graph_constant(scratch->graph, TYPE_I32, (int32_t)allocation.offset));
    g_array_insert_val(scratch->allocations, place, allocation);
    scratch->bytes = MAX(scratch->bytes, allocation.offset + allocation.bytes);
    return address;
}

void scratch_free_dead(struct scratch *scratch, int now)
{
    for (guint i = scratch->allocations->len; i-- > 0;)
        if (g_array_index(scratch->allocations, struct allocation, i).last_time < now)
            g_array_remove_index(scratch->allocations, i);
}

enum type tile_type(enum type type)
{
    return type == TYPE_I1 ? TYPE_I32 : type;
}

int64_t padded_length(enum type type, const struct axis *inner)
{
    int64_t lanes = MAX(VECTOR_BYTES / type_bytes(tile_type(type)), WORD_LANES);
    return inner ? round_up(inner->capacity, lanes) : 1;
}

struct tile tile_layout(struct graph *graph, enum type type, struct axes axes, struct axis *inner,
                        int64_t row_length)
{
    struct tile tile = {.type = tile_type(type),
                        .axes = axes,
                        .inner = inner,
                        .strides = NEW(graph->compilation, struct node *, axes.count + 1),
                        .row_length = row_length};
    int size = type_bytes(tile.type);
    tile.bytes = row_length * size;
    for (int i = axes.count - 1; i >= 0; i--) {
        bool is_inner = axes.at[i] == inner;
        tile.strides[i] = graph_constant(graph, TYPE_I32, is_inner ? size : (int32_t)tile.bytes);
        if (!is_inner)
            tile.bytes *= axes.at[i]->capacity;
    }
    return tile;
}

struct node *tile_stride(struct graph *graph, const struct tile *tile, const struct axis *axis)
{
    for (int i = 0; i < tile->axes.count; i++)
        if (tile->axes.at[i] == axis)
            return tile->strides[i];
    return graph_constant(graph, TYPE_I32, 0);
}

struct node *tile_address(struct graph *graph, const struct tile *tile, struct node *const *indices)
{
    struct node *address = tile->base;
    for (int i = 0; i < tile->axes.count; i++) {
        struct node *index = indices ? indices[i] : graph_iota(graph, tile->axes.at[i]);
        address = graph_binary(graph, OP_ADD, address,
                               graph_binary(graph, OP_MUL, index, tile->strides[i]));
    }
    return address;
}
