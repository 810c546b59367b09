/* matchers.h: which series a selector such as name{a="b",c=~"d.*"} means.
 * Threads: a matcher does not change once made, so any number may use it. */
#pragma once

#include "common/prom/labels.h"
#include "common/text/scanner.h"

enum matcher_op { MATCH_EQUAL, MATCH_NOT_EQUAL, MATCH_REGEX, MATCH_NOT_REGEX };

/* For MATCH_EQUAL and MATCH_NOT_EQUAL, the first three fields make a whole matcher. */
struct matcher {
    struct tm_slice name;
    struct tm_slice value;
    enum matcher_op op;
    const struct matcher_regex *regex;
};

/* A series must satisfy all of them. With none, every series does. */
struct selector {
    const struct matcher *matchers;
    size_t count;
};

enum { SELECTOR_MAX_MATCHERS = 256 };

/* An absent label has the empty value. TM_LIMIT when a regex needs more than its allowance of work; the status of
 * tm_deadline_check once the deadline that it was read with has passed. */
enum tm_status matcher_test(const struct matcher *matcher, struct tm_slice value, bool *matches, struct tm_error *err);

/* The values that satisfy it, if it lists them all. Otherwise NULL. */
const struct tm_slice *matcher_values(const struct matcher *matcher, size_t *count);

/* Reads a whole text as one selector: name, name{...} or {...}, in PromQL's syntax. *out lives in the arena, and
 * borrows nothing from the text. TM_INVALID gives the position and what was expected. */
enum tm_status selector_parse(struct tm_slice text, struct tm_arena *arena, struct selector *out, struct tm_error *err);
/* The same, for a selector whose regexes stop matching at a deadline, which must outlive it. */
enum tm_status selector_parse_until(struct tm_slice text, const struct tm_deadline *deadline, struct tm_arena *arena,
                                    struct selector *out, struct tm_error *err);
/* Reads a selector that is part of a longer text. */
enum tm_status selector_scan(struct scanner *scanner, struct selector *out);

/* Tests packed labels. */
enum tm_status selector_test(struct selector selector, struct tm_slice labels, bool *matches, struct tm_error *err);
/* The metric that an equality pins it to, or the empty slice. */
struct tm_slice selector_metric(struct selector selector);
/* Prometheus refuses a selector that a series without labels would satisfy, as {} or {a=~".*"}. So does this. */
enum tm_status selector_check_narrow(struct selector selector, struct tm_error *err);

/* Appends any text as a PromQL string, with its quotes: the safe way to put a user's text into a query. */
void selector_write_string(struct tm_buffer *out, struct tm_slice text);
/* Appends a regex that matches just these texts: a|b\.c */
void selector_write_alternatives(struct tm_buffer *out, const struct tm_slice *texts, size_t count);
bool selector_is_regex_special(char c);
/* Appends it as {__name__="name",a="b"}. */
void selector_write(struct tm_buffer *out, struct selector selector);
/* The same for one that asks for each of these packed labels. */
void selector_write_labels(struct tm_buffer *out, struct tm_slice labels);
