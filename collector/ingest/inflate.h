/* inflate.h: undoes a body's Content-Encoding, into memory that is reused from one body to the next.
 * Threads: one at a time. A zeroed struct is ready for use. */
#pragma once

#include "common/base/buffer.h"
#include "common/base/error.h"

enum inflate_encoding { INFLATE_NONE, INFLATE_GZIP, INFLATE_SNAPPY, INFLATE_ZSTD };

struct inflater {
    struct tm_buffer plain;
    struct ZSTD_DCtx_s *zstd;
};

/* From the header's value; an empty one leaves *out as it was. TM_UNSUPPORTED for any other encoding. */
enum tm_status inflate_encoding_of(struct tm_slice header, enum inflate_encoding *out, struct tm_error *err);
/* *plain is borrowed until the next call. TM_LIMIT past max_bytes; TM_INVALID when damaged. */
enum tm_status inflate_body(struct inflater *inflater, enum inflate_encoding encoding, struct tm_slice body,
                            size_t max_bytes, struct tm_slice *plain, struct tm_error *err);
/* Empties a scratch buffer, and frees it if an unusually large push made it grow. */
void inflate_recycle(struct tm_buffer *buffer);
void inflater_free(struct inflater *inflater);
