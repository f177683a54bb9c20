/* A kernel's object holds its own copy of the library routines that it calls. So that an image can
 * share one copy among its kernels, the object also carries itself as it was before they were
 * linked, in a section that linkers drop. That is named after the library, which alone suits it. */
#ifndef TRIHEX_BARE_OBJECT_H
#define TRIHEX_BARE_OBJECT_H

#include "toolchain/status.h"

/* A digest of the library routines for `arch`. The caller frees it. */
char *runtime_digest(int arch, GError **error);

/* Adds the file `bare` to the object in the file `whole`. */
bool bare_object_embed(const char *whole, const char *bare, int arch, GError **error);

/* NULL if the object calls no routine, or was linked with other routines than those of `digest`. */
GBytes *bare_object_extract(GBytes *whole, const char *digest);

#endif
