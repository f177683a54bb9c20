#include "toolchain/board.h"

#include "lowering/target/target.h"
#include "toolchain/files.h"
#include "toolchain/paths.h"

#include <inttypes.h>
#include <jansson.h>
#include <math.h>
#include <string.h>

#define SUFFIX ".json"

enum { FILE_LIMIT = 1 << 20, LARGEST_MEASURE = 100000 };

static const struct number {
    const char *key;
    size_t offset;
    int64_t least, most;
} numbers[] = {
    {"hvx_contexts", offsetof(struct board, hvx_contexts), 0, 8},
    {"threads", offsetof(struct board, threads), 1, 16},
    {"l2_bytes", offsetof(struct board, l2_bytes), 0, UINT32_MAX},
    {"stack_limit", offsetof(struct board, stack_limit), 0, UINT32_MAX},
    {"scratch_limit", offsetof(struct board, scratch_limit), 0, UINT32_MAX},
    {"vtcm_address", offsetof(struct board, vtcm.address), 0, UINT32_MAX},
    {"vtcm_bytes", offsetof(struct board, vtcm.bytes), 0, UINT32_MAX},
    {"ram_address", offsetof(struct board, ram.address), 0, UINT32_MAX},
    {"ram_bytes", offsetof(struct board, ram.bytes), 1, UINT32_MAX},
    {"buffer_address", offsetof(struct board, buffer.address), 0, UINT32_MAX},
    {"buffer_bytes", offsetof(struct board, buffer.bytes), 0, UINT32_MAX},
    {"uart_address", offsetof(struct board, uart_address), 0, UINT32_MAX},
};

/* These may have a fraction. */
static const struct measure {
    const char *key;
    size_t offset;
    double least;
} measures[] = {
    {"clock_mhz", offsetof(struct timing, clock_mhz), 1},
    {"l2_miss_ns", offsetof(struct timing, l2_miss_ns), 0},
    {"l2_fill_ns", offsetof(struct timing, l2_fill_ns), 0},
    {"ddr_latency_ns", offsetof(struct timing, ddr_latency_ns), 0},
    {"ddr_gb_per_s", offsetof(struct timing, ddr_gb_per_s), 0.01},
    {"l2_gb_per_s", offsetof(struct timing, l2_gb_per_s), 0.01},
    {"store_to_load_cycles", offsetof(struct timing, store_to_load_cycles), 0},
    {"vector_to_scalar_cycles", offsetof(struct timing, vector_to_scalar_cycles), 0},
};

static int64_t *number_in(struct board *board, const struct number *number)
{
    return (int64_t *)((char *)board + number->offset);
}

static int compare_names(gconstpointer a, gconstpointer b)
{
    return strcmp(*(char *const *)a, *(char *const *)b);
}

GStrv board_names(void)
{
    g_autofree char *path = tree_path("share/trihex/boards");
    g_autoptr(GDir) folder = g_dir_open(path, 0, NULL);
    GPtrArray *names = g_ptr_array_new();
    for (const char *file; folder && (file = g_dir_read_name(folder));)
        if (g_str_has_suffix(file, SUFFIX))
            g_ptr_array_add(names, g_strndup(file, strlen(file) - strlen(SUFFIX)));
    g_ptr_array_sort(names, compare_names);
    g_ptr_array_add(names, NULL);
    return (GStrv)g_ptr_array_free(names, false);
}

/* 73 for "v73"; 0 for what names no architecture. */
static int arch_number(const char *name)
{
    gint64 arch = 0;
    if (name && g_ascii_tolower(name[0]) == 'v')
        g_ascii_string_to_signed(name + 1, 10, 1, 999, &arch, NULL);
    return (int)arch;
}

static bool check_arch(int arch, const char *place, GError **error)
{
    if (features_of(arch))
        return true;
    return set_error(
        error, STATUS_FAILED, place,
        "the architecture must be \"v66\", \"v68\", \"v69\", \"v73\", \"v75\", \"v79\" or \"v81\"");
}

/* JSON has no hexadecimal, so a number may be a string such as "0xd8400000". */
static bool read_number(struct board *board, const struct number *number, const json_t *value,
                        const char *path, GError **error)
{
    const char *text = json_string_value(value);
    /* Scripts often leave 1000.0 for 1000. */
    double real = json_number_value(value);
    gint64 found = json_is_number(value) && fabs(real) <= UINT32_MAX && real == floor(real)
                       ? (gint64)real
                       : -1;
    if (text && g_ascii_strncasecmp(text, "0x", 2) == 0)
        g_ascii_string_to_signed(text + 2, 16, 0, INT64_MAX, &found, NULL);
    if (!json_is_null(value) && (found < number->least || found > number->most))
        return set_error(error, STATUS_FAILED, path,
                         "\"%s\" must be a whole number from %" PRId64 " to %" PRId64
                         ", such as 4096 or \"0x1000\"",
                         number->key, number->least, number->most);
    *number_in(board, number) = found;
    return true;
}

