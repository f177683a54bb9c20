/* Bounds the stack that a module uses, from the frames that the back end reports. */
#ifndef TRIHEX_LLVM_STACK_H
#define TRIHEX_LLVM_STACK_H

#include <glib.h>
#include <llvm-c/Types.h>
#include <stdint.h>

/* The most that a routine of the runtime, of libm or a builtin uses, with all that it calls. */
int64_t stack_of_library(LLVMModuleRef module);

/* Makes code generation send a diagnostic for each function's frame. Returns their table. */
GHashTable *stack_record_frames(LLVMModuleRef module);
/* Ignores a diagnostic that is about something else. */
void stack_note_frame(GHashTable *frames, const char *diagnostic);
/* The bytes that the deepest chain of calls from `function` uses. There must be no recursion. */
int64_t stack_depth(GHashTable *frames, LLVMValueRef function);

#endif
