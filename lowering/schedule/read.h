/* What the two halves of reading a loop share. */
#ifndef TRIHEX_SCHEDULE_READ_H
#define TRIHEX_SCHEDULE_READ_H

#include "lowering/schedule/body.h"

struct reader {
    struct body *body;
    struct source *source;
    GHashTable *operands; /* by LLVM value */
    GHashTable *loaded;   /* the constants that live in the table */
    GHashTable *streams;  /* by access */
    GPtrArray *all_streams;
    GPtrArray *phis; /* those read so far */
};

/* read.c */
struct operand operand_of(struct reader *reader, LLVMValueRef value);
struct value *invariant(struct reader *reader, LLVMValueRef value);
struct value *scalar_sum(struct reader *reader, struct value *x, LLVMValueRef amount);
void carry(struct value *carried, struct value *next);
bool is_vector(LLVMValueRef value);

/* streams.c */
bool is_access(LLVMValueRef instruction);
void free_stream(void *stream);
void find_streams(struct reader *reader);
struct value *read_access(struct reader *reader, LLVMValueRef access); /* gives what is loaded */
struct value *load_constant(struct reader *reader, LLVMValueRef constant);

#endif
