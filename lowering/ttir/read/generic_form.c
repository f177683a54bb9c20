/* The main loop of the translation to generic form. It copies most tokens, and sets locations
 * aside. */
#include "lowering/ttir/limits.h"
#include "lowering/ttir/read/translator.h"

#include <string.h>

/* An open bracket, and the op or argument within it to which a `loc` would belong. */
struct open_bracket {
    const struct token *bracket, *owner;
};

struct token_scan {
    struct translator tr;
    GHashTable *location_aliases; /* name to origin */
    struct open_bracket levels[MAX_BRACKET_NESTING + 1];
    int depth;
    bool is_staged; /* trihex printed it, so its llvm ops mean what they say */
};

static bool is(const struct token_scan *scan, const struct token *token, const char *text)
{
    return token_is(&scan->tr.tokens, token, text);
}

static bool starts_location(const struct token_scan *scan, const struct token *token)
{
    return is(scan, token, "loc") && is(scan, token + 1, "(");
}

static bool starts_location_alias(const struct token_scan *scan, const struct token *token)
{
    return token->kind == TOKEN_ATTRIBUTE && is(scan, token + 1, "=") &&
           starts_location(scan, token + 2);
}

static unsigned number_after_colon(struct token_scan *scan, const struct token *colon)
{
    if (!is(scan, colon, ":") || colon[1].kind != TOKEN_WORD)
        return 0;
    return (unsigned)MIN(g_ascii_strtoull(intern_token(&scan->tr, colon + 1), NULL, 10), G_MAXINT);
}

/* Keeps the first name and the last place, which in a call stack is the kernel's own line. An alias
 * that is not defined says nothing. */
static struct loc_origin read_location(struct token_scan *scan, const struct token *keyword)
{
    struct translator *tr = &scan->tr;
    struct loc_origin origin = {0};
    const struct token *end = token_partner(&tr->tokens, keyword + 1);
    for (const struct token *token = keyword + 2; token < end; token++) {
        struct loc_origin part = {0};
        if (token->kind == TOKEN_STRING && is(scan, token + 1, ":")) {
            part.file = intern_token(tr, token);
            part.line = number_after_colon(scan, token + 1);
            part.column = part.line ? number_after_colon(scan, token + 3) : 0;
        } else if (token->kind == TOKEN_STRING) {
            part.name = intern_token(tr, token);
        } else if (token->kind == TOKEN_ATTRIBUTE) {
            const struct loc_origin *alias =
                g_hash_table_lookup(scan->location_aliases, intern_token(tr, token));
            part = alias ? *alias : part;
        }
        const char *name = origin.name ? origin.name : part.name;
        origin = part.line ? part : origin;
        origin.name = name;
    }
    return origin;
}

/* Aliases may be defined after their uses. */
static void collect_aliases(struct token_scan *scan)
{
    struct translator *tr = &scan->tr;
    for (const struct token *token = tr->next; token->kind != TOKEN_END; token++) {
        if (starts_location_alias(scan, token)) {
            struct loc_origin origin = read_location(scan, token + 2);
            g_hash_table_insert(scan->location_aliases, (gpointer)intern_token(tr, token),
                                g_memdup2(&origin, sizeof origin));
            token = token_partner(&tr->tokens, token + 3);
        } else if (token->kind == TOKEN_TYPE && is(scan, token + 1, "=")) {
            g_hash_table_insert(tr->type_aliases, (gpointer)intern_token(tr, token),
                                (gpointer)(token + 2));
        }
        scan->is_staged |= is(scan, token, "trihex.stage");
    }
}

static void set_origin(struct token_scan *scan, const struct token *owner, struct loc_origin origin)
{
    g_hash_table_insert(scan->tr.out->origins, GUINT_TO_POINTER(owner->offset),
                        g_memdup2(&origin, sizeof origin));
}

