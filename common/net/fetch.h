/* fetch.h: blocking HTTP and HTTPS requests, through libcurl, on connections that are kept alive.
 * Redirects are not followed, and loopback never goes through a proxy. The program must ignore SIGPIPE.
 * Threads: one thread uses a client at a time; any number of clients may work at once. */
#pragma once

#include <stdatomic.h>

#include "common/base/buffer.h"
#include "common/base/error.h"
#include "common/base/slice.h"

struct tm_fetch;

/* Only url is required. */
struct tm_fetch_request {
    const char *url;
    const char *method;         /* NULL: POST if there is a content_type, else GET */
    const char *content_type;   /* with it, the body is sent */
    struct tm_slice body;       /* not copied */
    const char *token;          /* sent as a bearer token */
    const char *const *headers; /* each "Name: value" */
    size_t header_count;
    const char *ca_file;       /* NULL: the system's certificates */
    int64_t timeout_ms;        /* for the whole exchange; 0: 30 seconds */
    size_t max_reply_bytes;    /* once inflated; 0: 64 MiB */
    bool accept_compressed;    /* ask for a compressed reply, and inflate it */
    const atomic_bool *cancel; /* set from any thread, it ends the request within 50 ms */
};

/* Borrowed until the next request on the same client. */
struct tm_fetch_reply {
    int status;
    struct tm_slice body;
    struct tm_slice content_type;
    const char *redirect;     /* the whole address to which a 3xx points; else NULL */
    int64_t retry_after_ms;   /* 0 without the header */
    int64_t date_ms;          /* the server's Date header, in whole seconds; 0 without it */
    bool connection_was_lost; /* the one that the previous request left open, as when the server has restarted */
};

/* NULL without memory. */
struct tm_fetch *tm_fetch_new(void);
void tm_fetch_free(struct tm_fetch *fetch); /* Accepts NULL. */

/* TM_OK for a whole reply of any status. Else TM_TIMEOUT, TM_LIMIT (the reply's size), TM_CANCELLED, TM_DENIED
 * (certificates), TM_INVALID (the URL or a header) or TM_IO. No message holds the URL's path or password. */
enum tm_status tm_fetch(struct tm_fetch *fetch, const struct tm_fetch_request *request, struct tm_fetch_reply *reply,
                        struct tm_error *err);

/* Says "HTTP 404", or for a redirect also where to, without password and query. */
void tm_fetch_describe_status(const struct tm_fetch_reply *reply, struct tm_error *out);

/* A header of the latest reply, borrowed as the reply is. NULL if it has none of that name. */
const char *tm_fetch_header(struct tm_fetch *fetch, const char *name);

/* TM_INVALID unless it is a whole http:// or https:// address. */
enum tm_status tm_fetch_check_url(const char *url, struct tm_error *err);
/* Whether it has a user or a password, which go out as HTTP Basic unless there is a token. */
bool tm_fetch_has_credentials(const char *url);
/* base without its final slashes, then path. The caller frees it; NULL without memory. */
char *tm_fetch_join(const char *base, const char *path);
/* Appends any text as a part of a path or a form. */
void tm_fetch_add_escaped(struct tm_buffer *out, struct tm_slice text);
/* Its host, with the port if it names one. */
struct tm_slice tm_fetch_address(const char *url);
/* The address without user, password, query and fragment, fit for a log or a label. The caller frees it. */
char *tm_fetch_public_url(const char *url);
