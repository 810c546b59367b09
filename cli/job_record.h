/* job_record.h: everything that was measured of a job, and the verdict on it. */
#pragma once

#include "analysis/assessment.h"
#include "cli/process_tree.h"

/* A zeroed struct is an empty one. */
struct job_record {
    struct recording recordings[TREE_MEASURES];
    double heap_limit_bytes; /* 0 if it had no JVM */
    double peak_bytes;       /* anonymous and shared memory together */
    bool just_collected;
    unsigned collections; /* full ones at our request, which leave no old garbage */
};

/* `name` is as the collector's findings have it. */
struct job_measure {
    const char *name;
    struct assessment assessment;
};

struct job_verdict {
    struct job_measure measures[TREE_MEASURES]; /* those that apply; the one that decides comes first */
    size_t count;
};

/* Without memory, the sample is lost. */
void job_record_add(struct job_record *record, int64_t time_ms, const struct tree_sample *sample);
/* *out borrows from the record, which is not empty. */
enum tm_status job_record_judge(const struct job_record *record, struct assessment_options options,
                                struct job_verdict *out, struct tm_error *err);
void job_record_free(struct job_record *record);
