#include "toolchain/paths.h"

#include <stdbool.h>

char *tree_path(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *relative = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    g_autofree char *command = g_file_read_link("/proc/self/exe", NULL);
    g_autofree char *bin = g_path_get_dirname(command ? command : "");
    g_autofree char *root = g_path_get_dirname(bin);
    return g_build_filename(root, relative, NULL);
}

char *llvm_tool_path(const char *name)
{
    g_autofree char *bundled = tree_path("libexec/trihex/llvm/bin");
    bool is_bundled = g_file_test(bundled, G_FILE_TEST_IS_DIR);
    return g_build_filename(is_bundled ? bundled : LLVM_BIN, name, NULL);
}
