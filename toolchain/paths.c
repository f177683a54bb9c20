#include "toolchain/paths.h"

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
    return g_build_filename(LLVM_BIN, name, NULL);
}
