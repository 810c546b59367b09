#include "common/base/files.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

enum { READ_BYTES = 4096, MAX_SMALL_FILE_BYTES = 1 << 20, MAX_LINE_BYTES = 16 << 10 };
enum { READ_FLAGS = O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY };

static bool read_open_file(int fd, size_t max_bytes, bool in_one_piece, struct tm_buffer *out)
{
    while (out->len < max_bytes) {
        size_t wanted = TM_MIN(TM_MAX(out->len, (size_t)READ_BYTES), max_bytes - out->len);
        char *room = tm_buffer_reserve(out, wanted);
        if (!room) {
            errno = ENOMEM;
            return false;
        }
        ssize_t got = read(fd, room, wanted);
        if (got < 0)
            return false;
        out->len += (size_t)got;
        if (got == 0 || (in_one_piece && (size_t)got < wanted))
            break;
    }
    return true;
}

static bool read_path(int dir, const char *path, int flags, size_t max_bytes, bool in_one_piece, struct tm_buffer *out)
{
    tm_buffer_clear(out);
    int fd = openat(dir, path, READ_FLAGS | flags);
    if (fd < 0)
        return false;
    bool ok = read_open_file(fd, max_bytes, in_one_piece, out);
    int cause = errno;
    close(fd);
    errno = cause;
    return ok;
}

bool file_read(int dir, const char *path, size_t max_bytes, struct tm_buffer *out)
{
    return read_path(dir, path, 0, max_bytes, false, out);
}

bool file_read_no_link(int dir, const char *name, size_t max_bytes, struct tm_buffer *out)
{
    return read_path(dir, name, O_NOFOLLOW, max_bytes, false, out);
}

bool file_read_small(int dir, const char *path, struct tm_buffer *out)
{
    return read_path(dir, path, 0, MAX_SMALL_FILE_BYTES, true, out);
}

static bool visit_lines(int fd, file_line_visitor *visit, void *context)
{
    char text[MAX_LINE_BYTES];
    size_t len = 0;
    for (bool any = false;; any = true) {
        ssize_t got = read(fd, text + len, sizeof text - len);
        if (got <= 0)
            return got == 0 && any && (!len || visit(context, (struct tm_slice){text, len}));
        len += (size_t)got;
        const char *last_end = memrchr(text, '\n', len);
        size_t whole = last_end ? (size_t)(last_end + 1 - text) : len == sizeof text ? len : 0;
        for (struct tm_slice rest = {text, whole}, line; tm_slice_take_line(&rest, &line);) {
            if (!visit(context, line))
                return false;
        }
        memmove(text, text + whole, len - whole);
        len -= whole;
    }
}

bool file_read_lines(int dir, const char *path, file_line_visitor *visit, void *context)
{
    int fd = openat(dir, path, READ_FLAGS);
    if (fd < 0)
        return false;
    bool ok = visit_lines(fd, visit, context);
    close(fd);
    return ok;
}

bool file_write_all(int fd, struct tm_slice bytes)
{
    while (bytes.len) {
        ssize_t written = write(fd, bytes.ptr, bytes.len);
        if (written < 0)
            return false;
        tm_slice_take(&bytes, (size_t)written);
    }
    return true;
}

DIR *folder_open(int dir, const char *path)
{
    int fd = openat(dir, path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (fd < 0)
        return NULL;
    DIR *folder = fdopendir(fd);
    if (!folder) {
        close(fd);
        errno = ENOMEM;
    }
    return folder;
}
