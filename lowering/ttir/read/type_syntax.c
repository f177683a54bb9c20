/* The spellings of Triton's types. */
#include "lowering/ttir/read/speller.h"

#include <string.h>

enum { MAX_TYPE_NESTING = 8 };

static bool read_nested(struct speller *speller, struct type_text *type, int depth);

const char *type_spelling(struct speller *speller, struct type_text type)
{
    if (!*type.dimensions)
        return type.element;
    return speller_format(speller, "tensor<%s%s>", type.dimensions, type.element);
}

/* Reads `4x8xELEMENT`, in which the dimensions and a plain element are one word. */
static bool read_shaped(struct speller *speller, struct type_text *type, int depth)
{
    const char *word =
        speller->next->kind == TOKEN_WORD ? speller_text(speller, speller->next) : "";
    const char *element = word + strspn(word, "0123456789x");
    if (!g_ascii_isdigit(word[0]) || element[-1] != 'x')
        return speller_expected(speller, "a tensor's constant dimensions");
    speller->next++;
    if (*element)
        *type = (struct type_text){.element = element};
    else if (speller->next->kind != TOKEN_TYPE)
        return speller_expected(speller, "a tensor's element type");
    else if (!read_nested(speller, type, depth + 1))
        return false;
    type->dimensions = speller_format(speller, "%.*s", (int)(element - word), word);
    if (speller_take(speller, ","))
        return fail_on_gpu_ir(speller, speller->next);
    return true;
}

static bool read_pointer(struct speller *speller, const char *name, struct type_text *type,
                         int depth)
{
    struct type_text pointee;
    if (!speller_expect(speller, "<"))
        return false;
    bool is_bare_shape = speller->next->kind == TOKEN_WORD &&
                         g_ascii_isdigit(speller->tokens.text[speller->next->offset]);
    if (!(is_bare_shape ? read_shaped : read_nested)(speller, &pointee, depth + 1))
        return false;
    if (speller_take(speller, ",") && speller->next->kind != TOKEN_END &&
        speller->next->kind != TOKEN_MARK)
        speller->next++; /* the address space; a DSP has one */

    /* In memory, Triton's pointers are 64-bit integers. */
    const char *stored = pointee.pointee ? "i64" : type_spelling(speller, pointee);
    *type = (struct type_text){"", speller_format(speller, "%s<%s>", name, stored),
                               pointee.dimensions, pointee.element};
    return speller_expect(speller, ">");
}

static bool read_alias(struct speller *speller, struct type_text *type, int depth)
{
    const struct token *alias = speller->next;
    const char *name = speller_text(speller, alias);
    speller->next = g_hash_table_lookup(speller->type_aliases, name);
    bool ok = speller->next
                  ? read_nested(speller, type, depth + 1)
                  : tokens_fail(&speller->tokens, alias->offset, "unknown type '%s'", name);
    speller->next = alias + 1;
    return ok;
}

static bool read_nested(struct speller *speller, struct type_text *type, int depth)
{
    if (depth > MAX_TYPE_NESTING)
        return tokens_fail(&speller->tokens, speller->next->offset,
                           "types nest deeper than the limit of %d", MAX_TYPE_NESTING);
    if (speller_take(speller, "!tt.ptr") || speller_sees(speller, "<"))
        return read_pointer(speller, "!tt.ptr", type, depth);
    if (speller_take(speller, "!tt.tensordesc"))
        return read_pointer(speller, "!tt.tensordesc", type, depth);
    if (speller_take(speller, "tensor"))
        return speller_expect(speller, "<") && read_shaped(speller, type, depth) &&
               speller_expect(speller, ">");
    if (speller->next->kind == TOKEN_TYPE)
        return read_alias(speller, type, depth);
    if (speller->next->kind != TOKEN_WORD)
        return speller_expected(speller, "a type");
    *type = (struct type_text){.dimensions = "", .element = speller_text(speller, speller->next++)};
    return true;
}

bool read_type(struct speller *speller, struct type_text *type)
{
    return read_nested(speller, type, 0);
}
