/* The first code of a boot image. It runs in monitor mode, with the MMU off. */

#define SYSCFG_V2X 7 /* vectors of 128 bytes */
#define SSR_XE 31    /* the thread may use HVX */
#define SSR_XA 27    /* its context, in three bits */

    .section .text.reset,"ax",@progbits
    .p2align 12

/* The event table. A thread that is started comes to its first entry. */
    .globl _start
    .type _start,@function
_start:
    jump reset
    .rept 47
    jump event
    .endr

reset:
    r0 = ##_start
    evb = r0
    r16 = htid

#if USES_HVX
    /* Context numbers from 4 on name different contexts on every core with 128-byte vectors. */
    r1 = add(r16, #4)
    r0 = #0
    r0 = insert(r1, #3, #SSR_XA)
    r0 = setbit(r0, #SSR_XE)
    ssr = r0
    isync
#endif

    r30 = #0
    p0 = cmp.eq(r16, #0)
    if (p0) jump first_thread
    r0 = memw(##trihex_worker_stack_ends)
    r0 = addasl(r0, r16, #2)
    r29 = memw(r0 + #-4)
    r0 = r16
    jump trihex_worker_main

first_thread:
#if USES_HVX
    r0 = syscfg
    r0 = setbit(r0, #SYSCFG_V2X)
    syscfg = r0
    isync
#endif
    r29 = ##trihex_stack_end
    jump trihex_boot

/* No event is expected, so each one is a fault. The stack may be what caused it. */
event:
    r29 = ##trihex_fault_stack_end
    r0 = ssr
    r1 = elr
    r2 = badva
    jump trihex_fault
    .size _start, . - _start

    .section .note.GNU-stack,"",@progbits
