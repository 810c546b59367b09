/* files.h: reading the small files and the folders of /proc and /sys, with few system calls. */
#pragma once

#include <dirent.h>

#include "common/base/buffer.h"

/* Replaces out's content with the file's, up to max_bytes. `dir` is an open folder or AT_FDCWD.
 * False, with errno set, on failure. Never blocks on a FIFO. */
bool file_read(int dir, const char *path, size_t max_bytes, struct tm_buffer *out);

/* The same, but fails if the name is a symbolic link's. */
bool file_read_no_link(int dir, const char *name, size_t max_bytes, struct tm_buffer *out);

/* The same for a file of a few kilobytes that the kernel writes in one piece, such as stat or status. */
bool file_read_small(int dir, const char *path, struct tm_buffer *out);

/* Reads a file of any size in little memory. A line of over 16 KiB comes in pieces. False if the file cannot be read
 * or is empty, or as soon as the visitor returns false. */
typedef bool file_line_visitor(void *context, struct tm_slice line);
bool file_read_lines(int dir, const char *path, file_line_visitor *visit, void *context);

/* False, with errno set, unless all of it was written. */
bool file_write_all(int fd, struct tm_slice bytes);

/* opendir, relative to an open folder. */
DIR *folder_open(int dir, const char *path);
