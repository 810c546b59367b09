/* protocol.h: the kinds of request, and the states of a streamed reply. */
#pragma once

struct http_request;

enum http_method {
    HTTP_GET = 1, /* and HEAD */
    HTTP_POST = 2,
    HTTP_DELETE = 4,
    HTTP_OTHER = 8,
};

enum http_stream_state { HTTP_STREAM_MORE, HTTP_STREAM_END, HTTP_STREAM_BROKEN };
