/* detection.h: one pass of every detector: the fleet in, sightings out. It writes nothing, and is told the time, so it
 * can as well be run on the past. Threads: one pass at a time for each memory. */
#pragma once

#include "collector/detect/pass.h"

/* What detectors carry from one pass to the next to save work. All of it can be rebuilt from history. Start it zeroed.
 */
struct detect_memory {
    void *of_kind[FINDING_KINDS];
};

void detect_memory_free(struct detect_memory *memory);

struct detection {
    struct history *history;
    const atomic_bool *cancel;
    const struct detect_rules *rules;
    struct detect_memory *memory;
    struct pass_times times;
    struct finding_list open; /* of every kind, in any order */
};

struct sightings {
    struct finding_list of_kind[FINDING_KINDS]; /* each by id; those that stay as they were borrow from `open` */
    bool is_unjudged[FINDING_KINDS];            /* that detector failed or did not run, and its findings should stay */

    struct finding *items;
    struct tm_arena arena;
};

/* When a detector fails the others go on, and the first failure is returned. The caller frees *out in any case. */
enum tm_status detect_all(const struct detection *detection, struct sightings *out, struct tm_error *err);
/* The same for one kind that has no function of its own. It needs no history and no memory. */
enum tm_status detect_with(const struct detection *detection, enum finding_kind kind,
                           void (*look)(struct pass *pass, void *context), void *context, struct sightings *out,
                           struct tm_error *err);
void sightings_free(struct sightings *sightings);
