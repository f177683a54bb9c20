/* Refuses compiled code that a board cannot run. */
#ifndef TRIHEX_ARCHITECTURE_H
#define TRIHEX_ARCHITECTURE_H

#include "toolchain/board.h"

/* Checks an object, a shared object, a program, or each member of an archive. Other files pass. */
bool check_architecture(GBytes *file, const char *path, const struct board *board, GError **error);

#endif
