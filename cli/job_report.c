#include "cli/job_report.h"

#include "cli/assessment_chart.h"
#include "cli/assessment_report.h"
#include "cli/listing.h"
#include "common/text/json_fields.h"
#include "common/text/number.h"

#include <errno.h>
#include <math.h>
#include <stdlib.h>

/* The higher of what was sampled and what the kernel saw in one process. */
static double job_report_peak(const struct job_report *report)
{
    return fmax(report->record->peak_bytes, report->job->largest_resident_bytes);
}

bool job_report_is_over_peak(const struct job_report *report)
{
    return report->max_peak_bytes > 0 && job_report_peak(report) > report->max_peak_bytes;
}

static enum tm_status print_measures(const struct job_verdict *verdict, FILE *out, struct tm_error *err)
{
    static const char *const figures[] = {"FIRST", "LAST", "PEAK", "RATE"};
    struct listing listing = {0};
    listing_column(&listing, "MEASURE", LISTING_LEFT);
    listing_column(&listing, "VERDICT", LISTING_LEFT);
    for (size_t i = 0; i < TM_COUNT(figures); i++)
        listing_column(&listing, figures[i], LISTING_RIGHT);
    for (size_t i = 0; i < verdict->count; i++) {
        const struct assessment *row = &verdict->measures[i].assessment;
        const struct recording *recording = row->recording;
        listing_cell(&listing, verdict->measures[i].name);
        listing_cell(&listing, trend_verdict_name(row->trend.verdict));
        listing_cell(&listing, assessment_amount(recording, recording->bytes[row->first]).text);
        listing_cell(&listing, assessment_amount(recording, recording->bytes[row->end - 1]).text);
        listing_cell(&listing, assessment_amount(recording, row->peak_bytes).text);
        listing_cell(&listing, row->trend.verdict == TREND_LEAK ? assessment_rate(recording, row->rate).text : NULL);
    }
    fputc('\n', out);
    return listing_print(&listing, out, err);
}

static enum tm_status print_sites(const struct site_finder *finder, FILE *out, struct tm_error *err)
{
    fputc('\n', out);
    if (finder->answer.verdict == WHY_NO_GROWTH) {
        terminal_line(out, "No site is named: %s.",
                      finder->error.message[0] ? finder->error.message
                                               : "no one process grew steadily for long enough to look into it");
        return TM_OK;
    }
    struct tm_buffer text = {0};
    why_answer_print(&finder->answer, &text);
    bool failed = text.failed;
    fputs(failed ? "" : tm_buffer_text(&text), out);
    tm_buffer_free(&text);
    return failed ? tm_fail_memory(err) : TM_OK;
}

static bool is_unconfirmed(const struct job_report *report)
{
    const struct assessment *worst = &report->verdict.measures[0].assessment;
    return worst->recording == &report->record->recordings[TREE_HEAP] && worst->trend.verdict == TREND_LEAK &&
           report->record->collections == 0;
}

/* All that follows the assessment of the deciding measure. */
static enum tm_status print_details(const struct job_report *report, FILE *out, struct tm_error *err)
{
    if (report->job->largest_resident_bytes > 0)
        terminal_line(out, "  resident  peak %s in its largest process",
                      tm_human_bytes(report->job->largest_resident_bytes).text);
    if (report->verdict.count)
        TM_TRY(print_measures(&report->verdict, out, err));
    if (report->outlived_process)
        terminal_line(out, "The process of --pid ended before the command did.");
    if (is_unconfirmed(report))
        terminal_paragraph(
            out, 0, TM_SLICE("The JVM was not made to collect, so its heap may hold old garbage. --exact tells."));
    if (report->finder)
        TM_TRY(print_sites(report->finder, out, err));
    if (job_report_is_over_peak(report)) {
        fputc('\n', out);
        terminal_line(out, "The peak of %s is over --max-peak %s.", tm_human_bytes(job_report_peak(report)).text,
                      tm_human_bytes(report->max_peak_bytes).text);
    }
    return TM_OK;
}

enum tm_status job_report_print(const struct job_report *report, FILE *out, struct tm_error *err)
{
    if (report->verdict.count)
        TM_TRY(assessment_print(&report->verdict.measures[0].assessment, out, err));
    else
        terminal_line(out, "%s: the job ended before its peak memory could be read.",
                      trend_verdict_name(TREND_INCONCLUSIVE));
    return print_details(report, out, err);
}

