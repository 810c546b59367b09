#include "collector/store/repair/salvage.h"

#include <inttypes.h>
#include <stdio.h>

#include "collector/db/backup.h"
#include "collector/db/salvage.h"
#include "collector/store/format/checksum.h"
#include "collector/store/journal/label_copy.h"
#include "collector/store/repair/rebuild.h"
#include "collector/store/state/settings.h"
#include "collector/store/state/state.h"

enum { PART_COLUMNS = 2, LABEL_COPY_COLUMNS = 3, JOURNAL_COLUMNS = 5 };

struct store_salvage {
    const char *path;
    salvage_report *report;
    void *context;
    struct rebuild_damage damage;
    int64_t journal_places; /* at which rows were lost */
};

static const char *identify(const struct raw_row *row)
{
    const struct raw_value *values = row->values;
    if (!row->has_rowid || values[0].type != RAW_NULL)
        return NULL;
    if (row->count == SEGMENT_COLUMNS)
        return segment_identity_is_sound(row->rowid, values[1].integer, values[4].integer,
                                         values[SEGMENT_COLUMNS - 1].integer)
                   ? "segment"
                   : NULL;
    const char *table = row->count == PART_COLUMNS         ? "part"
                        : row->count == JOURNAL_COLUMNS    ? "journal"
                        : row->count == LABEL_COPY_COLUMNS ? "journal_labels"
                                                           : NULL;
    struct tm_slice blob = values[row->count - 1].bytes;
    if (!table || !checksum_strip(&blob, row->count == LABEL_COPY_COLUMNS ? label_copy_seed(row->rowid) : row->rowid))
        return NULL;
    /* The one row of `metadata` looks like a part, of a segment 0. */
    return row->count == PART_COLUMNS && row->rowid >> SEGMENT_PART_BITS == 0 ? "metadata" : table;
}

static bool has_checksums(const char *table)
{
    static const char *const tables[] = {"segment", "part", "journal", "journal_labels", "metadata"};
    for (size_t i = 0; i < TM_COUNT(tables); i++)
        if (strcmp(table, tables[i]) == 0)
            return true;
    return false;
}

/* What the first three cost is known only after the rebuilding. */
static void note_table(void *context, const char *table, int64_t places)
{
    struct store_salvage *salvage = context;
    if (strcmp(table, "segment") == 0) {
        salvage->damage.in_segments = true;
    } else if (strcmp(table, "part") == 0) {
        salvage->damage.in_parts = true;
    } else if (strcmp(table, "journal_labels") != 0) {
        char line[128];
        snprintf(line, sizeof line, "Left out damaged rows of the table %s, in %" PRId64 " %s.", table, places,
                 places == 1 ? "place" : "places");
        salvage->report(salvage->context, line);
        salvage->journal_places += strcmp(table, "journal") == 0 ? places : 0;
    }
}

static enum tm_status settle_losses(sqlite3 *sql, void *context, struct tm_error *err)
{
    struct store_salvage *salvage = context;
    struct loss loss = {.found_ms = tm_wall_ms(NULL), .what = "rows of the journal"};
    loss.span = (struct store_range){INT64_MIN, loss.found_ms + STORE_MAX_FUTURE_MS};
    if (salvage->journal_places)
        TM_TRY(loss_insert(sql, &loss, err));
    /* A new head may get the number of one that has no rows left, and must not meet its labels. */
    return db_exec(sql,
                   "UPDATE loss SET is_accepted = true; DELETE FROM setting WHERE name = '" SETTING_DAMAGED_PART "';"
                   "DELETE FROM journal_labels WHERE head NOT IN (SELECT head FROM journal)",
                   err);
}

static enum tm_status fill(const char *copy_path, void *context, struct tm_error *err)
{
    struct store_salvage *salvage = context;
    TM_TRY(db_salvage(salvage->path, copy_path,
                      &(struct db_salvage_options){identify, has_checksums, note_table, salvage}, err));
    struct db *copy = NULL;
    TM_TRY(db_open(&(struct db_options){.path = copy_path}, &copy, err));
    enum tm_status status = rebuild_segments(copy, salvage->damage, salvage->report, salvage->context, err);
    if (status == TM_OK)
        status = db_write(copy, settle_losses, salvage, err);
    db_close(copy);
    return status;
}

enum tm_status store_salvage(const char *path, const char *copy_path, salvage_report *report, void *context,
                             struct tm_error *err)
{
    return db_make_copy(copy_path, fill, &(struct store_salvage){.path = path, .report = report, .context = context},
                        err);
}
