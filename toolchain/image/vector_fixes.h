/* Rewrites the vector code in a user's C that LLVM 22 gets wrong, and that no option avoids. */
#ifndef TRIHEX_VECTOR_FIXES_H
#define TRIHEX_VECTOR_FIXES_H

#include <glib.h>
#include <stdbool.h>

/* Sets `fixed` to the new bitcode, or to null if the old needs no change. */
bool fix_vector_code(const char *bitcode_path, GBytes **fixed, GError **error);

#endif
