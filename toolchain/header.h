/* Writes a kernel's C header. */
#ifndef TRIHEX_HEADER_H
#define TRIHEX_HEADER_H

#include "toolchain/compile.h"

/* It holds a copy of <trihex/launch.h>, so that an object and its header are all a user needs. */
GBytes *kernel_header(const struct kernel *kernel, GError **error);

#endif
