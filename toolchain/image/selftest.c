/* Writes the cases as the tables of boards/start/selftest.h, and joins them with the code that runs
 * them into one object, whose only global symbol is NAME_selftest. */
#include "boards/start/selftest.h"

#include "sim/case.h"
#include "toolchain/image/image.h"
#include "toolchain/link.h"
#include "toolchain/names.h"

#include <inttypes.h>

G_STATIC_ASSERT((int)SPECIALS_ALL_ONES_NAN == ALL_ONES_IS_NAN &&
                (int)SPECIALS_NEGATIVE_ZERO_NAN == NEGATIVE_ZERO_IS_NAN);

struct writer {
    struct image *image;
    GString *data, *tables, *cases;
    GHashTable *arrays; /* the name of each that has been written, by its bytes */
    uint64_t arena_bytes;
    GError **error;
};

/* The name of a constant that holds the bytes. */
static const char *embed(struct writer *writer, GBytes *bytes)
{
    if (!bytes || g_bytes_get_size(bytes) == 0)
        return "0";
    const char *name = g_hash_table_lookup(writer->arrays, bytes);
    if (name)
        return name;
    name = image_format(writer->image, "array%u", g_hash_table_size(writer->arrays));
    g_hash_table_insert(writer->arrays, bytes, (char *)name);
    g_string_append_printf(writer->data, "static const uint8_t %s[] = {\n#embed \"%s\"\n};\n", name,
                           name);
    return image_put(writer->image, name, bytes, writer->error) ? name : NULL;
}

static const char *literal(struct writer *writer, const char *text)
{
    g_autofree char *quoted = text ? to_string_literal(text) : NULL;
    return quoted ? image_format(writer->image, "%s", quoted) : "0";
}

static bool write_buffer(struct writer *writer, const struct case_argument *argument,
                         uint64_t start)
{
    const struct element *element = argument->parameter.element;
    const char *initial = embed(writer, argument->data_path ? argument->initial.data : NULL);
    const char *expected = initial ? embed(writer, argument->expected.data) : NULL;
    if (!expected)
        return false;
    g_string_append_printf(
        writer->tables, "    {%s, %" PRIu64 ", %zu, %s, %s, %d, %d, %d, %d, %a, %a},\n",
        literal(writer, argument->name), start, g_bytes_get_size(argument->initial.data), initial,
        expected, element->bytes, element->fraction_bits, (int)element->specials, element->bias,
        argument->rtol, argument->atol);
    return true;
}

/* All cases share one arena. Returns how many buffers the case has, or -1. */
static int write_buffers(struct writer *writer, unsigned index, uint64_t *starts)
{
    const struct test_case *test = writer->image->cases->pdata[index];
    uint64_t end = 0;
    int count = 0;
    g_string_append_printf(writer->tables, "static const struct selftest_buffer buffers%u[] = {\n",
                           index);
    for (int i = 0; i < test->argument_count; i++) {
        const struct case_argument *argument = &test->arguments[i];
        if (!case_owns_buffer(test, i))
            continue;
        uint64_t alignment = MAX(SELFTEST_GUARD, argument->parameter.divisibility);
        starts[i] = (end + SELFTEST_GUARD + alignment - 1) / alignment * alignment;
        end = starts[i] + g_bytes_get_size(argument->initial.data) + SELFTEST_GUARD;
        if (!write_buffer(writer, argument, starts[i]))
            return -1;
        count++;
    }
    g_string_append(writer->tables, "};\n");
    writer->arena_bytes = MAX(writer->arena_bytes, end);
    return count;
}

/* Scalars are given by their bits, in a struct that is laid out like the kernel's own. */
static void write_arguments(struct writer *writer, unsigned index, const uint64_t *starts)
{
    const struct test_case *test = writer->image->cases->pdata[index];
    g_autoptr(GString) values = g_string_new(NULL);
    g_string_append(writer->tables, "static const struct {");
    for (int i = 0; i < test->argument_count; i++) {
        const struct case_argument *argument = &test->arguments[i];
        int bytes = argument->parameter.element->bytes;
        if (argument->parameter.is_pointer) {
            g_string_append_printf(writer->tables, " void *a%d;", i);
            g_string_append_printf(values, "arena + %" PRIu64 ", ",
                                   starts[argument->owner] + argument->offset * bytes);
        } else {
            g_string_append_printf(writer->tables, " uint%d_t a%d;", 8 * bytes, i);
            g_string_append_printf(values, "0x%" PRIx64 ", ", argument->bits);
        }
    }
    g_string_append_printf(writer->tables, " } args%u = {%s};\n", index, values->str);
}

