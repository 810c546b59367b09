#include "collector/store/feed.h"

#include <inttypes.h>
#include <stdlib.h>

#include "collector/store/format/checksum.h"
#include "collector/store/journal/feed_cursors.h"
#include "collector/store/journal/label_copy.h"
#include "collector/store/journal/listing.h"
#include "common/base/log.h"

/* The labels of one head's series, by number; empty where they are not known. */
struct dictionary {
    int64_t head;
    int64_t read_through; /* the last row whose labels are in it */
    struct tm_slice *labels;
    size_t count, capacity;
    size_t known_count;
    size_t unknown_for_good; /* how many were still missing when the copies of the labels had been read */
    struct tm_arena arena;
    struct bases bases;
};

struct fetched_row {
    int64_t after;
    struct journal_row found;
    struct tm_buffer blob;
    bool is_damaged;
};

struct store_feed {
    struct store *store;
    struct feed_cursor *cursor;
    int64_t position;
    /* Rows of two heads interleave when one takes over from the other. */
    struct dictionary dictionaries[2];
    struct dictionary *dictionary; /* that of the row */
    struct fetched_row row;
    struct row_reader reader;
    struct store_feed_sample *samples;
    size_t sample_capacity;
};

enum tm_status store_feed_open(struct store *store, const char *name, struct store_feed **out, struct tm_error *err)
{
    for (size_t i = 0; i < store->feed_count; i++) {
        if (strcmp(store->feeds[i].name, name) != 0)
            continue;
        if (!(*out = malloc(sizeof **out)))
            return tm_fail_memory(err);
        **out = (struct store_feed){.store = store, .cursor = &store->feeds[i]};
        return TM_OK;
    }
    return tm_fail(err, TM_NOT_FOUND, "the store has no feed named %s", name);
}

static void dictionary_free(struct dictionary *dictionary)
{
    free(dictionary->labels);
    bases_free(&dictionary->bases);
    tm_arena_free(&dictionary->arena);
    *dictionary = (struct dictionary){0};
}

void store_feed_close(struct store_feed *feed)
{
    if (!feed)
        return;
    for (size_t i = 0; i < TM_COUNT(feed->dictionaries); i++)
        dictionary_free(&feed->dictionaries[i]);
    tm_buffer_free(&feed->row.blob);
    row_reader_free(&feed->reader);
    free(feed->samples);
    free(feed);
}

static enum tm_status fetch_row(sqlite3 *sql, void *context, struct tm_error *err)
{
    struct fetched_row *row = context;
    /* While the listing is open, the row cannot be deleted under us. */
    struct journal_listing rows = {.sql = sql, .after = row->after};
    enum tm_status status = journal_listing_next(&rows, &row->found, err);
    if (status == TM_OK) {
        status = checksum_read(sql, "journal", row->found.number, &row->blob, err);
        if ((row->is_damaged = status == TM_CORRUPT))
            status = TM_OK;
    }
    journal_listing_finish(&rows, status);
    return status;
}

/* Opens the row in the feed's reader, and learns its series. */
static enum tm_status open_blob(void *context, struct tm_slice blob)
{
    struct store_feed *feed = context;
    struct dictionary *dictionary = feed->dictionary;
    TM_TRY(row_open(&feed->reader, blob));
    size_t end = feed->reader.header.first_new_series + feed->reader.header.new_series;
    if (!TM_RESERVE(dictionary->labels, dictionary->capacity, end))
        return TM_NO_MEMORY;
    while (dictionary->count < end)
        dictionary->labels[dictionary->count++] = (struct tm_slice){0};
    for (size_t i = feed->reader.header.first_new_series; i < end; i++) {
        struct tm_slice labels;
        double base;
        TM_TRY(row_next_series(&feed->reader, &labels, &base));
        if (dictionary->labels[i].ptr)
            continue;
        if (!bases_set(&dictionary->bases, i, base) ||
            !(dictionary->labels[i] = tm_arena_copy(&dictionary->arena, labels)).ptr)
            return TM_NO_MEMORY;
        dictionary->known_count++;
    }
    return TM_OK;
}

static enum tm_status open_row(struct store_feed *feed, const struct fetched_row *row)
{
    return row->is_damaged ? TM_CORRUPT : open_blob(feed, tm_buffer_slice(&row->blob));
}

static enum tm_status read_copies(sqlite3 *sql, void *context, struct tm_error *err)
{
    struct store_feed *feed = context;
    TM_TRY(label_copies_read(sql, feed->dictionary->head, open_blob, feed, err));
    feed->dictionary->unknown_for_good = feed->dictionary->count - feed->dictionary->known_count;
    return TM_OK;
}

