#include "common/text/text_input.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <uniconv.h>

/* Closes the file, unless it is standard input. */
static enum tm_status read_bytes(FILE *file, const char *path, size_t limit_bytes, struct tm_buffer *out,
                                 struct tm_error *err)
{
    if (!file)
        return tm_fail(err, TM_IO, "cannot read %s: %s", path, strerror(errno));
    char part[4096];
    size_t count = sizeof part;
    while (count == sizeof part && out->len <= limit_bytes && !out->failed) {
        count = fread(part, 1, sizeof part, file);
        tm_buffer_add(out, part, count);
    }
    int cause = ferror(file) ? errno : 0;
    if (file != stdin)
        fclose(file);
    if (cause)
        return tm_fail(err, TM_IO, "cannot read %s: %s", path, strerror(cause));
    if (out->len > limit_bytes)
        return tm_fail(err, TM_LIMIT, "%s is larger than the limit of %zu bytes", path, limit_bytes);
    return out->failed ? tm_fail_memory(err) : TM_OK;
}

/* Takes a byte order mark, and returns the encoding that it names. NULL for UTF-8, with or without one. */
static const char *take_mark(struct tm_slice *text)
{
    if (tm_slice_take_prefix(text, "\xff\xfe"))
        return "UTF-16LE";
    if (tm_slice_take_prefix(text, "\xfe\xff"))
        return "UTF-16BE";
    tm_slice_take_prefix(text, "\xef\xbb\xbf");
    return NULL;
}

/* `text` may lie in `out`, which has room for it. */
static void copy_with_plain_line_ends(struct tm_slice text, struct tm_buffer *out)
{
    out->len = 0;
    for (size_t i = 0; i < text.len; i++) {
        if (text.ptr[i] != '\r')
            out->data[out->len++] = text.ptr[i];
        else if (i + 1 == text.len || text.ptr[i + 1] != '\n')
            out->data[out->len++] = '\n';
    }
}

enum tm_status text_file_read(const char *path, size_t limit_bytes, struct tm_buffer *out, struct tm_error *err)
{
    FILE *file = strcmp(path, "-") == 0 ? stdin : fopen(path, "rbe");
    if (file == stdin)
        path = "standard input";
    TM_TRY(read_bytes(file, path, limit_bytes, out, err));

    struct tm_slice text = tm_buffer_slice(out);
    const char *encoding = take_mark(&text);
    if (encoding) {
        size_t length = 0;
        uint8_t *decoded = u8_conv_from_encoding(encoding, iconveh_error, text.ptr, text.len, NULL, NULL, &length);
        if (!decoded)
            return tm_fail(err, TM_INVALID, "%s cannot be decoded as %s; save it as UTF-8", path, encoding);
        tm_buffer_clear(out);
        tm_buffer_add(out, decoded, length);
        free(decoded);
        text = tm_buffer_slice(out);
    }
    if (memchr(text.ptr, '\0', text.len))
        return tm_fail(err, TM_INVALID, "%s holds a NUL byte; save it as UTF-8 text", path);
    copy_with_plain_line_ends(text, out);
    return out->failed ? tm_fail_memory(err) : TM_OK;
}

enum tm_status text_receive(struct tm_slice *text, struct tm_error *err)
{
    const char *encoding = take_mark(text);
    return encoding ? tm_fail(err, TM_INVALID, "the text is %s; it must be UTF-8", encoding) : TM_OK;
}

#define NO_BREAK_SPACE "\xc2\xa0"
#define TERMINAL_CODE "\033["

void text_make_plain(struct tm_buffer *text)
{
    struct tm_slice rest = tm_buffer_slice(text);
    for (text->len = 0; rest.len;) {
        if (tm_slice_take_prefix(&rest, TERMINAL_CODE)) {
            while (rest.len && rest.ptr[0] >= '0' && rest.ptr[0] < '@')
                tm_slice_take(&rest, 1);
            tm_slice_take(&rest, rest.len && rest.ptr[0] >= '@');
        } else {
            text->data[text->len++] = tm_slice_take_prefix(&rest, NO_BREAK_SPACE) ? ' ' : *tm_slice_take(&rest, 1).ptr;
        }
    }
}

bool text_is_plain(struct tm_slice text)
{
    return !tm_slice_contains(text, NO_BREAK_SPACE) && !tm_slice_contains(text, TERMINAL_CODE);
}
