#include "common/net/fetch.h"

#include <curl/curl.h>
#include <stdio.h>
#include <stdlib.h>

#include "common/base/buffer.h"

enum {
    DEFAULT_TIMEOUT_MS = 30000,
    DEFAULT_MAX_REPLY_BYTES = 64 << 20,
    CANCEL_POLL_MS = 50,
    MAX_RETRY_AFTER_SECONDS = 86400,
};

struct tm_fetch {
    CURLM *multi; /* lets us wake to look at the cancel flag, and keeps the connections */
    CURL *easy;
    struct tm_buffer body;
    size_t max_body_bytes;
    bool body_too_large;
    bool left_open;
    bool reconnected;
    char detail[CURL_ERROR_SIZE];
};

struct tm_fetch *tm_fetch_new(void)
{
    struct tm_fetch *fetch = calloc(1, sizeof *fetch);
    if (!fetch)
        return NULL;
    /* This also sets up the library, which is safe from any thread since libcurl 7.84. */
    fetch->easy = curl_easy_init();
    fetch->multi = fetch->easy ? curl_multi_init() : NULL;
    if (!fetch->multi) {
        tm_fetch_free(fetch);
        return NULL;
    }
    return fetch;
}

void tm_fetch_free(struct tm_fetch *fetch)
{
    if (!fetch)
        return;
    curl_easy_cleanup(fetch->easy);
    curl_multi_cleanup(fetch->multi);
    tm_buffer_free(&fetch->body);
    free(fetch);
}

static size_t keep_body(char *bytes, size_t size, size_t count, void *context)
{
    struct tm_fetch *fetch = context;
    if (size * count > fetch->max_body_bytes - fetch->body.len) {
        fetch->body_too_large = true;
        return 0;
    }
    tm_buffer_add(&fetch->body, bytes, size * count);
    return fetch->body.failed ? 0 : size * count;
}

static enum tm_status add_header(struct curl_slist **list, const char *start, const char *rest, struct tm_error *err)
{
    if (strpbrk(rest, "\r\n"))
        return tm_fail(err, TM_INVALID, "a header cannot hold a line break");

    char *line = NULL;
    if (asprintf(&line, "%s%s", start, rest) < 0)
        return tm_fail_memory(err);
    struct curl_slist *longer = curl_slist_append(*list, line);
    free(line);
    if (!longer)
        return tm_fail_memory(err);
    *list = longer;
    return TM_OK;
}

static enum tm_status list_headers(const struct tm_fetch_request *request, struct curl_slist **list,
                                   struct tm_error *err)
{
    /* Without this, a body over 1 MiB waits for "100 Continue". */
    TM_TRY(add_header(list, "Expect:", "", err));
    if (request->content_type)
        TM_TRY(add_header(list, "Content-Type: ", request->content_type, err));
    if (request->token)
        TM_TRY(add_header(list, "Authorization: Bearer ", request->token, err));
    for (size_t i = 0; i < request->header_count; i++)
        TM_TRY(add_header(list, "", request->headers[i], err));
    return TM_OK;
}

/* Setting NOPROXY replaces the environment's list, so the two are joined. */
static bool bypass_proxy_for_loopback(CURL *easy)
{
    const char *listed = getenv("no_proxy");
    if (!listed)
        listed = getenv("NO_PROXY");
    if (tm_slice_is(tm_slice_of(listed), "*"))
        return true;

    char *hosts = NULL;
    if (asprintf(&hosts, "localhost,127.0.0.1,127.0.0.0/8,::1,%s", listed ? listed : "") < 0)
        return false;
    CURLcode code = curl_easy_setopt(easy, CURLOPT_NOPROXY, hosts);
    free(hosts);
    return code == CURLE_OK;
}

/* Options that copy a string can fail, for want of memory. */
static bool set_text_options(CURL *easy, const struct tm_fetch_request *request)
{
    if (request->ca_file &&
        (curl_easy_setopt(easy, CURLOPT_CAINFO, request->ca_file) || curl_easy_setopt(easy, CURLOPT_CAPATH, NULL)))
        return false;
    return !curl_easy_setopt(easy, CURLOPT_URL, request->url) &&
           !curl_easy_setopt(easy, CURLOPT_PROTOCOLS_STR, "http,https") &&
           !curl_easy_setopt(easy, CURLOPT_USERAGENT, "Tidemark/" TIDEMARK_VERSION) &&
           !curl_easy_setopt(easy, CURLOPT_CUSTOMREQUEST, request->method) &&
           !curl_easy_setopt(easy, CURLOPT_ACCEPT_ENCODING, request->accept_compressed ? "gzip" : NULL) &&
           bypass_proxy_for_loopback(easy);
}

