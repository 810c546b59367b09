#include "collector/db/backup.h"

#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <limits.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

/* SQLite cannot be asked to stop in the middle of a copy, so a signal's handler needs the names. */
// NOLINTNEXTLINE(cppcoreguidelines-avoid-non-const-global-variables)
static char unfinished[2][PATH_MAX];
static const int ending_signals[] = {SIGHUP, SIGINT, SIGTERM};

static void remove_unfinished(int number)
{
    for (size_t i = 0; i < TM_COUNT(unfinished); i++)
        unlink(unfinished[i]);
    (void)raise(number);
}

/* A signal that is ignored, as under nohup, or that has a handler, stays so. */
static void swap_handlers(void (*from)(int), void (*to)(int))
{
    for (size_t i = 0; i < TM_COUNT(ending_signals); i++) {
        struct sigaction old;
        if (sigaction(ending_signals[i], NULL, &old) == 0 && old.sa_handler == from)
            sigaction(ending_signals[i], &(struct sigaction){.sa_handler = to, .sa_flags = (int)SA_RESETHAND}, NULL);
    }
}

static enum tm_status copy_pages(sqlite3 *source, void *copy, struct tm_error *err)
{
    /* In one step: a backup in several starts over whenever the collector writes. */
    sqlite3_backup *backup = sqlite3_backup_init(copy, "main", source, "main");
    int code = backup ? sqlite3_backup_step(backup, -1) : SQLITE_ERROR;
    return sqlite3_backup_finish(backup) == SQLITE_OK && code == SQLITE_DONE ? TM_OK : db_error(copy, err);
}

static enum tm_status fill_with_pages(const char *path, void *db, struct tm_error *err)
{
    sqlite3 *copy = NULL;
    enum tm_status status = sqlite3_open_v2(path, &copy, SQLITE_OPEN_READWRITE, NULL) == SQLITE_OK
                                ? db_read(db, copy_pages, copy, err)
                                : db_error(copy, err);
    sqlite3_close(copy);
    return status;
}

/* Leaves one file without free pages, which can also be read where nothing can be written. */
static enum tm_status compact(const char *path, struct tm_error *err)
{
    sqlite3 *copy = NULL;
    enum tm_status status =
        sqlite3_open_v2(path, &copy, SQLITE_OPEN_READWRITE, NULL) == SQLITE_OK
            ? db_exec(copy, "PRAGMA journal_mode = DELETE; PRAGMA auto_vacuum = FULL; PRAGMA auto_vacuum = INCREMENTAL",
                      err)
            : db_error(copy, err);
    sqlite3_close(copy);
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

enum tm_status db_make_copy(const char *path, db_fill *fill, void *context, struct tm_error *err)
{
    struct stat existing;
    if (lstat(path, &existing) == 0)
        return tm_fail(err, TM_INVALID, "%s exists already; a backup needs a new file name", path);
    char *partial = sqlite3_mprintf("%s%s.partial-XXXXXX", path[0] == '/' ? "" : "./", path);
    if (!partial)
        return tm_fail_memory(err);
    int fd = mkstemp(partial);
    snprintf(unfinished[0], sizeof unfinished[0], "%s", partial);
    snprintf(unfinished[1], sizeof unfinished[1], "%s-journal", partial);
    swap_handlers(SIG_DFL, remove_unfinished);
    enum tm_status status = fd >= 0 ? fill(partial, context, err) : tm_fail(err, TM_IO, "%s", strerror(errno));
    if (status == TM_OK)
        status = compact(partial, err);
    if (fd >= 0)
        close(fd);
    if (fd >= 0 && status != TM_OK)
        unlink(partial);
    if (status == TM_OK)
        status = put_in_place(partial, path, err);
    swap_handlers(remove_unfinished, SIG_DFL);
    sqlite3_free(partial);
    return status == TM_OK ? TM_OK : tm_wrap(err, status, "%s", path);
}

enum tm_status db_backup(struct db *db, const char *path, struct tm_error *err)
{
    return db_make_copy(path, fill_with_pages, db, err);
}
