#include "common/base/error.h"

#include <stdarg.h>
#include <stdio.h>

#include "common/base/slice.h"

/* Messages quote other people's bytes and end up in JSON, logs and headers. */
static void mend(char *message)
{
    struct tm_slice rest = tm_slice_of(message);
    for (char *at = message; rest.len;) {
        size_t length = tm_utf8_length(rest);
        if (length == 0 || (unsigned char)*at < ' ') {
            *at = '?';
            length = 1;
        }
        at += tm_slice_take(&rest, length).len;
    }
}

void tm_error_set(struct tm_error *err, const char *format, ...)
{
    if (!err)
        return;
    struct tm_error fresh; /* An argument may be the old message. */
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(fresh.message, sizeof fresh.message, format, arguments);
    va_end(arguments);
    mend(fresh.message);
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
