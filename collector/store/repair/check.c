#include "collector/store/repair/check.h"

#include <inttypes.h>
#include <stdlib.h>

#include "collector/store/format/block.h"
#include "collector/store/format/checksum.h"
#include "collector/store/format/row.h"
#include "collector/store/journal/listing.h"
#include "collector/store/segment/segment.h"
#include "collector/store/state/losses.h"
#include "collector/store/state/settings.h"
#include "common/text/units.h"

struct checker {
    struct db *db;
    check_report *report;
    void *context;
    struct check_totals *totals;

    struct tm_buffer bytes;
    struct tm_buffer labels;
    struct tm_buffer previous_labels;
    struct block block;
    struct sample_list samples;
    struct row_reader reader;
};

/* Turns damage into a report, so that the check goes on. */
static enum tm_status note(struct checker *checker, enum tm_status status, const struct tm_error *fault)
{
    if (status != TM_CORRUPT)
        return status;
    checker->totals->faults++;
    checker->report(checker->context, fault->message);
    return TM_OK;
}

static enum tm_status check_pages(sqlite3 *sql, struct checker *checker, struct tm_error *err)
{
    sqlite3_stmt *stmt = NULL;
    enum tm_status status = db_prepare(sql, &stmt, err, "PRAGMA integrity_check(20)", "");
    while (status == TM_OK && (status = db_step(stmt, err)) == TM_OK)
        if (!tm_slice_is(db_column(stmt, 0), "ok"))
            note(checker, tm_fail(err, TM_CORRUPT, "SQLite: %.*s", TM_SLICE_ARG(db_column(stmt, 0))), err);
    return db_finish(stmt, status);
}

static enum tm_status decode_block(struct checker *checker, struct store_range span, int64_t *samples)
{
    struct block *block = &checker->block;
    TM_TRY(block_parse(block, tm_buffer_slice(&checker->bytes), RANGE_ALL));
    for (size_t i = 0; i < block->series_count; i++) {
        struct tm_buffer previous = checker->labels;
        checker->labels = checker->previous_labels;
        checker->previous_labels = previous;
        tm_buffer_clear(&checker->labels);
        block_labels(block, &block->series[i], &checker->labels);
        if (checker->labels.failed)
            return TM_NO_MEMORY;
        checker->samples.count = 0;
        TM_TRY(block_read(block, &block->series[i], span, NULL, &checker->samples));
        struct tm_slice labels = tm_buffer_slice(&checker->labels);
        if (!labels_valid(labels) || (previous.len && tm_slice_compare(tm_buffer_slice(&previous), labels) >= 0))
            return TM_CORRUPT;
        *samples += (int64_t)checker->samples.count;
    }
    return TM_OK;
}

static enum tm_status check_part(struct checker *checker, const struct segment *segment, size_t part, int64_t *samples,
                                 struct tm_error *err)
{
    TM_TRY(segment_read_part(checker->db, segment, part, &checker->bytes, err));
    enum tm_status status = part < (size_t)segment->blocks ? decode_block(checker, segment->span, samples) : TM_OK;
    if (status == TM_CORRUPT)
        return tm_fail(err, status, "block %zu of segment %" PRId64 " is damaged: it does not decode", part,
                       segment->id);
    return status == TM_OK ? TM_OK : tm_fail_memory(err);
}

static enum tm_status check_segment(struct checker *checker, const struct segment *segment, struct tm_error *err)
{
    int64_t faults = checker->totals->faults;
    if (segment->has_damaged_row)
        note(checker, tm_fail(err, TM_CORRUPT, "the row of segment %" PRId64 " fails its checksum", segment->id), err);
    int64_t samples = 0;
    tm_buffer_clear(&checker->labels);
    for (size_t part = 0; part < segment_page_part(segment, segment->page_count); part++)
        TM_TRY(note(checker, check_part(checker, segment, part, &samples, err), err));
    checker->totals->segments++;
    checker->totals->blocks += segment->blocks;
    checker->totals->samples += samples;
    if (faults == checker->totals->faults && samples != segment->samples)
        note(checker,
             tm_fail(err, TM_CORRUPT,
                     "segment %" PRId64 " has %" PRId64 " samples in its span, and should have %" PRId64, segment->id,
                     samples, segment->samples),
             err);
    return TM_OK;
}

static enum tm_status check_segments(sqlite3 *sql, struct checker *checker, struct tm_error *err)
{
    sqlite3_stmt *stmt = NULL;
    enum tm_status status = db_prepare(sql, &stmt, err, SEGMENT_ROWS, "");
    while (status == TM_OK && (status = db_step(stmt, err)) == TM_OK) {
        struct segment *segment = NULL;
        status = segment_from_row(stmt, &segment, err);
        status = status == TM_OK ? check_segment(checker, segment, err) : note(checker, status, err);
        segment_release(segment);
    }
    return db_finish(stmt, status);
}

