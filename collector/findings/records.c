#include "collector/findings/records.h"

#include <stdio.h>

#include "collector/findings/finding_json.h"
#include "collector/findings/notify/courier.h"
#include "collector/findings/rows.h"
#include "common/base/clock.h"

enum { ROWS_A_TRANSACTION = 100 };

#define COLUMNS                                                                                            \
    "id, kind, labels, severity, summary, advice, command, evidence, chart, seconds_to_limit, processes, " \
    "since_ms, opened_ms, updated_ms, fading_ms, resolved_ms, "                                            \
    "outlook, first_labels, sightings, heard_ms, why, why_sentence, worsened_ms"

#define NOTICE_COLUMNS "cause, state, severity, told_ms, alert_labels, alert, away_ms, hold_ms, milder_ms"

static const char *const notice_states[NOTICE_STATES] = {
    [NOTICE_FORGOTTEN] = "", [NOTICE_TOLD] = "told", [NOTICE_MUTED] = "muted", [NOTICE_ENDED] = "ended"};

static bool read_finding(struct rows *rows, sqlite3_stmt *stmt, void *item)
{
    struct finding *finding = item;
    snprintf(finding->id.text, sizeof finding->id.text, "%s", rows_copy(rows, stmt, 0).ptr);
    finding->labels = rows_copy(rows, stmt, 2);
    finding->summary = rows_copy(rows, stmt, 4).ptr;
    finding->advice = rows_copy(rows, stmt, 5).ptr;
    finding->command = rows_copy(rows, stmt, 6).ptr;
    finding->evidence = rows_copy(rows, stmt, 7).ptr;
    finding->chart = rows_copy(rows, stmt, 8).ptr;
    finding->seconds_to_limit = sqlite3_column_double(stmt, 9);
    finding->processes = sqlite3_column_int64(stmt, 10);
    finding->since_ms = sqlite3_column_int64(stmt, 11);
    finding->opened_ms = sqlite3_column_int64(stmt, 12);
    finding->updated_ms = sqlite3_column_int64(stmt, 13);
    finding->fading_ms = sqlite3_column_int64(stmt, 14);
    finding->resolved_ms = sqlite3_column_int64(stmt, 15);
    finding->outlook = rows_copy(rows, stmt, 16).ptr;
    finding->first_labels = rows_copy(rows, stmt, 17);
    finding->sightings = sqlite3_column_int(stmt, 18);
    finding->heard_ms = sqlite3_column_int64(stmt, 19);
    finding->examination.member = rows_copy(rows, stmt, 20).ptr;
    finding->examination.sentence = rows_copy(rows, stmt, 21).ptr;
    finding->worsened_ms = sqlite3_column_int64(stmt, 22);
    /* A later version may have written kinds that this one does not know. */
    return finding_kind_parse(db_column(stmt, 1), &finding->kind) &&
           severity_parse(db_column(stmt, 3), &finding->severity) && labels_valid(finding->labels) &&
           labels_valid(finding->first_labels);
}

static enum tm_status load(struct db *db, const char *text, struct tm_slice key, int64_t number, struct tm_arena *arena,
                           struct finding_list *out, struct tm_error *err)
{
    struct rows rows = {.arena = arena, .item_size = sizeof(struct finding), .read = read_finding};
    enum tm_status status = rows_select(db, &rows, text, key, number, err);
    *out = (struct finding_list){rows.items, rows.count};
    return status;
}

static bool read_notice(struct rows *rows, sqlite3_stmt *stmt, void *item)
{
    struct notice *notice = item;
    snprintf(notice->cause.text, sizeof notice->cause.text, "%s", rows_copy(rows, stmt, 0).ptr);
    for (enum notice_state state = 0; state < NOTICE_STATES; state++)
        if (tm_slice_is(db_column(stmt, 1), notice_states[state]))
            notice->state = state;
    notice->told_ms = sqlite3_column_int64(stmt, 3);
    notice->alert_labels = rows_copy(rows, stmt, 4).ptr;
    notice->alert = rows_copy(rows, stmt, 5).ptr;
    notice->away_ms = sqlite3_column_int64(stmt, 6);
    notice->hold_ms = sqlite3_column_int64(stmt, 7);
    notice->milder_ms = sqlite3_column_int64(stmt, 8);
    return severity_parse(db_column(stmt, 2), &notice->severity);
}

