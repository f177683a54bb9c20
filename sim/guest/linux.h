/* The few Linux system calls that guest code makes, with no C library. */
#ifndef TRIHEX_SIM_GUEST_LINUX_H
#define TRIHEX_SIM_GUEST_LINUX_H

#include <stdint.h>

enum {
    LINUX_READ = 63,
    LINUX_WRITE = 64,
    LINUX_EXIT = 93,
    LINUX_EXIT_GROUP = 94,
    LINUX_FUTEX = 98,
    LINUX_SIGALTSTACK = 132,
    LINUX_SIGACTION = 134,
    LINUX_CLONE = 220,
    LINUX_MMAP = 222,
    LINUX_MPROTECT = 226,
};

static inline int32_t linux_call(uint32_t number, uint32_t a, uint32_t b, uint32_t c, uint32_t d,
                                 uint32_t e)
{
    register uint32_t r0 __asm__("r0") = a;
    register uint32_t r1 __asm__("r1") = b;
    register uint32_t r2 __asm__("r2") = c;
    register uint32_t r3 __asm__("r3") = d;
    register uint32_t r4 __asm__("r4") = e;
    register uint32_t r5 __asm__("r5") = 0;
    register uint32_t r6 __asm__("r6") = number;
    __asm__ volatile("trap0(#1)"
                     : "+r"(r0)
                     : "r"(r1), "r"(r2), "r"(r3), "r"(r4), "r"(r5), "r"(r6)
                     : "memory");
    return (int32_t)r0;
}

static inline _Noreturn void linux_exit(int status)
{
    linux_call(LINUX_EXIT_GROUP, status, 0, 0, 0, 0);
    __builtin_unreachable();
}

#endif
