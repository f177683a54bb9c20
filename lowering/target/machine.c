/* The table of HVX opcodes, and the rules for filling a packet. */
#include "lowering/target/machine.h"

#include <glib.h>
#include <stdlib.h>
#include <string.h>

enum { PERMUTE = 1, SHIFT = 2, MULTIPLY_0 = 4, MULTIPLY_1 = 8 };

static const struct opcode opcodes[] = {
#include "opcodes.inc"
};

static int compare_with_name(const void *name, const void *opcode)
{
    return strcmp(name, ((const struct opcode *)opcode)->name);
}

const struct opcode *find_opcode(const char *name)
{
    return bsearch(name, opcodes, G_N_ELEMENTS(opcodes), sizeof *opcodes, compare_with_name);
}

/* The table has the units of v69 and later. Before that, these took both multipliers. */
struct opcode opcode_on(int arch, const struct opcode *opcode)
{
    static const char *const widened[] = {"vdmpyhsat",       "vdmpyhsat.acc", "vdmpyhsusat",
                                          "vdmpyhsusat.acc", "vdmpyhvsat",    "vmpyhsrs",
                                          "vmpyhss",         "vmpyhvsrs",     "vrmpybusv.acc",
                                          "vrmpybv.acc",     "vrmpyubv.acc",  NULL};
    struct opcode actual = *opcode;
    if (!features_of(arch)->has_narrow_multiplies && g_strv_contains(widened, opcode->name))
        actual.units = UNITS_BOTH_MULTIPLY;
    return actual;
}

bool reads_early(enum units units)
{
    return units >= UNITS_PERMUTE && units != UNITS_LATE_MULTIPLY;
}

/* Takes the resources `wanted` in each assignment of `set` that has them free, and drops the rest.
 * `disjoint` marks those assignments; since m | wanted is then m + wanted, one shift moves them
 * all. */
static uint16_t occupy(uint16_t set, unsigned wanted)
{
    static const uint16_t disjoint[] = {[1] = 0x5555, [2] = 0x3333, [3] = 0x1111,
                                        [4] = 0x0f0f, [8] = 0x00ff, [12] = 0x000f};
    return (uint16_t)((set & disjoint[wanted]) << wanted);
}

static uint16_t occupy_one_of(uint16_t set, unsigned choices)
{
    uint16_t result = 0;
    for (unsigned bit = 1; bit <= 8; bit *= 2)
        if (choices & bit)
            result |= occupy(set, bit);
    return result;
}

static uint16_t occupy_units(uint16_t set, enum units units)
{
    switch (units) {
    case UNITS_ANY:
        return occupy_one_of(set, PERMUTE | SHIFT | MULTIPLY_0 | MULTIPLY_1);
    case UNITS_ANY_TWO:
        return occupy(set, PERMUTE | SHIFT) | occupy(set, MULTIPLY_0 | MULTIPLY_1);
    case UNITS_PERMUTE:
        return occupy(set, PERMUTE);
    case UNITS_SHIFT:
        return occupy(set, SHIFT);
    case UNITS_PERMUTE_SHIFT:
        return occupy(set, PERMUTE | SHIFT);
    case UNITS_MULTIPLY:
    case UNITS_LATE_MULTIPLY:
        return occupy_one_of(set, MULTIPLY_0 | MULTIPLY_1);
    case UNITS_BOTH_MULTIPLY:
        return occupy(set, MULTIPLY_0 | MULTIPLY_1);
    case UNITS_NONE:
        break;
    }
    return set;
}

bool packet_add(struct packet *packet, enum slots slots, enum units units, bool loads)
{
    if (loads && packet->loads)
        return false;
    packet->loads |= loads;
    packet->slots = slots == SLOTS_UNALIGNED ? occupy(packet->slots, SLOTS_LOAD)
                                             : occupy_one_of(packet->slots, slots);
    packet->units = occupy_units(packet->units, units);
    return packet->slots && packet->units;
}

void resource_use_add(struct resource_use *demand, enum slots slots, enum units units, bool loads)
{
    bool is_unaligned = slots == SLOTS_UNALIGNED;
    bool takes_two =
        units == UNITS_ANY_TWO || units == UNITS_PERMUTE_SHIFT || units == UNITS_BOTH_MULTIPLY;
    demand->slots += 1 + is_unaligned;
    demand->memory_slots += is_unaligned ? 2 : slots <= SLOTS_LOAD;
    demand->multiply_slots += !is_unaligned && !(slots & SLOTS_LOAD);
    demand->units += (units != UNITS_NONE) + takes_two;
    demand->permutes += units == UNITS_PERMUTE || units == UNITS_PERMUTE_SHIFT;
    demand->shifts += units == UNITS_SHIFT || units == UNITS_PERMUTE_SHIFT;
    demand->multiplies += (units >= UNITS_MULTIPLY) + (units == UNITS_BOTH_MULTIPLY);
    demand->loads += loads || is_unaligned;
    demand->stores += slots == SLOTS_STORE || is_unaligned;
}

int resource_mii(const struct resource_use *demand)
{
    const int bounds[] = {
        (demand->slots + 3) / 4,
        (demand->memory_slots + 1) / 2,
        (demand->units + 3) / 4,
        (demand->multiply_slots + 1) / 2,
        (demand->multiplies + 1) / 2,
        demand->permutes,
        demand->shifts,
        demand->loads,
        demand->stores,
    };
    int most = 1;
    for (size_t i = 0; i < G_N_ELEMENTS(bounds); i++)
        most = MAX(most, bounds[i]);
    return most;
}
