#include "analysis/assessment.h"

#include <math.h>
#include <stdlib.h>

/* Growth that began late must have this many samples, and add this share to the earlier peak. */
enum { LEAST_LATE_SAMPLES = 2 * TREND_MIN_SAMPLES };
#define LEAST_LATE_GROWTH 0.1

/* Only a process that is gone has no memory. If it came back too lately to be judged, the run that died is. */
static size_t count_before_death(const struct recording *recording)
{
    size_t end = recording->count, too_few = TM_MAX(end / 8, (size_t)TREND_MIN_SAMPLES);
    while (end > 0 && recording->bytes[end - 1] > 0 && recording->count - end < too_few)
        end--;
    if (end == 0 || recording->bytes[end - 1] > 0)
        return recording->count;
    while (end > 0 && recording->bytes[end - 1] <= 0)
        end--;
    return end >= TREND_MIN_SAMPLES ? end : recording->count;
}

/* A program that exits frees what it can, which says nothing about how it ran. Leaves out a final fall, if it lies in
 * the last tenth of the samples. */
static size_t count_before_exit(const double *bytes, size_t count)
{
    size_t least = count - TM_MIN(count / 10 + 1, count - 1), highest = count - 1;
    for (size_t i = count - 1; i >= least; i--)
        if (bytes[i - 1] > bytes[highest])
            highest = i - 1;
    return highest + 1;
}

/* A program that is recorded from its start loads itself in a jump or a few, from next to nothing. Returns the sample
 * after the last such jump, or `first`. */
static size_t skip_startup(const struct recording *recording, size_t first, size_t end)
{
    const double *bytes = recording->bytes;
    double rise = bytes[end - 1] - bytes[first];
    size_t start = first;
    if (bytes[first] > rise / 8)
        return first;
    for (size_t i = first + 1; i + TREND_MIN_SAMPLES <= end && bytes[i - 1] - bytes[first] < rise / 2; i++)
        if (bytes[i] - bytes[i - 1] > rise / 8)
            start = i;
    return start;
}

static struct trend judge(const struct recording *recording, size_t first, size_t end, double min_growth)
{
    const struct recording_source *source = &recording->source;
    return trend_analyze(
        (struct trend_series){recording->times + first, recording->bytes + first, end - first},
        (struct trend_options){.min_growth_bytes = min_growth,
                               .single_run = source->is_one_run || source->ran_to_exit || recording->pid[0]});
}

/* Whether memory was settled from a quarter of the way until `late`, and has since risen far above all that. */
static bool leaves_settled_level(const struct recording *recording, size_t first, size_t late, size_t end)
{
    double lowest = INFINITY, highest = 0;
    for (size_t i = first + (late - first) / 4; i <= late; i++) {
        lowest = fmin(lowest, recording->bytes[i]);
        highest = fmax(highest, recording->bytes[i]);
    }
    return recording->bytes[end - 1] - highest > fmax(2 * (highest - lowest), LEAST_LATE_GROWTH * highest);
}

/* Takes the verdict on the samples from `first` on, if that finds a leak which the whole hid or watered down. */
static void reconsider(struct assessment *out, size_t first, double min_growth)
{
    if (first == out->first)
        return;
    struct trend trend = judge(out->recording, first, out->end, min_growth);
    bool is_news = out->trend.verdict != TREND_LEAK || trend.bytes_per_second_low > 1.25 * out->trend.bytes_per_second;
    if (trend.verdict == TREND_LEAK && is_news) {
        out->trend = trend;
        out->first = first;
    }
}

static void find_trend(struct assessment *out, struct assessment_options options)
{
    const struct recording *recording = out->recording;
    out->end = recording->source.is_one_run ? recording->count : count_before_death(recording);
    out->died = out->end < recording->count;
    if (out->died || recording->source.ran_to_exit)
        out->end = count_before_exit(recording->bytes, out->end);
    while (out->first + 1 < out->end && recording_has_clock(recording) &&
           recording->times[out->first] - recording->times[0] < options.warmup_ms)
        out->first++;
    out->trend = judge(recording, out->first, out->end, options.min_growth);

    size_t first = out->first;
    reconsider(out, skip_startup(recording, out->first, out->end), options.min_growth);
    /* The analysis takes what is brief against the whole for a spike, so a leak that began late needs a closer look. */
    for (size_t tail = (out->end - out->first) / 2; tail >= LEAST_LATE_SAMPLES && tail > out->end / 20;
         tail = tail * 2 / 3)
        if (leaves_settled_level(recording, first, out->end - tail, out->end))
            reconsider(out, out->end - tail, options.min_growth);
}

static void rank_site(struct assessment *assessment, struct site_growth site)
{
    size_t place = assessment->site_count;
    for (; place > 0 && assessment->sites[place - 1].growth_bytes < site.growth_bytes; place--)
        if (place < ASSESSMENT_MAX_SITES)
            assessment->sites[place] = assessment->sites[place - 1];
    if (place < ASSESSMENT_MAX_SITES)
        assessment->sites[place] = site;
    assessment->site_count = TM_MIN(assessment->site_count + 1, (size_t)ASSESSMENT_MAX_SITES);
}

struct site_sightings {
    struct site_sample first, middle, last;
    size_t snapshots;
};

