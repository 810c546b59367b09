#include "collector/trouble.h"

#include "collector/detect/pass.h"
#include "collector/findings/findings.h"
#include "collector/forward/forward.h"
#include "model/labels.h"

enum { DISK_WARNING_DAYS = 3, LEAST_FAILED_PASSES = 3, LONGEST_PASS_MINUTES = 10 };

struct inspection {
    const struct api *api;
    const char *db_path;
    struct store_health store;
    struct detection_status detection;
    int64_t patience_ms; /* for what may mend itself */
};

static void report(struct pass *pass, const struct inspection *inspection, const char *trouble, struct finding finding)
{
    finding.labels =
        reader_set_label(pass->reader, finding.labels, LABEL_COLLECTOR, tm_slice_of(inspection->api->name));
    finding.labels = reader_set_label(pass->reader, finding.labels, LABEL_TROUBLE, tm_slice_of(trouble));
    /* The lifecycle keeps the earliest. */
    finding.since_ms = finding.since_ms ? finding.since_ms : pass->now_ms;
    pass_report(pass, finding, (struct chart){0});
}

static void look_at_disk(struct pass *pass, const struct inspection *inspection)
{
    const struct store_health *store = &inspection->store;
    if (!store->is_refusing && !(store->full_in_ms > 0 && store->full_in_ms < TM_DAYS(DISK_WARNING_DAYS)))
        return;
    struct finding finding = {
        .severity = SEVERITY_CRITICAL,
        .advice = reader_text(pass->reader,
                              "Make room on the disk that holds %s, or restart the collector with a smaller "
                              "--max-db-size or --retention and --trim-now. Reporters keep what is refused in their "
                              "spools, and send it later.",
                              inspection->db_path)};
    evidence_whole(pass, "free_bytes", (double)store->disk_free_bytes);
    if (store->is_refusing) {
        finding.summary = reader_text(pass->reader, "The collector %s cannot store samples, and refuses them: %s.",
                                      inspection->api->name, store->refusal.message);
    } else {
        finding.severity = SEVERITY_WARNING;
        finding.seconds_to_limit = (double)store->full_in_ms / 1000;
        evidence_whole(pass, "seconds_to_limit", finding.seconds_to_limit);
        finding.summary = reader_text(pass->reader, "The disk of the collector %s is filling up, and has %s left.",
                                      inspection->api->name, tm_human_bytes((double)store->disk_free_bytes).text);
        finding.outlook = reader_text(pass->reader, "At that rate it is full in about %s.",
                                      pass_deadline(finding.seconds_to_limit).text);
    }
    report(pass, inspection, "disk", finding);
}

static void look_at_trimming(struct pass *pass, const struct inspection *inspection)
{
    const struct store_health *store = &inspection->store;
    if (store->trim_in_ms <= 0 || store->trim_bytes <= 0)
        return;
    evidence_whole(pass, "trimmed_bytes", (double)store->trim_bytes);
    report(pass, inspection, "trim",
           (struct finding){
               .severity = SEVERITY_WARNING,
               .summary = reader_text(pass->reader,
                                      "The collector %s was given a smaller --retention or --max-db-size, which lets "
                                      "%s of history go.",
                                      inspection->api->name, tm_human_bytes((double)store->trim_bytes).text),
               .outlook = reader_text(pass->reader, "That will be deleted in %s.",
                                      pass_deadline((double)store->trim_in_ms / 1000).text),
               .advice = "If that is a mistake, restart it with the old value, and nothing is lost. If it is meant, "
                         "wait, or restart it with --trim-now."});
}

static void look_at_damage(struct pass *pass, const struct inspection *inspection)
{
    int64_t places = inspection->store.damaged_places;
    if (places <= 0)
        return;
    evidence_whole(pass, "damaged_places", (double)places);
    report(pass, inspection, "damage",
           (struct finding){
               .severity = SEVERITY_CRITICAL,
               .summary = reader_text(
                   pass->reader, "The database of the collector %s is damaged in %lld %s, so answers lack samples.",
                   inspection->api->name, (long long)places, places == 1 ? "place" : "places"),
               .advice = reader_text(pass->reader,
                                     "Check the disk, and run tidemark check on %s to see what is lost. Then restore "
                                     "a backup, or keep what is sound with tidemark backup --salvage.",
                                     inspection->db_path)});
}

