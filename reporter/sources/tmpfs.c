#include "reporter/sources/tmpfs.h"

#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>
#include <sys/vfs.h>
#include <unistd.h>

#include "common/base/files.h"
#include "common/proc/fields.h"
#include "model/labels.h"

enum { MAX_MOUNTS = 64 };

struct tmpfs_mount {
    dev_t device;
    char *path;        /* from the root of /proc, or absolute */
    size_t name_start; /* where the mount point begins in it */
};

struct mount_search {
    const struct proc_root *root;
    struct tmpfs_mounts *mounts;
    const char *prefix;
};

/* False once it is unmounted, or hidden under another. */
static bool measure(const struct proc_root *root, const struct tmpfs_mount *mount, struct statfs *out)
{
    int fd = openat(root->dir, mount->path, O_PATH | O_DIRECTORY | O_CLOEXEC);
    if (fd < 0)
        return false;
    struct stat status;
    bool ok = fstat(fd, &status) == 0 && status.st_dev == mount->device && fstatfs(fd, out) == 0;
    close(fd);
    return ok;
}

static uint64_t used_bytes(const struct statfs *space)
{
    return (space->f_blocks - space->f_bfree) * (uint64_t)space->f_bsize;
}

/* The kernel writes a space as \040. */
static void append_unescaped(char *path, size_t size, struct tm_slice text)
{
    size_t len = strlen(path);
    while (text.len && len + 1 < size) {
        char c = tm_slice_take(&text, 1).ptr[0];
        if (c == '\\' && text.len >= 3) {
            const char *digits = tm_slice_take(&text, 3).ptr;
            c = (char)((digits[0] & 3) << 6 | (digits[1] & 7) << 3 | (digits[2] & 7));
        }
        path[len++] = c;
    }
    path[len] = '\0';
}

/* 25 20 0:22 / /dev/shm rw,nosuid shared:4 - tmpfs shm rw,size=65536k */
static bool read_mount(void *context, struct tm_slice line)
{
    const struct mount_search *search = context;
    struct tmpfs_mounts *mounts = search->mounts;
    if (mounts->count == MAX_MOUNTS || !tm_slice_contains(line, " - tmpfs "))
        return true;
    struct tm_slice words[5];
    for (size_t i = 0; i < TM_COUNT(words); i++)
        words[i] = tm_slice_take_word(&line);
    unsigned device_major = (unsigned)proc_parse_number(tm_slice_take_until(&words[2], ':'));
    dev_t device = makedev(device_major, (unsigned)proc_parse_number(words[2]));
    for (size_t i = 0; i < mounts->count; i++) {
        if (mounts->items[i].device == device)
            return true;
    }

    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s", search->prefix);
    append_unescaped(path, sizeof path, words[4]);
    struct tmpfs_mount mount = {device, path, strlen(search->prefix)};
    struct statfs space;
    if (measure(search->root, &mount, &space) && used_bytes(&space) >= SAMPLES_SIZABLE_BYTES &&
        TM_RESERVE(mounts->items, mounts->capacity, mounts->count + 1) && (mount.path = strdup(path)))
        mounts->items[mounts->count++] = mount;
    return true;
}

void tmpfs_find(struct proc_root *root, struct tmpfs_mounts *mounts)
{
    /* Process 1 has the host's mounts, which a reporter in a container or a hardened unit lacks. */
    file_read_lines(root->dir, "1/mountinfo", read_mount, &(struct mount_search){root, mounts, "1/root"});
    file_read_lines(root->dir, "self/mountinfo", read_mount, &(struct mount_search){root, mounts, ""});
}

void tmpfs_sample(const struct proc_root *root, struct tmpfs_mounts *mounts, struct samples *samples)
{
    size_t kept = 0;
    for (size_t i = 0; i < mounts->count; i++) {
        struct tmpfs_mount mount = mounts->items[i];
        struct statfs space;
        if (!measure(root, &mount, &space)) {
            free(mount.path);
            continue;
        }
        mounts->items[kept++] = mount;
        SAMPLES_LABEL(samples, label_of(LABEL_MOUNT, tm_slice_of(mount.path + mount.name_start)));
        samples_add_known(samples, METRIC_HOST_TMPFS_USED, used_bytes(&space));
        samples_add_known(samples, METRIC_HOST_TMPFS_SIZE, space.f_blocks * (uint64_t)space.f_bsize);
    }
    mounts->count = kept;
}

void tmpfs_free(struct tmpfs_mounts *mounts)
{
    for (size_t i = 0; i < mounts->count; i++)
        free(mounts->items[i].path);
    free(mounts->items);
}
