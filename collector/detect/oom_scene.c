#include "collector/detect/oom_scene.h"

#include "collector/fleet/kills.h"

#define LEAST_LOSS_BYTES (16 * MIB)
/* With less than this share of its memory left, a host or a cgroup was short of it. */
#define SHORT_SHARE 0.1

struct oom_inquiry {
    struct pass *pass;
    struct oom_moment moment;
    struct tm_slice host;
    struct oom_scene scene;
};

static struct readings *ask_at(const struct oom_inquiry *inquiry, struct question question, int64_t time_ms)
{
    question.labels = question.labels.len ? question.labels : inquiry->host;
    question.time_ms = time_ms;
    return fleet_ask(inquiry->pass->fleet, question);
}

static double value_before(const struct oom_inquiry *inquiry, enum subject subject, enum quantity quantity,
                           struct tm_slice labels)
{
    return readings_first_value(ask_at(inquiry,
                                       (struct question){subject, quantity, .or_stand_in = true, .labels = labels},
                                       inquiry->moment.before_ms));
}

static struct tm_slice path_of(struct tm_slice labels)
{
    return labels_get(labels, TM_SLICE(LABEL_CGROUP));
}

/* What each subject lost across the kill. A reporter may have read the victim a moment before the kill and the count
 * after it, and then the loss shows a sample later. */
struct before_and_after {
    const struct readings *before;
    struct readings *seen, *after;
};

static struct before_and_after read_losses(const struct oom_inquiry *inquiry, struct question sizes)
{
    struct before_and_after losses = {.before = ask_at(inquiry, sizes, inquiry->moment.before_ms)};
    losses.seen = ask_at(inquiry, sizes, inquiry->moment.seen_ms);
    losses.after = inquiry->moment.after_ms > inquiry->moment.seen_ms ? ask_at(inquiry, sizes, inquiry->moment.after_ms)
                                                                      : losses.seen;
    return losses;
}

static double loss_of(struct readings *later, const struct history_series *before)
{
    return points_last(before->points) - fmax(readings_value(later, before->labels), 0);
}

/* systemd removes the cgroup of a unit whose process died, and makes a new one on a restart. Only those above it keep
 * the count. So look below the counter for a cgroup that lost most of its memory. */
static void find_removed_cgroup(struct oom_inquiry *inquiry)
{
    struct before_and_after losses =
        read_losses(inquiry, (struct question){SUBJECT_CGROUP, QUANTITY_UNRECLAIMABLE, .or_stand_in = true});
    struct tm_slice above = path_of(inquiry->scene.labels);
    const struct history_series *chosen = NULL;
    double most = 0;
    if (!above.len && kills_are_of_cgroup(inquiry->scene.labels))
        return;
    for (size_t i = 0; i < losses.before->count; i++) {
        const struct history_series *cgroup = &losses.before->series[i];
        struct tm_slice path = path_of(cgroup->labels);
        double lost = fmax(loss_of(losses.seen, cgroup), loss_of(losses.after, cgroup));
        if (path.len <= TM_MAX(above.len, 1) || (above.len && !cgroup_encloses(above, path)) ||
            !(lost >= fmax(LEAST_LOSS_BYTES, points_last(cgroup->points) / 2)))
            continue;
        /* A slice loses what its unit does. */
        bool is_inner = chosen && cgroup_encloses(path_of(chosen->labels), path);
        bool is_outer = chosen && cgroup_encloses(path, path_of(chosen->labels));
        if (is_inner ? lost > most / 2 : is_outer ? lost > 2 * most : lost > most) {
            chosen = cgroup;
            most = lost;
        }
    }
    if (chosen) {
        inquiry->scene.labels = reader_copy(inquiry->pass->reader, chosen->labels);
        inquiry->scene.is_inferred = true;
    }
}

/* cgroup v2 counts each time that a limit could not be kept, in that cgroup and in those above it. */
static enum oom_shortage shortage_by_events(const struct oom_inquiry *inquiry)
{
    struct before_and_after events =
        read_losses(inquiry, (struct question){SUBJECT_CGROUP, .quantity = QUANTITY_OOM_EVENTS});
    struct tm_slice own = path_of(inquiry->scene.labels);
    enum oom_shortage shortage = OOM_SHORTAGE_UNKNOWN;
    for (size_t i = 0; own.len && i < events.before->count; i++) {
        const struct history_series *cgroup = &events.before->series[i];
        struct tm_slice path = path_of(cgroup->labels);
        if (!cgroup_encloses(path, own) || (inquiry->scene.is_inferred && path.len == own.len))
            continue;
        double later = fmax(readings_value(events.seen, cgroup->labels), readings_value(events.after, cgroup->labels));
        if (later > points_last(cgroup->points))
            return OOM_SHORTAGE_CGROUP;
        shortage = isnan(later) ? shortage : OOM_SHORTAGE_HOST;
    }
    return shortage;
}

