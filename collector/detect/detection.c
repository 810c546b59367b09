#include "collector/detect/detection.h"

#include <stdlib.h>

#define DETECTOR_TIMEOUT_MS TM_MINUTES(5)

void detect_memory_free(struct detect_memory *memory)
{
    for (enum finding_kind kind = 0; kind < FINDING_KINDS; kind++)
        if (memory->of_kind[kind])
            detectors[kind]->forget(memory->of_kind[kind]);
    *memory = (struct detect_memory){0};
}

void sightings_free(struct sightings *sightings)
{
    free(sightings->items);
    tm_arena_free(&sightings->arena);
    *sightings = (struct sightings){0};
}

static struct finding_list copy_of_kind(struct reader *reader, struct finding_list all, enum finding_kind kind)
{
    size_t count = 0;
    for (size_t i = 0; i < all.count; i++)
        count += all.items[i].kind == kind;
    struct finding_list open = {reader_alloc(reader, count, sizeof *open.items), 0};
    for (size_t i = 0; open.items && i < all.count; i++)
        if (all.items[i].kind == kind)
            open.items[open.count++] = all.items[i];
    finding_list_sort_unique(&open);
    return open;
}

/* Whether all that runs under these labels now also says which unit or container it is in. */
static bool has_gained_a_place(struct pass *pass, struct tm_slice labels)
{
    const struct readings *now = fleet_now(pass->fleet, SUBJECT_PROGRAM, QUANTITY_ANONYMOUS, labels);
    if (now->count == 0)
        now = fleet_now(pass->fleet, SUBJECT_PROCESS, QUANTITY_ANONYMOUS, labels);
    size_t placed = 0;
    for (size_t i = 0; i < now->count; i++)
        placed += reader_filter(pass->reader, now->series[i].labels, LABELS_ONLY, LABELS_OF_A_PLACE).len > 0;
    return placed && placed == now->count;
}

/* An upgraded reporter starts new series for a program. Its findings stay until those are long enough to judge, or
 * until one of them is reported and takes the old finding's place. */
static void bridge_upgrades(struct pass *pass)
{
    for (const struct finding *open = pass->open.items; open < pass->open.items + pass->open.count; open++) {
        const struct readings *keep = pass->reader->newest;
        if (labels_get(open->labels, TM_SLICE(LABEL_PROGRAM)).len &&
            open->updated_ms > pass->now_ms - 2 * pass->after_ms &&
            !reader_filter(pass->reader, open->labels, LABELS_ONLY, LABELS_OF_A_PLACE).len &&
            !pass_has_seen_within(pass, pass->kind, open->labels) && has_gained_a_place(pass, open->labels))
            pass_keep(pass, open);
        reader_release(pass->reader, keep);
    }
}

/* The finding that says that the series behind these labels are mixed, or NULL. */
static const struct finding *find_duplicate(struct finding_list duplicates, const struct buckets *by_host,
                                            struct tm_slice labels)
{
    struct bucket of_host = buckets_get(by_host, labels_get(labels, TM_SLICE(LABEL_HOST)));
    for (size_t i = 0; i < of_host.count; i++)
        if (labels_include(labels, duplicates.items[of_host.positions[i]].labels))
            return &duplicates.items[of_host.positions[i]];
    return NULL;
}

/* Drops what was seen in mixed series, from position `first` on. What was known there before stays as it was. */
static void drop_mixed(struct pass *pass, size_t first, struct finding_list duplicates)
{
    struct buckets by_host = {0};
    for (size_t i = 0; i < duplicates.count; i++)
        reader_check_memory(pass->reader,
                            buckets_add(&by_host, labels_get(duplicates.items[i].labels, TM_SLICE(LABEL_HOST)), i));
    size_t kept = first;
    for (size_t i = first; i < pass->seen_count; i++)
        if (!find_duplicate(duplicates, &by_host, pass->seen[i].labels))
            pass->seen[kept++] = pass->seen[i];
    pass->seen_count = kept;
    for (const struct finding *open = pass->open.items; open < pass->open.items + pass->open.count; open++) {
        const struct finding *mixed = find_duplicate(duplicates, &by_host, open->labels);
        if (mixed && open->opened_ms < mixed->since_ms && pass->kind != FINDING_OOM_KILL)
            pass_keep(pass, open);
    }
    buckets_free(&by_host);
}

