/* Writes a kernel's C header. */
#ifndef TRIHEX_HEADER_H
#define TRIHEX_HEADER_H

#include "toolchain/compile.h"

/* How each begins. */
#define HEADER_MARK "/* Written by trihex "

/* It holds a copy of <trihex/launch.h>, so that an object and its header are all a user needs. */
GBytes *kernel_header(const struct kernel *kernel, GError **error);

/* Its parts, for the header of an image. `name` is that of a file in include/trihex. */
bool append_public_header(GString *out, const char *name, GError **error);
void declare_kernel(GString *out, const struct kernel *kernel);

bool is_generated_header(const char *path);

#endif
