/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "cache.h"

#include <glib.h>

void cache_reset(struct cache *cache, uint32_t set_count)
{
    g_free(cache->sets);
    cache->set_count = MAX(set_count, 1);
    cache->sets = g_malloc0_n(cache->set_count, sizeof *cache->sets);
}

static struct line *set_of(const struct cache *cache, uint32_t number)
{
    return cache->sets[number % cache->set_count];
}

static unsigned find(const struct line *set, uint32_t number)
{
    unsigned way = 0;
    while (way < WAYS && !(set[way].number == number && set[way].is_valid))
        way++;
    return way;
}

static struct line *put_first(struct line *set, unsigned way, struct line line)
{
    for (; way > 0; way--)
        set[way] = set[way - 1];
    *set = line;
    return set;
}

unsigned cache_age(const struct cache *cache, uint32_t number)
{
    return find(set_of(cache, number), number);
}

struct line *cache_touch(struct cache *cache, uint32_t number)
{
    struct line *set = set_of(cache, number);
    unsigned way = find(set, number);
    return way == 0 ? set : way < WAYS ? put_first(set, way, set[way]) : NULL;
}

struct line *cache_insert(struct cache *cache, uint32_t number, uint64_t *write_backs)
{
    struct line *set = set_of(cache, number);
    *write_backs += set[WAYS - 1].is_dirty;
    return put_first(set, WAYS - 1, (struct line){.number = number, .is_valid = true});
}

void cache_make_room(struct cache *cache, uint64_t lines, uint64_t *write_backs)
{
    for (uint64_t way = WAYS - MIN(lines / cache->set_count, WAYS); way < WAYS; way++)
        for (uint32_t set = 0; set < cache->set_count; set++) {
            *write_backs += cache->sets[set][way].is_dirty;
            cache->sets[set][way] = (struct line){0};
        }
}
