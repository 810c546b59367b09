#include "common/proc/descriptors.h"

#include <limits.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/base/files.h"
#include "common/base/map.h"
#include "common/proc/fields.h"

enum { SURVEYED = 2048, REMEMBERED_FILES = 32, STAT_BLOCK_BYTES = 512 };

static const struct {
    const char *name;
    const char *link_prefix;
} types[DESCRIPTOR_TYPE_COUNT] = {
    [DESCRIPTOR_FILE] = {"file", NULL},
    [DESCRIPTOR_DELETED] = {"deleted", NULL},
    [DESCRIPTOR_SOCKET] = {"socket", "socket:"},
    [DESCRIPTOR_PIPE] = {"pipe", "pipe:"},
    [DESCRIPTOR_MEMFD] = {"memfd", "/memfd:"},
    [DESCRIPTOR_DEVICE] = {"device", "/dev/"},
    [DESCRIPTOR_EVENTFD] = {"eventfd", "anon_inode:[eventfd]"},
    [DESCRIPTOR_EPOLL] = {"epoll", "anon_inode:[eventpoll]"},
    [DESCRIPTOR_TIMER] = {"timer", "anon_inode:[timerfd]"},
    [DESCRIPTOR_INOTIFY] = {"inotify", "anon_inode:inotify"},
    [DESCRIPTOR_OTHER] = {"other", NULL},
};

const char *descriptor_type_name(enum descriptor_type type)
{
    return types[type].name;
}

static enum descriptor_type type_of(struct tm_slice link)
{
    for (enum descriptor_type type = 0; type < DESCRIPTOR_TYPE_COUNT; type++) {
        if (types[type].link_prefix && tm_slice_starts_with(link, types[type].link_prefix) &&
            !tm_slice_starts_with(link, "/dev/shm/"))
            return type;
    }
    if (!tm_slice_starts_with(link, "/"))
        return DESCRIPTOR_OTHER;
    return tm_slice_ends_with(link, " (deleted)") ? DESCRIPTOR_DELETED : DESCRIPTOR_FILE;
}

uint64_t descriptors_count(const struct proc_root *root, int32_t pid, bool may_list)
{
    struct proc_path path = proc_path_of(pid, "fd");
    struct stat status;
    if (root->is_procfs && fstatat(root->dir, path.text, &status, 0) == 0 && status.st_size > 0)
        return (uint64_t)status.st_size;

    DIR *folder = may_list ? folder_open(root->dir, path.text) : NULL;
    if (!folder)
        return PROC_ABSENT;
    uint64_t count = 0;
    for (const struct dirent *entry; (entry = readdir(folder));)
        count += entry->d_name[0] != '.';
    closedir(folder);
    return count;
}

/* The latest files, since a duplicate of a descriptor is no more memory. Python's mmap makes one of each. */
struct seen_files {
    ino_t inodes[REMEMBERED_FILES];
    size_t count;
};

static uint64_t new_file_bytes(int folder, const char *name, struct seen_files *seen)
{
    struct stat status;
    if (fstatat(folder, name, &status, 0) != 0)
        return 0;
    for (size_t i = 0; i < TM_MIN(seen->count, (size_t)REMEMBERED_FILES); i++) {
        if (seen->inodes[i] == status.st_ino)
            return 0;
    }
    seen->inodes[seen->count++ % REMEMBERED_FILES] = status.st_ino;
    return (uint64_t)status.st_blocks * STAT_BLOCK_BYTES;
}

bool descriptors_survey(const struct proc_root *root, int32_t pid, uint64_t count, struct descriptor_survey *out)
{
    *out = (struct descriptor_survey){0};
    DIR *folder = folder_open(root->dir, proc_path_of(pid, "fd").text);
    if (!folder)
        return false;

    uint64_t one_in = proc_or_zero(count) / SURVEYED + 1;
    uint64_t listed = 0;
    uint64_t surveyed = 0;
    struct seen_files seen = {0};
    for (const struct dirent *entry; (entry = readdir(folder));) {
        if (entry->d_name[0] == '.')
            continue;
        listed++;
        /* Chosen by a hash, since types often take turns. */
        if (tm_hash(tm_slice_of(entry->d_name), 0) % one_in)
            continue;
        char text[PATH_MAX];
        ssize_t len = readlinkat(dirfd(folder), entry->d_name, text, sizeof text);
        if (len <= 0)
            continue;
        struct tm_slice link = {text, (size_t)len};
        enum descriptor_type type = type_of(link);
        out->by_type[type]++;
        surveyed++;
        /* No other file is touched: it could lie on a server that does not answer. */
        if (type == DESCRIPTOR_MEMFD || (type == DESCRIPTOR_DELETED && tm_slice_starts_with(link, "/dev/shm/")))
            out->shared_bytes += new_file_bytes(dirfd(folder), entry->d_name, &seen);
    }
    closedir(folder);

    if (one_in > 1 && surveyed) {
        for (size_t type = 0; type < DESCRIPTOR_TYPE_COUNT; type++)
            out->by_type[type] = out->by_type[type] * listed / surveyed;
        out->shared_bytes = out->shared_bytes / surveyed * listed;
    }
    return surveyed || !listed;
}
