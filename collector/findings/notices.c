#include "collector/findings/notices.h"

#include <stdlib.h>

#include "collector/findings/lifecycle.h"
#include "common/base/map.h"

struct telling {
    const struct notices_pass *pass;
    struct tm_arena *arena;
    struct tm_buffer text;
    bool failed;

    struct notice_list notices;
    struct tm_map causes; /* numbered as the notices are */
    bool *is_settled;     /* for each notice */
};

static const char *copy_text(struct telling *telling, struct tm_slice text)
{
    const char *copy = tm_arena_copy(telling->arena, text).ptr;
    telling->failed |= !copy;
    return copy ? copy : "";
}

static const char *take_text(struct telling *telling)
{
    const char *copy = copy_text(telling, tm_buffer_slice(&telling->text));
    telling->failed |= telling->text.failed;
    tm_buffer_clear(&telling->text);
    return copy;
}

/* Either may be NULL. */
static void tell_alertmanager(struct telling *telling, struct notice *notice, const char *ended, const char *firing)
{
    tm_buffer_add_char(&telling->text, '[');
    if (ended)
        message_alert_end(ended, telling->pass->now_ms, &telling->text);
    tm_buffer_printf(&telling->text, "%s%s]", ended && firing ? "," : "", firing ? firing : "");
    notice->news.bodies[CHANNEL_ALERTMANAGER] = take_text(telling);
}

static void tell_webhook(struct telling *telling, struct notice *notice, const struct finding_group *group,
                         const char *event)
{
    message_webhook(group, event, telling->pass->now_ms, telling->pass->audience, &telling->text);
    notice->news.bodies[CHANNEL_WEBHOOK] = take_text(telling);
}

struct members_news {
    bool is_confirmed;              /* one is, now */
    bool was_heard;                 /* one was, in an earlier pass and without a mute */
    const struct finding *newcomer; /* the most urgent that is confirmed and that people have not heard of */
    bool has_answer;                /* a reporter has just said where one's growth comes from */
};

static struct members_news survey(const struct finding_group *group, int64_t told_ms)
{
    struct members_news news = {0};
    for (size_t i = 0; i < group->members.count; i++) {
        const struct finding *member = &group->members.items[i];
        bool is_confirmed = member->sightings >= LIFECYCLE_CONFIRMED;
        /* What people heard of a host before this alert began has ended for them. */
        bool was_heard = member->heard_ms && (!group->is_about_hosts || member->heard_ms >= told_ms);
        news.is_confirmed |= is_confirmed;
        news.was_heard |= was_heard;
        news.has_answer |= member->examination.is_news;
        if (is_confirmed && !was_heard && !news.newcomer)
            news.newcomer = member;
    }
    return news;
}

/* The webhook's event, or NULL. */
static const char *event_of(const struct notice *notice, const struct finding_group *group, struct members_news news)
{
    if (notice->state == NOTICE_FORGOTTEN || notice->state == NOTICE_ENDED)
        return news.is_confirmed ? "opened" : NULL;
    if (notice->state == NOTICE_MUTED && !news.was_heard)
        return news.newcomer ? "opened" : NULL;
    if (group->members.items[0].severity > notice->severity)
        return "escalated";
    /* Whole hosts have only their kind of trouble in common, and one that is down for weeks must not hide the next. */
    if (news.newcomer && group->is_about_hosts)
        return "spread";
    return news.has_answer ? "explained" : NULL;
}

/* A cause that stayed at its worst could not tell of its next crisis. One that followed at once would tell of each
 * swing. */
static bool has_calmed(struct notice *notice, enum severity severity, const struct notices_pass *pass)
{
    if (severity >= notice->severity)
        notice->milder_ms = 0;
    else if (!notice->milder_ms || notice->milder_ms > pass->now_ms)
        notice->milder_ms = pass->now_ms;
    return notice->milder_ms && pass->now_ms - notice->milder_ms >= pass->calm_ms;
}

