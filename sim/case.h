/* A case: one launch of a kernel, with its inputs and right answers. docs/cases.md has the format.
 *
 * case_read checks what it can without the kernel. case_bind then gives each argument its type,
 * and loads the buffers. */
#ifndef TRIHEX_SIM_CASE_H
#define TRIHEX_SIM_CASE_H

#include "sim/element.h"
#include "sim/npy.h"

#include <jansson.h>

/* What the kernel says of an argument. */
struct parameter {
    const struct element *element; /* of the scalar, or of what the pointer points to */
    bool is_pointer, is_written;
    int64_t divisibility;
    int offset; /* in the argument struct */
};

struct case_argument {
    const char *name;
    const char *place; /* "file:line:column" */

    /* Just one of these four is given. */
    json_t *value;
    const char *data_path;
    int64_t size; /* negative if not given */
    const char *alias;

    int owner; /* the argument whose buffer this one points into: itself, unless it is an alias */
    int64_t offset;
    const char *expect_path;
    double rtol, atol;

    /* Set by case_bind. Only an owner has arrays, and `expected.data` may be null. */
    struct parameter parameter;
    uint64_t bits; /* of a scalar */
    struct array initial, expected;
};

struct test_case {
    const char *path; /* of the JSON file */
    const char *kernel_path, *entry;
    uint32_t grid[3];
    int64_t max_packets; /* negative if not given */
    const char *fails;
    bool has_expectations;
    struct case_argument *arguments;
    int argument_count;
    const char *arguments_place;
    GString *warnings; /* "place: warning: ..." lines */

    json_t *json;
    GStringChunk *strings;
};

/* `path` is a case's folder or its JSON file. */
struct test_case *case_read(const char *path, GError **error);
/* The same, from the text of the file at `path`. Opens no file. */
struct test_case *case_parse(const char *text, size_t size, const char *path, GError **error);

/* Reads the `expect` files only if `with_answers`. */
bool case_bind(struct test_case *test, const struct parameter *parameters, int count,
               bool with_answers, GError **error);

/* Whether the argument has a buffer of its own. */
bool case_owns_buffer(const struct test_case *test, int argument);

void case_free(struct test_case *test);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(json_t, json_decref)

/* Appends to `found` the folder of each case under `path`, in order of name, or `path` itself if it
 * is a file. Finding none is an error. */
bool find_cases(const char *path, GPtrArray *found, GError **error);

/* Appends the files under `folder` whose names are wanted, in order, but none that is hidden. */
bool find_files(const char *folder, bool (*wants)(const char *name), GPtrArray *found,
                GError **error);

/* Maps a regular file. */
GBytes *case_file(const char *path, GError **error);

#endif
