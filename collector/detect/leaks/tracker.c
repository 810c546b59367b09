#include "collector/detect/leaks/tracker.h"

#include <stdlib.h>

#include "model/labels.h"

/* How many subjects are read at once, if it is their whole history. */
enum { BATCH = 1000 };

/* Subjects to be read, from since_ms on. */
struct reading_list {
    struct tracked **items;
    size_t count;
    int64_t since_ms;
};

struct tracker_allowance tracker_allowance_for(const struct pass *pass)
{
    if (pass->is_backtest)
        return (struct tracker_allowance){.builds = SIZE_MAX};
    if (!history_is_remote(pass->reader->history))
        return (struct tracker_allowance){30000, 300, 12 * pass->after_ms, INT64_MAX};
    /* An engine is someone's production system. */
    size_t builds = pass->kind == FINDING_LEAK ? 150 : 40;
    return (struct tracker_allowance){builds, builds / 10, INT64_MAX, pass->after_ms / 10};
}

struct tracked *tracker_find(const struct tracker *tracker, struct tm_slice labels)
{
    size_t at = tm_map_find(&tracker->labels, labels);
    return at == TM_MAP_NONE ? NULL : tracker->items[at];
}

void tracker_free(struct tracker *tracker)
{
    for (size_t i = 0; i < tracker->labels.count; i++)
        free(tracker->items[i]);
    free(tracker->items);
    tm_map_free(&tracker->labels);
    *tracker = (struct tracker){0};
}

/* Takes the subject, unless memory is short. */
static bool insert(struct tracker *tracker, struct tracked *subject)
{
    if (!TM_RESERVE(tracker->items, tracker->capacity, tracker->labels.count + 1))
        return false;
    size_t at = tm_map_add(&tracker->labels, subject->labels);
    if (at == TM_MAP_NONE)
        return false;
    tracker->items[at] = subject;
    tracker->live++;
    return true;
}

static struct tracked *start_tracking(struct tracker *tracker, struct pass *pass, struct tm_slice labels)
{
    struct tm_slice key = pass_finding_labels(pass, labels);
    struct tracked *subject = malloc(sizeof *subject + labels.len + key.len);
    if (subject) {
        char *text = (char *)(subject + 1);
        *subject = (struct tracked){.labels = {memcpy(text, labels.ptr, labels.len), labels.len},
                                    .key = {memcpy(text + labels.len, key.ptr, key.len), key.len},
                                    .host = tm_hash(labels_get(labels, TM_SLICE(LABEL_HOST)), 0),
                                    .first_seen_ms = pass->now_ms};
    }
    if (reader_check_memory(pass->reader, subject && insert(tracker, subject)))
        return subject;
    free(subject);
    return NULL;
}

/* A map cannot lose a key, so it is made anew once most of its keys are of subjects that have gone. */
static void forget_the_gone(struct tracker *tracker, int64_t now_ms)
{
    for (size_t i = 0; i < tracker->labels.count; i++) {
        if (tracker->items[i] && tracker->items[i]->seen_ms != now_ms) {
            free(tracker->items[i]);
            tracker->items[i] = NULL;
            tracker->live--;
        }
    }
    if (tracker->live >= tracker->labels.count / 2)
        return;
    struct tracker kept = {.updated_ms = tracker->updated_ms};
    for (size_t i = 0; i < tracker->labels.count; i++)
        if (tracker->items[i] && insert(&kept, tracker->items[i]))
            tracker->items[i] = NULL;
    tracker_free(tracker);
    *tracker = kept;
}

/* The values that the listed subjects have for one label, and how many tracked subjects have one of those. */
static size_t count_alike(const struct tracker *tracker, struct reading_list list, const char *label,
                          struct tm_map *values)
{
    size_t alike = 0;
    for (size_t i = 0; i < list.count; i++) {
        struct tm_slice value = labels_get(list.items[i]->labels, tm_slice_of(label));
        if (value.len == 0 || tm_map_add(values, value) == TM_MAP_NONE)
            return SIZE_MAX;
    }
    for (size_t i = 0; i < tracker->labels.count; i++)
        alike += tracker->items[i] &&
                 tm_map_find(values, labels_get(tracker->items[i]->labels, tm_slice_of(label))) != TM_MAP_NONE;
    return alike;
}

/* A query costs far more than a series in it. So the list is asked for at once, by the label that brings in the fewest
 * other subjects. The caller frees *values. */
