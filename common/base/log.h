/* log.h: one line on standard error, after the program's name. The service manager adds the time.
 * Threads: any; a line is written whole. */
#pragma once

void tm_log(const char *format, ...) __attribute__((format(printf, 1, 2)));
