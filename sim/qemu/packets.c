/* A QEMU plugin that counts Hexagon packets, and estimates stalls and cycles.
 *
 *     -plugin packets.so,out=FILE[,limit=N][,from=ADDRESS][,PARAMETER=NUMBER...]
 *
 * Code below `from` is not counted, and plugin/model.h has the parameters. A thread that runs more
 * than `limit` packets, or an l2fetch whose start cannot be read, ends the program with status 124.
 * FILE receives these lines, whose numbers are decimal:
 *
 *     threads COUNT                the most at once
 *     total TOTALS
 *     mark TOTALS                  at each call of an empty `trihex_mark`
 *     hottest ADDRESS              after a mark: the block with the most packets since the last
 *     function COUNTS WAIT_CYCLES NAME
 *     packet COUNTS WAIT_CYCLES ADDRESS BYTES
 *     gather                       if a vgather or vscatter ran
 *     limit                        if the limit ended the run
 *     l2fetch PACKET_ADDRESS START if that ended the run
 *
 *     COUNTS: PACKETS HVX_PACKETS STALLS CYCLES
 *     TOTALS: COUNTS BUSIEST_THREAD_PACKETS COLD_CYCLES STORE_WAIT_CYCLES L2_MISSES DDR_BYTES
 *             PREFETCHES_DROPPED
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#include "plugin/blocks.h"
#include "plugin/guest.h"
#include "plugin/threads.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

QEMU_PLUGIN_EXPORT int qemu_plugin_version = QEMU_PLUGIN_VERSION;

enum { MAX_CPUS = 256, MAX_SHARES = 16, STOPPED_STATUS = 124 };
enum { GUEST_EXIT = 93, GUEST_FUTEX = 98, GUEST_CLONE = 220, GUEST_CLONE_THREAD = 0x10000 };

/* QEMU reuses the index of a CPU whose thread has ended. */
struct cpu {
    _Alignas(64) struct thread *thread;
    struct guest guest;
    uint32_t vmem_addresses[2]; /* in the current packet */
    uint32_t futex;             /* of the current system call */
    struct thread *child;       /* likewise */
};

/* QEMU's translation callback takes no context. */
static struct {
    char *out;
    uint64_t limit, from;
    struct model model;
    uintptr_t guest_base;
    GMutex lock;
    GPtrArray *blocks;
    GString *marks;
    struct threads threads;
    struct cpu cpus[MAX_CPUS];
} state;

static struct cpu *cpu_at(unsigned index)
{
    return &state.cpus[index % MAX_CPUS];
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
    threads_settle(&state.threads);
    g_autoptr(GString) totals = g_string_new("total");
    threads_print_totals(&state.threads, totals);
    fprintf(file, "threads %u\n%s%s", state.threads.all->len, totals->str, state.marks->str);
    print_blocks(file, state.blocks);
    fputs(last_line, file);
    fclose(file);
}

static _Noreturn void stop(const char *last_line)
{
    write_counts(last_line);
    _exit(STOPPED_STATUS);
}

static void on_block_run(unsigned index, void *data)
{
    struct block *block = data;
    struct thread *thread = cpu_at(index)->thread;
    bool stalls = thread->last_writes & block->packets[0].early_reads;
    thread->last_writes = block->packets[block->length - 1].writes;
    block->by_thread[thread->index % BLOCK_COUNTERS].runs++;
    block->by_thread[thread->index % BLOCK_COUNTERS].entry_stalls += stalls;
    add_counts(&thread->counts, &block->per_run);
    thread->counts.stalls += stalls;
    if (thread->counts.packets > state.limit)
        stop("limit\n");
}

/* A block is counted whole as it begins. */
static uint64_t issued_before(const struct thread *thread, const struct packet *packet)
{
    return issue_cycles(&thread->counts) - packet->cycles_left;
}

/* In whole cycles, whose sum does not depend on the order of the threads. */
static void charge(struct packet *packet, const struct thread *thread, double wait)
{
    if (wait > 0)
        __atomic_fetch_add(&packet->wait_cycles,
                           (uint64_t)thread->memory.waits - (uint64_t)(thread->memory.waits - wait),
                           __ATOMIC_RELAXED);
}

static void access_line(struct thread *thread, struct packet *packet, uint32_t address,
                        enum access access)
{
    charge(packet, thread,
           memory_access(&thread->memory, issued_before(thread, packet), address, access));
}

