/* load.c: reads a store's segments and purges, and replays the journal into the heads that were not sealed. */
#include <inttypes.h>
#include <stdlib.h>

#include "collector/store/format/checksum.h"
#include "collector/store/journal/journal.h"
#include "collector/store/journal/listing.h"
#include "common/base/log.h"

#define UNKNOWN_SERIES UINT32_MAX

struct loader {
    struct store *store;
    struct view content;
    size_t segment_capacity, head_capacity, purge_capacity;
    int64_t highest_head;

    struct tm_buffer blob;
    struct row_reader reader;
    /* From a series' number in the journal to its number now. They differ after a damaged row. */
    uint32_t *numbers;
    size_t number_count, number_capacity;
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

static void review_segments(struct loader *loader)
{
    struct store *store = loader->store;
    const struct view *content = &loader->content;
    for (size_t i = 0; i < content->segment_count; i++) {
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
        if (purge.pair.ptr && TM_RESERVE(content->purges, loader->purge_capacity, content->purge_count + 1))
            content->purges[content->purge_count++] = purge;
        else
            status = tm_fail_memory(err);
        loader->highest_head = TM_MAX(loader->highest_head, purge.last_head);
    }
    return db_finish(stmt, status);
}

static enum tm_status load_spans(sqlite3 *sql, struct store *store, struct tm_error *err)
{
    struct journal_listing rows = {.sql = sql};
    enum tm_status status;
    for (struct journal_row row; (status = journal_listing_next(&rows, &row, err)) == TM_OK;) {
        if (!journal_reserve_span(store))
            return journal_listing_finish(&rows, tm_fail_memory(err));
        if (row.follows_damage) {
            tm_log("rows of the journal before row %" PRId64 " are damaged and were skipped", row.number);
            store->counters.damaged++;
        }
        journal_note_row(store, row.head, row.number, row.bytes);
        store->journal_bytes = row.total_bytes;
    }
    return journal_listing_finish(&rows, status);
}

static enum tm_status replay_labels(struct loader *loader, struct head *head)
{
    struct row_header header = loader->reader.header;
    size_t end = header.first_new_series + header.new_series;
    if (!TM_RESERVE(loader->numbers, loader->number_capacity, end))
        return TM_NO_MEMORY;
    while (loader->number_count < end)
        loader->numbers[loader->number_count++] = UNKNOWN_SERIES;
    for (size_t i = header.first_new_series; i < end; i++) {
        struct tm_slice labels;
        TM_TRY(row_next_labels(&loader->reader, &labels));
        if (!catalog_add(head->catalog, labels, &loader->numbers[i]))
            return TM_NO_MEMORY;
    }
    return TM_OK;
}

static enum tm_status replay_row(struct loader *loader, struct head *head)
{
    struct row_reader *reader = &loader->reader;
    TM_TRY(row_open(reader, tm_buffer_slice(&loader->blob)));
    TM_TRY(replay_labels(loader, head));
    enum tm_status status;
    while ((status = row_next_push(reader)) == TM_OK) {
        size_t count = 0;
        for (size_t i = 0; i < reader->sample_count; i++) {
            struct row_sample sample = reader->samples[i];
            sample.series = sample.series < loader->number_count ? loader->numbers[sample.series] : UNKNOWN_SERIES;
            if (sample.series != UNKNOWN_SERIES)
                reader->samples[count++] = sample;
        }
        if (!head_reserve(head, catalog_size(head->catalog).series, count))
            return TM_NO_MEMORY;
        head_add(head, reader->samples, count, reader->header.interval_ms, &(struct store_outcome){0});
    }
    return status == TM_NOT_FOUND ? TM_OK : status;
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

static enum tm_status replay_or_skip(sqlite3 *sql, struct loader *loader, struct head *head, int64_t number,
                                     struct tm_error *err)
{
    enum tm_status status = checksum_read(sql, "journal", number, &loader->blob, err);
    if (status == TM_OK && (status = replay_row(loader, head)) == TM_NO_MEMORY)
        return tm_fail_memory(err);
    if (status != TM_CORRUPT)
        return status;
    tm_log("row %" PRId64 " of the journal is damaged and was skipped", number);
    loader->store->counters.damaged++;
    return TM_OK;
}

static enum tm_status replay_head(sqlite3 *sql, struct loader *loader, struct journal_span span, struct tm_error *err)
{
    struct head *head = add_head(loader, span.head);
    if (!head)
        return tm_fail_memory(err);
    loader->number_count = 0;
    struct journal_listing rows = {.sql = sql, .after = span.first_row - 1};
    enum tm_status status = TM_OK;
    for (struct journal_row row = {0}; status == TM_OK && row.number != span.last_row;)
        if ((status = journal_listing_next(&rows, &row, err)) == TM_OK && row.head == span.head)
            status = replay_or_skip(sql, loader, head, row.number, err);
    return journal_listing_finish(&rows, status);
}

static enum tm_status load_all(sqlite3 *sql, void *context, struct tm_error *err)
{
    struct loader *loader = context;
    struct store *store = loader->store;
    int64_t trusted_now_ms = 0;
    TM_TRY(setting_get(sql, SETTING_TRUSTED_NOW, &trusted_now_ms, err));
    store->trusted_now_ms = trusted_now_ms;
    TM_TRY(setting_get(sql, SETTING_SEALED_HEAD, &store->sealed_head, err));
    TM_TRY(load_segments(sql, loader, err));
    review_segments(loader);
    TM_TRY(load_purges(sql, loader, err));
    TM_TRY(load_spans(sql, store, err));
    for (size_t i = 0; i < store->span_count; i++)
        if (store->spans[i].head > store->sealed_head)
            TM_TRY(replay_head(sql, loader, store->spans[i], err));
    if (!db_is_read_only(store->db) && !add_head(loader, loader->highest_head + 1))
        return tm_fail_memory(err);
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
    free(loader.numbers);
    tm_buffer_free(&loader.blob);
    row_reader_free(&loader.reader);
    return status;
}
