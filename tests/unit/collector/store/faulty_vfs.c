#include "tests/unit/collector/store/faulty_vfs.h"

#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

#include "tests/unit/collector/store/stored.h"

/* A write or, without new bytes, a truncation. */
struct unsynced {
    char *path;
    int64_t offset;
    int64_t old_size;
    struct tm_buffer old_bytes;
    struct tm_buffer new_bytes;
};

/* Sits behind the real file. Its methods are the real ones, but for those that change something. */
struct shim {
    sqlite3_io_methods methods;
    const sqlite3_io_methods *real;
    struct faulty_vfs *faulty;
    const char *path;
};

static struct shim *shim_of(sqlite3_file *file)
{
    return (struct shim *)file->pMethods;
}

static int strike(struct faulty_vfs *faulty, bool needs_room, int error)
{
    pthread_mutex_lock(&faulty->lock);
    bool now = faulty->countdown > 0 && --faulty->countdown == 0;
    faulty->struck |= now;
    int code = SQLITE_OK;
    if (faulty->fault == FAULT_DISK_FULL)
        code = faulty->struck && needs_room ? SQLITE_FULL : SQLITE_OK;
    else if (faulty->fault == FAULT_POWER_CUT ? faulty->struck : now)
        code = error;
    pthread_mutex_unlock(&faulty->lock);
    return code;
}

static void remember(sqlite3_file *file, int64_t offset, const void *bytes, int length)
{
    struct shim *shim = shim_of(file);
    struct faulty_vfs *faulty = shim->faulty;
    sqlite3_int64 size = 0;
    shim->real->xFileSize(file, &size);
    struct unsynced change = {.path = strdup(shim->path), .offset = offset, .old_size = size};
    int64_t old_length = TM_MAX(0, (bytes ? TM_MIN(offset + length, size) : size) - offset);
    for (int64_t done = 0, piece; done < old_length; done += piece) {
        piece = TM_MIN(old_length - done, 65536);
        shim->real->xRead(file, tm_buffer_reserve(&change.old_bytes, (size_t)piece), (int)piece, offset + done);
        change.old_bytes.len += (size_t)piece;
    }
    tm_buffer_add(&change.new_bytes, bytes, (size_t)length);
    pthread_mutex_lock(&faulty->lock);
    if (!TM_RESERVE(faulty->changes, faulty->change_capacity, faulty->change_count + 1))
        abort();
    faulty->changes[faulty->change_count++] = change;
    pthread_mutex_unlock(&faulty->lock);
}

/* NULL for all files. */
static void forget(struct faulty_vfs *faulty, const char *path)
{
    pthread_mutex_lock(&faulty->lock);
    size_t kept = 0;
    for (size_t i = 0; i < faulty->change_count; i++) {
        struct unsynced change = faulty->changes[i];
        if (path && strcmp(change.path, path) != 0) {
            faulty->changes[kept++] = change;
            continue;
        }
        free(change.path);
        tm_buffer_free(&change.old_bytes);
        tm_buffer_free(&change.new_bytes);
    }
    faulty->change_count = kept;
    pthread_mutex_unlock(&faulty->lock);
}

static int faulty_write(sqlite3_file *file, const void *bytes, int length, sqlite3_int64 offset)
{
    int code = strike(shim_of(file)->faulty, true, SQLITE_IOERR_WRITE);
    if (code != SQLITE_OK)
        return code;
    remember(file, offset, bytes, length);
    return shim_of(file)->real->xWrite(file, bytes, length, offset);
}

static int faulty_truncate(sqlite3_file *file, sqlite3_int64 size)
{
    int code = strike(shim_of(file)->faulty, false, SQLITE_IOERR_TRUNCATE);
    if (code != SQLITE_OK)
        return code;
    remember(file, size, NULL, 0);
    return shim_of(file)->real->xTruncate(file, size);
}

