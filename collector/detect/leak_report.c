#include "collector/detect/leak_report.h"
#include "collector/fleet/room.h"

/* In multiples of --detect-after: a limit this near is worth a warning whatever the growth may be, or is critical. */
enum { NEAR_FACTOR = 12, CRITICAL_FACTOR = 2, MAPPING_STEPS = 16 };

/* "" unless one accounts for a good part of the growth. */
static const char *find_mapping(struct pass *pass, const struct leak *leak)
{
    struct reader *reader = pass->reader;
    const struct readings *mappings =
        fleet_ask(pass->fleet, (struct question){SUBJECT_MAPPING, QUANTITY_PRIVATE, .labels = leak->suspect.key,
                                                 .step_ms = (pass->now_ms - leak->trend.onset_ms) / MAPPING_STEPS + 1,
                                                 .steps = MAPPING_STEPS});
    const char *name = "";
    double most = (leak->trend.floor_bytes - leak->trend.onset_bytes) / leak->processes / 100;
    for (const struct history_series *mapping = mappings->series; mapping < mappings->series + mappings->count;
         mapping++) {
        double growth = points_last(mapping->points) - points_first(mapping->points);
        if (growth > most) {
            most = growth;
            name = reader_label(reader, mapping->labels, "mapping");
        }
    }
    return name;
}

static enum severity severity_of(const struct pass *pass, const struct leak *leak, double seconds_to_limit)
{
    double in_afters = seconds_to_limit * 1000 / (double)pass->after_ms;
    if (in_afters < CRITICAL_FACTOR)
        return SEVERITY_CRITICAL;
    return leak->is_proven || in_afters < NEAR_FACTOR ? SEVERITY_WARNING : SEVERITY_INFO;
}

static const char *advice_for(struct pass *pass, const struct leak *leak, const char *mapping, double seconds)
{
    struct reader *reader = pass->reader;
    const char *first = !leak->is_proven
                            ? "This may still be warm-up, or a cache filling. If it goes on, plan a restart"
                            : "Plan a restart";
    const char *where =
        strcmp(mapping, "[heap]") == 0 ? " The growth is in malloc's heap."
        : strcmp(mapping, "[anon]") == 0
            ? " The growth is in anonymous mappings: a runtime's own heap, large blocks, or threads' arenas."
        : *mapping ? reader_text(reader, " Begin with %s, where the growth is.", mapping)
                   : "";
    return reader_text(
        reader,
        "%s%s.%s To find the call sites, run it under valgrind --tool=massif --time-unit=ms and give the "
        "file to tidemark analyze, or use the runtime's own heap profiler.",
        first, isfinite(seconds) ? reader_text(reader, " within %s", pass_seconds(seconds).text) : "", where);
}

void leak_report(struct pass *pass, const void *worst, size_t processes, const char *pids)
{
    const struct leak *leak = worst;
    const struct trend *trend = &leak->trend;
    struct reader *reader = pass->reader;
    struct room room = room_for(pass->fleet, leak->subject, leak->suspect.labels, QUANTITY_ANONYMOUS);
    double seconds = fmax(trend_seconds_to_limit(trend, room.left), 1);
    const char *mapping = find_mapping(pass, leak);

    evidence_number(pass, "bytes_per_second", trend->bytes_per_second);
    evidence_number(pass, "low_bytes_per_second", trend->bytes_per_second_low);
    evidence_number(pass, "high_bytes_per_second", trend->bytes_per_second_high);
    tm_json_put_time(&pass->evidence, "onset_time", trend->onset_ms);
    evidence_whole(pass, "onset_bytes", trend->onset_bytes);
    evidence_whole(pass, "current_bytes", trend->floor_bytes);
    evidence_text(pass, "limit", room.limit ? room.limit->name : "");
    evidence_whole(pass, "headroom_bytes", room.left);
    evidence_whole(pass, "seconds_to_limit", seconds);
    evidence_text(pass, "mapping", mapping);
    evidence_text(pass, "reason", trend_shape_reason(trend->shape));

    const char *summary = reader_text(
        reader, "%s%s has grown by %s for %s, from %s to %s%s%s.%s", naming_subject(pass->reader, leak->suspect.key),
        processes ? reader_text(reader, ", pid %s,", pids) : "", tm_human_byte_rate(trend->bytes_per_second).text,
        pass_since(pass, trend->onset_ms).text, tm_human_bytes(fmax(trend->onset_bytes, 0)).text,
        tm_human_bytes(trend->floor_bytes).text, *mapping ? ", in " : "", mapping,
        isfinite(seconds) ? reader_text(reader, " At that rate %s runs out in about %s.",
                                        room.limit ? room.limit->what : "", pass_seconds(seconds).text)
                          : "");
    pass_report(pass,
                (struct finding){.labels = leak->suspect.key,
                                 .severity = severity_of(pass, leak, seconds),
                                 .since_ms = trend->onset_ms,
                                 .seconds_to_limit = seconds,
                                 .limit = room.limit,
                                 .limit_labels = room.labels,
                                 .processes = processes ? (int64_t)processes : (int64_t)leak->processes,
                                 .summary = summary,
                                 .advice = advice_for(pass, leak, mapping, seconds)},
                (struct chart){.query = fleet_expression(
                                   pass->fleet, (struct question){leak->subject, QUANTITY_ANONYMOUS,
                                                                  .or_stand_in = true, .labels = leak->suspect.labels}),
                               .limit = trend->floor_bytes + room.left,
                               .trend = {{trend->onset_ms, trend->onset_bytes}, {trend->end_ms, trend->floor_bytes}}});
}
