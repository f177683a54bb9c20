/* What the host and the guest harness share: one file, which each maps whole. It starts with the
 * plan, and holds every buffer, scratch area and stack at its distance from PLAN_ADDRESS. */
#ifndef TRIHEX_SIM_GUEST_PLAN_H
#define TRIHEX_SIM_GUEST_PLAN_H

#include <stdint.h>

#define PLAN_DESCRIPTOR 3
#define PLAN_ADDRESS 0x50000000u /* above QEMU's own mappings */
#define PLAN_SPACE 0xa0000000u
#define GUEST_PAGE 0x10000u
#define GUEST_STACK_BYTES GUEST_PAGE
#define GUEST_THREADS 16

/* harness.ld puts the kernel here, and all other code below. */
#define KERNEL_ADDRESS 0x100000u

struct plan_mapping {
    uint32_t address, bytes, is_writable;
};

enum plan_state { PLAN_NOT_STARTED, PLAN_RUNNING, PLAN_RETURNED, PLAN_FAULTED };

struct plan {
    uint32_t bytes; /* of the plan itself, in whole pages */
    uint32_t grid[3];
    uint32_t threads;
    uint32_t is_silent; /* tt.print is dropped */
    uint32_t arguments; /* the address of the argument struct */
    uint32_t scratch[GUEST_THREADS];
    uint32_t stack_ends[GUEST_THREADS];

    /* The harness writes these. */
    uint32_t state;
    int32_t status;
    uint32_t signal, fault_address;
    uint32_t stack_at_call[GUEST_THREADS];
    char message[4096];

    uint32_t mapping_count;
    struct plan_mapping mappings[];
};

#endif
