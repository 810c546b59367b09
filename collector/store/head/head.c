#include "collector/store/head/head.h"

#include <assert.h>
#include <stdlib.h>

enum {
    /* A repeat among late samples is found by reading the series. Past this size it is left to read/repeats.h, and to
     * the readers, who drop it all the same. */
    MAX_BYTES_SEARCHED = 4096,
    WORST_BYTES_A_SAMPLE = 5 * STREAM_PIECE_BYTES + 2 * sizeof(struct track_extra),
    CLOCK_SLACK_MS = 5000, /* by which an ordinary sender may be ahead */
    PREFETCH_DISTANCE = 8,
    MOST_SERIES_IN_CACHE = 4096,
};

static_assert(SLAB_PAGE_BYTES % sizeof(struct track) == 0, "head_track counts on tracks that leave no gap in a page");

enum append_result { STORED, COALESCED, DISPLACED_TWO, DUPLICATE, LATE };

struct head *head_new(int64_t number)
{
    struct head *head = calloc(1, sizeof *head);
    if (!head || !(head->catalog = catalog_new())) {
        free(head);
        return NULL;
    }
    head->references = 1;
    head->number = number;
    head->size.span = RANGE_EMPTY;
    pthread_mutex_init(&head->lock, NULL);
    return head;
}

void head_release(struct head *head)
{
    if (!head || atomic_fetch_sub(&head->references, 1) > 1)
        return;
    catalog_free(head->catalog);
    free(head->group_newest_ms);
    slab_free(&head->tracks);
    slab_free(&head->pieces);
    pthread_mutex_destroy(&head->lock);
    free(head);
}

struct head_size head_size(struct head *head)
{
    pthread_mutex_lock(&head->lock);
    struct head_size size = head->size;
    pthread_mutex_unlock(&head->lock);
    return size;
}

static bool add_track(struct head *head)
{
    size_t number = head->size.series, group = number / CATALOG_GROUP_SERIES;
    if (!TM_RESERVE(head->group_newest_ms, head->group_capacity, group + 1) ||
        !slab_alloc(&head->tracks, sizeof(struct track)))
        return false;
    if (number % CATALOG_GROUP_SERIES == 0)
        head->group_newest_ms[group] = INT64_MIN;
    head_track(head, head->size.series++)->oldest_ms = INT64_MAX;
    return true;
}

bool head_reserve(struct head *head, size_t series, size_t samples)
{
    pthread_mutex_lock(&head->lock);
    while (head->size.series < series && add_track(head))
        continue;
    /* Only a series' first sample of a push can cost the worst; the rest cost their records. */
    size_t bytes = TM_MIN(samples, series) * WORST_BYTES_A_SAMPLE + samples * STREAM_PIECE_BYTES / 2;
    bool reserved = head->size.series >= series && slab_reserve(&head->pieces, bytes);
    pthread_mutex_unlock(&head->lock);
    return reserved;
}

static struct track_extra *extra_of(struct head *head, struct track *track)
{
    if (!track->extra) {
        /* Whole pieces, so that those after it stay on one cache line each. */
        size_t pieces = (sizeof(struct track_extra) + STREAM_PIECE_BYTES - 1) / STREAM_PIECE_BYTES;
        track->extra = slab_alloc(&head->pieces, pieces * STREAM_PIECE_BYTES);
        ((struct track_extra *)slab_at(&head->pieces, track->extra))->latest_late_ms = INT64_MIN;
    }
    return slab_at(&head->pieces, track->extra);
}

static enum append_result join_window(struct head *head, struct track *track, struct tm_sample sample)
{
    if (sample.time_ms == track->newest.time_ms)
        return DUPLICATE;
    struct track_extra *extra = extra_of(head, track);
    struct coalesce_window window = {.count = extra->earlier_count + 1};
    memcpy(window.kept, extra->earlier, extra->earlier_count * sizeof *window.kept);
    window.kept[extra->earlier_count] = track->newest;
    if (!coalesce_add(&window, sample))
        return DUPLICATE;
    size_t before = extra->earlier_count + 1;
    extra->earlier_count = window.count - 1;
    memcpy(extra->earlier, window.kept, extra->earlier_count * sizeof *window.kept);
    track->newest = window.kept[window.count - 1];
    return window.count > before ? STORED : window.count == before ? COALESCED : DISPLACED_TWO;
}

