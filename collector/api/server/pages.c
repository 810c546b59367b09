/* The dashboard's files and the API's description, which are compiled in. They hold no data, so they need no token. */
#include "collector/api/server/call.h"

#include "collector/api/server/routes.h"
#include "common/base/embedded.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <xxhash.h>

#define CONTENT_SECURITY_POLICY                                                                     \
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; " \
    "base-uri 'none'; form-action 'none'; frame-ancestors 'none'"

enum { GZIP_LEVEL = 6 };

struct page {
    const struct tm_embedded *file;
    char tag[24]; /* empty until the first request */
    struct tm_buffer gzipped;
};

/* The description, then the files of web/. */
struct pages {
    size_t count;
    struct page items[];
};

struct pages *pages_new(void)
{
    size_t count = 1;
    while (tm_embedded_web[count - 1].path)
        count++;
    struct pages *pages = calloc(1, sizeof *pages + (count * sizeof(struct page)));
    if (!pages)
        return NULL;
    pages->count = count;
    pages->items[0].file = tm_embedded_find(tm_embedded_schema, "openapi.json");
    for (size_t i = 1; i < count; i++)
        pages->items[i].file = &tm_embedded_web[i - 1];
    return pages;
}

void pages_free(struct pages *pages)
{
    for (size_t i = 0; pages && i < pages->count; i++)
        tm_buffer_free(&pages->items[i].gzipped);
    free(pages);
}

static const char *content_type_of(const char *path)
{
    static const char *const types[][2] = {
        {".html", "text/html; charset=utf-8"}, {".js", "text/javascript; charset=utf-8"},
        {".css", "text/css; charset=utf-8"},   {".svg", "image/svg+xml"},
        {".json", "application/json"},         {".png", "image/png"},
    };
    for (size_t i = 0; i < TM_COUNT(types); i++)
        if (tm_slice_ends_with(tm_slice_of(path), types[i][0]))
            return types[i][1];
    return "application/octet-stream";
}

static void prepare(struct page *page, struct tm_slice content)
{
    /* Weak, because one tag stands for the plain and the gzipped bytes. */
    snprintf(page->tag, sizeof page->tag, "W/\"%016" PRIx64 "\"", (uint64_t)XXH3_64bits(content.ptr, content.len));
    struct http_deflater *deflater = http_deflater_new(GZIP_LEVEL);
    if (deflater)
        http_deflate(deflater, content, true, &page->gzipped);
    http_deflater_free(deflater);
    if (page->gzipped.failed)
        tm_buffer_free(&page->gzipped);
}

static enum tm_status send_page(struct api_call *call, struct page *page)
{
    struct http_request *request = call->request;
    struct tm_slice content = {page->file->data, page->file->len};
    if (!page->tag[0])
        prepare(page, content);
    http_add_header(request, "ETag", page->tag);
    http_add_header(request, "Cache-Control", "no-cache");
    http_add_header(request, "Vary", "Accept-Encoding");
    http_add_header(request, "Content-Security-Policy", CONTENT_SECURITY_POLICY);
    http_add_header(request, "Referrer-Policy", "same-origin");
    if (page->gzipped.len && http_accepts_gzip(request)) {
        http_add_header(request, "Content-Encoding", "gzip");
        content = tm_buffer_slice(&page->gzipped);
    }
    /* A 304 is given the body too: libmicrohttpd sends its length, as HTTP asks, and not its bytes. */
    bool is_current = tm_slice_contains(http_header(request, "If-None-Match"), page->tag + strlen("W/"));
    api_defer(call);
    http_reply_static(request, is_current ? 304 : 200, content_type_of(page->file->path), content);
    return TM_OK;
}

static enum tm_status handle_description(struct api_call *call, struct tm_error *err)
{
    (void)err;
    return send_page(call, &call->api->dispatch->pages->items[0]);
}

static enum tm_status handle_file(struct api_call *call, struct tm_error *err)
{
    struct pages *pages = call->api->dispatch->pages;
    struct tm_slice path = call->segment.len ? call->segment : TM_SLICE("index.html");
    for (size_t i = 1; i < pages->count; i++)
        if (tm_slice_is(path, pages->items[i].file->path))
            return send_page(call, &pages->items[i]);
    return tm_fail(err, TM_NOT_FOUND, "no such route or page: /%.*s", TM_SLICE_ARG(path));
}

const struct route api_page_routes[] = {
    {HTTP_GET, "/api/v1/openapi.json", ROUTE_OPEN, handle_description, .runs_inline = true},
    {HTTP_GET, "/", ROUTE_OPEN, handle_file, .runs_inline = true},
    {HTTP_GET, "/{file}", ROUTE_OPEN, handle_file, .runs_inline = true},
    {0},
};
