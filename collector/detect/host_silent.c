/* A host that reported, and has stopped. */
#include "collector/detect/pass.h"
#include "collector/fleet/label_index.h"
#include "collector/fleet/roster.h"

/* A busy host can hold its reporter up for a few seconds. */
#define LEAST_SILENCE_MS TM_SECONDS(5)

#define CHECK_COMMAND "tidemark-reporter --check"
#define RETIRE_IT "If it is gone for good, retire it with DELETE /api/v1/hosts/NAME."
#define ADVICE_FOR_A_REPORTER                                                                              \
    "See whether the host is up. If it is, the command below says there what keeps its reporter from the " \
    "collector. " RETIRE_IT "\n" CHECK_COMMAND
#define ADVICE_FOR_AN_EXPORTER \
    "See whether the host is up. If it is, see whether its node exporter runs and is still scraped. " RETIRE_IT

static void report(struct pass *pass, const struct roster_host *host, struct tm_slice labels)
{
    struct reader *reader = pass->reader;
    const struct readings *keep = reader->newest;
    const char *name = reader_label(reader, labels, LABEL_HOST);
    struct question available = {SUBJECT_HOST, QUANTITY_AVAILABLE, .labels = labels, .time_ms = host->last_seen_ms};
    double last_available = readings_first_value(fleet_ask(pass->fleet, available));

    tm_json_put_time(&pass->evidence, "last_seen_time", host->last_seen_ms);
    evidence_whole(pass, "silent_seconds", (double)(pass->now_ms - host->last_seen_ms) / 1000);
    evidence_number(pass, "interval_seconds", host->interval_ms ? (double)host->interval_ms / 1000 : NAN);
    evidence_whole(pass, "last_available_bytes", last_available);
    const char *memory = isnan(last_available) ? ""
                                               : reader_text(reader, " It had %s of memory available then.",
                                                             tm_human_bytes(last_available).text);
    bool has_reporter = host->dialects & DIALECTS_OWN;
    pass_report(pass,
                (struct finding){
                    .labels = labels,
                    .severity = SEVERITY_WARNING,
                    .since_ms = host->last_seen_ms,
                    .summary = reader_text(reader, "%s has not reported for %s.%s", name,
                                           pass_since(pass, host->last_seen_ms).text, memory),
                    .advice = has_reporter ? ADVICE_FOR_A_REPORTER : ADVICE_FOR_AN_EXPORTER,
                    .command = has_reporter ? CHECK_COMMAND : NULL,
                },
                pass_chart(pass, available));
    reader_release(reader, keep);
}

/* With those that its reporter was given. */
static struct tm_slice labels_of(struct pass *pass, const struct roster_host *host)
{
    struct tm_slice name = reader_set_label(pass->reader, TM_SLICE(""), LABEL_HOST, host->name);
    const struct readings *last = fleet_ask(
        pass->fleet, (struct question){SUBJECT_HOST, QUANTITY_TOTAL, .labels = name, .time_ms = host->last_seen_ms});
    return last->count ? reader_copy(pass->reader, last->series[0].labels) : name;
}

static void judge(struct pass *pass, const struct roster_host *host)
{
    int64_t patience_ms = TM_MAX(TM_MAX(roster_patience_ms(host), pass->after_ms / 6), LEAST_SILENCE_MS);
    if (pass->now_ms - host->last_seen_ms < patience_ms)
        return;
    const struct readings *keep = pass->reader->newest;
    struct tm_slice labels = labels_of(pass, host);
    /* One that was well when the collector stopped could not have reported since, and gets its time anew. */
    bool was_well = pass->away_since_ms && pass->away_since_ms - host->last_seen_ms < patience_ms;
    if (!was_well || pass->now_ms - pass->started_ms >= patience_ms || pass_find_open(pass, labels))
        report(pass, host, labels);
    reader_release(pass->reader, keep);
}

static void detect(struct pass *pass)
{
    /* A host that stopped longer ago than this is old data, unless its finding is open already. */
    int64_t start_ms = pass->now_ms - TM_MAX(TM_DAYS(1), 2 * pass->after_ms);
    struct roster roster =
        roster_read(pass->fleet, (struct roster_request){.start_ms = start_ms, .needs_heartbeat = true});
    for (size_t i = 0; i < roster.count; i++)
        judge(pass, &roster.hosts[i]);
    for (const struct finding *open = pass->open.items; open < pass->open.items + pass->open.count; open++) {
        struct roster_host gone = {.name = labels_get(open->labels, TM_SLICE(LABEL_HOST)),
                                   .last_seen_ms = open->since_ms,
                                   .dialects = open->advice && strstr(open->advice, CHECK_COMMAND) ? DIALECTS_OWN : 0};
        if (!roster_find(roster, gone.name) && gone.last_seen_ms <= start_ms)
            report(pass, &gone, open->labels);
    }
}

static const struct evidence_field evidence[] = {
    {"last_seen_time", "Its last report."},
    {"silent_seconds", "How long ago that was."},
    {"interval_seconds", "How often it reported."},
    {"last_available_bytes", "The memory that it had available then."},
    {0},
};

const struct detector host_silent_detector = {
    .name = "host_silent",
    .title = "Silent host",
    .opens_when = "a host has stopped reporting",
    .family = FINDING_HOST_SILENT,
    .cause_labels = "",
    .evidence = evidence,
    .detect = detect,
};
