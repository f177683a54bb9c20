/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "threads.h"

#include <inttypes.h>

static struct thread *thread_at(const struct threads *threads, unsigned index)
{
    return threads->all->pdata[index];
}

static struct thread *add_thread(struct threads *threads)
{
    struct thread *thread = g_new0(struct thread, 1);
    thread->index = threads->all->len;
    thread->memory.model = threads->model;
    thread->memory.l2 = threads->model->l2_bytes > 0 ? &threads->l2 : NULL;
    g_ptr_array_add(threads->all, thread);
    return thread;
}

struct thread *threads_init(struct threads *threads, const struct model *model)
{
    *threads = (struct threads){.model = model, .all = g_ptr_array_new()};
    struct thread *first = add_thread(threads);
    first->state = THREAD_RUNNING;
    threads_empty_l2(threads);
    return first;
}

void threads_empty_l2(struct threads *threads)
{
    if (threads->is_parallel)
        return;
    cache_reset(&threads->l2, (uint32_t)(threads->model->l2_bytes / LINE_BYTES / WAYS));
    thread_at(threads, 0)->memory.queue.length = 0;
}

static struct usage usage_of(const struct thread *thread)
{
    const struct counts *counts = &thread->counts;
    double cycles = (double)issue_cycles(counts);
    return (struct usage){.packets = (double)counts->packets,
                          .cycles = cycles,
                          .cold_cycles = cycles + thread->memory.waits,
                          .hvx_cycles = cycles - (double)(counts->packets - counts->hvx_packets),
                          .vmems = (double)counts->vmems,
                          .ddr_lines = (double)thread->memory.ddr_lines};
}

/* The most that any thread took, and the sum of what they share. */
static struct usage usage_in_phase(const struct threads *threads)
{
    struct usage phase = {0};
    for (unsigned i = 0; i < threads->all->len; i++) {
        struct usage now = usage_of(thread_at(threads, i));
        const struct usage *before = &thread_at(threads, i)->before_phase;
        phase.packets = MAX(phase.packets, now.packets - before->packets);
        phase.cycles = MAX(phase.cycles, now.cycles - before->cycles);
        phase.cold_cycles = MAX(phase.cold_cycles, now.cold_cycles - before->cold_cycles);
        phase.hvx_cycles += now.hvx_cycles - before->hvx_cycles;
        phase.vmems += now.vmems - before->vmems;
        phase.ddr_lines += now.ddr_lines - before->ddr_lines;
    }
    return phase;
}

/* A phase lasts as long as its slowest thread, or as its most used resource needs. */
static struct duration duration_so_far(const struct threads *threads)
{
    const struct model *model = threads->model;
    struct usage phase = usage_in_phase(threads);
    double warm = phase.cycles;
    if (threads->is_parallel)
        warm = MAX(warm, phase.vmems * model->l2_line);
    if (model->hvx_contexts > 0)
        warm = MAX(warm, phase.hvx_cycles / model->hvx_contexts);
    double cold = MAX(phase.cold_cycles, phase.ddr_lines * model->ddr_line);
    const struct duration *before = &threads->before_phase;
    return (struct duration){before->packets + phase.packets, before->cycles + warm,
                             before->cold_cycles + MAX(warm, cold)};
}

/* L2 takes the lines in the threads' shares, and loses those that their misses pushed out. */
static void merge_shares(struct threads *threads)
{
    uint64_t lines_added = 0;
    for (unsigned i = 0; i < threads->all->len; i++) {
        const struct memory *memory = &thread_at(threads, i)->memory;
        lines_added += memory->is_sharing ? memory->lines_added : 0;
    }
    cache_make_room(&threads->l2, lines_added, &thread_at(threads, 0)->memory.ddr_lines);
    for (unsigned age = WAYS; age-- > 0;)
        for (unsigned i = 0; i < threads->all->len; i++)
            memory_return_share(&thread_at(threads, i)->memory, age);
}

