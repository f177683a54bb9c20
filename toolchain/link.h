/* Runs LLVM's tools on Hexagon code. */
#ifndef TRIHEX_LINK_H
#define TRIHEX_LINK_H

#include "toolchain/status.h"

/* Runs `tool`, such as "ld.lld", with the NULL-ended arguments. If it fails, the error has
 * `status` and what the tool printed. */
bool run_llvm_tool(const char *tool, const char *const *arguments, enum status status,
                   GError **error);

/* Links the NULL-ended objects, archives and linker flags into a static program for qemu-hexagon,
 * which starts at `_start`. Adds no library of its own. */
bool link_program(const char *const *inputs, const char *output, GError **error);

/* Joins the NULL-ended objects, and the library routines that the NULL-ended `entries` need, into
 * one object in which only those are global. */
bool link_self_contained(const char *const *objects, int arch, const char *const *entries,
                         const char *output, GError **error);

#endif
