#include "collector/http/deflater.h"

#include <stdlib.h>
#define ZLIB_CONST
#include <zlib.h>

enum { GZIP_WRAPPER = 16, MEMORY_LEVEL = 8, STEP_BYTES = 32 << 10 };

struct http_deflater {
    z_stream stream;
};

struct http_deflater *http_deflater_new(int level)
{
    struct http_deflater *deflater = calloc(1, sizeof *deflater);
    if (deflater && deflateInit2(&deflater->stream, level, Z_DEFLATED, MAX_WBITS + GZIP_WRAPPER, MEMORY_LEVEL,
                                 Z_DEFAULT_STRATEGY) == Z_OK)
        return deflater;
    free(deflater);
    return NULL;
}

void http_deflate(struct http_deflater *deflater, struct tm_slice part, bool is_last, struct tm_buffer *out)
{
    z_stream *stream = &deflater->stream;
    out->failed |= part.len > UINT_MAX;
    stream->next_in = (const Bytef *)part.ptr;
    stream->avail_in = (uInt)part.len;
    do {
        stream->next_out = (Bytef *)tm_buffer_reserve(out, STEP_BYTES);
        if (!stream->next_out)
            return;
        stream->avail_out = STEP_BYTES;
        deflate(stream, is_last ? Z_FINISH : Z_SYNC_FLUSH);
        out->len += STEP_BYTES - stream->avail_out;
    } while (stream->avail_out == 0);
}

void http_deflater_free(struct http_deflater *deflater)
{
    if (deflater)
        deflateEnd(&deflater->stream);
    free(deflater);
}
