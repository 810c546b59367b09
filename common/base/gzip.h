/* gzip.h: whole gzip bodies, through libdeflate. Any thread. */
#pragma once

#include "common/base/buffer.h"
#include "common/base/error.h"
#include "common/base/slice.h"

/* Appends one gzip member at the fastest level. */
enum tm_status tm_gzip(struct tm_slice plain, struct tm_buffer *out, struct tm_error *err);

/* Appends what all members hold, and nothing on failure. TM_LIMIT past max_bytes, for which no more than that is
 * allocated; TM_INVALID when damaged or cut short. */
enum tm_status tm_gunzip(struct tm_slice packed, size_t max_bytes, struct tm_buffer *out, struct tm_error *err);
