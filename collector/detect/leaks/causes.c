#include "collector/detect/leaks/causes.h"

#include <stdlib.h>

#include "collector/detect/leaks/deaths.h"

/* What a JVM needs beside its heap, at the most: this much, and a quarter of the heap. */
#define JVM_OVERHEAD (256 * MIB)

/* A program's sum rises when it gains workers, though none of them grows. */
static bool workers_explain(struct pass *pass, const struct tracked *program, int64_t onset_ms, double gain)
{
    struct question question = {SUBJECT_PROGRAM, QUANTITY_PROCESSES, .labels = program->labels, .over = OVER_MIN,
                                .window_ms = (pass->now_ms - onset_ms) / 8 + 1};
    double now = readings_first_value(fleet_ask(pass->fleet, question));
    question.time_ms = onset_ms + question.window_ms;
    double gained = now - readings_first_value(fleet_ask(pass->fleet, question));
    return gained > 0 && gain <= 1.5 * gained * program->value / now;
}

/* Where a program's cgroup is not known, it may be this one. */
static bool program_may_lie_in(struct pass *pass, const struct tracked *program, struct tm_slice cgroup)
{
    struct reader *reader = pass->reader;
    struct tm_slice place = reader_filter(reader, cgroup, LABELS_ONLY, LABELS_OF_A_PLACE);
    struct tm_slice its_place = reader_filter(reader, program->labels, LABELS_ONLY, LABELS_OF_A_PLACE);
    if (place.len && its_place.len)
        return labels_include(its_place, place);
    const struct readings *members = fleet_now(pass->fleet, SUBJECT_PROCESS, QUANTITY_INFO, program->labels);
    struct tm_slice path = labels_get(cgroup, TM_SLICE(LABEL_CGROUP));
    for (size_t i = 0; i < members->count; i++) {
        struct tm_slice its_path = labels_get(members->series[i].labels, TM_SLICE(LABEL_CGROUP));
        if (!path.len || !its_path.len || cgroup_encloses(path, its_path))
            return true;
    }
    return members->count == 0;
}

/* What one subject adds to the growth of a cgroup. */
static double share_in_cgroup(struct pass *pass, const struct leak *leak, enum owner owner, const struct tracked *inner)
{
    struct tm_slice outer = leak->subject->labels;
    int64_t onset_ms = leak->growth.onset_ms;
    if (owner == OWNER_CGROUP) {
        bool is_inside = inner != leak->subject && cgroup_encloses(labels_get(outer, TM_SLICE(LABEL_CGROUP)),
                                                                   labels_get(inner->labels, TM_SLICE(LABEL_CGROUP)));
        return is_inside ? growth_since(&inner->summary, onset_ms, true) : 0;
    }
    double gain = growth_since(&inner->summary, onset_ms, false);
    if (gain < leak_gain(leak) / 16 || !program_may_lie_in(pass, inner, outer))
        return 0;
    if (owner == OWNER_PROCESS || !workers_explain(pass, inner, onset_ms, gain))
        return gain;
    struct tm_slice program = reader_filter(pass->reader, inner->labels, LABELS_ONLY, LABEL_USER "," LABEL_PROGRAM);
    return pass_has_seen_within(pass, FINDING_PILE_UP, program) ? gain : 0;
}

/* A run too young to have grown says nothing of whose growth it is, so the run before is looked at. */
static bool is_like_a_program_in_every_run(struct pass *pass, const struct leak *leak, const struct tracked *inner)
{
    struct growth growth = growth_at_worst(&inner->summary, (struct growth_context){.least = leak->measure->least});
    return growth.shape == GROWTH_EVERY_RUN && growth.per_second > leak->growth.per_second / 2 &&
           (leak->owner > OWNER_WORKLOAD || program_may_lie_in(pass, inner, leak->subject->labels));
}

bool leak_lies_deeper(struct pass *pass, const struct leak *leak, struct neighbours *neighbours)
{
    if (leak->owner <= OWNER_PROGRAM)
        return false;
    bool is_cgroup = leak->owner <= OWNER_WORKLOAD, repeats = leak->growth.shape == GROWTH_EVERY_RUN;
    enum owner outermost = is_cgroup ? OWNER_CGROUP : leak->owner - 1;
    const struct readings *keep = pass->reader->newest;
    bool is_explained = false;
    for (enum owner owner = 0; owner <= outermost && !is_explained; owner++) {
        struct nearby nearby = neighbours_of(neighbours, pass->reader, leak->subject, owner);
        size_t on_host = nearby.on_host.count;
        double explained = 0;
        for (size_t i = 0; i < on_host + nearby.in_pods.count && !is_explained; i++) {
            size_t at = i < on_host ? nearby.on_host.positions[i] : nearby.in_pods.positions[i - on_host];
            const struct tracked *inner = leak->trackers[owner].items[at];
            /* One that has not been read yet may well be the cause. */
            if (!inner->built_ms || (repeats && (owner == OWNER_PROGRAM || !is_cgroup) &&
                                     is_like_a_program_in_every_run(pass, leak, inner)))
                is_explained = true;
            else
                explained += is_cgroup ? share_in_cgroup(pass, leak, owner, inner)
                                       : growth_since(&inner->summary, leak->growth.onset_ms, true);
            is_explained |= explained > 0 && explained >= leak_gain(leak) / 2;
        }
    }
    reader_release(pass->reader, keep);
    return is_explained;
}