/* Massif leaves out a site while it is small, so each is judged from its own first sighting. */
static void note_sighting(struct site_sightings *seen, struct site_sample sample, int64_t middle_time)
{
    if (seen->snapshots == 0)
        seen->first = seen->middle = sample;
    if (sample.time <= middle_time)
        seen->middle = sample;
    seen->last = sample;
    seen->snapshots++;
}

/* The first sample at or after that time, or else the last. */
static double bytes_at(const struct recording *recording, int64_t time)
{
    size_t i = 0;
    while (i + 1 < recording->count && recording->times[i] < time)
        i++;
    return recording->bytes[i];
}

/* A short run of massif has one detailed snapshot, which shows what holds memory but not what grew. The site whose
 * size is nearest to the growth until then comes first. */
static void name_holders(struct assessment *assessment, int64_t start, int64_t time)
{
    const struct recording *recording = assessment->recording;
    double growth = bytes_at(recording, time) - bytes_at(recording, start);
    for (size_t i = 0; i < recording->site_sample_count; i++) {
        struct site_sample sample = recording->site_samples[i];
        if (sample.time == time && sample.bytes > 0)
            rank_site(assessment, (struct site_growth){recording->site_names.keys[sample.site], sample.bytes,
                                                       -fabs(sample.bytes - growth), NAN});
    }
    for (size_t i = 0; i < assessment->site_count; i++)
        assessment->sites[i].growth_bytes = NAN;
}

static enum tm_status find_growing_sites(struct assessment *assessment, double rate_scale, struct tm_error *err)
{
    const struct recording *recording = assessment->recording;
    const struct trend *trend = &assessment->trend;
    bool leaks = trend->verdict == TREND_LEAK;
    int64_t start = leaks ? trend->onset_ms : recording->times[assessment->first];
    double least_growth = (leaks ? trend->floor_bytes - trend->onset_bytes : assessment->peak_bytes) / 100;
    struct site_sightings *sites = calloc(recording->site_names.count, sizeof *sites);
    if (!sites)
        return tm_fail_memory(err);
    int64_t first_time = INT64_MAX, last_time = INT64_MIN;
    for (size_t i = 0; i < recording->site_sample_count; i++) {
        struct site_sample sample = recording->site_samples[i];
        if (sample.time < start || sample.time > trend->end_ms)
            continue;
        note_sighting(&sites[sample.site], sample, start + (trend->end_ms - start) / 2);
        first_time = TM_MIN(first_time, sample.time);
        last_time = sample.time;
    }
    if (first_time == last_time && trend->verdict != TREND_STEADY)
        name_holders(assessment, start, last_time);

    for (size_t i = 0; i < recording->site_names.count; i++) {
        struct site_sightings seen = sites[i];
        double growth = seen.last.bytes - seen.first.bytes, duration = (double)(seen.last.time - seen.first.time);
        bool stopped = seen.middle.time < seen.last.time && seen.last.bytes <= seen.middle.bytes;
        if (duration > 0 && !stopped && growth > least_growth)
            rank_site(assessment, (struct site_growth){recording->site_names.keys[i], seen.last.bytes, growth,
                                                       growth / duration * 1000 * rate_scale});
    }
    free(sites);
    return TM_OK;
}

enum tm_status assessment_make(const struct recording *recording, struct assessment_options options,
                               struct assessment *out, struct tm_error *err)
{
    *out =
        (struct assessment){.recording = recording, .limit_bytes = options.limit_bytes, .seconds_to_limit = INFINITY};
    find_trend(out, options);

    /* The analysis takes any axis for milliseconds. */
    double rate_scale = recording_has_clock(recording) ? 1 : 0.001;
    out->rate = out->trend.bytes_per_second * rate_scale;
    out->rate_low = out->trend.bytes_per_second_low * rate_scale;
    out->rate_high = out->trend.bytes_per_second_high * rate_scale;
    out->growth_bytes = recording->bytes[out->end - 1] - recording->bytes[out->first];
    for (size_t i = 0; i < recording->count; i++)
        out->peak_bytes = fmax(out->peak_bytes, recording->bytes[i]);
    if (options.limit_bytes > 0 && recording_has_clock(recording))
        out->seconds_to_limit = trend_seconds_to_limit(&out->trend, options.limit_bytes - out->trend.peak_bytes);
    return recording->site_names.count ? find_growing_sites(out, rate_scale, err) : TM_OK;
}

static int by_concern(const void *left, const void *right)
{
    const struct assessment *a = left, *b = right;
    int order = (b->trend.verdict == TREND_LEAK) - (a->trend.verdict == TREND_LEAK);
    if (order == 0)
        order = (b->growth_bytes > a->growth_bytes) - (b->growth_bytes < a->growth_bytes);
    if (order == 0)
        order = (b->recording->count > a->recording->count) - (b->recording->count < a->recording->count);
    return order ? order : (a->recording > b->recording) - (a->recording < b->recording);
}

enum tm_status assessment_rank(const struct recording_set *set, struct assessment_options options,
                               struct assessment **out, struct tm_error *err)
{
    *out = calloc(set->count, sizeof **out);
    if (!*out)
        return tm_fail_memory(err);
    for (size_t i = 0; i < set->count; i++)
        TM_TRY(assessment_make(&set->items[i], options, &(*out)[i], err));
    qsort(*out, set->count, sizeof **out, by_concern);
    return TM_OK;
}
