#include "collector/store/journal/replay.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "collector/store/format/checksum.h"
#include "collector/store/journal/label_copy.h"
#include "collector/store/journal/listing.h"
#include "common/base/log.h"

#define UNKNOWN_SERIES UINT32_MAX

struct replay {
    struct store *store;
    struct head *head;
    struct tm_buffer blob;
    struct row_reader reader;
    struct bases bases;
    /* From a series' number in the journal to its number now. They differ after a damaged row. */
    uint32_t *numbers;
    size_t number_count, number_capacity;
    bool has_read_copies;
};

/* `place` is "row" or "rows before row". Their samples may have had any time up to when they were taken. */
static enum tm_status note_damage(struct store *store, const char *place, struct journal_row row, struct tm_error *err)
{
    struct loss loss = {.found_ms = tm_wall_ms(store->options.clock), .unsealed_head = row.head};
    loss.span = (struct store_range){INT64_MIN, TM_MIN(row.committed_ms, loss.found_ms) + STORE_MAX_FUTURE_MS};
    snprintf(loss.what, sizeof loss.what, "%s %" PRId64 " of the journal", place, row.number);
    tm_log("skipping damage in %s", loss.what);
    store->counters.damaged++;
    return row.head <= store->sealed_head || losses_add(&store->losses, loss) ? TM_OK : tm_fail_memory(err);
}

enum tm_status replay_list_rows(sqlite3 *sql, struct store *store, struct tm_error *err)
{
    struct journal_listing rows = {.sql = sql};
    enum tm_status status = TM_OK;
    for (struct journal_row row; status == TM_OK && (status = journal_listing_next(&rows, &row, err)) == TM_OK;) {
        if (!state_reserve_span(store))
            return journal_listing_finish(&rows, tm_fail_memory(err));
        state_note_row(store, row.head, row.number, row.bytes);
        store->journal_bytes = row.total_bytes;
        if (row.follows_damage)
            status = note_damage(store, "rows before row", row, err);
    }
    return journal_listing_finish(&rows, status);
}

/* Opens the row in the reader, and learns its series. */
static enum tm_status open_row(void *context, struct tm_slice row)
{
    struct replay *replay = context;
    TM_TRY(row_open(&replay->reader, row));
    struct row_header header = replay->reader.header;
    size_t end = header.first_new_series + header.new_series;
    if (!TM_RESERVE(replay->numbers, replay->number_capacity, end))
        return TM_NO_MEMORY;
    while (replay->number_count < end)
        replay->numbers[replay->number_count++] = UNKNOWN_SERIES;
    for (size_t i = header.first_new_series; i < end; i++) {
        struct tm_slice labels;
        double base;
        TM_TRY(row_next_series(&replay->reader, &labels, &base));
        if (!bases_set(&replay->bases, i, base) || !catalog_add(replay->head->catalog, labels, &replay->numbers[i]))
            return TM_NO_MEMORY;
    }
    return TM_OK;
}

static enum tm_status add_pushes(struct replay *replay, int64_t committed_ms)
{
    struct row_reader *reader = &replay->reader;
    struct head *head = replay->head;
    enum tm_status status;
    while ((status = row_next_push(reader, &replay->bases)) == TM_OK) {
        size_t count = 0;
        for (size_t i = 0; i < reader->sample_count; i++) {
            struct row_sample sample = reader->samples[i];
            sample.series = sample.series < replay->number_count ? replay->numbers[sample.series] : UNKNOWN_SERIES;
            if (sample.series != UNKNOWN_SERIES)
                reader->samples[count++] = sample;
        }
        if (!head_reserve(head, catalog_size(head->catalog).series, count))
            return TM_NO_MEMORY;
        head_add(head, reader->samples, count, reader->header.interval_ms, committed_ms, &(struct store_outcome){0});
    }
    return status == TM_NOT_FOUND ? TM_OK : status;
}

static enum tm_status replay_row(sqlite3 *sql, struct replay *replay, struct journal_row row, struct tm_error *err)
{
    enum tm_status status = checksum_read(sql, "journal", row.number, &replay->blob, err);
    if (status != TM_OK && status != TM_CORRUPT)
        return status;
    if (status == TM_OK)
        status = open_row(replay, tm_buffer_slice(&replay->blob));
    /* The row starts after series that were never introduced. */
    if (status == TM_OK && !replay->has_read_copies &&
        catalog_size(replay->head->catalog).series < replay->number_count) {
        replay->has_read_copies = true;
        TM_TRY(label_copies_read(sql, row.head, open_row, replay, err));
        status = open_row(replay, tm_buffer_slice(&replay->blob));
    }
    if (status == TM_OK)
        status = add_pushes(replay, row.committed_ms);
    if (status == TM_CORRUPT)
        return note_damage(replay->store, "row", row, err);
    return status == TM_OK ? TM_OK : tm_fail_memory(err);
}

enum tm_status replay_head(sqlite3 *sql, struct store *store, struct journal_span span, struct head *head,
                           struct tm_error *err)
{
    struct replay replay = {.store = store, .head = head};
    struct journal_listing rows = {.sql = sql, .after = span.first_row - 1};
    enum tm_status status = TM_OK;
    for (struct journal_row row = {0}; status == TM_OK && row.number != span.last_row;)
        if ((status = journal_listing_next(&rows, &row, err)) == TM_OK && row.head == span.head)
            status = replay_row(sql, &replay, row, err);
    free(replay.numbers);
    bases_free(&replay.bases);
    tm_buffer_free(&replay.blob);
    row_reader_free(&replay.reader);
    return journal_listing_finish(&rows, status);
}
