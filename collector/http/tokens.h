/* tokens.h: who may write, read and administer.
 * Threads: any. */
#pragma once

#include "common/base/buffer.h"
#include "common/base/error.h"

struct http_tokens;

enum http_role { HTTP_WRITE, HTTP_READ, HTTP_ADMIN, HTTP_ROLE_COUNT };

/* A file for each role, or NULL. Each line of a file is one token, so that an old and a new one can overlap.
 * A write token may be followed by " hosts=PATTERN,...". */
struct http_token_paths {
    const char *of[HTTP_ROLE_COUNT];
};

enum http_verdict {
    HTTP_UNGUARDED, /* the role needs no token */
    HTTP_GRANTED,
    HTTP_UNKNOWN_TOKEN, /* or none at all */
    HTTP_WRONG_ROLE,
    HTTP_NO_ADMIN, /* other roles have tokens and the admin has none, so nobody is admin */
};

enum tm_status http_tokens_open(const struct http_token_paths *paths, struct http_tokens **out, struct tm_error *err);
/* On failure all of the old tokens stay. */
enum tm_status http_tokens_reload(struct http_tokens *tokens, const struct http_token_paths *paths,
                                  struct tm_error *err);
void http_tokens_close(struct http_tokens *tokens); /* Accepts NULL. */

/* Judges an Authorization header, Bearer or Basic, in a time that gives no token away. If it grants
 * writing for certain hosts alone, appends their patterns to *hosts, with commas between. */
enum http_verdict http_tokens_check(struct http_tokens *tokens, enum http_role role, struct tm_slice authorization,
                                    struct tm_buffer *hosts);
/* "write", "read" or "admin". */
const char *http_role_name(enum http_role role);
