/* Reads case.json. */
#include "sim/case.h"

#include <string.h>

#define BYTE_ORDER_MARK "\xef\xbb\xbf"

enum { MAX_NAME_BYTES = 250 }; /* so that NAME.npy can be a file's name */

struct parser {
    struct test_case *test;
    GHashTable *key_places;     /* of the top-level keys */
    GPtrArray *argument_places; /* of the objects in "args" */
    GHashTable *argument_of_name;
    GError **error;
};

static const char *keep(struct test_case *test, char *text)
{
    g_autofree char *owned = text;
    return g_string_chunk_insert(test->strings, owned);
}

static const char *string_end(const char *quote)
{
    while (*++quote != '"')
        quote += *quote == '\\';
    return quote;
}

/* jansson keeps no positions, so find them in the text, which it has accepted. */
static void find_places(struct parser *parser, const char *text, size_t size)
{
    int depth = 0, line = 1;
    bool wants_key = true, in_arguments = false;
    for (const char *at = text, *line_start = text; at < text + size; at++) {
        bool is_key = *at == '"' && depth == 1 && wants_key;
        bool is_argument = *at == '{' && depth == 2 && in_arguments;
        const char *place = NULL;
        if (is_key || is_argument)
            place = keep(parser->test, g_strdup_printf("%s:%d:%td", parser->test->path, line,
                                                       at - line_start + 1));
        if (is_argument)
            g_ptr_array_add(parser->argument_places, (char *)place);
        if (is_key) {
            char *key = g_strndup(at + 1, string_end(at) - at - 1);
            in_arguments = g_str_equal(key, "args");
            g_hash_table_insert(parser->key_places, key, (char *)place);
        }
        if (*at == '\n') {
            line++;
            line_start = at + 1;
        }
        if (depth == 1 && (*at == ',' || *at == ':'))
            wants_key = *at == ',';
        depth += (*at == '{' || *at == '[') - (*at == '}' || *at == ']');
        if (*at == '"')
            at = string_end(at);
    }
}

static const char *key_place(const struct parser *parser, const char *key)
{
    const char *place = g_hash_table_lookup(parser->key_places, key);
    return place ? place : parser->test->path;
}

/* A null stands for a key left out. */
static json_t *field(json_t *object, const char *key)
{
    json_t *value = json_object_get(object, key);
    return json_is_null(value) ? NULL : value;
}

static bool read_string(struct parser *parser, json_t *object, const char *key, const char *place,
                        const char **text)
{
    json_t *value = field(object, key);
    *text = json_string_value(value);
    return !value || *text || sim_fail(parser->error, place, "\"%s\" must be a string", key);
}

static bool read_path(struct parser *parser, json_t *object, const char *key, const char *place,
                      const char **path)
{
    if (!read_string(parser, object, key, place, path))
        return false;
    g_autofree char *folder = g_path_get_dirname(parser->test->path);
    if (*path && !g_path_is_absolute(*path))
        *path = keep(parser->test, g_build_filename(folder, *path, NULL));
    return true;
}

/* Scripts that write cases often leave 1000.0 for 1000. */
static bool is_count(json_t *value, double limit)
{
    double number = json_number_value(value);
    return json_is_number(value) && number >= 0 && number <= limit &&
           number == (double)(int64_t)number;
}

static bool read_count(struct parser *parser, json_t *object, const char *key, const char *place,
                       int64_t *count)
{
    json_t *value = field(object, key);
    if (value && !is_count(value, 0x1p53))
        return sim_fail(parser->error, place, "\"%s\" must be a whole number from 0 to 2^53", key);
    if (value)
        *count = (int64_t)json_number_value(value);
    return true;
}

static bool read_tolerance(struct parser *parser, json_t *object, const char *key,
                           const char *place, double *tolerance)
{
    json_t *value = field(object, key);
    *tolerance = json_number_value(value);
    return !value || (json_is_number(value) && *tolerance >= 0) ||
           sim_fail(parser->error, place, "\"%s\" must be a number, zero or more", key);
}

static bool read_grid(struct parser *parser)
{
    json_t *grid = field(parser->test->json, "grid");
    size_t rank = json_array_size(grid);
    bool ok = rank >= 1 && rank <= 3;
    double programs = 1;
    for (size_t axis = 0; ok && axis < 3; axis++) {
        json_t *count = json_array_get(grid, axis);
        ok = !count || is_count(count, INT32_MAX);
        parser->test->grid[axis] = ok && count ? (uint32_t)json_number_value(count) : 1;
        programs *= parser->test->grid[axis];
    }
    if (!ok)
        return sim_fail(parser->error, key_place(parser, "grid"),
                        "\"grid\" must list one to three program counts, each from 0 to 2^31 - 1");
    return programs <= UINT32_MAX ||
           sim_fail(parser->error, key_place(parser, "grid"),
                    "the grid has %.0f programs; the limit is 2^32 - 1", programs);
}

