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
    LLVMTypeRef word;       /* i32 */
    LLVMValueRef trips;     /* the trip count, which is at least 1 */
    bool is_parallel;       /* no iteration depends on another through memory */
    bool is_cold;           /* it seldom runs, so is not worth pipelining */
    GHashTable *recurrences;
};

/* An i32 or a pointer that is start + step * iteration, as in LLVM's scalar evolution. Both are
 * computed before the loop, and both are null for a value that has no such form. */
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
/* The size of the element that a getelementptr indexes, or 0 unless it has exactly one index. */
int gep_index_bytes(LLVMValueRef pointer);

#endif
