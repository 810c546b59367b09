/* notices.h: what people have been told about each cause, and what is news. No I/O.
 *
 *     (forgotten) ─▶ told ◀─▶ ended ─▶ (forgotten)
 *                     ▲
 *                     └─────▶ muted ─▶ (forgotten)
 *
 * A cause that comes back after it ended is told again. Its next end is then held back for twice as long as it had
 * stayed away, so that trouble which comes and goes is one alert. One that is away for 20 minutes in each hour is
 * told as opened, resolved and opened, and then nothing until it has been away for 40 minutes. */
#pragma once

#include "collector/findings/message_json.h"
#include "collector/findings/notify/message.h"

enum notice_state { NOTICE_FORGOTTEN, NOTICE_TOLD, NOTICE_MUTED, NOTICE_ENDED, NOTICE_STATES };

struct notice {
    struct finding_id cause;
    enum notice_state state;
    enum severity severity; /* as it was told */
    int64_t milder_ms;      /* since when it has been open but milder than that, or 0 */
    int64_t told_ms;
    int64_t away_ms; /* since when it has had no open finding, or 0 */
    int64_t hold_ms; /* for how long it must be away before that is told */
    const char *alert_labels;
    const char *alert;
    struct message news; /* what the pass that made this notice has to say */
};

struct notice_list {
    struct notice *items;
    size_t count;
};

struct notices_pass {
    int64_t now_ms;
    int64_t memory_ms; /* for how long an ended cause is remembered */
    int64_t calm_ms;   /* for how long a cause must be milder before it can escalate again */
    const struct audience *audience;
    bool keeps_forgotten; /* because the database has yet to forget them */
};

/* Takes open and lately resolved findings, with muted_by set, and reorders them. *out lives in the arena. */
enum tm_status notices_advance(struct notice_list before, struct finding_list findings, const struct notices_pass *pass,
                               struct tm_arena *arena, struct notice_list *out, struct tm_error *err);

/* Appends a JSON array of the alerts that are firing, or nothing without any. */
void notices_write_firing(struct notice_list notices, struct tm_buffer *out);
