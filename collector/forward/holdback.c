#include "collector/forward/holdback.h"

#include "collector/store/head/coalesce.h"

#include <stdlib.h>

#define QUIET_MS TM_SECONDS(1)
#define BACKFILL_AGE_MS TM_MINUTES(10)
#define FORGET_AFTER_MS TM_MINUTES(10)

struct holdback_series {
    struct coalesce_window window; /* the newest; it stays after its release, since more may yet fall in it */
    int64_t released_ms;           /* the time of the newest sample that was queued */
    int64_t committed_ms;          /* of the last row that had the series */
    int64_t first_row;             /* of the samples held; 0 when none is */
    bool listed;                   /* in `holding` */
};

/* For a whole window and one more, so that nothing fails halfway. */
static bool make_room(struct holdback *holdback)
{
    for (struct holdback_queue *queue = holdback->queues; queue < holdback->queues + HOLDBACK_KINDS; queue++)
        if (!TM_RESERVE(queue->samples, queue->capacity, queue->count + COALESCE_KEEPS + 1))
            return false;
    return TM_RESERVE(holdback->holding, holdback->holding_capacity, holdback->holding_count + 1) &&
           TM_RESERVE(holdback->series, holdback->series_capacity, holdback->labels.count + 1);
}

static void enqueue(struct holdback *holdback, size_t number, struct tm_sample sample)
{
    struct holdback_series *series = &holdback->series[number];
    enum holdback_kind kind = HOLDBACK_CURRENT;
    if (sample.time_ms < series->released_ms || (series->first_row && sample.time_ms < series->window.kept[0].time_ms))
        kind = HOLDBACK_LATE;
    else if (sample.time_ms < series->committed_ms - BACKFILL_AGE_MS)
        kind = HOLDBACK_BACKFILL;
    if (kind != HOLDBACK_LATE)
        series->released_ms = sample.time_ms;

    struct holdback_queue *queue = &holdback->queues[kind];
    struct tm_slice labels = holdback->labels.keys[number];
    queue->samples[queue->count++] = (struct store_feed_sample){labels, sample.time_ms, sample.value};
    queue->label_bytes += labels.len;
    if (holdback->queued_since_ms == 0 || series->committed_ms < holdback->queued_since_ms)
        holdback->queued_since_ms = series->committed_ms;
}

/* Queues what is held from before a time. */
static void release_before(struct holdback *holdback, size_t number, int64_t time_ms)
{
    struct holdback_series *series = &holdback->series[number];
    for (size_t i = 0; series->first_row && i < series->window.count; i++) {
        struct tm_sample sample = series->window.kept[i];
        if (sample.time_ms >= time_ms)
            return;
        if (sample.time_ms > series->released_ms)
            enqueue(holdback, number, sample);
    }
    series->first_row = 0;
}

static bool is_kept(const struct coalesce_window *window, int64_t time_ms)
{
    for (size_t i = 0; i < window->count; i++)
        if (window->kept[i].time_ms == time_ms)
            return true;
    return false;
}

static void add_to_window(struct holdback *holdback, size_t number, int64_t row_number, struct tm_sample sample)
{
    struct holdback_series *series = &holdback->series[number];
    coalesce_add(&series->window, sample);
    if (!is_kept(&series->window, sample.time_ms))
        return;
    if (sample.time_ms < series->released_ms) {
        enqueue(holdback, number, sample);
        return;
    }
    if (!series->first_row)
        series->first_row = row_number;
    if (!series->listed)
        holdback->holding[holdback->holding_count++] = number;
    series->listed = true;
}

static void add_to_series(struct holdback *holdback, size_t number, int64_t row_number, struct tm_sample sample)
{
    struct holdback_series *series = &holdback->series[number];
    if (sample.time_ms == series->released_ms || is_kept(&series->window, sample.time_ms))
        return;
    if (holdback->interval_ms == 0 || tm_is_stale(sample.value)) {
        release_before(holdback, number, sample.time_ms);
        enqueue(holdback, number, sample);
        return;
    }
    int64_t window = coalesce_window_of(sample.time_ms, holdback->interval_ms);
    int64_t newest =
        series->window.count ? coalesce_window_of(series->window.kept[0].time_ms, holdback->interval_ms) : window;
    if (window < newest) {
        enqueue(holdback, number, sample);
        return;
    }
    if (window > newest) {
        release_before(holdback, number, INT64_MAX);
        series->window.count = 0;
    }
    add_to_window(holdback, number, row_number, sample);
}

