/* The options that the file `llvm_flags` lists, which the build compiles in. */
#ifndef TRIHEX_LLVM_FLAGS_H
#define TRIHEX_LLVM_FLAGS_H

#include <glib.h>

/* Adds those for an architecture, each after the word `before` unless that is null. */
void add_llvm_flags(GStrvBuilder *arguments, int arch, const char *before);

#endif
