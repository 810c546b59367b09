#include "cli/analysis.h"

#include "cli/listing.h"
#include "common/text/units.h"

#include <math.h>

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

struct phrase {
    char text[96];
};

static struct phrase rate_phrase(const struct recording *recording, double rate)
{
    struct phrase phrase;
    if (recording_has_clock(recording))
        (void)snprintf(phrase.text, sizeof phrase.text, "%s", tm_human_byte_rate(rate).text);
    else if (fabs(rate) < 1)
        (void)snprintf(phrase.text, sizeof phrase.text, "%.3g B per %s", rate, axes[recording->axis].singular);
    else
        (void)snprintf(phrase.text, sizeof phrase.text, "%s per %s", tm_human_bytes(rate).text,
                       axes[recording->axis].singular);
    return phrase;
}

static struct phrase span_phrase(const struct recording *recording, int64_t span)
{
    struct phrase phrase;
    if (recording_has_clock(recording))
        (void)snprintf(phrase.text, sizeof phrase.text, "%s", tm_human_duration(span).text);
    else
        (void)snprintf(phrase.text, sizeof phrase.text, "%s %s", tm_human_count((double)span).text,
                       axes[recording->axis].plural);
    return phrase;
}

static double seconds_to_limit(const struct analysis *analysis)
{
    if (analysis->limit_bytes == 0 || !recording_has_clock(analysis->recording))
        return INFINITY;
    return trend_seconds_to_limit(&analysis->trend, analysis->limit_bytes - analysis->trend.peak_bytes);
}

static void print_history(const struct analysis *analysis, FILE *out)
{
    const struct recording *recording = analysis->recording;
    size_t last = recording->count - 1;
    struct sparkline line = {.start = (double)recording->times[0],
                             .end = (double)recording->times[last],
                             .width = TM_MIN(recording->count / 2 + 1, (size_t)SPARKLINE_MAX_WIDTH)};
    for (size_t i = 0; i <= last; i++)
        sparkline_add(&line, (double)recording->times[i], recording->bytes[i]);
    terminal_line(out, "  %s", sparkline_draw(&line).text);
    terminal_line(out, "  memory    %s at first, %s at last, peak %s", tm_human_bytes(recording->bytes[0]).text,
                  tm_human_bytes(recording->bytes[last]).text, tm_human_bytes(analysis->peak_bytes).text);
    terminal_line(out, "  measure   %s", recording->measure);
    terminal_line(out, "  samples   %zu over %s", recording->count,
                  span_phrase(recording, recording->times[last] - recording->times[0]).text);
    if (recording->skipped_rows)
        terminal_line(out, "  skipped   %zu without a time or a size", recording->skipped_rows);
    if (analysis->trend.restarts)
        terminal_line(out, "  restarts  %u", analysis->trend.restarts);
}

static void print_growth(const struct analysis *analysis, FILE *out)
{
    const struct recording *recording = analysis->recording;
    const struct trend *trend = &analysis->trend;
    terminal_line(out, "  rate      between %s and %s", rate_phrase(recording, analysis->rate_low).text,
                  rate_phrase(recording, analysis->rate_high).text);
    if (recording->axis == AXIS_UNIX_MS)
        terminal_line(out, "  since     %s", tm_format_time(trend->onset_ms / 1000 * 1000).text);
    else if (trend->onset_ms == recording->times[0])
        terminal_line(out, "  since     the first sample");
    else
        terminal_line(out, "  since     %s after the first sample",
                      span_phrase(recording, trend->onset_ms - recording->times[0]).text);
    double seconds = seconds_to_limit(analysis);
    if (seconds < 1e12)
        terminal_line(out, "  limit     %s, reached %s after the last sample",
                      tm_human_bytes(analysis->limit_bytes).text, tm_human_duration((int64_t)(seconds * 1000)).text);
}

static enum tm_status print_sites(const struct analysis *analysis, FILE *out, struct tm_error *err)
{
    struct listing listing = {0};
    listing_column(&listing, "GREW", LISTING_RIGHT);
    listing_column(&listing, "HOLDS", LISTING_RIGHT);
    listing_column(&listing, "CALL SITE", LISTING_LEFT);
    for (size_t i = 0; i < analysis->site_count; i++) {
        listing_change(&listing, analysis->sites[i].growth_bytes);
        listing_bytes(&listing, analysis->sites[i].bytes);
        listing_cell(&listing, analysis->sites[i].name.ptr);
    }
    fputc('\n', out);
    return listing_print(&listing, out, err);
}

