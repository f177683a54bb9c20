/* Splits MLIR text into tokens, finely enough to translate it to generic form. */
#ifndef TRIHEX_TTIR_READ_TOKENS_H
#define TRIHEX_TTIR_READ_TOKENS_H

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

enum token_kind {
    TOKEN_END,
    TOKEN_WORD, /* a keyword, op name, number or run of dimensions */
    TOKEN_STRING,
    TOKEN_VALUE,     /* %name */
    TOKEN_ATTRIBUTE, /* #name */
    TOKEN_TYPE,      /* !name */
    TOKEN_SYMBOL,    /* @name */
    TOKEN_MARK,
};

struct token {
    uint32_t offset, length;
    uint8_t kind;
    bool follows_space, starts_line;
};

struct tokens {
    const char *text;
    GArray *all; /* ends with TOKEN_END; (), [] and {} are balanced */
    char *error; /* the first one */
    uint32_t error_offset;
};

/* Returns false, with `error` set, if the text cannot be MLIR. Either way, clear `tokens`. */
bool tokens_split(struct tokens *tokens, const char *text, size_t length);
void tokens_clear(struct tokens *tokens);
bool tokens_fail(struct tokens *tokens, uint32_t offset, const char *format, ...)
    G_GNUC_PRINTF(3, 4);

bool token_is(const struct tokens *tokens, const struct token *token, const char *text);
bool token_starts(const struct tokens *tokens, const struct token *token, const char *prefix);
bool token_opens(const struct tokens *tokens, const struct token *token);
bool token_closes(const struct tokens *tokens, const struct token *token);
const struct token *token_partner(const struct tokens *tokens, const struct token *opening);
/* A string's contents, or any other token as it stands. The caller frees it. */
char *token_text(const struct tokens *tokens, const struct token *token);

#endif
