/* <trihex/board.h>, and the part of C's start-up that is the same everywhere. */
#include "start.h"

#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum { ABORTED = 134 }; /* as a shell reports SIGABRT */

int main(int argc, char **argv);
int _write(int file, const void *bytes, size_t count);
extern void (*const __init_array_start[])(void), (*const __init_array_end[])(void);

/* The linker script of a boot image moves this section to VTCM when it fits there. */
__attribute__((section(".bss.trihex_scratch"))) _Alignas(
    128) static char scratch[THREADS * SCRATCH_BYTES];

_Alignas(128) static char stacks[THREADS - 1][STACK_BYTES];

const struct trihex_threads *trihex_board_threads(void)
{
    static void *stack_ends[THREADS];
    static const struct trihex_threads threads = {sizeof threads, THREADS, trihex_board_run,
                                                  stack_ends};
    for (int i = 0; i < THREADS - 1; i++)
        stack_ends[i] = stacks[i] + STACK_BYTES;
    return &threads;
}

/* Unlike stdio, this is safe on several threads at once. */
static void print(void *context, const char *text)
{
    (void)context;
    _write(STDOUT_FILENO, text, strlen(text));
}

struct trihex_launch trihex_board_launch(uint32_t x, uint32_t y, uint32_t z)
{
    return (struct trihex_launch){.size = sizeof(struct trihex_launch),
                                  .grid = {x, y, z},
                                  .scratch = scratch,
                                  .print = print};
}

_Noreturn void trihex_call_main(int argc, char **argv)
{
    for (void (*const *init)(void) = __init_array_start; init < __init_array_end; init++)
        (*init)();
    exit(main(argc, argv));
}

__attribute__((weak)) _Noreturn void abort(void)
{
    _exit(ABORTED);
}

/* stdio asks these only to choose a buffer, and there is no heap to take one from. */
int _fstat(int file, struct stat *status)
{
    (void)file;
    (void)status;
    return -1;
}

int _isatty(int file)
{
    (void)file;
    return 0;
}
