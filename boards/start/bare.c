/* Start-up, the console and hardware threads on bare metal. UART_ADDRESS, if the board has one, is
 * that of a PL011. */
#include "start.h"

#include <stdbool.h>
#include <stddef.h>
#include <string.h>
#include <sys/types.h>

enum { FAULTED = 139 }; /* as a shell reports SIGSEGV */
enum { UART_DATA = 0, UART_FLAGS = 6, UART_FULL = 0x20 };

extern char trihex_bss_start[], trihex_bss_end[];

void trihex_enable_hvx(void); /* reset.S; for the calling thread */

void *const *trihex_worker_stack_ends; /* for reset.S */

static struct {
    trihex_work *work;
    void *job;
    volatile bool is_done[THREADS];
} shared;

/* A board with another console defines its own. */
__attribute__((weak)) int _write(int file, const void *bytes, size_t count)
{
    (void)file;
    (void)bytes;
#ifdef UART_ADDRESS
    volatile uint32_t *uart = (volatile uint32_t *)UART_ADDRESS;
    for (size_t i = 0; i < count; i++) {
        while (uart[UART_FLAGS] & UART_FULL)
            continue;
        uart[UART_DATA] = ((const unsigned char *)bytes)[i];
    }
#endif
    return (int)count;
}

__attribute__((weak)) int _read(int file, void *bytes, size_t count)
{
    (void)file;
    (void)bytes;
    (void)count;
    return 0;
}

int _close(int file)
{
    (void)file;
    return 0;
}

off_t _lseek(int file, off_t offset, int from)
{
    (void)file;
    (void)offset;
    (void)from;
    return -1;
}

/* Stops the calling thread. Once all have stopped, QEMU exits with the first one's r2. */
_Noreturn void _exit(int status)
{
    for (;;)
        __asm__ volatile("r2 = %0\n"
                         "stop(r2)"
                         :
                         : "r"(status)
                         : "r2", "memory");
}

static void put_field(const char *label, uint32_t value)
{
    char digits[8];
    for (int i = 0; i < 8; i++)
        digits[i] = "0123456789abcdef"[value >> (28 - 4 * i) & 15];
    _write(2, label, strlen(label));
    _write(2, digits, sizeof digits);
}

_Noreturn void trihex_fault(uint32_t ssr, uint32_t pc, uint32_t address)
{
    put_field("fault: cause 0x", ssr & 0xff);
    put_field(", pc 0x", pc);
    put_field(", address 0x", address);
    _write(2, "\n", 1);
    _exit(FAULTED);
}

/* For a board whose loader leaves HVX and VTCM running. */
void trihex_default_power_on(void)
{
}

_Noreturn void trihex_boot(void)
{
    memset(trihex_bss_start, 0, trihex_bss_end - trihex_bss_start);
    trihex_board_power_on();
    trihex_enable_hvx();
    trihex_call_main(0, (char *[]){NULL});
}

static void finish_stores(void)
{
    __asm__ volatile("syncht" ::: "memory");
}

_Noreturn void trihex_worker_main(uint32_t thread)
{
    shared.work(shared.job, thread);
    shared.is_done[thread] = true;
    finish_stores();
    _exit(0);
}

static uint32_t running_threads(void)
{
    uint32_t mode;
    __asm__ volatile("%0 = modectl" : "=r"(mode)::"memory");
    return mode;
}

/* Threads are started for each run and stop after it, so they draw no power in between. */
void trihex_board_run(void *stack_ends, trihex_work *work, void *job, uint32_t count)
{
    uint32_t workers = (1U << count) - 2;
    trihex_worker_stack_ends = stack_ends;
    shared.work = work;
    shared.job = job;
    for (uint32_t i = 1; i < count; i++)
        shared.is_done[i] = false;
    finish_stores();
    __asm__ volatile("start(%0)" : : "r"(workers) : "memory");
    work(job, 0);
    while (running_threads() & workers)
        continue;
    for (uint32_t i = 1; i < count; i++)
        if (!shared.is_done[i])
            _exit(FAULTED);
}
