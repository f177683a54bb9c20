/* Hexagon's instructions, and which of them can share a packet. */
#ifndef TRIHEX_TARGET_MACHINE_H
#define TRIHEX_TARGET_MACHINE_H

#include "lowering/target/target.h"

#include <stdint.h>

#define PACKET_SLOTS 4

/* In packets, until an instruction may use a result without a stall. */
enum { LATENCY = 1, LATENCY_TO_EARLY_READ = 2 };

/* The units that an instruction needs. HVX has four: one permutes, one shifts, and two multiply.
 * Any can do simple work. UNITS_LATE_MULTIPLY takes a multiplier, but does not read early. */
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

/* The slots in which an instruction may issue, as a mask of a packet's four. */
enum slots {
    SLOTS_NONE = 0,
    SLOTS_STORE = 0x1,
    SLOTS_LOAD = 0x3,
    SLOTS_MULTIPLY = 0xc,
    SLOTS_CONTROL = 0x8,
    SLOTS_ANY = 0xf,
    SLOTS_UNALIGNED = 0x10, /* takes both slot 0 and slot 1 */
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

/* Whether an instruction on these units needs its vector operands a packet sooner than others, and
 * so stalls on a result of the packet just before. */
bool reads_early(enum units units);

/* A packet being filled, as the set of all ways to assign its instructions: bit m of `slots` is on
 * if they can take exactly the slots in mask m, and likewise for `units`. An instruction for slot 0
 * or 1 turns the empty packet's {0000} into {0001, 0010}. */
struct packet {
    uint16_t slots, units;
    bool loads; /* it has a vector load; a packet may have only one */
};

#define EMPTY_PACKET ((struct packet){1, 1, false})

/* Returns false if the instruction does not fit, and the packet is then invalid. */
bool packet_add(struct packet *packet, enum slots slots, enum units units, bool loads);

/* What some instructions need in all. `resource_mii` gives a lower bound on the packets that hold
 * them, which for a loop body is ResMII. */
struct resource_use {
    int slots, memory_slots, multiply_slots, units, permutes, shifts, multiplies, loads, stores;
};

void resource_use_add(struct resource_use *demand, enum slots slots, enum units units, bool loads);
int resource_mii(const struct resource_use *demand);

#endif