static bool write_case(struct writer *writer, unsigned index)
{
    const struct test_case *test = writer->image->cases->pdata[index];
    const struct image_kernel *input = writer->image->case_kernels->pdata[index];
    const struct kernel *kernel = input->compiled;
    g_autofree uint64_t *starts = g_new0(uint64_t, test->argument_count);
    int buffers = write_buffers(writer, index, starts);
    if (buffers < 0)
        return false;
    write_arguments(writer, index, starts);
    g_string_append_printf(writer->tables, "trihex_kernel %s_run;\n\n", kernel->symbol);

    g_autofree char *name = g_str_has_suffix(test->path, "/case.json")
                                ? g_path_get_dirname(test->path)
                                : g_strdup(test->path);
    g_string_append_printf(
        writer->cases,
        "    {%s, %s_run, &args%u, {%u, %u, %u}, %" PRId64 ", %d, %d, %s, %d, buffers%u},\n",
        literal(writer, name), kernel->symbol, index, test->grid[0], test->grid[1], test->grid[2],
        kernel->interface.scratch_bytes, kernel->interface.is_serial, test->has_expectations,
        literal(writer, test->fails), buffers, index);
    return true;
}

static const char *write_source(struct image *image, GError **error)
{
    g_autoptr(GString) data = g_string_new("#include <selftest.h>\n\n");
    g_autoptr(GString) tables = g_string_new(NULL);
    g_autoptr(GString) cases = g_string_new(NULL);
    g_autoptr(GHashTable) arrays = g_hash_table_new(g_bytes_hash, g_bytes_equal);
    struct writer writer = {image, data, tables, cases, arrays, 0, error};
    for (unsigned i = 0; i < image->cases->len; i++)
        if (!write_case(&writer, i))
            return NULL;
    g_string_append_printf(
        data,
        "alignas(4096) static uint8_t arena[%" PRIu64 "];\n\n%s"
        "static const struct selftest_case cases[] = {\n%s};\n\n"
        "int32_t %s_selftest(const struct trihex_launch *launch, const struct trihex_threads "
        "*threads)\n"
        "{\n    return trihex_selftest_run(cases, %u, arena, launch, threads);\n}\n",
        writer.arena_bytes, tables->str, cases->str, image->request->name, image->cases->len);
    g_autoptr(GBytes) text = g_bytes_new_static(data->str, data->len);
    return image_put(image, "cases.c", text, error);
}

bool image_add_selftest(struct image *image, GError **error)
{
    if (image->cases->len == 0)
        return true;
    const char *source = write_source(image, error);
    const char *flags[] = {"-std=gnu23", "-I", image_tree_path(image, "share/trihex/start"), NULL};
    const char *tables = source ? image_compile(image, source, flags, error) : NULL;
    if (!tables)
        return false;

    g_autoptr(GStrvBuilder) builder = g_strv_builder_new();
    g_strv_builder_add_many(builder, tables, image_tree_path(image, "lib/trihex/selftest.o"), NULL);
    for (unsigned i = 0; i < image->kernels->len; i++) {
        const struct image_kernel *kernel = image->kernels->pdata[i];
        if (kernel->is_private)
            g_strv_builder_add(builder, kernel->object_path);
    }
    g_auto(GStrv) objects = g_strv_builder_end(builder);
    const char *entry = image_format(image, "%s_selftest", image->request->name);
    const char *whole = image_format(image, "%strihex.selftest.o", image->folder);
    g_ptr_array_add(image->objects, (char *)whole);
    return link_self_contained((const char *const *)objects, image->request->target->board.arch,
                               (const char *[]){entry, NULL}, whole, error);
}