static bool check_argument_keys(struct parser *parser, json_t *object, const char *place)
{
    static const char *const known[] = {"name",   "value",  "data", "size", "alias",
                                        "offset", "expect", "rtol", "atol", NULL};
    for (void *at = json_object_iter(object); at; at = json_object_iter_next(object, at))
        if (!g_strv_contains(known, json_object_iter_key(at)))
            return sim_fail(parser->error, place, "an argument has no key \"%s\"",
                            json_object_iter_key(at));
    return true;
}

static bool read_name(struct parser *parser, json_t *object, int index)
{
    struct case_argument *argument = &parser->test->arguments[index];
    if (!read_string(parser, object, "name", argument->place, &argument->name))
        return false;
    if (!argument->name)
        argument->name = keep(parser->test, g_strdup_printf("arg%d", index));
    if (!*argument->name || strchr(argument->name, '/') || strlen(argument->name) > MAX_NAME_BYTES)
        return sim_fail(parser->error, argument->place,
                        "\"name\" names a file, so it needs 1 to %d bytes and no '/'",
                        MAX_NAME_BYTES);
    return g_hash_table_insert(parser->argument_of_name, (char *)argument->name, argument) ||
           sim_fail(parser->error, argument->place, "two arguments are named '%s'", argument->name);
}

static bool resolve_alias(struct parser *parser, struct case_argument *argument)
{
    const struct case_argument *target =
        g_hash_table_lookup(parser->argument_of_name, argument->alias);
    if (!target || target == argument || target->value)
        return sim_fail(parser->error, argument->place,
                        "argument '%s' is an alias of '%s', which is not an earlier buffer",
                        argument->name, argument->alias);
    argument->owner = target->owner;
    return !argument->expect_path ||
           sim_fail(parser->error, argument->place,
                    "argument '%s' is an alias, so its \"expect\" belongs on '%s'", argument->name,
                    parser->test->arguments[target->owner].name);
}

static bool read_argument(struct parser *parser, json_t *object, int index)
{
    if (!json_is_object(object))
        return sim_fail(parser->error, parser->test->arguments_place,
                        "entry %d of \"args\" must be an object", index + 1);
    const char *place = (unsigned)index < parser->argument_places->len
                            ? parser->argument_places->pdata[index]
                            : parser->test->path;
    struct case_argument *argument = &parser->test->arguments[index];
    *argument = (struct case_argument){
        .place = place, .value = field(object, "value"), .size = -1, .owner = index};
    if (!check_argument_keys(parser, object, place) || !read_name(parser, object, index) ||
        !read_path(parser, object, "data", place, &argument->data_path) ||
        !read_count(parser, object, "size", place, &argument->size) ||
        !read_string(parser, object, "alias", place, &argument->alias) ||
        !read_count(parser, object, "offset", place, &argument->offset) ||
        !read_path(parser, object, "expect", place, &argument->expect_path) ||
        !read_tolerance(parser, object, "rtol", place, &argument->rtol) ||
        !read_tolerance(parser, object, "atol", place, &argument->atol))
        return false;
    if (!!argument->value + !!argument->data_path + (argument->size >= 0) + !!argument->alias != 1)
        return sim_fail(
            parser->error, place,
            "argument '%s' needs just one of \"value\", \"data\", \"size\" and \"alias\"",
            argument->name);
    if (argument->value && (argument->expect_path || argument->offset))
        return sim_fail(parser->error, place,
                        "argument '%s' has a \"value\", so it takes no \"expect\" or \"offset\"",
                        argument->name);
    parser->test->has_expectations |= argument->expect_path != NULL;
    return !argument->alias || resolve_alias(parser, argument);
}

static bool read_arguments(struct parser *parser)
{
    struct test_case *test = parser->test;
    json_t *list = field(test->json, "args");
    test->arguments_place = key_place(parser, "args");
    if (!json_is_array(list))
        return sim_fail(parser->error, test->arguments_place,
                        "\"args\" must list the kernel's arguments");
    test->argument_count = (int)json_array_size(list);
    test->arguments = g_new0(struct case_argument, test->argument_count);
    for (int i = 0; i < test->argument_count; i++)
        if (!read_argument(parser, json_array_get(list, i), i))
            return false;
    return true;
}

