/* What the parts of reading a loop share. */
#ifndef TRIHEX_LLVM_PIPELINER_READ_LOOP_H
#define TRIHEX_LLVM_PIPELINER_READ_LOOP_H

#include "lowering/llvm/pipeliner/body.h"

struct reader {
    struct body *body;
    struct source *source;
    GHashTable *operands; /* by LLVM value */
    GHashTable *masks;    /* by scalar condition; and by invariant mask, the vector that holds it */
    GHashTable *loaded;   /* the constants that live in the table */
    GHashTable *streams;  /* by access */
    GPtrArray *all_streams;
    GPtrArray *phis; /* those read so far */
};

static inline struct operand single(struct value *value)
{
    return (struct operand){.low = value};
}

/* read.c */
struct operand refuse(struct reader *reader, LLVMValueRef value, const char *obstacle);
struct operand operand_of(struct reader *reader, LLVMValueRef value);
struct value *invariant(struct reader *reader, LLVMValueRef value);
void carry(struct value *carried, struct value *next);
bool is_vector(LLVMValueRef value);

/* scalars.c */
struct operand read_scalar(struct reader *reader, LLVMValueRef value);
struct value *scalar_sum(struct reader *reader, struct value *x, LLVMValueRef amount);
struct operand all_bits_if(struct reader *reader, struct operand condition);
LLVMValueRef as_register(const struct source *source, LLVMValueRef invariant);

/* streams.c */
bool is_access(LLVMValueRef instruction);
void free_stream(void *stream);
void find_streams(struct reader *reader);
struct value *read_access(struct reader *reader, LLVMValueRef access); /* gives what is loaded */
struct value *load_constant(struct reader *reader, LLVMValueRef constant);

#endif
