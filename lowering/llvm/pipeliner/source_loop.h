/* A loop of one block as LLVM has it, and how its scalars change from one iteration to the next. */
#ifndef TRIHEX_LLVM_PIPELINER_SOURCE_LOOP_H
#define TRIHEX_LLVM_PIPELINER_SOURCE_LOOP_H

#include "lowering/support/compilation.h"

#include <llvm-c/Core.h>

#define EACH_INSTRUCTION(instruction, block)                                                       \
    for (LLVMValueRef instruction = LLVMGetFirstInstruction(block); instruction;                   \
         (instruction) = LLVMGetNextInstruction(instruction))

struct source_loop {
    struct compilation *compilation;
    LLVMBasicBlockRef block, exit;
    LLVMBuilderRef builder; /* at the end of the block before the loop */
    LLVMTypeRef word;
    LLVMValueRef trips; /* at least 1 */
    bool is_parallel;   /* as hvx.parallel promises */
    bool is_cold;
    GHashTable *recurrences;
};

/* An i32 or a pointer that is start + step * iteration. Both are null if it is not that. */
struct add_recurrence {
    LLVMValueRef start, step;
};

/* False unless the block is a counted loop. Either way, `source_loop_close` follows. */
bool source_loop_open(struct source_loop *source, struct compilation *compilation,
                      LLVMBasicBlockRef block);
void source_loop_close(struct source_loop *source);

bool is_in_loop(const struct source_loop *source, LLVMValueRef value);
LLVMValueRef phi_input(const struct source_loop *source, LLVMValueRef phi, bool from_inside);
struct add_recurrence recurrence_of(struct source_loop *source, LLVMValueRef value);
LLVMValueRef llvm_i32(const struct source_loop *source, int64_t number);
bool is_llvm_int(LLVMValueRef value, int64_t *number);
bool has_opcode(LLVMValueRef value, LLVMOpcode opcode);
/* The NAME of a call to llvm.hexagon.V6.NAME.128B, in `buffer`; empty for anything else. */
const char *intrinsic_name(LLVMValueRef value, char buffer[static 64]);
LLVMValueRef build_intrinsic(const struct source_loop *source, const char *name, unsigned count,
                             LLVMValueRef *operands);
#define BUILD_INTRINSIC(source, name, ...)                                                         \
    build_intrinsic(source, name, sizeof((LLVMValueRef[]){__VA_ARGS__}) / sizeof(LLVMValueRef),    \
                    (LLVMValueRef[]){__VA_ARGS__})
/* The bytes that a getelementptr's one index counts, or 0 if it is not so simple. */
int gep_index_bytes(LLVMValueRef pointer);

#endif
