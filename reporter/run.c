/* The reporter's loop: a pass, a batch, a wait. */
#include "reporter/modes.h"

#include <malloc.h>
#include <signal.h>
#include <time.h>

#include "common/base/clock.h"
#include "common/base/gzip.h"
#include "common/base/log.h"
#include "reporter/delivery/sender.h"
#include "reporter/handover.h"
#include "reporter/sampler.h"

/* Probes start this long before a pass, or half an interval, so that their results are ready and fresh. */
enum { PROBE_LEAD_MS = 1000 };

struct run {
    const struct reporter_config *config;
    sigset_t signals;
    struct sampler *sampler;
    struct sender *sender;
    struct samples *previous; /* the last set that was sent; NULL at first */
    uint64_t failed_passes;
    bool failing;
};

static void report_passes(const struct run *run, struct samples *samples)
{
    samples_label(samples, NULL, 0);
    samples_add_known(samples, METRIC_REPORTER_FAILED_PASSES, run->failed_passes);
    if (run->previous) {
        samples_add_known(samples, METRIC_REPORTER_SERIES, samples_count(run->previous));
        samples_add_known(samples, METRIC_REPORTER_OMITTED_SERIES, samples_omitted(run->previous));
    }
}

static enum tm_status pack(const struct run *run, const struct samples *samples, int64_t time_ms,
                           struct tm_buffer *gzipped, struct tm_error *err)
{
    struct tm_buffer text = {0};
    samples_write(samples, time_ms, &text);
    if (run->previous)
        samples_write_stale(run->previous, samples, time_ms, &text);
    else if (run->config->spool_dir)
        handover_apply(run->config->spool_dir, time_ms, &text);
    enum tm_status status = text.failed ? tm_fail_memory(err) : tm_gzip(tm_buffer_slice(&text), gzipped, err);
    tm_buffer_free(&text);
    return status;
}

/* On success, the new set takes the place of the previous one. */
static enum tm_status make_batch(struct run *run, int64_t time_ms, struct tm_buffer *gzipped, struct tm_error *err)
{
    struct samples *samples = samples_new(run->config->common_labels, run->config->max_series);
    if (!samples)
        return tm_fail_memory(err);
    report_passes(run, samples);
    sender_report(run->sender, samples);
    enum tm_status status = sampler_sample(run->sampler, time_ms, samples, err);
    if (status == TM_OK)
        status = pack(run, samples, time_ms, gzipped, err);

    samples_free(status == TM_OK ? run->previous : samples);
    if (status == TM_OK)
        run->previous = samples;
    return status;
}

/* A pass that fails is a gap, and the next one starts afresh. */
static void make_pass(struct run *run)
{
    struct stamp stamp = sender_stamp(run->sender);
    struct tm_buffer gzipped = {0};
    struct tm_error err;
    bool failed = make_batch(run, stamp.time_ms, &gzipped, &err) != TM_OK;
    /* The text and the compressor are needed for a millisecond of each interval: give their pages back. */
    malloc_trim(0);
    if (!failed)
        sender_submit(run->sender, gzipped, stamp);
    else if (!run->failing)
        tm_log("a sample was skipped: %s", err.message);
    run->failing = failed;
    run->failed_passes += failed;
}

/* False when told to stop. Looks at the signals also when the time has passed. */
static bool wait_until(struct run *run, int64_t until_ms)
{
    do {
        int64_t left_ms = until_ms - tm_monotonic_ms(NULL);
        left_ms = TM_MAX(left_ms, 0);
        int number = sigtimedwait(&run->signals, NULL, &(struct timespec){left_ms / 1000, left_ms % 1000 * 1000000});
        if (number == SIGHUP)
            sender_reread_token(run->sender);
        else if (number > 0)
            return false;
    } while (tm_monotonic_ms(NULL) < until_ms);
    return true;
}

static void loop(struct run *run)
{
    int64_t interval_ms = run->config->interval_ms;
    size_t probe_count = 0;
    sampler_probes(run->sampler, &probe_count);
    sampler_kick_probes(run->sampler);

    for (int64_t pass_ms = tm_monotonic_ms(NULL);;) {
        make_pass(run);
        /* Passes that are overdue, as after a stop or a long stall, are skipped and not made up for. */
        pass_ms += ((tm_monotonic_ms(NULL) - pass_ms) / interval_ms + 1) * interval_ms;
        if (probe_count && !wait_until(run, pass_ms - TM_MIN(interval_ms / 2, PROBE_LEAD_MS)))
            return;
        sampler_kick_probes(run->sampler);
        if (!wait_until(run, pass_ms))
            return;
    }
}

static enum tm_status set_up(struct run *run, struct tm_error *err)
{
    const struct reporter_config *config = run->config;
    sigemptyset(&run->signals);
    sigaddset(&run->signals, SIGTERM);
    sigaddset(&run->signals, SIGINT);
    sigaddset(&run->signals, SIGHUP);
    pthread_sigmask(SIG_BLOCK, &run->signals, NULL);

    TM_TRY(sampler_open(config, &run->sampler, err));

    const struct sender_options options = {
        .uplink = {config->collector, config->host, config->token_file, config->ca_file, NULL},
        .spool_dir = config->spool_dir,
        .spool_bytes = config->spool_bytes,
        .interval_ms = config->interval_ms,
    };
    return sender_open(&options, &run->sender, err);
}

enum tm_status reporter_run(const struct reporter_config *config, struct tm_error *err)
{
    struct run run = {.config = config};
    enum tm_status status = set_up(&run, err);
    if (status == TM_OK) {
        loop(&run);
        if (config->spool_dir && run.previous)
            handover_save(config->spool_dir, run.previous);
    }
    sampler_close(run.sampler);
    sender_close(run.sender);
    samples_free(run.previous);
    return status;
}
