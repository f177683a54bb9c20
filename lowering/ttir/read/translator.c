/* Consumes tokens and emits text, keeping a map from the output back to the input. */
#include "lowering/ttir/read/translator.h"

#include <string.h>

bool next_token_is(const struct translator *tr, const char *text)
{
    return token_is(&tr->tokens, tr->next, text);
}

bool accept_token(struct translator *tr, const char *text)
{
    if (!next_token_is(tr, text))
        return false;
    tr->next++;
    return true;
}

bool fail_expecting(struct translator *tr, const char *what)
{
    const struct token *token = tr->next;
    if (token->kind == TOKEN_END)
        return tokens_fail(&tr->tokens, token->offset, "expected %s at the end of the file", what);
    /* What is missing at the end of a line is that line's fault. */
    uint32_t offset = token->starts_line ? token[-1].offset + token[-1].length : token->offset;
    return tokens_fail(&tr->tokens, offset, "expected %s before '%.*s'", what,
                       (int)MIN(token->length, 40), tr->tokens.text + token->offset);
}

bool expect_token(struct translator *tr, const char *text)
{
    return accept_token(tr, text) || fail_expecting(tr, intern_format(tr, "'%s'", text));
}

const char *intern_format(struct translator *tr, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    return g_string_chunk_insert_const(tr->out->strings, text);
}

const char *intern_token(struct translator *tr, const struct token *token)
{
    g_autofree char *text = token_text(&tr->tokens, token);
    return g_string_chunk_insert_const(tr->out->strings, text);
}

static void add_anchor(struct generic_form *out, uint32_t source, bool is_copy)
{
    struct source_anchor anchor = {(uint32_t)out->text->len, source, is_copy};
    if (is_copy && out->anchors->len > 0) {
        struct source_anchor last =
            g_array_index(out->anchors, struct source_anchor, out->anchors->len - 1);
        if (last.is_copy && last.source - last.offset == source - anchor.offset)
            return;
    }
    g_array_append_val(out->anchors, anchor);
}

void emit_token(struct translator *tr, const struct token *token)
{
    if (token->follows_space)
        g_string_append_c(tr->out->text, ' ');
    add_anchor(tr->out, token->offset, true);
    g_string_append_len(tr->out->text, tr->tokens.text + token->offset, token->length);
}

void emit_replacement(struct translator *tr, const struct token *source, const char *text)
{
    if (source->follows_space)
        g_string_append_c(tr->out->text, ' ');
    add_anchor(tr->out, source->offset, false);
    g_string_append(tr->out->text, text);
}

uint32_t generic_form_source(const struct generic_form *form, uint32_t offset)
{
    const struct source_anchor *anchors = (const struct source_anchor *)form->anchors->data;
    if (form->anchors->len == 0)
        return 0;
    guint low = 0;
    for (guint high = form->anchors->len; high - low > 1;) {
        guint middle = low + (high - low) / 2;
        if (anchors[middle].offset <= offset)
            low = middle;
        else
            high = middle;
    }
    struct source_anchor anchor = anchors[low];
    return anchor.source + (anchor.is_copy && offset > anchor.offset ? offset - anchor.offset : 0);
}

bool fail_on_gpu_ir(struct translator *tr, const struct token *token)
{
    return tokens_fail(&tr->tokens, token->offset,
                       "'%s' belongs to TritonGPU IR (ttg), which is laid out for a GPU; compile "
                       "the .ttir file beside this .ttgir",
                       intern_token(tr, token));
}
