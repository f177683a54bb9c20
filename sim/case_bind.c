/* Matches a case's arguments with the kernel's. */
#include "sim/case.h"

#include <math.h>
#include <string.h>

static const size_t max_buffer_bytes = (size_t)2 << 30;

/* Gives the two's complement bits, and whether the number is below zero. */
static bool read_integer(json_t *value, uint64_t *bits, bool *is_negative)
{
    const char *text = json_string_value(value);
    double real = json_real_value(value);
    gint64 number = json_is_integer(value) ? json_integer_value(value) : json_is_true(value);
    if (text && g_ascii_string_to_unsigned(text, 10, 0, UINT64_MAX, bits, NULL))
        return true;
    if (json_is_real(value) && fabs(real) <= 0x1p53 && real == floor(real))
        number = (gint64)real;
    else if (text ? !g_ascii_string_to_signed(text, 10, INT64_MIN, 0, &number, NULL)
                  : !json_is_integer(value) && !json_is_boolean(value))
        return false;
    *bits = (uint64_t)number;
    *is_negative = number < 0;
    return true;
}

/* TTIR integers have no sign, so either reading of the bits will do. */
static bool integer_bits(json_t *value, const struct element *element, uint64_t *bits)
{
    bool is_negative = false;
    if (!read_integer(value, bits, &is_negative))
        return false;
    uint64_t largest = *element->kinds == 'b' ? 1 : UINT64_MAX >> (64 - 8 * element->bytes);
    bool fits = is_negative ? ~*bits <= largest / 2 : *bits <= largest;
    *bits &= largest;
    return fits;
}

static bool float_bits(json_t *value, const struct element *element, uint64_t *bits)
{
    const char *text = json_string_value(value);
    char *end = NULL;
    double number = text ? g_ascii_strtod(text, &end) : json_number_value(value);
    bool is_number = text ? end > text && !*end : json_is_number(value);
    return is_number && element_from_double(element, number, bits);
}

static bool bind_scalar(struct case_argument *argument, GError **error)
{
    const struct element *element = argument->parameter.element;
    if (!argument->value)
        return sim_fail(
            error, argument->place,
            "argument '%s' is a scalar of type %s in the kernel, so it needs a \"value\"",
            argument->name, element->name);
    if ((element_is_float(element) ? float_bits : integer_bits)(argument->value, element,
                                                                &argument->bits))
        return true;
    g_autofree char *text = json_dumps(argument->value, JSON_ENCODE_ANY | JSON_REAL_PRECISION(15));
    return sim_fail(error, argument->place, "argument '%s' has type %s, which cannot hold %.60s",
                    argument->name, element->name, text);
}

static bool load_array(const struct case_argument *argument, const char *path, struct array *array,
                       GError **error)
{
    g_autoptr(GBytes) file = case_file(path, error);
    if (!file || !npy_parse(file, path, array, error))
        return false;
    const struct element *element = argument->parameter.element;
    if (array->item_bytes == element->bytes && strchr(element->kinds, array->kind))
        return true;
    g_autofree char *found = dtype_name(array->kind, array->item_bytes);
    g_autofree char *wanted = dtype_name(*element->kinds, element->bytes);
    return sim_fail(error, argument->place,
                    "argument '%s' points to %s, so %s must have type %s, not %s", argument->name,
                    element->name, path, wanted, found);
}

static bool load_initial(struct case_argument *argument, GError **error)
{
    const struct element *element = argument->parameter.element;
    if (argument->data_path &&
        !load_array(argument, argument->data_path, &argument->initial, error))
        return false;
    size_t length = argument->data_path ? array_length(&argument->initial) : (size_t)argument->size;
    size_t bytes = length * element->bytes;
    if (bytes > max_buffer_bytes)
        return sim_fail(error, argument->place,
                        "argument '%s' has %zu bytes; the limit for a buffer is %zu GiB",
                        argument->name, bytes, max_buffer_bytes >> 30);
    if (!argument->data_path)
        argument->initial = (struct array){*element->kinds,
                                           element->bytes,
                                           1,
                                           {length},
                                           g_bytes_new_take(g_malloc0(bytes), bytes)};
    return true;
}

static bool load_expected(struct case_argument *argument, GError **error)
{
    if (!load_array(argument, argument->expect_path, &argument->expected, error))
        return false;
    size_t length = array_length(&argument->initial);
    return array_length(&argument->expected) == length ||
           sim_fail(error, argument->place, "argument '%s' has a length of %zu, but %s has %zu",
                    argument->name, length, argument->expect_path,
                    array_length(&argument->expected));
}

static bool bind_pointer(struct test_case *test, struct case_argument *argument, bool with_answers,
                         GError **error)
{
    const struct element *element = argument->parameter.element;
    if (argument->value)
        return sim_fail(error, argument->place,
                        "argument '%s' is a pointer to %s in the kernel, so it needs \"data\", "
                        "\"size\" or \"alias\"",
                        argument->name, element->name);
    if (!argument->alias && !load_initial(argument, error))
        return false;
    if (with_answers && argument->expect_path && !load_expected(argument, error))
        return false;
    size_t length =
        g_bytes_get_size(test->arguments[argument->owner].initial.data) / element->bytes;
    return (size_t)argument->offset <= length ||
           sim_fail(error, argument->place,
                    "argument '%s' has an offset of %" G_GINT64_FORMAT
                    ", past its buffer's length of %zu",
                    argument->name, argument->offset, length);
}

bool case_bind(struct test_case *test, const struct parameter *parameters, int count,
               bool with_answers, GError **error)
{
    if (count != test->argument_count)
        return sim_fail(error, test->arguments_place,
                        "the kernel takes %d argument%s, but the case gives %d", count,
                        count == 1 ? "" : "s", test->argument_count);
    for (int i = 0; i < count; i++) {
        struct case_argument *argument = &test->arguments[i];
        argument->parameter = parameters[i];
        if (parameters[i].is_pointer ? !bind_pointer(test, argument, with_answers, error)
                                     : !bind_scalar(argument, error))
            return false;
    }
    return true;
}
