/* The reporter's loop: a pass, a batch, a wait. */
#include "reporter/modes.h"

#include <malloc.h>
#include <signal.h>
#include <time.h>

#include "common/base/clock.h"
#include "common/base/gzip.h"
#include "common/base/log.h"
#include "reporter/delivery/sender.h"
#include "reporter/delivery/spool_home.h"
#include "reporter/handover.h"
#include "reporter/outage.h"
#include "reporter/sampler.h"

/* Probes start this long before a pass, or half an interval, so that their results are ready and fresh. */
enum { PROBE_LEAD_MS = 1000 };
enum { PART_BYTES = 24 << 10 };

struct reporter {
    const struct reporter_config *config;
    const struct tm_clock *clock;
    sigset_t signals;
    struct tm_buffer spool_dir; /* empty while the spool is in memory */
    struct spool *spool;
    struct sampler *sampler;
    struct sender *sender;
    struct examiner *examiner;      /* NULL without --why */
    struct samples *previous;       /* the last set; NULL at first */
    struct tm_buffer stale_markers; /* not yet in a batch */
    uint64_t failed_passes;
    struct outage outage;
};

static void report_passes(const struct reporter *reporter, struct samples *samples)
{
    samples_label(samples, NULL, 0);
    samples_add_known(samples, METRIC_REPORTER_FAILED_PASSES, reporter->failed_passes);
    if (reporter->previous) {
        samples_add_known(samples, METRIC_REPORTER_SERIES, samples_count(reporter->previous));
        samples_add_known(samples, METRIC_REPORTER_OMITTED_SERIES, samples_omitted(reporter->previous));
    }
}

/* The new set takes the place of the previous one, of which only the series that have vanished are still needed. */
static enum tm_status replace_previous(struct reporter *reporter, struct samples *samples, int64_t time_ms,
                                       struct tm_error *err)
{
    struct tm_buffer *markers = &reporter->stale_markers;
    size_t unsent_bytes = markers->len;
    if (reporter->previous)
        samples_write_stale(reporter->previous, samples, time_ms, markers);
    else if (reporter->spool_dir.len)
        handover_apply(tm_buffer_text(&reporter->spool_dir), samples, time_ms, markers);
    if (markers->failed) {
        markers->len = unsent_bytes;
        markers->failed = false;
        return tm_fail_memory(err);
    }
    samples_free(reporter->previous);
    reporter->previous = samples;
    return TM_OK;
}

/* Each part is a gzip member, so that the whole text is never in memory. */
static enum tm_status pack(struct reporter *reporter, int64_t time_ms, struct tm_buffer *gzipped, struct tm_error *err)
{
    /* This is the moment of most memory: first give back what the scan has freed. */
    malloc_trim(0);
    enum tm_status status = TM_OK;
    struct tm_buffer text = {0};
    struct samples_cursor cursor = {0};
    tm_buffer_reserve(&text, 2 * PART_BYTES);
    for (bool more = true; more && status == TM_OK; tm_buffer_clear(&text)) {
        more = samples_write_part(reporter->previous, time_ms, PART_BYTES, &cursor, &text);
        if (!more)
            tm_buffer_add_slice(&text, tm_buffer_slice(&reporter->stale_markers));
        status = text.failed ? tm_fail_memory(err) : tm_gzip(tm_buffer_slice(&text), gzipped, err);
    }
    tm_buffer_free(&text);
    tm_buffer_free(status == TM_OK ? &reporter->stale_markers : gzipped);
    return status;
}

static enum tm_status make_batch(struct reporter *reporter, int64_t time_ms, struct tm_buffer *gzipped,
                                 struct tm_error *err)
{
    struct samples *samples = samples_new(reporter->config->common_labels, reporter->config->max_series);
    if (!samples)
        return tm_fail_memory(err);
    if (reporter->previous)
        samples_reserve_like(samples, reporter->previous);
    report_passes(reporter, samples);
    sender_report(reporter->sender, samples);
    enum tm_status status = sampler_sample(reporter->sampler, time_ms, samples, err);
    if (status == TM_OK)
        status = replace_previous(reporter, samples, time_ms, err);
    if (status == TM_OK)
        return pack(reporter, time_ms, gzipped, err);
    samples_free(samples);
    return status;
}

static int32_t find_process(void *sampler, struct tm_slice program, int32_t pid)
{
    return sampler_find_process(sampler, program, pid);
}

