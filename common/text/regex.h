/* regex.h: regular expressions as Prometheus has them: RE2's syntax, anchored at both ends, and with a dot that
 * matches a newline too. PCRE2 does the work, under a limit, since it backtracks where RE2 would not.
 * Threads: a regex does not change once compiled, so any number may use it. */
#pragma once

#include "common/base/arena.h"
#include "common/base/buffer.h"
#include "common/base/error.h"

enum { TM_REGEX_MAX_STEPS = 1000 * 1000 }; /* for one text; fewer for one over 1 KiB */

struct tm_regex;

/* *out lives in the arena. TM_INVALID says what is wrong with the pattern. */
enum tm_status tm_regex_compile(struct tm_slice pattern, struct tm_arena *arena, const struct tm_regex **out,
                                struct tm_error *err);

/* Both give TM_LIMIT past the limit on steps. */
enum tm_status tm_regex_test(const struct tm_regex *regex, struct tm_slice text, bool *matches, struct tm_error *err);
/* On a match, appends the template, with $1, ${1}, $name and ${name} replaced by their groups and $$ by $.
 * Stops early once `out` is longer than max_bytes. */
enum tm_status tm_regex_expand(const struct tm_regex *regex, struct tm_slice text, struct tm_slice template,
                               size_t max_bytes, bool *matches, struct tm_buffer *out, struct tm_error *err);
