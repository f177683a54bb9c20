#include "toolchain/architecture.h"

#include "toolchain/archive.h"
#include "toolchain/note.h"
#include "toolchain/object.h"

#include <llvm-c/BitReader.h>
#include <llvm-c/Core.h>
#include <string.h>

#define BITCODE_MAGIC "BC\xc0\xde"

/* The latest in text such as "hexagonv68" or "+hvxv73,-long-calls". */
static int arch_in_attribute(LLVMValueRef function, const char *key)
{
    LLVMAttributeRef attribute =
        LLVMGetStringAttributeAtIndex(function, LLVMAttributeFunctionIndex, key, strlen(key));
    unsigned length = 0;
    const char *value = attribute ? LLVMGetStringAttributeValue(attribute, &length) : "";
    g_autofree char *text = g_strndup(value, length);
    g_auto(GStrv) words = g_strsplit(text ? text : "", ",", 0);
    int arch = 0;
    for (char **word = words; *word; word++)
        if (g_str_has_prefix(*word, "hexagonv") || g_str_has_prefix(*word, "+hvxv"))
            arch = MAX(arch, (int)g_ascii_strtoll(strrchr(*word, 'v') + 1, NULL, 10));
    return arch;
}

/* LLVM's own handler would exit. The linker reports damaged bitcode. */
static void ignore_diagnostic(G_GNUC_UNUSED LLVMDiagnosticInfoRef info, G_GNUC_UNUSED void *unused)
{
}

/* The linker compiles each function for its own architecture, whatever the image's flags say. */
static int bitcode_arch(GBytes *file)
{
    size_t size = 0;
    const char *bytes = g_bytes_get_data(file, &size);
    LLVMContextRef context = LLVMContextCreate();
    LLVMContextSetDiagnosticHandler(context, ignore_diagnostic, NULL);
    LLVMMemoryBufferRef buffer = LLVMCreateMemoryBufferWithMemoryRangeCopy(bytes, size, "");
    LLVMModuleRef module = NULL;
    int arch = 0;
    if (!LLVMParseBitcodeInContext2(context, buffer, &module))
        for (LLVMValueRef function = LLVMGetFirstFunction(module); function;
             function = LLVMGetNextFunction(function)) {
            int scalar = arch_in_attribute(function, "target-cpu");
            int vector = arch_in_attribute(function, "target-features");
            arch = MAX(arch, MAX(scalar, vector));
        }
    LLVMDisposeMemoryBuffer(buffer);
    LLVMContextDispose(context);
    return arch;
}

int code_arch(GBytes *file)
{
    const char *magic = g_bytes_get_region(file, strlen(BITCODE_MAGIC), 0, 1);
    if (magic && memcmp(magic, BITCODE_MAGIC, strlen(BITCODE_MAGIC)) == 0)
        return bitcode_arch(file);
    struct elf elf;
    elf_read(&elf, file);
    int arch = elf_arch(&elf);
    elf_clear(&elf);
    return arch;
}

static bool is_hvx_kernel(GBytes *file, const char *place)
{
    struct kernel *kernel = kernel_from_object(file, place, NULL);
    bool hvx = kernel && kernel->hvx;
    kernel_free(kernel);
    return hvx;
}

static bool check_code(GBytes *file, const char *place, const struct board *board, GError **error)
{
    int arch = code_arch(file);
    bool is_later = arch > board->arch;
    if (!is_later && (board->has_hvx || !is_hvx_kernel(file, place)))
        return true;
    g_autofree char *own = g_strdup_printf("v%d", board->arch);
    g_autofree char *name = g_str_equal(board->name, own)
                                ? g_strdup(own)
                                : g_strdup_printf("%s (%s)", board->name, own);
    return set_error(error, STATUS_FAILED, place,
                     "the code is for v%d%s, which board %s cannot run", arch,
                     is_later ? "" : " with HVX", name);
}

bool check_architecture(GBytes *file, const char *path, const struct board *board, GError **error)
{
    if (!archive_has_magic(file))
        return check_code(file, path, board, error);
    g_autoptr(GPtrArray) members = archive_members(file, path, error);
    for (unsigned i = 0; members && i < members->len; i++) {
        const struct archive_member *member = members->pdata[i];
        g_autofree char *place = g_strdup_printf("%s(%s)", path, member->name);
        if (!check_code(member->bytes, place, board, error))
            return false;
    }
    return members != NULL;
}
