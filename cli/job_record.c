#include "cli/job_record.h"

#include <math.h>
#include <stdio.h>

#define MIB 0x1p20

static const struct {
    const char *name, *description, *counted;
    double least_growth; /* that is no part of running as usual */
} measures[TREE_MEASURES] = {
    [TREE_ANONYMOUS] = {"anonymous", "anonymous memory of the job and its children", NULL, 0},
    /* A JVM goes on compiling code and loading classes for minutes. */
    [TREE_NATIVE] = {"anonymous", "anonymous memory outside the JVM's heap", NULL, 32 * MIB},
    [TREE_HEAP] = {"heap", "the JVM's heap after each collection", NULL, 4 * MIB},
    [TREE_SHARED] = {"shared", "shared memory that the job has mapped", NULL, 0},
    [TREE_DESCRIPTORS] = {"descriptors", "open descriptors", "descriptors", 32},
    [TREE_THREADS] = {"threads", "threads", "threads", 32},
};

/* Between collections the JVM repeats its last figure, which would look like a pause in the growth. */
static bool shows_collection(const struct job_record *record, const struct tree_sample *sample)
{
    const struct recording *heap = &record->recordings[TREE_HEAP];
    return sample->heap_limit_bytes > 0 &&
           (heap->count == 0 || record->just_collected || heap->bytes[heap->count - 1] != sample->values[TREE_HEAP]);
}

void job_record_add(struct job_record *record, int64_t time_ms, const struct tree_sample *sample)
{
    for (size_t i = 0; i < TREE_MEASURES; i++) {
        struct recording *recording = &record->recordings[i];
        if (recording->count == 0) {
            recording->source = (struct recording_source){.format = "job",
                                                          .axis = AXIS_UNIX_MS,
                                                          .counted = measures[i].counted,
                                                          .is_one_run = true,
                                                          .ran_to_exit = true};
            (void)snprintf(recording->source.measure, sizeof recording->source.measure, "%s", measures[i].description);
        }
        if (i != TREE_HEAP || shows_collection(record, sample))
            (void)recording_add(recording, time_ms, sample->values[i], NULL);
    }
    record->just_collected = false;
    record->heap_limit_bytes = fmax(record->heap_limit_bytes, sample->heap_limit_bytes);
    record->peak_bytes = fmax(record->peak_bytes, sample->values[TREE_ANONYMOUS] + sample->values[TREE_SHARED]);
}

static int concern_of(const struct job_measure *measure)
{
    enum trend_verdict verdict = measure->assessment.trend.verdict;
    return verdict == TREND_LEAK ? 2 : verdict == TREND_INCONCLUSIVE;
}

/* Of two kinds of memory that both leak, the faster is the worse. Else the order of the table holds. */
static bool is_worse(const struct job_measure *a, const struct job_measure *b)
{
    if (concern_of(a) != concern_of(b))
        return concern_of(a) > concern_of(b);
    return a->assessment.trend.verdict == TREND_LEAK && !a->assessment.recording->source.counted &&
           a->assessment.rate > b->assessment.rate;
}

enum tm_status job_record_judge(const struct job_record *record, struct assessment_options options,
                                struct job_verdict *out, struct tm_error *err)
{
    out->count = 0;
    for (size_t i = 0; i < TREE_MEASURES; i++) {
        const struct recording *recording = &record->recordings[i];
        if (recording->count == 0 || i == (record->heap_limit_bytes > 0 ? TREE_ANONYMOUS : TREE_NATIVE))
            continue;
        struct job_measure measure = {.name = measures[i].name};
        struct assessment_options own = options;
        own.min_growth = fmax(measures[i].least_growth, measures[i].counted ? 0 : options.min_growth);
        own.limit_bytes = i == TREE_HEAP ? record->heap_limit_bytes : 0;
        TM_TRY(assessment_make(recording, own, &measure.assessment, err));
        if (i == TREE_SHARED && measure.assessment.peak_bytes == 0)
            continue;

        size_t place = out->count++;
        for (; place > 0 && is_worse(&measure, &out->measures[place - 1]); place--)
            out->measures[place] = out->measures[place - 1];
        out->measures[place] = measure;
    }
    return TM_OK;
}

void job_record_free(struct job_record *record)
{
    for (size_t i = 0; i < TREE_MEASURES; i++)
        recording_free(&record->recordings[i]);
}
