#include "collector/store/repair/rebuild.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "collector/store/format/block.h"
#include "collector/store/segment/segment_writer.h"
#include "collector/store/state/settings.h"
#include "collector/store/state/state.h"

/* What is left of one segment. */
struct remains {
    int64_t id;
    struct segment_description description; /* zeroed if neither that nor the row is left */
    bool is_whole;
    int64_t part_end; /* one past the highest number of a part, without the description */
};

struct rebuild {
    struct db *db;
    void (*report)(void *context, const char *loss);
    void *context;
    struct remains *remains;
    size_t count, capacity;
    bool has_descriptions;
    int64_t next_id;

    const struct remains *present;
    struct segment *segment; /* that takes its place */
    struct loss loss;        /* `what` is empty without one */
    struct tm_buffer bytes;
    struct tm_buffer labels;
    struct block block;
    struct sample_list samples;
};

static enum tm_status read_row(sqlite3 *sql, struct remains *remains, int64_t part_count, struct tm_error *err)
{
    sqlite3_stmt *stmt = NULL;
    struct segment *segment = NULL;
    TM_TRY(db_prepare(sql, &stmt, err, "SELECT * FROM segment WHERE id = ?", "i", remains->id));
    enum tm_status status = db_step(stmt, err);
    if (status == TM_OK && (status = segment_from_row(stmt, &segment, err)) == TM_OK) {
        if (!remains->description.last_head)
            remains->description =
                (struct segment_description){segment->last_head, segment->blocks, segment->samples, segment->span};
        remains->is_whole = !segment->has_damaged_row && segment->samples == remains->description.samples &&
                            part_count == (int64_t)segment_page_part(segment, segment->page_count);
    }
    segment_release(segment);
    return db_finish(stmt, status);
}

/* The row has the id, and the count and the end of the parts. */
static enum tm_status add_remains(sqlite3 *sql, struct rebuild *rebuild, sqlite3_stmt *row, struct tm_error *err)
{
    if (!TM_RESERVE(rebuild->remains, rebuild->capacity, rebuild->count + 1))
        return tm_fail_memory(err);
    struct remains *remains = &rebuild->remains[rebuild->count++];
    *remains = (struct remains){.id = sqlite3_column_int64(row, 0), .part_end = sqlite3_column_int64(row, 2)};
    rebuild->next_id = remains->id + 1;
    enum tm_status status = segment_description_get(sql, remains->id, &remains->description, err);
    rebuild->has_descriptions |= status == TM_OK;
    return status == TM_OK || status == TM_CORRUPT ? read_row(sql, remains, sqlite3_column_int64(row, 1), err) : status;
}

static enum tm_status list_remains(sqlite3 *sql, void *rebuild, struct tm_error *err)
{
    sqlite3_stmt *stmt = NULL;
    enum tm_status status = db_prepare(
        sql, &stmt, err,
        "SELECT segment, count(number), max(number) + 1 FROM (SELECT id >> ?1 AS segment, "
        "nullif(id & ?2, ?2) AS number FROM part UNION ALL SELECT id, NULL FROM segment) GROUP BY 1 ORDER BY 1",
        "ii", (int64_t)SEGMENT_PART_BITS, (int64_t)SEGMENT_DESCRIPTION_PART);
    while (status == TM_OK && (status = db_step(stmt, err)) == TM_OK)
        status = add_remains(sql, rebuild, stmt, err);
    return db_finish(stmt, status);
}

/* TM_CORRUPT for a part that is missing, or is no block. */
static enum tm_status copy_block(struct rebuild *rebuild, size_t part, struct segment_writer *writer,
                                 struct tm_error *err)
{
    struct block *block = &rebuild->block;
    struct sample_list *samples = &rebuild->samples;
    TM_TRY(segment_read_part(rebuild->db, &(struct segment){.id = rebuild->present->id}, part, &rebuild->bytes, err));
    TM_TRY(block_parse(block, tm_buffer_slice(&rebuild->bytes), RANGE_ALL));
    for (size_t i = 0; i < block->series_count; i++) {
        tm_buffer_clear(&rebuild->labels);
        sample_list_clear(samples);
        block_labels(block, &block->series[i], &rebuild->labels);
        TM_TRY(rebuild->labels.failed ? TM_NO_MEMORY : block_read(block, &block->series[i], RANGE_ALL, NULL, samples));
        TM_TRY(segment_writer_add(writer, tm_buffer_slice(&rebuild->labels),
                                  (struct tm_points){samples->times_ms, samples->values, samples->count}, err));
    }
    return TM_OK;
}

static enum tm_status copy_blocks(struct rebuild *rebuild, struct tm_error *err)
{
    const struct remains *remains = rebuild->present;
    int64_t end = remains->description.last_head ? remains->description.blocks : remains->part_end;
    struct segment_writer *writer = segment_writer_new(rebuild->db, rebuild->segment);
    enum tm_status status = writer ? TM_OK : TM_NO_MEMORY;
    for (int64_t part = 0; part < end && status == TM_OK; part++)
        if ((status = copy_block(rebuild, (size_t)part, writer, err)) == TM_CORRUPT)
            status = TM_OK;
    if (status == TM_OK)
        status = segment_writer_finish(writer, err);
    segment_writer_free(writer);
    return status == TM_NO_MEMORY ? tm_fail_memory(err) : status;
}

