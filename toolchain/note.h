/* An object's description of its kernel: JSON in the ELF note .note.trihex, which is not loaded. */
#ifndef TRIHEX_NOTE_H
#define TRIHEX_NOTE_H

#include "toolchain/compile.h"

#include <llvm-c/Types.h>

/* The sizes in the note are known only after code generation, so the module gets room for it and
 * the object gets its text. */
void note_reserve(LLVMModuleRef module, const struct kernel *kernel);
GBytes *note_fill(GBytes *object, const struct kernel *kernel);

/* The kernel of an object that `compile` wrote; NULL, and no error, for any other object. */
struct kernel *kernel_from_object(GBytes *object, const char *path, GError **error);

#endif
