/* origin.h: keeps other sites' pages from using a visitor's browser to reach the collector. */
#pragma once

#include "collector/http/request.h"
#include "common/base/error.h"
#include "common/flags/flags.h"

struct http_site {
    const char *public_url; /* may be NULL */
    struct flag_list hosts; /* further names by which it is reached */
    bool is_loopback;       /* it listens on loopback alone */
};

/* Fails when a browser says that a page of another origin made the request. Following a link is allowed. */
enum tm_status http_check_origin(const struct http_site *site, const struct http_request *request,
                                 struct tm_error *err);

/* A page can give its own DNS name our address, and is then of the same origin to the browser. Only the Host header
 * shows that. So this fails unless the header is an address, a name that nobody can register, or one of the site's. */
enum tm_status http_check_host(const struct http_site *site, const struct http_request *request, struct tm_error *err);