static void take_location(struct token_scan *scan)
{
    struct translator *tr = &scan->tr;
    const struct token *owner = scan->levels[scan->depth].owner;
    if (owner) {
        struct loc_origin origin = read_location(scan, tr->next);
        /* Printed names are unique, so they are preferred unless they are only numbers. */
        if (owner->kind == TOKEN_VALUE &&
            !(origin.name && token_starts(&tr->tokens, owner, "%arg")))
            origin.name = intern_token(tr, owner) + 1;
        set_origin(scan, owner, origin);
    }
    tr->next = token_partner(&tr->tokens, tr->next + 1) + 1;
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
static bool take_name(struct token_scan *scan)
{
    struct translator *tr = &scan->tr;
    const struct token *token = tr->next;
    const char *name = intern_token(tr, token);
    const char *renamed = scan->is_staged ? NULL : renamed_op_or_key(name);
    bool is_key = is(scan, token + 1, "=") || is(scan, token + 1, ",") ||
                  (is(scan, token + 1, "}") && !renamed);
    bool is_op = !is_key && strchr(name, '.') && g_ascii_isalpha(name[0]);
    name = renamed ? renamed : name;
    if (is_op)
        scan->levels[scan->depth].owner = token;
    if (is_op && is_gpu_name(name))
        return fail_on_gpu_ir(tr, token);
    if (is_op && token->kind == TOKEN_WORD && g_str_has_prefix(name, "tt."))
        return has_custom_syntax(name)
                   ? translate_custom_op(tr, name)
                   : tokens_fail(&tr->tokens, token->offset,
                                 "unknown op '%s'; docs/ops.md lists the ops of TTIR", name);
    if (!renamed)
        emit_token(tr, token);
    else
        emit_replacement(tr, token,
                         token->kind == TOKEN_WORD ? name : intern_format(tr, "\"%s\"", name));
    tr->next++;
    return true;
}

static bool take_type(struct translator *tr)
{
    const struct token *start = tr->next;
    struct type_text type;
    if (!read_triton_type(tr, &type))
        return false;
    emit_replacement(tr, start, triton_type_text(tr, type));
    return true;
}

static void copy_token(struct token_scan *scan)
{
    struct translator *tr = &scan->tr;
    const struct token *token = tr->next++;
    struct open_bracket *level = &scan->levels[scan->depth];
    if (token_opens(&tr->tokens, token)) {
        scan->levels[++scan->depth] = (struct open_bracket){.bracket = token};
    } else if (token_closes(&tr->tokens, token)) {
        scan->depth--;
    } else if (token->kind == TOKEN_VALUE && is(scan, token + 1, ":") && level->bracket &&
               is(scan, level->bracket, "(")) {
        level->owner = token;
        set_origin(scan, token, (struct loc_origin){.name = intern_token(tr, token) + 1});
    }
    emit_token(tr, token);
}

static bool take_next(struct token_scan *scan)
{
    struct translator *tr = &scan->tr;
    const struct token *token = tr->next;
    bool is_dialect_part = token->kind == TOKEN_ATTRIBUTE || token->kind == TOKEN_TYPE;
    if (starts_location_alias(scan, token))
        tr->next = token_partner(&tr->tokens, token + 3) + 1;
    else if (starts_location(scan, token))
        take_location(scan);
    else if (token->kind == TOKEN_WORD || (token->kind == TOKEN_STRING && is(scan, token + 1, "(")))
        return take_name(scan);
    else if (is_dialect_part && is_gpu_name(intern_token(tr, token)))
        return fail_on_gpu_ir(tr, token);
    else if (is(scan, token, "!tt.ptr") || is(scan, token, "!tt.tensordesc"))
        return take_type(tr);
    else
        copy_token(scan);
    return true;
}

static bool take_all(struct token_scan *scan)
{
    struct translator *tr = &scan->tr;
    tr->next = &g_array_index(tr->tokens.all, struct token, 0);
    collect_aliases(scan);
    while (tr->next->kind != TOKEN_END)
        if (!take_next(scan))
            return false;
    return true;
}

bool to_generic_form(struct generic_form *form, const char *text, size_t length)
{
    *form =
        (struct generic_form){.text = g_string_new(NULL),
                              .anchors = g_array_new(false, false, sizeof(struct source_anchor)),
                              .origins = g_hash_table_new_full(NULL, NULL, NULL, g_free),
                              .strings = g_string_chunk_new(4096)};
    g_autoptr(GHashTable) types = g_hash_table_new(g_str_hash, g_str_equal);
    g_autoptr(GHashTable) locations = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, g_free);
    struct token_scan scan = {.tr = {.out = form, .type_aliases = types},
                              .location_aliases = locations};
    struct tokens *tokens = &scan.tr.tokens;
    bool ok = tokens_split(tokens, text, length) && take_all(&scan);
    form->error = g_steal_pointer(&tokens->error);
    form->error_offset = tokens->error_offset;
    tokens_clear(tokens);
    return ok;
}

struct loc_origin generic_form_origin(const struct generic_form *form, uint32_t source)
{
    const struct loc_origin *origin = g_hash_table_lookup(form->origins, GUINT_TO_POINTER(source));
    return origin ? *origin : (struct loc_origin){0};
}

void generic_form_clear(struct generic_form *form)
{
    g_string_free(form->text, true);
    g_array_unref(form->anchors);
    g_hash_table_unref(form->origins);
    g_string_chunk_free(form->strings);
    g_free(form->error);
}
