/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "memory.h"

#include <glib.h>

static bool always_hits(const struct memory *memory, uint32_t number)
{
    double offset = (double)number * LINE_BYTES - memory->model->vtcm_address;
    return !memory->l2 || (offset >= 0 && offset < memory->model->vtcm_bytes);
}

/* Whether L2 held the line when the threads began, and would still if each of them had added as
 * many lines as this one. */
static bool is_left_in_l2(const struct memory *memory, uint32_t number)
{
    return cache_age(memory->l2, number) + memory->lines_added / memory->share.set_count < WAYS;
}

static struct line *find_line(struct memory *memory, uint32_t number)
{
    if (!memory->is_sharing)
        return cache_touch(memory->l2, number);
    struct line *line = cache_touch(&memory->share, number);
    if (line || !is_left_in_l2(memory, number))
        return line;
    return cache_insert(&memory->share, number, &memory->ddr_lines);
}

static struct line *add_line(struct memory *memory, uint32_t number)
{
    memory->lines_added++;
    return cache_insert(memory->is_sharing ? &memory->share : memory->l2, number,
                        &memory->ddr_lines);
}

/* A line that is present costs a prefetch one cycle, to look it up. */
static void request_next_line(struct memory *memory)
{
    uint32_t number = prefetch_next_line(&memory->queue);
    if (always_hits(memory, number) || find_line(memory, number)) {
        memory->next_request++;
        return;
    }
    add_line(memory, number)->arrival = memory->next_request + memory->model->latency;
    memory->ddr_lines++;
    memory->next_request += memory->model->fill;
}

static double time_at(const struct memory *memory, uint64_t issued)
{
    return (double)issued + memory->waits;
}

void memory_catch_up(struct memory *memory, uint64_t issued)
{
    while (memory->queue.length && memory->next_request <= time_at(memory, issued))
        request_next_line(memory);
}

void memory_prefetch(struct memory *memory, uint64_t issued, struct prefetch prefetch)
{
    memory_catch_up(memory, issued);
    memory->next_request = MAX(memory->next_request, time_at(memory, issued));
    memory->prefetches_dropped += prefetch_push(&memory->queue, prefetch);
}

/* Vector misses overlap each other, and scalar ones do not. A store of a whole line need not read
 * it. */
static double wait_for_line(struct memory *memory, double now, uint32_t number, enum access access)
{
    if (always_hits(memory, number))
        return 0;
    struct line *line = find_line(memory, number);
    double wait = line ? MAX(line->arrival - now, 0) : 0;
    if (!line) {
        line = add_line(memory, number);
        memory->misses++;
        memory->ddr_lines += access != VECTOR_STORE;
        bool is_scalar = access == SCALAR_LOAD || access == SCALAR_STORE;
        wait = is_scalar ? memory->model->latency : memory->model->miss;
    }
    line->is_dirty |= access != SCALAR_LOAD && access != VECTOR_LOAD;
    return wait;
}

static double wait_for_store(struct memory *memory, double now, uint32_t number, enum access access)
{
    struct recent_store *store =
        &memory->recent_stores[number * 0x9e3779b1u >> (32 - RECENT_STORE_BITS)];
    if (access == VECTOR_STORE || access == PARTIAL_VECTOR_STORE)
        *store = (struct recent_store){number, now};
    if (store->number != number || (access != VECTOR_LOAD && access != SCALAR_LOAD))
        return 0;
    const struct model *model = memory->model;
    double delay = access == VECTOR_LOAD ? model->store_to_load : model->vector_to_scalar;
    return MAX(store->time + delay - now, 0);
}

double memory_access(struct memory *memory, uint64_t issued, uint32_t address, enum access access)
{
    memory_catch_up(memory, issued);
    double now = time_at(memory, issued);
    double for_line = wait_for_line(memory, now, address / LINE_BYTES, access);
    double for_store = wait_for_store(memory, now + for_line, address / LINE_BYTES, access);
    memory->store_waits += for_store;
    memory->waits += for_line + for_store;
    return for_line + for_store;
}

double memory_extract(struct memory *memory)
{
    memory->store_waits += memory->model->vector_to_scalar;
    memory->waits += memory->model->vector_to_scalar;
    return memory->model->vector_to_scalar;
}

void memory_share(struct memory *memory, unsigned threads)
{
    if (!memory->l2)
        return;
    cache_reset(&memory->share, memory->l2->set_count / threads);
    memory->lines_added = 0;
    memory->is_sharing = true;
}

void memory_return_share(struct memory *memory, unsigned age)
{
    for (uint32_t set = 0; memory->is_sharing && set < memory->share.set_count; set++) {
        const struct line *own = &memory->share.sets[set][age];
        if (!own->is_valid)
            continue;
        struct line *line = cache_touch(memory->l2, own->number);
        if (!line)
            line = cache_insert(memory->l2, own->number, &memory->ddr_lines);
        line->is_dirty |= own->is_dirty;
    }
    memory->is_sharing &= age > 0;
}