/* A function that stands in for one kind's detector, while the others rest. Zeroed, all of them run. */
struct stand_in {
    enum finding_kind kind;
    void (*look)(struct pass *pass, void *context);
    void *context;
};

/* What it reports stays in the pass, for the detectors that follow. Returns how many findings that is. */
static size_t run_detector(struct pass *pass, const struct detection *detection, struct stand_in stand_in)
{
    struct reader *reader = pass->reader;
    size_t before = pass->seen_count;
    reader->status = atomic_load(detection->cancel) ? tm_fail(&reader->error, TM_CANCELLED, "stopped") : TM_OK;
    reader->deadline_ms = tm_monotonic_ms(NULL) + DETECTOR_TIMEOUT_MS;
    pass->open = copy_of_kind(reader, detection->open, pass->kind);
    pass->memory = stand_in.look ? NULL : &detection->memory->of_kind[pass->kind];
    if (reader->status == TM_OK && stand_in.look)
        stand_in.look(pass, stand_in.context);
    else if (reader->status == TM_OK)
        detectors[pass->kind]->detect(pass);
    reader_release(reader, NULL);
    bridge_upgrades(pass);
    if (pass->kind > FINDING_DUPLICATE_HOST) {
        drop_mixed(pass, before, copy_of_kind(reader, detection->open, FINDING_DUPLICATE_HOST));
        drop_mixed(pass, before,
                   copy_of_kind(reader, (struct finding_list){pass->seen, before}, FINDING_DUPLICATE_HOST));
    }

    struct finding_list seen = {0};
    if (pass->seen && reader->status == TM_OK)
        seen = (struct finding_list){pass->seen + before, pass->seen_count - before};
    finding_list_sort_unique(&seen);
    pass->seen_count = before + seen.count;
    pass_refile(pass, before);
    return seen.count;
}

static enum tm_status run_detectors(const struct detection *detection, struct stand_in stand_in, struct sightings *out,
                                    struct tm_error *err)
{
    enum tm_status status = TM_OK;
    struct pass_times times = detection->times;
    struct fleet fleet = {
        .reader = {.history = detection->history, .now_ms = times.now_ms, .cancel = detection->cancel}};
    struct pass pass = {.fleet = &fleet,
                        .reader = &fleet.reader,
                        .rules = detection->rules,
                        .now_ms = times.now_ms,
                        .after_ms = times.after_ms,
                        .previous_ms = times.previous_ms,
                        .started_ms = times.started_ms,
                        .away_since_ms = times.away_since_ms,
                        .is_backtest = times.is_backtest};
    struct tm_buffer evidence = {0};
    *out = (struct sightings){0};
    for (pass.kind = 0; pass.kind < FINDING_KINDS; pass.kind++) {
        out->is_unjudged[pass.kind] = stand_in.look ? pass.kind != stand_in.kind : !detectors[pass.kind]->detect;
        if (out->is_unjudged[pass.kind])
            continue;
        tm_buffer_clear(&evidence);
        pass.evidence = (struct tm_json){.out = &evidence};
        out->of_kind[pass.kind].count = run_detector(&pass, detection, stand_in);
        out->is_unjudged[pass.kind] = fleet.reader.status != TM_OK;
        if (status == TM_OK && out->is_unjudged[pass.kind])
            status =
                tm_fail(err, fleet.reader.status, "%s: %s", finding_kind_name(pass.kind), fleet.reader.error.message);
    }
    for (enum finding_kind kind = 0; kind < FINDING_KINDS; kind++)
        buckets_free(&pass.seen_by_value[kind]);
    out->items = pass.seen;
    for (size_t kind = 0, first = 0; pass.seen && kind < FINDING_KINDS; first += out->of_kind[kind++].count)
        out->of_kind[kind].items = pass.seen + first;
    out->arena = fleet.reader.arena;
    fleet.reader.arena = (struct tm_arena){0};
    fleet_close(&fleet, NULL);
    tm_buffer_free(&evidence);
    return status;
}

enum tm_status detect_all(const struct detection *detection, struct sightings *out, struct tm_error *err)
{
    return run_detectors(detection, (struct stand_in){0}, out, err);
}

enum tm_status detect_with(const struct detection *detection, enum finding_kind kind,
                           void (*look)(struct pass *pass, void *context), void *context, struct sightings *out,
                           struct tm_error *err)
{
    return run_detectors(detection, (struct stand_in){kind, look, context}, out, err);
}
