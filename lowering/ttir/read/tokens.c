/* The lexer, which also checks that brackets balance. */
#include "lowering/ttir/read/tokens.h"

#include "lowering/ttir/limits.h"

#include <string.h>

struct text_cursor {
    const char *text;
    uint32_t at, end;
};

bool tokens_fail(struct tokens *tokens, uint32_t offset, const char *format, ...)
{
    if (tokens->error)
        return false;
    va_list arguments;
    va_start(arguments, format);
    tokens->error = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    tokens->error_offset = offset;
    return false;
}

bool token_starts(const struct tokens *tokens, const struct token *token, const char *prefix)
{
    size_t length = strlen(prefix);
    return token->length >= length && memcmp(tokens->text + token->offset, prefix, length) == 0;
}

bool token_is(const struct tokens *tokens, const struct token *token, const char *text)
{
    return token->length == strlen(text) && token_starts(tokens, token, text);
}

static bool is_one_of(char c, const char *set)
{
    return c != '\0' && strchr(set, c);
}

bool token_opens(const struct tokens *tokens, const struct token *token)
{
    return token->kind == TOKEN_MARK && is_one_of(tokens->text[token->offset], "([{");
}

bool token_closes(const struct tokens *tokens, const struct token *token)
{
    return token->kind == TOKEN_MARK && is_one_of(tokens->text[token->offset], ")]}");
}

const struct token *token_partner(const struct tokens *tokens, const struct token *opening)
{
    const struct token *token = opening;
    for (int depth = 1; depth > 0;) {
        token++;
        depth += token_opens(tokens, token) - token_closes(tokens, token);
    }
    return token;
}

char *token_text(const struct tokens *tokens, const struct token *token)
{
    const char *text = tokens->text + token->offset;
    if (token->kind != TOKEN_STRING)
        return g_strndup(text, token->length);
    GString *out = g_string_new(NULL);
    for (uint32_t i = 1; i + 1 < token->length; i++) {
        char c = text[i];
        if (c == '\\' && g_ascii_isxdigit(text[i + 1]) && g_ascii_isxdigit(text[i + 2])) {
            c = (char)(16 * g_ascii_xdigit_value(text[i + 1]) + g_ascii_xdigit_value(text[i + 2]));
            i += 2;
        } else if (c == '\\') {
            c = text[++i];
            c = (char)(c == 'n' ? '\n' : c == 't' ? '\t' : c);
        }
        g_string_append_c(out, c);
    }
    return g_string_free(out, false);
}

static char peek(const struct text_cursor *cursor, uint32_t ahead)
{
    return (char)(cursor->at + ahead < cursor->end ? cursor->text[cursor->at + ahead] : '\0');
}

static bool sees(const struct text_cursor *cursor, const char *text)
{
    size_t length = strlen(text);
    return cursor->end - cursor->at >= length && !memcmp(cursor->text + cursor->at, text, length);
}

static bool take(struct text_cursor *cursor, const char *text)
{
    if (!sees(cursor, text))
        return false;
    cursor->at += strlen(text);
    return true;
}

static bool at_line_end(const struct text_cursor *cursor)
{
    return cursor->at == cursor->end || is_one_of(peek(cursor, 0), "\r\n");
}

static void skip_line(struct text_cursor *cursor)
{
    while (!at_line_end(cursor))
        cursor->at++;
}

static void skip_space(struct text_cursor *cursor, struct token *token)
{
    uint32_t start = cursor->at;
    for (;;) {
        if (g_ascii_isspace(peek(cursor, 0))) {
            token->starts_line |= at_line_end(cursor);
            cursor->at++;
        } else if (sees(cursor, "//")) {
            skip_line(cursor);
        } else if (!take(cursor, "\xC2\xA0") && !take(cursor, "\xEF\xBB\xBF")) {
            break; /* those are a web page's no-break space, and a byte order mark */
        }
    }
    token->follows_space = cursor->at > start;
}

static void skip_name(struct text_cursor *cursor, const char *punctuation)
{
    while (g_ascii_isalnum(peek(cursor, 0)) ||
           (is_one_of(peek(cursor, 0), punctuation) && !sees(cursor, "->")))
        cursor->at++;
}

static bool skip_string(struct tokens *tokens, struct text_cursor *cursor)
{
    uint32_t start = cursor->at++;
    while (!at_line_end(cursor)) {
        if (take(cursor, "\""))
            return true;
        if (!take(cursor, "\\\\") && !take(cursor, "\\\""))
            cursor->at++;
    }
    return tokens_fail(tokens, start, "this string does not end on its line");
}

