/* --check: what the reporter can read and reach. It stores no sample, and leaves the spool as it is. */
#include "reporter/modes.h"

#include <errno.h>
#include <libgen.h>
#include <limits.h>
#include <stdarg.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/text/units.h"
#include "reporter/delivery/skew.h"
#include "reporter/delivery/spool_home.h"
#include "reporter/delivery/uplink.h"
#include "reporter/sampler.h"

enum verdict { OK, PARTLY, FAILED };

struct check {
    const struct reporter_config *config;
    size_t failures;
};

__attribute__((format(printf, 4, 5))) static void say(struct check *check, enum verdict verdict, const char *subject,
                                                      const char *format, ...)
{
    static const char *const words[] = {[OK] = "ok", [PARTLY] = "partly", [FAILED] = "FAILED"};
    check->failures += verdict == FAILED;
    printf("%-7s %-10s ", words[verdict], subject);
    va_list arguments;
    va_start(arguments, format);
    vprintf(format, arguments);
    va_end(arguments);
    putchar('\n');
}

static void advise(const char *advice)
{
    printf("%19s%s\n", "", advice);
}

static bool exists_in(const char *dir, const char *name)
{
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/%s", dir, name);
    return access(path, R_OK) == 0;
}

static void check_processes(struct check *check, struct process_census census)
{
    const char *root = check->config->proc_root;
    if (!exists_in(root, "meminfo")) {
        say(check, FAILED, "host", "%s/meminfo cannot be read", root);
        advise("Point --proc-root at a whole procfs: not one mounted with subset=pid (systemd's ProcSubset=pid).");
    }
    if (census.denied) {
        say(check, PARTLY, "processes", "%zu seen; the PSS, private memory, mappings and version of %zu are hidden",
            census.running, census.denied);
        advise("Leaks are still found. For the rest, grant CAP_SYS_PTRACE: in a systemd unit, with");
        advise("AmbientCapabilities=CAP_SYS_PTRACE; else with `setcap cap_sys_ptrace=ep` on this program.");
    } else {
        say(check, census.running ? OK : FAILED, "processes", "%zu seen in %s", census.running, root);
    }
    if (census.running && !exists_in(root, "1/stat")) {
        say(check, PARTLY, "processes", "process 1 is not visible, so other users' processes are probably hidden");
        advise("With hidepid, grant CAP_SYS_PTRACE or join the group of the mount's gid= option.");
    }
}

static void check_other_limits(struct check *check, struct sampler_census census)
{
    if (census.processes.hidden_descriptors)
        say(check, PARTLY, "processes", "the descriptors of %zu cannot be counted",
            census.processes.hidden_descriptors);
    if (census.processes.hidden_heaps)
        say(check, PARTLY, "heaps", "those of %zu JVM or Node processes cannot be read", census.processes.hidden_heaps);
    if (!census.sees_slabs)
        say(check, PARTLY, "kernel", "%s/slabinfo cannot be read, so a growing cache is not named",
            check->config->proc_root);
    if (census.processes.hidden_descriptors || census.processes.hidden_heaps || !census.sees_slabs)
        advise("Grant CAP_DAC_READ_SEARCH as well as CAP_SYS_PTRACE.");
    if (census.processes.hidden_heaps)
        advise(
            "A JVM shows its heap unless it has -XX:-UsePerfData or -XX:+PerfDisableSharedMem, or no /tmp to write.");
}

static void check_estimates(struct check *check, struct sampler_census census)
{
    if (census.estimates_available)
        say(check, PARTLY, "host", "this kernel has no MemAvailable: it is estimated as free memory and caches");
    if (census.processes.estimates_anonymous)
        say(check, PARTLY, "processes", "this kernel has no RssAnon: anonymous memory is estimated from statm");
}

static void check_cgroups(struct check *check, struct sampler_census census)
{
    const char *root = check->config->cgroup_root;
    if (!census.cgroup_version)
        say(check, PARTLY, "cgroups", "none in %s accounts for memory", root);
    else if (census.has_unmounted_cgroups)
        say(check, PARTLY, "cgroups", "some processes are in cgroups outside %s, so their limits are not known", root);
    else
        say(check, OK, "cgroups", "%zu in %s, version %d", census.cgroups, root, census.cgroup_version);
    if (!census.cgroup_version || census.has_unmounted_cgroups)
        advise("In a container, mount the host's /sys/fs/cgroup read-only, and name it with --cgroup-root.");

    if (census.unnamed_containers) {
        say(check, PARTLY, "containers", "no name was found for %zu under %s", census.unnamed_containers,
            check->config->host_root);
        advise(
            "Grant CAP_DAC_READ_SEARCH. In a container, mount the host's /var/log and its engine's folder in /var/lib");
        advise("read-only, and name the folder above them with --host-root.");
    }
}

static void check_probe(struct check *check, struct probe_outcome outcome)
{
    if (outcome.up)
        say(check, outcome.series ? OK : PARTLY, outcome.kind->name, "%s: %zu series", outcome.target, outcome.series);
    else
        say(check, FAILED, outcome.kind->name, "%s: %s", outcome.target, outcome.error.message);
    if (!outcome.up || !outcome.series)
        advise(outcome.kind->advice);
}

