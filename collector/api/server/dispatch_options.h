/* dispatch_options.h: how requests are taken in, checked and queued. */
#pragma once

#include "collector/http/origin.h"
#include "collector/http/server.h"
#include "collector/http/tokens.h"

struct dispatch_options {
    struct http_options http; /* without its handlers */
    struct http_tokens *tokens;
    struct http_site site;
    const char *url_prefix; /* NULL, or a path with or without its outer slashes */
    size_t cores;
    size_t query_workers;
    size_t query_queue;
    size_t push_workers; /* below API_PUSH_THREADS */
};
