#include "collector/fleet/versions.h"

#include <math.h>
#include <stdlib.h>

#include "collector/fleet/label_index.h"
#include "collector/fleet/timeline.h"

enum { TOGETHER_MS = 1000 };

/* Of versions that appear together, as when a fleet is first watched, the lower number is taken for the older. */
static int order_by_sighting(const void *a, const void *b)
{
    const struct version *x = a, *y = b;
    if (x->first_seen_ms / TOGETHER_MS != y->first_seen_ms / TOGETHER_MS)
        return x->first_seen_ms < y->first_seen_ms ? -1 : 1;
    return strverscmp(x->name.ptr, y->name.ptr);
}

static void count_running(struct fleet *fleet, struct versions versions, struct tm_slice labels)
{
    const struct readings *running =
        fleet_ask(fleet, (struct question){SUBJECT_PROGRAM, QUANTITY_PROCESSES, .labels = labels,
                                           .combine = COMBINE_SUM, .by = LABEL_VERSION "," LABEL_HOST});
    for (const struct history_series *series = running->series; series < running->series + running->count; series++) {
        const struct version *found = versions_find(versions, labels_get(series->labels, TM_SLICE(LABEL_VERSION)));
        if (found) {
            versions.items[found - versions.items].processes += points_last(series->points);
            versions.items[found - versions.items].hosts += points_last(series->points) > 0;
        }
    }
}

/* One query answers for all that still run. */
static void find_last_seen(struct fleet *fleet, struct timeline timeline, struct appearance *versions, size_t count)
{
    struct question live = timeline.question;
    live.over = OVER_SAMPLE_TIME;
    live.combine = COMBINE_MAX;
    live.by = LABEL_VERSION;
    struct readings *times = fleet_ask(fleet, live);
    for (size_t i = 0; i < count; i++) {
        double seconds =
            readings_value(times, reader_set_label(&fleet->reader, TM_SLICE(""), LABEL_VERSION, versions[i].name));
        versions[i].time_ms = seconds * 1000 > (double)timeline.start_ms ? llround(seconds * 1000) : 0;
    }
    qsort(versions, count, sizeof *versions, appearance_order_by_time);
    timeline_find(fleet, timeline, EDGE_LAST, versions, appearances_count_unseen(versions, count));
    qsort(versions, count, sizeof *versions, tm_slice_order);
}

struct versions versions_read(struct fleet *fleet, struct tm_slice labels, int64_t start_ms)
{
    static const enum quantity signs[] = {QUANTITY_PROCESSES, QUANTITY_ANONYMOUS, QUANTITY_PRIVATE, QUANTITY_RESIDENT};
    struct reader *reader = &fleet->reader;
    struct timeline timeline = {.label = LABEL_VERSION, .start_ms = start_ms};
    struct label_index names = {0};
    for (size_t i = 0; i < TM_COUNT(signs) && names.values.count == 0; i++) {
        timeline.question = (struct question){SUBJECT_PROGRAM, signs[i], .labels = labels};
        label_index_read(fleet, timeline.question, LABEL_VERSION, start_ms, DIALECTS_ALL, &names);
    }
    size_t count = names.values.count;
    struct versions versions = {reader_alloc(reader, count, sizeof *versions.items), 0};
    struct appearance *first = reader_alloc(reader, count, sizeof *first),
                      *last = reader_alloc(reader, count, sizeof *last);
    for (size_t i = 0; first && last && i < count; i++)
        first[i].name = last[i].name = reader_copy(reader, names.values.keys[i]);
    label_index_free(&names);
    if (!versions.items || !first || !last)
        return versions;

    timeline_find(fleet, timeline, EDGE_FIRST, first, count);
    find_last_seen(fleet, timeline, last, count);
    for (size_t i = 0; i < count; i++)
        if (first[i].time_ms && last[i].time_ms)
            versions.items[versions.count++] =
                (struct version){.name = first[i].name,
                                 .labels = reader_set_label(reader, labels, LABEL_VERSION, first[i].name),
                                 .first_seen_ms = first[i].time_ms,
                                 .last_seen_ms = last[i].time_ms};
    qsort(versions.items, versions.count, sizeof *versions.items, order_by_sighting);
    count_running(fleet, versions, labels);
    return versions;
}

const struct version *versions_find(struct versions versions, struct tm_slice name)
{
    for (size_t i = 0; i < versions.count; i++)
        if (tm_slice_equal(versions.items[i].name, name))
            return &versions.items[i];
    return NULL;
}
