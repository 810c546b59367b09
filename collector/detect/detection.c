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

static struct finding_list open_of_kind(struct reader *reader, struct finding_list all, enum finding_kind kind)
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

/* What it reports stays in the pass, for the detectors that follow. Returns how many findings that is. */
static size_t run_detector(struct pass *pass, const struct detection *detection)
{
    struct reader *reader = pass->reader;
    size_t before = pass->seen_count;
    reader->status = atomic_load(detection->cancel) ? tm_fail(&reader->error, TM_CANCELLED, "stopped") : TM_OK;
    reader->deadline_ms = tm_monotonic_ms(NULL) + DETECTOR_TIMEOUT_MS;
    pass->open = open_of_kind(reader, detection->open, pass->kind);
    pass->memory = &detection->memory->of_kind[pass->kind];
    if (reader->status == TM_OK && detectors[pass->kind]->detect)
        detectors[pass->kind]->detect(pass);
    reader_release(reader, NULL);

    struct finding_list seen = {0};
    if (pass->seen && reader->status == TM_OK)
        seen = (struct finding_list){pass->seen + before, pass->seen_count - before};
    finding_list_sort_unique(&seen);
    pass->seen_count = before + seen.count;
    return seen.count;
}

enum tm_status detect_all(const struct detection *detection, struct sightings *out, struct tm_error *err)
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
                        .away_since_ms = times.away_since_ms};
    struct tm_buffer evidence = {0};
    *out = (struct sightings){0};
    for (pass.kind = 0; pass.kind < FINDING_KINDS; pass.kind++) {
        tm_buffer_clear(&evidence);
        pass.evidence = (struct tm_json){.out = &evidence};
        out->of_kind[pass.kind].count = run_detector(&pass, detection);
        out->failed[pass.kind] = fleet.reader.status != TM_OK;
        if (status == TM_OK && out->failed[pass.kind])
            status =
                tm_fail(err, fleet.reader.status, "%s: %s", finding_kind_name(pass.kind), fleet.reader.error.message);
    }
    out->items = pass.seen;
    for (size_t kind = 0, first = 0; pass.seen && kind < FINDING_KINDS; first += out->of_kind[kind++].count)
        out->of_kind[kind].items = pass.seen + first;
    out->arena = fleet.reader.arena;
    fleet.reader.arena = (struct tm_arena){0};
    fleet_close(&fleet, NULL);
    tm_buffer_free(&evidence);
    return status;
}
