/* The chart is SVG, with the printed report below the plot. The HTML is that SVG in a page. Neither has a script. */
#include "cli/assessment_chart.h"

#include "cli/assessment_report.h"
#include "common/base/printable.h"

#include <errno.h>
#include <math.h>
#include <stdlib.h>
#include <strings.h>

/* In pixels. */
enum { WIDTH = 960, LEFT = 84, RIGHT = WIDTH - 48, TOP = 56, BOTTOM = 356, TEXT_TOP = 420, LINE_HEIGHT = 19 };
enum { TICKS = 4, TEXT_COLUMNS = 116 };

static const char style[] =
    "<style>text{font:13px sans-serif;fill:#444}.title{font-size:19px;font-weight:bold;fill:#111}"
    ".report{font-family:monospace;white-space:pre;fill:#111}.grid{stroke:#ddd}.unjudged{fill:#f1f1f1}"
    ".samples{fill:none;stroke:#1f62b4;stroke-width:1.5;stroke-linejoin:round}"
    ".trend{stroke:#c62828;stroke-width:2;stroke-dasharray:7 5}</style>\n";

struct svg_chart {
    FILE *out;
    const struct assessment *assessment;
    const struct recording *recording;
    double start, span, tick; /* the axes: time from `start`, and values from 0 to TICKS * tick */
};

static bool has_extension(const char *path, const char *extension)
{
    const char *dot = strrchr(path, '.');
    return dot && strcasecmp(dot + 1, extension) == 0;
}

enum tm_status chart_check_path(const char *path, struct tm_error *err)
{
    if (has_extension(path, "svg") || has_extension(path, "html") || has_extension(path, "htm"))
        return TM_OK;
    return tm_fail(err, TM_INVALID, "\"%s\" must end in .svg or .html", path);
}

/* Writes and consumes up to `most` characters. XML has no place for U+FFFE and U+FFFF. */
static void write_text(FILE *out, struct tm_slice *text, size_t most)
{
    for (; text->len && most; most--) {
        struct tm_slice character = tm_take_printable(text);
        if (tm_slice_is(character, "\xef\xbf\xbe") || tm_slice_is(character, "\xef\xbf\xbf"))
            fputc('?', out);
        else if (strchr("<>&", character.ptr[0]))
            fprintf(out, "&#%d;", character.ptr[0]);
        else
            fwrite(character.ptr, 1, character.len, out);
    }
}

static void write_title(const struct svg_chart *chart)
{
    const struct assessment *assessment = chart->assessment;
    bool leaks = assessment->trend.verdict == TREND_LEAK;
    struct tm_slice program = tm_slice_of(chart->recording->program);
    write_text(chart->out, &program, TEXT_COLUMNS / 2);
    fprintf(chart->out, "%s%s%s%s", chart->recording->program[0] ? ": " : "",
            trend_verdict_name(assessment->trend.verdict), leaks ? ", " : "",
            leaks ? assessment_rate(chart->recording, assessment->rate).text : "");
}

/* The least round step of which TICKS reach the peak. */
static double tick_for(double peak, bool binary)
{
    double least = fmax(peak / TICKS, 1), base = binary ? 1024 : 1000;
    double unit = pow(base, floor(log(least) / log(base))), decade = pow(10, floor(log10(least / unit)));
    return ceil(least / unit / decade) * decade * unit;
}

static double x_of(const struct svg_chart *chart, int64_t time)
{
    return LEFT + ((double)time - chart->start) / chart->span * (RIGHT - LEFT);
}

static double y_of(const struct svg_chart *chart, double value)
{
    return BOTTOM - fmin(fmax(value / (TICKS * chart->tick), 0), 1) * (BOTTOM - TOP);
}

static void draw_unjudged(const struct svg_chart *chart, size_t first, size_t last)
{
    double left = x_of(chart, chart->recording->times[first]), right = x_of(chart, chart->recording->times[last]);
    if (first < last)
        fprintf(chart->out, "<rect class='unjudged' x='%.1f' y='%d' width='%.1f' height='%d'/>\n", left, TOP,
                right - left, BOTTOM - TOP);
}

static void draw_axes(const struct svg_chart *chart)
{
    const struct recording *recording = chart->recording;
    for (int i = 0; i <= TICKS; i++) {
        double y = y_of(chart, i * chart->tick);
        int64_t elapsed = (int64_t)(chart->span * i / TICKS);
        fprintf(chart->out, "<path class='grid' d='M%d %.1fH%d'/><text x='%d' y='%.1f' text-anchor='end'>%s</text>\n",
                LEFT, y, RIGHT, LEFT - 8, y + 4, assessment_amount(recording, i * chart->tick).text);
        fprintf(chart->out, "<text x='%d' y='%d' text-anchor='%s'>", LEFT + (RIGHT - LEFT) * i / TICKS, BOTTOM + 20,
                i == 0       ? "start"
                : i == TICKS ? "end"
                             : "middle");
        if (i > 0)
            fputs(assessment_span(recording, elapsed).text, chart->out);
        else
            fputs(recording->source.axis == AXIS_UNIX_MS ? tm_format_time(recording->times[0] / 1000 * 1000).text : "0",
                  chart->out);
        fputs("</text>\n", chart->out);
    }
}