static enum tm_status check_sources(struct check *check, struct sampler *sampler, struct samples *samples,
                                    struct tm_error *err)
{
    TM_TRY(reporter_sample_once(sampler, samples, err));
    check_processes(check, sampler_census(sampler).processes);
    check_other_limits(check, sampler_census(sampler));
    check_estimates(check, sampler_census(sampler));
    check_cgroups(check, sampler_census(sampler));

    size_t count = 0;
    struct probe *const *probes = sampler_probes(sampler, &count);
    for (size_t i = 0; i < count; i++)
        check_probe(check, probe_await(probes[i]));

    if (samples_omitted(samples)) {
        say(check, PARTLY, "series", "%zu, and %zu left out", samples_count(samples), samples_omitted(samples));
        advise("Raise --max-series.");
    } else {
        say(check, OK, "series", "%zu of at most %zu", samples_count(samples), (size_t)check->config->max_series);
    }
    return TM_OK;
}

/* Whether the folder can be written to, or made. Sets errno. */
static bool can_write_in(const char *dir, bool makes_parents)
{
    char copy[PATH_MAX];
    char inside[PATH_MAX + sizeof "/."];
    snprintf(copy, sizeof copy, "%s", dir);
    char *folder = copy;
    for (size_t missing = 0;; missing++, folder = dirname(folder)) {
        snprintf(inside, sizeof inside, "%s/.", folder);
        if (access(inside, W_OK | X_OK) == 0)
            return true;
        if (errno != ENOENT || (missing && !makes_parents))
            return false;
    }
}

static void check_spool(struct check *check)
{
    const struct reporter_config *config = check->config;
    struct tm_buffer home = {0};
    struct tm_error err;
    enum tm_status status = config->spool_dir ? TM_OK : spool_home_find(config->collector, config->host, &home, &err);
    const char *dir = config->spool_dir ? config->spool_dir : tm_buffer_text(&home);
    if (status == TM_OK && !can_write_in(dir, !config->spool_dir))
        status = tm_fail(&err, TM_IO, "%s: %s", dir, strerror(errno));

    if (status == TM_OK) {
        say(check, OK, "spool", "%s", dir);
    } else if (config->spool_dir) {
        say(check, FAILED, "spool", "%s", err.message);
        advise("Make that folder, and let this user write to it.");
    } else {
        say(check, PARTLY, "spool", "in memory: %s", err.message);
        advise("Give --spool a folder that this user can write to, so that waiting samples survive a restart.");
    }
    tm_buffer_free(&home);
}

static const char *advice_for(const struct push_reply *reply)
{
    if (reply->status == 401 || reply->status == 403)
        return "Put the collector's write token in a file, and name that with --token-file.";
    if (reply->status)
        return "Give --collector the base address, with https if it has a certificate and with any --url-prefix.";
    return "Check --collector against the collector's --listen, with https if it has a certificate. For a private "
           "certificate, give --ca-file.";
}

static void check_clock(struct check *check, int64_t date_ms, struct instant sent)
{
    struct skew skew = {0};
    struct dated_reply reply = skew_date_reply(NULL, date_ms, sent);
    skew_observe(&skew, &reply);
    int64_t offset_ms = skew_offset_ms(&skew, reply.received);
    if (skew.disputed) {
        say(check, FAILED, "clock", "the collector's is %s %s, so samples would wait in the spool",
            tm_human_duration(llabs(offset_ms)).text, offset_ms > 0 ? "ahead" : "behind");
        advise("Set the collector's clock, and run NTP there.");
    } else if (llabs(offset_ms) > SKEW_TOLERATED_MS) {
        say(check, PARTLY, "clock", "%s %s the collector's, which will stamp the samples",
            tm_human_duration(llabs(offset_ms)).text, offset_ms > 0 ? "behind" : "ahead of");
        advise("Run NTP on both hosts.");
    } else {
        say(check, OK, "clock", "within a minute of the collector's");
    }
}

static void check_collector(struct check *check)
{
    const struct reporter_config *config = check->config;
    const struct uplink_options options = {config->collector, config->host, config->token_file,
                                           config->ca_file,   NULL,         NULL};
    struct uplink *uplink = NULL;
    struct tm_error err;
    char *address = tm_fetch_public_url(config->collector);

    if (uplink_open(&options, &uplink, &err) != TM_OK) {
        say(check, FAILED, "collector", "%s", err.message);
    } else {
        struct instant sent = skew_now(NULL);
        struct push_reply reply = uplink_push_nothing(uplink);
        bool taken = reply.result == PUSH_DELIVERED;
        say(check, taken ? OK : FAILED, "collector", "%s: %s", address ? address : "",
            taken ? "takes pushes" : reply.cause.message);
        if (!taken)
            advise(advice_for(&reply));
        if (reply.date_ms)
            check_clock(check, reply.date_ms, sent);
    }
    free(address);
    uplink_close(uplink);
}

enum tm_status reporter_check(const struct reporter_config *config, struct tm_error *err)
{
    struct check check = {.config = config};
    struct sampler *sampler = NULL;
    struct samples *samples = samples_new(config->common_labels, config->max_series);
    enum tm_status status = samples ? sampler_open(config, &sampler, err) : tm_fail_memory(err);
    if (status == TM_OK)
        status = check_sources(&check, sampler, samples, err);
    sampler_close(sampler);
    samples_free(samples);
    TM_TRY(status);

    check_spool(&check);
    check_collector(&check);
    fflush(stdout);
    return check.failures ? tm_fail(err, TM_IO, "%zu of the checks failed", check.failures) : TM_OK;
}