static bool prepare(struct tm_fetch *fetch, const struct tm_fetch_request *request, struct curl_slist *headers)
{
    tm_buffer_clear(&fetch->body);
    fetch->max_body_bytes = request->max_reply_bytes ? request->max_reply_bytes : DEFAULT_MAX_REPLY_BYTES;
    fetch->body_too_large = false;
    fetch->detail[0] = '\0';

    /* Not curl_easy_reset: short of memory, it silently leaves a buffer size of 0, and a later transfer overruns that
     * buffer. */
    curl_easy_cleanup(fetch->easy);
    CURL *easy = fetch->easy = curl_easy_init();
    if (!easy)
        return false;
    curl_easy_setopt(easy, CURLOPT_NOSIGNAL, 1L);
    /* Else a timeout or a cancel would still wait for a stuck name lookup. */
    curl_easy_setopt(easy, CURLOPT_QUICK_EXIT, 1L);
    curl_easy_setopt(easy, CURLOPT_TIMEOUT_MS, (long)(request->timeout_ms ? request->timeout_ms : DEFAULT_TIMEOUT_MS));
    curl_easy_setopt(easy, CURLOPT_ERRORBUFFER, fetch->detail);
    curl_easy_setopt(easy, CURLOPT_WRITEFUNCTION, keep_body);
    curl_easy_setopt(easy, CURLOPT_WRITEDATA, fetch);
    curl_easy_setopt(easy, CURLOPT_HTTPHEADER, headers);
    if (request->content_type) {
        curl_easy_setopt(easy, CURLOPT_POSTFIELDSIZE_LARGE, (curl_off_t)request->body.len);
        curl_easy_setopt(easy, CURLOPT_POSTFIELDS, request->body.len ? request->body.ptr : "");
    }
    return set_text_options(easy, request);
}

static CURLcode await_transfer(CURLM *multi, const atomic_bool *cancel)
{
    for (;;) {
        if (cancel && atomic_load(cancel))
            return CURLE_ABORTED_BY_CALLBACK;
        int count = 0;
        if (curl_multi_perform(multi, &count) != CURLM_OK)
            return CURLE_OUT_OF_MEMORY;
        if (count == 0) {
            const CURLMsg *message = curl_multi_info_read(multi, &count);
            return message ? message->data.result : CURLE_OUT_OF_MEMORY;
        }
        if (curl_multi_poll(multi, NULL, 0, cancel ? CANCEL_POLL_MS : 1000, NULL) != CURLM_OK)
            return CURLE_OUT_OF_MEMORY;
    }
}

static CURLcode transfer(struct tm_fetch *fetch, const atomic_bool *cancel)
{
    if (curl_multi_add_handle(fetch->multi, fetch->easy) != CURLM_OK)
        return CURLE_OUT_OF_MEMORY;
    CURLcode code = await_transfer(fetch->multi, cancel);

    long new_connections = 0;
    curl_socket_t socket = CURL_SOCKET_BAD;
    curl_easy_getinfo(fetch->easy, CURLINFO_NUM_CONNECTS, &new_connections);
    curl_easy_getinfo(fetch->easy, CURLINFO_ACTIVESOCKET, &socket);
    fetch->reconnected = fetch->left_open && new_connections > 0;
    fetch->left_open = socket != CURL_SOCKET_BAD;
    curl_multi_remove_handle(fetch->multi, fetch->easy);
    return code;
}

static enum tm_status explain(const struct tm_fetch *fetch, CURLcode code, struct tm_error *err)
{
    const char *detail = fetch->detail[0] ? fetch->detail : curl_easy_strerror(code);
    if (fetch->body_too_large)
        return tm_fail(err, TM_LIMIT, "the reply is larger than the limit of %zu bytes", fetch->max_body_bytes);
    if (fetch->body.failed)
        return tm_fail_memory(err);

    switch (code) {
    case CURLE_OUT_OF_MEMORY:
        return tm_fail_memory(err);
    case CURLE_ABORTED_BY_CALLBACK:
        return tm_fail(err, TM_CANCELLED, "the request was cancelled");
    case CURLE_OPERATION_TIMEDOUT:
        return tm_fail(err, TM_TIMEOUT, "%s", detail);
    case CURLE_URL_MALFORMAT:
    case CURLE_UNSUPPORTED_PROTOCOL:
        return tm_fail(err, TM_INVALID, "%s", detail);
    case CURLE_PEER_FAILED_VERIFICATION:
    case CURLE_SSL_CACERT_BADFILE:
        return tm_fail(err, TM_DENIED, "%s", detail);
    default:
        return tm_fail(err, TM_IO, "%s", detail);
    }
}