enum tm_status analysis_print(const struct analysis *analysis, FILE *out, struct tm_error *err)
{
    static const enum colour colours[] = {
        [TREND_INCONCLUSIVE] = COLOUR_YELLOW, [TREND_STEADY] = COLOUR_GREEN, [TREND_LEAK] = COLOUR_RED};
    const struct trend *trend = &analysis->trend;
    terminal_write(out, colours[trend->verdict], tm_slice_of(trend_verdict_name(trend->verdict)));
    if (trend->verdict == TREND_LEAK)
        fprintf(out, ": %s", rate_phrase(analysis->recording, analysis->rate).text);
    fputc('\n', out);
    terminal_paragraph(out, 2, tm_slice_of(trend_shape_reason(trend->shape)));
    if (trend->may_be_warmup)
        terminal_paragraph(out, 2,
                           TM_SLICE("The curve bends, so a long warm-up is possible; a longer run would tell."));
    print_history(analysis, out);
    if (trend->verdict == TREND_LEAK)
        print_growth(analysis, out);
    return analysis->site_count ? print_sites(analysis, out, err) : TM_OK;
}

static void write_rate(const struct analysis *analysis, const char *suffix, double rate, struct tm_json *json)
{
    char key[64];
    (void)snprintf(key, sizeof key, "%s%s", axes[analysis->recording->axis].rate_key, suffix);
    tm_json_number(tm_json_key(json, key), rate);
}

static void write_sites(const struct analysis *analysis, struct tm_json *json)
{
    tm_json_open(tm_json_key(json, "sites"), '[');
    for (size_t i = 0; i < analysis->site_count; i++) {
        tm_json_open(json, '{');
        tm_json_string(tm_json_key(json, "site"), analysis->sites[i].name);
        tm_json_number(tm_json_key(json, "bytes"), analysis->sites[i].bytes);
        tm_json_number(tm_json_key(json, "growth_bytes"), analysis->sites[i].growth_bytes);
        write_rate(analysis, "", analysis->sites[i].rate, json);
        tm_json_close(json, '}');
    }
    tm_json_close(json, ']');
}

void analysis_write_json(const struct analysis *analysis, struct tm_json *json)
{
    const struct recording *recording = analysis->recording;
    const struct trend *trend = &analysis->trend;
    double per_unit = recording_has_clock(recording) ? 1000 : 1;
    tm_json_text(tm_json_key(json, "verdict"), trend_verdict_name(trend->verdict));
    write_rate(analysis, "", analysis->rate, json);
    write_rate(analysis, "_low", analysis->rate_low, json);
    write_rate(analysis, "_high", analysis->rate_high, json);
    tm_json_int(tm_json_key(json, "samples"), (int64_t)recording->count);
    tm_json_int(tm_json_key(json, "skipped_rows"), (int64_t)recording->skipped_rows);
    tm_json_text(tm_json_key(json, "shape"), trend_shape_name(trend->shape));
    tm_json_text(tm_json_key(json, "reason"), trend_shape_reason(trend->shape));
    tm_json_bool(tm_json_key(json, "may_be_warmup"), trend->may_be_warmup);
    tm_json_int(tm_json_key(json, "restarts"), trend->restarts);
    tm_json_text(tm_json_key(json, "time_unit"), axes[recording->axis].unit);
    tm_json_number(tm_json_key(json, "start"), (double)recording->times[0] / per_unit);
    tm_json_number(tm_json_key(json, "end"), (double)recording->times[recording->count - 1] / per_unit);
    if (trend->verdict == TREND_LEAK)
        tm_json_number(tm_json_key(json, "onset"), (double)trend->onset_ms / per_unit);
    if (isfinite(seconds_to_limit(analysis)))
        tm_json_number(tm_json_key(json, "seconds_to_limit"), seconds_to_limit(analysis));
    tm_json_number(tm_json_key(json, "first_bytes"), recording->bytes[0]);
    tm_json_number(tm_json_key(json, "last_bytes"), recording->bytes[recording->count - 1]);
    tm_json_number(tm_json_key(json, "peak_bytes"), analysis->peak_bytes);
    tm_json_text(tm_json_key(json, "format"), recording->format);
    tm_json_text(tm_json_key(json, "measure"), recording->measure);
    write_sites(analysis, json);
}
