/* Lays tiles out in the caller's scratch memory, and allocates it first-fit by live range. */
#ifndef TRIHEX_VECTORIZE_PLAN_SCRATCH_H
#define TRIHEX_VECTORIZE_PLAN_SCRATCH_H

#include "lowering/graph/graph.h"

struct scratch {
    struct graph *graph;
    struct node *base; /* a leaf that stands for its address */
    int64_t bytes;     /* the most that was ever in use */
    GArray *allocations;
};

/* Elements in memory, as a base and a stride for each axis. */
struct tile {
    enum type type; /* in memory */
    struct axes axes;
    struct axis *inner; /* the contiguous axis; NULL if there are no axes */
    struct node *base;
    struct node **strides; /* in bytes, in the order of `axes` */
    int64_t row_length;    /* so many elements along `inner` can be touched */
    int64_t bytes;
};

struct scratch *scratch_create(struct graph *graph, struct node *base);
void scratch_destroy(struct scratch *scratch);
/* The 128-aligned address of `bytes` bytes that are live through the time `last_time`. */
struct node *scratch_allocate(struct scratch *scratch, int64_t bytes, int last_time);
void scratch_free_dead(struct scratch *scratch, int now);

/* How a value of `type` is held in a tile: masks are words, which are the cheapest to test. */
enum type tile_type(enum type type);
/* A tile with no base yet, whose rows hold `row_length` elements. */
struct tile tile_layout(struct graph *graph, enum type type, struct axes axes, struct axis *inner,
                        int64_t row_length);
/* The row length that pads `inner` to a multiple of the vector size. */
int64_t padded_length(enum type type, const struct axis *inner);

struct node *tile_stride(struct graph *graph, const struct tile *tile, const struct axis *axis);
/* The address of the element at `indices`, one for each axis; or at the axes' iotas if NULL. */
struct node *tile_address(struct graph *graph, const struct tile *tile,
                          struct node *const *indices);

#endif
