#include "collector/db/db.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdlib.h>
#include <sys/file.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include "collector/db/format.h"
#include "collector/db/writer.h"

enum { MAX_IDLE_READERS = 16, BUSY_WAIT_MS = 5000 };

struct db {
    char *path;
    const char *vfs;
    int lock_fd;
    sqlite3 *sql;             /* the writer's, or the snapshot of a read-only db */
    struct db_writer *writer; /* NULL when read-only */

    pthread_mutex_t lock;
    sqlite3 *idle_readers[MAX_IDLE_READERS];
    size_t idle_count;
};

struct transaction {
    db_work *work;
    void *context;
};

/* The caller closes *out, also after a failure. */
static enum tm_status connect_to(const struct db *db, int mode, sqlite3 **out, struct tm_error *err)
{
    if (sqlite3_open_v2(db->path, out, mode | SQLITE_OPEN_NOMUTEX, db->vfs) != SQLITE_OK)
        return db_error(*out, err);
    sqlite3_busy_timeout(*out, BUSY_WAIT_MS);
    /* Otherwise merely looking at a file that we then refuse could change it. */
    sqlite3_db_config(*out, SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, 1, NULL);
    return TM_OK;
}

/* flock is apart from SQLite's own locks, and follows the file under any name. Closing any descriptor of the file
 * drops SQLite's locks, so this one is closed last. */
static enum tm_status lock_file(struct db *db, struct tm_error *err)
{
    db->lock_fd = open(db->path, O_RDWR | O_CREAT | O_CLOEXEC, 0644);
    if (db->lock_fd >= 0 && flock(db->lock_fd, LOCK_EX | LOCK_NB) == 0)
        return TM_OK;
    if (errno == EWOULDBLOCK)
        return tm_fail(err, TM_BUSY, "in use by another collector");
    return tm_fail(err, TM_IO, "%s", strerror(errno));
}

static enum tm_status open_to_write(struct db *db, struct tm_error *err)
{
    TM_TRY(lock_file(db, err));
    TM_TRY(db_format_check_header(db->lock_fd, err));
    TM_TRY(connect_to(db, SQLITE_OPEN_READWRITE, &db->sql, err));
    TM_TRY(db_format_migrate(db->sql, err));
    TM_TRY(db_exec(db->sql,
                   "PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; PRAGMA secure_delete = OFF;"
                   "PRAGMA journal_size_limit = 16777216; PRAGMA cache_size = -1536; PRAGMA foreign_keys = ON",
                   err));
    sqlite3_db_config(db->sql, SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, 0, NULL);
    return db_writer_start(db->sql, &db->writer, err);
}

static enum tm_status open_snapshot(struct db *db, struct tm_error *err)
{
    if (access(db->path, R_OK) != 0)
        return tm_fail(err, TM_IO, "%s", strerror(errno));
    TM_TRY(connect_to(db, SQLITE_OPEN_READONLY, &db->sql, err));
    /* Only so does SQLite read what is left of a file that was cut short. */
    sqlite3_db_config(db->sql, SQLITE_DBCONFIG_WRITABLE_SCHEMA, 1, NULL);
    TM_TRY(db_exec(db->sql, "BEGIN", err));
    return db_format_check(db->sql, err);
}

enum tm_status db_open(const struct db_options *options, struct db **out, struct tm_error *err)
{
    struct db *db = malloc(sizeof *db);
    if (!db)
        return tm_fail_memory(err);
    /* With "./" in front, SQLite takes ":memory:" and "file:x" for the file names that they are. */
    *db = (struct db){.path = sqlite3_mprintf("%s%s", options->path[0] == '/' ? "" : "./", options->path),
                      .vfs = options->vfs,
                      .lock_fd = -1};
    pthread_mutex_init(&db->lock, NULL);
    enum tm_status status = !db->path            ? tm_fail_memory(err)
                            : options->read_only ? open_snapshot(db, err)
                                                 : open_to_write(db, err);
    if (status != TM_OK) {
        db_close(db);
        return tm_wrap(err, status, "%s", options->path);
    }
    *out = db;
    return TM_OK;
}

void db_close(struct db *db)
{
    if (!db)
        return;
    db_writer_stop(db->writer);
    while (db->idle_count)
        sqlite3_close(db->idle_readers[--db->idle_count]);
    sqlite3_close(db->sql);
    if (db->lock_fd >= 0)
        close(db->lock_fd);
    pthread_mutex_destroy(&db->lock);
    sqlite3_free(db->path);
    free(db);
}

enum tm_status db_fail_damaged(const char *path, struct tm_error *err)
{
    return tm_fail(err, TM_CORRUPT,
                   "%s has damage that cannot be read around: restore a backup, or copy what is readable with "
                   "`tidemark backup --salvage`",
                   path);
}

bool db_is_read_only(const struct db *db)
{
    return !db->writer;
}

int64_t db_disk_room(const struct db *db)
{
    struct statvfs disk;
    return fstatvfs(db->lock_fd, &disk) == 0 && disk.f_blocks ? (int64_t)(disk.f_bavail * disk.f_frsize) : INT64_MAX;
}

void db_post(struct db *db, struct db_job *job)
{
    db_writer_post(db->writer, job);
}

enum tm_status db_on_writer(struct db *db, db_work *work, void *context, struct tm_error *err)
{
    if (!db->writer)
        return tm_fail(err, TM_DENIED, "the database is open for reading only");
    return db_writer_call(db->writer, work, context, err);
}

static enum tm_status transact(sqlite3 *sql, void *context, struct tm_error *err)
{
    const struct transaction *transaction = context;
    TM_TRY(db_exec(sql, "BEGIN IMMEDIATE", err));
    enum tm_status status = transaction->work(sql, transaction->context, err);
    if (status == TM_OK)
        status = db_exec(sql, "COMMIT", err);
    /* A full disk or an I/O error may have rolled it back already. */
    if (!sqlite3_get_autocommit(sql))
        db_exec(sql, "ROLLBACK", NULL);
    return status;
}

enum tm_status db_write(struct db *db, db_work *work, void *context, struct tm_error *err)
{
    return db_on_writer(db, transact, &(struct transaction){work, context}, err);
}

enum tm_status db_read(struct db *db, db_work *work, void *context, struct tm_error *err)
{
    if (!db->writer)
        return work(db->sql, context, err);

    pthread_mutex_lock(&db->lock);
    sqlite3 *sql = db->idle_count ? db->idle_readers[--db->idle_count] : NULL;
    pthread_mutex_unlock(&db->lock);
    if (!sql) {
        enum tm_status status = connect_to(db, SQLITE_OPEN_READONLY, &sql, err);
        /* Every commit empties a reader's cache, and the kernel has the pages anyway. */
        if (status == TM_OK)
            status = db_exec(sql, "PRAGMA cache_size = -128", err);
        if (status != TM_OK) {
            sqlite3_close(sql);
            return status;
        }
    }

    enum tm_status status = work(sql, context, err);

    pthread_mutex_lock(&db->lock);
    bool kept = db->idle_count < MAX_IDLE_READERS;
    if (kept)
        db->idle_readers[db->idle_count++] = sql;
    pthread_mutex_unlock(&db->lock);
    if (!kept)
        sqlite3_close(sql);
    return status;
}
