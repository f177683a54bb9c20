/* A QEMU plugin that counts Hexagon packets and estimates HVX stalls.
 *
 *     -plugin packets.so,out=FILE[,limit=N][,from=ADDRESS]
 *
 * Code below `from` is not counted. A thread that runs more than `limit` packets ends the program
 * with status 124. FILE receives these lines, whose numbers are decimal:
 *
 *     thread PACKETS HVX_PACKETS STALLS
 *     function PACKETS HVX_PACKETS STALLS NAME
 *     packet ADDRESS RUNS STALLS BYTES
 *     mark PACKETS HVX_PACKETS STALLS      the totals at each call of an empty `trihex_mark`
 *     gather       if a vgather or vscatter ran
 *     limit        if the limit ended the run
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#include <glib.h>
#include <inttypes.h>
#include <qemu-plugin.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

QEMU_PLUGIN_EXPORT int qemu_plugin_version = QEMU_PLUGIN_VERSION;

/* Later threads share the counters of earlier ones. */
enum { MAX_THREADS = 16, LIMIT_STATUS = 124 };

struct counts {
    uint64_t packets, hvx_packets, stalls;
    unsigned bytes; /* if these are the counts of one packet */
};

struct packet {
    uint32_t address;
    const char *function;
    unsigned bytes;
    bool is_hvx, gathers;
    uint32_t writes, early_reads; /* sets of vector registers */
    bool stalls;                  /* on the packet before it in its block */
};

/* QEMU translates a straight run of packets at a time. */
struct block {
    struct counts per_run;
    struct {
        uint64_t runs, entry_stalls;
    } by_thread[MAX_THREADS];
    size_t length;
    struct packet packets[];
};

struct thread {
    _Alignas(64) struct counts counts;
    uint32_t last_writes;
};

/* QEMU's translation callback takes no context. */
static struct {
    char *out;
    uint64_t limit, from;
    GMutex lock;
    GPtrArray *blocks;
    GString *marks;
    struct thread threads[MAX_THREADS];
    unsigned thread_count;
    uint8_t thread_of_cpu[256]; /* QEMU reuses the index of a thread that has ended */
} state;

/* The registers that "V3" and "V5:4" name between text and end. */
static uint32_t vector_registers(const char *text, const char *end)
{
    uint32_t registers = 0;
    for (; text < end; text++) {
        if (*text != 'V' || !g_ascii_isdigit(text[1]))
            continue;
        char *after;
        unsigned number = strtoul(text + 1, &after, 10) % 32;
        registers |= 1u << number;
        if (*after == ':' && g_ascii_isdigit(after[1]))
            registers |= 1u << (number ^ 1);
    }
    return registers;
}

/* Our QEMU prints an instruction to a line, and marks those that read their inputs early. An
 * accumulator stands left of the "=", and is indeed read late. */
static void read_operands(struct packet *packet, const char *disassembly)
{
    g_auto(GStrv) lines = g_strsplit(disassembly, "\n", 0);
    uint32_t made_here = 0;
    for (char **line = lines; *line; line++) {
        const char *end = strchr(*line, '\0'), *equals = strchr(*line, '=');
        uint32_t left = vector_registers(*line, equals ? equals : end);
        bool is_temporary = strstr(*line, ".tmp"), is_gather = strstr(*line, "vgather");
        if (strstr(*line, "/* early */"))
            packet->early_reads |= equals ? vector_registers(equals, end) : left;
        if (is_temporary || strstr(*line, ".cur"))
            made_here |= left;
        if (!is_temporary)
            packet->writes |= left;
        packet->gathers |= is_gather || strstr(*line, "vscatter");
    }
    packet->early_reads &= ~made_here;
}

static bool is_hvx_word(uint32_t word)
{
    bool is_duplex = (word & 0xc000) == 0;
    bool is_vextract = word >> 24 == 0x92 && (word & 0x00e020e0) == 0x20;
    return !is_duplex && (word >> 27 == 3 || word >> 27 == 5 || is_vextract);
}

