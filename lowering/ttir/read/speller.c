#include "lowering/ttir/read/speller.h"

#include <string.h>

bool speller_sees(const struct speller *speller, const char *text)
{
    return token_is(&speller->tokens, speller->next, text);
}

bool speller_take(struct speller *speller, const char *text)
{
    if (!speller_sees(speller, text))
        return false;
    speller->next++;
    return true;
}

bool speller_expected(struct speller *speller, const char *what)
{
    const struct token *token = speller->next;
    if (token->kind == TOKEN_END)
        return tokens_fail(&speller->tokens, token->offset, "expected %s at the end of the file",
                           what);
    /* What is missing at the end of a line is that line's fault. */
    uint32_t offset = token->starts_line ? token[-1].offset + token[-1].length : token->offset;
    return tokens_fail(&speller->tokens, offset, "expected %s before '%.*s'", what,
                       (int)MIN(token->length, 40), speller->tokens.text + token->offset);
}

bool speller_expect(struct speller *speller, const char *text)
{
    return speller_take(speller, text) ||
           speller_expected(speller, speller_format(speller, "'%s'", text));
}

const char *speller_format(struct speller *speller, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    return g_string_chunk_insert_const(speller->out->strings, text);
}

const char *speller_text(struct speller *speller, const struct token *token)
{
    g_autofree char *text = token_text(&speller->tokens, token);
    return g_string_chunk_insert_const(speller->out->strings, text);
}

static void add_anchor(struct respelling *out, uint32_t source, bool is_copy)
{
    struct anchor anchor = {(uint32_t)out->text->len, source, is_copy};
    if (is_copy && out->anchors->len > 0) {
        struct anchor last = g_array_index(out->anchors, struct anchor, out->anchors->len - 1);
        if (last.is_copy && last.source - last.offset == source - anchor.offset)
            return;
    }
    g_array_append_val(out->anchors, anchor);
}

void emit_token(struct speller *speller, const struct token *token)
{
    if (token->follows_space)
        g_string_append_c(speller->out->text, ' ');
    add_anchor(speller->out, token->offset, true);
    g_string_append_len(speller->out->text, speller->tokens.text + token->offset, token->length);
}

void emit_text(struct speller *speller, const struct token *source, const char *text)
{
    if (source->follows_space)
        g_string_append_c(speller->out->text, ' ');
    add_anchor(speller->out, source->offset, false);
    g_string_append(speller->out->text, text);
}

uint32_t respelling_source(const struct respelling *respelling, uint32_t offset)
{
    const struct anchor *anchors = (const struct anchor *)respelling->anchors->data;
    if (respelling->anchors->len == 0)
        return 0;
    guint low = 0;
    for (guint high = respelling->anchors->len; high - low > 1;) {
        guint middle = low + (high - low) / 2;
        if (anchors[middle].offset <= offset)
            low = middle;
        else
            high = middle;
    }
    struct anchor anchor = anchors[low];
    return anchor.source + (anchor.is_copy && offset > anchor.offset ? offset - anchor.offset : 0);
}

bool fail_on_gpu_ir(struct speller *speller, const struct token *token)
{
    return tokens_fail(&speller->tokens, token->offset,
                       "'%s' belongs to TritonGPU IR (ttg), which is laid out for a GPU; compile "
                       "the .ttir file beside this .ttgir",
                       speller_text(speller, token));
}
