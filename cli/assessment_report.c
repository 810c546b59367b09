#include "cli/assessment_report.h"

#include "cli/listing.h"
#include "common/text/units.h"

#include <math.h>

enum { LISTED_PROCESSES = 10 };

static const struct {
    const char *unit, *rate_key, *singular, *plural;
} axes[] = {
    [AXIS_ELAPSED_MS] = {"second", "bytes_per_second", NULL, NULL},
    [AXIS_UNIX_MS] = {"second", "bytes_per_second", NULL, NULL},
    [AXIS_INSTRUCTIONS] = {"instruction", "bytes_per_instruction", "instruction", "instructions"},
    [AXIS_ALLOCATED_BYTES] = {"allocated_byte", "bytes_per_allocated_byte", "byte allocated or freed",
                              "bytes allocated or freed"},
    [AXIS_STEPS] = {"step", "bytes_per_step", "step", "steps"},
};

struct tm_text assessment_amount(const struct recording *recording, double value)
{
    return recording->source.counted ? tm_human_count(value) : tm_human_bytes(value);
}

struct phrase assessment_rate(const struct recording *recording, double rate)
{
    struct phrase phrase;
    const char *counted = recording->source.counted, *each = axes[recording->source.axis].singular;
    if (counted)
        (void)snprintf(phrase.text, sizeof phrase.text, "%s %s/%s",
                       tm_human_count(fabs(rate) < 1 ? rate * 3600 : rate).text, counted, fabs(rate) < 1 ? "h" : "s");
    else if (recording_has_clock(recording))
        (void)snprintf(phrase.text, sizeof phrase.text, "%s", tm_human_byte_rate(rate).text);
    else if (fabs(rate) < 1)
        (void)snprintf(phrase.text, sizeof phrase.text, "%.3g B per %s", rate, each);
    else
        (void)snprintf(phrase.text, sizeof phrase.text, "%s per %s", tm_human_bytes(rate).text, each);
    return phrase;
}

/* "ledgerd, pid 4120"; empty if the recording does not say. */
static struct phrase assessment_process(const struct recording *recording)
{
    struct phrase phrase;
    bool both = recording->program[0] && recording->pid[0];
    (void)snprintf(phrase.text, sizeof phrase.text, "%s%s%s%s", recording->program, both ? ", " : "",
                   recording->pid[0] ? "pid " : "", recording->pid);
    return phrase;
}

struct phrase assessment_span(const struct recording *recording, int64_t span)
{
    struct phrase phrase;
    if (recording_has_clock(recording))
        (void)snprintf(phrase.text, sizeof phrase.text, "%s", tm_human_duration(span).text);
    else
        (void)snprintf(phrase.text, sizeof phrase.text, "%s %s", tm_human_count((double)span).text,
                       axes[recording->source.axis].plural);
    return phrase;
}

static void print_history(const struct assessment *assessment, FILE *out)
{
    const struct recording *recording = assessment->recording;
    size_t last = recording->count - 1;
    struct sparkline line = {.start = (double)recording->times[0],
                             .end = (double)recording->times[last],
                             .width = TM_MIN(recording->count / 2 + 1, (size_t)SPARKLINE_MAX_WIDTH)};
    for (size_t i = 0; i <= last; i++)
        sparkline_add(&line, (double)recording->times[i], recording->bytes[i]);
    terminal_line(out, "  %s", sparkline_draw(&line).text);
    if (assessment_process(recording).text[0])
        terminal_line(out, "  process   %s", assessment_process(recording).text);
    terminal_line(out, "  %-9s %s at first, %s at last, peak %s", recording->source.counted ? "count" : "memory",
                  assessment_amount(recording, recording->bytes[0]).text,
                  assessment_amount(recording, recording->bytes[last]).text,
                  assessment_amount(recording, assessment->peak_bytes).text);
    terminal_line(out, "  measure   %s", recording->source.measure);
    if (assessment->died)
        terminal_line(out, "  ended     at %s, and fell to 0; the run until then is judged",
                      tm_human_bytes(recording->bytes[assessment->end - 1]).text);
    terminal_line(out, "  samples   %zu over %s", recording->count,
                  assessment_span(recording, recording->times[last] - recording->times[0]).text);
    if (recording->source.skipped_rows)
        terminal_line(out, "  skipped   %zu without a time or a size", recording->source.skipped_rows);
    if (assessment->trend.restarts)
        terminal_line(out, "  restarts  %u", assessment->trend.restarts);
}

