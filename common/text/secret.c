#include "common/text/secret.h"

#include "common/text/text_input.h"

#define FILE_LIMIT_BYTES ((size_t)1 << 20)
#define SECRET_LIMIT_BYTES 4096

static bool fits_header(struct tm_slice secret)
{
    for (size_t i = 0; i < secret.len; i++)
        if ((unsigned char)secret.ptr[i] < ' ' || secret.ptr[i] == '\x7f')
            return false;
    return secret.len <= SECRET_LIMIT_BYTES;
}

static enum tm_status collect(const char *path, struct tm_slice text, struct tm_buffer *out, struct tm_error *err)
{
    size_t start = out->len;
    struct tm_slice line;
    for (size_t number = 1; tm_slice_take_line(&text, &line); number++) {
        line = tm_slice_trim(line);
        if (!line.len || line.ptr[0] == '#')
            continue;
        if (!fits_header(line))
            return tm_fail(err, TM_INVALID, "%s:%zu: a secret has at most %d bytes, and no control character", path,
                           number, SECRET_LIMIT_BYTES);
        tm_buffer_add_slice(out, line);
        tm_buffer_add_char(out, '\n');
    }
    if (out->failed)
        return tm_fail_memory(err);
    return out->len > start ? TM_OK : tm_fail(err, TM_INVALID, "%s is empty, or holds only # comments", path);
}

enum tm_status secret_read_all(const char *path, struct tm_buffer *out, struct tm_error *err)
{
    struct tm_buffer text = {0};
    enum tm_status status = text_file_read(path, FILE_LIMIT_BYTES, &text, err);
    if (status == TM_OK)
        status = collect(path, tm_buffer_slice(&text), out, err);
    tm_buffer_free(&text);
    return status;
}

enum tm_status secret_read(const char *path, char **out, struct tm_error *err)
{
    struct tm_buffer secrets = {0};
    enum tm_status status = secret_read_all(path, &secrets, err);
    if (status == TM_OK) {
        struct tm_slice rest = tm_buffer_slice(&secrets);
        *out = tm_slice_copy(tm_slice_take_until(&rest, '\n'));
        status = *out ? TM_OK : tm_fail_memory(err);
    }
    tm_buffer_free(&secrets);
    return status;
}