static void still_open(struct telling *telling, const struct finding_group *group, struct notice *notice)
{
    const struct notices_pass *pass = telling->pass;
    notice->told_ms = TM_MIN(notice->told_ms, pass->now_ms); /* the clock may have been set back */
    const struct notice before = *notice;
    struct members_news news = survey(group, before.told_ms);
    const char *event = event_of(notice, group, news);
    if (!event && before.state != NOTICE_TOLD && !(before.state == NOTICE_MUTED && news.was_heard))
        return;

    enum severity severity = TM_MAX(group->members.items[0].severity, SEVERITY_WARNING);
    bool is_opening = event && strcmp(event, "opened") == 0;
    bool is_new_alert = has_calmed(notice, severity, pass) || is_opening || severity > before.severity;
    if (before.state == NOTICE_ENDED && before.away_ms)
        notice->hold_ms = TM_MIN(2 * (pass->now_ms - before.away_ms), pass->memory_ms / 2);
    notice->state = NOTICE_TOLD;
    notice->away_ms = 0;
    notice->told_ms = is_opening ? pass->now_ms : before.told_ms;
    if (is_new_alert) {
        notice->severity = severity;
        notice->milder_ms = 0;
        message_alert_labels(group, pass->audience, &telling->text);
        notice->alert_labels = take_text(telling);
    }
    message_alert(group, notice->alert_labels, pass->audience, &telling->text);
    notice->alert = take_text(telling);
    if (event || is_new_alert || before.state == NOTICE_MUTED)
        tell_alertmanager(telling, notice, is_new_alert && before.state == NOTICE_TOLD ? before.alert : NULL,
                          notice->alert);
    if (!event)
        return;
    struct finding_group told = *group;
    if (strcmp(event, "spread") == 0)
        told.speaker = news.newcomer;
    tell_webhook(telling, notice, &told, event);
}

/* Alertmanager has no word for muted, so the alert ends. */
static void now_muted(struct telling *telling, struct notice *notice)
{
    if (notice->state != NOTICE_TOLD)
        return;
    tell_alertmanager(telling, notice, notice->alert, NULL);
    notice->state = NOTICE_MUTED;
}

/* Members that had resolved before anyone was told are no part of this news. */
static void tell_end(struct telling *telling, const struct finding_group *group, struct notice *notice)
{
    struct finding_list members = {group->members.items, 1};
    while (members.count < group->members.count && members.items[members.count].resolved_ms >= notice->told_ms)
        members.count++;
    struct tm_arena scratch = {0};
    struct finding_groups ended;
    if (groups_by_cause(members, telling->pass->audience->group_by, &scratch, &ended, NULL) == TM_OK)
        tell_webhook(telling, notice, &ended.items[0], "resolved");
    else
        telling->failed = true;
    tm_arena_free(&scratch);
}

/* `group` has the cause's resolved findings, and is NULL if none is remembered. */
static void now_away(struct telling *telling, const struct finding_group *group, struct notice *notice)
{
    int64_t now_ms = telling->pass->now_ms;
    if (notice->state == NOTICE_MUTED) {
        notice->state = NOTICE_FORGOTTEN;
        return;
    }
    notice->milder_ms = 0;
    if (!notice->away_ms || notice->away_ms > now_ms)
        notice->away_ms = now_ms;
    if (notice->state == NOTICE_TOLD && now_ms - notice->away_ms >= notice->hold_ms) {
        if (group)
            tell_end(telling, group, notice);
        tell_alertmanager(telling, notice, notice->alert, NULL);
        notice->state = NOTICE_ENDED;
        notice->alert = notice->alert_labels = "";
    } else if (notice->state == NOTICE_ENDED && now_ms - notice->away_ms >= telling->pass->memory_ms) {
        notice->state = NOTICE_FORGOTTEN;
    }
}

/* The caller has left room for it. */
static void add_notice(struct telling *telling, struct notice notice)
{
    notice.alert_labels = copy_text(telling, tm_slice_of(notice.alert_labels));
    notice.alert = copy_text(telling, tm_slice_of(notice.alert));
    notice.news = (struct message){0};
    if (notice.state == NOTICE_FORGOTTEN)
        notice.hold_ms = 0;
    if (tm_map_add(&telling->causes, tm_slice_of(notice.cause.text)) == telling->notices.count)
        telling->notices.items[telling->notices.count++] = notice;
    else
        telling->failed = true;
}