static void look_at_forwarding(struct pass *pass, const struct inspection *inspection, struct forward_health health)
{
    bool fails = health.failing_for_ms > 0 && health.failing_for_ms >= inspection->patience_ms;
    bool overflows = health.overflowed_ago_ms <= TM_MAX(health.failing_for_ms, inspection->patience_ms);
    if (!fails && !overflows)
        return;
    struct reader *reader = pass->reader;
    const char *name = inspection->api->name;
    const char *duration = reader_text(reader, "%s", pass_seconds((double)health.failing_for_ms / 1000).text);
    struct finding finding = {.labels =
                                  reader_set_label(reader, TM_SLICE(""), LABEL_DESTINATION, tm_slice_of(health.target)),
                              .severity = SEVERITY_CRITICAL,
                              .since_ms = pass->now_ms - health.failing_for_ms};
    if (health.failing_for_ms == 0) {
        finding.summary = reader_text(reader,
                                      "The collector %s has fallen behind in forwarding to %s. Its buffer has "
                                      "overflowed, so samples will not get there.",
                                      name, health.target);
        finding.advice = "See whether the receiver, or the way to it, is too slow. A larger --forward-buffer bridges a "
                         "longer burst.";
    } else if (health.is_refusing) {
        finding.summary =
            reader_text(reader, "%s has refused samples of the collector %s for %s: %s. They are not sent again.",
                        health.target, name, duration, health.cause.message);
        finding.advice =
            "Raise the receiver's limit, or remove the cause that it names. The collector still has the samples.";
    } else {
        finding.severity = overflows ? SEVERITY_CRITICAL : SEVERITY_WARNING;
        finding.summary = reader_text(reader, "The collector %s has forwarded nothing to %s for %s: %s. %s", name,
                                      health.target, duration, health.cause.message,
                                      overflows ? "Its buffer has overflowed, so samples will not get there."
                                                : "The samples wait in its buffer.");
        finding.advice = "See whether the receiver is up, and whether --forward and its token are right. A larger "
                         "--forward-buffer bridges a longer outage.";
    }
    evidence_whole(pass, "failing_seconds", (double)health.failing_for_ms / 1000);
    evidence_whole(pass, "waiting_bytes", (double)health.waiting_bytes);
    evidence_text(pass, "error", health.cause.message);
    report(pass, inspection, "forwarding", finding);
}

static void look_at_detection(struct pass *pass, const struct inspection *inspection)
{
    const struct detection_status *status = &inspection->detection;
    bool hangs = status->running_for_ms >= TM_MAX(inspection->patience_ms, TM_MINUTES(LONGEST_PASS_MINUTES));
    /* On a full disk a pass fails to save, but still finds and tells. */
    bool fails = status->failed_passes >= LEAST_FAILED_PASSES && status->failing_for_ms >= inspection->patience_ms &&
                 !inspection->store.is_refusing;
    if (!hangs && !fails)
        return;
    int64_t for_ms = fails ? status->failing_for_ms : status->running_for_ms;
    const char *duration = reader_text(pass->reader, "%s", pass_seconds((double)for_ms / 1000).text);
    evidence_whole(pass, "failing_seconds", (double)for_ms / 1000);
    evidence_text(pass, "error", status->failure.message);
    report(pass, inspection, "detection",
           (struct finding){
               .severity = SEVERITY_WARNING,
               .since_ms = pass->now_ms - for_ms,
               .summary = fails ? reader_text(pass->reader, "Detection on the collector %s has failed for %s: %s.",
                                              inspection->api->name, duration, status->failure.message)
                                : reader_text(pass->reader, "A detection pass on the collector %s has run for %s.",
                                              inspection->api->name, duration),
               .advice = "Until that is mended, new trouble may go untold and old findings stay open. With --engine, "
                         "see whether the engine is up and within its limits. The collector's log may say more."});
}

static void look(struct pass *pass, void *context)
{
    const struct inspection *inspection = context;
    look_at_disk(pass, inspection);
    look_at_trimming(pass, inspection);
    look_at_damage(pass, inspection);
    for (size_t i = 0; i < forward_count(inspection->api->forward); i++)
        look_at_forwarding(pass, inspection, forward_health(inspection->api->forward, i));
    look_at_detection(pass, inspection);
}

enum tm_status trouble_look(const struct api *api, const char *db_path, struct store_health store, struct tm_error *err)
{
    struct inspection inspection = {api, db_path, store, findings_status(api->findings), 0};
    inspection.patience_ms = inspection.detection.after_ms / 3;
    return findings_detect_trouble(api->findings, look, &inspection, err);
}
