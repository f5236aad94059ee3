#include "core/error.h"

GQuark weft_error_quark(void)
{
    return g_quark_from_static_string("weft-error");
}

void weft_set_error(GError **error, WeftError code, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_propagate_error(error, g_error_new_valist(WEFT_ERROR, (gint)code, format, arguments));
    va_end(arguments);
}
