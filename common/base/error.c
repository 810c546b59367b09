#include "common/base/error.h"

#include "common/base/printable.h"

#include <stdarg.h>
#include <stdio.h>

void tm_error_set(struct tm_error *err, const char *format, ...)
{
    if (!err)
        return;
    struct tm_error fresh; /* An argument may be the old message. */
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(fresh.message, sizeof fresh.message, format, arguments);
    va_end(arguments);
    tm_make_printable(fresh.message); /* It quotes other people's bytes, and ends up in JSON, logs and headers. */
    *err = fresh;
}

void tm_error_prepend(struct tm_error *err, const char *format, ...)
{
    if (!err)
        return;
    char context[sizeof err->message];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(context, sizeof context, format, arguments);
    va_end(arguments);
    tm_error_set(err, "%s: %s", context, err->message);
}
