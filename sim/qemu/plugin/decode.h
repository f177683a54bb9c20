/* What the plugin needs to know of a packet.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef PLUGIN_DECODE_H
#define PLUGIN_DECODE_H

#include <qemu-plugin.h>

enum { VECTOR_BYTES = 128 };

/* A vector load or store. `base` and `predicate` are register numbers. */
struct vmem {
    unsigned base, predicate;
    int32_t offset;
    bool is_store, is_masked, is_unaligned, is_predicated, is_negated;
};

/* `start` and `control` are register numbers. */
struct l2fetch {
    bool is_present, has_pair;
    unsigned start, control;
};

struct packet {
    uint32_t address;
    const char *function;
    unsigned bytes;
    bool is_hvx, gathers, extracts, has_scalar_access;
    uint32_t writes, early_reads; /* sets of vector registers */
    unsigned vmem_count;
    struct vmem vmems[2];
    struct l2fetch l2fetch;

    /* These depend on its block. */
    bool stalls;          /* on the packet before it */
    unsigned cycles_left; /* from its start to the block's end */
    uint64_t wait_cycles; /* for memory, in all its runs */
};

struct packet read_packet(const struct qemu_plugin_insn *insn);

#endif
