/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "guest.h"

#include <errno.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

void guest_init(struct guest *guest)
{
    if (guest->value)
        return;
    guest->value = g_byte_array_new();
    g_autoptr(GArray) all = qemu_plugin_get_registers();
    for (unsigned number = 0; number < REGISTER_COUNT; number++) {
        g_autofree char *name = number < FIRST_PREDICATE
                                    ? g_strdup_printf("r%02u", number)
                                    : g_strdup_printf("p%u", number - FIRST_PREDICATE);
        for (unsigned i = 0; i < all->len; i++)
            if (g_str_equal(g_array_index(all, qemu_plugin_reg_descriptor, i).name, name))
                guest->registers[number] = g_array_index(all, qemu_plugin_reg_descriptor, i).handle;
    }
}

uint32_t guest_register(struct guest *guest, unsigned number)
{
    guest->value->len = 0;
    uint32_t word = 0;
    if (qemu_plugin_read_register(guest->registers[number], guest->value) != sizeof word)
        return guest->value->data[0];
    memcpy(&word, guest->value->data, sizeof word);
    return GUINT32_FROM_LE(word);
}

/* QEMU's own call reads through a page's protection. Linux reads a signal mask before it refuses
 * an invalid way to apply it, so this call tests the address and changes nothing. */
bool guest_can_read(uintptr_t base, uint32_t address)
{
    enum { INVALID_HOW = -1, MASK_BYTES = 8 };
    uintptr_t mask = base + address / MASK_BYTES * MASK_BYTES;
    return mask && syscall(SYS_rt_sigprocmask, INVALID_HOW, mask, NULL, MASK_BYTES) < 0 &&
           errno != EFAULT;
}