static void close_window(struct head *head, struct track *track)
{
    if (track->extra) {
        struct track_extra *extra = slab_at(&head->pieces, track->extra);
        for (size_t i = 0; i < extra->earlier_count; i++)
            stream_append(&track->settled, &head->pieces, extra->earlier[i]);
        extra->earlier_count = 0;
    }
    stream_append(&track->settled, &head->pieces, track->newest);
}

static bool is_overtaken(const struct track *track, struct tm_sample sample, int64_t now_ms)
{
    double future_ms = (double)now_ms + CLOCK_SLACK_MS;
    return (double)track->newest.time_ms > future_ms && (double)sample.time_ms <= future_ms &&
           (double)sample.time_ms > (double)now_ms - TM_LOOKBACK_MS && !tm_is_stale(sample.value);
}

/* While a sample from the future is the newest, all true ones would be late, and those are not coalesced. So when one
 * of them comes, what is ahead of it joins the late samples instead. */
static void set_future_aside(struct head *head, struct track *track, int64_t time_ms)
{
    struct track_extra *extra = extra_of(head, track);
    if (track->settled.content.length && track->settled.last.time_ms >= time_ms) {
        if (extra->late.content.length)
            return;
        extra->late = track->settled;
        track->settled = (struct stream){0};
    }
    for (size_t i = 0; i < extra->earlier_count; i++)
        stream_append(&extra->late, &head->pieces, extra->earlier[i]);
    stream_append(&extra->late, &head->pieces, track->newest);
    extra->latest_late_ms = TM_MAX(extra->latest_late_ms, track->newest.time_ms);
    extra->earlier_count = 0;
    track->has_newest = false;
}

static enum append_result add_in_order(struct head *head, struct track *track, struct tm_sample sample,
                                       int64_t interval_ms)
{
    if (track->has_newest) {
        int64_t newest_ms = track->newest.time_ms;
        if (!coalesce_is_far_ahead(newest_ms, sample.time_ms, interval_ms) &&
            coalesce_window_of(sample.time_ms, interval_ms) == coalesce_window_of(newest_ms, interval_ms))
            return join_window(head, track, sample);
        if (sample.time_ms < newest_ms)
            return LATE;
        close_window(head, track);
    }
    track->newest = sample;
    track->has_newest = true;
    return STORED;
}

/* The sorted times of a series, as far as it is cheap to know them. */
static void recall_times(struct head *head, struct track *track, bool only_late, struct sample_list *known)
{
    const struct track_extra *extra = extra_of(head, track);
    struct tm_buffer scratch = {0};
    known->count = 0;
    if (!only_late) {
        if (track->settled.content.length <= MAX_BYTES_SEARCHED)
            stream_read(track->settled.content, &head->pieces, &scratch, known);
        for (size_t i = 0; i < extra->earlier_count; i++)
            sample_list_add(known, extra->earlier[i]);
        if (track->has_newest)
            sample_list_add(known, track->newest);
    }
    if (extra->late.content.length <= MAX_BYTES_SEARCHED)
        stream_read(extra->late.content, &head->pieces, &scratch, known);
    if (!sample_list_sort(known, 0))
        known->count = 0;
    tm_buffer_free(&scratch);
}

static bool has_time(const struct sample_list *known, int64_t time_ms)
{
    size_t place = tm_times_before(known->times_ms, known->count, time_ms);
    return place < known->count && known->times_ms[place] == time_ms;
}

