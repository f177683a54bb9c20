#include "toolchain/header.h"

#include "toolchain/files.h"
#include "toolchain/names.h"
#include "toolchain/paths.h"

#include <inttypes.h>

/* Floats that C lacks on Hexagon are passed as their bits. */
static const char *c_type(enum type type)
{
    switch (type) {
    case TYPE_I8:
        return "int8_t";
    case TYPE_I16:
        return "int16_t";
    case TYPE_I32:
        return "int32_t";
    case TYPE_I64:
        return "int64_t";
    case TYPE_F32:
        return "float";
    case TYPE_F64:
        return "double";
    default:
        return type_bytes(type) == 2 ? "uint16_t" : "uint8_t";
    }
}

static void write_remarks(GString *out, const struct argument *argument, const char *member)
{
    g_autoptr(GPtrArray) remarks = g_ptr_array_new_with_free_func(g_free);
    if (!g_str_equal(member, argument->name))
        g_ptr_array_add(remarks, to_string_literal(argument->name));
    if (argument->type == TYPE_I1)
        g_ptr_array_add(remarks, g_strdup("0 or 1"));
    else if (type_is_float(argument->type) && type_bits(argument->type) < 32)
        g_ptr_array_add(remarks, g_strdup_printf("%s bits", type_name(argument->type)));
    if (argument->divisibility > 1)
        g_ptr_array_add(remarks, g_strdup_printf(argument->is_pointer ? "%" PRId64 "-byte aligned"
                                                                      : "a multiple of %" PRId64,
                                                 argument->divisibility));
    if (remarks->len == 0)
        return;
    g_ptr_array_add(remarks, NULL);
    g_autofree char *text = g_strjoinv("; ", (char **)remarks->pdata);
    g_string_append_printf(out, " /* %s */", text);
}

static void write_arguments(GString *out, const struct kernel *kernel)
{
    const struct interface *interface = &kernel->interface;
    g_autoptr(GHashTable) taken = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_string_append_printf(out, "struct %s_args {\n", kernel->symbol);
    for (int i = 0; i < interface->argument_count; i++) {
        const struct argument *argument = &interface->arguments[i];
        g_autofree char *name = to_member_name(argument->name);
        GString *member = g_string_new(name);
        while (g_hash_table_contains(taken, member->str))
            g_string_append_printf(member, "_%d", i);
        g_string_append_printf(
            out, "    %s%s %s%s;", argument->is_pointer && !argument->is_written ? "const " : "",
            c_type(argument->type), argument->is_pointer ? "*" : "", member->str);
        write_remarks(out, argument, member->str);
        g_string_append_c(out, '\n');
        g_hash_table_add(taken, g_string_free(member, false));
    }
    if (interface->argument_count == 0)
        g_string_append(out, "    char unused;\n");
    g_string_append(out, "};\n\n");
}

static void write_constants(GString *out, const struct kernel *kernel)
{
    g_autofree char *prefix = g_ascii_strup(kernel->symbol, -1);
    g_string_append_printf(out,
                           "/* Memory for each call: scratch, 128-byte aligned, and stack. */\n"
                           "#define %s_SCRATCH_BYTES %" PRId64 "\n"
                           "#define %s_STACK_BYTES %" PRId64 "\n",
                           prefix, kernel->interface.scratch_bytes, prefix, kernel->stack_bytes);
    g_string_append_printf(
        out, "/* %s */\n#define %s_SERIAL %d\n\n",
        kernel->interface.is_serial
            ? "It has atomics: run its programs on one thread, in ascending order. Memory that "
              "they\n"
              " * update must be cached and not VTCM, unless their scope is \"cta\"."
            : "Its programs may run in any order, on any number of threads.",
        prefix, kernel->interface.is_serial);
}

static void write_function(GString *out, const struct kernel *kernel)
{
    g_string_append_printf(
        out,
        "/* Runs programs [first, first + count) of the grid, numbered x fastest. Reentrant.\n"
        " * USR must be as after reset: floats round to nearest, and do not trap.\n"
        " * %sReturns TRIHEX_OK or what went wrong. */\n"
        "#ifdef __cplusplus\nextern \"C\"\n#endif\n"
        "int32_t %s_run(const struct %s_args *args, struct trihex_launch *launch,\n"
        "    uint32_t first, uint32_t count);\n\n",
        kernel->hvx ? "The calling thread must hold an HVX context. " : "", kernel->symbol,
        kernel->symbol);
}

bool append_public_header(GString *out, const char *name, GError **error)
{
    g_autofree char *path = tree_path("include/trihex/%s", name);
    g_autoptr(GBytes) file = read_file(path, error);
    if (!file)
        return false;
    g_autoptr(GString) text = g_string_new(g_bytes_get_data(file, NULL));
    g_string_replace(text, "#include \"launch.h\"\n\n", "", 1);
    g_string_append_printf(out, "%s\n", text->str);
    return true;
}

void declare_kernel(GString *out, const struct kernel *kernel)
{
    g_autofree char *name = to_string_literal(kernel->interface.name);
    g_string_append_printf(out,
                           "/* The kernel %s, compiled for Hexagon v%d%s, %s math. */\n"
                           "#ifndef TRIHEX_KERNEL_%s_H\n#define TRIHEX_KERNEL_%s_H\n\n",
                           name, kernel->arch, kernel->hvx ? " with HVX" : "",
                           math_name(kernel->math), kernel->symbol, kernel->symbol);
    write_arguments(out, kernel);
    write_constants(out, kernel);
    write_function(out, kernel);
    g_string_append(out, "#endif\n");
}

GBytes *kernel_header(const struct kernel *kernel, GError **error)
{
    g_autoptr(GString) out = g_string_new(HEADER_MARK "for one kernel. */\n\n");
    if (!append_public_header(out, "launch.h", error))
        return NULL;
    declare_kernel(out, kernel);
    return g_string_free_to_bytes(g_steal_pointer(&out));
}

bool is_generated_header(const char *path)
{
    g_autoptr(GBytes) file =
        g_file_test(path, G_FILE_TEST_IS_REGULAR) ? read_file(path, NULL) : NULL;
    return file && g_str_has_prefix(g_bytes_get_data(file, NULL), HEADER_MARK);
}
