/* A host that reported, and has stopped. */
#include "collector/findings/detectors/detectors.h"
#include "collector/findings/retired.h"
#include "collector/fleet/roster.h"

/* A busy host can hold its reporter up for a few seconds. */
#define LEAST_SILENCE_MS TM_SECONDS(5)

static void report(struct pass *pass, const struct roster_host *host, struct tm_slice labels)
{
    struct reader *reader = pass->reader;
    const char *name = reader_label(reader, labels, "host");
    const char *available =
        reader_text(reader, "tidemark_host_memory_available_bytes%s", reader_selector(reader, labels));
    double last_available = table_first_value(read_at(reader, host->last_seen_ms, "%s", available));
    tm_json_put_time(&pass->evidence, "last_seen_time", host->last_seen_ms);
    evidence_whole(pass, "silent_seconds", (double)(pass->now_ms - host->last_seen_ms) / 1000);
    evidence_number(pass, "interval_seconds", host->interval_ms ? (double)host->interval_ms / 1000 : NAN);
    evidence_whole(pass, "last_available_bytes", last_available);
    const char *memory = isnan(last_available) ? ""
                                               : reader_text(reader, " It had %s of memory available then.",
                                                             tm_human_bytes(last_available).text);
    pass_report(
        pass,
        (struct finding){
            .labels = labels,
            .severity = SEVERITY_WARNING,
            .since_ms = host->last_seen_ms,
            .summary = reader_text(reader, "%s has not reported for %s.%s", name,
                                   pass_since(pass, host->last_seen_ms).text, memory),
            .advice =
                "See whether the host is up. If it is, the command below says there what keeps its reporter from the "
                "collector. If it is gone for good, retire it with DELETE /api/v1/hosts/NAME.\ntidemark-reporter "
                "--check",
            .command = "tidemark-reporter --check",
        },
        (struct chart){.query = available});
}

static void judge(struct pass *pass, const struct roster_host *host)
{
    int64_t patience_ms = TM_MAX(TM_MAX(roster_patience_ms(host), pass->after_ms / 6), LEAST_SILENCE_MS);
    if (!host->has_heartbeat || pass->now_ms - host->last_seen_ms < patience_ms)
        return;
    struct tm_slice labels = reader_set_label(pass->reader, TM_SLICE(""), "host", host->name);
    /* One that was well when the collector stopped could not have reported since, and gets its time anew. */
    bool was_well = pass->away_since_ms && pass->away_since_ms - host->last_seen_ms < patience_ms;
    if (was_well && pass->now_ms - pass->started_ms < patience_ms && !pass_find_open(pass, labels))
        return;
    const struct table *keep = pass->reader->newest;
    report(pass, host, labels);
    reader_release(pass->reader, keep);
}

/* This detector runs first, so the others may report on such a host in the same pass. */
static void welcome_back(struct pass *pass, struct roster roster)
{
    struct retired_hosts retired;
    struct tm_error err;
    if (!reader_check(pass->reader, retired_load(pass->db, &pass->reader->arena, &retired, &err), &err))
        return;
    for (size_t i = 0; i < retired.count; i++) {
        const struct roster_host *host = roster_find(roster, retired.items[i].name);
        if (host && host->last_seen_ms > retired.items[i].retired_ms)
            reader_check(pass->reader, retired_remove(pass->db, retired.items[i], &err), &err);
    }
}

void detect_host_silent(struct pass *pass)
{
    /* A host that stopped longer ago than this is old data, unless its finding is open already. */
    int64_t start_ms = pass->now_ms - TM_MAX(TM_DAYS(1), 2 * pass->after_ms);
    struct roster roster = roster_read(pass->reader, TM_SLICE(""), start_ms);
    welcome_back(pass, roster);
    for (size_t i = 0; i < roster.count; i++)
        judge(pass, &roster.hosts[i]);
    for (const struct finding *open = pass->open.items; open < pass->open.items + pass->open.count; open++) {
        struct roster_host gone = {
            .name = labels_get(open->labels, TM_SLICE("host")), .last_seen_ms = open->since_ms, .has_heartbeat = true};
        if (!roster_find(roster, gone.name) && gone.last_seen_ms <= start_ms)
            judge(pass, &gone);
    }
}
