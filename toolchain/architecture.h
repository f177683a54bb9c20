/* Refuses compiled code that a board cannot run. */
#ifndef TRIHEX_ARCHITECTURE_H
#define TRIHEX_ARCHITECTURE_H

#include "toolchain/board.h"

/* Checks an object, a shared object, a program, or each member of an archive. Other files pass. */
bool check_architecture(GBytes *file, const char *path, const struct board *board, GError **error);

int code_arch(GBytes *file); /* of ELF or bitcode; 0 for a file that is not Hexagon code */

#endif
