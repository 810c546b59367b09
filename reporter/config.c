#include "reporter/config.h"
#include "model/labels.h"

#include <limits.h>
#include <unistd.h>

#include "common/base/arena.h"
#include "common/base/log.h"
#include "common/prom/label_filter.h"
#include "model/series.h"
#include "reporter/naming/rules.h"
#include "reporter/sources/erlang.h"
#include "reporter/sources/htcondor.h"

enum { MAX_EXTRA_LABELS = 24, MAX_VALUE_BYTES = 255 };

static enum tm_status check_label_value(const char *value, struct tm_error *err)
{
    struct tm_slice text = tm_slice_of(value);
    bool plain = tm_utf8_valid(text);
    for (size_t i = 0; i < text.len; i++)
        plain &= (unsigned char)value[i] >= ' ' && value[i] != 0x7f;
    if (!plain || !tm_slice_trim(text).len || text.len > MAX_VALUE_BYTES)
        return tm_fail(err, TM_INVALID, "the value must be 1 to %d bytes of UTF-8, with no control character",
                       MAX_VALUE_BYTES);
    return TM_OK;
}

static struct label split_label(const char *text)
{
    struct tm_slice rest = tm_slice_of(text);
    struct tm_slice name = tm_slice_trim(tm_slice_take_until(&rest, '='));
    return (struct label){name, tm_slice_trim(rest)};
}

static enum tm_status check_label(const char *text, struct tm_error *err)
{
    struct tm_slice name = split_label(text).name;
    if (!strchr(text, '=') || !name.len || name.len > MAX_VALUE_BYTES ||
        promtext_plain_name_length(name, false) != name.len)
        return tm_fail(err, TM_INVALID, "\"%s\" is not NAME=VALUE, with a name of letters, digits and _", text);
    if (tm_slice_starts_with(name, "__") || tm_slice_starts_with(name, "exported_") ||
        label_names_include(LABEL_HOST "," LABEL_USER "," LABEL_PROGRAM "," LABEL_VERSION "," LABEL_PID, name))
        return tm_fail(err, TM_INVALID, "the reporter sets the label \"%.*s\" itself", TM_SLICE_ARG(name));
    return check_label_value(strchr(text, '=') + 1, err);
}

#define FIELD(name) .offset = offsetof(struct reporter_config, name)

