/* scanner.h: the tokens that selectors share with the rest of PromQL, and errors that say where.
 * Every function skips the white space and comments before its token. One that finds none consumes nothing else. */
#pragma once

#include "common/base/arena.h"
#include "common/base/deadline.h"

struct scanner {
    struct tm_slice text;
    struct tm_slice rest;
    struct tm_arena *arena;             /* for whatever is made of the text */
    const struct tm_deadline *deadline; /* given to the matchers that are read; may be NULL */
    struct tm_error *err;
};

/* Where the next token starts. */
const char *scanner_position(struct scanner *scanner);
/* Its first byte, or NUL at the end. */
char scanner_peek(struct scanner *scanner);
bool scanner_at_end(struct scanner *scanner);
bool scanner_at_string(struct scanner *scanner);

bool scanner_take(struct scanner *scanner, const char *symbol);
/* A whole word, in any letter case. */
bool scanner_take_keyword(struct scanner *scanner, const char *keyword);
/* A name that needs no quotes, as part of the text; else empty. Only a metric's may hold a colon. */
struct tm_slice scanner_take_name(struct scanner *scanner, bool of_metric);

/* These fail if the token is something else. What they give is in the arena. */
enum tm_status scanner_require(struct scanner *scanner, const char *symbol);
/* In double or single quotes with Go's escapes, or raw in backticks. */
enum tm_status scanner_string(struct scanner *scanner, struct tm_slice *out);
/* Plain or quoted. */
enum tm_status scanner_label_name(struct scanner *scanner, struct tm_slice *out);

/* Sets the message to "LINE:COLUMN: parse error: ...". The arguments may hold the old message. */
void scanner_report(const struct scanner *scanner, const char *position, const char *format, ...)
    __attribute__((format(printf, 3, 4)));
void scanner_report_unexpected(struct scanner *scanner, const char *expected);

#define scanner_fail(scanner, position, ...) (scanner_report((scanner), (position), __VA_ARGS__), TM_INVALID)
/* Names the next token, and what should have been there. */
#define scanner_unexpected(scanner, expected) (scanner_report_unexpected((scanner), (expected)), TM_INVALID)
