#include "reporter/sources/htcondor.h"

#include "common/base/clock.h"
#include "common/text/number.h"
#include "model/labels.h"
#include "reporter/probes/classad.h"
#include "reporter/probes/command.h"

enum {
    /* Listing slots makes the collector fork a worker, which is the very cost that we watch. */
    RUNS_PER_SLOT_COUNT = 6,
    MIN_OUTPUT_LIMIT_BYTES = 32 << 20, /* a large pool's slots */
};

static const char *const slot_kinds[] = {"static", "partitionable", "dynamic"};

struct pool_state {
    unsigned runs;
    bool has_slots;
    uint64_t slots[TM_COUNT(slot_kinds)];
};

void htcondor_add_collector_ad(struct samples *samples, struct tm_slice pool_name, struct tm_slice ad)
{
    static const struct {
        const char *attribute;
        enum metric_id id;
    } totals[] = {
        {"ActiveQueryWorkers", METRIC_HTCONDOR_QUERY_WORKERS},
        {"PendingQueries", METRIC_HTCONDOR_PENDING_QUERIES},
        {"DroppedQueries", METRIC_HTCONDOR_DROPPED_QUERIES},
    };
    struct label pool = label_of("pool", pool_name);
    double value = 0;
    SAMPLES_LABEL(samples, pool);
    for (size_t i = 0; i < TM_COUNT(totals); i++) {
        if (classad_get_number(ad, totals[i].attribute, &value))
            samples_add(samples, totals[i].id, value);
    }

    for (struct classad_attribute attribute; classad_take_attribute(&ad, &attribute);) {
        if (!tm_parse_double(attribute.value, &value))
            continue;
        if (tm_slice_take_prefix(&attribute.name, "UpdatesTotal_")) {
            SAMPLES_LABEL(samples, label_of(LABEL_DAEMON, TM_SLICE("condor_collector")), pool,
                          label_of(LABEL_TYPE, attribute.name));
            samples_add(samples, METRIC_UPDATES, value);
        } else if (tm_slice_take_prefix(&attribute.name, "UpdatesLost_")) {
            SAMPLES_LABEL(samples, pool, label_of(LABEL_TYPE, attribute.name));
            samples_add(samples, METRIC_HTCONDOR_UPDATES_LOST, value);
        }
    }
}

/* A top-level collector also holds the ads that others sent it. Only its own is brought up to date for a query. */
static struct tm_slice find_own_ad(struct tm_slice ads)
{
    struct tm_slice own = TM_SLICE("");
    double newest = -1;
    for (struct tm_slice ad; classad_take(&ads, &ad);) {
        double updated = 0;
        classad_get_number(ad, "StatsLastUpdateTime", &updated);
        if (tm_slice_is_ignoring_case(classad_get(ad, "MyType"), "Collector") && updated > newest) {
            own = ad;
            newest = updated;
        }
    }
    return own;
}

static void count_slots(struct tm_slice ads, struct pool_state *state)
{
    memset(state->slots, 0, sizeof state->slots);
    for (struct tm_slice ad; classad_take(&ads, &ad);) {
        struct tm_slice type = classad_get(ad, "SlotType");
        for (size_t kind = 0; kind < TM_COUNT(slot_kinds); kind++)
            state->slots[kind] += tm_slice_is_ignoring_case(type, slot_kinds[kind]);
    }
}

static enum tm_status ask(const struct probe_run *run, const char *const *arguments, int64_t deadline_ms,
                          struct tm_buffer *ads, struct tm_error *err)
{
    const struct command command = {
        .arguments = arguments,
        .timeout_ms = TM_MAX(deadline_ms - tm_monotonic_ms(NULL), 1),
        .max_output_bytes = TM_MAX(run->limits.max_bytes, (size_t)MIN_OUTPUT_LIMIT_BYTES),
        .cancel = run->cancel,
    };
    tm_buffer_clear(ads);
    enum tm_status status = command_run(&command, ads, err);
    return status == TM_OK ? TM_OK : tm_wrap(err, status, "condor_status");
}

static enum tm_status probe_pool(const struct probe_run *run, struct tm_buffer *ads, struct samples *samples,
                                 struct tm_error *err)
{
    struct pool_state *state = run->state;
    struct tm_slice pool = tm_slice_of(run->target);
    int64_t deadline_ms = tm_monotonic_ms(NULL) + run->limits.timeout_ms;

    const char *const for_collector[] = {"condor_status", "-pool", run->target, "-collector", "-long", NULL};
    TM_TRY(ask(run, for_collector, deadline_ms, ads, err));
    struct tm_slice own = find_own_ad(tm_buffer_slice(ads));
    if (!own.len)
        return tm_fail(err, TM_NOT_FOUND, "condor_status printed no collector's ad");
    htcondor_add_collector_ad(samples, pool, own);

    if (state->runs++ % RUNS_PER_SLOT_COUNT == 0) {
        const char *const for_slots[] = {"condor_status", "-pool",    run->target, "-long",
                                         "-attributes",   "SlotType", NULL};
        state->has_slots = false;
        TM_TRY(ask(run, for_slots, deadline_ms, ads, err));
        count_slots(tm_buffer_slice(ads), state);
        state->has_slots = true;
    }
    for (size_t kind = 0; state->has_slots && kind < TM_COUNT(slot_kinds); kind++) {
        SAMPLES_LABEL(samples, label_of("pool", pool), label_of(LABEL_KIND, tm_slice_of(slot_kinds[kind])));
        samples_add_known(samples, METRIC_HTCONDOR_SLOTS, state->slots[kind]);
    }
    return TM_OK;
}

static enum tm_status run_htcondor(const struct probe_run *run, struct samples *samples, struct tm_error *err)
{
    struct tm_buffer ads = {0};
    enum tm_status status = probe_pool(run, &ads, samples, err);
    tm_buffer_free(&ads);
    return status;
}

enum tm_status htcondor_check_pool(const char *pool, struct tm_error *err)
{
    return pool[0] && pool[0] != '-' ? TM_OK : tm_fail(err, TM_INVALID, "\"%s\" is not a HOST or HOST:PORT", pool);
}

const struct probe_kind htcondor_probe = {
    .name = "htcondor",
    .advice = "`condor_status -pool POOL -collector` must work for this user.",
    .run = run_htcondor,
    .state_size = sizeof(struct pool_state),
    .burdens_target = true,
};
