/* The launch interface that every compiled kernel shares. */
#ifndef TRIHEX_LAUNCH_H
#define TRIHEX_LAUNCH_H

#include <stdint.h>

/* What a kernel's run function returns. */
#define TRIHEX_OK 0
#define TRIHEX_ASSERT_FAILED 1  /* a tt.assert failed */
#define TRIHEX_BROKEN_PROMISE 2 /* an argument breaks a tt.divisibility that the code relies on */
#define TRIHEX_GRID_TOO_LARGE 3 /* an index would overflow its type */
#define TRIHEX_BAD_LAUNCH 4     /* programs outside the grid, or missing or misaligned scratch */
#define TRIHEX_WRONG_CORE 5     /* HVX float code, on a core whose floats differ */

/* A kernel whose frames would not fit a small stack moves the stack pointer into its scratch. This
 * much stays free below it there, for a signal or an interrupt: its saved registers, HVX's
 * included, and the handler's own frames. */
#define TRIHEX_SIGNAL_HEADROOM_BYTES 16384

/* The caller owns this and all that it points to. A field left zero means "none". Concurrent calls
 * each need their own, since each needs its own scratch. */
struct trihex_launch {
    uint32_t size;    /* sizeof(struct trihex_launch), so that the struct can grow */
    uint32_t grid[3]; /* programs along x, y and z; a grid may leave y and z out */
    void *scratch;    /* K_SCRATCH_BYTES bytes, 128-byte aligned, borrowed for the call */
    /* Receives tt.print's output, in pieces; a newline ends each line. */
    void (*print)(void *context, const char *text);
    void *print_context;
    const char *message; /* set to constant text that says why, when a call fails */
};

#endif
