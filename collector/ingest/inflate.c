#include "collector/ingest/inflate.h"

#include "common/base/gzip.h"

#include <snappy-c.h>
#include <zstd.h>
#include <zstd_errors.h>

enum { KEPT_BYTES = 2 * 1024 * 1024 };

enum tm_status inflate_encoding_of(struct tm_slice header, enum inflate_encoding *out, struct tm_error *err)
{
    static const struct {
        const char *name;
        enum inflate_encoding encoding;
    } known[] = {{"snappy", INFLATE_SNAPPY},
                 {"gzip", INFLATE_GZIP},
                 {"zstd", INFLATE_ZSTD},
                 {"x-gzip", INFLATE_GZIP},
                 {"identity", INFLATE_NONE}};

    header = tm_slice_trim(header);
    if (header.len == 0)
        return TM_OK;
    for (size_t i = 0; i < TM_COUNT(known); i++) {
        if (tm_slice_is_ignoring_case(header, known[i].name)) {
            *out = known[i].encoding;
            return TM_OK;
        }
    }
    return tm_fail(err, TM_UNSUPPORTED, "Content-Encoding must be gzip, snappy, zstd or identity, not \"%.*s\"",
                   TM_SLICE_ARG(header));
}

static enum tm_status unsnappy(struct tm_slice body, size_t max_bytes, struct tm_buffer *out, struct tm_error *err)
{
    size_t size = 0;
    if (snappy_uncompressed_length(body.ptr, body.len, &size) == SNAPPY_OK) {
        if (size > max_bytes)
            return TM_LIMIT;
        if (!tm_buffer_reserve(out, size))
            return tm_fail_memory(err);
        if (snappy_uncompress(body.ptr, body.len, out->data, &size) == SNAPPY_OK) {
            out->len = size;
            return TM_OK;
        }
    }
    return tm_fail(err, TM_INVALID, "the body is not valid snappy (the block format, without framing)");
}

static enum tm_status unzstd(struct inflater *inflater, struct tm_slice body, size_t max_bytes, struct tm_error *err)
{
    if (!inflater->zstd)
        inflater->zstd = ZSTD_createDCtx();
    /* A frame need not state its size. Room for the limit costs nothing until it is written to. */
    if (!inflater->zstd || !tm_buffer_reserve(&inflater->plain, max_bytes))
        return tm_fail_memory(err);
    size_t size = ZSTD_decompressDCtx(inflater->zstd, inflater->plain.data, max_bytes, body.ptr, body.len);
    if (ZSTD_getErrorCode(size) == ZSTD_error_dstSize_tooSmall)
        return TM_LIMIT;
    if (ZSTD_isError(size))
        return tm_fail(err, TM_INVALID, "the body is not valid zstd: %s", ZSTD_getErrorName(size));
    inflater->plain.len = size;
    return TM_OK;
}

enum tm_status inflate_body(struct inflater *inflater, enum inflate_encoding encoding, struct tm_slice body,
                            size_t max_bytes, struct tm_slice *plain, struct tm_error *err)
{
    enum tm_status status = body.len > max_bytes ? TM_LIMIT : TM_OK;
    tm_buffer_clear(&inflater->plain);
    if (status == TM_OK && encoding == INFLATE_GZIP)
        status = tm_gunzip(body, max_bytes, &inflater->plain, err);
    else if (status == TM_OK && encoding == INFLATE_SNAPPY)
        status = unsnappy(body, max_bytes, &inflater->plain, err);
    else if (status == TM_OK && encoding == INFLATE_ZSTD)
        status = unzstd(inflater, body, max_bytes, err);

    if (status != TM_OK)
        inflate_recycle(&inflater->plain);
    if (status == TM_LIMIT)
        return tm_fail(err, TM_LIMIT, "once inflated, the body is over the size limit of %zu MiB", max_bytes >> 20);
    *plain = encoding == INFLATE_NONE ? body : tm_buffer_slice(&inflater->plain);
    return status;
}

void inflate_recycle(struct tm_buffer *buffer)
{
    if (buffer->capacity > KEPT_BYTES)
        tm_buffer_free(buffer);
    tm_buffer_clear(buffer);
}

void inflater_free(struct inflater *inflater)
{
    tm_buffer_free(&inflater->plain);
    ZSTD_freeDCtx(inflater->zstd);
    inflater->zstd = NULL;
}
