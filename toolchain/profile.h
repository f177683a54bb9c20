/* Shows where a program's packets went. */
#ifndef TRIHEX_PROFILE_H
#define TRIHEX_PROFILE_H

#include "sim/counts.h"
#include "toolchain/status.h"

#include <stdio.h>

/* Prints a table of functions, then the assembly of the hottest loops of the ELF file `program`,
 * with source lines if it has line tables. */
bool print_profile(FILE *out, const struct counts *counts, const char *program, int arch,
                   GError **error);

/* For each mark, the assembly of the hottest loop since the one before, as a JSON array. */
json_t *hot_loops_to_json(const struct counts *counts, const char *program, int arch,
                          GError **error);

#endif
