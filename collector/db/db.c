#include "collector/db/db.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "collector/db/format.h"
#include "collector/db/pages.h"
#include "common/base/buffer.h"
#include "common/base/log.h"

enum { MAX_IDLE_READERS = 16, BUSY_WAIT_MS = 5000, FIRST_RESERVE_PART_BYTES = 32 * 1024 };

struct db {
    char *path;
    const char *vfs;
    int fd; /* Closing any descriptor of the file drops SQLite's locks, so this one is closed last. */
    struct disk_reserve reserve;
    bool is_unlocked;         /* a snapshot that SQLite does not guard against a collector that starts */
    struct stat when_opened;  /* of such a one */
    sqlite3 *sql;             /* the writer's, or the snapshot of a read-only db */
    struct db_writer *writer; /* NULL when read-only */

    pthread_mutex_t lock;
    sqlite3 *idle_readers[MAX_IDLE_READERS];
    size_t idle_count;
};

struct work_call {
    struct db *db;
    db_work *work;
    void *context;
};

/* The caller closes *out, also after a failure. */
static enum tm_status connect_to(const struct db *db, const char *name, int mode, sqlite3 **out, struct tm_error *err)
{
    if (sqlite3_open_v2(name, out, mode | SQLITE_OPEN_NOMUTEX, db->vfs) != SQLITE_OK)
        return db_error(*out, err);
    sqlite3_busy_timeout(*out, BUSY_WAIT_MS);
    /* Otherwise merely looking at a file that we then refuse could change it. */
    sqlite3_db_config(*out, SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, 1, NULL);
    return TM_OK;
}

/* flock is apart from SQLite's own locks, and follows the file under any name. */
static enum tm_status lock_file(struct db *db, struct tm_error *err)
{
    if (flock(db->fd, LOCK_EX | LOCK_NB) == 0)
        return TM_OK;
    if (errno == EWOULDBLOCK)
        return tm_fail(err, TM_BUSY, "in use by another collector");
    return tm_fail(err, TM_IO, "%s", strerror(errno));
}

/* The file names every host and program. SQLite gives its own two files the same mode when it makes them. */
static void shut_out_other_users(const struct db *db)
{
    static const char *const suffixes[] = {"", "-wal", "-shm"};
    for (size_t i = 0; i < TM_COUNT(suffixes); i++) {
        char path[PATH_MAX];
        struct stat file;
        snprintf(path, sizeof path, "%s%s", sqlite3_db_filename(db->sql, "main"), suffixes[i]);
        if (stat(path, &file) == 0 && (file.st_mode & S_IRWXO) &&
            chmod(path, file.st_mode & ALLPERMS & ~(mode_t)S_IRWXO) != 0)
            tm_log("other users can read %s, and that cannot be changed: %s", path, strerror(errno));
    }
}

static enum tm_status open_to_write(struct db *db, struct tm_error *err)
{
    TM_TRY(lock_file(db, err));
    TM_TRY(db_format_check_header(db->fd, err));
    TM_TRY(connect_to(db, db->path, SQLITE_OPEN_READWRITE, &db->sql, err));
    TM_TRY(db_format_migrate(db->sql, DB_FORMAT_NEWEST, err));
    shut_out_other_users(db);
    TM_TRY(db_exec(db->sql,
                   "PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; PRAGMA secure_delete = OFF;"
                   "PRAGMA cache_size = -512; PRAGMA foreign_keys = ON",
                   err));
    char limit[64];
    snprintf(limit, sizeof limit, "PRAGMA journal_size_limit = %" PRId64, db->reserve.wal_bytes);
    TM_TRY(db_exec(db->sql, limit, err));
    sqlite3_db_config(db->sql, SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, 0, NULL);
    return db_writer_start(db->sql, db->reserve.wal_bytes / 4, &db->writer, err);
}

/* After a clean stop the file is all there is, but SQLite would make a WAL beside it. Someone who may only read cannot
 * do that, and where they can, the collector could not write to it. */
static bool must_read_unlocked(const struct db *db)
{
    char path[PATH_MAX + sizeof "-wal"];
    if (access(db->path, W_OK) == 0 || !realpath(db->path, path))
        return false;
    memcpy(path + strlen(path), "-wal", sizeof "-wal");
    return access(path, F_OK) != 0;
}

static enum tm_status connect_unlocked(struct db *db, struct tm_error *err)
{
    struct tm_buffer uri = {0};
    tm_buffer_add_text(&uri, "file:");
    for (const char *letter = db->path; *letter; letter++)
        tm_buffer_printf(&uri, "%%%02X", (unsigned char)*letter);
    tm_buffer_add_text(&uri, "?immutable=1");
    const char *name = tm_buffer_text(&uri);
    enum tm_status status =
        uri.failed ? tm_fail_memory(err) : connect_to(db, name, SQLITE_OPEN_READONLY | SQLITE_OPEN_URI, &db->sql, err);
    tm_buffer_free(&uri);
    return status;
}

