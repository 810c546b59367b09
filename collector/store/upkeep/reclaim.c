#include "collector/store/upkeep/reclaim.h"

#include "collector/db/pages.h"
#include "collector/store/upkeep/seal.h"
#include "common/base/log.h"

enum { SLICE_BYTES = 4 << 20, PARTS_A_SLICE = 64, LEAST_WORTH_SHRINKING = 1 << 20, MOST_MOVED_AT_ONCE = 128 << 20 };

#define SHRINK_BY_A_SLICE "PRAGMA incremental_vacuum(256)"

struct deletion {
    const char *statement;
    int64_t from;
    int64_t to;
    int64_t also; /* the third argument */
    int deleted;
};

static enum tm_status measure(sqlite3 *sql, void *context, struct tm_error *err)
{
    struct file_size *size = context;
    sqlite3_stmt *stmt = NULL;
    int64_t free_pages = 0;
    TM_TRY(db_prepare(sql, &stmt, err, "PRAGMA page_count", ""));
    enum tm_status status = db_step(stmt, err);
    /* While the first is open, both read one snapshot. */
    if (status == TM_OK)
        status = db_integer(sql, "PRAGMA freelist_count", &free_pages, err);
    *size = (struct file_size){sqlite3_column_int64(stmt, 0) * DB_PAGE_BYTES, free_pages * DB_PAGE_BYTES};
    return db_finish(stmt, status);
}

enum tm_status reclaim_measure(struct db *db, struct file_size *size, struct tm_error *err)
{
    return db_read(db, measure, size, err);
}

static enum tm_status delete_slice(sqlite3 *sql, void *context, struct tm_error *err)
{
    struct deletion *deletion = context;
    TM_TRY(db_run(sql, err, deletion->statement, "iii", deletion->from, deletion->to, deletion->also));
    deletion->deleted = sqlite3_changes(sql);
    return TM_OK;
}

/* Rows on a damaged page cannot be deleted, which must not keep all later ones from it. */
static enum tm_status pass_damage(struct upkeep *upkeep, enum tm_status status)
{
    if (status != TM_CORRUPT)
        return status;
    if (!upkeep->logged_stuck_rows)
        tm_log("some space cannot be freed, as its pages are damaged; see `tidemark check`");
    upkeep->logged_stuck_rows = true;
    return TM_OK;
}

/* A head's rows go together, since its first ones describe the series of the rest. */
static bool oldest_span_is_spent(struct store *store, struct journal_span *span)
{
    pthread_mutex_lock(&store->lock);
    bool spent = store->span_count && (*span = store->spans[0]).head <= store->sealed_head;
    for (size_t i = 0; spent && i < store->feed_count; i++)
        spent = store->feeds[i].confirmed >= span->last_row;
    pthread_mutex_unlock(&store->lock);
    return spent;
}

static enum tm_status trim_journal(struct upkeep *upkeep, struct tm_error *err)
{
    struct store *store = upkeep->store;
    for (struct journal_span span; oldest_span_is_spent(store, &span);) {
        int64_t rows = (span.last_row - span.first_row) / (span.bytes / SLICE_BYTES + 1) + 1;
        struct deletion deletion = {"DELETE FROM journal WHERE number BETWEEN ? AND ? AND head = ?", .also = span.head};
        for (deletion.from = span.first_row; deletion.from <= span.last_row; deletion.from += rows) {
            deletion.to = deletion.from + rows - 1;
            TM_TRY(pass_damage(upkeep, db_write(store->db, delete_slice, &deletion, err)));
        }
        deletion = (struct deletion){"DELETE FROM journal_labels WHERE number BETWEEN ? AND ? AND head <= ?", 0,
                                     span.last_row, span.head, 0};
        TM_TRY(pass_damage(upkeep, db_write(store->db, delete_slice, &deletion, err)));
        upkeep->last_journal_bytes = span.bytes;
        upkeep->has_freed = true;
        pthread_mutex_lock(&store->lock);
        memmove(store->spans, store->spans + 1, --store->span_count * sizeof *store->spans);
        pthread_mutex_unlock(&store->lock);
    }
    return TM_OK;
}

static void forget_unread(struct upkeep *upkeep)
{
    size_t kept = 0;
    for (size_t i = 0; i < upkeep->retired_count; i++) {
        if (upkeep->retired[i]->references > 1) {
            upkeep->retired[kept++] = upkeep->retired[i];
        } else {
            segment_release(upkeep->retired[i]);
            upkeep->has_garbage = true;
        }
    }
    upkeep->retired_count = kept;
}

static bool lists(struct segment *const *segments, size_t count, int64_t id)
{
    for (size_t i = 0; i < count; i++)
        if (segments[i]->id == id)
            return true;
    return false;
}