/* Staleness markers and samples from the future wait among the late ones, so one in order can repeat their time. */
static enum append_result add_sample(struct head *head, struct track *track, struct tm_sample sample,
                                     int64_t interval_ms, struct sample_list *known)
{
    /* A marker must not displace or be displaced, so it stays out of the window. */
    if (interval_ms > 1 && tm_is_stale(sample.value))
        return LATE;
    if (track->extra && sample.time_ms <= extra_of(head, track)->latest_late_ms &&
        !(track->settled.content.length && sample.time_ms <= track->settled.last.time_ms)) {
        /* Behind the late ones, it loses to any that it repeats. */
        if (extra_of(head, track)->late.content.length > MAX_BYTES_SEARCHED)
            return LATE;
        recall_times(head, track, true, known);
        if (has_time(known, sample.time_ms))
            return DUPLICATE;
    }
    return add_in_order(head, track, sample, TM_MAX(interval_ms, 1));
}

/* Returns how many were new. */
static size_t add_late(struct head *head, struct row_sample *samples, size_t count, struct sample_list *known)
{
    size_t stored = 0;
    qsort(samples, count, sizeof *samples, row_sample_order);
    for (size_t i = 0; i < count; i++) {
        struct track *track = head_track(head, samples[i].series);
        if (i == 0 || samples[i].series != samples[i - 1].series)
            recall_times(head, track, false, known);
        if (has_time(known, samples[i].sample.time_ms))
            continue;
        struct track_extra *extra = extra_of(head, track);
        stream_append(&extra->late, &head->pieces, samples[i].sample);
        extra->latest_late_ms = TM_MAX(extra->latest_late_ms, samples[i].sample.time_ms);
        stored++;
    }
    return stored;
}

/* As nearly every sample is: in a later window than the newest, of a series that has never had any trouble. */
static inline bool is_plain_successor(const struct track *track, struct tm_sample sample, int64_t interval_ms)
{
    return track->has_newest && !track->extra &&
           coalesce_is_far_ahead(track->newest.time_ms, sample.time_ms, interval_ms) && !tm_is_stale(sample.value);
}

static void note_time(struct head *head, size_t group, int64_t time_ms)
{
    head->size.span = range_join(head->size.span, (struct store_range){time_ms, time_ms});
    head->group_newest_ms[group] = TM_MAX(head->group_newest_ms[group], time_ms);
}

void head_add(struct head *head, struct row_sample *samples, size_t count, int64_t interval_ms, int64_t now_ms,
              struct store_outcome *outcome)
{
    size_t fates[LATE + 1] = {0};
    struct sample_list known = {0};
    pthread_mutex_lock(&head->lock);
    size_t prefetched = head->size.series > MOST_SERIES_IN_CACHE ? count : 0, group = SIZE_MAX;
    int64_t time_ms = 0;
    for (size_t i = 0; i < count; i++) {
        if (i + 2 * PREFETCH_DISTANCE < prefetched) {
            __builtin_prefetch(head_track(head, samples[i + 2 * PREFETCH_DISTANCE].series));
            uint32_t piece = head_track(head, samples[i + PREFETCH_DISTANCE].series)->settled.last_piece;
            __builtin_prefetch(slab_at(&head->pieces, piece));
        }
        struct tm_sample sample = samples[i].sample;
        struct track *track = head_track(head, samples[i].series);
        /* Neighbours mostly have one time and one group. */
        if (samples[i].series / CATALOG_GROUP_SERIES != group || sample.time_ms != time_ms)
            note_time(head, group = samples[i].series / CATALOG_GROUP_SERIES, time_ms = sample.time_ms);
        track->varies |= track->has_newest && tm_bits_of(sample.value) != tm_bits_of(track->newest.value);
        if (is_plain_successor(track, sample, interval_ms)) {
            stream_append(&track->settled, &head->pieces, track->newest);
            track->newest = sample;
            fates[STORED]++;
            continue;
        }
        if (track->newest.time_ms > sample.time_ms && track->has_newest && is_overtaken(track, sample, now_ms))
            set_future_aside(head, track, sample.time_ms);
        enum append_result fate = add_sample(head, track, sample, interval_ms, &known);
        if (fate == LATE)
            samples[fates[LATE]] = samples[i];
        fates[fate]++;
        track->oldest_ms = TM_MIN(track->oldest_ms, sample.time_ms);
    }
    size_t late_stored = fates[LATE] ? add_late(head, samples, fates[LATE], &known) : 0;
    head->size.samples += fates[STORED] + late_stored - fates[DISPLACED_TWO];
    head->size.sample_bytes = slab_bytes(&head->pieces);
    pthread_mutex_unlock(&head->lock);
    sample_list_free(&known);
    outcome->stored += fates[STORED] + late_stored;
    outcome->coalesced += fates[COALESCED] + fates[DISPLACED_TWO];
    outcome->displaced += fates[DISPLACED_TWO];
    outcome->duplicate += fates[DUPLICATE] + fates[LATE] - late_stored;
}

