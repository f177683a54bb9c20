/* Lays out the guest's memory for one launch. Each buffer, scratch area and stack has pages of its
 * own, far from the others, and garbage fills what it leaves of them. */
#ifndef TRIHEX_SIM_MEMORY_H
#define TRIHEX_SIM_MEMORY_H

#include "sim/guest/plan.h"
#include "sim/launch.h"

struct region {
    char *name; /* for messages */
    uint32_t address, bytes;
    struct plan_mapping pages;
};

struct memory {
    int file;
    struct plan *plan; /* at the start of the file's mapping */
    GArray *regions;
    uint32_t *buffer_addresses; /* by argument */
    uint64_t next_page;
};

/* The caller clears `memory` even if this fails. */
bool memory_lay_out(struct memory *memory, const struct launch *launch, GError **error);
void memory_clear(struct memory *memory);

void *memory_at(const struct memory *memory, uint32_t address);

/* "4 bytes past the end of 'x' (400 bytes)" and the like. The caller frees the result. */
char *memory_describe(const struct memory *memory, uint32_t address);
/* Whether the address is in pages that the guest may only read. */
bool memory_is_read_only(const struct memory *memory, uint32_t address);

/* The overwritten byte of garbage that lies nearest to its region, or zero if there is none. */
uint32_t memory_find_stray_store(const struct memory *memory);
/* The most stack that any thread used from the kernel's call on. */
uint32_t memory_stack_used(const struct memory *memory);

#endif