static void print_growth(const struct assessment *assessment, FILE *out)
{
    const struct recording *recording = assessment->recording;
    const struct trend *trend = &assessment->trend;
    terminal_line(out, "  rate      between %s and %s", assessment_rate(recording, assessment->rate_low).text,
                  assessment_rate(recording, assessment->rate_high).text);
    if (recording->source.axis == AXIS_UNIX_MS)
        terminal_line(out, "  since     %s", tm_format_time(trend->onset_ms / 1000 * 1000).text);
    else if (trend->onset_ms == recording->times[0])
        terminal_line(out, "  since     the first sample");
    else
        terminal_line(out, "  since     %s after the first sample",
                      assessment_span(recording, trend->onset_ms - recording->times[0]).text);
    double seconds = assessment->seconds_to_limit;
    if (seconds < 1e12)
        terminal_line(out, "  limit     %s, reached %s after the last sample",
                      assessment_amount(recording, assessment->limit_bytes).text,
                      tm_human_duration((int64_t)(seconds * 1000)).text);
}

static enum tm_status print_sites(const struct assessment *assessment, FILE *out, struct tm_error *err)
{
    struct listing listing = {0};
    listing_column(&listing, "GREW", LISTING_RIGHT);
    listing_column(&listing, "HOLDS", LISTING_RIGHT);
    listing_column(&listing, "CALL SITE", LISTING_LEFT);
    for (size_t i = 0; i < assessment->site_count; i++) {
        listing_change(&listing, assessment->sites[i].growth_bytes);
        listing_bytes(&listing, assessment->sites[i].bytes);
        listing_cell(&listing, assessment->sites[i].name.ptr);
    }
    fputc('\n', out);
    return listing_print(&listing, out, err);
}

static const enum colour colours[] = {
    [TREND_INCONCLUSIVE] = COLOUR_YELLOW, [TREND_STEADY] = COLOUR_GREEN, [TREND_LEAK] = COLOUR_RED};

enum tm_status assessment_print(const struct assessment *assessment, FILE *out, struct tm_error *err)
{
    const struct trend *trend = &assessment->trend;
    terminal_write(out, colours[trend->verdict], tm_slice_of(trend_verdict_name(trend->verdict)));
    if (trend->verdict == TREND_LEAK)
        fprintf(out, ": %s", assessment_rate(assessment->recording, assessment->rate).text);
    fputc('\n', out);
    terminal_paragraph(out, 2, tm_slice_of(trend_shape_reason(trend->shape)));
    if (trend->may_be_warmup)
        terminal_paragraph(out, 2,
                           TM_SLICE("The curve bends, so a long warm-up is possible; a longer run would tell."));
    print_history(assessment, out);
    if (trend->verdict == TREND_LEAK)
        print_growth(assessment, out);
    return assessment->site_count ? print_sites(assessment, out, err) : TM_OK;
}

enum tm_status assessment_print_ranking(const struct assessment *ranked, size_t count, FILE *out, struct tm_error *err)
{
    static const char *const figures[] = {"GREW", "RATE", "PEAK", "SAMPLES", "PID"};
    struct listing listing = {0};
    size_t shown = 0;
    listing_column(&listing, "VERDICT", LISTING_LEFT);
    for (size_t i = 0; i < TM_COUNT(figures); i++)
        listing_column(&listing, figures[i], LISTING_RIGHT);
    listing_column(&listing, "PROGRAM", LISTING_LEFT);
    for (; shown < count && (shown < LISTED_PROCESSES || ranked[shown].trend.verdict == TREND_LEAK); shown++) {
        const struct assessment *row = &ranked[shown];
        enum trend_verdict verdict = row->trend.verdict;
        listing_coloured_cell(&listing, colours[verdict], trend_verdict_name(verdict));
        listing_change(&listing, row->growth_bytes);
        listing_cell(&listing, verdict == TREND_LEAK ? assessment_rate(row->recording, row->rate).text : NULL);
        listing_bytes(&listing, row->peak_bytes);
        listing_count(&listing, (double)row->recording->count);
        listing_cell(&listing, row->recording->pid);
        listing_cell(&listing, row->recording->program);
    }
    fputc('\n', out);
    TM_TRY(listing_print(&listing, out, err));
    if (shown < count)
        terminal_line(out, "... and %zu more, which --json lists", count - shown);
    return TM_OK;
}