/* Tools may leave notes of their own at the top level, so these are not errors. */
static void warn_of_unknown_keys(struct parser *parser)
{
    static const char *const known[] = {"kernel", "entry",       "grid",  "origin",
                                        "args",   "max_packets", "fails", NULL};
    json_t *json = parser->test->json;
    for (void *at = json_object_iter(json); at; at = json_object_iter_next(json, at)) {
        const char *key = json_object_iter_key(at);
        if (!g_strv_contains(known, key))
            g_string_append_printf(parser->test->warnings,
                                   "%s: warning: ignoring the unknown key \"%s\"\n",
                                   key_place(parser, key), key);
    }
}

static bool read_fields(struct parser *parser)
{
    struct test_case *test = parser->test;
    json_t *json = test->json;
    if (!json_is_object(json))
        return sim_fail(parser->error, test->path, "a case must be a JSON object");
    warn_of_unknown_keys(parser);
    if (!field(json, "kernel"))
        return sim_fail(parser->error, test->path, "the case has no \"kernel\"");
    return read_path(parser, json, "kernel", key_place(parser, "kernel"), &test->kernel_path) &&
           read_string(parser, json, "entry", key_place(parser, "entry"), &test->entry) &&
           read_string(parser, json, "fails", key_place(parser, "fails"), &test->fails) &&
           read_count(parser, json, "max_packets", key_place(parser, "max_packets"),
                      &test->max_packets) &&
           read_grid(parser) && read_arguments(parser);
}

static const char *syntax_hint(const char *text, size_t size, const json_error_t *problem)
{
    if (memchr(text, 0, size) || json_error_code(problem) == json_error_invalid_utf8)
        return "; save the file as UTF-8";
    if (strstr(problem->text, "'NaN'") || strstr(problem->text, "'Infinity'") ||
        strstr(problem->text, "token near '-'"))
        return "; write \"nan\", \"inf\" or \"-inf\", in quotes";
    if (strstr(problem->text, "too big integer"))
        return "; write it in quotes";
    return "";
}

static json_t *parse_json(const char *text, size_t size, const char *path, GError **error)
{
    json_error_t problem;
    json_t *json = json_loadb(text, size, JSON_REJECT_DUPLICATES, &problem);
    if (!json) {
        g_autofree char *place =
            g_strdup_printf("%s:%d:%d", path, MAX(problem.line, 1), MAX(problem.column, 1));
        sim_fail(error, place, "invalid JSON: %s%s", problem.text,
                 syntax_hint(text, size, &problem));
    }
    return json;
}

struct test_case *case_parse(const char *text, size_t size, const char *path, GError **error)
{
    size_t mark = strlen(BYTE_ORDER_MARK);
    if (size >= mark && memcmp(text, BYTE_ORDER_MARK, mark) == 0) {
        text += mark;
        size -= mark;
    }
    json_t *json = parse_json(size ? text : "", size, path, error);
    if (!json)
        return NULL;
    struct test_case *test = g_new(struct test_case, 1);
    *test = (struct test_case){.max_packets = -1,
                               .warnings = g_string_new(NULL),
                               .json = json,
                               .strings = g_string_chunk_new(1024)};
    test->path = g_string_chunk_insert(test->strings, path);

    g_autoptr(GHashTable) places = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_autoptr(GPtrArray) argument_places = g_ptr_array_new();
    g_autoptr(GHashTable) names = g_hash_table_new(g_str_hash, g_str_equal);
    struct parser parser = {test, places, argument_places, names, error};
    find_places(&parser, text, size);
    if (!read_fields(&parser))
        g_clear_pointer(&test, case_free);
    return test;
}

struct test_case *case_read(const char *path, GError **error)
{
    g_autofree char *file = g_file_test(path, G_FILE_TEST_IS_DIR)
                                ? g_build_filename(path, "case.json", NULL)
                                : g_strdup(path);
    g_autoptr(GBytes) text = case_file(file, error);
    return text ? case_parse(g_bytes_get_data(text, NULL), g_bytes_get_size(text), file, error)
                : NULL;
}

bool case_owns_buffer(const struct test_case *test, int argument)
{
    return !test->arguments[argument].value && test->arguments[argument].owner == argument;
}

void case_free(struct test_case *test)
{
    if (!test)
        return;
    for (int i = 0; i < test->argument_count; i++) {
        g_bytes_unref(test->arguments[i].initial.data);
        g_bytes_unref(test->arguments[i].expected.data);
    }
    g_free(test->arguments);
    g_string_free(test->warnings, true);
    json_decref(test->json);
    g_string_chunk_free(test->strings);
    g_free(test);
}
