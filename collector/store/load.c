#include "collector/store/load.h"

#include <inttypes.h>
#include <stdlib.h>

#include "collector/store/journal/replay.h"
#include "collector/store/state/settings.h"
#include "common/base/log.h"

struct loader {
    struct store *store;
    struct view content;
    size_t segment_capacity, head_capacity, purge_capacity;
    int64_t highest_head;
};

static enum tm_status load_segments(sqlite3 *sql, struct loader *loader, struct tm_error *err)
{
    struct view *content = &loader->content;
    sqlite3_stmt *stmt = NULL;
    enum tm_status status = db_prepare(sql, &stmt, err, SEGMENT_ROWS, "");
    while (status == TM_OK && (status = db_step(stmt, err)) == TM_OK) {
        status = TM_RESERVE(content->segments, loader->segment_capacity, content->segment_count + 1)
                     ? segment_from_row(stmt, &content->segments[content->segment_count], err)
                     : tm_fail_memory(err);
        content->segment_count += status == TM_OK;
    }
    return db_finish(stmt, status);
}

static void review_segments(struct loader *loader, int64_t damaged_part)
{
    struct store *store = loader->store;
    const struct view *content = &loader->content;
    for (size_t i = 0; i < content->segment_count; i++) {
        if (content->segments[i]->id == damaged_part >> SEGMENT_PART_BITS)
            content->segments[i]->damaged_part = damaged_part;
        if (content->segments[i]->has_damaged_row) {
            tm_log("the row of segment %" PRId64 " is damaged, so it is read without its index",
                   content->segments[i]->id);
            store->counters.damaged++;
        }
    }
    /* A salvaged file may lack the setting, and a new head with the number of a segment's would replace that. */
    if (!store->sealed_head && content->segment_count)
        store->sealed_head = content->segments[content->segment_count - 1]->last_head;
    loader->highest_head = store->sealed_head;
}

static enum tm_status load_purges(sqlite3 *sql, struct loader *loader, struct tm_error *err)
{
    struct view *content = &loader->content;
    sqlite3_stmt *stmt = NULL;
    enum tm_status status = db_prepare(sql, &stmt, err, "SELECT last_head, label FROM purge", "");
    while (status == TM_OK && (status = db_step(stmt, err)) == TM_OK) {
        struct purge purge = {sqlite3_column_int64(stmt, 0), tm_arena_copy(&content->arena, db_column(stmt, 1))};
        if (purge.hosts.ptr && TM_RESERVE(content->purges, loader->purge_capacity, content->purge_count + 1))
            content->purges[content->purge_count++] = purge;
        else
            status = tm_fail_memory(err);
        loader->highest_head = TM_MAX(loader->highest_head, purge.last_head);
    }
    return db_finish(stmt, status);
}

static struct head *add_head(struct loader *loader, int64_t number)
{
    struct view *content = &loader->content;
    if (!TM_RESERVE(content->heads, loader->head_capacity, content->head_count + 1))
        return NULL;
    struct head *head = head_new(number);
    if (head)
        content->heads[content->head_count++] = head;
    loader->highest_head = TM_MAX(loader->highest_head, number);
    return head;
}

static enum tm_status load_heads(sqlite3 *sql, struct loader *loader, struct tm_error *err)
{
    struct store *store = loader->store;
    TM_TRY(replay_list_rows(sql, store, err));
    for (size_t i = 0; i < store->span_count; i++) {
        if (store->spans[i].head <= store->sealed_head)
            continue;
        struct head *head = add_head(loader, store->spans[i].head);
        TM_TRY(head ? replay_head(sql, store, store->spans[i], head, err) : tm_fail_memory(err));
    }
    return db_is_read_only(store->db) || add_head(loader, loader->highest_head + 1) ? TM_OK : tm_fail_memory(err);
}

static enum tm_status load_limits(sqlite3 *sql, struct loader *loader, struct tm_error *err)
{
    struct store *store = loader->store;
    const struct view *content = &loader->content;
    struct limits_evidence evidence = {0, (int64_t)view_bytes_before(content, INT64_MAX)};
    int64_t oldest_ms = TM_MAX(view_span(content).from_ms, -INT64_MAX / 2);
    evidence.age_ms = store->guard.expiry_ms - TM_MIN(oldest_ms, (int64_t)store->guard.expiry_ms);
    return limits_load(&store->limits, &store->options, evidence, sql, err);
}

static enum tm_status load_all(sqlite3 *sql, void *context, struct tm_error *err)
{
    struct loader *loader = context;
    struct store *store = loader->store;
    int64_t damaged_part = 0;
    TM_TRY(clock_guard_load(&store->guard, store->options.clock, sql, err));
    TM_TRY(setting_get(sql, SETTING_SEALED_HEAD, &store->sealed_head, err));
    TM_TRY(setting_get(sql, SETTING_DAMAGED_PART, &damaged_part, err));
    TM_TRY(load_segments(sql, loader, err));
    review_segments(loader, damaged_part);
    TM_TRY(load_purges(sql, loader, err));
    TM_TRY(losses_load(&store->losses, sql, err));
    TM_TRY(load_heads(sql, loader, err));
    if (!db_is_read_only(store->db))
        TM_TRY(load_limits(sql, loader, err));
    store->closed_until_ms = view_span(&loader->content).to_ms;
    store->view = view_new(&loader->content);
    return store->view ? TM_OK : tm_fail_memory(err);
}

enum tm_status store_load(struct store *store, struct tm_error *err)
{
    struct loader loader = {.store = store};
    enum tm_status status = db_read(store->db, load_all, &loader, err);
    for (size_t i = 0; i < loader.content.segment_count; i++)
        segment_release(loader.content.segments[i]);
    for (size_t i = 0; i < loader.content.head_count; i++)
        head_release(loader.content.heads[i]);
    free(loader.content.segments);
    free(loader.content.heads);
    free(loader.content.purges);
    tm_arena_free(&loader.content.arena);
    return status;
}