bool holdback_add(struct holdback *holdback, const struct store_feed_row *row, const struct store_feed_sample *sample)
{
    size_t count = holdback->labels.count;
    size_t number = make_room(holdback) ? tm_map_add(&holdback->labels, sample->labels) : TM_MAP_NONE;
    if (number == TM_MAP_NONE)
        return false;
    if (number == count)
        holdback->series[number] = (struct holdback_series){.released_ms = INT64_MIN};
    holdback->series[number].committed_ms = row->committed_ms;
    add_to_series(holdback, number, row->number, (struct tm_sample){sample->time_ms, sample->value});
    return true;
}

static bool has_closed(const struct holdback *holdback, const struct holdback_series *series, int64_t now_ms)
{
    /* A sender's clock may be ahead or behind, so the wait for the window's end is kept within one interval. */
    int64_t interval_ms = holdback->interval_ms;
    int64_t start_ms = coalesce_window_of(series->window.kept[0].time_ms, interval_ms) * interval_ms;
    start_ms = TM_MAX(series->committed_ms - interval_ms, TM_MIN(start_ms, series->committed_ms));
    bool clock_stepped_back = now_ms < series->committed_ms - QUIET_MS;
    return now_ms >= start_ms + interval_ms + QUIET_MS || clock_stepped_back;
}

bool holdback_release(struct holdback *holdback, int64_t now_ms, bool all)
{
    for (size_t i = 0; i < holdback->holding_count;) {
        size_t number = holdback->holding[i];
        if (!all && holdback->series[number].first_row && !has_closed(holdback, &holdback->series[number], now_ms)) {
            i++;
            continue;
        }
        if (!make_room(holdback))
            return false;
        release_before(holdback, number, INT64_MAX);
        holdback->series[number].listed = false;
        holdback->holding[i] = holdback->holding[--holdback->holding_count];
    }
    return true;
}

int64_t holdback_first_row(const struct holdback *holdback)
{
    int64_t first = INT64_MAX;
    for (size_t i = 0; i < holdback->holding_count; i++)
        if (holdback->series[holdback->holding[i]].first_row)
            first = TM_MIN(first, holdback->series[holdback->holding[i]].first_row);
    return first;
}

static bool is_forgettable(const struct holdback_series *series, int64_t now_ms)
{
    return !series->listed && series->committed_ms < now_ms - FORGET_AFTER_MS;
}

static void prune(struct holdback *holdback, int64_t now_ms)
{
    struct tm_map kept = {0};
    for (size_t i = 0; i < holdback->labels.count; i++) {
        if (!is_forgettable(&holdback->series[i], now_ms) &&
            tm_map_add(&kept, holdback->labels.keys[i]) == TM_MAP_NONE) {
            tm_map_free(&kept);
            return;
        }
    }
    holdback->holding_count = 0;
    for (size_t i = 0, number = 0; i < holdback->labels.count; i++) {
        if (is_forgettable(&holdback->series[i], now_ms))
            continue;
        if (holdback->series[i].listed)
            holdback->holding[holdback->holding_count++] = number;
        holdback->series[number++] = holdback->series[i];
    }
    tm_map_free(&holdback->labels);
    holdback->labels = kept;
}

void holdback_clear_queues(struct holdback *holdback, int64_t now_ms)
{
    for (size_t kind = 0; kind < HOLDBACK_KINDS; kind++)
        holdback->queues[kind].count = holdback->queues[kind].label_bytes = 0;
    holdback->queued_since_ms = 0;
    if (llabs(now_ms - holdback->pruned_ms) < FORGET_AFTER_MS / 2)
        return;

    holdback->pruned_ms = now_ms;
    size_t forgettable = 0;
    for (size_t i = 0; i < holdback->labels.count; i++)
        forgettable += is_forgettable(&holdback->series[i], now_ms);
    if (forgettable > holdback->labels.count / 4)
        prune(holdback, now_ms);
}

void holdback_free(struct holdback *holdback)
{
    for (size_t kind = 0; kind < HOLDBACK_KINDS; kind++)
        free(holdback->queues[kind].samples);
    tm_map_free(&holdback->labels);
    free(holdback->series);
    free(holdback->holding);
}
