#include "toolchain/names.h"

#include <glib.h>
#include <string.h>

static const char reserved[] =
    " alignas alignof and and_eq asm auto bitand bitor bool break case catch char char8_t char16_t"
    " char32_t class co_await co_return co_yield compl complex concept const const_cast consteval"
    " constexpr constinit continue decltype default delete do double dynamic_cast else enum errno"
    " explicit export extern false float for friend goto if inline int linux long mutable namespace"
    " new noexcept noreturn not not_eq nullptr operator or or_eq private protected public register"
    " reinterpret_cast requires restrict return short signed sizeof static static_assert"
    " static_cast stderr stdin stdout struct switch template this thread_local throw true try"
    " typedef typeid typename typeof typeof_unqual union unix unsigned using virtual void volatile"
    " wchar_t while xor xor_eq EOF INFINITY NAN NULL ";

static bool is_word_character(char character)
{
    return g_ascii_isalnum(character) || character == '_';
}

bool is_identifier(const char *text)
{
    g_autofree char *identifier = to_identifier(text);
    return g_str_equal(text, identifier);
}

char *to_identifier(const char *text)
{
    char *identifier = g_strconcat(!*text || g_ascii_isdigit(*text) ? "_" : "", text, NULL);
    for (char *at = identifier; *at; at++)
        if (!is_word_character(*at))
            *at = '_';
    return identifier;
}

char *to_member_name(const char *text)
{
    g_autofree char *name = to_identifier(text);
    g_autofree char *spaced = g_strconcat(" ", name, " ", NULL);
    /* The implementation's names, and those of <stdint.h> and of our own headers. */
    bool is_taken = g_regex_match_simple("^(_[A-Z_]|TRIHEX_|u?int[0-9]+_t$|"
                                         "(U?INT|SIZE|PTRDIFF|WCHAR|WINT|SIG_).*_(MIN|MAX|WIDTH)$)",
                                         name, 0, 0);
    return g_strconcat(is_taken ? "arg_" : "", name, strstr(reserved, spaced) ? "_" : "", NULL);
}

char *to_string_literal(const char *text)
{
    GString *literal = g_string_new("\"");
    for (const char *at = text; *at; at++)
        if (g_ascii_isprint(*at) && !strchr("\"\\?*", *at))
            g_string_append_c(literal, *at);
        else
            g_string_append_printf(literal, "\\%03o", (unsigned char)*at);
    return g_string_free(g_string_append_c(literal, '"'), false);
}
