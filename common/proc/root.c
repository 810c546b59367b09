#include "common/proc/root.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <linux/magic.h>
#include <stdlib.h>
#include <sys/vfs.h>
#include <time.h>
#include <unistd.h>

#include "common/base/files.h"
#include "common/proc/fields.h"
#include "common/text/number.h"

enum { MAX_FILE_BYTES = 4 << 20 };

static bool shows_our_pids(int dir)
{
    char self[TM_NUMBER_SIZE];
    ssize_t len = readlinkat(dir, "self", self, sizeof self);
    return len > 0 && proc_parse_number((struct tm_slice){self, (size_t)len}) == (uint64_t)getpid();
}

enum tm_status proc_root_open(const char *path, struct proc_root *root, struct tm_error *err)
{
    *root = (struct proc_root){
        .dir = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC),
        .page_bytes = (uint64_t)sysconf(_SC_PAGESIZE),
        .ticks_per_second = (uint64_t)sysconf(_SC_CLK_TCK),
    };
    if (root->dir < 0)
        return tm_fail(err, TM_IO, "cannot open %s: %s", path, strerror(errno));
    struct statfs filesystem;
    root->is_procfs = fstatfs(root->dir, &filesystem) == 0 && filesystem.f_type == PROC_SUPER_MAGIC;
    root->native = root->is_procfs && shows_our_pids(root->dir);
    return TM_OK;
}

void proc_root_close(struct proc_root *root)
{
    if (root->dir >= 0)
        close(root->dir);
    tm_buffer_free(&root->scratch);
}

struct proc_path proc_path_of(int32_t pid, const char *file)
{
    struct proc_path path;
    size_t len = tm_format_i64(pid, path.text);
    path.text[len++] = '/';
    size_t file_len = strnlen(file, sizeof path.text - len - 1);
    memcpy(path.text + len, file, file_len);
    path.text[len + file_len] = '\0';
    return path;
}

bool proc_read(struct proc_root *root, const char *file, struct tm_slice *text)
{
    bool ok = file_read(root->dir, file, MAX_FILE_BYTES, &root->scratch);
    *text = ok ? tm_buffer_slice(&root->scratch) : TM_SLICE("");
    return ok;
}

bool proc_read_pid(struct proc_root *root, int32_t pid, const char *file, struct tm_slice *text)
{
    bool ok = file_read_small(root->dir, proc_path_of(pid, file).text, &root->scratch);
    *text = ok ? tm_buffer_slice(&root->scratch) : TM_SLICE("");
    return ok;
}

uint64_t proc_cpu_clock_ns(const struct proc_root *root, int32_t pid)
{
    /* The id that clock_getcpuclockid() gives, without the system call that it makes to check it. */
    enum { SCHEDULER_CLOCK = 2 };
    clockid_t clock = (clockid_t)(~(uint32_t)pid << 3 | SCHEDULER_CLOCK);
    struct timespec time;
    if (!root->native || clock_gettime(clock, &time) != 0)
        return PROC_ABSENT;
    return (uint64_t)time.tv_sec * 1000000000 + (uint64_t)time.tv_nsec;
}

static int compare_pids(const void *a, const void *b)
{
    return *(const int32_t *)a - *(const int32_t *)b;
}

static bool read_entries(DIR *folder, struct pid_list *out)
{
    bool sorted = true;
    for (;;) {
        errno = 0;
        const struct dirent *entry = readdir(folder);
        if (!entry)
            break;
        struct tm_slice name = tm_slice_of(entry->d_name);
        uint64_t pid = 0;
        if (name.ptr[0] == '0' || !tm_slice_take_u64(&name, &pid) || name.len || pid > INT32_MAX)
            continue;
        if (!TM_RESERVE(out->items, out->capacity, out->count + 1))
            return false;
        sorted &= !out->count || out->items[out->count - 1] < (int32_t)pid;
        out->items[out->count++] = (int32_t)pid;
    }
    if (errno)
        return false;
    if (!sorted)
        qsort(out->items, out->count, sizeof *out->items, compare_pids);
    return true;
}

bool proc_list(const struct proc_root *root, const char *folder, struct pid_list *out)
{
    out->count = 0;
    DIR *entries = folder_open(root->dir, folder);
    if (!entries)
        return false;
    bool ok = read_entries(entries, out);
    int cause = errno;
    closedir(entries);
    errno = cause;
    return ok;
}

int32_t proc_other_thread(int dir, const char *tasks, int32_t pid)
{
    int32_t thread = 0;
    struct pid_list threads = {0};
    if (proc_list(&(struct proc_root){.dir = dir}, tasks, &threads)) {
        for (size_t i = 0; i < threads.count && !thread; i++)
            thread = threads.items[i] == pid ? 0 : threads.items[i];
    }
    free(threads.items);
    return thread;
}
