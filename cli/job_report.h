/* job_report.h: what `run` says and saves when a job has ended. */
#pragma once

#include "cli/job.h"
#include "cli/job_record.h"
#include "cli/site_finder.h"

#include <stdio.h>

struct job_report {
    const struct job *job;
    const struct job_record *record;
    struct job_verdict verdict;       /* has no measures if the job ended before it was read */
    const struct site_finder *finder; /* NULL unless memory leaked */
    double max_peak_bytes;            /* 0 if none was set */
    bool outlived_process;            /* the command ran on after the process of --pid had ended */
};

bool job_report_is_over_peak(const struct job_report *report);

enum tm_status job_report_print(const struct job_report *report, FILE *out, struct tm_error *err);
enum tm_status job_report_print_json(const struct job_report *report, FILE *out, struct tm_error *err);
enum tm_status job_report_save_chart(const struct job_report *report, const char *path, struct tm_error *err);
/* The anonymous memory, as CSV. */
enum tm_status job_report_save_samples(const struct job_report *report, FILE *out, const char *path,
                                       struct tm_error *err);
