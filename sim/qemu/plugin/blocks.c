/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "blocks.h"

#include <inttypes.h>
#include <string.h>

/* Of a function, or of a packet, which several blocks may hold. */
struct row {
    struct counts counts;
    uint64_t wait_cycles;
    unsigned bytes;
};

struct block *read_block(const struct qemu_plugin_tb *tb)
{
    size_t length = qemu_plugin_tb_n_insns(tb);
    struct block *block = g_malloc0(sizeof *block + length * sizeof *block->packets);
    block->length = length;
    for (size_t i = 0; i < length; i++)
        block->packets[i] = read_packet(qemu_plugin_tb_get_insn(tb, i));
    for (size_t i = length; i-- > 0;) {
        struct packet *packet = &block->packets[i];
        packet->stalls = i > 0 && (packet[-1].writes & packet->early_reads);
        add_counts(&block->per_run,
                   &(struct counts){1, packet->is_hvx, packet->stalls, packet->vmem_count});
        packet->cycles_left = issue_cycles(&block->per_run);
    }
    return block;
}

static int compare_addresses(const void *a, const void *b)
{
    return (a > b) - (a < b);
}

static void add_to_row(GTree *rows, const void *key, const struct packet *packet,
                       const struct counts *counts)
{
    struct row *row = g_tree_lookup(rows, key);
    if (!row)
        g_tree_insert(rows, (void *)key, row = g_new0(struct row, 1));
    add_counts(&row->counts, counts);
    row->wait_cycles += packet->wait_cycles;
    row->bytes = packet->bytes;
}

static void print_row(FILE *file, const char *kind, const struct row *row)
{
    fprintf(file, "%s %" PRIu64 " %" PRIu64 " %" PRIu64 " %" PRIu64 " %" PRIu64, kind,
            row->counts.packets, row->counts.hvx_packets, row->counts.stalls,
            issue_cycles(&row->counts), row->wait_cycles);
}

static gboolean print_function(void *name, void *row, void *file)
{
    print_row(file, "function", row);
    fprintf(file, " %s\n", (char *)name);
    return false;
}

static gboolean print_packet(void *address, void *row, void *file)
{
    print_row(file, "packet", row);
    fprintf(file, " %u %u\n", GPOINTER_TO_UINT(address), ((struct row *)row)->bytes);
    return false;
}

void print_blocks(FILE *file, const GPtrArray *blocks)
{
    GTree *functions = g_tree_new((GCompareFunc)strcmp), *packets = g_tree_new(compare_addresses);
    bool gathers = false;
    for (unsigned i = 0; i < blocks->len; i++) {
        const struct block *block = blocks->pdata[i];
        uint64_t runs = 0, entry_stalls = 0;
        for (int t = 0; t < BLOCK_COUNTERS; t++) {
            runs += block->by_thread[t].runs;
            entry_stalls += block->by_thread[t].entry_stalls;
        }
        for (size_t p = 0; runs && p < block->length; p++) {
            const struct packet *packet = &block->packets[p];
            struct counts counts = {.packets = runs,
                                    .hvx_packets = runs * packet->is_hvx,
                                    .stalls = p ? runs * packet->stalls : entry_stalls};
            add_to_row(functions, packet->function, packet, &counts);
            add_to_row(packets, GUINT_TO_POINTER(packet->address), packet, &counts);
            gathers |= packet->gathers;
        }
    }
    g_tree_foreach(functions, print_function, file);
    g_tree_foreach(packets, print_packet, file);
    if (gathers)
        fputs("gather\n", file);
}

void print_hottest_block(GString *text, const GPtrArray *blocks)
{
    const struct block *hottest = NULL;
    uint64_t most = 0;
    for (unsigned i = 0; i < blocks->len; i++) {
        struct block *block = blocks->pdata[i];
        uint64_t runs = 0;
        for (int t = 0; t < BLOCK_COUNTERS; t++)
            runs += block->by_thread[t].runs;
        uint64_t packets = (runs - block->marked_runs) * block->length;
        block->marked_runs = runs;
        if (packets > most) {
            hottest = block;
            most = packets;
        }
    }
    if (hottest)
        g_string_append_printf(text, "hottest %" PRIu32 "\n", hottest->packets[0].address);
}
