#include "reporter/processes/watchlist.h"

#include <math.h>
#include <stdlib.h>

enum {
    MIN_RISES = 3, /* fewer are a step, or a start */
    MAX_PLACES = 24,
};

static const float FADE_PER_PASS = 0.99F;
static const float CLEAR_LEAD = 1.5F;

/* Only a new peak counts as growth, so a sawtooth has little. The root favours many small rises over one large. */
static void follow_growth(struct process *process, uint32_t pass)
{
    float bytes = (float)proc_or_zero(process->anonymous_bytes);
    process->growth = process->growth < 1 ? 0 : process->growth * FADE_PER_PASS;
    if (bytes > process->envelope_bytes && process->first_pass != pass) {
        process->growth += sqrtf(bytes - process->envelope_bytes);
        process->rises += process->rises < MIN_RISES;
    }
    process->envelope_bytes = TM_MAX(bytes, process->envelope_bytes * FADE_PER_PASS);
}

static float score_size(const struct process *process)
{
    return process->envelope_bytes;
}

static float score_growth(const struct process *process)
{
    return process->rises >= MIN_RISES ? process->growth : 0;
}

/* A large request can fail far below the limit, so a busy process counts wherever it stands. */
static float score_limit(const struct process *process)
{
    if (process->address_limit_bytes == PROC_ABSENT)
        return 0;
    float used = (float)process->virtual_bytes / ((float)process->address_limit_bytes + 1);
    return process->busy ? 1 + used : used >= 0.5F ? used : 0;
}

static const struct reason {
    float (*score)(const struct process *process); /* 0 earns no place */
    size_t places;
} reasons[] = {{score_size, 20}, {score_growth, 20}, {score_limit, MAX_PLACES}};

/* The best so far, best first. */
struct ranking {
    struct entry {
        struct process *process;
        float score;
    } entries[MAX_PLACES];
    size_t count;
};

static void rank(struct ranking *ranking, size_t places, struct process *process, float score)
{
    if (ranking->count == places && (!places || score <= ranking->entries[places - 1].score))
        return;
    size_t at = ranking->count < places ? ranking->count++ : places - 1;
    for (; at > 0 && ranking->entries[at - 1].score < score; at--)
        ranking->entries[at] = ranking->entries[at - 1];
    ranking->entries[at] = (struct entry){process, score};
}

static void fill_places(struct process_table *table, size_t reason, size_t places)
{
    uint8_t bit = (uint8_t)(1 << reason);
    struct ranking ranking = {0};
    for (struct process *process = table->items; process < table->items + table->count; process++) {
        /* Each pid is a new series, which a process that lives through one pass only is not worth. */
        if (!process->program || (process->first_pass == table->pass && table->pass > 1))
            continue;
        float score = reasons[reason].score(process);
        bool holds_place = process->watched & bit;
        if (holds_place || score > 0)
            rank(&ranking, places, process, holds_place ? score * CLEAR_LEAD : score);
        process->watched &= (uint8_t)~bit;
    }
    for (size_t i = 0; i < ranking.count; i++)
        ranking.entries[i].process->watched |= bit;
}

void watchlist_update(struct process_table *table, size_t max_processes)
{
    struct process *end = table->items + table->count;
    for (struct process *process = table->items; process < end; process++) {
        if (process->program)
            follow_growth(process, table->pass);
    }

    max_processes = TM_MIN(max_processes, (size_t)WATCHLIST_MAX_PROCESSES);
    for (size_t reason = 0; reason < TM_COUNT(reasons); reason++)
        fill_places(table, reason, reasons[reason].places * max_processes / WATCHLIST_MAX_PROCESSES);

    for (struct process *process = table->items; process < end; process++) {
        if (process->watched && (process->read_now || !process->inspection)) {
            process_inspect(table, process);
        } else if (!process->watched && process->inspection) {
            free(process->inspection);
            process->inspection = NULL;
        }
    }
}
