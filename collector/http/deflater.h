/* deflater.h: one gzip stream, made in parts. (libdeflate takes only whole bodies, and some clients read only the first
 * of several gzip members.) */
#pragma once

#include "common/base/buffer.h"

struct http_deflater;

/* Level 1 is the fastest and 9 the smallest. NULL without memory. */
struct http_deflater *http_deflater_new(int level);
/* Appends all that is needed to read this part. Check out->failed. */
void http_deflate(struct http_deflater *deflater, struct tm_slice part, bool is_last, struct tm_buffer *out);
void http_deflater_free(struct http_deflater *deflater); /* Accepts NULL. */
