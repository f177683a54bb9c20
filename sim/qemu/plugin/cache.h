/* The tags of a set-associative cache that evicts the least recently used line.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef PLUGIN_CACHE_H
#define PLUGIN_CACHE_H

#include <stdbool.h>
#include <stdint.h>

enum { WAYS = 8 };

struct line {
    uint32_t number; /* its address over its size */
    bool is_valid, is_dirty;
    double arrival;
};

struct cache {
    uint32_t set_count;
    struct line (*sets)[WAYS]; /* each from the most recently used line to the least */
};

/* Empties a cache, which may be all zeros, and gives it this size. */
void cache_reset(struct cache *cache, uint32_t set_count);

/* How many lines of its set were used after this one; WAYS if it is absent. */
unsigned cache_age(const struct cache *cache, uint32_t number);

/* Marks a line as just used. NULL if it is absent. */
struct line *cache_touch(struct cache *cache, uint32_t number);

/* Adds a line that is absent, and counts in `write_backs` a dirty one that it evicts. */
struct line *cache_insert(struct cache *cache, uint32_t number, uint64_t *write_backs);

/* Evicts what adding so many lines, spread evenly over the sets, would. */
void cache_make_room(struct cache *cache, uint64_t lines, uint64_t *write_backs);

#endif
