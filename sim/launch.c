#include "sim/launch.h"

#include "sim/memory.h"

#include <inttypes.h>
#include <string.h>
#include <trihex/launch.h>

enum { GUEST_SIGILL = 4, GUEST_SIGBUS = 7 };

static bool report_runaway(const struct launch *launch, GError **error)
{
    uint64_t limit = launch->simulator->packet_limit;
    if (launch->simulator->plugin)
        return sim_fail(error, launch->test->path,
                        "the kernel was stopped at the limit of %" PRIu64
                        " packets; --packet-limit changes it",
                        limit);
    return sim_fail(error, launch->test->path,
                    "the kernel was stopped at the limit of %" PRIu64
                    " s of CPU time; --packet-limit changes it",
                    limit / PACKETS_PER_CPU_SECOND + 1);
}

static bool report_fault(const struct memory *memory, const char *place, GError **error)
{
    uint32_t address = memory->plan->fault_address;
    if (memory->plan->signal == GUEST_SIGILL)
        return sim_fail(error, place, "the kernel ran an instruction that this QEMU refuses");
    g_autofree char *where = memory_describe(memory, address);
    if (memory->plan->signal == GUEST_SIGBUS)
        return sim_fail(error, place, "the kernel made a misaligned access to %s", where);
    if (memory_is_read_only(memory, address))
        return sim_fail(error, place, "the kernel wrote %s, which it should only read", where);
    return sim_fail(error, place, "the kernel accessed %s", where);
}

static bool report_lost_simulator(const struct launch *launch, const struct ending *ending,
                                  GError **error)
{
    g_autofree char *how = ending->signal ? g_strdup(g_strsignal(ending->signal))
                                          : g_strdup_printf("status %d", ending->status);
    return sim_fail(error, launch->test->path, "%s ended before the kernel returned (%s)%s",
                    launch->simulator->qemu, how,
                    launch->simulator->plugin
                        ? ""
                        : "; an unpatched QEMU runs no HVX float, so try --board v66");
}

static bool check_ending(const struct launch *launch, const struct memory *memory,
                         const struct ending *ending, GError **error)
{
    const char *place = launch->test->path;
    if (memory->plan->state == PLAN_FAULTED)
        return report_fault(memory, place, error);
    if (ending->counts && ending->counts->bad_l2fetch.ended_run) {
        g_autofree char *where = memory_describe(memory, ending->counts->bad_l2fetch.start);
        return sim_fail(error, place, "the kernel started an l2fetch at %s", where);
    }
    if (memory->plan->state != PLAN_RETURNED)
        return ending->reached_limit ? report_runaway(launch, error)
                                     : report_lost_simulator(launch, ending, error);
    uint32_t stray = memory_find_stray_store(memory);
    if (stray) {
        g_autofree char *where = memory_describe(memory, stray);
        return sim_fail(error, place, "the kernel wrote %s", where);
    }
    if (ending->counts && ending->counts->gathered)
        return sim_fail(error, place, "the kernel ran vgather or vscatter outside VTCM");
    return true;
}

static bool check_status(const struct launch *launch, const struct plan *plan,
                         struct outcome *outcome, GError **error)
{
    g_autofree char *message = g_strndup(plan->message, sizeof plan->message);
    if (plan->status == TRIHEX_ASSERT_FAILED)
        outcome->failed_assert = g_steal_pointer(&message);
    else if (plan->status != TRIHEX_OK)
        return sim_fail(error, launch->test->path, "the kernel refused the launch (status %d): %s",
                        plan->status, message);
    return true;
}

static void collect_buffers(const struct test_case *test, const struct memory *memory,
                            struct outcome *outcome)
{
    outcome->buffers = g_ptr_array_new_with_free_func((GDestroyNotify)g_bytes_unref);
    for (int i = 0; i < test->argument_count; i++) {
        GBytes *buffer = NULL;
        if (case_owns_buffer(test, i))
            buffer = g_bytes_new(memory_at(memory, memory->buffer_addresses[i]),
                                 g_bytes_get_size(test->arguments[i].initial.data));
        g_ptr_array_add(outcome->buffers, buffer);
    }
}

bool launch_case(const struct launch *launch, struct outcome *outcome, GError **error)
{
    *outcome = (struct outcome){0};
    struct memory memory;
    struct ending ending = {0};
    bool ok = memory_lay_out(&memory, launch, error);
    struct program program = {(const char *[]){launch->program, NULL}, KERNEL_ADDRESS, memory.file};
    ok = ok && simulate(launch->simulator, &program, &ending, error) &&
         check_ending(launch, &memory, &ending, error) &&
         check_status(launch, memory.plan, outcome, error);
    outcome->counts = ending.counts;
    if (ok) {
        collect_buffers(launch->test, &memory, outcome);
        outcome->stack_bytes = memory_stack_used(&memory);
    } else {
        outcome_clear(outcome);
    }
    memory_clear(&memory);
    return ok;
}

void outcome_clear(struct outcome *outcome)
{
    g_clear_pointer(&outcome->buffers, g_ptr_array_unref);
    g_clear_pointer(&outcome->failed_assert, g_free);
    g_clear_pointer(&outcome->counts, counts_free);
}
