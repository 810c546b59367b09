#include "common/base/log.h"

#include "common/base/printable.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>

void tm_log(const char *format, ...)
{
    char line[1024];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(line, sizeof line, format, arguments);
    va_end(arguments);
    /* Quoted input must not forge lines or steer a terminal. */
    tm_make_printable(line);
    fprintf(stderr, "%s: %s\n", program_invocation_short_name, line);
}