static struct dictionary *dictionary_for(struct store_feed *feed, int64_t head)
{
    struct dictionary *both = feed->dictionaries;
    struct dictionary *dictionary =
        &both[both[1].head == head || (both[0].head != head && both[1].head < both[0].head)];
    if (dictionary->head == head)
        return dictionary;
    dictionary_free(dictionary);
    *dictionary = (struct dictionary){.head = head, .read_through = feed->row.found.number - 1};
    pthread_mutex_lock(&feed->store->lock);
    for (size_t i = 0; i < feed->store->span_count; i++)
        if (feed->store->spans[i].head == head)
            dictionary->read_through = feed->store->spans[i].first_row - 1;
    pthread_mutex_unlock(&feed->store->lock);
    return dictionary;
}

/* After a restart or an overflow, rows that the feed did not read have described series that it is about to meet. */
static enum tm_status catch_up(struct store_feed *feed, struct dictionary *dictionary, struct tm_error *err)
{
    struct fetched_row skipped = {0};
    enum tm_status status = TM_OK;
    while (status == TM_OK && (skipped.after = dictionary->read_through) + 1 < feed->row.found.number) {
        status = db_read(feed->store->db, fetch_row, &skipped, err);
        if (status == TM_OK && skipped.found.head == dictionary->head && open_row(feed, &skipped) == TM_NO_MEMORY)
            status = tm_fail_memory(err);
        if (status == TM_OK)
            dictionary->read_through = skipped.found.number;
    }
    tm_buffer_free(&skipped.blob);
    return status;
}

static enum tm_status decode_samples(struct store_feed *feed, struct dictionary *dictionary, size_t *count)
{
    struct row_reader *reader = &feed->reader;
    TM_TRY(open_row(feed, &feed->row));
    if (dictionary->count - dictionary->known_count > dictionary->unknown_for_good) {
        TM_TRY(db_read(feed->store->db, read_copies, feed, NULL));
        TM_TRY(open_row(feed, &feed->row));
    }
    enum tm_status status;
    while ((status = row_next_push(reader, &dictionary->bases)) == TM_OK) {
        if (!TM_RESERVE(feed->samples, feed->sample_capacity, *count + reader->sample_count))
            return TM_NO_MEMORY;
        for (const struct row_sample *next = reader->samples; next < reader->samples + reader->sample_count; next++)
            if (next->series < dictionary->count && dictionary->labels[next->series].ptr)
                feed->samples[(*count)++] = (struct store_feed_sample){dictionary->labels[next->series],
                                                                       next->sample.time_ms, next->sample.value};
    }
    return status == TM_NOT_FOUND ? TM_OK : status;
}

enum tm_status store_feed_next(struct store_feed *feed, struct store_feed_row *row, struct tm_error *err)
{
    struct store *store = feed->store;
    pthread_mutex_lock(&store->lock);
    feed->row.after = TM_MAX(feed->position, feed->cursor->confirmed);
    bool waiting = feed->row.after < store->last_row;
    pthread_mutex_unlock(&store->lock);
    if (!waiting)
        return TM_NOT_FOUND;
    TM_TRY(db_read(store->db, fetch_row, &feed->row, err));
    struct dictionary *dictionary = feed->dictionary = dictionary_for(feed, feed->row.found.head);
    TM_TRY(catch_up(feed, dictionary, err));

    size_t count = 0;
    enum tm_status status = decode_samples(feed, dictionary, &count);
    if (status == TM_NO_MEMORY)
        return tm_fail_memory(err);
    if (status != TM_OK || feed->row.found.follows_damage) {
        tm_log("the journal is damaged %s row %" PRId64 ", so some samples were not forwarded",
               status != TM_OK ? "in" : "before", feed->row.found.number);
        store->counters.damaged++;
    }
    feed->position = dictionary->read_through = feed->row.found.number;
    *row = (struct store_feed_row){feed->row.found.number, feed->row.found.committed_ms, feed->samples, count};
    return TM_OK;
}

enum tm_status store_feed_confirm(struct store_feed *feed, int64_t number, struct tm_error *err)
{
    return feed_cursor_move(feed->store, feed->cursor, number, err);
}

struct store_feed_state store_feed_state(struct store_feed *feed)
{
    pthread_mutex_lock(&feed->store->lock);
    struct store_feed_state state = {feed->store->journal_bytes - feed->cursor->confirmed_bytes,
                                     feed->cursor->lost_rows};
    pthread_mutex_unlock(&feed->store->lock);
    return state;
}
