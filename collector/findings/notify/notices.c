#include "collector/findings/notify/notices.h"

#include <stdlib.h>

#include "collector/findings/mutes.h"
#include "collector/findings/records.h"
#include "collector/findings/rows.h"

static const char *const state_names[] = {
    [NOTICE_NONE] = "none", [NOTICE_PENDING] = "pending", [NOTICE_TOLD] = "told", [NOTICE_MUTED] = "muted"};

enum tm_status notices_store(sqlite3 *sql, const struct notice *notice, struct tm_error *err)
{
    if (notice->state == NOTICE_NONE)
        return db_run(sql, err, "DELETE FROM notice WHERE cause = ?", "s", notice->cause);
    return db_run(sql, err, "REPLACE INTO notice VALUES (?,?,?,?,?,?)", "sttitt", notice->cause,
                  state_names[notice->state], severity_name(notice->severity), notice->told_ms, notice->alert_labels,
                  notice->alert);
}

static bool read_notice(struct rows *rows, sqlite3_stmt *stmt, void *item)
{
    struct notice *notice = item;
    notice->cause = rows_copy(rows, stmt, 0);
    for (size_t state = 0; state < TM_COUNT(state_names); state++)
        if (tm_slice_is(db_column(stmt, 1), state_names[state]))
            notice->state = state;
    notice->told_ms = sqlite3_column_int64(stmt, 3);
    notice->alert_labels = rows_copy(rows, stmt, 4).ptr;
    notice->alert = rows_copy(rows, stmt, 5).ptr;
    return severity_parse(db_column(stmt, 2), &notice->severity);
}

enum tm_status notices_load(struct db *db, struct tm_arena *arena, struct notice **out, size_t *count,
                            struct tm_error *err)
{
    struct rows rows = {.arena = arena, .item_size = sizeof **out, .read = read_notice};
    TM_TRY(rows_select(db, &rows,
                       "SELECT cause, state, severity, told_ms, alert_labels, alert FROM notice ORDER BY cause",
                       TM_SLICE(""), 0, err));
    *out = rows.items;
    *count = rows.count;
    return TM_OK;
}

struct comparison {
    const char *page_url;
    int64_t now_ms;
    struct tm_arena *arena;
    struct tm_buffer text;
    bool failed;

    struct notice *notices;
    size_t notice_count;
    struct news *news; /* one for each notice, and then the new causes */
    size_t count;
    bool *settled; /* for each notice */
};

static const char *take_text(struct comparison *c)
{
    const char *copy = tm_arena_copy(c->arena, tm_buffer_slice(&c->text)).ptr;
    c->failed |= !copy || c->text.failed;
    tm_buffer_clear(&c->text);
    return copy ? copy : "";
}

/* Either may be NULL. */
static const char *alert_list(struct comparison *c, const char *ended, const char *firing)
{
    tm_buffer_add_char(&c->text, '[');
    if (ended)
        message_alert_end(ended, c->now_ms, &c->text);
    tm_buffer_printf(&c->text, "%s%s]", ended && firing ? "," : "", firing ? firing : "");
    return take_text(c);
}

static void still_open(struct comparison *c, const struct finding_group *group, struct news *news)
{
    struct notice *notice = &news->notice, before = *notice;
    enum severity severity = group->members.items[0].severity;
    if (before.state <= NOTICE_PENDING && (severity == SEVERITY_INFO || before.state == NOTICE_NONE)) {
        notice->state = severity == SEVERITY_INFO ? NOTICE_NONE : NOTICE_PENDING;
        return;
    }
    bool is_news = before.state == NOTICE_PENDING || severity > before.severity;
    notice->state = NOTICE_TOLD;
    if (is_news) {
        notice->severity = severity;
        notice->told_ms = before.state == NOTICE_PENDING ? c->now_ms : before.told_ms;
        message_alert_labels(group, &c->text);
        notice->alert_labels = take_text(c);
        message_webhook(group, before.state == NOTICE_PENDING ? "opened" : "escalated", c->page_url, &c->text);
        news->messages[CHANNEL_WEBHOOK] = take_text(c);
    }
    message_alert(group, notice->alert_labels, c->page_url, &c->text);
    notice->alert = take_text(c);
    if (is_news || before.state == NOTICE_MUTED)
        news->messages[CHANNEL_ALERTMANAGER] =
            alert_list(c, before.state == NOTICE_TOLD ? before.alert : NULL, notice->alert);
}

/* Alertmanager has no word for muted, so the alert ends either way. */
static void fall_quiet(struct comparison *c, struct news *news, enum notice_state state)
{
    if (news->notice.state == NOTICE_TOLD)
        news->messages[CHANNEL_ALERTMANAGER] = alert_list(c, news->notice.alert, NULL);
    news->notice.state = news->notice.state == NOTICE_PENDING ? NOTICE_NONE : state;
}

