#include "reporter/sampler.h"

#include <math.h>
#include <stdlib.h>
#include <time.h>

#include "common/base/clock.h"
#include "reporter/processes/watchlist.h"
#include "reporter/sources/erlang.h"
#include "reporter/sources/htcondor.h"
#include "reporter/sources/relays.h"

/* Shares of --max-series. The host's and the reporter's own series, and the relays', have the rest. */
enum { PROGRAMS_PERCENT = 35, MAPPINGS_PERCENT = 20, PROCESSES_PERCENT = 10, CGROUPS_PERCENT = 10 };

static const struct {
    const struct probe_kind *kind;
    size_t targets_offset;
} probe_flags[] = {
    {&erlang_probe, offsetof(struct reporter_config, erlang_nodes)},
    {&htcondor_probe, offsetof(struct reporter_config, htcondor_pools)},
    {&textfile_probe, offsetof(struct reporter_config, textfiles)},
    {&exec_probe, offsetof(struct reporter_config, execs)},
    {&scrape_probe, offsetof(struct reporter_config, scrapes)},
};

struct sampler {
    const struct reporter_config *config;
    int64_t started_ms;
    struct proc_root root;
    struct program_rules *rules;
    struct processes *processes;
    struct cgroup_census cgroups;
    struct probe **probes;
    size_t probe_count;
    size_t probe_capacity;
};

static size_t series_share(const struct reporter_config *config, size_t percent)
{
    return config->max_series * percent / 100;
}

static bool add_probe(struct sampler *sampler, const struct probe_kind *kind, const char *target)
{
    const struct reporter_config *config = sampler->config;
    const struct probe_run run = {
        .target = target,
        .limits = {config->probe_timeout_ms, config->probe_max_bytes, series_share(config, 50)},
        .cookie_file = config->erlang_cookie_file,
    };
    /* NOLINTNEXTLINE(bugprone-sizeof-expression): the items are pointers. */
    if (!TM_RESERVE(sampler->probes, sampler->probe_capacity, sampler->probe_count + 1))
        return false;
    struct probe *probe = probe_new(kind, &run, config->common_labels, sampler->probes, sampler->probe_count);
    if (probe)
        sampler->probes[sampler->probe_count++] = probe;
    return probe != NULL;
}

static enum tm_status set_up(struct sampler *sampler, struct tm_error *err)
{
    const struct reporter_config *config = sampler->config;
    if (proc_root_open(config->proc_root, &sampler->root, err) != TM_OK)
        return tm_wrap(err, TM_INVALID, "--proc-root");
    TM_TRY(program_rules_compile(config->rules.items, config->rules.count, &sampler->rules, err));

    bool unlimited = (config->once || config->check) && config->detail_budget_percent > 0;
    sampler->processes = processes_new(&(struct processes_options){
        .root = &sampler->root,
        .rules = sampler->rules,
        .max_programs = series_share(config, PROGRAMS_PERCENT) / PROGRAM_SERIES,
        .max_watched = series_share(config, PROCESSES_PERCENT) / WATCHLIST_SERIES,
        .max_mapping_series = series_share(config, MAPPINGS_PERCENT),
        .detail_share = unlimited ? INFINITY : config->detail_budget_percent / 100,
    });
    if (!sampler->processes)
        return tm_fail_memory(err);

    for (size_t row = 0; row < TM_COUNT(probe_flags); row++) {
        const struct flag_list *targets = (const void *)((const char *)config + probe_flags[row].targets_offset);
        for (size_t i = 0; i < targets->count; i++) {
            if (!add_probe(sampler, probe_flags[row].kind, targets->items[i]))
                return tm_fail_memory(err);
        }
    }
    return TM_OK;
}

enum tm_status sampler_open(const struct reporter_config *config, struct sampler **out, struct tm_error *err)
{
    struct sampler *sampler = calloc(1, sizeof *sampler);
    if (!sampler)
        return tm_fail_memory(err);
    sampler->config = config;
    sampler->started_ms = tm_wall_ms(NULL);
    enum tm_status status = set_up(sampler, err);
    if (status == TM_OK)
        *out = sampler;
    else
        sampler_close(sampler);
    return status;
}

void sampler_close(struct sampler *sampler)
{
    if (!sampler)
        return;
    for (size_t i = 0; i < sampler->probe_count; i++)
        probe_free(sampler->probes[i]);
    free(sampler->probes);
    processes_free(sampler->processes);
    program_rules_free(sampler->rules);
    proc_root_close(&sampler->root);
    free(sampler);
}

void sampler_kick_probes(struct sampler *sampler)
{
    for (size_t i = 0; i < sampler->probe_count; i++)
        probe_kick(sampler->probes[i]);
}

struct probe *const *sampler_probes(const struct sampler *sampler, size_t *count)
{
    *count = sampler->probe_count;
    return sampler->probes;
}

struct sampler_census sampler_census(const struct sampler *sampler)
{
    return (struct sampler_census){processes_census(sampler->processes), sampler->cgroups};
}

static void report_self(const struct sampler *sampler, int64_t scan_ns, struct samples *samples)
{
    struct timespec cpu = {0};
    clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &cpu);
    int64_t cpu_ms = (int64_t)cpu.tv_sec * 1000 + cpu.tv_nsec / 1000000;
    int64_t scan_us = scan_ns / 1000;

    samples_label(samples, NULL, 0);
    samples_add(samples, METRIC_REPORTER_INTERVAL, (double)sampler->config->interval_ms / 1e3);
    samples_add(samples, METRIC_REPORTER_START_TIME, (double)sampler->started_ms / 1e3);
    samples_add(samples, METRIC_REPORTER_CPU, (double)cpu_ms / 1e3);
    samples_add(samples, METRIC_REPORTER_SCAN, (double)scan_us / 1e6);
    SAMPLES_LABEL(samples, label_of("version", TM_SLICE(TIDEMARK_VERSION)));
    samples_add(samples, METRIC_REPORTER_INFO, 1);
}

enum tm_status sampler_sample(struct sampler *sampler, int64_t time_ms, struct samples *samples, struct tm_error *err)
{
    const struct reporter_config *config = sampler->config;
    int64_t started_ns = tm_monotonic_ns();
    int64_t now_ms = tm_monotonic_ms(NULL);

    struct host_facts host = host_sample(&sampler->root, samples);
    TM_TRY(processes_sample(sampler->processes, &host, now_ms, samples, err));
    sampler->cgroups =
        cgroups_sample(config->cgroup_root, series_share(config, CGROUPS_PERCENT) / CGROUP_SERIES, samples);
    report_self(sampler, tm_monotonic_ns() - started_ns, samples);

    for (size_t i = 0; i < sampler->probe_count; i++)
        probe_report_health(sampler->probes[i], samples);
    for (size_t i = 0; i < sampler->probe_count; i++)
        probe_report_samples(sampler->probes[i], time_ms, now_ms, samples);
    return samples_failed(samples) ? tm_fail_memory(err) : TM_OK;
}

int32_t sampler_find_process(const struct sampler *sampler, struct tm_slice program, int32_t pid)
{
    return processes_find(sampler->processes, program, pid);
}