static enum tm_status open_snapshot(struct db *db, struct tm_error *err)
{
    TM_TRY(db_format_check_header(db->fd, err));
    db->is_unlocked = fstat(db->fd, &db->when_opened) == 0 && must_read_unlocked(db);
    TM_TRY(db->is_unlocked ? connect_unlocked(db, err) : connect_to(db, db->path, SQLITE_OPEN_READONLY, &db->sql, err));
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
                      .fd = open(options->path, O_CLOEXEC | (options->read_only ? O_RDONLY : O_RDWR | O_CREAT), 0640)};
    enum tm_status status = db->fd < 0 ? tm_fail(err, TM_IO, "%s", strerror(errno))
                            : db->path ? TM_OK
                                       : tm_fail_memory(err);
    pthread_mutex_init(&db->lock, NULL);
    disk_reserve_open(&db->reserve, db->fd, options->keeps_reserve ? db->path : NULL);
    if (status == TM_OK)
        status = options->read_only ? open_snapshot(db, err) : open_to_write(db, err);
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
    disk_reserve_close(&db->reserve); /* first, as the last checkpoint may need its room */
    sqlite3_close(db->sql);
    if (db->fd >= 0)
        close(db->fd);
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

struct disk_reserve *db_reserve(struct db *db)
{
    return &db->reserve;
}

void db_post(struct db *db, struct db_job *job)
{
    db_writer_post(db->writer, job);
}

/* A checkpoint lets the WAL be written over, which is all that most writes need. The reserve goes in growing parts,
 * as whatever filled the disk takes what it can get of them. */
static enum tm_status work_with_reserve(sqlite3 *sql, void *context, struct tm_error *err)
{
    const struct work_call *call = context;
    struct disk_reserve *reserve = &call->db->reserve;
    enum tm_status status = call->work(sql, call->context, err);
    if (status != TM_IO || !disk_reserve_has_run_out(reserve))
        return status;
    for (int64_t part = FIRST_RESERVE_PART_BYTES;; part *= 2) {
        if ((status = db_rewind_wal(sql, err)) == TM_OK)
            status = call->work(sql, call->context, err);
        if (status != TM_IO || !disk_reserve_spend(reserve, part))
            break;
    }
    disk_reserve_take_back(reserve);
    return status;
}

enum tm_status db_on_writer(struct db *db, db_work *work, void *context, struct tm_error *err)
{
    if (!db->writer)
        return tm_fail(err, TM_DENIED, "the database is open for reading only");
    return db_writer_call(db->writer, work_with_reserve, &(struct work_call){db, work, context}, err);
}

static enum tm_status transact(sqlite3 *sql, void *context, struct tm_error *err)
{
    const struct work_call *transaction = context;
    TM_TRY(db_exec(sql, "BEGIN IMMEDIATE", err));
    return db_end_transaction(sql, transaction->work(sql, transaction->context, err), err);
}

enum tm_status db_write(struct db *db, db_work *work, void *context, struct tm_error *err)
{
    return db_on_writer(db, transact, &(struct work_call){db, work, context}, err);
}

struct bulk_call {
    struct work_call call;
    int64_t bytes;
};

/* A WAL that cannot be checkpointed blocks every later write, also those that would free space. */
static enum tm_status transact_if_room(sqlite3 *sql, void *context, struct tm_error *err)
{
    struct bulk_call *bulk = context;
    struct disk_reserve *reserve = &bulk->call.db->reserve;
    if (disk_reserve_measure(reserve).usable_bytes < 2 * bulk->bytes + reserve->wal_bytes) {
        int64_t free_pages = 0;
        TM_TRY(db_rewind_wal(sql, err));
        TM_TRY(db_integer(sql, "PRAGMA freelist_count", &free_pages, err));
        int64_t growth = TM_MAX(bulk->bytes - free_pages * DB_PAGE_BYTES, 0);
        if (disk_reserve_measure(reserve).usable_bytes < bulk->bytes + growth + reserve->wal_bytes / 4)
            return tm_fail(err, TM_LIMIT, "the disk is full");
    }
    return transact(sql, &bulk->call, err);
}

enum tm_status db_write_bulk(struct db *db, int64_t bytes, db_work *work, void *context, struct tm_error *err)
{
    return db_on_writer(db, transact_if_room, &(struct bulk_call){{db, work, context}, bytes}, err);
}

static enum tm_status read_snapshot(struct db *db, db_work *work, void *context, struct tm_error *err)
{
    enum tm_status status = work(db->sql, context, err);
    struct stat now;
    if (db->is_unlocked && fstat(db->fd, &now) == 0 &&
        memcmp(&now.st_mtim, &db->when_opened.st_mtim, sizeof now.st_mtim) != 0)
        return tm_fail(err, TM_BUSY, "a collector started while the file was being read: try again");
    return status;
}

enum tm_status db_read(struct db *db, db_work *work, void *context, struct tm_error *err)
{
    if (!db->writer)
        return read_snapshot(db, work, context, err);

    pthread_mutex_lock(&db->lock);
    sqlite3 *sql = db->idle_count ? db->idle_readers[--db->idle_count] : NULL;
    pthread_mutex_unlock(&db->lock);
    if (!sql) {
        enum tm_status status = connect_to(db, db->path, SQLITE_OPEN_READONLY, &sql, err);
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