static enum tm_status decode_row(struct row_reader *reader, struct tm_slice blob, int64_t *samples)
{
    static struct bases any_bases; /* as no value is looked at */
    TM_TRY(row_open(reader, blob));
    for (size_t i = 0; i < reader->header.new_series; i++)
        TM_TRY(row_next_series(reader, &(struct tm_slice){0}, &(double){0}));
    enum tm_status status;
    while ((status = row_next_push(reader, &any_bases)) == TM_OK)
        *samples += (int64_t)reader->sample_count;
    return status == TM_NOT_FOUND ? TM_OK : status;
}

static enum tm_status check_row(sqlite3 *sql, struct checker *checker, int64_t number, int64_t *samples,
                                struct tm_error *err)
{
    enum tm_status status = checksum_read(sql, "journal", number, &checker->bytes, err);
    if (status == TM_OK &&
        (status = decode_row(&checker->reader, tm_buffer_slice(&checker->bytes), samples)) == TM_NO_MEMORY)
        return tm_fail_memory(err);
    return status == TM_CORRUPT ? tm_fail(err, status, "row %" PRId64 " of the journal is damaged", number) : status;
}

static enum tm_status check_journal(sqlite3 *sql, struct checker *checker, struct tm_error *err)
{
    int64_t sealed_head = 0;
    TM_TRY(setting_get(sql, SETTING_SEALED_HEAD, &sealed_head, err));
    struct journal_listing rows = {.sql = sql};
    enum tm_status status = TM_OK;
    for (struct journal_row row; status == TM_OK && (status = journal_listing_next(&rows, &row, err)) == TM_OK;) {
        if (row.follows_damage)
            note(checker,
                 tm_fail(err, TM_CORRUPT, "rows of the journal before row %" PRId64 " are damaged", row.number), err);
        int64_t samples = 0;
        status = note(checker, check_row(sql, checker, row.number, &samples, err), err);
        checker->totals->journal_rows++;
        checker->totals->samples += row.head > sealed_head ? samples : 0;
    }
    return journal_listing_finish(&rows, status);
}

/* The copies matter only once something else is damaged, but then it is too late to learn that they are. */
static enum tm_status check_copies(sqlite3 *sql, struct checker *checker, struct tm_error *err)
{
    bool has_table = false;
    TM_TRY(db_has_table(sql, "journal_labels", &has_table, err));
    if (!has_table)
        return TM_OK;
    sqlite3_stmt *stmt = NULL;
    enum tm_status status = db_prepare(sql, &stmt, err,
                                       "SELECT ~number, data FROM journal_labels UNION ALL SELECT id, data FROM part "
                                       "WHERE id IN (SELECT id << ? | ? FROM segment)",
                                       "ii", (int64_t)SEGMENT_PART_BITS, (int64_t)SEGMENT_DESCRIPTION_PART);
    while (status == TM_OK && (status = db_step(stmt, err)) == TM_OK) {
        struct tm_slice blob = db_column(stmt, 1);
        if (!checksum_strip(&blob, sqlite3_column_int64(stmt, 0)))
            note(checker, tm_fail(err, TM_CORRUPT, "a spare copy of labels or of a segment's row is damaged"), err);
    }
    return db_finish(stmt, status);
}

static void report_loss(struct checker *checker, const struct loss *loss)
{
    struct tm_error line;
    tm_error_set(&line, "lost on %s%s: %s, with samples from %s to %s",
                 tm_format_time(loss->found_ms / 1000 * 1000).text,
                 loss->is_accepted ? ", and accepted by a salvage" : "", loss->what,
                 loss->span.from_ms == INT64_MIN ? "any time" : tm_format_time(loss->span.from_ms).text,
                 tm_format_time(loss->span.to_ms).text);
    checker->totals->faults += !loss->is_accepted;
    checker->report(checker->context, line.message);
}

static enum tm_status check_losses(sqlite3 *sql, struct checker *checker, struct tm_error *err)
{
    struct losses losses = {0};
    enum tm_status status = losses_load(&losses, sql, err);
    for (size_t i = 0; i < losses.count; i++)
        report_loss(checker, &losses.items[i]);
    free(losses.items);
    return status;
}

static enum tm_status check_all(sqlite3 *sql, void *context, struct tm_error *err)
{
    struct checker *checker = context;
    TM_TRY(note(checker, check_pages(sql, checker, err), err));
    TM_TRY(note(checker, check_segments(sql, checker, err), err));
    TM_TRY(note(checker, check_journal(sql, checker, err), err));
    TM_TRY(note(checker, check_copies(sql, checker, err), err));
    return note(checker, check_losses(sql, checker, err), err);
}

enum tm_status store_check(struct db *db, check_report *report, void *context, struct check_totals *totals,
                           struct tm_error *err)
{
    *totals = (struct check_totals){0};
    struct checker checker = {.db = db, .report = report, .context = context, .totals = totals};
    enum tm_status status = db_read(db, check_all, &checker, err);
    tm_buffer_free(&checker.bytes);
    tm_buffer_free(&checker.labels);
    tm_buffer_free(&checker.previous_labels);
    block_free(&checker.block);
    sample_list_free(&checker.samples);
    row_reader_free(&checker.reader);
    return status;
}
