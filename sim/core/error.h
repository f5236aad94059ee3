/* The one error domain. The code says whose fault it is, and so which exit status it earns. */
#ifndef WEFT_CORE_ERROR_H
#define WEFT_CORE_ERROR_H

#include <glib.h>
#include <stdbool.h>

#define WEFT_ERROR (weft_error_quark())

typedef enum {
    WEFT_ERROR_RUN = 1,  /* a run or a check failed */
    WEFT_ERROR_INPUT = 2 /* the user can mend it: the message names the key and the cause */
} WeftError;

GQuark weft_error_quark(void);
void weft_set_error(GError **error, WeftError code, const char *format, ...) G_GNUC_PRINTF(3, 4);

/* Both set the error and are false, for `return fail_input(error, ...)`. They are macros so that
 * the static analyser sees the value. */
#define fail_input(error, ...) (weft_set_error((error), WEFT_ERROR_INPUT, __VA_ARGS__), false)
#define fail_run(error, ...) (weft_set_error((error), WEFT_ERROR_RUN, __VA_ARGS__), false)

#endif
