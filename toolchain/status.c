#include "toolchain/status.h"

#include <stdio.h>

bool set_error(GError **error, enum status status, const char *place, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    g_set_error(error, TRIHEX_ERROR, (int)status, "%s: error: %s", place ? place : "trihex", text);
    return false;
}

enum status error_status(const GError *error)
{
    return error->domain == TRIHEX_ERROR ? (enum status)error->code : STATUS_FAILED;
}

enum status print_error(const GError *error)
{
    fprintf(stderr, "%s%s\n",
            error->domain == TRIHEX_ERROR ? "" : "trihex: error: ", error->message);
    if (error_status(error) == STATUS_INTERNAL)
        fputs(HOW_TO_REPORT, stderr);
    return error_status(error);
}

enum status usage_error(const char *command, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    fprintf(stderr, "trihex: error: %s\nTry 'trihex %s%s--help'.\n", text, command ? command : "",
            command ? " " : "");
    return STATUS_USAGE;
}
