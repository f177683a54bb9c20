/* The first code of a boot image. It is entered in monitor mode, with the MMU off. */

#define SYSCFG_V2X 7 /* vectors of 128 bytes */
#define SSR_EX 17    /* an event is being handled, so a TLB miss would be fatal */
#define SSR_XA 27    /* the thread's HVX context, in three bits */
#define SSR_XE 31    /* the thread may use HVX */

    .section .text.reset,"ax",@progbits
    .p2align 12

/* The event table. A thread that is started comes to its first entry. */
    .globl _start
    .type _start,@function
_start:
    jump reset
    .rept 3
    jump event
    .endr
    jump trihex_fetch_miss
    jump event
    jump trihex_data_miss
    .rept 41
    jump event
    .endr

reset:
    r0 = ##_start
    evb = r0
    r0 = #0
    ssr = r0
    isync
    r30 = #0
    r16 = htid
    p0 = cmp.eq(r16, #0)
    if (p0) jump first_thread

    call trihex_enable_hvx
    r0 = memw(##trihex_worker_stack_ends)
    r0 = addasl(r0, r16, #2)
    r29 = memw(r0 + #-4)
    r0 = r16
    jump trihex_worker_main

/* All threads share SYSCFG and the TLB, so the later ones start with the MMU and caches on. */
first_thread:
    call trihex_enable_mmu
#if USES_HVX
    r0 = syscfg
    r0 = setbit(r0, #SYSCFG_V2X)
    syscfg = r0
    isync
#endif
    r29 = ##trihex_stack_end
    jump trihex_boot

/* No other event is expected, so each one is a fault. The stack may be what caused it. */
event:
    r29 = ##trihex_fault_stack_end
    r0 = ssr
    r1 = elr
    r2 = badva
    r3 = clrbit(r0, #SSR_EX)
    ssr = r3
    isync
    jump trihex_fault
    .size _start, . - _start

    .globl trihex_enable_hvx
    .type trihex_enable_hvx,@function
trihex_enable_hvx:
#if USES_HVX
    /* Context numbers from 4 on name different contexts on every core with 128-byte vectors. */
    r1 = htid
    r1 = add(r1, #4)
    r0 = ssr
    r0 = insert(r1, #3, #SSR_XA)
    r0 = setbit(r0, #SSR_XE)
    ssr = r0
    isync
#endif
    jumpr r31
    .size trihex_enable_hvx, . - trihex_enable_hvx

    .section .note.GNU-stack,"",@progbits
