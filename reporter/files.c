#include "reporter/files.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

enum { READ_BYTES = 4096, MAX_SMALL_FILE_BYTES = 1 << 20 };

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

static bool read_path(int dir, const char *path, size_t max_bytes, bool in_one_piece, struct tm_buffer *out)
{
    tm_buffer_clear(out);
    int fd = openat(dir, path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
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
    return read_path(dir, path, max_bytes, false, out);
}

bool file_read_small(int dir, const char *path, struct tm_buffer *out)
{
    return read_path(dir, path, MAX_SMALL_FILE_BYTES, true, out);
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
