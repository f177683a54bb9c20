/* The respeller's main loop. It copies most tokens, and sets locations aside. */
#include "lowering/ttir/limits.h"
#include "lowering/ttir/read/speller.h"

#include <string.h>

/* An open bracket, and the op or argument within it to which a `loc` would belong. */
struct level {
    const struct token *bracket, *owner;
};

struct reader {
    struct speller speller;
    GHashTable *location_aliases; /* name to origin */
    struct level levels[MAX_BRACKET_NESTING + 1];
    int depth;
    bool is_staged; /* trihex printed it, so its llvm ops mean what they say */
};

static bool is(const struct reader *reader, const struct token *token, const char *text)
{
    return token_is(&reader->speller.tokens, token, text);
}

static bool starts_location(const struct reader *reader, const struct token *token)
{
    return is(reader, token, "loc") && is(reader, token + 1, "(");
}

static bool starts_location_alias(const struct reader *reader, const struct token *token)
{
    return token->kind == TOKEN_ATTRIBUTE && is(reader, token + 1, "=") &&
           starts_location(reader, token + 2);
}

static unsigned number_after_colon(struct reader *reader, const struct token *colon)
{
    if (!is(reader, colon, ":") || colon[1].kind != TOKEN_WORD)
        return 0;
    return (unsigned)MIN(g_ascii_strtoull(speller_text(&reader->speller, colon + 1), NULL, 10),
                         G_MAXINT);
}

/* Keeps the first name and the last place, which in a call stack is the kernel's own line. An alias
 * that is not defined says nothing. */
static struct origin read_location(struct reader *reader, const struct token *keyword)
{
    struct speller *speller = &reader->speller;
    struct origin origin = {0};
    const struct token *end = token_partner(&speller->tokens, keyword + 1);
    for (const struct token *token = keyword + 2; token < end; token++) {
        struct origin part = {0};
        if (token->kind == TOKEN_STRING && is(reader, token + 1, ":")) {
            part.file = speller_text(speller, token);
            part.line = number_after_colon(reader, token + 1);
            part.column = part.line ? number_after_colon(reader, token + 3) : 0;
        } else if (token->kind == TOKEN_STRING) {
            part.name = speller_text(speller, token);
        } else if (token->kind == TOKEN_ATTRIBUTE) {
            const struct origin *alias =
                g_hash_table_lookup(reader->location_aliases, speller_text(speller, token));
            part = alias ? *alias : part;
        }
        const char *name = origin.name ? origin.name : part.name;
        origin = part.line ? part : origin;
        origin.name = name;
    }
    return origin;
}

/* Aliases may be defined after their uses. */
static void collect_aliases(struct reader *reader)
{
    struct speller *speller = &reader->speller;
    for (const struct token *token = speller->next; token->kind != TOKEN_END; token++) {
        if (starts_location_alias(reader, token)) {
            struct origin origin = read_location(reader, token + 2);
            g_hash_table_insert(reader->location_aliases, (gpointer)speller_text(speller, token),
                                g_memdup2(&origin, sizeof origin));
            token = token_partner(&speller->tokens, token + 3);
        } else if (token->kind == TOKEN_TYPE && is(reader, token + 1, "=")) {
            g_hash_table_insert(speller->type_aliases, (gpointer)speller_text(speller, token),
                                (gpointer)(token + 2));
        }
        reader->is_staged |= is(reader, token, "trihex.stage");
    }
}

static void set_origin(struct reader *reader, const struct token *owner, struct origin origin)
{
    g_hash_table_insert(reader->speller.out->origins, GUINT_TO_POINTER(owner->offset),
                        g_memdup2(&origin, sizeof origin));
}

static void take_location(struct reader *reader)
{
    struct speller *speller = &reader->speller;
    const struct token *owner = reader->levels[reader->depth].owner;
    if (owner) {
        struct origin origin = read_location(reader, speller->next);
        /* Printed names are unique, so they are preferred unless they are only numbers. */
        if (owner->kind == TOKEN_VALUE &&
            !(origin.name && token_starts(&speller->tokens, owner, "%arg")))
            origin.name = speller_text(speller, owner) + 1;
        set_origin(reader, owner, origin);
    }
    speller->next = token_partner(&speller->tokens, speller->next + 1) + 1;
}

static bool is_gpu_name(const char *name)
{
    static const char *const dialects[] = {"ttg.", "ttng.", "triton_gpu.", "triton_nvidia_gpu."};
    for (size_t i = 0; i < G_N_ELEMENTS(dialects); i++)
        if (g_str_has_prefix(name + (name[0] == '#' || name[0] == '!'), dialects[i]))
            return true;
    return false;
}