static void write_rate(const struct assessment *assessment, const char *suffix, double rate, struct tm_json *json)
{
    char key[64];
    (void)snprintf(key, sizeof key, "%s%s", axes[assessment->recording->source.axis].rate_key, suffix);
    tm_json_number(tm_json_key(json, key), rate);
}

static void write_sites(const struct assessment *assessment, struct tm_json *json)
{
    tm_json_open(tm_json_key(json, "sites"), '[');
    for (size_t i = 0; i < assessment->site_count; i++) {
        tm_json_open(json, '{');
        tm_json_string(tm_json_key(json, "site"), assessment->sites[i].name);
        tm_json_number(tm_json_key(json, "bytes"), assessment->sites[i].bytes);
        tm_json_number(tm_json_key(json, "growth_bytes"), assessment->sites[i].growth_bytes);
        write_rate(assessment, "", assessment->sites[i].rate, json);
        tm_json_close(json, '}');
    }
    tm_json_close(json, ']');
}

void assessment_write_json(const struct assessment *assessment, struct tm_json *json)
{
    const struct recording *recording = assessment->recording;
    const struct trend *trend = &assessment->trend;
    double per_unit = recording_has_clock(recording) ? 1000 : 1;
    tm_json_text(tm_json_key(json, "verdict"), trend_verdict_name(trend->verdict));
    write_rate(assessment, "", assessment->rate, json);
    write_rate(assessment, "_low", assessment->rate_low, json);
    write_rate(assessment, "_high", assessment->rate_high, json);
    tm_json_int(tm_json_key(json, "samples"), (int64_t)recording->count);
    tm_json_int(tm_json_key(json, "skipped_rows"), (int64_t)recording->source.skipped_rows);
    tm_json_text(tm_json_key(json, "shape"), trend_shape_name(trend->shape));
    tm_json_text(tm_json_key(json, "reason"), trend_shape_reason(trend->shape));
    tm_json_bool(tm_json_key(json, "may_be_warmup"), trend->may_be_warmup);
    tm_json_int(tm_json_key(json, "restarts"), trend->restarts);
    tm_json_text(tm_json_key(json, "time_unit"), axes[recording->source.axis].unit);
    tm_json_number(tm_json_key(json, "start"), (double)recording->times[0] / per_unit);
    tm_json_number(tm_json_key(json, "end"), (double)recording->times[recording->count - 1] / per_unit);
    if (trend->verdict == TREND_LEAK)
        tm_json_number(tm_json_key(json, "onset"), (double)trend->onset_ms / per_unit);
    if (isfinite(assessment->seconds_to_limit))
        tm_json_number(tm_json_key(json, "seconds_to_limit"), assessment->seconds_to_limit);
    tm_json_number(tm_json_key(json, "first_bytes"), recording->bytes[0]);
    tm_json_number(tm_json_key(json, "last_bytes"), recording->bytes[recording->count - 1]);
    tm_json_number(tm_json_key(json, "peak_bytes"), assessment->peak_bytes);
    tm_json_number(tm_json_key(json, "growth_bytes"), assessment->growth_bytes);
    if (assessment->died)
        tm_json_bool(tm_json_key(json, "died"), true);
    if (recording->program[0])
        tm_json_text(tm_json_key(json, "program"), recording->program);
    if (recording->pid[0])
        tm_json_text(tm_json_key(json, "pid"), recording->pid);
    tm_json_text(tm_json_key(json, "format"), recording->source.format);
    tm_json_text(tm_json_key(json, "measure"), recording->source.measure);
    write_sites(assessment, json);
}
