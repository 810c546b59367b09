/* text_file.h: a small text file that a person wrote, whatever editor saved it. */
#pragma once

#include "common/base/buffer.h"
#include "common/base/error.h"

/* Fills an empty buffer with the file as UTF-8 without a BOM, with LF for every kind of line end. UTF-16 is known by
 * its BOM. Refuses a file past the limit or with a NUL in it. Messages name the path. The path "-" is standard input.
 * The caller frees the buffer. */
enum tm_status text_file_read(const char *path, size_t limit_bytes, struct tm_buffer *out, struct tm_error *err);
