/* text_input.h: the one way in for text that a person wrote, whatever editor saved it.
 * Only this module knows about byte order marks and encodings. Behind it, all text is UTF-8. */
#pragma once

#include "common/base/buffer.h"
#include "common/base/error.h"

/* Fills an empty buffer with the file as UTF-8, with LF for every kind of line end. A byte order mark names the
 * encoding, and is dropped. Refuses a file past the limit or with a NUL in it. Messages name the path. The path "-" is
 * standard input. The caller frees the buffer. */
enum tm_status text_file_read(const char *path, size_t limit_bytes, struct tm_buffer *out, struct tm_error *err);

/* The same for text that came in a request, which is borrowed: so it must be UTF-8, and its line ends stay. */
enum tm_status text_receive(struct tm_slice *text, struct tm_error *err);

/* Mends what copying leaves in a text, unseen: a web page's no-break spaces become spaces, and a terminal's codes for
 * colour and the cursor go. */
void text_make_plain(struct tm_buffer *text);
bool text_is_plain(struct tm_slice text);
