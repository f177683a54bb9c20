#include "sim/error.h"

bool sim_fail(GError **error, const char *place, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    g_set_error(error, SIM_ERROR, 0, "%s: error: %s", place, text);
    return false;
}
