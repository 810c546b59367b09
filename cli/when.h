/* when.h: times as they are typed on the command line. */
#pragma once

#include "common/base/error.h"

#include <stdint.h>

#define WHEN_HELP "RFC 3339, Unix seconds, or such as '2h ago'."

/* NULL and "now" are the present. */
enum tm_status when_parse(const char *text, int64_t *out_ms, struct tm_error *err);
/* The same, as a flag's check. */
enum tm_status when_check(const char *text, struct tm_error *err);