static enum oom_shortage find_shortage(const struct oom_inquiry *inquiry)
{
    const struct oom_scene *scene = &inquiry->scene;
    enum oom_shortage shortage = shortage_by_events(inquiry);
    if (shortage != OOM_SHORTAGE_UNKNOWN)
        return shortage;
    if (scene->limit_bytes > 0 && value_before(inquiry, SUBJECT_CGROUP, QUANTITY_UNRECLAIMABLE, scene->labels) >=
                                      (1 - SHORT_SHARE) * scene->limit_bytes)
        return OOM_SHORTAGE_CGROUP;
    double host_share = value_before(inquiry, SUBJECT_HOST, QUANTITY_AVAILABLE, inquiry->host) /
                        value_before(inquiry, SUBJECT_HOST, QUANTITY_TOTAL, inquiry->host);
    if (host_share < SHORT_SHARE)
        return OOM_SHORTAGE_HOST;
    /* The host had far more left than that cgroup may take. */
    bool had_room = value_before(inquiry, SUBJECT_HOST, QUANTITY_AVAILABLE, inquiry->host) > scene->limit_bytes;
    return had_room ? OOM_SHORTAGE_CGROUP : OOM_SHORTAGE_UNKNOWN;
}

enum victim_whereabouts { WHEREABOUTS_ELSEWHERE, WHEREABOUTS_UNKNOWN, WHEREABOUTS_INSIDE };

static enum victim_whereabouts whereabouts_of(const struct oom_inquiry *inquiry, const struct readings *processes,
                                              struct tm_slice program)
{
    struct reader *reader = inquiry->pass->reader;
    struct tm_slice cgroup = inquiry->scene.labels;
    if (!kills_are_of_cgroup(cgroup))
        return WHEREABOUTS_UNKNOWN;
    enum victim_whereabouts found = WHEREABOUTS_UNKNOWN;
    for (size_t i = 0; path_of(cgroup).len && i < processes->count; i++) {
        struct tm_slice labels = processes->series[i].labels;
        if (!path_of(labels).len || !labels_include(labels, program))
            continue;
        if (cgroup_encloses(path_of(cgroup), path_of(labels)))
            return WHEREABOUTS_INSIDE;
        found = WHEREABOUTS_ELSEWHERE;
    }
    struct tm_slice place = reader_filter(reader, cgroup, LABELS_ONLY, LABELS_OF_A_PLACE);
    if (found != WHEREABOUTS_UNKNOWN || !place.len)
        return found;
    return labels_include(program, place) ? WHEREABOUTS_INSIDE : WHEREABOUTS_ELSEWHERE;
}

/* The program that lost the most, of those that were in the cgroup; without any, of those that may have been. */
static void find_victim(struct oom_inquiry *inquiry)
{
    struct oom_scene *scene = &inquiry->scene;
    const struct readings *processes =
        ask_at(inquiry, (struct question){SUBJECT_PROCESS, .quantity = QUANTITY_INFO}, inquiry->moment.before_ms);
    struct before_and_after losses = read_losses(
        inquiry, (struct question){SUBJECT_PROGRAM, QUANTITY_ANONYMOUS, .or_stand_in = true, .combine = COMBINE_SUM,
                                   .by = LABEL_HOST "," LABEL_PROGRAM "," LABEL_USER "," LABELS_OF_A_PLACE});
    struct readings *looks[] = {losses.seen, losses.after};
    for (int wanted = WHEREABOUTS_INSIDE; wanted >= WHEREABOUTS_UNKNOWN; wanted--) {
        for (size_t look = 0; look < TM_COUNT(looks) && !scene->victim.len; look++) {
            for (size_t i = 0; i < losses.before->count; i++) {
                const struct history_series *program = &losses.before->series[i];
                double lost = loss_of(looks[look], program);
                bool fits = wanted == WHEREABOUTS_INSIDE || !(lost > 2 * scene->limit_bytes);
                if (lost > fmax(scene->freed_bytes, LEAST_LOSS_BYTES) && fits &&
                    (int)whereabouts_of(inquiry, processes, program->labels) == wanted) {
                    scene->freed_bytes = lost;
                    scene->victim = reader_copy(inquiry->pass->reader, program->labels);
                }
            }
        }
    }
}

struct oom_scene oom_scene_read(struct pass *pass, struct tm_slice counted, struct oom_moment moment)
{
    const struct readings *keep = pass->reader->newest;
    struct oom_inquiry inquiry = {.pass = pass,
                                  .moment = moment,
                                  .host = reader_filter(pass->reader, counted, LABELS_ONLY, LABEL_HOST),
                                  .scene = {.labels = counted, .limit_bytes = NAN, .freed_bytes = NAN}};
    find_removed_cgroup(&inquiry);
    if (kills_are_of_cgroup(inquiry.scene.labels))
        inquiry.scene.limit_bytes =
            value_before(&inquiry, SUBJECT_CGROUP, QUANTITY_INHERITED_LIMIT, inquiry.scene.labels);
    inquiry.scene.shortage = find_shortage(&inquiry);
    find_victim(&inquiry);
    reader_release(pass->reader, keep);
    return inquiry.scene;
}
