/* What the start-up code of all boards shares. `trihex image` compiles it for each image, with
 * THREADS, SCRATCH_BYTES and STACK_BYTES defined, the last two for one thread. */
#ifndef TRIHEX_START_H
#define TRIHEX_START_H

#include <trihex/board.h>

/* common.c */
_Noreturn void trihex_call_main(int argc, char **argv);

/* linux.c or bare.c, along with newlib's _exit, _close, _lseek, _read and _write. It is given the
 * end of a stack for each thread after the first. */
void trihex_board_run(void *stack_ends, trihex_work *work, void *job, uint32_t count);

#endif
