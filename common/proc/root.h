/* root.h: an open /proc, or a folder that looks like one. Threads: one at a time. */
#pragma once

#include "common/base/buffer.h"
#include "common/base/error.h"

struct proc_root {
    int dir;
    bool is_procfs;
    bool native; /* its pids are those of our own namespace, so system calls can take them */
    uint64_t page_bytes;
    uint64_t ticks_per_second;
    struct tm_buffer scratch;
};

/* "PID/file", relative to the root. */
struct proc_path {
    char text[48];
};

enum tm_status proc_root_open(const char *path, struct proc_root *root, struct tm_error *err);
void proc_root_close(struct proc_root *root);

struct proc_path proc_path_of(int32_t pid, const char *file);
/* *text is borrowed until the next read. False, with errno set and *text empty, on failure. */
bool proc_read(struct proc_root *root, const char *file, struct tm_slice *text);
bool proc_read_pid(struct proc_root *root, int32_t pid, const char *file, struct tm_slice *text);

/* The CPU time of all of a process's threads, at a tenth of the cost of a file. PROC_ABSENT if the root is not native,
 * or the pid is no process's: a further thread's is not. */
uint64_t proc_cpu_clock_ns(const struct proc_root *root, int32_t pid);

struct pid_list {
    int32_t *items;
    size_t count;
    size_t capacity;
};

/* The numbered entries of a folder, such as "." or "PID/task", in rising order. False, with errno set, on failure. */
bool proc_list(const struct proc_root *root, const char *folder, struct pid_list *out);

/* When the main thread ends before the others, the process's memory shows only under theirs. Returns one of
 * them, or 0. `tasks` is the process's "task" folder, relative to the open folder `dir`. */
int32_t proc_other_thread(int dir, const char *tasks, int32_t pid);
