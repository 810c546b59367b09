#include "collector/db/reserve.h"

#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include "common/base/slice.h"

enum {
    WAL_BYTES = 16 << 20,
    LARGEST_SHARE = 5, /* of a small disk, for the WAL */
    FULL_BELOW_BYTES = 256 << 10,
    RESUME_FROM_BYTES = 1 << 20,
};

struct disk_size {
    int64_t total_bytes;
    int64_t free_bytes;
};

static struct disk_size disk_of(const struct disk_reserve *reserve)
{
    struct statvfs disk;
    if (fstatvfs(reserve->database_fd, &disk) != 0 || !disk.f_blocks)
        return (struct disk_size){INT64_MAX / 2, INT64_MAX / 2};
    return (struct disk_size){(int64_t)(disk.f_blocks * disk.f_frsize), (int64_t)(disk.f_bavail * disk.f_frsize)};
}

void disk_reserve_open(struct disk_reserve *reserve, int database_fd, const char *database_path)
{
    *reserve = (struct disk_reserve){.database_fd = database_fd, .fd = -1};
    pthread_mutex_init(&reserve->lock, NULL);
    reserve->wal_bytes = TM_MIN(WAL_BYTES, disk_of(reserve).total_bytes / LARGEST_SHARE);
    char path[PATH_MAX + sizeof "-XXXXXX"];
    /* A link may lead to another disk. */
    if (!database_path || !realpath(database_path, path))
        return;
    memcpy(path + strlen(path), "-XXXXXX", sizeof "-XXXXXX");
    if ((reserve->fd = mkostemp(path, O_CLOEXEC)) >= 0)
        unlink(path);
}

void disk_reserve_close(struct disk_reserve *reserve)
{
    if (reserve->fd >= 0)
        close(reserve->fd);
    pthread_mutex_destroy(&reserve->lock);
}

/* Where the file system cannot allocate ahead, nothing is held, and pushes stop as much earlier. */
static void hold(struct disk_reserve *reserve, int64_t bytes)
{
    if (bytes > reserve->held_bytes && fallocate(reserve->fd, 0, 0, bytes) != 0)
        bytes = reserve->held_bytes;
    if (ftruncate(reserve->fd, bytes) == 0)
        reserve->held_bytes = bytes;
}

void disk_reserve_refill(struct disk_reserve *reserve, int64_t extra_bytes)
{
    if (reserve->fd < 0)
        return;
    pthread_mutex_lock(&reserve->lock);
    int64_t usable = disk_of(reserve).free_bytes + reserve->held_bytes;
    int64_t least = reserve->wal_bytes;
    /* It grows only into half of the room, so that growing never fills the disk. It does not shrink with the room. */
    int64_t affordable = TM_MAX(reserve->target_bytes, usable / 2);
    reserve->target_bytes = TM_MAX(least, TM_MIN(least + extra_bytes, affordable));
    int64_t wanted = TM_MIN(reserve->target_bytes, usable);
    if (wanted != reserve->held_bytes)
        hold(reserve, wanted);
    reserve->is_full = usable - reserve->target_bytes < (reserve->is_full ? RESUME_FROM_BYTES : FULL_BELOW_BYTES);
    pthread_mutex_unlock(&reserve->lock);
}

bool disk_reserve_has_run_out(struct disk_reserve *reserve)
{
    return reserve->fd >= 0 && disk_of(reserve).free_bytes < RESUME_FROM_BYTES;
}

bool disk_reserve_spend(struct disk_reserve *reserve, int64_t bytes)
{
    pthread_mutex_lock(&reserve->lock);
    int64_t before = reserve->held_bytes;
    reserve->is_full = true;
    hold(reserve, TM_MAX(before - bytes, 0));
    bool has_spent = reserve->held_bytes < before;
    pthread_mutex_unlock(&reserve->lock);
    return has_spent;
}

void disk_reserve_take_back(struct disk_reserve *reserve)
{
    pthread_mutex_lock(&reserve->lock);
    if (reserve->held_bytes < reserve->target_bytes)
        hold(reserve, TM_MIN(reserve->target_bytes, disk_of(reserve).free_bytes + reserve->held_bytes));
    pthread_mutex_unlock(&reserve->lock);
}

enum tm_status disk_reserve_admit(struct disk_reserve *reserve, int64_t bytes, struct tm_error *err)
{
    if (reserve->is_full)
        return tm_fail(err, TM_IO, "the disk is full");
    /* It is written twice: to the WAL, and from there to the file. */
    if (bytes > FULL_BELOW_BYTES && 2 * bytes > disk_reserve_measure(reserve).spare_bytes)
        return tm_fail(err, TM_IO, "the disk is too full for a push of this size");
    return TM_OK;
}

struct disk_space disk_reserve_measure(struct disk_reserve *reserve)
{
    pthread_mutex_lock(&reserve->lock);
    int64_t usable = disk_of(reserve).free_bytes + reserve->held_bytes;
    int64_t spare = TM_MAX(usable - reserve->target_bytes, 0);
    struct disk_space space = {usable, spare, spare < reserve->target_bytes, reserve->is_full};
    pthread_mutex_unlock(&reserve->lock);
    return space;
}
