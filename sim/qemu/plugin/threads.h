/* The program's threads, and the time that they take together.
 *
 * A run is a series of phases. In a serial one, only the first thread runs. A parallel one lasts
 * from that thread's first clone until it has joined all the others. The caller holds one lock for
 * every call here.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef PLUGIN_THREADS_H
#define PLUGIN_THREADS_H

#include "counts.h"
#include "memory.h"

#include <glib.h>

enum thread_state { THREAD_JOINED, THREAD_CLONED, THREAD_RUNNING, THREAD_ENDED };

/* What can bound a phase. */
struct usage {
    double packets, cycles, cold_cycles, hvx_cycles, vmems, ddr_lines;
};

/* A thread that has been joined is used again, with its counts, for the next clone. */
struct thread {
    struct counts counts;
    uint32_t last_writes; /* the vector registers that its last packet wrote */
    unsigned index;
    enum thread_state state;
    uint32_t stack;      /* its first stack pointer */
    uint32_t id_address; /* of the futex that its end wakes */
    struct usage before_phase;
    struct memory memory;
};

struct threads {
    const struct model *model;
    struct cache l2;
    GPtrArray *all;
    bool is_parallel;
    struct duration {
        double packets, cycles, cold_cycles;
    } before_phase;
};

/* Returns the first thread. */
struct thread *threads_init(struct threads *threads, const struct model *model);

/* `count` is how many threads will share L2. */
struct thread *threads_clone(struct threads *threads, uint32_t stack, uint32_t id_address,
                             unsigned count);
/* The thread that was cloned with this stack. Threads start in any order. */
struct thread *threads_start(struct threads *threads, uint32_t stack);
/* The first thread has waited on this futex. */
void threads_join(struct threads *threads, uint32_t id_address);

/* The first thread joins all that have ended. If it is then alone, a new phase begins. */
void threads_settle(struct threads *threads);
void threads_empty_l2(struct threads *threads);

/* Appends the totals so far, as the rest of a `total` or `mark` line. */
void threads_print_totals(const struct threads *threads, GString *text);

#endif