/* NULL for a cause without a notice, or one that has been dealt with. */
static struct news *claim(struct comparison *c, const struct finding_group *group)
{
    struct tm_slice cause = tm_slice_of(group->id.text);
    const struct notice *found = bsearch(&cause, c->notices, c->notice_count, sizeof *c->notices, tm_slice_order);
    if (!found || c->settled[found - c->notices])
        return NULL;
    c->settled[found - c->notices] = true;
    return &c->news[found - c->notices];
}

static void compare_open(struct comparison *c, struct finding_groups heard, struct finding_groups muted)
{
    for (const struct finding_group *group = heard.items; group < heard.items + heard.count; group++) {
        struct news *news = claim(c, group);
        if (!news && group->members.items[0].severity > SEVERITY_INFO) {
            news = &c->news[c->count++];
            news->notice = (struct notice){.cause = tm_slice_of(group->id.text), .alert_labels = "", .alert = ""};
        }
        if (news)
            still_open(c, group, news);
    }
    for (size_t i = 0; i < muted.count; i++) {
        struct news *news = claim(c, &muted.items[i]);
        if (news)
            fall_quiet(c, news, NOTICE_MUTED);
    }
}

/* Members that had resolved before anyone was told are no part of this news. */
static enum tm_status announce_end(struct comparison *c, const struct finding_group *group, struct news *news,
                                   struct tm_error *err)
{
    struct finding_list members = {group->members.items, 1};
    while (members.count < group->members.count && members.items[members.count].resolved_ms >= news->notice.told_ms)
        members.count++;
    struct finding_groups ended;
    TM_TRY(groups_make(members, NULL, c->arena, &ended, err));
    if (news->notice.state == NOTICE_TOLD) {
        message_webhook(&ended.items[0], "resolved", c->page_url, &c->text);
        news->messages[CHANNEL_WEBHOOK] = take_text(c);
    }
    fall_quiet(c, news, NOTICE_NONE);
    return TM_OK;
}

static enum tm_status compare_ended(struct comparison *c, struct db *db, struct tm_error *err)
{
    int64_t since_ms = INT64_MAX;
    for (size_t i = 0; i < c->notice_count; i++)
        if (!c->settled[i] && c->notices[i].state == NOTICE_TOLD)
            since_ms = TM_MIN(since_ms, TM_MIN(c->notices[i].told_ms, c->now_ms));
    struct finding_list resolved;
    struct finding_groups ended;
    TM_TRY(records_load_resolved(db, since_ms, c->arena, &resolved, err));
    TM_TRY(groups_make(resolved, NULL, c->arena, &ended, err));
    for (size_t i = 0; i < ended.count; i++) {
        struct news *news = claim(c, &ended.items[i]);
        if (news)
            TM_TRY(announce_end(c, &ended.items[i], news, err));
    }
    for (size_t i = 0; i < c->notice_count; i++)
        if (!c->settled[i])
            fall_quiet(c, &c->news[i], NOTICE_NONE);
    return TM_OK;
}

static int order_muted_last(const void *a, const void *b)
{
    return (((const struct finding *)a)->muted_by != 0) - (((const struct finding *)b)->muted_by != 0);
}

static enum tm_status compare(struct comparison *c, struct db *db, struct tm_error *err)
{
    struct finding_list open;
    TM_TRY(notices_load(db, c->arena, &c->notices, &c->notice_count, err));
    TM_TRY(records_load_open(db, c->arena, &open, err));
    TM_TRY(mutes_apply(db, c->now_ms, c->arena, open, err));
    qsort(open.items, open.count, sizeof *open.items, order_muted_last);
    size_t audible = 0;
    while (audible < open.count && !open.items[audible].muted_by)
        audible++;

    struct finding_groups heard, muted;
    TM_TRY(groups_make((struct finding_list){open.items, audible}, NULL, c->arena, &heard, err));
    TM_TRY(groups_make((struct finding_list){open.items + audible, open.count - audible}, NULL, c->arena, &muted, err));
    c->news = TM_NEW(c->arena, struct news, c->notice_count + heard.count + 1);
    c->settled = TM_NEW(c->arena, bool, c->notice_count + 1);
    if (!c->news || !c->settled)
        return tm_fail_memory(err);
    for (; c->count < c->notice_count; c->count++)
        c->news[c->count].notice = c->notices[c->count];
    compare_open(c, heard, muted);
    TM_TRY(compare_ended(c, db, err));
    return c->failed ? tm_fail_memory(err) : TM_OK;
}

enum tm_status notices_compare(struct db *db, const char *page_url, int64_t now_ms, struct tm_arena *arena,
                               struct news **out, size_t *count, struct tm_error *err)
{
    struct comparison comparison = {.page_url = page_url, .now_ms = now_ms, .arena = arena};
    enum tm_status status = compare(&comparison, db, err);
    tm_buffer_free(&comparison.text);
    *out = comparison.news;
    *count = status == TM_OK ? comparison.count : 0;
    return status;
}
