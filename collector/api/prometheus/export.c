/* Raw samples from the local store, streamed as JSON lines or CSV. Staleness markers are no samples, and stay out. */
#include <math.h>

#include "collector/api/prometheus/selection.h"
#include "collector/api/server/routes.h"
#include "common/prom/promtext.h"
#include "common/text/json.h"
#include "common/text/number.h"

enum { PART_BYTES = 128 * 1024 };

enum export_column { COLUMN_TIMES, COLUMN_VALUES, COLUMN_ROWS };

/* A long series takes several parts, so the place within it is kept too. */
struct exporting {
    struct selection *selection;
    bool is_csv;
    bool may_be_partial;
    bool has_started;

    struct tm_points points;
    size_t first; /* the first that is no marker */
    size_t next;  /* points.count between series */
    enum export_column column;
    struct tm_buffer row_start; /* the name and labels of a CSV row */
    struct tm_buffer text;
};

/* A spreadsheet runs a cell that starts with = + - or @, and an apostrophe makes it text. One that is set to split at
 * semicolons or tabs ignores our quotes, so a cell may start after those as well. */
static void add_csv_text(struct tm_buffer *out, struct tm_slice text)
{
    bool may_start_cell = true;
    tm_buffer_add_char(out, '"');
    for (size_t i = 0; i < text.len; i++) {
        char c = text.ptr[i];
        if (may_start_cell && c && strchr(i ? "=+-@" : "=+-@\t\r", c))
            tm_buffer_add_char(out, '\'');
        if (c == '"')
            tm_buffer_add_char(out, '"');
        tm_buffer_add_char(out, c);
        may_start_cell = c == ';' || c == '\t' || c == '\r' || c == '\n' || (may_start_cell && (c == ' ' || c == '"'));
    }
    tm_buffer_add_text(out, "\",");
}

static void start_series(struct exporting *exporting, struct tm_slice labels, struct tm_buffer *out)
{
    exporting->next = exporting->first;
    exporting->column = exporting->is_csv ? COLUMN_ROWS : COLUMN_TIMES;
    if (!exporting->is_csv) {
        tm_buffer_add_text(out, "{\"metric\":");
        tm_json_labels(&(struct tm_json){.out = out}, labels);
        tm_buffer_add_text(out, ",\"timestamps\":[");
        return;
    }
    tm_buffer_clear(&exporting->text);
    tm_buffer_add_char(&exporting->text, '{');
    struct tm_slice rest = labels_without_name(labels);
    for (struct label label; labels_next(&rest, &label);) {
        promtext_write_label(&exporting->text, label);
        tm_buffer_add_text(&exporting->text, rest.len ? "," : "");
    }
    tm_buffer_add_char(&exporting->text, '}');
    tm_buffer_clear(&exporting->row_start);
    add_csv_text(&exporting->row_start, labels_get(labels, TM_SLICE(LABEL_METRIC_NAME)));
    add_csv_text(&exporting->row_start, tm_buffer_slice(&exporting->text));
}

/* TM_NOT_FOUND after the last. */
static enum tm_status next_series(struct exporting *exporting, struct tm_buffer *out, struct tm_error *err)
{
    struct tm_slice labels;
    do {
        TM_TRY(selection_next(exporting->selection, &labels, err));
        TM_TRY(selection_points(exporting->selection, NULL, &exporting->points, err));
        exporting->first = 0;
        while (exporting->first < exporting->points.count && tm_is_stale(exporting->points.values[exporting->first]))
            exporting->first++;
    } while (exporting->first == exporting->points.count);
    start_series(exporting, labels, out);
    return exporting->text.failed || exporting->row_start.failed ? tm_fail_memory(err) : TM_OK;
}

static void add_time(struct tm_buffer *out, int64_t time_ms)
{
    char digits[TM_NUMBER_SIZE];
    tm_buffer_add(out, digits, tm_format_i64(time_ms, digits));
}

static void add_value(struct tm_buffer *out, double value, bool is_csv)
{
    char digits[TM_NUMBER_SIZE];
    size_t length = tm_format_double(value, digits);
    if (value == 0 && signbit(value))
        tm_buffer_add_text(out, "-0.0"); /* many readers take -0 for a whole number, which has no sign */
    else if (is_csv && value == INFINITY)
        tm_buffer_add_text(out, "Inf");
    else if (is_csv || isfinite(value))
        tm_buffer_add(out, digits, length);
    else
        tm_buffer_printf(out, "\"%s\"", digits);
}

