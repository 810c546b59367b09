#include "reporter/probes/probe.h"

#include <stdlib.h>

#include "common/base/clock.h"
#include "common/base/log.h"
#include "common/text/units.h"
#include "model/labels.h"
#include "reporter/naming/name.h"
#include "reporter/outage.h"

enum {
    GRACE_MS = 1000, /* past its own time limit, a run is stuck */
    REST_FACTOR = 9,
    MAX_REST_MS = 60000,
};

struct probe {
    const struct probe_kind *kind;
    struct probe_run run;
    struct name plain_target;
    struct name target;
    struct samples *working; /* the thread's */
    atomic_bool cancel;
    pthread_t thread;

    pthread_mutex_t mutex; /* guards all below */
    pthread_cond_t changed;
    bool running;
    int64_t started_ms;
    int64_t rest_until_ms;

    struct samples *result;
    bool has_result;
    bool unsent;
    bool up;
    struct tm_error error;
    struct outage outage;
    bool overlaps; /* its result has a series that another source gave first */
    struct tm_error overlap;
    int64_t finished_ms;
    int64_t duration_ms;
    uint64_t failures;
    bool counted_as_stuck;
};

static enum tm_status run_once(struct probe *probe, struct tm_error *err)
{
    struct samples *samples = probe->working;
    samples_clear(samples);
    enum tm_status status = probe->kind->run(&probe->run, samples, err);
    bool flooded = samples_omitted(samples) > 0;
    if (!flooded && !samples_failed(samples))
        return status;
    samples_clear(samples);
    if (!flooded)
        return tm_fail_memory(err);
    return tm_fail(err, TM_LIMIT, "it has more than %zu series, which is half of --max-series",
                   probe->run.limits.max_series);
}

static void say(const struct probe *probe, const char *news)
{
    if (!atomic_load(&probe->cancel))
        tm_log("%s %s: %s", probe->kind->name, probe->target.text, news);
}

static void note_outcome(struct probe *probe, bool up, const struct tm_error *err)
{
    if (up && probe->has_result && !probe->up)
        say(probe, "working again");
    if (up)
        probe->outage = (struct outage){0};
    else if (outage_is_news(&probe->outage, err->message, tm_monotonic_ms(NULL)))
        say(probe, err->message);
    probe->has_result = true;
    probe->up = up;
    probe->error = *err;
    probe->failures += !up && !probe->counted_as_stuck;
    probe->finished_ms = tm_monotonic_ms(NULL);
    probe->duration_ms = probe->finished_ms - probe->started_ms;
}

static void publish(struct probe *probe, bool up, const struct tm_error *err)
{
    struct samples *old = probe->result;
    probe->result = probe->working;
    probe->working = old;
    note_outcome(probe, up, err);
    probe->unsent = true;
    probe->running = probe->counted_as_stuck = false;
    if (probe->kind->burdens_target && up)
        probe->rest_until_ms = probe->finished_ms + TM_MIN(probe->duration_ms * REST_FACTOR, MAX_REST_MS);
    pthread_cond_broadcast(&probe->changed);
}

static void *work(void *argument)
{
    struct probe *probe = argument;
    pthread_mutex_lock(&probe->mutex);
    while (!atomic_load(&probe->cancel)) {
        if (!probe->running) {
            pthread_cond_wait(&probe->changed, &probe->mutex);
            continue;
        }
        pthread_mutex_unlock(&probe->mutex);
        struct tm_error err = {0};
        enum tm_status status = run_once(probe, &err);
        pthread_mutex_lock(&probe->mutex);
        publish(probe, status == TM_OK, &err);
    }
    probe->running = false;
    pthread_cond_broadcast(&probe->changed);
    pthread_mutex_unlock(&probe->mutex);
    return NULL;
}

static bool name_target(struct probe *probe, struct probe *const *earlier, size_t earlier_count)
{
    const char *target = probe->run.target;
    char *shown = probe->kind->public_target ? probe->kind->public_target(target) : strdup(target);
    if (!shown)
        return false;
    probe->target = probe->plain_target = name_of(tm_slice_of(shown));
    free(shown);

    size_t number = 1;
    for (size_t i = 0; i < earlier_count; i++)
        number += earlier[i]->kind == probe->kind && strcmp(earlier[i]->plain_target.text, probe->target.text) == 0;
    if (number > 1)
        snprintf(probe->target.text, sizeof probe->target.text, "%.200s #%zu", probe->plain_target.text, number);
    return true;
}

static void release(struct probe *probe)
{
    if (probe->run.state && probe->kind->release_state)
        probe->kind->release_state(probe->run.state);
    free(probe->run.state);
    samples_free(probe->working);
    samples_free(probe->result);
    pthread_cond_destroy(&probe->changed);
    pthread_mutex_destroy(&probe->mutex);
    free(probe);
}