enum tm_status records_load_ledger(struct db *db, int64_t resolved_since_ms, struct ledger *out, struct tm_error *err)
{
    *out = (struct ledger){0};
    struct rows rows = {.arena = &out->arena, .item_size = sizeof(struct notice), .read = read_notice};
    TM_TRY(rows_select(db, &rows, "SELECT " NOTICE_COLUMNS " FROM notice", TM_SLICE(""), 0, err));
    out->notices = (struct notice_list){rows.items, rows.count};
    /* A cause whose end has yet to be told needs its last findings, however long the collector was away. */
    return load(db,
                "SELECT " COLUMNS " FROM finding WHERE resolved_ms = 0 OR resolved_ms >= "
                "min(:number, coalesce((SELECT min(told_ms) FROM notice WHERE state = 'told'), :number))",
                TM_SLICE(""), resolved_since_ms, &out->arena, &out->findings, err);
}

enum tm_status records_load_resolved(struct db *db, struct tm_arena *arena, struct finding_list *out,
                                     struct tm_error *err)
{
    return load(db, "SELECT " COLUMNS " FROM finding WHERE resolved_ms > 0", TM_SLICE(""), 0, arena, out, err);
}

enum tm_status records_load_one(struct db *db, struct tm_slice id, struct tm_arena *arena, struct finding *out,
                                struct tm_error *err)
{
    struct finding_list list;
    TM_TRY(load(db, "SELECT " COLUMNS " FROM finding WHERE id = :key", id, 0, arena, &list, err));
    if (list.count == 0)
        return tm_fail(err, TM_NOT_FOUND, "no finding has the id \"%.*s\"", TM_SLICE_ARG(id));
    *out = list.items[0];
    return TM_OK;
}

static bool read_event(struct rows *rows, sqlite3_stmt *stmt, void *item)
{
    *(struct finding_event *)item = (struct finding_event){sqlite3_column_int64(stmt, 0), rows_copy(rows, stmt, 1).ptr,
                                                           rows_copy(rows, stmt, 2).ptr, rows_copy(rows, stmt, 3).ptr};
    return true;
}

enum tm_status records_load_events(struct db *db, struct tm_slice id, struct tm_arena *arena,
                                   struct finding_event **out, size_t *count, struct tm_error *err)
{
    struct rows rows = {.arena = arena, .item_size = sizeof **out, .read = read_event};
    TM_TRY(rows_select(db, &rows,
                       "SELECT time_ms, event, severity, summary FROM finding_event WHERE finding = :key "
                       "ORDER BY id",
                       id, 0, err));
    *out = rows.items;
    *count = rows.count;
    return TM_OK;
}

/* A save that failed halfway is made again, so an event may be there already. */
static enum tm_status save_event(sqlite3 *sql, const struct finding *finding, struct tm_error *err)
{
    struct tm_buffer summary = {0};
    finding_write_summary(finding, &summary);
    int64_t time_ms = finding->resolved_ms                    ? finding->resolved_ms
                      : strcmp(finding->event, "opened") == 0 ? finding->opened_ms
                                                              : finding->updated_ms;
    enum tm_status status =
        db_run(sql, err,
               "INSERT INTO finding_event (finding, time_ms, event, severity, summary) SELECT ?1, ?2, ?3, ?4, ?5 "
               "WHERE NOT EXISTS (SELECT 1 FROM finding_event WHERE (finding, time_ms, event) = (?1, ?2, ?3))",
               "titts", finding->id.text, time_ms, finding->event, severity_name(finding->severity),
               tm_buffer_slice(&summary));
    tm_buffer_free(&summary);
    TM_TRY(status);
    return db_run(sql, err,
                  "DELETE FROM finding_event WHERE id IN "
                  "(SELECT id FROM finding_event WHERE finding = ? ORDER BY id DESC LIMIT -1 OFFSET ?)",
                  "ti", finding->id.text, (int64_t)RECORDS_MAX_EVENTS);
}

static enum tm_status save_finding(sqlite3 *sql, const struct finding *f, struct tm_error *err)
{
    TM_TRY(db_run(sql, err, "REPLACE INTO finding (" COLUMNS ") VALUES (?,?,?,?,?,?,?,?,?,?,?,?,?,?,?,?,?,?,?,?,?,?,?)",
                  "ttbttttttdiiiiiitbiitti", f->id.text, finding_kind_name(f->kind), f->labels,
                  severity_name(f->severity), f->summary, f->advice, f->command, f->evidence, f->chart,
                  f->seconds_to_limit, f->processes, f->since_ms, f->opened_ms, f->updated_ms, f->fading_ms,
                  f->resolved_ms, f->outlook, f->first_labels, (int64_t)f->sightings, f->heard_ms,
                  f->examination.member, f->examination.sentence, f->worsened_ms));
    return f->event ? save_event(sql, f, err) : TM_OK;
}

static bool needs_saving(const struct finding *finding)
{
    return !finding->resolved_ms || finding->event;
}