static void write_measure(const struct job_measure *measure, struct tm_json *json)
{
    const struct assessment *assessment = &measure->assessment;
    tm_json_open(json, '{');
    tm_json_text(tm_json_key(json, "measure"), measure->name);
    tm_json_text(tm_json_key(json, "verdict"), trend_verdict_name(assessment->trend.verdict));
    tm_json_text(tm_json_key(json, "shape"), trend_shape_name(assessment->trend.shape));
    tm_json_put_number(json, "per_second", assessment->rate);
    tm_json_put_number(json, "first", assessment->recording->bytes[assessment->first]);
    tm_json_put_number(json, "last", assessment->recording->bytes[assessment->end - 1]);
    tm_json_put_number(json, "peak", assessment->peak_bytes);
    tm_json_close(json, '}');
}

/* The verdict is the job's, and the figures are in bytes even when a count decides it. */
static void write_verdict(const struct job_report *report, struct tm_json *json)
{
    const struct job_measure *measures = report->verdict.measures, *memory = measures;
    while (memory->assessment.recording->source.counted && memory + 1 < measures + report->verdict.count)
        memory++;
    struct assessment summary = memory->assessment;
    summary.trend.verdict = measures[0].assessment.trend.verdict;
    summary.trend.shape = measures[0].assessment.trend.shape;
    summary.peak_bytes = report->record->peak_bytes;
    assessment_write_json(&summary, json);
    tm_json_open(tm_json_key(json, "measures"), '[');
    for (size_t i = 0; i < report->verdict.count; i++)
        write_measure(&measures[i], json);
    tm_json_close(json, ']');
}

enum tm_status job_report_print_json(const struct job_report *report, FILE *out, struct tm_error *err)
{
    struct tm_buffer text = {0};
    struct tm_json json = {.out = &text};
    tm_json_open(&json, '{');
    if (report->verdict.count) {
        write_verdict(report, &json);
    } else {
        tm_json_text(tm_json_key(&json, "verdict"), trend_verdict_name(TREND_INCONCLUSIVE));
        tm_json_int(tm_json_key(&json, "bytes_per_second"), 0);
        tm_json_int(tm_json_key(&json, "samples"), 0);
    }
    if (report->finder && report->finder->answer.verdict != WHY_NO_GROWTH)
        why_answer_write_json(&report->finder->answer, tm_json_key(&json, "why"));
    else if (report->finder && report->finder->error.message[0])
        tm_json_text(tm_json_key(&json, "why_error"), report->finder->error.message);
    if (report->job->largest_resident_bytes > 0)
        tm_json_put_number(&json, "largest_resident_bytes", report->job->largest_resident_bytes);
    if (report->max_peak_bytes > 0)
        tm_json_bool(tm_json_key(&json, "over_max_peak"), job_report_is_over_peak(report));
    if (report->outlived_process)
        tm_json_bool(tm_json_key(&json, "died"), true);
    if (report->job->child)
        tm_json_int(tm_json_key(&json, "exit_status"), report->job->exit_status);
    tm_json_close(&json, '}');
    return terminal_print_json(out, &text, err);
}

enum tm_status job_report_save_chart(const struct job_report *report, const char *path, struct tm_error *err)
{
    char *text = NULL;
    size_t length = 0;
    if (report->verdict.count == 0)
        return TM_OK;
    FILE *details = open_memstream(&text, &length);
    if (!details)
        return tm_fail_memory(err);
    enum tm_status status = print_details(report, details, err);
    if (fclose(details) != 0)
        status = tm_fail_memory(err);
    if (status == TM_OK)
        status =
            assessment_save_chart(&report->verdict.measures[0].assessment, (struct tm_slice){text, length}, path, err);
    free(text);
    return status;
}

enum tm_status job_report_save_samples(const struct job_report *report, FILE *out, const char *path,
                                       struct tm_error *err)
{
    const struct recording *recording = &report->record->recordings[TREE_ANONYMOUS];
    char seconds[TM_NUMBER_SIZE];
    fputs("time,bytes\n", out);
    for (size_t i = 0; i < recording->count; i++) {
        tm_format_seconds(recording->times[i], seconds);
        fprintf(out, "%s,%.0f\n", seconds, recording->bytes[i]);
    }
    bool written = fflush(out) == 0 && !ferror(out);
    return written ? TM_OK : tm_fail(err, TM_IO, "cannot write %s: %s", path, strerror(errno));
}
