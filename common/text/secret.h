/* secret.h: token and cookie files, as people save them. */
#pragma once

#include "common/base/buffer.h"
#include "common/base/error.h"

/* Appends the file's secrets to out, each followed by a newline: one a line, without a BOM, blank lines, lines that
 * begin with '#', or surrounding white space. Fails when there is none, or when one could not go into an HTTP
 * header. A message never quotes a secret. */
enum tm_status secret_read_all(const char *path, struct tm_buffer *out, struct tm_error *err);
/* The first of them. The caller frees *out. */
enum tm_status secret_read(const char *path, char **out, struct tm_error *err);
