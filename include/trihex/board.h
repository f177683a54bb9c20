/* What `trihex image --kind=sim` and `--kind=boot` give a program, beside its C library. */
#ifndef TRIHEX_BOARD_H
#define TRIHEX_BOARD_H

#include "threads.h"

#ifdef __cplusplus
extern "C" {
#endif

/* The board's threads that may run HVX, for trihex_run_grid. */
const struct trihex_threads *trihex_board_threads(void);

/* A launch of this grid that prints to standard output. Its scratch suits any kernel of the image
 * on all those threads; there is one such area, so run one launch at a time. */
struct trihex_launch trihex_board_launch(uint32_t x, uint32_t y, uint32_t z);

/* Define this to power and clock HVX and VTCM, and to set up the console. A boot image calls it
 * once, before constructors and before it uses either. The MMU and caches are on and .bss is clear,
 * but HVX is off, so it must call no kernel. `--kind=sim` does not call it. */
void trihex_board_power_on(void);

#ifdef __cplusplus
}
#endif

#endif
