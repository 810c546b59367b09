#include "reporter/processes/watchlist.h"

#include <math.h>
#include <stdlib.h>

#include "reporter/processes/heaps.h"
#include "reporter/processes/holdings.h"
#include "reporter/processes/inspection.h"

enum {
    MIN_RISES = 3, /* fewer are a step, or a start */
    MAX_PLACES = 24,
    /* Holdings are counted in descriptors. One of those, a thread or a zombie weighs as much as this shared memory. */
    HOLDING_BYTES = 256 << 10,
};

static const float FADE_PER_PASS = 0.99F;
static const float CLEAR_LEAD = 1.5F;

static float holdings_bytes(const struct process *process)
{
    uint64_t count = proc_or_zero(count_unpack(process->descriptors)) + process->threads + process->zombies;
    return (float)count * HOLDING_BYTES + (float)proc_or_zero(process_shared_bytes(process));
}

/* Only a new peak counts as growth, so a sawtooth has little. The root favours many small rises over one large. */
static void follow_growth(struct peak_growth *growth, uint8_t *rises, float bytes, bool is_new)
{
    growth->score = growth->score < 1 ? 0 : growth->score * FADE_PER_PASS;
    if (bytes > growth->envelope && !is_new) {
        growth->score += sqrtf(bytes - growth->envelope);
        *rises += *rises < MIN_RISES;
    }
    growth->envelope = TM_MAX(bytes, growth->envelope * FADE_PER_PASS);
}

enum reason { LARGE, GROWING, NEAR_LIMIT, HOLDS_MUCH, HOLDS_MORE, HAS_HEAP, REASON_COUNT };

static const size_t places_for[REASON_COUNT] = {
    [LARGE] = 20, [GROWING] = 20, [NEAR_LIMIT] = MAX_PLACES, [HOLDS_MUCH] = 8, [HOLDS_MORE] = 12, [HAS_HEAP] = 16};

/* A large request can fail far below the limit on address space, so a busy process counts wherever it stands. */
static float score_limits(const struct process *process)
{
    float used = 0;
    if (process->descriptor_limit != COUNT_ABSENT && process->descriptors != COUNT_ABSENT)
        used = (float)process->descriptors / ((float)process->descriptor_limit + 1);
    if (process->address_limit_bytes != PROC_ABSENT) {
        used = fmaxf(used, (float)process->virtual_bytes / ((float)process->address_limit_bytes + 1));
        if (process->busy)
            return 1 + used;
    }
    return used >= 0.5F ? used : 0;
}

static float score_heap(const struct process *process)
{
    if (!process->heap || process->heap->limit_bytes == PROC_ABSENT)
        return 0;
    uint64_t bytes = heaps_used_bytes(process);
    return ((float)(bytes != PROC_ABSENT ? bytes : process->anonymous_bytes) + 1) /
           ((float)process->heap->limit_bytes + 1);
}

/* 0 earns no place. */
static void score(const struct process *process, float scores[REASON_COUNT])
{
    float holdings = process->holdings_growth.envelope;
    scores[LARGE] = process->memory_growth.envelope;
    scores[GROWING] = process->memory_rises >= MIN_RISES ? process->memory_growth.score : 0;
    scores[NEAR_LIMIT] = score_limits(process);
    scores[HOLDS_MUCH] = holdings >= (float)HOLDINGS_MANY_DESCRIPTORS * HOLDING_BYTES ? holdings : 0;
    scores[HOLDS_MORE] = process->holdings_rises >= MIN_RISES ? process->holdings_growth.score : 0;
    scores[HAS_HEAP] = score_heap(process);
}

/* The best so far, best first. */
struct best_processes {
    struct ranked_process {
        struct process *process;
        float score;
    } entries[MAX_PLACES];
    size_t count;
    size_t places;
};

static void rank(struct best_processes *ranking, struct process *process, float score)
{
    size_t places = ranking->places;
    if (ranking->count == places && (!places || score <= ranking->entries[places - 1].score))
        return;
    size_t at = ranking->count < places ? ranking->count++ : places - 1;
    for (; at > 0 && ranking->entries[at - 1].score < score; at--)
        ranking->entries[at] = ranking->entries[at - 1];
    ranking->entries[at] = (struct ranked_process){process, score};
}

static void consider(struct best_processes rankings[REASON_COUNT], struct process *process, uint32_t pass)
{
    bool is_new = process->first_pass == pass;
    follow_growth(&process->memory_growth, &process->memory_rises, (float)proc_or_zero(process->anonymous_bytes),
                  is_new);
    follow_growth(&process->holdings_growth, &process->holdings_rises, holdings_bytes(process), is_new);
    /* Each pid is a new series, which a process that lives through one pass only is not worth. */
    if (is_new && pass > 1)
        return;

    float scores[REASON_COUNT];
    score(process, scores);
    for (size_t reason = 0; reason < REASON_COUNT; reason++) {
        bool holds_place = process->watched >> reason & 1;
        if (holds_place || scores[reason] > 0)
            rank(&rankings[reason], process, holds_place ? scores[reason] * CLEAR_LEAD : scores[reason]);
    }
    process->watched = 0;
}

void watchlist_update(struct process_table *table, size_t max_processes)
{
    struct best_processes rankings[REASON_COUNT] = {0};
    size_t share = TM_MIN(max_processes, (size_t)WATCHLIST_MAX_PROCESSES);
    size_t left = share;
    for (size_t reason = 0; reason < REASON_COUNT; reason++) {
        size_t places = TM_MAX(places_for[reason] * share / WATCHLIST_MAX_PROCESSES, (size_t)1);
        rankings[reason].places = TM_MIN(places, left);
        left -= rankings[reason].places;
    }

    struct process *end = table->items + table->count;
    for (struct process *process = table->items; process < end; process++) {
        if (process->program)
            consider(rankings, process, table->pass);
    }
    for (size_t reason = 0; reason < REASON_COUNT; reason++) {
        for (size_t i = 0; i < rankings[reason].count; i++)
            rankings[reason].entries[i].process->watched |= (uint8_t)(1 << reason);
    }

    for (struct process *process = table->items; process < end; process++) {
        if (process->watched && (process->read_now || !process->inspection)) {
            inspection_renew(table, process);
        } else if (!process->watched && process->inspection) {
            free(process->inspection);
            process->inspection = NULL;
        }
    }
}
