#include "toolchain/note.h"

#include "lowering/support/interface.h"
#include "toolchain/names.h"
#include "toolchain/object.h"

#include <jansson.h>
#include <llvm-c/Core.h>
#include <string.h>

#define SECTION ".note.trihex"

/* The header is three words and "trihex", padded. The slack is for the sizes' digits. */
enum { HEADER_BYTES = 20, NOTE_TYPE = 'K', SLACK = 24 };

static json_t *json_text(const char *text)
{
    g_autofree char *valid = g_utf8_make_valid(text, -1);
    return json_string(valid);
}

static char *describe(const struct kernel *kernel)
{
    const struct interface *interface = &kernel->interface;
    json_t *arguments = json_array();
    for (int i = 0; i < interface->argument_count; i++) {
        const struct argument *argument = &interface->arguments[i];
        json_array_append_new(
            arguments, json_pack("{so ss sb sb sb sI}", "name", json_text(argument->name), "type",
                                 type_name(argument->type), "pointer", argument->is_pointer, "read",
                                 argument->is_read, "written", argument->is_written, "divisibility",
                                 (json_int_t)argument->divisibility));
    }
    json_auto_t *root =
        json_pack("{ss so si sb ss sb sI sI so}", "symbol", kernel->symbol, "function",
                  json_text(interface->name), "arch", kernel->arch, "hvx", kernel->hvx, "math",
                  math_name(kernel->math), "serial", interface->is_serial, "scratch_bytes",
                  (json_int_t)interface->scratch_bytes, "stack_bytes",
                  (json_int_t)kernel->stack_bytes, "arguments", arguments);
    return json_dumps(root, JSON_COMPACT);
}

void note_reserve(LLVMModuleRef module, const struct kernel *kernel)
{
    g_autofree char *text = describe(kernel);
    size_t size = (strlen(text) + SLACK) & ~(size_t)3;
    g_autofree char *assembly = g_strdup_printf(".section " SECTION ",\"\",@note\n"
                                                ".p2align 2\n"
                                                ".word 7, %zu, %d\n"
                                                ".ascii \"trihex\\0\\0\"\n"
                                                ".fill %zu, 1, 32\n"
                                                ".text\n",
                                                size, NOTE_TYPE, size);
    LLVMAppendModuleInlineAsm(module, assembly, strlen(assembly));
}

GBytes *note_fill(GBytes *object, const struct kernel *kernel)
{
    g_autofree char *text = describe(kernel);
    return elf_patched(object, SECTION, HEADER_BYTES, text, strlen(text));
}

static bool read_argument(struct kernel *kernel, json_t *from, struct argument *argument)
{
    const char *name = NULL;
    const char *type = NULL;
    int is_pointer = 0;
    int is_read = 0;
    int is_written = 0;
    json_int_t divisibility = 0;
    if (json_unpack(from, "{ss ss sb sb sb sI}", "name", &name, "type", &type, "pointer",
                    &is_pointer, "read", &is_read, "written", &is_written, "divisibility",
                    &divisibility) != 0)
        return false;
    *argument = (struct argument){
        .name = g_string_chunk_insert(kernel->strings, name),
        .type = type_named(type, strlen(type)),
        .is_pointer = is_pointer,
        .is_read = is_read,
        .is_written = is_written,
        .divisibility = divisibility,
    };
    return argument->type != TYPE_NONE && divisibility >= 1;
}

static bool is_size(json_int_t number)
{
    return number >= 0 && number <= UINT32_MAX;
}

static bool read_description(struct kernel *kernel, json_t *root)
{
    const char *symbol = NULL;
    const char *function = NULL;
    const char *math = NULL;
    int hvx = 0;
    int is_serial = 0;
    json_int_t scratch = 0;
    json_int_t stack = 0;
    json_t *arguments = NULL;
    if (json_unpack(root, "{ss ss si sb ss sb sI sI so}", "symbol", &symbol, "function", &function,
                    "arch", &kernel->arch, "hvx", &hvx, "math", &math, "serial", &is_serial,
                    "scratch_bytes", &scratch, "stack_bytes", &stack, "arguments", &arguments) ||
        !is_identifier(symbol) || !math_named(math, &kernel->math) || !is_size(scratch) ||
        !is_size(stack))
        return false;

    int count = (int)json_array_size(arguments);
    kernel->symbol = g_string_chunk_insert(kernel->strings, symbol);
    kernel->hvx = hvx;
    kernel->stack_bytes = stack;
    kernel->interface = (struct interface){
        .name = g_string_chunk_insert(kernel->strings, function),
        .arguments = g_new0(struct argument, count),
        .argument_count = count,
        .is_serial = is_serial,
        .scratch_bytes = scratch,
    };
    for (int i = 0; i < count; i++)
        if (!read_argument(kernel, json_array_get(arguments, i), &kernel->interface.arguments[i]))
            return false;
    interface_lay_out(&kernel->interface);
    return true;
}

static struct kernel *read_note(const struct elf *elf, const struct elf_section *note)
{
    if (!note->data || note->size < HEADER_BYTES)
        return NULL;
    json_auto_t *root =
        json_loadb((const char *)note->data + HEADER_BYTES, note->size - HEADER_BYTES, 0, NULL);
    struct kernel *kernel = kernel_create();
    struct elf_sizes sizes = elf_sizes(elf);
    kernel->text_bytes = sizes.code + sizes.constants;
    if (!read_description(kernel, root))
        g_clear_pointer(&kernel, kernel_free);
    return kernel;
}

struct kernel *kernel_from_object(GBytes *object, const char *path, GError **error)
{
    struct elf elf;
    struct kernel *kernel = NULL;
    if (!elf_read(&elf, object) || !elf.is_relocatable) {
        set_error(error, STATUS_FAILED, path, "the file is not a whole Hexagon object");
    } else if (elf_section(&elf, SECTION)) {
        kernel = read_note(&elf, elf_section(&elf, SECTION));
        if (kernel)
            kernel->output = g_bytes_ref(object);
        else
            set_error(error, STATUS_FAILED, path,
                      "the object's " SECTION " section does not describe one kernel");
    }
    elf_clear(&elf);
    return kernel;
}