static int faulty_sync(sqlite3_file *file, int flags)
{
    (void)flags;
    int code = strike(shim_of(file)->faulty, false, SQLITE_IOERR_FSYNC);
    if (code == SQLITE_OK)
        forget(shim_of(file)->faulty, shim_of(file)->path);
    return code;
}

static int faulty_open(sqlite3_vfs *vfs, const char *path, sqlite3_file *file, int flags, int *out_flags)
{
    struct faulty_vfs *faulty = (struct faulty_vfs *)vfs;
    int code = faulty->real->xOpen(faulty->real, path, file, flags, out_flags);
    if (code != SQLITE_OK || !path)
        return code;
    struct shim *shim = (struct shim *)((char *)file + faulty->real->szOsFile);
    *shim = (struct shim){*file->pMethods, file->pMethods, faulty, path};
    shim->methods.xWrite = faulty_write;
    shim->methods.xTruncate = faulty_truncate;
    shim->methods.xSync = faulty_sync;
    file->pMethods = &shim->methods;
    return SQLITE_OK;
}

static int faulty_delete(sqlite3_vfs *vfs, const char *path, int sync_folder)
{
    struct faulty_vfs *faulty = (struct faulty_vfs *)vfs;
    int code = strike(faulty, false, SQLITE_IOERR_DELETE);
    if (code != SQLITE_OK)
        return code;
    forget(faulty, path);
    return faulty->real->xDelete(faulty->real, path, sync_folder);
}

void faulty_vfs_register(struct faulty_vfs *faulty)
{
    sqlite3_vfs *real = sqlite3_vfs_find(NULL);
    *faulty = (struct faulty_vfs){.vfs = *real, .real = real, .lock = PTHREAD_MUTEX_INITIALIZER};
    faulty->vfs.zName = FAULTY_VFS;
    faulty->vfs.szOsFile += sizeof(struct shim);
    faulty->vfs.xOpen = faulty_open;
    faulty->vfs.xDelete = faulty_delete;
    sqlite3_vfs_register(&faulty->vfs, 0);
}

void faulty_vfs_unregister(struct faulty_vfs *faulty)
{
    sqlite3_vfs_unregister(&faulty->vfs);
    forget(faulty, NULL);
    free(faulty->changes);
}

void faulty_vfs_arm(struct faulty_vfs *faulty, enum fault fault, int nth)
{
    pthread_mutex_lock(&faulty->lock);
    faulty->fault = fault;
    faulty->countdown = nth;
    pthread_mutex_unlock(&faulty->lock);
}

bool faulty_vfs_disarm(struct faulty_vfs *faulty)
{
    pthread_mutex_lock(&faulty->lock);
    bool struck = faulty->struck;
    faulty->struck = false;
    faulty->countdown = 0;
    pthread_mutex_unlock(&faulty->lock);
    return struck;
}

static void put_bytes(const char *path, const struct tm_buffer *bytes, int64_t offset, int64_t size)
{
    int fd = open(path, O_WRONLY);
    assert_true(fd >= 0);
    assert_int_equal(pwrite(fd, tm_buffer_slice(bytes).ptr, bytes->len, offset), bytes->len);
    if (size >= 0)
        assert_int_equal(ftruncate(fd, size), 0);
    close(fd);
}

void faulty_vfs_drop_unsynced(struct faulty_vfs *faulty, uint64_t seed)
{
    for (size_t i = faulty->change_count; i-- > 0;) {
        const struct unsynced *change = &faulty->changes[i];
        put_bytes(change->path, &change->old_bytes, change->offset, change->old_size);
    }
    uint64_t random = seed;
    for (size_t i = 0; seed && i < faulty->change_count; i++) {
        const struct unsynced *change = &faulty->changes[i];
        if (next_random(&random) % 2)
            put_bytes(change->path, &change->new_bytes, change->offset, change->new_bytes.len ? -1 : change->offset);
    }
    forget(faulty, NULL);
}
