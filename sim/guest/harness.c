/* The program around a kernel under test. The host has laid out its memory (plan.h), so all that is
 * left is to map it, launch the grid and record how that ended. */
#include "sim/guest/linux.h"
#include "sim/guest/plan.h"

#include <stdbool.h>
#include <stddef.h>
#include <trihex/threads.h>

#define PLAN ((struct plan *)PLAN_ADDRESS)

enum { PROT_NONE = 0, PROT_READ = 1, PROT_READ_WRITE = 3, MAP_SHARED_FIXED = 0x11 };
enum { SIGILL = 4, SIGBUS = 7, SIGSEGV = 11, SA_SIGINFO_ONSTACK = 0x08000004, SIGSET_BYTES = 8 };
enum { STDERR = 2 };

struct signal_info {
    uint32_t signal, error, code, address;
};

/* The link defines this as the kernel's run function. */
trihex_kernel harness_kernel;

static struct {
    char line[1024]; /* so that the lines of different threads do not mix */
    uint32_t line_length;
    _Alignas(8) char signal_stack[16384];
} threads[GUEST_THREADS];

static inline uint32_t stack_pointer(void)
{
    uint32_t address;
    __asm__ volatile("%0 = r29" : "=r"(address));
    return address;
}

/* The stacks lie in rising order. */
static uint32_t this_thread(void)
{
    uint32_t thread = 0;
    while (stack_pointer() > PLAN->stack_ends[thread])
        thread++;
    return thread;
}

static void flush_line(uint32_t thread)
{
    if (threads[thread].line_length && !PLAN->is_silent)
        linux_call(LINUX_WRITE, STDERR, (uintptr_t)threads[thread].line,
                   threads[thread].line_length, 0, 0);
    threads[thread].line_length = 0;
}

static void print(void *context, const char *text)
{
    (void)context;
    uint32_t thread = this_thread();
    for (; *text; text++) {
        threads[thread].line[threads[thread].line_length++] = *text;
        if (*text == '\n' || threads[thread].line_length == sizeof threads[thread].line)
            flush_line(thread);
    }
}

static void on_fault(int signal, const struct signal_info *info)
{
    PLAN->signal = signal;
    PLAN->fault_address = info->address;
    PLAN->state = PLAN_FAULTED;
    linux_exit(0);
}

static void catch_fault(int signal)
{
    static const struct {
        void (*handler)(int, const struct signal_info *);
        uint32_t flags, mask[3];
    } action = {on_fault, SA_SIGINFO_ONSTACK, {0}};
    linux_call(LINUX_SIGACTION, signal, (uintptr_t)&action, 0, SIGSET_BYTES, 0);
}

/* Gives each thread scratch that is guarded on its own, and a stack to report overflow on. */
static int32_t call_kernel(const void *args, struct trihex_launch *launch, uint32_t first,
                           uint32_t count)
{
    uint32_t thread = this_thread();
    const uint32_t signal_stack[] = {(uintptr_t)threads[thread].signal_stack, 0,
                                     sizeof threads[thread].signal_stack};
    linux_call(LINUX_SIGALTSTACK, (uintptr_t)signal_stack, 0, 0, 0, 0);
    launch->scratch = (void *)PLAN->scratch[thread];
    PLAN->stack_at_call[thread] = stack_pointer();
    int32_t status = harness_kernel(args, launch, first, count);
    flush_line(thread);
    return status;
}

static _Noreturn void launch_grid(void)
{
    struct trihex_launch launch = {.size = sizeof launch,
                                   .grid = {PLAN->grid[0], PLAN->grid[1], PLAN->grid[2]},
                                   .print = print};
    struct trihex_threads pool = {sizeof pool, PLAN->threads, trihex_linux_run,
                                  &PLAN->stack_ends[1]};
    PLAN->state = PLAN_RUNNING;
    /* A launch takes a zero in y or z for an axis left out; a case means an empty grid. */
    if (launch.grid[1] && launch.grid[2])
        PLAN->status = trihex_run_grid(&pool, call_kernel, (void *)PLAN->arguments, &launch, 0);
    for (size_t i = 0; launch.message && launch.message[i] && i + 1 < sizeof PLAN->message; i++)
        PLAN->message[i] = launch.message[i];
    PLAN->state = PLAN_RETURNED;
    linux_exit(0);
}

static bool protect(uint32_t address, uint32_t bytes, uint32_t protection)
{
    /* QEMU 7.2 refuses an empty range. */
    return !bytes || linux_call(LINUX_MPROTECT, address, bytes, protection, 0, 0) == 0;
}

static bool map_memory(void)
{
    uint32_t address = linux_call(LINUX_MMAP, PLAN_ADDRESS, PLAN_SPACE, PROT_NONE, MAP_SHARED_FIXED,
                                  PLAN_DESCRIPTOR);
    bool ok = address == PLAN_ADDRESS && protect(address, GUEST_PAGE, PROT_READ) &&
              protect(address, PLAN->bytes, PROT_READ_WRITE);
    for (uint32_t i = 0; ok && i < PLAN->mapping_count; i++) {
        const struct plan_mapping *mapping = &PLAN->mappings[i];
        ok = protect(mapping->address, mapping->bytes,
                     mapping->is_writable ? PROT_READ_WRITE : PROT_READ);
    }
    return ok;
}

_Noreturn void _start(void)
{
    if (!map_memory())
        linux_exit(1);
    catch_fault(SIGILL);
    catch_fault(SIGBUS);
    catch_fault(SIGSEGV);
    __asm__ volatile("r29 = %0\n"
                     "jumpr %1"
                     :
                     : "r"(PLAN->stack_ends[0]), "r"(launch_grid)
                     : "memory");
    __builtin_unreachable();
}
