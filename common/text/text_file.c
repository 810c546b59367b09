#include "common/text/text_file.h"

#include <errno.h>
#include <iconv.h>
#include <stdio.h>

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

static bool decode_utf16(struct tm_buffer *text)
{
    iconv_t decoder = iconv_open("UTF-8", "UTF-16");
    if ((intptr_t)decoder == -1)
        return false;
    struct tm_buffer decoded = {0};
    char *from = text->data;
    size_t left = text->len;
    size_t room = 2 * left;
    char *to = tm_buffer_reserve(&decoded, room);
    bool done = to && iconv(decoder, &from, &left, &to, &room) != (size_t)-1;
    iconv_close(decoder);
    decoded.len = done ? (size_t)(to - decoded.data) : 0;
    tm_buffer_free(text);
    *text = decoded;
    return done;
}

enum tm_status text_file_read(const char *path, size_t limit_bytes, struct tm_buffer *out, struct tm_error *err)
{
    FILE *file = strcmp(path, "-") == 0 ? stdin : fopen(path, "rbe");
    if (file == stdin)
        path = "standard input";
    TM_TRY(read_bytes(file, path, limit_bytes, out, err));
    struct tm_slice text = tm_buffer_slice(out);
    if ((tm_slice_starts_with(text, "\xff\xfe") || tm_slice_starts_with(text, "\xfe\xff")) && !decode_utf16(out))
        return tm_fail(err, TM_INVALID, "%s cannot be decoded as UTF-16; save it as UTF-8", path);

    text = tm_buffer_slice(out);
    tm_slice_skip_bom(&text);
    out->len = 0;
    for (size_t i = 0; i < text.len; i++) {
        if (text.ptr[i] == '\0')
            return tm_fail(err, TM_INVALID, "%s holds a NUL byte; save it as UTF-8 text", path);
        if (text.ptr[i] != '\r')
            out->data[out->len++] = text.ptr[i];
        else if (i + 1 == text.len || text.ptr[i + 1] != '\n')
            out->data[out->len++] = '\n';
    }
    return TM_OK;
}
