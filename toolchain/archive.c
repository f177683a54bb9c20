#include "toolchain/archive.h"

#include "toolchain/files.h"

#include <ar.h>
#include <string.h>

#define THIN_MAGIC "!<thin>\n"
#define BSD_NAME "#1/" /* then the length of the name, which comes before the contents */

struct reader {
    GBytes *file;
    const char *path;
    bool is_thin;
    size_t offset;
    GBytes *long_names;
    GPtrArray *members;
};

static bool starts_with(GBytes *file, const char *magic)
{
    const char *start = g_bytes_get_region(file, SARMAG, 0, 1);
    return start && memcmp(start, magic, SARMAG) == 0;
}

bool archive_has_magic(GBytes *file)
{
    return starts_with(file, ARMAG) || starts_with(file, THIN_MAGIC);
}

static void free_member(void *pointer)
{
    struct archive_member *member = pointer;
    g_free(member->name);
    g_bytes_unref(member->bytes);
    g_free(member);
}

static bool read_number(const char *text, guint64 *number)
{
    return g_ascii_string_to_unsigned(text, 10, 0, G_MAXUINT32, number, NULL);
}

/* The next `size` bytes; NULL if the file ends first. */
static GBytes *take(struct reader *reader, size_t size)
{
    if (reader->offset + size > g_bytes_get_size(reader->file))
        return NULL;
    reader->offset += size;
    return g_bytes_new_from_bytes(reader->file, reader->offset - size, size);
}

static char *long_name(const struct reader *reader, size_t offset)
{
    size_t size = 0;
    const char *names = reader->long_names ? g_bytes_get_data(reader->long_names, &size) : NULL;
    const char *end = offset < size ? memmem(names + offset, size - offset, "/\n", 2) : NULL;
    return end ? g_strndup(names + offset, end - names - offset) : NULL;
}

/* Takes a BSD name's length off `size`. NULL if the name is damaged. */
static char *read_name(struct reader *reader, const char *field, guint64 *size)
{
    guint64 number = 0;
    if (field[0] == '/')
        return read_number(field + 1, &number) ? long_name(reader, number) : NULL;
    if (!g_str_has_prefix(field, BSD_NAME) || !read_number(field + strlen(BSD_NAME), &number))
        return g_strndup(field, strcspn(field, "/"));
    g_autoptr(GBytes) name = number <= *size ? take(reader, number) : NULL;
    *size -= number;
    return name ? g_strndup(g_bytes_get_data(name, NULL), number) : NULL;
}

static GBytes *read_thin_member(const struct reader *reader, const char *name, GError **error)
{
    g_autofree char *folder = g_path_get_dirname(reader->path);
    g_autofree char *path = g_build_filename(g_path_is_absolute(name) ? "" : folder, name, NULL);
    return read_file(path, error);
}

/* Sets no error if the archive is damaged. */
static bool read_member(struct reader *reader, GError **error)
{
    const struct ar_hdr *header =
        g_bytes_get_region(reader->file, sizeof *header, reader->offset, 1);
    if (!header || memcmp(header->ar_fmag, ARFMAG, sizeof header->ar_fmag) != 0)
        return false;
    reader->offset += sizeof *header;
    g_autofree char *field = g_strchomp(g_strndup(header->ar_name, sizeof header->ar_name));
    g_autofree char *digits = g_strchomp(g_strndup(header->ar_size, sizeof header->ar_size));
    guint64 size = 0;
    if (!read_number(digits, &size))
        return false;

    /* The tables of symbols and of long names, which a thin archive also holds. */
    if (field[0] == '/' && !g_ascii_isdigit(field[1])) {
        g_autoptr(GBytes) table = take(reader, size);
        if (table && !reader->long_names && g_str_equal(field, "//"))
            reader->long_names = g_bytes_ref(table);
        return table != NULL;
    }
    struct archive_member *member = g_new0(struct archive_member, 1);
    g_ptr_array_add(reader->members, member);
    member->name = read_name(reader, field, &size);
    if (member->name)
        member->bytes =
            reader->is_thin ? read_thin_member(reader, member->name, error) : take(reader, size);
    return member->bytes != NULL;
}

GPtrArray *archive_members(GBytes *file, const char *path, GError **error)
{
    g_autoptr(GPtrArray) members = g_ptr_array_new_with_free_func(free_member);
    struct reader reader = {file, path, starts_with(file, THIN_MAGIC), SARMAG, NULL, members};
    bool ok = true;
    for (; ok && reader.offset < g_bytes_get_size(file); reader.offset += reader.offset % 2)
        ok = read_member(&reader, error);
    g_bytes_unref(reader.long_names);
    if (!ok && !*error)
        set_error(error, STATUS_FAILED, path, "the archive is damaged");
    return ok ? g_steal_pointer(&members) : NULL;
}
