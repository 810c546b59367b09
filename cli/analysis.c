#include "cli/analysis.h"

#include <math.h>
#include <stdlib.h>

/* A program that exits frees what it can, which says nothing about how it ran. Leaves out a final fall, if it lies in
 * the last tenth of the samples. */
static size_t count_before_exit(const struct recording *recording)
{
    size_t count = recording->count, least = count - TM_MIN(count / 10 + 1, count - 1);
    size_t highest = count - 1;
    for (size_t i = count - 1; recording->ran_to_exit && i >= least; i--)
        if (recording->bytes[i - 1] > recording->bytes[highest])
            highest = i - 1;
    return highest + 1;
}

static void rank_site(struct analysis *analysis, struct site_growth site)
{
    size_t place = analysis->site_count;
    for (; place > 0 && analysis->sites[place - 1].growth_bytes < site.growth_bytes; place--)
        if (place < ANALYSIS_MAX_SITES)
            analysis->sites[place] = analysis->sites[place - 1];
    if (place < ANALYSIS_MAX_SITES)
        analysis->sites[place] = site;
    analysis->site_count = TM_MIN(analysis->site_count + 1, (size_t)ANALYSIS_MAX_SITES);
}

struct sightings {
    struct site_sample first, middle, last;
    size_t snapshots;
};

/* Massif leaves out a site while it is small, so each is judged from its own first sighting. */
static void note_sighting(struct sightings *seen, struct site_sample sample, int64_t middle_time)
{
    if (seen->snapshots == 0)
        seen->first = seen->middle = sample;
    if (sample.time <= middle_time)
        seen->middle = sample;
    seen->last = sample;
    seen->snapshots++;
}

static enum tm_status find_growing_sites(struct analysis *analysis, double rate_scale, struct tm_error *err)
{
    const struct recording *recording = analysis->recording;
    const struct trend *trend = &analysis->trend;
    struct sightings *sites = calloc(recording->site_names.count, sizeof *sites);
    if (!sites)
        return tm_fail_memory(err);
    for (size_t i = 0; i < recording->site_sample_count; i++) {
        struct site_sample sample = recording->site_samples[i];
        if (sample.time >= trend->onset_ms && sample.time <= trend->end_ms)
            note_sighting(&sites[sample.site], sample, trend->onset_ms + (trend->end_ms - trend->onset_ms) / 2);
    }

    for (size_t i = 0; i < recording->site_names.count; i++) {
        struct sightings seen = sites[i];
        double growth = seen.last.bytes - seen.first.bytes, duration = (double)(seen.last.time - seen.first.time);
        bool stopped = seen.middle.time < seen.last.time && seen.last.bytes <= seen.middle.bytes;
        if (duration > 0 && !stopped && growth > (trend->floor_bytes - trend->onset_bytes) / 100)
            rank_site(analysis, (struct site_growth){recording->site_names.keys[i], seen.last.bytes, growth,
                                                     growth / duration * 1000 * rate_scale});
    }
    free(sites);
    return TM_OK;
}

enum tm_status analysis_make(const struct recording *recording, struct trend_options options, double limit_bytes,
                             struct analysis *out, struct tm_error *err)
{
    struct trend_series series = {recording->times, recording->bytes, count_before_exit(recording)};
    options.single_run |= recording->ran_to_exit;
    *out =
        (struct analysis){.recording = recording, .trend = trend_analyze(series, options), .limit_bytes = limit_bytes};

    /* The analysis takes any axis for milliseconds. */
    double rate_scale = recording_has_clock(recording) ? 1 : 0.001;
    out->rate = out->trend.bytes_per_second * rate_scale;
    out->rate_low = out->trend.bytes_per_second_low * rate_scale;
    out->rate_high = out->trend.bytes_per_second_high * rate_scale;
    for (size_t i = 0; i < recording->count; i++)
        out->peak_bytes = fmax(out->peak_bytes, recording->bytes[i]);
    bool has_sites = out->trend.verdict == TREND_LEAK && recording->site_names.count > 0;
    return has_sites ? find_growing_sites(out, rate_scale, err) : TM_OK;
}
