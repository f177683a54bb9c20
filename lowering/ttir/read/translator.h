/* The state and helpers shared by the files that translate to generic form. */
#ifndef TRIHEX_TTIR_READ_TRANSLATOR_H
#define TRIHEX_TTIR_READ_TRANSLATOR_H

#include "lowering/ttir/read/generic_form.h"
#include "lowering/ttir/read/tokens.h"

/* From `offset` on, the output copies the input from `source`, or stands for the token there. */
struct source_anchor {
    uint32_t offset, source;
    bool is_copy;
};

struct translator {
    struct tokens tokens;
    const struct token *next;
    struct generic_form *out;
    GHashTable *type_aliases; /* name to its definition's first token */
};

/* A type, taken apart. */
struct type_text {
    const char *dimensions; /* as in "4x8x"; empty for a scalar */
    const char *element;
    /* If the element is a pointer or descriptor: what it points to. */
    const char *pointee_dimensions, *pointee;
};

bool next_token_is(const struct translator *tr, const char *text);
bool accept_token(struct translator *tr, const char *text);
bool expect_token(struct translator *tr, const char *text);
bool fail_expecting(struct translator *tr, const char *what); /* fails at the next token */
/* Both strings live as long as the generic_form. */
const char *intern_format(struct translator *tr, const char *format, ...) G_GNUC_PRINTF(2, 3);
const char *intern_token(struct translator *tr, const struct token *token);

void emit_token(struct translator *tr, const struct token *token);
/* Emits new text, for which errors blame `source`. */
void emit_replacement(struct translator *tr, const struct token *source, const char *text);

/* Reads a type in the spelling of any version. A leading '<' stands for `!tt.ptr<`. */
bool read_triton_type(struct translator *tr, struct type_text *type);
const char *triton_type_text(struct translator *tr, struct type_text type);
bool fail_on_gpu_ir(struct translator *tr, const struct token *token);

/* Today's name for an op or attribute that MLIR or Triton has renamed, or NULL. */
const char *renamed_op_or_key(const char *name);
bool has_custom_syntax(const char *name);
/* Reads the op whose name is the next token, and emits it in generic form as `name`. */
bool translate_custom_op(struct translator *tr, const char *name);

#endif
