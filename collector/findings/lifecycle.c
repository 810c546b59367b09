#include "collector/findings/lifecycle.h"

struct finding lifecycle_resolve(struct finding open, int64_t now_ms)
{
    open.resolved_ms = now_ms;
    open.fading_ms = 0;
    open.sightings = 0;
    open.seconds_to_limit = 0;
    open.outlook = "";
    open.event = "resolved";
    return open;
}

/* A clock that was set back starts the wait again. */
static bool has_faded(struct finding *finding, int64_t now_ms, int64_t hold_ms)
{
    if (finding->fading_ms && finding->fading_ms <= now_ms)
        return now_ms - finding->fading_ms >= hold_ms;
    finding->fading_ms = now_ms;
    return false;
}

struct finding lifecycle_absent(struct finding open, int64_t now_ms, int64_t hold_ms)
{
    open.sightings = 0;
    return has_faded(&open, now_ms, hold_ms) ? lifecycle_resolve(open, now_ms) : open;
}

static struct finding persist(struct finding open, struct finding seen, int64_t now_ms, int64_t hold_ms)
{
    seen.opened_ms = open.opened_ms;
    seen.worsened_ms = seen.severity > open.severity ? now_ms : open.worsened_ms;
    seen.examination = open.examination;
    /* What a detector only keeps as it stood has not been seen again. */
    if (seen.sightings)
        seen.sightings = TM_MIN(open.sightings + (seen.updated_ms == now_ms), LIFECYCLE_CONFIRMED);
    /* A detector's window slides on, and in time loses sight of the start. */
    if (seen.since_ms > open.opened_ms)
        seen.since_ms = open.since_ms;
    if (seen.severity < open.severity && !has_faded(&open, now_ms, hold_ms)) {
        seen.severity = open.severity;
        seen.fading_ms = open.fading_ms;
    }
    seen.event = seen.severity == open.severity ? open.event : "changed";
    return seen;
}

struct finding lifecycle_seen(const struct finding *before, struct finding seen, int64_t now_ms, int64_t hold_ms)
{
    seen.opened_ms = now_ms;
    seen.worsened_ms = seen.fading_ms = 0;
    seen.sightings = seen.severity > SEVERITY_INFO;
    seen.event = "opened";
    seen.first_labels = (struct tm_slice){0};
    seen.heard_ms = 0;
    if (!before)
        return seen;
    if (strcmp(seen.id.text, before->id.text) != 0) {
        seen.id = before->id;
        seen.first_labels = before->first_labels.len ? before->first_labels : before->labels;
    }
    seen.heard_ms = before->heard_ms;
    return before->resolved_ms ? seen : persist(*before, seen, now_ms, hold_ms);
}
