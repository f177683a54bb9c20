/* Interval arithmetic on integers, for the value ranges of both the graph and the vector stage. */
#ifndef TRIHEX_SUPPORT_RANGES_H
#define TRIHEX_SUPPORT_RANGES_H

#include <glib.h>
#include <stdbool.h>

__extension__ typedef __int128 wide;

/* The mathematical range of a result, before it wraps. */
struct range {
    wide min, max;
};

static inline struct range signed_range(int bits)
{
    return (struct range){-((wide)1 << (bits - 1)), ((wide)1 << (bits - 1)) - 1};
}

static inline struct range unsigned_range(int bits)
{
    return (struct range){0, ((wide)1 << bits) - 1};
}

static inline bool range_within(struct range inner, struct range outer)
{
    return inner.min >= outer.min && inner.max <= outer.max;
}

struct range range_hull(struct range a, struct range b);

struct range range_sum(struct range a, struct range b);
struct range range_difference(struct range a, struct range b);
struct range range_product(struct range a, struct range b);
struct range range_min(struct range a, struct range b);
struct range range_max(struct range a, struct range b);
struct range range_and(struct range a, struct range b); /* one of them is not negative */

#endif