static struct tm_fetch_reply read_reply(const struct tm_fetch *fetch)
{
    long status = 0;
    const char *content_type = NULL;
    const char *redirect = NULL;
    curl_off_t retry_after_seconds = 0;
    curl_easy_getinfo(fetch->easy, CURLINFO_RESPONSE_CODE, &status);
    curl_easy_getinfo(fetch->easy, CURLINFO_CONTENT_TYPE, &content_type);
    curl_easy_getinfo(fetch->easy, CURLINFO_REDIRECT_URL, &redirect);
    curl_easy_getinfo(fetch->easy, CURLINFO_RETRY_AFTER, &retry_after_seconds);

    struct curl_header *date = NULL;
    int64_t date_seconds = 0;
    if (curl_easy_header(fetch->easy, "Date", 0, CURLH_HEADER, -1, &date) == CURLHE_OK)
        date_seconds = curl_getdate(date->value, NULL);

    return (struct tm_fetch_reply){
        .status = (int)status,
        .body = tm_buffer_slice(&fetch->body),
        .content_type = tm_slice_of(content_type),
        .redirect = redirect,
        .retry_after_ms = TM_MAX(TM_MIN(retry_after_seconds, MAX_RETRY_AFTER_SECONDS), 0) * 1000,
        .date_ms = TM_MAX(date_seconds, 0) * 1000,
        .connection_was_lost = fetch->reconnected,
    };
}

enum tm_status tm_fetch(struct tm_fetch *fetch, const struct tm_fetch_request *request, struct tm_fetch_reply *reply,
                        struct tm_error *err)
{
    struct curl_slist *headers = NULL;
    *reply = (struct tm_fetch_reply){0};

    enum tm_status status = list_headers(request, &headers, err);
    if (status == TM_OK) {
        CURLcode code = prepare(fetch, request, headers) ? transfer(fetch, request->cancel) : CURLE_OUT_OF_MEMORY;
        if (code == CURLE_OK)
            *reply = read_reply(fetch);
        else
            status = explain(fetch, code, err);
    }
    curl_slist_free_all(headers);
    return status;
}

void tm_fetch_describe_status(const struct tm_fetch_reply *reply, struct tm_error *out)
{
    char *target = reply->redirect ? tm_fetch_public_url(reply->redirect) : NULL;
    tm_error_set(out, "HTTP %d%s%s", reply->status, target ? ", a redirect to " : "", target ? target : "");
    free(target);
}

const char *tm_fetch_header(struct tm_fetch *fetch, const char *name)
{
    struct curl_header *header;
    return curl_easy_header(fetch->easy, name, 0, CURLH_HEADER, -1, &header) == CURLHE_OK ? header->value : NULL;
}

enum tm_status tm_fetch_check_url(const char *url, struct tm_error *err)
{
    if (strncasecmp(url, "http://", 7) != 0 && strncasecmp(url, "https://", 8) != 0)
        return tm_fail(err, TM_INVALID, "the address must begin with http:// or https://");

    CURLU *parts = curl_url();
    if (!parts)
        return tm_fail_memory(err);
    CURLUcode code = curl_url_set(parts, CURLUPART_URL, url, 0);
    curl_url_cleanup(parts);
    return code == CURLUE_OK ? TM_OK : tm_fail(err, TM_INVALID, "bad address: %s", curl_url_strerror(code));
}

char *tm_fetch_join(const char *base, const char *path)
{
    size_t len = strlen(base);
    while (len && base[len - 1] == '/')
        len--;
    char *url = NULL;
    return asprintf(&url, "%.*s%s", (int)len, base, path) < 0 ? NULL : url;
}

void tm_fetch_add_escaped(struct tm_buffer *out, struct tm_slice text)
{
    /* libcurl measures a text whose length is 0 for itself. */
    char *escaped = text.len <= INT_MAX ? curl_easy_escape(NULL, text.len ? text.ptr : "", (int)text.len) : NULL;
    tm_buffer_add_slice(out, tm_slice_of(escaped));
    out->failed |= !escaped;
    curl_free(escaped);
}

static const char *authority_of(const char *url)
{
    const char *scheme_end = strstr(url, "://");
    return scheme_end ? scheme_end + 3 : url;
}

static const char *host_of(const char *authority)
{
    const char *password_end = memrchr(authority, '@', strcspn(authority, "/?#"));
    return password_end ? password_end + 1 : authority;
}

struct tm_slice tm_fetch_address(const char *url)
{
    const char *host = host_of(authority_of(url));
    return (struct tm_slice){host, strcspn(host, "/?#")};
}

bool tm_fetch_has_credentials(const char *url)
{
    return host_of(authority_of(url)) != authority_of(url);
}

char *tm_fetch_public_url(const char *url)
{
    const char *authority = authority_of(url);
    const char *host = host_of(authority);
    char *shown = NULL;
    if (asprintf(&shown, "%.*s%.*s", (int)(authority - url), url, (int)strcspn(host, "?#"), host) < 0)
        return NULL;
    return shown;
}
