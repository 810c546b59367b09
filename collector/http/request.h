/* request.h: one HTTP request whose body has arrived, and its one reply.
 * Threads: whoever holds the request may use it, on any thread, until it replies. Every slice that it gives out is
 * followed by a NUL, and lasts until then. */
#pragma once

#include "collector/http/protocol.h"
#include "common/base/buffer.h"
#include "common/base/slice.h"

struct http_parameter {
    struct tm_slice name;
    struct tm_slice value;
};

enum http_method http_method(const struct http_request *request);
/* Decoded. */
struct tm_slice http_path(const struct http_request *request);
/* Empty when absent. */
struct tm_slice http_header(const struct http_request *request, const char *name);
/* The peer's IP address, without a port. */
struct tm_slice http_peer(const struct http_request *request);
/* Only to be polled. */
int http_socket(const struct http_request *request);
/* As sent: any Content-Encoding is the route's to undo. */
struct tm_slice http_body(const struct http_request *request);
/* Frees the body early, for a request that must wait. */
void http_drop_body(struct http_request *request);
bool http_accepts_gzip(const struct http_request *request);
/* Calls visit with each decoded argument of the URL, in order. */
void http_visit_arguments(const struct http_request *request, void (*visit)(void *context, struct http_parameter),
                          void *context);
/* Decodes a name or value of a form in place, and returns its new length. */
size_t http_decode_form_text(char *text);

/* The memory that the server's options set aside for each request, zeroed at its start. It lasts until finish(). */
void *http_state(struct http_request *request);

/* Copies both, for the reply to come. Once a stream has begun, they go into its trailer. */
void http_add_header(struct http_request *request, const char *name, const char *value);

/* Each of these ends the caller's hold on the request. */
void http_reply_empty(struct http_request *request, unsigned code);
/* Takes the buffer's memory and leaves it empty. */
void http_reply(struct http_request *request, unsigned code, const char *content_type, struct tm_buffer *body);
/* The body must outlive the server. */
void http_reply_static(struct http_request *request, unsigned code, const char *content_type, struct tm_slice body);

/* A reply in parts, made no faster than the client reads. Whenever a part has gone out and more follow, the
 * server's more() handler is called, and the request is held again until http_stream_next(). */

/* Both take the buffer's memory. A broken stream cuts the connection, so that the client sees it is not whole. */
void http_reply_stream(struct http_request *request, const char *content_type, struct tm_buffer *first_part);
void http_stream_next(struct http_request *request, struct tm_buffer *part, enum http_stream_state state);