/* clang-format off */
static const struct flag flags[] = {
    {.name = "collector", .type = FLAG_URL, FIELD(collector), .fallback = "http://127.0.0.1:8433",
     .help = "The collector's base address."},
    {.name = "interval", .type = FLAG_DURATION, FIELD(interval_ms), .fallback = "10s", .minimum = "100ms",
     .maximum = "1d", .help = "Time between samples."},
    {.name = "host", .type = FLAG_TEXT, FIELD(host), .value_name = "NAME", .check = check_label_value,
     .help = "The host label of every series. The default is the host name."},
    {.name = "label", .type = FLAG_TEXT, FIELD(labels), .value_name = "NAME=VALUE", .repeatable = true,
     .check = check_label, .help = "A further label for every series."},
    {.name = "once", .type = FLAG_SWITCH, FIELD(once),
     .help = "Print one complete set of samples as Prometheus text, and exit."},
    {.name = "check", .type = FLAG_SWITCH, FIELD(check),
     .help = "Say what can and cannot be read and reached, and how to mend that. Exits 1 if something fails."},
    {.name = "list-series", .type = FLAG_SWITCH, FIELD(list_series),
     .help = "Print the reference of all series, and exit."},

    {.name = "spool", .type = FLAG_PATH, FIELD(spool_dir), .value_name = "DIR",
     .help = "Where batches wait while the collector is away. The default is a folder for this collector and host "
             "name, under $XDG_STATE_HOME/tidemark/spool."},
    {.name = "spool-size", .type = FLAG_SIZE, FIELD(spool_bytes), .fallback = "64MiB",
     .help = "Past this, the oldest waiting batch is dropped."},
    {.name = "token-file", .type = FLAG_PATH, FIELD(token_file),
     .help = "Holds the collector's write token. It is reread on SIGHUP, and when the token is refused."},
    {.name = "ca-file", .type = FLAG_PATH, FIELD(ca_file),
     .help = "The certificates to trust for an https collector, instead of the system's."},

    {.name = "why", .type = FLAG_SWITCH, FIELD(why),
     .help = "When the collector finds a leak here, run `tidemark why` on it, at most once an hour, and attach the "
             "answer to the finding."},
    {.name = "why-for", .type = FLAG_DURATION, FIELD(why_duration_ms), .fallback = "30s", .minimum = "1s",
     .maximum = "10m", .help = "How long that watches the process."},

    {.name = "proc-root", .type = FLAG_PATH, FIELD(proc_root), .value_name = "DIR", .fallback = "/proc",
     .help = "Where procfs is mounted."},
    {.name = "cgroup-root", .type = FLAG_PATH, FIELD(cgroup_root), .value_name = "DIR", .fallback = "/sys/fs/cgroup",
     .help = "Where cgroups are mounted."},
    {.name = "host-root", .type = FLAG_PATH, FIELD(host_root), .value_name = "DIR", .fallback = "/",
     .help = "Where the host's / is, for the names of containers in var/log, var/lib and run."},
    {.name = "max-series", .type = FLAG_COUNT, FIELD(max_series), .fallback = "20000", .minimum = "500",
     .maximum = "1000000", .help = "The most series for this host. Programs that do not fit are summed as [other]."},
    {.name = "detail-budget", .type = FLAG_NUMBER, FIELD(detail_budget_percent), .value_name = "PERCENT",
     .fallback = "5", .minimum = "0", .maximum = "100",
     .help = "The most of one core to spend on PSS, private memory and mappings. 0 leaves them out."},

    {.name = "textfile", .type = FLAG_PATH, FIELD(textfiles), .value_name = "DIR", .repeatable = true,
     .help = "Relay the Prometheus text in this folder's *.prom files."},
    {.name = "exec", .type = FLAG_TEXT, FIELD(execs), .value_name = "COMMAND", .repeatable = true,
     .help = "Relay the Prometheus text that this shell command prints."},
    {.name = "scrape", .type = FLAG_URL, FIELD(scrapes), .repeatable = true,
     .help = "Relay the Prometheus text at this address."},
    {.name = "erlang", .type = FLAG_TEXT, FIELD(erlang_nodes), .value_name = "NODE", .repeatable = true,
     .check = erlang_check_target, .help = "Probe the Erlang node NAME@HOST or HOST:PORT with the erl_call on PATH."},
    {.name = "erlang-cookie-file", .type = FLAG_PATH, FIELD(erlang_cookie_file),
     .help = "Holds the nodes' cookie. The default is ~/.erlang.cookie."},
    {.name = "htcondor", .type = FLAG_TEXT, FIELD(htcondor_pools), .value_name = "POOL", .repeatable = true,
     .check = htcondor_check_pool, .help = "Probe an HTCondor pool with the condor_status on PATH."},
    {.name = "probe-timeout", .type = FLAG_DURATION, FIELD(probe_timeout_ms), .fallback = "5s", .minimum = "100ms",
     .maximum = "1h", .help = "The time limit for one run of a relay or probe."},
    {.name = "probe-max-size", .type = FLAG_SIZE, FIELD(probe_max_bytes), .fallback = "4MiB", .minimum = "1KiB",
     .maximum = "256MiB", .help = "The most text that one run of a relay or probe may give."},
    {0},
};

#define PATTERN(field) .type = FLAG_TEXT, .offset = offsetof(struct rule_text, patterns[field]), \
    .value_name = "PATTERN", .check = program_rules_check_pattern

