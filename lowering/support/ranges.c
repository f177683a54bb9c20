#include "lowering/support/ranges.h"

struct range range_hull(struct range a, struct range b)
{
    return (struct range){MIN(a.min, b.min), MAX(a.max, b.max)};
}

struct range range_product(struct range a, struct range b)
{
    wide corners[] = {a.min * b.min, a.min * b.max, a.max * b.min, a.max * b.max};
    struct range range = {corners[0], corners[0]};
    for (int i = 1; i < 4; i++)
        range = range_hull(range, (struct range){corners[i], corners[i]});
    return range;
}

struct range range_sum(struct range a, struct range b)
{
    return (struct range){a.min + b.min, a.max + b.max};
}

struct range range_difference(struct range a, struct range b)
{
    return (struct range){a.min - b.max, a.max - b.min};
}

struct range range_min(struct range a, struct range b)
{
    return (struct range){MIN(a.min, b.min), MIN(a.max, b.max)};
}

struct range range_max(struct range a, struct range b)
{
    return (struct range){MAX(a.min, b.min), MAX(a.max, b.max)};
}

struct range range_and(struct range a, struct range b)
{
    return (struct range){0, a.min < 0 ? b.max : b.min < 0 ? a.max : MIN(a.max, b.max)};
}
