/* printable.h: other people's text, made safe for a terminal, a log or a chat message.
 *
 * Each of these becomes '?': a byte that is not UTF-8, a control character (so also a line end and an escape), a line
 * or paragraph separator, and a character that reorders the text around it, such as U+202E. */
#pragma once

#include "common/base/buffer.h"

/* Takes the first character of a text that is not empty, and returns it or "?". */
struct tm_slice tm_take_printable(struct tm_slice *rest);
void tm_buffer_add_printable(struct tm_buffer *out, struct tm_slice text);
/* In place. The text never grows. */
void tm_make_printable(char *text);

bool tm_character_is_printable(uint32_t character);