/* A word, or a generic op's quoted name. */
static bool take_name(struct reader *reader)
{
    struct speller *speller = &reader->speller;
    const struct token *token = speller->next;
    const char *name = speller_text(speller, token);
    const char *renamed = reader->is_staged ? NULL : current_name(name);
    bool is_key = is(reader, token + 1, "=") || is(reader, token + 1, ",") ||
                  (is(reader, token + 1, "}") && !renamed);
    bool is_op = !is_key && strchr(name, '.') && g_ascii_isalpha(name[0]);
    name = renamed ? renamed : name;
    if (is_op)
        reader->levels[reader->depth].owner = token;
    if (is_op && is_gpu_name(name))
        return fail_on_gpu_ir(speller, token);
    if (is_op && token->kind == TOKEN_WORD && g_str_has_prefix(name, "tt."))
        return has_custom_syntax(name)
                   ? respell_op(speller, name)
                   : tokens_fail(&speller->tokens, token->offset,
                                 "unknown op '%s'; docs/ops.md lists the ops of TTIR", name);
    if (!renamed)
        emit_token(speller, token);
    else
        emit_text(speller, token,
                  token->kind == TOKEN_WORD ? name : speller_format(speller, "\"%s\"", name));
    speller->next++;
    return true;
}

static bool take_type(struct speller *speller)
{
    const struct token *start = speller->next;
    struct type_text type;
    if (!read_type(speller, &type))
        return false;
    emit_text(speller, start, type_spelling(speller, type));
    return true;
}

static void copy_token(struct reader *reader)
{
    struct speller *speller = &reader->speller;
    const struct token *token = speller->next++;
    struct level *level = &reader->levels[reader->depth];
    if (token_opens(&speller->tokens, token)) {
        reader->levels[++reader->depth] = (struct level){.bracket = token};
    } else if (token_closes(&speller->tokens, token)) {
        reader->depth--;
    } else if (token->kind == TOKEN_VALUE && is(reader, token + 1, ":") && level->bracket &&
               is(reader, level->bracket, "(")) {
        level->owner = token;
        set_origin(reader, token, (struct origin){.name = speller_text(speller, token) + 1});
    }
    emit_token(speller, token);
}

static bool take_next(struct reader *reader)
{
    struct speller *speller = &reader->speller;
    const struct token *token = speller->next;
    bool is_dialect_part = token->kind == TOKEN_ATTRIBUTE || token->kind == TOKEN_TYPE;
    if (starts_location_alias(reader, token))
        speller->next = token_partner(&speller->tokens, token + 3) + 1;
    else if (starts_location(reader, token))
        take_location(reader);
    else if (token->kind == TOKEN_WORD ||
             (token->kind == TOKEN_STRING && is(reader, token + 1, "(")))
        return take_name(reader);
    else if (is_dialect_part && is_gpu_name(speller_text(speller, token)))
        return fail_on_gpu_ir(speller, token);
    else if (is(reader, token, "!tt.ptr") || is(reader, token, "!tt.tensordesc"))
        return take_type(speller);
    else
        copy_token(reader);
    return true;
}

static bool take_all(struct reader *reader)
{
    struct speller *speller = &reader->speller;
    speller->next = &g_array_index(speller->tokens.all, struct token, 0);
    collect_aliases(reader);
    while (speller->next->kind != TOKEN_END)
        if (!take_next(reader))
            return false;
    return true;
}

bool respell(struct respelling *respelling, const char *text, size_t length)
{
    *respelling = (struct respelling){.text = g_string_new(NULL),
                                      .anchors = g_array_new(false, false, sizeof(struct anchor)),
                                      .origins = g_hash_table_new_full(NULL, NULL, NULL, g_free),
                                      .strings = g_string_chunk_new(4096)};
    g_autoptr(GHashTable) types = g_hash_table_new(g_str_hash, g_str_equal);
    g_autoptr(GHashTable) locations = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, g_free);
    struct reader reader = {.speller = {.out = respelling, .type_aliases = types},
                            .location_aliases = locations};
    struct tokens *tokens = &reader.speller.tokens;
    bool ok = tokens_split(tokens, text, length) && take_all(&reader);
    respelling->error = g_steal_pointer(&tokens->error);
    respelling->error_offset = tokens->error_offset;
    tokens_clear(tokens);
    return ok;
}

struct origin respelling_origin(const struct respelling *respelling, uint32_t source)
{
    const struct origin *origin =
        g_hash_table_lookup(respelling->origins, GUINT_TO_POINTER(source));
    return origin ? *origin : (struct origin){0};
}

void respelling_clear(struct respelling *respelling)
{
    g_string_free(respelling->text, true);
    g_array_unref(respelling->anchors);
    g_hash_table_unref(respelling->origins);
    g_string_chunk_free(respelling->strings);
    g_free(respelling->error);
}