static struct any_of narrowest_filter(const struct tracker *tracker, struct reading_list list, struct tm_map *values)
{
    static const char *const labels[] = {LABEL_HOST, LABEL_PID, LABEL_POD, LABEL_PROGRAM};
    struct any_of best = {0};
    size_t fewest = tracker->live;
    for (size_t i = 0; i < TM_COUNT(labels) && fewest > 2 * list.count; i++) {
        struct tm_map tried = {0};
        size_t alike = count_alike(tracker, list, labels[i], &tried);
        if (alike < fewest) {
            fewest = alike;
            best = (struct any_of){labels[i], tried.keys, tried.count};
            tm_map_free(values);
            *values = tried;
        } else {
            tm_map_free(&tried);
        }
    }
    return best;
}

static void read_samples(struct pass *pass, struct question question, struct reading_list list)
{
    struct growth_level level = growth_level_at(pass->after_ms, pass->now_ms, 0);
    question.over = OVER_SAMPLES;
    question.window_ms = pass->now_ms - TM_MAX(list.since_ms, level.end_ms - (int64_t)level.count * level.block_ms);
    struct readings *samples = question.window_ms > 0 ? fleet_ask(pass->fleet, question) : &pass->reader->empty;
    for (size_t i = 0; i < list.count; i++) {
        struct tracked *subject = list.items[i];
        struct tm_points points = readings_points(samples, subject->labels);
        for (size_t j = 0; j < points.count; j++)
            growth_summary_add(&subject->summary, points.times_ms[j], points.values[j], points.values[j]);
        if (points.count)
            subject->newest_ms = TM_MAX(subject->newest_ms, points.times_ms[points.count - 1]);
    }
}

static void read_blocks(struct pass *pass, struct question question, struct reading_list list,
                        struct growth_level level)
{
    question.time_ms = level.end_ms;
    question.step_ms = question.window_ms = level.block_ms;
    question.steps = TM_MIN((int64_t)level.count, (level.end_ms - list.since_ms - 1) / level.block_ms + 1);
    question.over = OVER_MIN;
    struct readings *lows = fleet_ask(pass->fleet, question);
    question.over = OVER_MAX;
    struct readings *highs = lows->count ? fleet_ask(pass->fleet, question) : lows;
    for (size_t i = 0; i < list.count && pass->reader->status == TM_OK; i++) {
        struct tracked *subject = list.items[i];
        struct tm_points low = readings_points(lows, subject->labels), high = readings_points(highs, subject->labels);
        for (size_t j = 0; j < low.count; j++) {
            growth_summary_add(&subject->summary, low.times_ms[j], low.values[j],
                               fmax(points_at(high, low.times_ms[j]), low.values[j]));
            subject->newest_ms = TM_MAX(subject->newest_ms, low.times_ms[j] - level.block_ms);
        }
    }
}

/* Oldest first, so that no subject's newest_ms passes over something that a failure left unread. */
static void read_batch(const struct tracker *tracker, struct pass *pass, struct question question,
                       struct reading_list list)
{
    struct reader *reader = pass->reader;
    const struct readings *keep = reader->newest;
    struct tm_map values = {0};
    question.any_of = narrowest_filter(tracker, list, &values);
    for (int i = GROWTH_LEVELS - 1; i > 0; i--) {
        struct growth_level level = growth_level_at(pass->after_ms, pass->now_ms, i);
        if (level.end_ms > list.since_ms)
            read_blocks(pass, question, list, level);
        reader_release(reader, keep);
    }
    read_samples(pass, question, list);
    reader_release(reader, keep);
    tm_map_free(&values);
}

static void read_new_samples(const struct tracker *tracker, struct pass *pass, struct question question,
                             struct reading_list list)
{
    size_t most = BATCH * (size_t)TM_MAX(4 * pass->after_ms / TM_MAX(pass->now_ms - list.since_ms, 1), 1);
    for (size_t done = 0; done < list.count; done += most)
        read_batch(tracker, pass, question,
                   (struct reading_list){list.items + done, TM_MIN(most, list.count - done), list.since_ms});
}

