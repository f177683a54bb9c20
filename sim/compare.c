#include "sim/compare.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

struct differences {
    size_t count, first, worst;
    double worst_excess;
};

/* How far outside the tolerance a result is; zero or less if it passes. */
static double excess(const struct case_argument *argument, uint64_t got_bits, uint64_t want_bits)
{
    const struct element *element = argument->parameter.element;
    if (!element_is_float(element))
        return fmax(1, fabs((double)element_signed(element, got_bits) -
                            (double)element_signed(element, want_bits)));
    double got = element_to_double(element, got_bits);
    double want = element_to_double(element, want_bits);
    if (!argument->expected.data)
        return isfinite(got - want) ? 1 + fabs(got - want) : INFINITY;
    if (!isfinite(got) || !isfinite(want))
        return got == want || (isnan(got) && isnan(want)) ? 0 : INFINITY;
    return fabs(got - want) - (argument->atol + argument->rtol * fabs(want));
}

static uint64_t bits_at(const struct element *element, GBytes *buffer, size_t index)
{
    const char *data = g_bytes_get_data(buffer, NULL);
    return element_bits(element, data + index * element->bytes);
}

static struct differences find_differences(const struct case_argument *argument, GBytes *got,
                                           const struct array *want)
{
    const struct element *element = argument->parameter.element;
    struct differences found = {0};
    for (size_t i = 0, length = array_length(want); i < length; i++) {
        uint64_t got_bits = bits_at(element, got, i);
        uint64_t want_bits = bits_at(element, want->data, i);
        double over = got_bits == want_bits ? 0 : excess(argument, got_bits, want_bits);
        if (over <= 0)
            continue;
        if (found.count++ == 0)
            found.first = i;
        if (over > found.worst_excess) {
            found.worst = i;
            found.worst_excess = over;
        }
    }
    return found;
}

static void append_value(GString *text, const struct element *element, char kind, uint64_t bits)
{
    if (element_is_float(element))
        g_string_append_printf(text, "%.*g", element->bytes == 8 ? 17 : 9,
                               element_to_double(element, bits));
    else if (kind == 'i')
        g_string_append_printf(text, "%" PRId64, element_signed(element, bits));
    else
        g_string_append_printf(text, "%" PRIu64, bits);
}

static void compare_buffer(const struct case_argument *argument, GBytes *got, GString *failures)
{
    const struct element *element = argument->parameter.element;
    bool has_answer = argument->expected.data != NULL;
    const struct array *want = has_answer ? &argument->expected : &argument->initial;
    if (g_bytes_equal(got, want->data))
        return;
    struct differences found = find_differences(argument, got, want);
    if (found.count == 0)
        return;
    g_string_append_printf(failures, "'%s'%s: %zu of %zu elements differ, the first at [%zu]; ",
                           argument->name, has_answer ? "" : " must not change", found.count,
                           array_length(want), found.first);
    g_string_append_printf(failures, "worst at [%zu]: got ", found.worst);
    append_value(failures, element, want->kind, bits_at(element, got, found.worst));
    g_string_append(failures, ", expected ");
    append_value(failures, element, want->kind, bits_at(element, want->data, found.worst));
    if (has_answer && element_is_float(element))
        g_string_append_printf(failures, " (rtol %g, atol %g)", argument->rtol, argument->atol);
    g_string_append_c(failures, '\n');
}

static void compare_assert(const struct test_case *test, const char *message, GString *failures)
{
    if (message && test->fails && strstr(message, test->fails))
        return;
    if (test->fails)
        g_string_append_printf(failures, "expected to stop at an assert with \"%s\", but ",
                               test->fails);
    if (message)
        g_string_append_printf(failures, "an assert failed: %s\n", message);
    else if (test->fails)
        g_string_append(failures, "ran to the end\n");
}

void compare_outcome(const struct test_case *test, const struct outcome *outcome, GString *failures)
{
    compare_assert(test, outcome->failed_assert, failures);
    bool ended_as_expected = !outcome->failed_assert == !test->fails;
    for (int i = 0; i < test->argument_count; i++)
        if (ended_as_expected && test->has_expectations && case_owns_buffer(test, i))
            compare_buffer(&test->arguments[i], outcome->buffers->pdata[i], failures);
    const struct counts *counts = outcome->counts;
    if (counts && test->max_packets >= 0 &&
        counts->total.tally.packets > (uint64_t)test->max_packets)
        g_string_append_printf(failures, "took %" PRIu64 " packets; max_packets is %" PRId64 "\n",
                               counts->total.tally.packets, test->max_packets);
}
