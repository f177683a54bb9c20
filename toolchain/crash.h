/* Turns a crash into a message and STATUS_INTERNAL, and clears up after an interrupt. */
#ifndef TRIHEX_CRASH_H
#define TRIHEX_CRASH_H

#include <stdbool.h>

void install_signal_handlers(void);

/* Calls `work` on a stack deep enough for passes that recurse along a kernel's longest chain of
 * ops, where an overflow is still reported as a crash. False if there is no memory for one. */
bool call_on_big_stack(void (*work)(void *context), void *context);

#endif
