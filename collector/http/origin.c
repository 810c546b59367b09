#include "collector/http/origin.h"

#include <ctype.h>

/* "https://name:8433/path" gives "name:8433". */
static struct tm_slice authority_of(struct tm_slice url)
{
    tm_slice_take_until(&url, ':');
    return tm_slice_take_prefix(&url, "//") ? tm_slice_take_until(&url, '/') : TM_SLICE("");
}

static struct tm_slice name_of(struct tm_slice authority)
{
    struct tm_slice name = tm_slice_take_until(&authority, ':');
    name.len -= tm_slice_ends_with(name, ".");
    return name;
}

static bool is_own_origin(const struct http_site *site, const struct http_request *request)
{
    struct tm_slice fetch_site = http_header(request, "Sec-Fetch-Site");
    if (fetch_site.len) {
        bool is_link =
            http_method(request) == HTTP_GET && tm_slice_is(http_header(request, "Sec-Fetch-Dest"), "document");
        return is_link || tm_slice_is(fetch_site, "same-origin") || tm_slice_is(fetch_site, "none");
    }

    /* Browsers send the header above only to HTTPS and loopback. Without it, a GET may carry no Origin either, but
     * then the page cannot read the reply. */
    struct tm_slice origin = http_header(request, "Origin");
    if (!origin.len)
        return true;
    /* Another origin could add this header only after a preflight, which is never granted. It tells our own pages
     * apart behind a proxy that rewrites Host. */
    if (http_header(request, "X-Requested-With").len)
        return true;
    struct tm_slice authority = authority_of(origin);
    return authority.len && (tm_slice_equal_ignoring_case(authority, http_header(request, "Host")) ||
                             tm_slice_equal_ignoring_case(authority, authority_of(tm_slice_of(site->public_url))));
}

enum tm_status http_check_origin(const struct http_site *site, const struct http_request *request, struct tm_error *err)
{
    if (is_own_origin(site, request))
        return TM_OK;
    return tm_fail(err, TM_DENIED, "requests from pages of another origin are refused");
}

static bool is_ipv4(struct tm_slice name)
{
    for (size_t i = 0; i < name.len; i++)
        if (name.ptr[i] != '.' && !isdigit((unsigned char)name.ptr[i]))
            return false;
    return true;
}

static bool is_own_name(const struct http_site *site, struct tm_slice name)
{
    /* An IPv6 address has been cut at its first colon, and so has no dot. */
    if (is_ipv4(name) || !tm_slice_contains(name, ".") || tm_slice_ends_with(name, ".localhost"))
        return true;
    for (size_t i = 0; i < site->hosts.count; i++) {
        struct tm_slice allowed = name_of(tm_slice_of(site->hosts.items[i]));
        if (tm_slice_equal_ignoring_case(name, allowed) || tm_slice_is(allowed, "*"))
            return true;
    }
    return tm_slice_equal_ignoring_case(name, name_of(authority_of(tm_slice_of(site->public_url))));
}

enum tm_status http_check_host(const struct http_site *site, const struct http_request *request, struct tm_error *err)
{
    struct tm_slice name = name_of(http_header(request, "Host"));
    /* A browser names its origin on every POST and DELETE, so senders across a network may use any name. */
    if (is_own_name(site, name) ||
        (!site->is_loopback && http_method(request) != HTTP_GET && !http_header(request, "Origin").len))
        return TM_OK;
    name.len = TM_MIN(name.len, 80);
    return tm_fail(err, TM_DENIED,
                   "the host name \"%.*s\" is not known to be this collector's; give it --allow-host, "
                   "--public-url or tokens",
                   TM_SLICE_ARG(name));
}