/* Takes what it saves from the front of the list. */
static enum tm_status save_some_findings(sqlite3 *sql, void *context, struct tm_error *err)
{
    struct finding_list *rest = context;
    for (size_t saved = 0; rest->count && saved < ROWS_A_TRANSACTION; rest->items++, rest->count--) {
        if (needs_saving(rest->items)) {
            TM_TRY(save_finding(sql, rest->items, err));
            saved++;
        }
    }
    return TM_OK;
}

enum tm_status records_save_findings(struct db *db, struct finding_list findings, struct tm_error *err)
{
    while (findings.count) {
        if (needs_saving(findings.items))
            TM_TRY(db_write(db, save_some_findings, &findings, err));
        else
            findings = (struct finding_list){findings.items + 1, findings.count - 1};
    }
    return TM_OK;
}

struct notice_batch {
    struct notice_list notices;
    struct notifier *notifier;
    int64_t now_ms;
};

static enum tm_status save_notices(sqlite3 *sql, void *context, struct tm_error *err)
{
    const struct notice_batch *batch = context;
    for (struct notice *n = batch->notices.items; n < batch->notices.items + batch->notices.count; n++) {
        if (n->state == NOTICE_FORGOTTEN)
            TM_TRY(db_run(sql, err, "DELETE FROM notice WHERE cause = ?", "t", n->cause.text));
        else
            TM_TRY(db_run(sql, err, "REPLACE INTO notice (" NOTICE_COLUMNS ") VALUES (?,?,?,?,?,?,?,?,?)", "tttittiii",
                          n->cause.text, notice_states[n->state], severity_name(n->severity), n->told_ms,
                          n->alert_labels, n->alert, n->away_ms, n->hold_ms, n->milder_ms));
        TM_TRY(notifier_store(batch->notifier, sql, &n->news, batch->now_ms, err));
    }
    return TM_OK;
}

enum tm_status records_save_notices(struct db *db, struct notice_list notices, struct notifier *notifier,
                                    int64_t now_ms, struct tm_error *err)
{
    for (size_t done = 0; done < notices.count; done += ROWS_A_TRANSACTION) {
        struct notice_batch batch = {
            {notices.items + done, TM_MIN(notices.count - done, ROWS_A_TRANSACTION)}, notifier, now_ms};
        enum tm_status status = db_write(db, save_notices, &batch, err);
        /* The ids of rows that were rolled back will be given to others. */
        for (size_t i = 0; status != TM_OK && i < batch.notices.count; i++)
            batch.notices.items[i].news.outbox_id = 0;
        TM_TRY(status);
    }
    return TM_OK;
}

#define OLD_FINDINGS                                                                                    \
    "(SELECT id FROM finding WHERE resolved_ms BETWEEN 1 AND max(?, coalesce((SELECT resolved_ms FROM " \
    "finding ORDER BY resolved_ms DESC LIMIT 1 OFFSET ?), 0)) ORDER BY resolved_ms, id LIMIT 1000)"

static enum tm_status forget_old(sqlite3 *sql, int64_t now_ms, struct tm_error *err)
{
    int64_t cutoff_ms = now_ms - TM_DAYS(RECORDS_KEPT_DAYS), most = RECORDS_MAX_RESOLVED;
    TM_TRY(db_run(sql, err, "DELETE FROM finding_event WHERE finding IN " OLD_FINDINGS, "ii", cutoff_ms, most));
    TM_TRY(db_run(sql, err, "DELETE FROM finding WHERE id IN " OLD_FINDINGS, "ii", cutoff_ms, most));
    TM_TRY(db_run(sql, err, "DELETE FROM mute WHERE until_ms < ?", "i", cutoff_ms));
    return db_run(sql, err, "DELETE FROM outbox WHERE created_ms < ?", "i", now_ms - TM_DAYS(COURIER_MAX_WAIT_DAYS));
}

static enum tm_status end_pass(sqlite3 *sql, void *context, struct tm_error *err)
{
    int64_t now_ms = *(int64_t *)context;
    TM_TRY(forget_old(sql, now_ms, err));
    return db_run(sql, err, "REPLACE INTO setting VALUES ('last_pass_ms', ?)", "i", now_ms);
}

enum tm_status records_end_pass(struct db *db, int64_t now_ms, struct tm_error *err)
{
    return db_write(db, end_pass, &now_ms, err);
}

static enum tm_status last_pass(sqlite3 *sql, void *out_ms, struct tm_error *err)
{
    return db_integer(sql, "SELECT value FROM setting WHERE name = 'last_pass_ms'", out_ms, err);
}

enum tm_status records_last_pass(struct db *db, int64_t *out_ms, struct tm_error *err)
{
    return db_read(db, last_pass, out_ms, err);
}
