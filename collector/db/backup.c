#include "collector/db/backup.h"

#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

struct copying {
    sqlite3 *copy;
    const struct salvage_options *salvage;
};

static enum tm_status copy_pages(sqlite3 *source, void *context, struct tm_error *err)
{
    sqlite3 *copy = ((struct copying *)context)->copy;
    /* In one step: a backup in several starts over whenever the collector writes. */
    sqlite3_backup *backup = sqlite3_backup_init(copy, "main", source, "main");
    int code = backup ? sqlite3_backup_step(backup, -1) : SQLITE_ERROR;
    if (sqlite3_backup_finish(backup) != SQLITE_OK || code != SQLITE_DONE)
        return db_error(copy, err);
    /* One file without free pages, which can also be read where nothing can be written. */
    return db_exec(copy, "PRAGMA journal_mode = DELETE; PRAGMA auto_vacuum = FULL; PRAGMA auto_vacuum = INCREMENTAL",
                   err);
}

static enum tm_status copy_rows(sqlite3 *source, void *context, struct tm_error *err)
{
    struct copying *copying = context;
    return salvage_rows(source, copying->copy, copying->salvage, err);
}

static enum tm_status fill(struct db *db, const char *path, const struct salvage_options *salvage, struct tm_error *err)
{
    struct copying copying = {.salvage = salvage};
    enum tm_status status = sqlite3_open_v2(path, &copying.copy, SQLITE_OPEN_READWRITE, NULL) == SQLITE_OK
                                ? db_read(db, salvage ? copy_rows : copy_pages, &copying, err)
                                : db_error(copying.copy, err);
    sqlite3_close(copying.copy);
    return status;
}

static enum tm_status put_in_place(char *partial, const char *path, struct tm_error *err)
{
    if (rename(partial, path) != 0)
        return tm_fail(err, TM_IO, "%s", strerror(errno));
    int folder = open(dirname(partial), O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    enum tm_status status = folder >= 0 && fsync(folder) == 0 ? TM_OK : tm_fail(err, TM_IO, "%s", strerror(errno));
    if (folder >= 0)
        close(folder);
    return status;
}

enum tm_status db_backup(struct db *db, const char *path, const struct salvage_options *salvage, struct tm_error *err)
{
    struct stat existing;
    if (lstat(path, &existing) == 0)
        return tm_fail(err, TM_INVALID, "%s exists already; a backup needs a new file name", path);
    char *partial = sqlite3_mprintf("%s%s.partial-XXXXXX", path[0] == '/' ? "" : "./", path);
    if (!partial)
        return tm_fail_memory(err);
    int fd = mkstemp(partial);
    enum tm_status status = fd >= 0 ? fill(db, partial, salvage, err) : tm_fail(err, TM_IO, "%s", strerror(errno));
    if (fd >= 0)
        close(fd);
    if (fd >= 0 && status != TM_OK)
        unlink(partial);
    if (status == TM_OK)
        status = put_in_place(partial, path, err);
    sqlite3_free(partial);
    return status == TM_OK ? TM_OK : tm_wrap(err, status, "%s", path);
}
