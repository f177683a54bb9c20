#include "sim/npy.h"

#include <string.h>

#define MAGIC "\x93NUMPY"
enum { MAGIC_BYTES = sizeof MAGIC - 1, VERSION_BYTES = 2, HEADER_ALIGNMENT = 64 };

struct storage {
    size_t data_offset;
    bool is_big_endian, is_fortran;
};

/* The header is a Python dictionary with three fixed keys. Returns the first group of `value`. */
static char *header_field(const char *header, const char *key, const char *value)
{
    g_autofree char *pattern = g_strdup_printf("['\"]%s['\"]\\s*:\\s*%s", key, value);
    g_autoptr(GRegex) regex = g_regex_new(pattern, G_REGEX_RAW, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;
    return g_regex_match(regex, header, 0, &match) ? g_match_info_fetch(match, 1) : NULL;
}

static bool parse_dtype(const char *dtype, struct array *array, struct storage *storage)
{
    if (strlen(dtype) != 3 || !strchr("<>|=", dtype[0]) || !strchr("biufV", dtype[1]) ||
        !strchr("1248", dtype[2]))
        return false;
    storage->is_big_endian = dtype[0] == '>';
    array->kind = dtype[1];
    array->item_bytes = dtype[2] - '0';
    return true;
}

static bool parse_shape(const char *text, struct array *array, size_t *bytes)
{
    g_auto(GStrv) extents = g_strsplit(text, ",", NPY_MAX_RANK + 1);
    *bytes = array->item_bytes;
    array->rank = 0;
    for (char **extent = extents; *extent; extent++) {
        /* Python 2 wrote long integers as "3L". */
        g_strstrip(g_strdelimit(*extent, "L", ' '));
        if (!**extent && !extent[1])
            break;
        guint64 value = 0;
        if (array->rank == NPY_MAX_RANK ||
            !g_ascii_string_to_unsigned(*extent, 10, 0, SIZE_MAX, &value, NULL) ||
            !g_size_checked_mul(bytes, *bytes, value))
            return false;
        array->shape[array->rank++] = value;
    }
    return true;
}

static char *read_header(GBytes *file, const char *path, struct storage *storage, GError **error)
{
    size_t size = 0;
    const char *bytes = g_bytes_get_data(file, &size);
    if (size == 0 || memcmp(bytes, MAGIC, MIN(size, MAGIC_BYTES)) != 0) {
        sim_fail(error, path, "%s; write it with numpy.save",
                 size == 0                              ? "the file is empty"
                 : size >= 2 && !memcmp(bytes, "PK", 2) ? "this is a zip archive, not a .npy file"
                 : size >= 11 && !memcmp(bytes, "version htt", 11)
                     ? "this is a Git LFS pointer, not a .npy file"
                     : "this is not a .npy file");
        return NULL;
    }
    int version = size > MAGIC_BYTES ? (uint8_t)bytes[MAGIC_BYTES] : 1;
    if (version < 1 || version > 3) {
        sim_fail(error, path, "version %d of the .npy format is not supported", version);
        return NULL;
    }
    size_t length_bytes = version == 1 ? 2 : 4;
    size_t start = MAGIC_BYTES + VERSION_BYTES + length_bytes;
    uint32_t length = 0;
    if (size >= start)
        memcpy(&length, bytes + start - length_bytes, length_bytes);
    storage->data_offset = start + length;
    if (size < storage->data_offset) {
        sim_fail(error, path, "the file is truncated within its header");
        return NULL;
    }
    return g_strndup(bytes + start, length);
}

/* Visits the items in C order, stepping through the file by its own strides. */
static GBytes *reorder(const uint8_t *in, size_t bytes, const struct array *array,
                       const struct storage *storage)
{
    size_t item = array->item_bytes;
    size_t strides[NPY_MAX_RANK];
    uint64_t index[NPY_MAX_RANK] = {0};
    for (size_t i = 0, stride = item; i < (size_t)array->rank; i++) {
        size_t axis = storage->is_fortran ? i : array->rank - 1 - i;
        strides[axis] = stride;
        stride *= array->shape[axis];
    }
    uint8_t *out = g_malloc(bytes);
    for (size_t to = 0, from = 0; to < bytes; to += item) {
        for (size_t i = 0; i < item; i++)
            out[to + i] = in[from + (storage->is_big_endian ? item - 1 - i : i)];
        for (int axis = array->rank - 1; axis >= 0; axis--) {
            from += strides[axis];
            if (++index[axis] < array->shape[axis])
                break;
            from -= strides[axis] * array->shape[axis];
            index[axis] = 0;
        }
    }
    return g_bytes_new_take(out, bytes);
}

bool npy_parse(GBytes *file, const char *path, struct array *array, GError **error)
{
    struct storage storage = {0};
    g_autofree char *header = read_header(file, path, &storage, error);
    if (!header)
        return false;
    g_autofree char *dtype = header_field(header, "descr", "['\"]?(\\[|[!#-&(-~]+)");
    g_autofree char *order = header_field(header, "fortran_order", "(True|False)");
    g_autofree char *shape = header_field(header, "shape", "\\(([^)]*)\\)");
    if (dtype && !parse_dtype(dtype, array, &storage))
        return sim_fail(error, path, "the dtype '%.20s' is not bool, an integer or a real float",
                        *dtype == '[' ? "[...]" : dtype);
    size_t bytes = 0;
    if (!dtype || !order || !shape || !parse_shape(shape, array, &bytes))
        return sim_fail(error, path, "the .npy header is malformed");
    storage.is_fortran = g_str_equal(order, "True");

    size_t present = g_bytes_get_size(file) - storage.data_offset;
    if (present != bytes)
        return sim_fail(error, path, "the file is %s: its shape needs %zu bytes of data, not %zu",
                        present < bytes ? "truncated" : "too long", bytes, present);
    const uint8_t *data = (const uint8_t *)g_bytes_get_data(file, NULL) + storage.data_offset;
    array->data = storage.is_fortran || storage.is_big_endian
                      ? reorder(data, bytes, array, &storage)
                      : g_bytes_new_from_bytes(file, storage.data_offset, bytes);
    return true;
}

GBytes *npy_format(const struct array *array)
{
    GString *file = g_string_new_len(MAGIC "\1\0..", MAGIC_BYTES + VERSION_BYTES + 2);
    size_t start = file->len;
    g_string_append_printf(file, "{'descr': '%c%c%d', 'fortran_order': False, 'shape': (",
                           array->item_bytes == 1 ? '|' : '<', array->kind, array->item_bytes);
    for (int axis = 0; axis < array->rank; axis++)
        g_string_append_printf(file, "%s%" G_GUINT64_FORMAT, axis ? ", " : "", array->shape[axis]);
    g_string_append(file, array->rank == 1 ? ",), }" : "), }");
    while ((file->len + 1) % HEADER_ALIGNMENT)
        g_string_append_c(file, ' ');
    g_string_append_c(file, '\n');
    uint16_t length = file->len - start;
    memcpy(file->str + start - sizeof length, &length, sizeof length);

    size_t bytes = 0;
    const char *data = g_bytes_get_data(array->data, &bytes);
    return g_string_free_to_bytes(g_string_append_len(file, data, (gssize)bytes));
}

size_t array_length(const struct array *array)
{
    return g_bytes_get_size(array->data) / array->item_bytes;
}

char *dtype_name(char kind, int item_bytes)
{
    if (kind == 'b')
        return g_strdup("bool");
    const char *word = kind == 'i' ? "int" : kind == 'u' ? "uint" : kind == 'f' ? "float" : "void";
    return g_strdup_printf("%s%d", word, 8 * item_bytes);
}
