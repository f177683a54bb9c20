/* Prefetching: an l2fetch of what a nest or a routine is about to read from the caller's memory.
 *
 * An l2fetch takes a box: `height` rows of `width` bytes, `stride` apart. It cannot share a packet
 * with HVX, so it stays outside the innermost loop. One loop of the nest is strip-mined, such that
 * a strip reads a block of about 16 KiB of each stream. A strip fetches its own block, and a lead
 * into the next, which may belong to the next tile or program. For out[i] = in[i], in f32:
 *
 *     for (s = 0; s < n; s += 4096)
 *         l2fetch(&in[s], width = 4 * (min(n - s, 4096) + 1024))
 *         for (i = s; i < min(s + 4096, n); i += 128) ...
 *
 * Only the start of a box can fault, and that is an element which the strip reads. The rest is a
 * hint, so a stream's breakpoints are ignored. A zero field would cancel, and is never issued for a
 * stream. Three fetches can be pending, so a nest fetches its three largest streams. */
#ifndef TRIHEX_VECTORIZE_PREFETCH_H
#define TRIHEX_VECTORIZE_PREFETCH_H

#include "lowering/vectorize/nest.h"

struct prefetch_plan {
    struct axis *axis;  /* the fetches go before its loop; NULL if there are none */
    struct axes inside; /* the axes of the loops within that one */
    int64_t block;      /* positions along `axis` that make a block */
    int count;
    struct node *loads[PENDING_PREFETCHES];
};

bool may_prefetch(const struct emitter *e); /* in the code being emitted */
struct prefetch_plan plan_prefetch(const struct nest_walk *w);

/* The part of an axis that the loop inside is to cover. */
struct strip {
    struct node *from, *count;
    struct tuple carried;
    struct for_loop loop; /* over strips; it has no body if there is only one */
};

/* Goes around a loop over positions [0, end) of `axis`, which takes `step` at a time, or is
 * unrolled if that is 0. Unless the plan names the axis, it emits nothing, and gives one strip. */
struct strip strip_open(const struct nest_walk *w, struct axis *axis, struct node *end, int step,
                        struct tuple state);
/* The loop within one of several strips. Sets `*position` to where on the axis a trip starts. */
struct for_loop strip_loop_open(struct emitter *e, const struct strip *strip, int step,
                                struct node **position);
struct tuple strip_close(struct emitter *e, const struct strip *strip, struct tuple state);

/* The loop over an axis that is not on the lanes, inside the loop over its strips. */
struct strip_mined_loop {
    struct strip strip;
    struct for_loop loop;
};
struct strip_mined_loop strip_mined_open(const struct nest_walk *w, struct axis *axis,
                                         struct tuple state);
struct tuple strip_mined_close(struct emitter *e, const struct strip_mined_loop *loops,
                               struct tuple next, bool is_parallel);
/* Such loops over all of `axes`, the first outermost. */
struct strip_mined_loop *outer_loops_open(const struct nest_walk *w, struct axes axes);
void outer_loops_close(struct emitter *e, struct axes axes, const struct strip_mined_loop *loops);

/* Fetches all of a tile that a routine reads in place, if `holds`. */
void prefetch_tile(struct emitter *e, const struct node *load, const struct tile *tile,
                   struct node *holds);

/* Likewise for `bytes` from `start`, of which it fetches no more than a thread's share of L2. */
void prefetch_bytes(struct emitter *e, const struct node *load, struct node *start,
                    struct node *bytes, struct node *holds);

#endif