/* Its place among the others is lost, so it comes after them, and the heads that are not sealed move up. */
static enum tm_status give_next_head(sqlite3 *sql, struct segment *segment, struct tm_error *err)
{
    int64_t sealed = 0;
    TM_TRY(db_integer(sql, "SELECT max(last_head) FROM segment", &sealed, err));
    TM_TRY(setting_get(sql, SETTING_SEALED_HEAD, &sealed, err));
    segment->last_head = sealed + 1;
    TM_TRY(db_run(sql, err, "UPDATE journal SET head = head + 1 WHERE head > ?", "i", sealed));
    TM_TRY(db_run(sql, err, "UPDATE journal_labels SET head = head + 1 WHERE head > ?", "i", sealed));
    /* In two steps, as the key must stay unique meanwhile. */
    TM_TRY(db_run(sql, err, "UPDATE purge SET last_head = -last_head - 1 WHERE last_head >= ?", "i", sealed));
    TM_TRY(db_exec(sql, "UPDATE purge SET last_head = -last_head WHERE last_head < 0", err));
    return setting_put(sql, SETTING_SEALED_HEAD, segment->last_head, err);
}

static enum tm_status replace_remains(sqlite3 *sql, void *context, struct tm_error *err)
{
    struct rebuild *rebuild = context;
    int64_t id = rebuild->present->id;
    TM_TRY(db_run(sql, err, "DELETE FROM part WHERE id >= ? AND id < ?", "ii", segment_part_id(id, 0),
                  segment_part_id(id + 1, 0)));
    TM_TRY(db_run(sql, err, "DELETE FROM segment WHERE id = ?", "i", id));
    if (rebuild->loss.what[0])
        TM_TRY(loss_insert(sql, &rebuild->loss, err));
    if (rebuild->segment->series && !rebuild->segment->last_head)
        TM_TRY(give_next_head(sql, rebuild->segment, err));
    return rebuild->segment->series ? segment_insert(sql, rebuild->segment, err) : TM_OK;
}

static void note_loss(struct rebuild *rebuild, bool may_lack_blocks)
{
    const struct remains *remains = rebuild->present;
    struct loss *loss = &rebuild->loss;
    int64_t lost = remains->description.samples - rebuild->segment->samples;
    *loss = (struct loss){.found_ms = tm_wall_ms(NULL), .span = remains->description.span};
    loss->span.to_ms = TM_MIN(loss->span.to_ms, loss->found_ms + STORE_MAX_FUTURE_MS);
    if (remains->description.last_head && lost > 0)
        snprintf(loss->what, sizeof loss->what, "%" PRId64 " of the %" PRId64 " samples of segment %" PRId64, lost,
                 remains->description.samples, remains->id);
    else if (!remains->description.last_head && may_lack_blocks)
        snprintf(loss->what, sizeof loss->what, "any damaged blocks of segment %" PRId64, remains->id);
    else
        return;
    char line[sizeof loss->what + 16];
    snprintf(line, sizeof line, "Left out %s.", loss->what);
    rebuild->report(rebuild->context, line);
}

static enum tm_status rebuild_one(struct rebuild *rebuild, const struct remains *remains, struct rebuild_damage damage,
                                  struct tm_error *err)
{
    bool adopts = damage.in_segments && (damage.in_parts || !rebuild->has_descriptions);
    bool is_live = remains->description.last_head || adopts;
    rebuild->present = remains;
    if (!(rebuild->segment = segment_new(rebuild->next_id++, remains->description.last_head)))
        return tm_fail_memory(err);
    enum tm_status status = is_live ? copy_blocks(rebuild, err) : TM_OK;
    if (status == TM_OK) {
        note_loss(rebuild, is_live && damage.in_parts);
        status = db_write(rebuild->db, replace_remains, rebuild, err);
    }
    segment_release(rebuild->segment);
    return status;
}

enum tm_status rebuild_segments(struct db *db, struct rebuild_damage damage,
                                void (*report)(void *context, const char *loss), void *context, struct tm_error *err)
{
    struct rebuild rebuild = {.db = db, .report = report, .context = context};
    enum tm_status status = db_read(db, list_remains, &rebuild, err);
    /* Those whose place is known go first, so that the adopted ones can be put after them all. */
    for (int is_placed = 1; is_placed >= 0; is_placed--)
        for (size_t i = 0; status == TM_OK && i < rebuild.count; i++)
            if (!rebuild.remains[i].is_whole && (rebuild.remains[i].description.last_head != 0) == is_placed)
                status = rebuild_one(&rebuild, &rebuild.remains[i], damage, err);
    if (status == TM_OK && damage.in_segments && damage.in_parts)
        report(context, "Both rows and blocks of segments were damaged, so whole segments may be missing too.");
    free(rebuild.remains);
    tm_buffer_free(&rebuild.bytes);
    tm_buffer_free(&rebuild.labels);
    block_free(&rebuild.block);
    sample_list_free(&rebuild.samples);
    return status;
}