/* Returns its address. */
static uint32_t run_vmem(struct cpu *cpu, struct packet *packet, const struct vmem *vmem)
{
    uint32_t address = guest_register(&cpu->guest, vmem->base) + vmem->offset;
    if (!vmem->is_unaligned)
        address -= address % VECTOR_BYTES;
    if (vmem->is_predicated &&
        (guest_register(&cpu->guest, FIRST_PREDICATE + vmem->predicate) & 1) == vmem->is_negated)
        return address;
    bool straddles = address % LINE_BYTES != 0;
    enum access store = vmem->is_masked || straddles ? PARTIAL_VECTOR_STORE : VECTOR_STORE;
    enum access access = vmem->is_store ? store : VECTOR_LOAD;
    access_line(cpu->thread, packet, address, access);
    if (straddles)
        access_line(cpu->thread, packet, address + LINE_BYTES, access);
    return address;
}

/* QEMU reports a vector load in 16 pieces and a whole store not at all, so the addresses come from
 * the registers. */
static void on_vmems(unsigned index, void *data)
{
    struct packet *packet = data;
    struct cpu *cpu = cpu_at(index);
    for (unsigned i = 0; i < packet->vmem_count; i++)
        cpu->vmem_addresses[i] = run_vmem(cpu, packet, &packet->vmems[i]);
}

static void on_scalar_access(unsigned index, qemu_plugin_meminfo_t info, uint64_t address,
                             void *data)
{
    struct packet *packet = data;
    struct cpu *cpu = cpu_at(index);
    for (unsigned i = 0; i < packet->vmem_count; i++)
        if ((uint32_t)address - cpu->vmem_addresses[i] < VECTOR_BYTES)
            return;
    access_line(cpu->thread, packet, address,
                qemu_plugin_mem_is_store(info) ? SCALAR_STORE : SCALAR_LOAD);
}

static void on_vextract(unsigned index, void *packet)
{
    struct thread *thread = cpu_at(index)->thread;
    charge(packet, thread, memory_extract(&thread->memory));
}

static void on_l2fetch(unsigned index, void *data)
{
    const struct packet *packet = data;
    struct cpu *cpu = cpu_at(index);
    uint32_t start = guest_register(&cpu->guest, packet->l2fetch.start);
    if (!guest_can_read(state.guest_base, start))
        stop(g_strdup_printf("l2fetch %" PRIu32 " %" PRIu32 "\n", packet->address, start));
    if (packet->address < state.from)
        return;
    uint32_t low = guest_register(&cpu->guest, packet->l2fetch.control);
    struct prefetch prefetch =
        packet->l2fetch.has_pair
            ? prefetch_from_pair(start, guest_register(&cpu->guest, packet->l2fetch.control | 1),
                                 low)
            : prefetch_from_word(start, low);
    memory_prefetch(&cpu->thread->memory, issued_before(cpu->thread, packet), prefetch);
}

static bool is_first_thread(unsigned index)
{
    return cpu_at(index)->thread->index == 0;
}

static void on_mark(unsigned index, void *data)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&state.lock);
    if (is_first_thread(index))
        threads_settle(&state.threads);
    g_string_append(state.marks, "mark");
    threads_print_totals(&state.threads, state.marks);
    print_hottest_block(state.marks, state.blocks);
}

static void on_empty_l2(unsigned index, void *data)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&state.lock);
    threads_empty_l2(&state.threads);
}

static void watch_memory(struct qemu_plugin_insn *insn, struct packet *packet)
{
    if (packet->vmem_count)
        qemu_plugin_register_vcpu_insn_exec_cb(insn, on_vmems, QEMU_PLUGIN_CB_R_REGS, packet);
    if (packet->extracts)
        qemu_plugin_register_vcpu_insn_exec_cb(insn, on_vextract, QEMU_PLUGIN_CB_NO_REGS, packet);
    if (packet->has_scalar_access)
        qemu_plugin_register_vcpu_mem_cb(insn, on_scalar_access, QEMU_PLUGIN_CB_NO_REGS,
                                         QEMU_PLUGIN_MEM_RW, packet);
}

static void watch_block(struct qemu_plugin_tb *tb, struct block *block)
{
    qemu_plugin_register_vcpu_tb_exec_cb(tb, on_block_run, QEMU_PLUGIN_CB_NO_REGS, block);
    if (g_str_equal(block->packets[0].function, "trihex_mark"))
        qemu_plugin_register_vcpu_tb_exec_cb(tb, on_mark, QEMU_PLUGIN_CB_NO_REGS, NULL);
    if (g_str_equal(block->packets[0].function, "trihex_empty_l2"))
        qemu_plugin_register_vcpu_tb_exec_cb(tb, on_empty_l2, QEMU_PLUGIN_CB_NO_REGS, NULL);
    for (size_t i = 0; state.model.l2_bytes > 0 && i < block->length; i++)
        watch_memory(qemu_plugin_tb_get_insn(tb, i), &block->packets[i]);
}

