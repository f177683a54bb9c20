/* Hexagon's instructions, and which of them can share a packet. */
#ifndef TRIHEX_TARGET_MACHINE_H
#define TRIHEX_TARGET_MACHINE_H

#include "lowering/target/target.h"

#include <stdint.h>

#define PACKET_SLOTS 4

/* In packets, until an instruction may use a result without a stall. */
enum { LATENCY = 1, LATENCY_TO_EARLY_READ = 2 };

/* HVX has four units: one permutes, one shifts, and two multiply. Any can do simple work. */
enum units {
    UNITS_NONE,
    UNITS_ANY,
    UNITS_ANY_TWO,
    UNITS_PERMUTE,
    UNITS_SHIFT,
    UNITS_PERMUTE_SHIFT,
    UNITS_MULTIPLY,
    UNITS_LATE_MULTIPLY,
    UNITS_BOTH_MULTIPLY,
};

enum slots {
    SLOTS_NONE = 0,
    SLOTS_STORE = 0x1,
    SLOTS_LOAD = 0x3,
    SLOTS_MULTIPLY = 0xc,
    SLOTS_CONTROL = 0x8,
    SLOTS_ANY = 0xf,
    SLOTS_UNALIGNED = 0x10, /* both of those that reach memory */
};

struct opcode {
    const char *name;
    const char *syntax; /* %d is the result, and %0 the first operand */
    enum units units;
    enum slots slots;
    int tied; /* the operand that the result overwrites, or -1 */
    int low;  /* the operand that must be in r0 to r7, or -1 */
};

const struct opcode *find_opcode(const char *name); /* as in llvm.hexagon.V6.NAME.128B */
struct opcode opcode_on(int arch, const struct opcode *opcode);

/* An instruction that does so stalls on the result of the packet before. */
bool reads_early(enum units units);

/* Bit m of a set is on if the instructions so far can occupy just the slots or units in mask m. */
struct packet {
    uint16_t slots, units;
    bool loads; /* a vector, which only one instruction may */
};

#define EMPTY_PACKET ((struct packet){1, 1, false})

/* The packet is of no use once this has returned false. */
bool packet_add(struct packet *packet, enum slots slots, enum units units, bool loads);

/* The least number of packets for some instructions, each counted in by `resource_use_add`. */
struct resource_use {
    int slots, memory_slots, multiply_slots, units, permutes, shifts, multiplies, loads, stores;
};

void resource_use_add(struct resource_use *demand, enum slots slots, enum units units, bool loads);
int resource_mii(const struct resource_use *demand);

#endif
