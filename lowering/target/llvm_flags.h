/* The options that the file `llvm_flags` lists, which the build compiles in. */
#ifndef TRIHEX_TARGET_LLVM_FLAGS_H
#define TRIHEX_TARGET_LLVM_FLAGS_H

#include <glib.h>

/* Adds those for kernels, as LLVM's own parser takes them. */
void add_kernel_llvm_flags(GStrvBuilder *arguments, int arch);

/* Adds those for the user's code, as clang and lld take them. */
void add_foreign_llvm_flags(GStrvBuilder *arguments, int arch);

#endif
