/* The spellings of Triton's types. */
#include "lowering/ttir/read/translator.h"

#include <string.h>

enum { MAX_TYPE_NESTING = 8 };

static bool read_nested(struct translator *tr, struct type_text *type, int depth);

const char *triton_type_text(struct translator *tr, struct type_text type)
{
    if (!*type.dimensions)
        return type.element;
    return intern_format(tr, "tensor<%s%s>", type.dimensions, type.element);
}

/* Reads `4x8xELEMENT`, in which the dimensions and a plain element are one word. */
static bool read_shaped(struct translator *tr, struct type_text *type, int depth)
{
    const char *word = tr->next->kind == TOKEN_WORD ? intern_token(tr, tr->next) : "";
    const char *element = word + strspn(word, "0123456789x");
    if (!g_ascii_isdigit(word[0]) || element[-1] != 'x')
        return fail_expecting(tr, "a tensor's constant dimensions");
    tr->next++;
    if (*element)
        *type = (struct type_text){.element = element};
    else if (tr->next->kind != TOKEN_TYPE)
        return fail_expecting(tr, "a tensor's element type");
    else if (!read_nested(tr, type, depth + 1))
        return false;
    type->dimensions = intern_format(tr, "%.*s", (int)(element - word), word);
    if (accept_token(tr, ","))
        return fail_on_gpu_ir(tr, tr->next);
    return true;
}

static bool read_pointer(struct translator *tr, const char *name, struct type_text *type, int depth)
{
    struct type_text pointee;
    if (!expect_token(tr, "<"))
        return false;
    bool is_bare_shape =
        tr->next->kind == TOKEN_WORD && g_ascii_isdigit(tr->tokens.text[tr->next->offset]);
    if (!(is_bare_shape ? read_shaped : read_nested)(tr, &pointee, depth + 1))
        return false;
    if (accept_token(tr, ",") && tr->next->kind != TOKEN_END && tr->next->kind != TOKEN_MARK)
        tr->next++; /* the address space; a DSP has one */

    /* In memory, Triton's pointers are 64-bit integers. */
    const char *stored = pointee.pointee ? "i64" : triton_type_text(tr, pointee);
    *type = (struct type_text){"", intern_format(tr, "%s<%s>", name, stored), pointee.dimensions,
                               pointee.element};
    return expect_token(tr, ">");
}

static bool read_alias(struct translator *tr, struct type_text *type, int depth)
{
    const struct token *alias = tr->next;
    const char *name = intern_token(tr, alias);
    tr->next = g_hash_table_lookup(tr->type_aliases, name);
    bool ok = tr->next ? read_nested(tr, type, depth + 1)
                       : tokens_fail(&tr->tokens, alias->offset, "unknown type '%s'", name);
    tr->next = alias + 1;
    return ok;
}

static bool read_nested(struct translator *tr, struct type_text *type, int depth)
{
    if (depth > MAX_TYPE_NESTING)
        return tokens_fail(&tr->tokens, tr->next->offset, "types nest deeper than the limit of %d",
                           MAX_TYPE_NESTING);
    if (accept_token(tr, "!tt.ptr") || next_token_is(tr, "<"))
        return read_pointer(tr, "!tt.ptr", type, depth);
    if (accept_token(tr, "!tt.tensordesc"))
        return read_pointer(tr, "!tt.tensordesc", type, depth);
    if (accept_token(tr, "tensor"))
        return expect_token(tr, "<") && read_shaped(tr, type, depth) && expect_token(tr, ">");
    if (tr->next->kind == TOKEN_TYPE)
        return read_alias(tr, type, depth);
    if (tr->next->kind != TOKEN_WORD)
        return fail_expecting(tr, "a type");
    *type = (struct type_text){.dimensions = "", .element = intern_token(tr, tr->next++)};
    return true;
}

bool read_triton_type(struct translator *tr, struct type_text *type)
{
    return read_nested(tr, type, 0);
}
