#include "toolchain/verdicts.h"

#include "toolchain/estimates.h"

#include <stdbool.h>

json_t *json_text(const char *text)
{
    g_autofree char *valid = g_utf8_make_valid(text, -1);
    return json_string(valid);
}

static const char *text_of(const json_t *verdict, const char *key)
{
    return json_string_value(json_object_get(verdict, key));
}

static bool has_status(const json_t *verdict, const char *status)
{
    return g_str_equal(text_of(verdict, "status"), status);
}

size_t count_verdicts(const json_t *verdicts, const char *status)
{
    size_t count = 0;
    for (size_t i = 0; i < json_array_size(verdicts); i++)
        count += has_status(json_array_get(verdicts, i), status);
    return count;
}

/* Control characters would steer a terminal, and XML cannot hold them even escaped. */
static char *printable(const char *text, const char *newline)
{
    GString *result = g_string_new(NULL);
    for (; *text; text = g_utf8_next_char(text)) {
        gunichar character = g_utf8_get_char(text);
        if (character == '\n')
            g_string_append(result, newline);
        else if (g_unichar_iscntrl(character) || character == 0xfffe || character == 0xffff)
            g_string_append_printf(result, "\\u%04x", character);
        else
            g_string_append_unichar(result, character);
    }
    return g_string_free(result, false);
}

static void print_estimate_of(FILE *out, const json_t *verdict, const char *before,
                              const char *cycles_key, const char *ns_key)
{
    const json_t *cycles = json_object_get(verdict, cycles_key);
    if (!cycles)
        return;
    fputs(before, out);
    print_estimate(out, json_integer_value(cycles),
                   json_integer_value(json_object_get(verdict, ns_key)));
}

void print_verdict(FILE *out, const json_t *verdict)
{
    g_autofree char *name = printable(text_of(verdict, "name"), "\\n");
    const json_t *packets = json_object_get(verdict, "packets");
    fprintf(out, "%s %s", has_status(verdict, "passed") ? "ok  " : "FAIL", name);
    if (packets)
        fprintf(out, "  %" JSON_INTEGER_FORMAT " packets", json_integer_value(packets));
    print_estimate_of(out, verdict, ", ", "estimated_cycles", "estimated_ns");
    print_estimate_of(out, verdict, "; cold, ", "estimated_cold_cycles", "estimated_cold_ns");
    if (json_is_false(json_object_get(verdict, "compared")))
        fputs("  (nothing to compare)", out);
    if (has_status(verdict, "failed")) {
        g_autofree char *message = printable(text_of(verdict, "message"), "\n     ");
        fprintf(out, "\n     %s", message);
    }
    fputc('\n', out);
    print_dropped_prefetches(
        out, json_integer_value(json_object_get(verdict, "prefetches_dropped")), "     ");
    fflush(out);
}

static void G_GNUC_PRINTF(2, 3) append_markup(GString *xml, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *markup = g_markup_vprintf_escaped(format, arguments);
    va_end(arguments);
    g_string_append(xml, markup);
}

static void append_test_case(GString *xml, const json_t *verdict, double seconds)
{
    g_autofree char *name = printable(text_of(verdict, "name"), "\\n");
    append_markup(xml, "    <testcase classname=\"trihex\" name=\"%s\" time=\"%.3f\">\n", name,
                  seconds);
    const json_t *packets = json_object_get(verdict, "packets");
    if (packets)
        append_markup(xml,
                      "      <properties><property name=\"packets\" value=\"%" JSON_INTEGER_FORMAT
                      "\"/></properties>\n",
                      json_integer_value(packets));
    if (!has_status(verdict, "passed")) {
        const char *tag = has_status(verdict, "failed") ? "failure" : "error";
        g_autofree char *message = printable(text_of(verdict, "message"), "\n");
        g_autofree char *first_line = g_strndup(message, strcspn(message, "\n"));
        append_markup(xml, "      <%s message=\"%s\">%s</%s>\n", tag, first_line, message, tag);
    }
    g_string_append(xml, "    </testcase>\n");
}

GBytes *junit_report(const json_t *verdicts, const GArray *seconds)
{
    GString *xml = g_string_new("<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<testsuites>\n");
    append_markup(xml,
                  "  <testsuite name=\"trihex\" tests=\"%zu\" failures=\"%zu\" errors=\"%zu\">\n",
                  json_array_size(verdicts), count_verdicts(verdicts, "failed"),
                  count_verdicts(verdicts, "error"));
    for (size_t i = 0; i < json_array_size(verdicts); i++)
        append_test_case(xml, json_array_get(verdicts, i), g_array_index(seconds, double, i));
    g_string_append(xml, "  </testsuite>\n</testsuites>\n");
    return g_string_free_to_bytes(xml);
}