/* The series of a program with one process is that process's own, with its earlier runs before it. So that is the one
 * to judge, unless those runs may have ended as this one is about to. */
static bool program_knows_better(struct pass *pass, const struct leak *leak)
{
    const struct tracked *program = tracker_find(&leak->trackers[OWNER_PROGRAM], leak->subject->key);
    if (!program || fleet_value(pass->fleet, SUBJECT_PROGRAM, QUANTITY_PROCESSES, program->labels) > 1)
        return false;
    return leak->growth.severity < GROWTH_CRITICAL || !leak_may_have_been_killed(pass, leak, TM_DAYS(7));
}

/* Micrometer gives no size for the process, so there its container's stands for it. That of a workload is the largest.
 * Empty unless the cgroup is a container in a pod. */
static struct tm_slice container_of(struct pass *pass, const struct leak *leak)
{
    if (!labels_get(leak->subject->labels, TM_SLICE(LABEL_WORKLOAD)).len ||
        !labels_get(leak->subject->labels, TM_SLICE(LABEL_CONTAINER)).len)
        return TM_SLICE("");
    const struct readings *all = fleet_now(pass->fleet, SUBJECT_CGROUP, QUANTITY_ANONYMOUS, leak->subject->labels);
    struct history_series largest = {0};
    for (size_t i = 0; i < all->count; i++)
        largest = points_last(largest.points) > points_last(all->series[i].points) ? largest : all->series[i];
    return reader_filter(pass->reader, largest.labels, LABELS_ONLY, LABEL_NAMESPACE "," LABEL_POD "," LABEL_CONTAINER);
}

/* A JVM touches the pages of its heap one by one, whether or not it keeps anything in them. */
static bool heap_explains(struct pass *pass, const struct leak *leak)
{
    bool is_code = leak->owner <= OWNER_PROGRAM;
    struct tm_slice labels = is_code ? leak->subject->labels : container_of(pass, leak);
    if (!labels.len)
        return false;
    double committed = readings_first_value(
        fleet_ask(pass->fleet, (struct question){SUBJECT_PROCESS, QUANTITY_HEAP_COMMITTED, .only_foreign = !is_code,
                                                 .labels = labels, .combine = COMBINE_SUM}));
    double spare = leak->subject->value + leak->room.left - committed;
    return spare > 0 && leak->subject->value < committed + fmin(JVM_OVERHEAD + committed / 4, spare / 2);
}

/* A segment of fixed size, such as PostgreSQL's buffers, becomes resident without any more being mapped. */
static bool segment_is_warming(struct pass *pass, const struct leak *leak)
{
    struct question question = {SUBJECT_PROCESS, QUANTITY_VIRTUAL, .labels = leak->subject->labels};
    double mapped = leak_largest_gain(pass, leak, question, NULL);
    question.quantity = QUANTITY_RESIDENT;
    return mapped < leak_gain(leak) / 4 && leak_largest_gain(pass, leak, question, NULL) > leak_gain(leak) / 4;
}

/* Each thread has a stack, and each connection its buffers. */
static bool follows_a_count(struct pass *pass, const struct leak *leak, enum finding_kind kind)
{
    const struct growth *growth = &leak->growth;
    const struct finding *seen = pass_find_seen(pass, kind, leak->subject->key);
    return seen && (int)seen->severity >= (int)growth->severity - GROWTH_INFO &&
           seen->seconds_to_limit < 2 * growth->seconds_to_limit &&
           llabs(seen->since_ms - growth->since_ms) < (pass->now_ms - growth->since_ms) / 2;
}

static bool has_other_cause(struct pass *pass, const struct leak *leak)
{
    enum quantity quantity = leak->measure->quantity;
    if (leak->measure->kind == FINDING_LEAK &&
        (follows_a_count(pass, leak, FINDING_THREAD_LEAK) || follows_a_count(pass, leak, FINDING_DESCRIPTOR_LEAK)))
        return true;
    if (leak->owner > OWNER_PROGRAM)
        return quantity == QUANTITY_ANONYMOUS && heap_explains(pass, leak);
    if (leak->owner == OWNER_PROCESS ? program_knows_better(pass, leak)
                                     : workers_explain(pass, leak->subject, leak->growth.onset_ms, leak_gain(leak)))
        return true;
    if ((quantity == QUANTITY_ANONYMOUS || quantity == QUANTITY_SHARED) && heap_explains(pass, leak))
        return true;
    return quantity == QUANTITY_SHARED && segment_is_warming(pass, leak);
}

bool leak_has_other_cause(struct pass *pass, const struct leak *leak)
{
    const struct readings *keep = pass->reader->newest;
    bool has_one = has_other_cause(pass, leak);
    reader_release(pass->reader, keep);
    return has_one;
}