static void begin_phase(struct threads *threads, bool is_parallel)
{
    for (unsigned i = 0; i < threads->all->len; i++)
        memory_catch_up(&thread_at(threads, i)->memory,
                        issue_cycles(&thread_at(threads, i)->counts));
    merge_shares(threads);
    threads->before_phase = duration_so_far(threads);
    for (unsigned i = 0; i < threads->all->len; i++) {
        struct thread *thread = thread_at(threads, i);
        thread->before_phase = usage_of(thread);
        if (i > 0)
            thread->memory.queue.length = 0;
    }
    threads->is_parallel = is_parallel;
}

static struct thread *first_in_state(const struct threads *threads, enum thread_state state)
{
    for (unsigned i = 1; i < threads->all->len; i++)
        if (thread_at(threads, i)->state == state)
            return thread_at(threads, i);
    return NULL;
}

struct thread *threads_clone(struct threads *threads, uint32_t stack, uint32_t id_address,
                             unsigned count)
{
    if (!threads->is_parallel) {
        begin_phase(threads, true);
        memory_share(&thread_at(threads, 0)->memory, count);
    }
    struct thread *thread = first_in_state(threads, THREAD_JOINED);
    if (!thread)
        thread = add_thread(threads);
    thread->state = THREAD_CLONED;
    thread->stack = stack;
    thread->id_address = id_address;
    if (!thread->memory.is_sharing)
        memory_share(&thread->memory, count);
    return thread;
}

struct thread *threads_start(struct threads *threads, uint32_t stack)
{
    struct thread *thread = NULL;
    for (unsigned i = 1; i < threads->all->len; i++) {
        struct thread *other = thread_at(threads, i);
        if (other->state == THREAD_CLONED && (!thread || other->stack == stack))
            thread = other;
    }
    if (!thread)
        thread = add_thread(threads);
    thread->state = THREAD_RUNNING;
    return thread;
}

static bool is_alone(const struct threads *threads)
{
    return !first_in_state(threads, THREAD_CLONED) && !first_in_state(threads, THREAD_RUNNING) &&
           !first_in_state(threads, THREAD_ENDED);
}

void threads_join(struct threads *threads, uint32_t id_address)
{
    for (unsigned i = 1; i < threads->all->len; i++) {
        struct thread *thread = thread_at(threads, i);
        if (thread->state == THREAD_ENDED && thread->id_address == id_address)
            thread->state = THREAD_JOINED;
    }
    if (threads->is_parallel && is_alone(threads))
        begin_phase(threads, false);
}

void threads_settle(struct threads *threads)
{
    for (struct thread *thread; (thread = first_in_state(threads, THREAD_ENDED));)
        thread->state = THREAD_JOINED;
    if (is_alone(threads))
        begin_phase(threads, false);
}

void threads_print_totals(const struct threads *threads, GString *text)
{
    struct counts counts = {0};
    uint64_t misses = 0, ddr_lines = 0, dropped = 0;
    double store_waits = 0;
    for (unsigned i = 0; i < threads->all->len; i++) {
        const struct thread *thread = thread_at(threads, i);
        add_counts(&counts, &thread->counts);
        misses += thread->memory.misses;
        ddr_lines += thread->memory.ddr_lines;
        dropped += thread->memory.prefetches_dropped;
        store_waits += thread->memory.store_waits;
    }
    struct duration duration = duration_so_far(threads);
    g_string_append_printf(text, " %" PRIu64 " %" PRIu64 " %" PRIu64 " %.0f %.0f %.0f %.0f",
                           counts.packets, counts.hvx_packets, counts.stalls, duration.cycles,
                           duration.packets, duration.cold_cycles, store_waits);
    g_string_append_printf(text, " %" PRIu64 " %" PRIu64 " %" PRIu64 "\n", misses,
                           ddr_lines * LINE_BYTES, dropped);
}