/* Each column of pixels keeps its lowest and its highest sample, so the file is small and no spike is lost. */
static void draw_samples(const struct svg_chart *chart)
{
    const struct recording *recording = chart->recording;
    fputs("<polyline class='samples' points='", chart->out);
    for (size_t first = 0, end = 0; first < recording->count; first = end) {
        size_t low = first, high = first;
        double column = floor(x_of(chart, recording->times[first]));
        for (; end < recording->count && floor(x_of(chart, recording->times[end])) == column; end++) {
            low = recording->bytes[end] < recording->bytes[low] ? end : low;
            high = recording->bytes[end] > recording->bytes[high] ? end : high;
        }
        fprintf(chart->out, "%.0f,%.1f ", column, y_of(chart, recording->bytes[TM_MIN(low, high)]));
        if (low != high)
            fprintf(chart->out, "%.0f,%.1f ", column, y_of(chart, recording->bytes[TM_MAX(low, high)]));
    }
    fputs("'/>\n", chart->out);
}

static void draw_trend(const struct svg_chart *chart)
{
    const struct trend *trend = &chart->assessment->trend;
    if (trend->shape != TREND_TOO_SHORT)
        fprintf(chart->out, "<path class='trend' d='M%.1f %.1fL%.1f %.1f'/>\n", x_of(chart, trend->onset_ms),
                y_of(chart, trend->onset_bytes), x_of(chart, trend->end_ms), y_of(chart, trend->floor_bytes));
    fprintf(chart->out, "<text x='%d' y='%d' text-anchor='end'>dashed: the trend; grey: not judged</text>\n", RIGHT,
            TOP - 10);
}

/* Returns the rows that it fills. Without `out`, it only counts them. */
static int draw_report(FILE *out, struct tm_slice report)
{
    int row = 0;
    for (struct tm_slice line; tm_slice_take_line(&report, &line);) {
        if (!out) {
            row += 1 + (int)(line.len / TEXT_COLUMNS);
            continue;
        }
        do {
            fprintf(out, "<text class='report' xml:space='preserve' x='24' y='%d'>", TEXT_TOP + LINE_HEIGHT * row++);
            write_text(out, &line, TEXT_COLUMNS);
            fputs("</text>\n", out);
        } while (line.len);
    }
    return row;
}

static void draw(const struct svg_chart *chart, struct tm_slice report)
{
    int height = TEXT_TOP + LINE_HEIGHT * draw_report(NULL, report);
    fprintf(chart->out, "<svg xmlns='http://www.w3.org/2000/svg' width='%d' height='%d' viewBox='0 0 %d %d'>\n%s",
            WIDTH, height, WIDTH, height, style);
    fputs("<rect width='100%' height='100%' fill='white'/>\n<text class='title' x='24' y='32'>", chart->out);
    write_title(chart);
    fputs("</text>\n", chart->out);
    draw_unjudged(chart, 0, chart->assessment->first);
    draw_unjudged(chart, chart->assessment->end - 1, chart->recording->count - 1);
    draw_axes(chart);
    draw_samples(chart);
    draw_trend(chart);
    draw_report(chart->out, report);
    fputs("</svg>\n", chart->out);
}

static enum tm_status save(const struct assessment *assessment, struct tm_slice report, const char *path,
                           struct tm_error *err)
{
    const struct recording *recording = assessment->recording;
    struct svg_chart chart = {.out = fopen(path, "we"),
                              .assessment = assessment,
                              .recording = recording,
                              .start = (double)recording->times[0],
                              .span = fmax((double)(recording->times[recording->count - 1] - recording->times[0]), 1),
                              .tick = tick_for(assessment->peak_bytes, !recording->source.counted)};
    if (!chart.out)
        return tm_fail(err, TM_IO, "cannot write %s: %s", path, strerror(errno));
    if (!has_extension(path, "svg")) {
        fputs("<!doctype html>\n<html lang='en'><meta charset='utf-8'><title>", chart.out);
        write_title(&chart);
        fputs("</title>\n<style>svg{max-width:100%;height:auto}</style>\n", chart.out);
    }
    draw(&chart, report);
    bool failed = ferror(chart.out);
    if (fclose(chart.out) != 0 || failed)
        return tm_fail(err, TM_IO, "cannot write %s: %s", path, strerror(errno));
    return TM_OK;
}

enum tm_status assessment_save_chart(const struct assessment *assessment, struct tm_slice more, const char *path,
                                     struct tm_error *err)
{
    char *text = NULL;
    size_t length = 0;
    FILE *report = open_memstream(&text, &length);
    if (!report)
        return tm_fail_memory(err);
    enum tm_status status = assessment_print(assessment, report, err);
    fwrite(more.ptr, 1, more.len, report);
    if (fclose(report) != 0)
        status = tm_fail_memory(err);
    if (status == TM_OK)
        status = save(assessment, (struct tm_slice){text, length}, path, err);
    free(text);
    return status;
}
