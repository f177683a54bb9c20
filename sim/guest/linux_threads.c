/* <trihex/threads.h> for Linux and qemu-user: a thread for each call, made by clone. */
#include "sim/guest/linux.h"

#include <trihex/threads.h>

enum {
    /* CLONE_VM, FS, FILES, SIGHAND, THREAD, SYSVSEM, PARENT_SETTID and CHILD_CLEARTID */
    THREAD_FLAGS = 0x350f00,
    FUTEX_WAIT = 0,
};

/* Linux sets `*id`, then clears it and wakes its waiters when the thread has ended. It ignores
 * `count`, by which the simulator's estimate divides L2. */
static int32_t start_thread(void *stack_end, uint32_t *id, trihex_work *work, void *job,
                            uint32_t index, uint32_t count)
{
    register int32_t r0 __asm__("r0") = THREAD_FLAGS;
    register void *r1 __asm__("r1") = stack_end;
    register uint32_t *r2 __asm__("r2") = id;
    register uint32_t *r3 __asm__("r3") = id;
    register uint32_t r5 __asm__("r5") = count;
    register uint32_t r6 __asm__("r6") = LINUX_CLONE;
    register trihex_work *r7 __asm__("r7") = work;
    register void *r8 __asm__("r8") = job;
    register uint32_t r9 __asm__("r9") = index;
    __asm__ volatile("trap0(#1)\n"
                     "p0 = cmp.eq(r0, #0)\n"
                     "if (!p0) jump 1f\n"
                     "r1:0 = combine(r9, r8)\n"
                     "callr r7\n"
                     "r6 = #%[exit]\n"
                     "r0 = #0\n"
                     "trap0(#1)\n"
                     "1:"
                     : "+r"(r0)
                     : "r"(r1), "r"(r2), "r"(r3), "r"(r5), "r"(r6), "r"(r7), "r"(r8),
                       "r"(r9), [exit] "i"(LINUX_EXIT)
                     : "p0", "memory");
    return r0;
}

/* Weak, since each library of kernels holds a copy. */
__attribute__((weak)) void trihex_linux_run(void *stack_ends, trihex_work *work, void *job,
                                            uint32_t count)
{
    uint32_t ids[TRIHEX_MAX_THREADS];
    int32_t started[TRIHEX_MAX_THREADS];
    for (uint32_t i = 1; i < count; i++) {
        started[i] = start_thread(((void **)stack_ends)[i - 1], &ids[i], work, job, i, count);
        if (started[i] < 0) {
            ids[i] = 0;
            work(job, i);
        }
    }
    work(job, 0);
    /* Waits even for a thread that has ended, so that every run takes the same packets. */
    for (uint32_t i = 1; i < count; i++)
        do
            linux_call(LINUX_FUTEX, (uintptr_t)&ids[i], FUTEX_WAIT, started[i], 0, 0);
        while (__atomic_load_n(&ids[i], __ATOMIC_ACQUIRE));
}
