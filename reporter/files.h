/* files.h: reading the small files and the folders of /proc and /sys, with few system calls. */
#pragma once

#include <dirent.h>

#include "common/base/buffer.h"

/* Replaces out's content with the file's, up to max_bytes. `dir` is an open folder or AT_FDCWD.
 * False, with errno set, on failure. Never blocks on a FIFO. */
bool file_read(int dir, const char *path, size_t max_bytes, struct tm_buffer *out);

/* The same for a file of a few kilobytes that the kernel writes in one piece, such as stat or status. */
bool file_read_small(int dir, const char *path, struct tm_buffer *out);

/* False, with errno set, unless all of it was written. */
bool file_write_all(int fd, struct tm_slice bytes);

/* opendir, relative to an open folder. */
DIR *folder_open(int dir, const char *path);
