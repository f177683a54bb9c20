/* Spreads a kernel's grid over threads that the firmware supplies. Nothing here allocates. */
#ifndef TRIHEX_THREADS_H
#define TRIHEX_THREADS_H

#include "launch.h"

#ifdef __cplusplus
extern "C" {
#endif

#define TRIHEX_MAX_THREADS 16

typedef void trihex_work(void *job, uint32_t index);

/* The firmware implements this. */
struct trihex_threads {
    uint32_t size;  /* sizeof(struct trihex_threads), so that the struct can grow */
    uint32_t count; /* threads that may run HVX at once, the caller's included */
    /* Calls work(job, i) once for each i below `count`, which is from 2 to the count above, and
     * returns when all have returned and their stores are visible. Each call needs an HVX context.
     * The calls never wait for each other, so they may also run one after another. */
    void (*run)(void *context, trihex_work *work, void *job, uint32_t count);
    void *context;
};

/* A kernel's run function, cast so that it takes any argument struct. */
typedef int32_t trihex_kernel(const void *args, struct trihex_launch *launch, uint32_t first,
                              uint32_t count);

/* Runs the whole grid, giving each thread an equal share of the work:
 *
 *     trihex_run_grid(K_SERIAL ? NULL : &threads, (trihex_kernel *)k_run, &args, &launch,
 *                     K_SCRATCH_BYTES);
 *
 * `launch->scratch` needs `scratch_bytes`, rounded up to a multiple of 128, for each thread. Null
 * `threads` means the caller's alone, which a serial kernel needs. Threads may call `launch->print`
 * at the same time. Returns the status, and leaves the message, of the first run that failed. */
int32_t trihex_run_grid(const struct trihex_threads *threads, trihex_kernel *kernel,
                        const void *args, struct trihex_launch *launch, uint32_t scratch_bytes);

/* A `run` for Linux and qemu-user. Its context is an array with the end of a stack, 8-byte aligned,
 * for each thread but the caller's. */
void trihex_linux_run(void *stack_ends, trihex_work *work, void *job, uint32_t count);

#ifdef __cplusplus
}
#endif

#endif
