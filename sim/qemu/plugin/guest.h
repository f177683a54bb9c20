/* Reads the state of the Hexagon thread that made the current callback.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef PLUGIN_GUEST_H
#define PLUGIN_GUEST_H

#include <qemu-plugin.h>

enum { STACK_POINTER = 29, FIRST_PREDICATE = 32, REGISTER_COUNT = 36 };

struct guest {
    struct qemu_plugin_register *registers[REGISTER_COUNT];
    GByteArray *value;
};

void guest_init(struct guest *guest);

/* R0 to R31, then P0 to P3. */
uint32_t guest_register(struct guest *guest, unsigned number);

/* `base` is where the host has the guest's address zero. */
bool guest_can_read(uintptr_t base, uint32_t address);

#endif