static void build(const struct tracker *tracker, struct pass *pass, struct question question, struct reading_list list)
{
    for (size_t done = 0; done < list.count && pass->reader->status == TM_OK; done += BATCH) {
        struct reading_list batch = {list.items + done, TM_MIN((size_t)BATCH, list.count - done), 0};
        for (size_t i = 0; i < batch.count; i++) {
            growth_summary_init(&batch.items[i]->summary, pass->after_ms, pass->now_ms);
            batch.items[i]->newest_ms = 0;
        }
        read_batch(tracker, pass, question, batch);
        for (size_t i = 0; i < batch.count; i++)
            batch.items[i]->built_ms = pass->reader->status == TM_OK ? pass->now_ms : 0;
    }
}

static void list_add(struct reading_list *list, struct tracked *subject)
{
    list->since_ms = list->count ? TM_MIN(list->since_ms, subject->newest_ms) : subject->newest_ms;
    list->items[list->count++] = subject;
}

static bool is_due_for_rebuilding(const struct tracked *subject, const struct tracker_allowance *allowance,
                                  int64_t now_ms)
{
    int64_t known_ms = subject->built_ms - subject->first_seen_ms;
    return known_ms < allowance->rebuild_until_ms &&
           now_ms - subject->built_ms > TM_MIN(known_ms, allowance->rebuild_after_ms);
}

static int order_by_host(const void *a, const void *b)
{
    const struct tracked *x = *(struct tracked *const *)a, *y = *(struct tracked *const *)b;
    return (x->host > y->host) - (x->host < y->host);
}

static void read_history(struct tracker *tracker, struct pass *pass, struct question question,
                         struct tracker_allowance *allowance)
{
    enum { NEW, DUE, PROMPT, LATE, LISTS };
    struct tracked **items = calloc(LISTS * tracker->live + 1, sizeof(struct tracked *));
    if (!items) {
        reader_check_memory(pass->reader, false);
        return;
    }
    struct reading_list lists[LISTS];
    for (size_t i = 0; i < LISTS; i++)
        lists[i] = (struct reading_list){.items = items + i * tracker->live};
    /* The few whose samples come late or seldom must not widen the window of all. */
    int64_t prompt_ms = tracker->updated_ms - TM_MAX(pass->now_ms - tracker->updated_ms, pass->after_ms / 30);
    for (size_t i = 0; i < tracker->labels.count; i++) {
        struct tracked *subject = tracker->items[i];
        if (!subject)
            continue;
        if (!subject->built_ms) {
            list_add(&lists[NEW], subject);
        } else if (lists[DUE].count < allowance->rebuilds && is_due_for_rebuilding(subject, allowance, pass->now_ms)) {
            list_add(&lists[DUE], subject);
        } else {
            growth_summary_advance(&subject->summary, pass->now_ms);
            list_add(&lists[subject->newest_ms < prompt_ms ? LATE : PROMPT], subject);
        }
    }
    /* Whole hosts at a time, so that their names select little else. */
    qsort(lists[NEW].items, lists[NEW].count, sizeof(struct tracked *), order_by_host);
    lists[NEW].count = TM_MIN(lists[NEW].count, allowance->builds);
    allowance->builds -= lists[NEW].count;
    allowance->rebuilds -= lists[DUE].count;

    read_new_samples(tracker, pass, question, lists[PROMPT]);
    read_new_samples(tracker, pass, question, lists[LATE]);
    build(tracker, pass, question, lists[NEW]);
    build(tracker, pass, question, lists[DUE]);
    free(items);
}

void tracker_update(struct tracker *tracker, struct pass *pass, struct question question, double least_value,
                    struct tracker_allowance *allowance)
{
    struct reader *reader = pass->reader;
    const struct readings *keep = reader->newest;
    if (pass->now_ms < tracker->updated_ms)
        tracker_free(tracker); /* the clock was set back */
    const struct readings *live = fleet_ask(pass->fleet, question);
    for (size_t i = 0; i < live->count; i++) {
        double value = points_last(live->series[i].points);
        struct tracked *subject = tracker_find(tracker, live->series[i].labels);
        if (!subject && value >= least_value)
            subject = start_tracking(tracker, pass, live->series[i].labels);
        if (subject) {
            subject->value = value;
            subject->seen_ms = pass->now_ms;
        }
    }
    reader_release(reader, keep);
    if (reader->status != TM_OK)
        return;
    forget_the_gone(tracker, pass->now_ms);
    read_history(tracker, pass, question, allowance);
    tracker->updated_ms = pass->now_ms;
}