static struct packet read_packet(const struct qemu_plugin_insn *insn)
{
    const char *function = qemu_plugin_insn_symbol(insn);
    struct packet packet = {.address = qemu_plugin_insn_vaddr(insn),
                            .function = function ? function : "?"};
    uint32_t words[4];
    packet.bytes = qemu_plugin_insn_data(insn, words, sizeof words);
    for (size_t i = 0; i < packet.bytes / 4; i++)
        packet.is_hvx |= is_hvx_word(GUINT32_FROM_LE(words[i]));
    if (packet.is_hvx) {
        g_autofree char *disassembly = qemu_plugin_insn_disas(insn);
        read_operands(&packet, disassembly);
    }
    return packet;
}

static int compare_addresses(const void *a, const void *b)
{
    return (a > b) - (a < b);
}

static void add_counts(GTree *tree, const void *key, struct counts more)
{
    struct counts *counts = g_tree_lookup(tree, key);
    if (!counts)
        g_tree_insert(tree, (void *)key, counts = g_new0(struct counts, 1));
    counts->packets += more.packets;
    counts->hvx_packets += more.hvx_packets;
    counts->stalls += more.stalls;
    counts->bytes = more.bytes;
}

static gboolean print_function(void *name, void *value, void *file)
{
    const struct counts *counts = value;
    fprintf(file, "function %" PRIu64 " %" PRIu64 " %" PRIu64 " %s\n", counts->packets,
            counts->hvx_packets, counts->stalls, (char *)name);
    return false;
}

static gboolean print_packet(void *address, void *value, void *file)
{
    const struct counts *counts = value;
    fprintf(file, "packet %u %" PRIu64 " %" PRIu64 " %u\n", GPOINTER_TO_UINT(address),
            counts->packets, counts->stalls, counts->bytes);
    return false;
}

static void print_blocks(FILE *file)
{
    GTree *functions = g_tree_new((GCompareFunc)strcmp), *packets = g_tree_new(compare_addresses);
    bool gathers = false;
    for (unsigned i = 0; i < state.blocks->len; i++) {
        const struct block *block = state.blocks->pdata[i];
        uint64_t runs = 0, entry_stalls = 0;
        for (int t = 0; t < MAX_THREADS; t++) {
            runs += block->by_thread[t].runs;
            entry_stalls += block->by_thread[t].entry_stalls;
        }
        for (size_t p = 0; runs && p < block->length; p++) {
            const struct packet *packet = &block->packets[p];
            struct counts counts = {runs, runs * packet->is_hvx,
                                    p ? runs * packet->stalls : entry_stalls, packet->bytes};
            add_counts(functions, packet->function, counts);
            add_counts(packets, GUINT_TO_POINTER(packet->address), counts);
            gathers |= packet->gathers;
        }
    }
    g_tree_foreach(functions, print_function, file);
    g_tree_foreach(packets, print_packet, file);
    if (gathers)
        fputs("gather\n", file);
}

/* Keeps the lock, since the program is ending. */
static void write_counts(const char *last_line)
{
    g_mutex_lock(&state.lock);
    FILE *file = fopen(state.out, "w");
    if (!file) {
        perror(state.out);
        return;
    }
    for (unsigned t = 0; t < MIN(state.thread_count, MAX_THREADS); t++) {
        const struct counts *counts = &state.threads[t].counts;
        fprintf(file, "thread %" PRIu64 " %" PRIu64 " %" PRIu64 "\n", counts->packets,
                counts->hvx_packets, counts->stalls);
    }
    print_blocks(file);
    fputs(state.marks->str, file);
    fputs(last_line, file);
    fclose(file);
}

