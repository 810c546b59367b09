#include "collector/findings/detectors/leak_report.h"

/* In multiples of --detect-after: a limit this near is worth a warning whatever the growth may be, or is critical. */
enum { NEAR_FACTOR = 12, CRITICAL_FACTOR = 2, MAPPING_STEPS = 16 };

struct headroom {
    const char *name, *words;
    double bytes; /* infinite when no limit is known */
};

static void consider(struct headroom *least, struct headroom other)
{
    if (other.bytes < least->bytes)
        *least = other;
}

static struct headroom find_headroom(struct reader *reader, const struct leak *leak)
{
    struct tm_slice labels = leak->suspect.labels, host = reader_filter(reader, labels, LABELS_ONLY, "host");
    const char *selector = reader_selector(reader, labels);
    struct headroom least = {.bytes = INFINITY};
    if (host.len)
        consider(&least, (struct headroom){"host", "the host's free memory",
                                           table_first_value(read_now(reader, "tidemark_host_memory_available_bytes%s",
                                                                      reader_selector(reader, host)))});

    double limit = table_first_value(read_now(reader, "min(tidemark_process_address_limit_bytes%s)", selector));
    if (limit > 0 && leak->processes == 1) {
        double size = table_first_value(read_now(reader, "max(tidemark_process_virtual_bytes%s)", selector));
        consider(&least,
                 (struct headroom){"address_space", "its address space", limit - fmax(size, leak->trend.peak_bytes)});
    }
    const struct table *members = read_now(reader, "tidemark_process_info%s", selector);
    struct tm_slice cgroup = members->count ? labels_get(members->series[0].labels, TM_SLICE("cgroup")) : TM_SLICE("");
    if (cgroup.len) {
        selector = reader_selector(reader, reader_set_label(reader, host, "cgroup", cgroup));
        limit = table_first_value(read_now(reader, "tidemark_cgroup_memory_limit_bytes%s", selector));
        double used = table_first_value(read_now(reader, "tidemark_cgroup_memory_working_set_bytes%s", selector));
        consider(&least, (struct headroom){"cgroup", "its cgroup's memory",
                                           limit - (isnan(used) ? leak->trend.peak_bytes : used)});
    }
    least.bytes = fmax(least.bytes, 0);
    return least;
}

/* "" unless one accounts for a good part of the growth. */
static const char *find_mapping(struct pass *pass, const struct leak *leak)
{
    struct reader *reader = pass->reader;
    struct steps steps = {pass->now_ms, (pass->now_ms - leak->trend.onset_ms) / MAPPING_STEPS + 1, MAPPING_STEPS};
    const struct table *mappings =
        read_steps(reader, steps, "tidemark_mapping_private_bytes%s", reader_selector(reader, leak->suspect.key));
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
    struct headroom headroom = find_headroom(reader, leak);
    double seconds = fmax(trend_seconds_to_limit(trend, headroom.bytes), 1);
    const char *mapping = find_mapping(pass, leak);

    evidence_number(pass, "bytes_per_second", trend->bytes_per_second);
    evidence_number(pass, "low_bytes_per_second", trend->bytes_per_second_low);
    evidence_number(pass, "high_bytes_per_second", trend->bytes_per_second_high);
    tm_json_put_time(&pass->evidence, "onset_time", trend->onset_ms);
    evidence_whole(pass, "onset_bytes", trend->onset_bytes);
    evidence_whole(pass, "current_bytes", trend->floor_bytes);
    evidence_text(pass, "limit", headroom.name);
    evidence_whole(pass, "headroom_bytes", headroom.bytes);
    evidence_whole(pass, "seconds_to_limit", seconds);
    evidence_text(pass, "mapping", mapping);
    evidence_text(pass, "reason", trend_shape_reason(trend->shape));

    const char *summary = reader_text(
        reader, "%s%s has grown by %s for %s, from %s to %s%s%s.%s", pass_program_name(pass, leak->suspect.key),
        processes ? reader_text(reader, ", pid %s,", pids) : "", tm_human_byte_rate(trend->bytes_per_second).text,
        pass_since(pass, trend->onset_ms).text, tm_human_bytes(fmax(trend->onset_bytes, 0)).text,
        tm_human_bytes(trend->floor_bytes).text, *mapping ? ", in " : "", mapping,
        isfinite(seconds)
            ? reader_text(reader, " At that rate %s runs out in about %s.", headroom.words, pass_seconds(seconds).text)
            : "");
    pass_report(pass,
                (struct finding){.labels = leak->suspect.key,
                                 .severity = severity_of(pass, leak, seconds),
                                 .since_ms = trend->onset_ms,
                                 .seconds_to_limit = seconds,
                                 .processes = processes ? (int64_t)processes : (int64_t)leak->processes,
                                 .summary = summary,
                                 .advice = advice_for(pass, leak, mapping, seconds)},
                (struct chart){
                    .query = reader_text(reader, "%s%s", leak->metric, reader_selector(reader, leak->suspect.labels)),
                    .limit = trend->floor_bytes + headroom.bytes,
                    .trend = {{trend->onset_ms, trend->onset_bytes}, {trend->end_ms, trend->floor_bytes}}});
}