static void add_sample(const struct exporting *exporting, size_t at, struct tm_buffer *out)
{
    if (exporting->column == COLUMN_ROWS) {
        tm_buffer_add_slice(out, tm_buffer_slice(&exporting->row_start));
        add_time(out, exporting->points.times_ms[at]);
        tm_buffer_add_char(out, ',');
        add_value(out, exporting->points.values[at], true);
        tm_buffer_add_char(out, '\n');
        return;
    }
    if (at != exporting->first)
        tm_buffer_add_char(out, ',');
    if (exporting->column == COLUMN_TIMES)
        add_time(out, exporting->points.times_ms[at]);
    else
        add_value(out, exporting->points.values[at], false);
}

static void continue_series(struct exporting *exporting, struct tm_buffer *out, size_t until_bytes)
{
    for (; exporting->next < exporting->points.count && out->len < until_bytes; exporting->next++)
        if (!tm_is_stale(exporting->points.values[exporting->next]))
            add_sample(exporting, exporting->next, out);
    if (exporting->next < exporting->points.count || exporting->column == COLUMN_ROWS)
        return;
    tm_buffer_add_text(out, exporting->column == COLUMN_TIMES ? "],\"values\":[" : "]}\n");
    if (exporting->column == COLUMN_TIMES) {
        exporting->column = COLUMN_VALUES;
        exporting->next = exporting->first;
    }
}

static enum tm_status next_part(void *state, struct tm_buffer *out, bool *finished, struct tm_error *err)
{
    struct exporting *exporting = state;
    selection_start_part(exporting->selection);
    if (exporting->is_csv && !exporting->has_started)
        tm_buffer_add_text(out, "name,labels,time_ms,value\n");
    exporting->has_started = true;

    enum tm_status status = TM_OK;
    for (size_t until_bytes = out->len + PART_BYTES; status == TM_OK && out->len < until_bytes && !out->failed;) {
        if (exporting->next < exporting->points.count)
            continue_series(exporting, out, until_bytes);
        else
            status = next_series(exporting, out, err);
    }
    /* An error is all that every client notices: a warning at the end of a long reply is not. */
    if (selection_has_met_damage(exporting->selection) && !exporting->may_be_partial)
        return tm_fail(
            err, TM_CORRUPT,
            "damage has cost samples in this range: run tidemark check, or ask for what is left with partial=true");
    *finished = status == TM_NOT_FOUND;
    return out->failed ? tm_fail_memory(err) : *finished ? TM_OK : status;
}

static void close_export(void *state)
{
    struct exporting *exporting = state;
    selection_close(exporting->selection);
    tm_buffer_free(&exporting->row_start);
    tm_buffer_free(&exporting->text);
}

static enum tm_status handle_export(struct api_call *call, struct tm_error *err)
{
    struct store_range range = {INT64_MIN, INT64_MAX};
    TM_TRY(api_required(call, "match[]", &(struct tm_slice){0}, err));
    TM_TRY(api_time(call, "start", &range.from_ms, err));
    TM_TRY(api_time(call, "end", &range.to_ms, err));
    if (range.to_ms < range.from_ms)
        return tm_fail(err, TM_INVALID, "end must not be before start");
    struct tm_slice format = api_text(call, "format");
    bool is_csv = tm_slice_is_ignoring_case(format, "csv");
    if (format.len && !is_csv && !tm_slice_is_ignoring_case(format, "json"))
        return tm_fail(err, TM_INVALID, "invalid parameter \"format\": expected json or csv");

    struct exporting *exporting = TM_NEW(call->arena, struct exporting, 1);
    if (!exporting)
        return tm_fail_memory(err);
    exporting->is_csv = is_csv;
    TM_TRY(api_switch(call, "partial", &exporting->may_be_partial, err));
    TM_TRY(selection_open(call, range, &exporting->selection, err));
    api_stream(call, is_csv ? "text/csv; charset=utf-8" : "application/x-ndjson",
               (struct api_stream){next_part, close_export, exporting});
    return TM_OK;
}

const struct route api_export_routes[] = {
    {HTTP_GET | HTTP_POST, "/api/v1/export", ROUTE_READ, handle_export, false},
    {0},
};