static void on_block_run(unsigned cpu, void *data)
{
    struct block *block = data;
    unsigned index = state.thread_of_cpu[cpu % 256];
    struct thread *thread = &state.threads[index];
    bool stalls = thread->last_writes & block->packets[0].early_reads;
    thread->last_writes = block->packets[block->length - 1].writes;
    block->by_thread[index].runs++;
    block->by_thread[index].entry_stalls += stalls;
    thread->counts.packets += block->per_run.packets;
    thread->counts.hvx_packets += block->per_run.hvx_packets;
    thread->counts.stalls += block->per_run.stalls + stalls;
    if (thread->counts.packets > state.limit) {
        write_counts("limit\n");
        _exit(LIMIT_STATUS);
    }
}

static void on_mark(unsigned cpu, void *data)
{
    struct counts total = {0};
    g_mutex_lock(&state.lock);
    for (int t = 0; t < MAX_THREADS; t++) {
        total.packets += state.threads[t].counts.packets;
        total.hvx_packets += state.threads[t].counts.hvx_packets;
        total.stalls += state.threads[t].counts.stalls;
    }
    g_string_append_printf(state.marks, "mark %" PRIu64 " %" PRIu64 " %" PRIu64 "\n", total.packets,
                           total.hvx_packets, total.stalls);
    g_mutex_unlock(&state.lock);
}

static void on_translate(qemu_plugin_id_t id, struct qemu_plugin_tb *tb)
{
    size_t length = qemu_plugin_tb_n_insns(tb);
    if (qemu_plugin_tb_vaddr(tb) < state.from || length == 0)
        return;
    struct block *block = g_malloc0(sizeof *block + length * sizeof *block->packets);
    block->length = block->per_run.packets = length;
    for (size_t i = 0; i < length; i++) {
        struct packet *packet = &block->packets[i];
        *packet = read_packet(qemu_plugin_tb_get_insn(tb, i));
        packet->stalls = i > 0 && (packet[-1].writes & packet->early_reads);
        block->per_run.hvx_packets += packet->is_hvx;
        block->per_run.stalls += packet->stalls;
    }
    g_mutex_lock(&state.lock);
    g_ptr_array_add(state.blocks, block);
    g_mutex_unlock(&state.lock);
    qemu_plugin_register_vcpu_tb_exec_cb(tb, on_block_run, QEMU_PLUGIN_CB_NO_REGS, block);
    if (g_str_equal(block->packets[0].function, "trihex_mark"))
        qemu_plugin_register_vcpu_tb_exec_cb(tb, on_mark, QEMU_PLUGIN_CB_NO_REGS, NULL);
}

static void on_thread_start(qemu_plugin_id_t id, unsigned cpu)
{
    g_mutex_lock(&state.lock);
    state.thread_of_cpu[cpu % 256] = state.thread_count++ % MAX_THREADS;
    g_mutex_unlock(&state.lock);
}

static void on_program_exit(qemu_plugin_id_t id, void *data)
{
    write_counts("");
}

QEMU_PLUGIN_EXPORT int qemu_plugin_install(qemu_plugin_id_t id, const qemu_info_t *info, int argc,
                                           char **argv)
{
    state.out = g_strdup("/dev/stderr");
    state.limit = UINT64_MAX;
    state.blocks = g_ptr_array_new();
    state.marks = g_string_new(NULL);
    for (int i = 0; i < argc; i++) {
        if (g_str_has_prefix(argv[i], "out=")) {
            state.out = g_strdup(argv[i] + strlen("out="));
        } else if (g_str_has_prefix(argv[i], "limit=")) {
            state.limit = strtoull(argv[i] + strlen("limit="), NULL, 0);
        } else if (g_str_has_prefix(argv[i], "from=")) {
            state.from = strtoull(argv[i] + strlen("from="), NULL, 0);
        } else {
            fprintf(stderr, "packets: unknown option '%s'\n", argv[i]);
            return -1;
        }
    }
    qemu_plugin_register_vcpu_init_cb(id, on_thread_start);
    qemu_plugin_register_vcpu_tb_trans_cb(id, on_translate);
    qemu_plugin_register_atexit_cb(id, on_program_exit, NULL);
    return 0;
}