/* A pass that fails is a gap, and the next one starts afresh. */
static void make_pass(struct reporter *reporter)
{
    struct stamp stamp = sender_stamp(reporter->sender);
    struct tm_buffer gzipped = {0};
    struct tm_error err;
    bool failed = make_batch(reporter, stamp.time_ms, &gzipped, &err) != TM_OK;
    /* The text and the compressor are needed for a millisecond of each interval: give their pages back. */
    malloc_trim(0);
    reporter->failed_passes += failed;
    if (!failed) {
        reporter->outage = (struct outage){0};
        sender_submit(reporter->sender, gzipped, stamp);
        examiner_tend(reporter->examiner, find_process, reporter->sampler);
    } else if (outage_is_news(&reporter->outage, err.message, tm_monotonic_ms(reporter->clock))) {
        tm_log("a sample was skipped: %s", err.message);
    }
}

/* False when told to stop. Looks at the signals also when the time has passed. */
static bool wait_until(struct reporter *reporter, int64_t until_ms)
{
    do {
        int64_t left_ms = until_ms - tm_monotonic_ms(reporter->clock);
        left_ms = TM_MAX(left_ms, 0);
        int number =
            sigtimedwait(&reporter->signals, NULL, &(struct timespec){left_ms / 1000, left_ms % 1000 * 1000000});
        if (number == SIGHUP)
            sender_reread_token(reporter->sender);
        else if (number > 0)
            return false;
    } while (tm_monotonic_ms(reporter->clock) < until_ms);
    return true;
}

static void loop(struct reporter *reporter)
{
    int64_t interval_ms = reporter->config->interval_ms;
    size_t probe_count = 0;
    sampler_probes(reporter->sampler, &probe_count);
    sampler_kick_probes(reporter->sampler);

    for (int64_t pass_ms = tm_monotonic_ms(reporter->clock);;) {
        make_pass(reporter);
        /* Passes that are overdue, as after a stop or a long stall, are skipped and not made up for. */
        pass_ms += ((tm_monotonic_ms(reporter->clock) - pass_ms) / interval_ms + 1) * interval_ms;
        if (probe_count && !wait_until(reporter, pass_ms - TM_MIN(interval_ms / 2, PROBE_LEAD_MS)))
            return;
        sampler_kick_probes(reporter->sampler);
        if (!wait_until(reporter, pass_ms))
            return;
    }
}

/* A host without a usable home is still watched. A folder that the user has named must work. */
static enum tm_status open_spool(struct reporter *reporter, struct tm_error *err)
{
    const struct reporter_config *config = reporter->config;
    struct tm_buffer *dir = &reporter->spool_dir;
    enum tm_status status = TM_OK;
    if (config->spool_dir)
        tm_buffer_add_text(dir, config->spool_dir);
    else if ((status = spool_home_find(config->collector, config->host, dir, err)) == TM_OK)
        spool_home_make_parents(dir);
    if (status == TM_OK)
        status = spool_open(tm_buffer_text(dir), config->spool_bytes, &reporter->spool, err);
    if (status == TM_OK)
        return TM_OK;
    if (config->spool_dir)
        return tm_wrap(err, status, "--spool");

    tm_log("the spool is in memory, and a stop will lose what waits there; give --spool: %s", err->message);
    tm_buffer_free(dir);
    return spool_open(NULL, config->spool_bytes, &reporter->spool, err);
}

static enum tm_status set_up(struct reporter *reporter, struct tm_error *err)
{
    const struct reporter_config *config = reporter->config;
    sigemptyset(&reporter->signals);
    sigaddset(&reporter->signals, SIGTERM);
    sigaddset(&reporter->signals, SIGINT);
    sigaddset(&reporter->signals, SIGHUP);
    pthread_sigmask(SIG_BLOCK, &reporter->signals, NULL);

    TM_TRY(sampler_open(config, &reporter->sampler, err));
    TM_TRY(open_spool(reporter, err));
    if (config->why && !(reporter->examiner = examiner_new(config->why_duration_ms, reporter->clock)))
        return tm_fail_memory(err);

    const struct sender_options options = {
        .uplink = {config->collector, config->host, config->token_file, config->ca_file, NULL, reporter->examiner},
        .spool = reporter->spool,
        .clock = reporter->clock,
        .interval_ms = config->interval_ms,
    };
    return sender_open(&options, &reporter->sender, err);
}

enum tm_status reporter_run(const struct reporter_config *config, const struct tm_clock *clock, struct tm_error *err)
{
    struct reporter reporter = {.config = config, .clock = clock};
    enum tm_status status = set_up(&reporter, err);
    if (status == TM_OK) {
        loop(&reporter);
        if (reporter.spool_dir.len && reporter.previous)
            handover_save(tm_buffer_text(&reporter.spool_dir), reporter.previous);
    }
    sampler_close(reporter.sampler);
    sender_close(reporter.sender);
    examiner_free(reporter.examiner);
    spool_close(reporter.spool);
    tm_buffer_free(&reporter.spool_dir);
    samples_free(reporter.previous);
    tm_buffer_free(&reporter.stale_markers);
    return status;
}
