/* The state and steps that the parts of the respeller share. */
#ifndef TRIHEX_TTIR_READ_SPELLER_H
#define TRIHEX_TTIR_READ_SPELLER_H

#include "lowering/ttir/read/respell.h"
#include "lowering/ttir/read/tokens.h"

/* From `offset` on, the output copies the input from `source`, or stands for the token there. */
struct anchor {
    uint32_t offset, source;
    bool is_copy;
};

struct speller {
    struct tokens tokens;
    const struct token *next;
    struct respelling *out;
    GHashTable *type_aliases; /* name to its definition's first token */
};

/* A type, taken apart. */
struct type_text {
    const char *dimensions; /* as in "4x8x"; empty for a scalar */
    const char *element;
    /* If the element is a pointer or descriptor: what it points to. */
    const char *pointee_dimensions, *pointee;
};

bool speller_sees(const struct speller *speller, const char *text);
bool speller_take(struct speller *speller, const char *text);
bool speller_expect(struct speller *speller, const char *text);
bool speller_expected(struct speller *speller, const char *what); /* fails at the next token */
/* Both last as long as the respelling. */
const char *speller_format(struct speller *speller, const char *format, ...) G_GNUC_PRINTF(2, 3);
const char *speller_text(struct speller *speller, const struct token *token);

void emit_token(struct speller *speller, const struct token *token);
/* Emits new text, for which errors blame `source`. */
void emit_text(struct speller *speller, const struct token *source, const char *text);

/* Reads a type in the spelling of any version. A leading '<' stands for `!tt.ptr<`. */
bool read_type(struct speller *speller, struct type_text *type);
const char *type_spelling(struct speller *speller, struct type_text type);
bool fail_on_gpu_ir(struct speller *speller, const struct token *token);

/* Today's name for an op or attribute that MLIR or Triton has renamed, or NULL. */
const char *current_name(const char *name);
bool has_custom_syntax(const char *name);
/* Reads the op whose name is the next token, and emits it in generic form as `name`. */
bool respell_op(struct speller *speller, const char *name);

#endif