static const struct flag rule_keys[] = {
    {.name = "exe", PATTERN(RULE_EXE), .help = "Found in the executable's path."},
    {.name = "cmdline", PATTERN(RULE_CMDLINE), .help = "Found in the arguments, joined by spaces."},
    {.name = "cgroup", PATTERN(RULE_CGROUP), .help = "Found in the cgroup's path."},
    {.name = "user", PATTERN(RULE_USER), .help = "Matches the whole user name."},
    {.name = "version", .type = FLAG_TEXT, .offset = offsetof(struct rule_text, version),
     .help = "The version to report. $1 to $9 stand for groups of the first pattern that has any."},
    {0},
};
/* clang-format on */

static const struct flag_section sections[] = {
    {.kind = "program",
     .help = "Names the processes that all of its patterns match. They are POSIX extended regular expressions. The "
             "first section that matches wins.",
     .keys = rule_keys,
     .item_size = sizeof(struct rule_text),
     FIELD(rules)},
    {0},
};

const struct flag_command reporter_command = {
    .name = "tidemark-reporter",
    .summary = "Sample this host's memory and update rates, and push them to a Tidemark collector",
    .flags = flags,
    .config_size = sizeof(struct reporter_config),
    .sections = sections,
};

static enum tm_status find_host_name(struct reporter_config *config, struct tm_arena *memory, struct tm_error *err)
{
    char name[HOST_NAME_MAX + 1] = "";
    if (gethostname(name, sizeof name - 1) != 0 || check_label_value(name, NULL) != TM_OK)
        return tm_fail(err, TM_INVALID, "this host has no usable name: give --host");
    config->host = tm_arena_copy(memory, tm_slice_of(name)).ptr;
    return config->host ? TM_OK : tm_fail_memory(err);
}

static bool has_own_meaning(struct tm_slice name)
{
    bool found = label_names_include(LABELS_OF_THE_MODEL, name);
    for (size_t id = 0; id < METRIC_ID_COUNT; id++)
        found |= label_names_include(metric_rows[id].labels, name);
    return found;
}

/* On every series, a label such as namespace would pass for a pod's, and push the real one aside. */
static enum tm_status keep_apart(struct label *label, struct tm_arena *memory, struct tm_error *err)
{
    if (!has_own_meaning(label->name))
        return TM_OK;
    const char *name = tm_arena_printf(memory, "host_%.*s", TM_SLICE_ARG(label->name));
    if (!name)
        return tm_fail_memory(err);
    tm_log("--label: %.*s is one of Tidemark's own labels, so yours is sent as %s", TM_SLICE_ARG(label->name), name);
    label->name = tm_slice_of(name);
    return TM_OK;
}

static enum tm_status pack_labels(struct reporter_config *config, struct tm_arena *memory, struct tm_error *err)
{
    if (config->labels.count > MAX_EXTRA_LABELS)
        return tm_fail(err, TM_LIMIT, "--label: there may be %d at most", MAX_EXTRA_LABELS);
    struct label labels[1 + MAX_EXTRA_LABELS] = {label_of(LABEL_HOST, tm_slice_of(config->host))};
    for (size_t i = 0; i < config->labels.count; i++) {
        labels[1 + i] = split_label(config->labels.items[i]);
        TM_TRY(keep_apart(&labels[1 + i], memory, err));
    }

    struct tm_buffer packed = {0};
    enum tm_status status = labels_pack(labels, 1 + config->labels.count, &packed, err);
    config->common_labels = tm_arena_copy(memory, tm_buffer_slice(&packed));
    if (status == TM_OK && (packed.failed || !config->common_labels.ptr))
        status = tm_fail_memory(err);
    tm_buffer_free(&packed);
    return status == TM_OK ? TM_OK : tm_wrap(err, status, "--label");
}

enum tm_status config_complete(struct flags *parsed, struct tm_error *err)
{
    struct reporter_config *config = parsed->config;
    if (!config->host)
        TM_TRY(find_host_name(config, &parsed->memory, err));
    return pack_labels(config, &parsed->memory, err);
}
