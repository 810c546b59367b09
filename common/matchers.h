/* matchers.h: which series a selector such as name{a="b",c=~"d.*"} means.
 * Threads: a matcher does not change once made, so any number may use it. */
#pragma once

#include "common/labels.h"

enum matcher_op { MATCH_EQUAL, MATCH_NOT_EQUAL, MATCH_REGEX, MATCH_NOT_REGEX };

struct matcher {
    struct tm_slice name;
    struct tm_slice value;
    enum matcher_op op;
    struct matcher_regex *regex;
};

/* A series must satisfy all of them. With none, every series does. */
struct selector {
    const struct matcher *matchers;
    size_t count;
};

/* An absent label has the empty value. TM_LIMIT when a regex needs more than its allowance of work. */
enum tm_status matcher_test(const struct matcher *matcher, struct tm_slice value, bool *matches, struct tm_error *err);