/* Moves *context on to the next segment id that has parts, or to 0. */
static enum tm_status next_with_parts(sqlite3 *sql, void *context, struct tm_error *err)
{
    int64_t *id = context;
    sqlite3_stmt *stmt = NULL;
    TM_TRY(db_prepare(sql, &stmt, err, "SELECT id FROM part WHERE id >= ? LIMIT 1", "i", segment_part_id(*id + 1, 0)));
    enum tm_status status = db_step(stmt, err);
    *id = status == TM_OK ? sqlite3_column_int64(stmt, 0) >> SEGMENT_PART_BITS : status == TM_CORRUPT ? *id + 1 : 0;
    return db_finish(stmt, status);
}

static enum tm_status sweep_parts(struct upkeep *upkeep, const struct view *view, struct tm_error *err)
{
    struct db *db = upkeep->store->db;
    for (int64_t id = 0;;) {
        TM_TRY(pass_damage(upkeep, db_read(db, next_with_parts, &id, err)));
        if (id == 0 || id >= upkeep->next_segment_id)
            return TM_OK;
        if (lists(view->segments, view->segment_count, id) || lists(upkeep->retired, upkeep->retired_count, id))
            continue;
        struct deletion deletion = {
            "DELETE FROM part WHERE id IN (SELECT id FROM part WHERE id >= ? AND id < ? LIMIT ?)",
            segment_part_id(id, 0), segment_part_id(id + 1, 0), PARTS_A_SLICE, 0};
        upkeep->has_freed = true;
        do {
            deletion.deleted = 0;
            TM_TRY(pass_damage(upkeep, db_write(db, delete_slice, &deletion, err)));
        } while (deletion.deleted == PARTS_A_SLICE);
    }
}

enum tm_status reclaim_rows(struct upkeep *upkeep, struct tm_error *err)
{
    TM_TRY(trim_journal(upkeep, err));
    forget_unread(upkeep);
    if (!upkeep->has_garbage || upkeep->must_not_sweep)
        return TM_OK;
    struct view *view = state_acquire_view(upkeep->store);
    enum tm_status status = sweep_parts(upkeep, view, err);
    view_release(view);
    upkeep->has_garbage = status != TM_OK;
    return status;
}

static enum tm_status run_statements(sqlite3 *sql, void *text, struct tm_error *err)
{
    return db_exec(sql, text, err);
}

/* The file gets shorter only in a checkpoint. While a backup reads, a later one does it. */
static enum tm_status shorten_file(sqlite3 *sql, void *db, struct tm_error *err)
{
    TM_TRY(db_empty_wal(sql, err));
    disk_reserve_take_back(db_reserve(db));
    return TM_OK;
}

enum tm_status reclaim_pages(struct upkeep *upkeep, struct tm_error *err)
{
    struct store *store = upkeep->store;
    if (!upkeep->has_freed)
        return TM_OK;
    struct file_size size;
    TM_TRY(reclaim_measure(store->db, &size, err));
    /* The next head's journal is about to fill the last one's pages again. */
    int64_t tolerated = LEAST_WORTH_SHRINKING + 2 * upkeep->last_journal_bytes + size.bytes / 10;
    bool too_large = store->limits.max_bytes.enforced && size.bytes > store->limits.max_bytes.enforced;
    if (upkeep->has_expired || upkeep->is_disk_full || too_large || size.free_bytes > tolerated) {
        for (int64_t before = INT64_MAX; size.free_bytes > 0 && size.free_bytes < before && !upkeep->stopping;) {
            before = size.free_bytes;
            TM_TRY(db_write(store->db, run_statements, SHRINK_BY_A_SLICE, err));
            TM_TRY(seal_if_due(upkeep, err));
            TM_TRY(reclaim_measure(store->db, &size, err));
        }
        TM_TRY(db_on_writer(store->db, shorten_file, store->db, err));
    }
    upkeep->has_freed = false;
    upkeep->has_expired &= upkeep->retired_count > 0;
    return TM_OK;
}

/* A step of incremental_vacuum searches the free list, which takes seconds for a large journal's pages. With
 * auto_vacuum FULL, a commit drops them all without a search. */
enum tm_status reclaim_all_pages(struct db *db, struct tm_error *err)
{
    struct file_size size;
    TM_TRY(reclaim_measure(db, &size, err));
    if (size.free_bytes == 0 || TM_MIN(size.free_bytes, size.bytes - size.free_bytes) > MOST_MOVED_AT_ONCE)
        return TM_OK;
    enum tm_status status = db_on_writer(db, run_statements, "PRAGMA auto_vacuum = FULL", err);
    enum tm_status restored =
        db_on_writer(db, run_statements, "PRAGMA auto_vacuum = INCREMENTAL", status == TM_OK ? err : NULL);
    return status == TM_OK ? restored : status;
}
