#include "collector/findings/lifecycle.h"

struct finding_change lifecycle_resolve(struct finding finding, int64_t now_ms)
{
    finding.resolved_ms = now_ms;
    finding.fading_ms = 0;
    finding.seconds_to_limit = 0;
    return (struct finding_change){finding, "resolved"};
}

/* A clock that was set back starts the wait again. */
static bool has_faded(struct finding *finding, int64_t now_ms, int64_t hold_ms)
{
    if (finding->fading_ms && finding->fading_ms <= now_ms)
        return now_ms - finding->fading_ms >= hold_ms;
    finding->fading_ms = now_ms;
    return false;
}

static struct finding_change appear(struct finding seen, int64_t now_ms)
{
    seen.opened_ms = now_ms;
    return (struct finding_change){seen, "opened"};
}

static struct finding_change persist(struct finding open, struct finding seen, int64_t now_ms, int64_t hold_ms)
{
    seen.opened_ms = open.opened_ms;
    seen.fading_ms = 0;
    /* A detector's window slides on, and in time loses sight of the start. */
    if (seen.since_ms > open.opened_ms)
        seen.since_ms = open.since_ms;
    if (seen.severity < open.severity && !has_faded(&open, now_ms, hold_ms)) {
        seen.severity = open.severity;
        seen.fading_ms = open.fading_ms;
    }
    return (struct finding_change){seen, seen.severity == open.severity ? NULL : "changed"};
}

static struct finding_change fade(struct finding open, int64_t now_ms, int64_t hold_ms)
{
    return has_faded(&open, now_ms, hold_ms) ? lifecycle_resolve(open, now_ms) : (struct finding_change){open, NULL};
}

size_t lifecycle_compare(struct finding_list open, struct finding_list seen, int64_t now_ms, int64_t hold_ms,
                         struct finding_change *changes)
{
    size_t count = 0, o = 0, s = 0;
    while (o < open.count || s < seen.count) {
        int order = o == open.count ? 1 : s == seen.count ? -1 : strcmp(open.items[o].id.text, seen.items[s].id.text);
        if (order < 0)
            changes[count++] = fade(open.items[o++], now_ms, hold_ms);
        else if (order > 0)
            changes[count++] = appear(seen.items[s++], now_ms);
        else
            changes[count++] = persist(open.items[o++], seen.items[s++], now_ms, hold_ms);
    }
    return count;
}