/* A cause is settled by its findings that are heard; without any, by its muted ones; else by its resolved ones. */
enum standing { STANDING_HEARD, STANDING_MUTED, STANDING_RESOLVED, STANDINGS };

static enum standing standing_of(const struct finding *finding)
{
    return finding->resolved_ms ? STANDING_RESOLVED : finding->muted_by ? STANDING_MUTED : STANDING_HEARD;
}

static int order_by_standing(const void *a, const void *b)
{
    return (int)standing_of(a) - (int)standing_of(b);
}

static void settle(struct telling *telling, struct finding_groups groups, enum standing standing)
{
    for (const struct finding_group *group = groups.items; group < groups.items + groups.count; group++) {
        struct tm_slice cause = tm_slice_of(group->id.text);
        if (standing == STANDING_HEARD && tm_map_find(&telling->causes, cause) == TM_MAP_NONE &&
            survey(group, 0).is_confirmed)
            add_notice(telling, (struct notice){.cause = group->id});
        size_t at = tm_map_find(&telling->causes, cause);
        if (at == TM_MAP_NONE || telling->is_settled[at])
            continue;
        telling->is_settled[at] = true;
        if (standing == STANDING_HEARD)
            still_open(telling, group, &telling->notices.items[at]);
        else if (standing == STANDING_MUTED)
            now_muted(telling, &telling->notices.items[at]);
        else
            now_away(telling, group, &telling->notices.items[at]);
    }
}

static enum tm_status advance(struct telling *telling, struct notice_list before, struct finding_list findings,
                              struct tm_arena *scratch, struct tm_error *err)
{
    size_t most = before.count + findings.count + 1;
    telling->notices.items = TM_NEW(telling->arena, struct notice, most);
    telling->is_settled = TM_NEW(scratch, bool, most);
    if (!telling->notices.items || !telling->is_settled)
        return tm_fail_memory(err);
    for (size_t i = 0; i < before.count; i++)
        if (before.items[i].state != NOTICE_FORGOTTEN || telling->pass->keeps_forgotten)
            add_notice(telling, before.items[i]);

    qsort(findings.items, findings.count, sizeof *findings.items, order_by_standing);
    struct finding_list part = {findings.items, 0};
    for (enum standing standing = 0; standing < STANDINGS; standing++) {
        part = (struct finding_list){part.items + part.count, 0};
        while (part.items + part.count < findings.items + findings.count &&
               standing_of(&part.items[part.count]) == standing)
            part.count++;
        struct finding_groups groups;
        TM_TRY(groups_by_cause(part, telling->pass->audience->group_by, scratch, &groups, err));
        settle(telling, groups, standing);
    }
    for (size_t i = 0; i < telling->notices.count; i++)
        if (!telling->is_settled[i])
            now_away(telling, NULL, &telling->notices.items[i]);
    return telling->failed ? tm_fail_memory(err) : TM_OK;
}

enum tm_status notices_advance(struct notice_list before, struct finding_list findings, const struct notices_pass *pass,
                               struct tm_arena *arena, struct notice_list *out, struct tm_error *err)
{
    struct telling telling = {.pass = pass, .arena = arena};
    struct tm_arena scratch = {0};
    enum tm_status status = advance(&telling, before, findings, &scratch, err);
    *out = telling.notices;
    tm_arena_free(&scratch);
    tm_map_free(&telling.causes);
    tm_buffer_free(&telling.text);
    return status;
}

void notices_write_firing(struct notice_list notices, struct tm_buffer *out)
{
    size_t start = out->len;
    for (size_t i = 0; i < notices.count; i++)
        if (notices.items[i].state == NOTICE_TOLD)
            tm_buffer_printf(out, "%c%s", out->len > start ? ',' : '[', notices.items[i].alert);
    if (out->len > start)
        tm_buffer_add_char(out, ']');
}
