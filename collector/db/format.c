#include "collector/db/format.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <unistd.h>

#include "collector/db/pages.h"
#include "common/base/embedded.h"

enum {
    APPLICATION_ID = 0x54444d4b, /* "TDMK" */
    FIRST_RELEASED_VERSION = 5,
    AUTO_VACUUM_FULL = 1,
    HEADER_BYTES = 100,
    PAGE_SIZE_OFFSET = 16,
    VERSION_OFFSET = 60,
    APPLICATION_ID_OFFSET = 68,
};

/* A migration is named NNNN_topic.sql. 0 for any other file. */
static int64_t version_of(const struct tm_embedded *file)
{
    struct tm_slice name = tm_slice_of(file->path);
    int64_t version = 0;
    return tm_slice_ends_with(name, ".sql") && tm_slice_take_i64(&name, &version) ? version : 0;
}

static int64_t newest_version(void)
{
    int64_t newest = 0;
    for (const struct tm_embedded *file = tm_embedded_schema; file->path; file++)
        newest = TM_MAX(newest, version_of(file));
    return newest;
}

static enum tm_status judge(int64_t application, int64_t version, struct tm_error *err)
{
    if (application != APPLICATION_ID)
        return tm_fail(err, TM_INVALID, "not a Tidemark database");
    if (version > newest_version())
        return tm_fail(err, TM_UNSUPPORTED,
                       "written by a newer Tidemark: its format is %" PRId64 ", and this version reads up to %" PRId64,
                       version, newest_version());
    if (version > 0 && version < FIRST_RELEASED_VERSION)
        return tm_fail(err, TM_UNSUPPORTED, "its format is %" PRId64 ", which no release of Tidemark wrote", version);
    return TM_OK;
}

static bool is_sqlite(const unsigned char *header)
{
    return memcmp(header, "SQLite format 3", sizeof "SQLite format 3") == 0;
}

enum tm_status db_format_of(const unsigned char *first_page, int64_t *version, struct tm_error *err)
{
    *version = is_sqlite(first_page) ? big_endian_32(first_page + VERSION_OFFSET) : 0;
    if (!is_sqlite(first_page))
        return TM_OK;
    TM_TRY(judge(big_endian_32(first_page + APPLICATION_ID_OFFSET), *version, err));
    if (big_endian_16(first_page + PAGE_SIZE_OFFSET) != DB_PAGE_BYTES)
        return tm_fail(err, TM_UNSUPPORTED, "its pages are not of %d bytes, as Tidemark makes them", DB_PAGE_BYTES);
    return TM_OK;
}

enum tm_status db_format_check_header(int fd, struct tm_error *err)
{
    unsigned char header[HEADER_BYTES] = {0};
    ssize_t length = pread(fd, header, sizeof header, 0);
    if (length < 0)
        return tm_fail(err, TM_IO, "%s", strerror(errno));
    if (length == 0)
        return TM_OK;
    if (memcmp(header, (unsigned char[HEADER_BYTES]){0}, sizeof header) == 0)
        return tm_fail(err, TM_CORRUPT, "its first page is blank (see `tidemark backup --salvage`)");
    return judge(big_endian_32(header + APPLICATION_ID_OFFSET), big_endian_32(header + VERSION_OFFSET), err);
}

enum tm_status db_format_check(sqlite3 *sql, struct tm_error *err)
{
    int64_t application = 0;
    int64_t version = 0;
    enum tm_status status = db_integer(sql, "PRAGMA application_id", &application, err);
    if (status == TM_OK)
        status = db_integer(sql, "PRAGMA user_version", &version, err);
    return status == TM_OK || status == TM_INVALID ? judge(application, version, err) : status;
}

static enum tm_status apply_after(sqlite3 *sql, int64_t version, int64_t last, struct tm_error *err)
{
    TM_TRY(db_exec(sql, "BEGIN IMMEDIATE", err));
    for (const struct tm_embedded *file = tm_embedded_schema; file->path; file++) {
        enum tm_status status =
            version_of(file) > version && version_of(file) <= last ? db_exec(sql, file->data, err) : TM_OK;
        if (status != TM_OK)
            return tm_wrap(err, status, "migration %s", file->path);
    }
    char stamp[128];
    snprintf(stamp, sizeof stamp, "PRAGMA user_version = %" PRId64 "; COMMIT", last);
    return db_exec(sql, stamp, err);
}

enum tm_status db_format_migrate(sqlite3 *sql, int64_t last, struct tm_error *err)
{
    int64_t pages = 0;
    TM_TRY(db_integer(sql, "PRAGMA page_count", &pages, err));
    if (pages == 0) {
        /* The id goes in first and alone, so that no crash leaves a file that is neither empty nor ours. */
        char claim[96];
        snprintf(claim, sizeof claim, "PRAGMA page_size = %d; PRAGMA application_id = %d", DB_PAGE_BYTES,
                 APPLICATION_ID);
        TM_TRY(db_exec(sql, claim, err));
    }
    int64_t version = 0;
    TM_TRY(db_format_check(sql, err));
    TM_TRY(db_integer(sql, "PRAGMA user_version", &version, err));
    int64_t vacuum_mode = 0;
    TM_TRY(db_integer(sql, "PRAGMA auto_vacuum", &vacuum_mode, err));
    /* A stop switches to FULL for a moment, and may have been killed there. */
    if (vacuum_mode == AUTO_VACUUM_FULL)
        TM_TRY(db_exec(sql, "PRAGMA auto_vacuum = INCREMENTAL", err));
    if (version == 0)
        TM_TRY(db_exec(sql, "PRAGMA auto_vacuum = INCREMENTAL; VACUUM", err));
    last = TM_MIN(last, newest_version());
    return version < last ? apply_after(sql, version, last, err) : TM_OK;
}
