/* The state and functions shared by the files that turn a loop's LLVM IR into a loop_body. */
#ifndef TRIHEX_LLVM_PIPELINER_READ_LOOP_H
#define TRIHEX_LLVM_PIPELINER_READ_LOOP_H

#include "lowering/llvm/pipeliner/body.h"

struct loop_reader {
    struct loop_body *body;
    struct source_loop *source;
    GHashTable *operands; /* by LLVM value */
    GHashTable *masks;    /* a scalar condition's predicate, or a predicate's vector copy */
    GHashTable *loaded;   /* the constants that live in the pool */
    GHashTable *streams;  /* by access */
    GPtrArray *all_streams;
    GPtrArray *phis; /* those read so far */
};

static inline struct asm_operand single(struct vreg *value)
{
    return (struct asm_operand){.low = value};
}

/* read_loop.c */
struct asm_operand bail_out_on(struct loop_reader *reader, LLVMValueRef value,
                               const char *bail_reason);
struct asm_operand asm_operand_of(struct loop_reader *reader, LLVMValueRef value);
struct vreg *invariant_vreg(struct loop_reader *reader, LLVMValueRef value);
void carry_value(struct vreg *carried, struct vreg *next);
bool is_hvx_vector(LLVMValueRef value);

/* scalar_code.c */
struct asm_operand read_llvm_scalar(struct loop_reader *reader, LLVMValueRef value);
struct vreg *emit_scalar_add(struct loop_reader *reader, struct vreg *x, LLVMValueRef amount);
struct asm_operand emit_all_ones_if(struct loop_reader *reader, struct asm_operand condition);
LLVMValueRef widen_invariant(const struct source_loop *source, LLVMValueRef invariant);

/* streams.c */
bool is_llvm_access(LLVMValueRef instruction);
void free_pointer_stream(void *stream);
void find_pointer_streams(struct loop_reader *reader);
struct vreg *read_llvm_access(struct loop_reader *reader,
                              LLVMValueRef access); /* gives what is loaded */
struct vreg *load_from_pool(struct loop_reader *reader, LLVMValueRef constant);

#endif