bool head_is_continued_by(struct head *head, const struct row_sample *sample)
{
    pthread_mutex_lock(&head->lock);
    const struct track *track = sample->series < head->size.series ? head_track(head, sample->series) : NULL;
    bool is_continued = track && track->has_newest && track->newest.time_ms < sample->sample.time_ms;
    pthread_mutex_unlock(&head->lock);
    return is_continued;
}

void head_find_groups(const struct head *head, int64_t from_ms, struct catalog_groups *out)
{
    out->count = 0;
    for (size_t i = 0; i * CATALOG_GROUP_SERIES < head->size.series && out->count <= CATALOG_MOST_GROUPS; i++)
        if (head->group_newest_ms[i] >= from_ms && out->count++ < CATALOG_MOST_GROUPS)
            out->numbers[out->count - 1] = (uint32_t)i;
}

bool head_may_have(struct head *head, struct store_range range, struct catalog_groups *groups)
{
    pthread_mutex_lock(&head->lock);
    bool overlaps = range_overlaps(head->size.span, range);
    head_find_groups(head, range.from_ms, groups);
    pthread_mutex_unlock(&head->lock);
    return overlaps;
}

struct label_search {
    struct head *head;
    struct store_range range;
};

static bool overlaps_range(void *context, uint32_t number)
{
    const struct label_search *search = context;
    struct head *head = search->head;
    struct store_range span = RANGE_EMPTY;
    pthread_mutex_lock(&head->lock);
    if (number < head->size.series) {
        struct track *track = head_track(head, number);
        span = (struct store_range){track->oldest_ms, track->has_newest ? track->newest.time_ms : INT64_MIN};
        if (track->extra)
            span.to_ms = TM_MAX(span.to_ms, extra_of(head, track)->latest_late_ms);
    }
    pthread_mutex_unlock(&head->lock);
    return range_overlaps(span, search->range);
}

enum tm_status head_list_labels(struct head *head, const struct filter *filter, struct store_range range,
                                struct label_harvest harvest, struct tm_error *err)
{
    struct catalog_groups groups;
    struct catalog_label_search search = {
        filter, head->number, &groups, overlaps_range, &(struct label_search){head, range}, harvest};
    return head_may_have(head, range, &groups) ? catalog_list_labels(head->catalog, search, err) : TM_OK;
}

size_t head_count_live(struct head *head)
{
    pthread_mutex_lock(&head->lock);
    size_t live = 0;
    int64_t present_ms = 0;
    for (size_t number = head->size.series; number-- > 0;) {
        const struct track *track = head_track(head, number);
        if (!track->has_newest || tm_is_stale(track->newest.value))
            continue;
        if (live == 0)
            present_ms = track->newest.time_ms;
        bool ended = track->extra && ((struct track_extra *)slab_at(&head->pieces, track->extra))->latest_late_ms >
                                         track->newest.time_ms;
        live += !ended && (double)track->newest.time_ms > (double)present_ms - TM_LOOKBACK_MS;
    }
    pthread_mutex_unlock(&head->lock);
    return live;
}