struct probe *probe_new(const struct probe_kind *kind, const struct probe_run *run, struct tm_slice common_labels,
                        struct probe *const *earlier, size_t earlier_count)
{
    struct probe *probe = calloc(1, sizeof *probe);
    if (!probe)
        return NULL;
    pthread_mutex_init(&probe->mutex, NULL);
    tm_cond_init(&probe->changed);
    probe->kind = kind;
    probe->run = *run;
    probe->run.cancel = &probe->cancel;
    probe->run.state = calloc(1, TM_MAX(kind->state_size, 1));
    probe->working = samples_new(common_labels, run->limits.max_series);
    probe->result = samples_new(common_labels, run->limits.max_series);

    if (probe->run.state && probe->working && probe->result && name_target(probe, earlier, earlier_count) &&
        pthread_create(&probe->thread, NULL, work, probe) == 0)
        return probe;
    release(probe);
    return NULL;
}

static void wait_until_idle(struct probe *probe, int64_t deadline_ms)
{
    while (probe->running && tm_monotonic_ms(NULL) < deadline_ms)
        tm_cond_wait_ms(&probe->changed, &probe->mutex, deadline_ms - tm_monotonic_ms(NULL));
}

void probe_free(struct probe *probe)
{
    if (!probe)
        return;
    pthread_mutex_lock(&probe->mutex);
    atomic_store(&probe->cancel, true);
    pthread_cond_broadcast(&probe->changed);
    wait_until_idle(probe, tm_monotonic_ms(NULL) + GRACE_MS);
    bool stuck = probe->running;
    pthread_mutex_unlock(&probe->mutex);

    if (stuck) {
        pthread_detach(probe->thread);
    } else {
        pthread_join(probe->thread, NULL);
        release(probe);
    }
}

void probe_kick(struct probe *probe)
{
    pthread_mutex_lock(&probe->mutex);
    int64_t now_ms = tm_monotonic_ms(NULL);
    if (!probe->running && now_ms >= probe->rest_until_ms) {
        probe->running = true;
        probe->started_ms = now_ms;
        pthread_cond_broadcast(&probe->changed);
    }
    pthread_mutex_unlock(&probe->mutex);
}

static int64_t stuck_at_ms(const struct probe *probe)
{
    return probe->started_ms + probe->run.limits.timeout_ms + GRACE_MS;
}

/* No timeout can end a read from a dead file server. */
static void notice_if_stuck(struct probe *probe)
{
    if (!probe->running || probe->counted_as_stuck || tm_monotonic_ms(NULL) < stuck_at_ms(probe))
        return;
    struct tm_error err;
    tm_error_set(&err, "it is stuck, past the limit of %s", tm_human_duration(probe->run.limits.timeout_ms).text);
    note_outcome(probe, false, &err);
    samples_clear(probe->result);
    probe->counted_as_stuck = true;
}

struct probe_outcome probe_await(struct probe *probe)
{
    pthread_mutex_lock(&probe->mutex);
    wait_until_idle(probe, stuck_at_ms(probe));
    notice_if_stuck(probe);
    struct probe_outcome outcome = {probe->kind, probe->target.text, samples_count(probe->result),
                                    probe->up && !probe->overlaps, probe->up ? probe->overlap : probe->error};
    pthread_mutex_unlock(&probe->mutex);
    return outcome;
}

static void label_health(const struct probe *probe, struct samples *samples)
{
    SAMPLES_LABEL(samples, label_of("probe", tm_slice_of(probe->kind->name)),
                  label_of(LABEL_TARGET, tm_slice_of(probe->target.text)));
}

void probe_report_health(struct probe *probe, struct samples *samples)
{
    pthread_mutex_lock(&probe->mutex);
    notice_if_stuck(probe);
    label_health(probe, samples);
    samples_add_known(samples, METRIC_REPORTER_PROBE_FAILURES, probe->failures);
    if (probe->has_result) {
        samples_add(samples, METRIC_REPORTER_PROBE_UP, probe->up);
        samples_add(samples, METRIC_REPORTER_PROBE_DURATION, (double)probe->duration_ms / 1000);
    }
    pthread_mutex_unlock(&probe->mutex);
}

/* Only a pass can see that two sources give one series. By then the probe's health is in the set. */
static void note_overlap(struct probe *probe, struct tm_slice metric, struct samples *samples)
{
    bool overlapped = probe->overlaps;
    probe->overlaps = metric.len > 0;
    if (!probe->overlaps) {
        if (overlapped && probe->up)
            say(probe, "working again");
        return;
    }
    tm_error_set(&probe->overlap, "another source gives the same series of %.*s: " SAMPLES_REPEAT_ADVICE,
                 TM_SLICE_ARG(metric));
    if (!overlapped)
        say(probe, probe->overlap.message);
    probe->failures += probe->up && probe->unsent;
    label_health(probe, samples);
    samples_correct(samples, METRIC_REPORTER_PROBE_UP, 0);
}

void probe_report_samples(struct probe *probe, int64_t time_ms, int64_t now_ms, struct samples *samples)
{
    pthread_mutex_lock(&probe->mutex);
    /* An old reading under a new time would make a counter's rate a staircase. */
    int64_t read_ms = probe->unsent ? time_ms + probe->finished_ms - now_ms : SAMPLES_ALREADY_SENT;
    note_overlap(probe, samples_merge(samples, probe->result, read_ms), samples);
    probe->unsent = false;
    pthread_mutex_unlock(&probe->mutex);
}