static void on_translate(qemu_plugin_id_t id, struct qemu_plugin_tb *tb)
{
    if (qemu_plugin_tb_n_insns(tb) == 0)
        return;
    struct block *block = read_block(tb);
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&state.lock);
    g_ptr_array_add(state.blocks, block);
    if (qemu_plugin_tb_vaddr(tb) >= state.from)
        watch_block(tb, block);
    for (size_t i = 0; i < block->length; i++) {
        if (!block->packets[i].l2fetch.is_present)
            continue;
        struct qemu_plugin_insn *insn = qemu_plugin_tb_get_insn(tb, i);
        state.guest_base = (uintptr_t)qemu_plugin_insn_haddr(insn) - block->packets[i].address;
        qemu_plugin_register_vcpu_insn_exec_cb(insn, on_l2fetch, QEMU_PLUGIN_CB_R_REGS,
                                               &block->packets[i]);
    }
}

static void on_thread_start(qemu_plugin_id_t id, unsigned index)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&state.lock);
    struct cpu *cpu = cpu_at(index);
    guest_init(&cpu->guest);
    cpu->thread = state.threads.all
                      ? threads_start(&state.threads, guest_register(&cpu->guest, STACK_POINTER))
                      : threads_init(&state.threads, &state.model);
}

/* Linux ignores the sixth argument of clone, in which trihex_linux_run gives its thread count. */
static void on_syscall(qemu_plugin_id_t id, unsigned index, int64_t number, uint64_t a1,
                       uint64_t a2, uint64_t a3, uint64_t a4, uint64_t a5, uint64_t a6, uint64_t a7,
                       uint64_t a8)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&state.lock);
    struct cpu *cpu = cpu_at(index);
    cpu->futex = number == GUEST_FUTEX ? a1 : 0;
    cpu->child = NULL;
    if (number == GUEST_CLONE && (a1 & GUEST_CLONE_THREAD))
        cpu->child = threads_clone(&state.threads, a2, a4, CLAMP(a6, 2, MAX_SHARES));
    if (number == GUEST_EXIT)
        cpu->thread->state = THREAD_ENDED;
}

static void on_syscall_return(qemu_plugin_id_t id, unsigned index, int64_t number, int64_t result)
{
    struct cpu *cpu = cpu_at(index);
    if (!cpu->child && !cpu->futex)
        return;
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&state.lock);
    if (cpu->child && result < 0)
        cpu->child->state = THREAD_JOINED;
    if (is_first_thread(index))
        threads_join(&state.threads, cpu->futex);
}

static void on_program_exit(qemu_plugin_id_t id, void *data)
{
    write_counts("");
}

static double *parameter_named(const char *name)
{
    struct model *model = &state.model;
    const struct {
        const char *name;
        double *value;
    } parameters[] = {
        {"l2_bytes", &model->l2_bytes},
        {"vtcm_address", &model->vtcm_address},
        {"vtcm_bytes", &model->vtcm_bytes},
        {"hvx_contexts", &model->hvx_contexts},
        {"miss", &model->miss},
        {"latency", &model->latency},
        {"fill", &model->fill},
        {"ddr_line", &model->ddr_line},
        {"l2_line", &model->l2_line},
        {"store_to_load", &model->store_to_load},
        {"vector_to_scalar", &model->vector_to_scalar},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(parameters); i++)
        if (g_str_equal(name, parameters[i].name))
            return parameters[i].value;
    return NULL;
}

static bool take_option(const char *name, const char *value)
{
    double *parameter = parameter_named(name);
    if (parameter)
        *parameter = g_ascii_strtod(value, NULL);
    else if (g_str_equal(name, "out"))
        state.out = g_strdup(value);
    else if (g_str_equal(name, "limit"))
        state.limit = strtoull(value, NULL, 0);
    else if (g_str_equal(name, "from"))
        state.from = strtoull(value, NULL, 0);
    else
        return false;
    return true;
}

QEMU_PLUGIN_EXPORT int qemu_plugin_install(qemu_plugin_id_t id, const qemu_info_t *info, int argc,
                                           char **argv)
{
    state.out = g_strdup("/dev/stderr");
    state.limit = UINT64_MAX;
    state.blocks = g_ptr_array_new();
    state.marks = g_string_new(NULL);
    for (int i = 0; i < argc; i++) {
        g_auto(GStrv) parts = g_strsplit(argv[i], "=", 2);
        if (g_strv_length(parts) != 2 || !take_option(parts[0], parts[1])) {
            fprintf(stderr, "packets: unknown option '%s'\n", argv[i]);
            return -1;
        }
    }
    qemu_plugin_register_vcpu_init_cb(id, on_thread_start);
    qemu_plugin_register_vcpu_tb_trans_cb(id, on_translate);
    qemu_plugin_register_vcpu_syscall_cb(id, on_syscall);
    qemu_plugin_register_vcpu_syscall_ret_cb(id, on_syscall_return);
    qemu_plugin_register_atexit_cb(id, on_program_exit, NULL);
    return 0;
}