static bool scan_token(struct tokens *tokens, struct text_cursor *cursor, struct token *token)
{
    static const char sigils[] = "%#!@";
    char first = peek(cursor, 0);
    if (first == '"' || sees(cursor, "@\"")) {
        token->kind = take(cursor, "@") ? TOKEN_SYMBOL : TOKEN_STRING;
        return skip_string(tokens, cursor);
    }
    if (!g_ascii_isgraph(first))
        return tokens_fail(tokens, cursor->at,
                           "unexpected byte 0x%02X; outside its strings, TTIR is ASCII text",
                           (unsigned char)first);
    if (is_one_of(first, sigils)) {
        token->kind = (uint8_t)(TOKEN_VALUE + (strchr(sigils, first) - sigils));
        cursor->at++;
        skip_name(cursor, first == '%' ? "_.$-#" : "_.$-");
    } else if (g_ascii_isalnum(first) || first == '_') {
        token->kind = TOKEN_WORD;
        skip_name(cursor, "_.$");
    } else {
        token->kind = TOKEN_MARK;
        cursor->at += sees(cursor, "->") ? 2 : 1;
    }
    return true;
}

/* In Markdown, narrows the cursor to the first fenced block that defines a function. */
static void enter_fence(struct text_cursor *cursor)
{
    uint32_t start = 0;
    for (struct text_cursor line = *cursor; line.at < line.end; line.at++) {
        skip_space(&line, &(struct token){0});
        uint32_t line_start = line.at;
        bool is_fence = sees(&line, "```");
        skip_line(&line);
        if (is_fence && start > 0 && memmem(line.text + start, line_start - start, ".func", 5)) {
            *cursor = (struct text_cursor){line.text, start, line_start};
            return;
        }
        if (is_fence)
            start = start > 0 ? 0 : line.at;
        if (line.at == line.end)
            return;
    }
}

static bool check_encoding(struct tokens *tokens, const struct text_cursor *cursor)
{
    if (sees(cursor, "\xFF\xFE") || sees(cursor, "\xFE\xFF"))
        return tokens_fail(tokens, 0, "the file is UTF-16; save it as UTF-8");
    if (sees(cursor, "ML\xEFR"))
        return tokens_fail(tokens, 0, "the file is MLIR bytecode; trihex reads TTIR as text");
    return true;
}

static bool check_language(struct tokens *tokens, const struct token *first)
{
    static const char *const python[] = {"import", "from", "def", "@triton.jit"};
    for (size_t i = 0; i < G_N_ELEMENTS(python); i++)
        if (token_is(tokens, first, python[i]))
            return tokens_fail(tokens, first->offset,
                               "'%s' starts Python source; trihex reads the TTIR that Triton makes "
                               "of it, such as a .ttir file from Triton's cache",
                               python[i]);
    return true;
}

struct nesting {
    char open[MAX_BRACKET_NESTING];
    int depth;
    int angles; /* only counted, not matched, since < and > also stand alone */
};

static bool track_nesting(struct tokens *tokens, struct nesting *nesting, const struct token *token)
{
    char mark = tokens->text[token->offset];
    if (mark == '<' || token_opens(tokens, token)) {
        if (nesting->depth + nesting->angles >= MAX_BRACKET_NESTING)
            return tokens_fail(tokens, token->offset, "brackets nest deeper than the limit of %d",
                               MAX_BRACKET_NESTING);
        if (mark == '<')
            nesting->angles++;
        else
            nesting->open[nesting->depth++] = (char)(mark == '(' ? ')' : mark == '[' ? ']' : '}');
    } else if (mark == '>') {
        nesting->angles -= nesting->angles > 0;
    } else if (token_closes(tokens, token)) {
        if (nesting->depth == 0)
            return tokens_fail(tokens, token->offset, "this '%c' closes nothing", mark);
        if (nesting->open[--nesting->depth] != mark)
            return tokens_fail(tokens, token->offset, "expected '%c' before this '%c'",
                               nesting->open[nesting->depth], mark);
    }
    return true;
}

bool tokens_split(struct tokens *tokens, const char *text, size_t length)
{
    *tokens = (struct tokens){.text = text, .all = g_array_new(false, false, sizeof(struct token))};
    if (length > (size_t)MAX_FILE_MIB << 20)
        return tokens_fail(tokens, 0, "the file is larger than the limit of %d MiB", MAX_FILE_MIB);
    struct text_cursor cursor = {text, 0, (uint32_t)length};
    if (!check_encoding(tokens, &cursor))
        return false;
    enter_fence(&cursor);

    struct nesting nesting = {0};
    for (;;) {
        struct token token = {.offset = cursor.at};
        skip_space(&cursor, &token);
        if (cursor.at == cursor.end) {
            g_array_append_val(tokens->all, token);
            return nesting.depth == 0 ||
                   tokens_fail(tokens, token.offset, "unexpected end of file; a '%c' is missing",
                               nesting.open[nesting.depth - 1]);
        }
        token.offset = cursor.at;
        if (!scan_token(tokens, &cursor, &token))
            return false;
        token.length = cursor.at - token.offset;
        if (nesting.depth == 0 && !check_language(tokens, &token))
            return false;
        if (token.kind == TOKEN_MARK && !track_nesting(tokens, &nesting, &token))
            return false;
        g_array_append_val(tokens->all, token);
    }
}

void tokens_clear(struct tokens *tokens)
{
    g_array_unref(tokens->all);
    g_free(tokens->error);
}
