#include "reporter/sampler.h"

#include <errno.h>
#include <fcntl.h>
#include <math.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

#include "common/base/clock.h"
#include "model/labels.h"
#include "reporter/processes/watchlist.h"
#include "reporter/sources/cgroups.h"
#include "reporter/sources/erlang.h"
#include "reporter/sources/host.h"
#include "reporter/sources/htcondor.h"
#include "reporter/sources/relays.h"
#include "reporter/sources/run_identity.h"

/* Shares of --max-series. The host's and the reporter's own series, and the relays', have the rest. */
enum { PROGRAMS_PERCENT = 42, MAPPINGS_PERCENT = 20, PROCESSES_PERCENT = 10, CGROUPS_PERCENT = 20 };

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
    int host_root;
    struct cgroup_hierarchy hierarchy;
    struct placements *placements;
    struct run_identity identity;
    struct host_source host;
    struct program_rules *rules;
    struct processes *processes;
    size_t cgroup_count;
    struct probe **probes;
    size_t probe_count;
    size_t probe_capacity;
};

static size_t series_share(const struct reporter_config *config, size_t percent)
{
    return config->max_series * percent / 100;
}

static bool add_probe(struct sampler *sampler, const struct probe_kind *kind, const char *target, bool has_siblings)
{
    const struct reporter_config *config = sampler->config;
    const struct probe_run run = {
        .target = target,
        .limits = {config->probe_timeout_ms, config->probe_max_bytes, series_share(config, 50)},
        .has_siblings = has_siblings,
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
    cgroup_hierarchy_open(config->cgroup_root, &sampler->hierarchy);
    sampler->host_root = -1;
    if (proc_root_open(config->proc_root, &sampler->root, err) != TM_OK)
        return tm_wrap(err, TM_INVALID, "--proc-root");
    sampler->host_root = open(config->host_root, O_PATH | O_DIRECTORY | O_CLOEXEC);
    if (sampler->host_root < 0)
        return tm_fail(err, TM_INVALID, "--host-root: cannot open %s: %s", config->host_root, strerror(errno));
    sampler->identity = run_identity_read(&sampler->root, sampler->host_root, config->once);
    sampler->placements = placements_new(sampler->host_root);
    TM_TRY(program_rules_compile(config->rules.items, config->rules.count, &sampler->rules, err));

    bool unlimited = (config->once || config->check) && config->detail_budget_percent > 0;
    sampler->processes = processes_new(&(struct processes_options){
        .sources = {&sampler->root, sampler->rules, &sampler->hierarchy, sampler->placements},
        .max_programs = series_share(config, PROGRAMS_PERCENT) / PROGRAM_SERIES,
        .max_watched = series_share(config, PROCESSES_PERCENT) / WATCHLIST_SERIES,
        .max_mapping_series = series_share(config, MAPPINGS_PERCENT),
        .detail_share = unlimited ? INFINITY : config->detail_budget_percent / 100,
    });
    if (!sampler->processes || !sampler->placements)
        return tm_fail_memory(err);

    for (size_t row = 0; row < TM_COUNT(probe_flags); row++) {
        const struct flag_list *targets = (const void *)((const char *)config + probe_flags[row].targets_offset);
        for (size_t i = 0; i < targets->count; i++) {
            if (!add_probe(sampler, probe_flags[row].kind, targets->items[i], targets->count > 1))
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
    host_source_free(&sampler->host);
    placements_free(sampler->placements);
    cgroup_hierarchy_close(&sampler->hierarchy);
    if (sampler->host_root >= 0)
        close(sampler->host_root);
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
    return (struct sampler_census){
        .processes = processes_census(sampler->processes),
        .cgroups = sampler->cgroup_count,
        .cgroup_version = sampler->cgroup_count || sampler->hierarchy.version == 1 ? sampler->hierarchy.version : 0,
        .has_unmounted_cgroups = sampler->hierarchy.unmounted_paths > 0,
        .unnamed_containers = placements_unnamed(sampler->placements),
        .estimates_available = sampler->host.estimates_available,
        .sees_slabs = sampler->host.slabs.count > 0,
    };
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
    SAMPLES_LABEL(samples, label_of(LABEL_VERSION, TM_SLICE(TIDEMARK_VERSION)));
    samples_add(samples, METRIC_REPORTER_INFO, 1);
    run_identity_sample(&sampler->identity, samples);
}

enum tm_status sampler_sample(struct sampler *sampler, int64_t time_ms, struct samples *samples, struct tm_error *err)
{
    const struct reporter_config *config = sampler->config;
    int64_t started_ns = tm_monotonic_ns();
    int64_t now_ms = tm_monotonic_ms(NULL);

    /* At boot, cgroups may be mounted after the reporter has started. */
    if (sampler->hierarchy.memory < 0) {
        cgroup_hierarchy_close(&sampler->hierarchy);
        cgroup_hierarchy_open(config->cgroup_root, &sampler->hierarchy);
    }
    placements_begin_pass(sampler->placements);
    struct host_facts host = host_sample(&sampler->host, &sampler->root, samples);
    TM_TRY(processes_sample(sampler->processes, &host, now_ms, samples, err));
    const struct cgroups_options cgroups = {&sampler->hierarchy, sampler->placements,
                                            series_share(config, CGROUPS_PERCENT) / CGROUP_SERIES,
                                            proc_or_zero(host.swap_used_bytes) > 0};
    sampler->cgroup_count = cgroups_sample(&cgroups, samples);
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