static bool read_measure(struct timing *timing, const struct measure *measure, const json_t *value,
                         const char *path, GError **error)
{
    if (json_is_null(value))
        return true;
    double found = json_number_value(value);
    if (!json_is_number(value) || found < measure->least || found > LARGEST_MEASURE)
        return set_error(error, STATUS_FAILED, path, "\"%s\" must be a number from %g to %d",
                         measure->key, measure->least, LARGEST_MEASURE);
    *(double *)((char *)timing + measure->offset) = found;
    return true;
}

static bool read_key(struct board *board, const char *key, const json_t *value, const char *path,
                     GError **error)
{
    for (size_t i = 0; i < G_N_ELEMENTS(numbers); i++)
        if (g_str_equal(key, numbers[i].key))
            return read_number(board, &numbers[i], value, path, error);
    for (size_t i = 0; i < G_N_ELEMENTS(measures); i++)
        if (g_str_equal(key, measures[i].key))
            return read_measure(&board->timing, &measures[i], value, path, error);
    /* A misspelt limit would otherwise be no limit. */
    static const char *const others[] = {"name", "arch", "description", "sources", NULL};
    return g_strv_contains(others, key) ||
           set_error(error, STATUS_FAILED, path, "unknown key \"%s\"", key);
}

static bool check_range(const struct memory_range *range, const char *name, const char *path,
                        GError **error)
{
    return range->address + range->bytes <= INT64_C(1) << 32 ||
           set_error(error, STATUS_FAILED, path, "%s runs past the end of the 32-bit address space",
                     name);
}

static void complete_timing(struct board *board, const json_t *root)
{
    struct timing *timing = &board->timing;
    timing->has_clock = json_is_number(json_object_get(root, "clock_mhz"));
    timing->hvx_contexts = MAX(board->hvx_contexts, 0);
    if (board->l2_bytes != BOARD_UNKNOWN)
        timing->l2_bytes = board->l2_bytes;
    if (board->vtcm.address != BOARD_UNKNOWN && board->vtcm.bytes != BOARD_UNKNOWN) {
        timing->vtcm_address = board->vtcm.address;
        timing->vtcm_bytes = board->vtcm.bytes;
    }
}

static bool read_board(struct board *board, json_t *root, const char *path, GError **error)
{
    if (!json_is_object(root))
        return set_error(error, STATUS_FAILED, path, "a board file holds one JSON object");
    for (size_t i = 0; i < G_N_ELEMENTS(numbers); i++)
        *number_in(board, &numbers[i]) = BOARD_UNKNOWN;
    board->timing = default_timing;
    const char *key = NULL;
    json_t *value = NULL;
    json_object_foreach (root, key, value)
        if (!read_key(board, key, value, path, error))
            return false;

    const char *name = json_string_value(json_object_get(root, "name"));
    const char *description = json_string_value(json_object_get(root, "description"));
    board->name = name ? g_strdup(name) : g_path_get_basename(path);
    board->description = g_strdup(description ? description : "");
    complete_timing(board, root);
    board->has_hvx = board->hvx_contexts != 0;
    board->arch = arch_number(json_string_value(json_object_get(root, "arch")));
    return check_arch(board->arch, path, error) && check_range(&board->ram, "RAM", path, error) &&
           check_range(&board->buffer, "the buffer", path, error) &&
           check_range(&board->vtcm, "VTCM", path, error);
}

static bool load_file(struct board *board, const char *path, GError **error)
{
    g_autoptr(GBytes) bytes = read_file_up_to(path, FILE_LIMIT, error);
    if (!bytes)
        return false;
    const char *text = g_bytes_get_data(bytes, NULL);
    size_t mark = g_str_has_prefix(text, "\xef\xbb\xbf") ? 3 : 0;
    json_error_t fault;
    json_auto_t *root =
        json_loadb(text + mark, g_bytes_get_size(bytes) - mark, JSON_REJECT_DUPLICATES, &fault);
    if (root)
        return read_board(board, root, path, error);
    g_autofree char *place = g_strdup_printf("%s:%d:%d", path, fault.line, fault.column);
    return set_error(error, STATUS_FAILED, place, "%s", fault.text);
}

bool board_load(struct board *board, const char *name, GError **error)
{
    *board = (struct board){0};
    g_autofree char *lower = g_ascii_strdown(name, -1);
    g_autofree char *own = tree_path("share/trihex/boards/%s" SUFFIX, lower);
    if (!strchr(name, '/') && g_file_test(own, G_FILE_TEST_EXISTS))
        return load_file(board, own, error);
    if (strpbrk(name, "/.") || g_file_test(name, G_FILE_TEST_EXISTS))
        return load_file(board, name, error);
    g_auto(GStrv) names = board_names();
    g_autofree char *list = g_strjoinv(", ", names);
    return set_error(error, STATUS_USAGE, NULL,
                     "unknown board '%s'; give a board file or one of %s", name, list);
}

int64_t board_cache_share(const struct board *board)
{
    return board->timing.l2_bytes / MAX(board->hvx_contexts, 4);
}

void board_clear(struct board *board)
{
    g_clear_pointer(&board->name, g_free);
    g_clear_pointer(&board->description, g_free);
}
