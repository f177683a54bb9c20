/* Finds trihex's own files. The build folder and an installed tree have one layout, found from
 * where the command is:
 *
 *   bin/trihex
 *   include/trihex/        public headers
 *   lib/trihex/            Hexagon libraries and bitcode
 *   libexec/trihex/        QEMU and its plugin; in the wheel, also LLVM's programs
 *   share/trihex/          boards, examples and licences */
#ifndef TRIHEX_PATHS_H
#define TRIHEX_PATHS_H

#include <glib.h>

/* tree_path("lib/trihex/v%d/libm.a", arch). The caller frees the result. */
char *tree_path(const char *format, ...) G_GNUC_PRINTF(1, 2);

/* A program of the LLVM that trihex was built with, such as "ld.lld". The caller frees it.
 * package/bundle.sh lists those that go into the wheel. */
char *llvm_tool_path(const char *name);

#endif
