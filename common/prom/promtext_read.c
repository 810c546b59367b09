#include "common/prom/promtext.h"
#include "common/prom/promtext_syntax.h"
#include "common/text/number.h"
#include "common/text/text_input.h"

#include <math.h>

/* Far beyond any time that can be stored, and safe to convert to an integer. */
#define FARTHEST_MS 4e18

static const char *const type_names[] = {
    [PROMTEXT_UNKNOWN] = "unknown",
    [PROMTEXT_COUNTER] = "counter",
    [PROMTEXT_GAUGE] = "gauge",
    [PROMTEXT_HISTOGRAM] = "histogram",
    [PROMTEXT_GAUGE_HISTOGRAM] = "gaugehistogram",
    [PROMTEXT_SUMMARY] = "summary",
    [PROMTEXT_INFO] = "info",
    [PROMTEXT_STATE_SET] = "stateset",
};

const char *promtext_type_name(enum promtext_type type)
{
    return type_names[(size_t)type < TM_COUNT(type_names) ? type : PROMTEXT_UNKNOWN];
}

enum promtext_format promtext_format_of(struct tm_slice content_type, struct tm_slice body)
{
    struct tm_slice media_type = tm_slice_trim(tm_slice_take_until(&content_type, ';'));
    if (tm_slice_is_ignoring_case(media_type, "application/openmetrics-text"))
        return PROMTEXT_OPENMETRICS;
    if (tm_slice_is_ignoring_case(media_type, "text/plain"))
        return PROMTEXT_CLASSIC;
    return tm_slice_ends_with(tm_slice_trim(body), "\n# EOF") ? PROMTEXT_OPENMETRICS : PROMTEXT_CLASSIC;
}

struct promtext_reader promtext_reader_of(struct tm_slice body, enum promtext_format format)
{
    return (struct promtext_reader){.rest = body, .format = format};
}

static bool is_blank(char c)
{
    return c == ' ' || c == '\t';
}

/* Skips the blanks that end a word. False in the middle of one. */
static inline bool end_word(struct tm_slice *rest)
{
    size_t blanks = 0;
    while (blanks < rest->len && is_blank(rest->ptr[blanks]))
        blanks++;
    tm_slice_take(rest, blanks);
    return blanks || rest->len == 0;
}

static enum tm_status take_checked_series(struct tm_slice *rest, struct tm_slice *series, struct tm_error *err)
{
    struct series_draft draft;
    struct tm_buffer unescaped = {0};
    const char *start = rest->ptr;
    enum tm_status status = promtext_take_series(rest, &draft, &unescaped, err);
    tm_buffer_free(&unescaped);
    *series = (struct tm_slice){start, (size_t)(rest->ptr - start)};
    return status;
}

static enum tm_status take_value(struct tm_slice *rest, double *value, struct tm_error *err)
{
    struct tm_slice start = *rest;
    if (!tm_slice_take_double(rest, value) || !end_word(rest))
        return promtext_fail(err, "a number as the value", start);
    return TM_OK;
}

static enum tm_status take_time(struct tm_slice *rest, enum promtext_format format, int64_t *time_ms,
                                struct tm_error *err)
{
    struct tm_slice start = *rest;
    if (format == PROMTEXT_CLASSIC) {
        if (!tm_slice_take_i64(rest, time_ms) || !end_word(rest))
            return promtext_fail(err, "a timestamp in whole milliseconds (seconds need OpenMetrics' content type)",
                                 start);
        return TM_OK;
    }
    double seconds = 0;
    if (!tm_slice_take_double(rest, &seconds) || !isfinite(seconds) || !end_word(rest))
        return promtext_fail(err, "a timestamp in seconds", start);
    *time_ms = llround(fmax(-FARTHEST_MS, fmin(seconds * 1000, FARTHEST_MS)));
    return TM_OK;
}

/* "# {labels} value time". Nothing keeps it. */
static enum tm_status check_exemplar(struct tm_slice rest, struct tm_error *err)
{
    struct tm_slice start = rest;
    if (!tm_slice_take_prefix(&rest, "#") || !end_word(&rest) || !tm_slice_starts_with(rest, "{"))
        return promtext_fail(err, "the end of the line", start);

    struct tm_slice labels;
    double value = 0;
    int64_t time_ms = 0;
    TM_TRY(take_checked_series(&rest, &labels, err));
    end_word(&rest);
    TM_TRY(take_value(&rest, &value, err));
    if (rest.len)
        TM_TRY(take_time(&rest, PROMTEXT_OPENMETRICS, &time_ms, err));
    return rest.len ? promtext_fail(err, "the end of the line", rest) : TM_OK;
}

/* What follows the series. */
static enum tm_status read_numbers(struct promtext_reader *reader, struct tm_slice rest, struct promtext_line *line,
                                   struct tm_error *err)
{
    if (!end_word(&rest) && line->series.ptr[line->series.len - 1] != '}')
        return promtext_fail(err, "'{' or a space after the metric name", rest);
    TM_TRY(take_value(&rest, &line->value, err));
    line->has_time = rest.len && *rest.ptr != '#';
    struct tm_slice time = rest;
    if (line->has_time)
        TM_TRY(take_time(&rest, reader->format, &line->time_ms, err));
    if (rest.len)
        return check_exemplar(rest, err);
    if (line->has_time) {
        reader->last_time = time;
        reader->last_time_ms = line->time_ms;
    }
    return TM_OK;
}

/* A space, a value, a space and the last line's timestamp. */
static bool read_usual_numbers(const struct promtext_reader *reader, struct tm_slice rest, struct promtext_line *line)
{
    struct tm_slice time = reader->last_time;
    if (!time.len || rest.len < time.len + 3 || rest.ptr[0] != ' ')
        return false;
    rest = (struct tm_slice){rest.ptr + 1, rest.len - 1};
    line->has_time = true;
    line->time_ms = reader->last_time_ms;
    return tm_slice_take_double(&rest, &line->value) && rest.len == time.len + 1 && rest.ptr[0] == ' ' &&
           memcmp(rest.ptr + 1, time.ptr, time.len) == 0;
}

/* One search serves all the lines up to the next that has one. */
static bool has_hash(struct promtext_reader *reader, struct tm_slice line)
{
    if (!reader->next_hash || reader->next_hash < line.ptr) {
        const char *end = reader->rest.ptr + reader->rest.len, *found = memchr(line.ptr, '#', (size_t)(end - line.ptr));
        reader->next_hash = found ? found : end;
    }
    return reader->next_hash < line.ptr + line.len;
}

static enum tm_status read_sample(struct promtext_reader *reader, struct tm_slice text, struct promtext_line *line,
                                  struct tm_error *err)
{
    line->kind = PROMTEXT_SAMPLE;
    /* Without an exemplar, a series ends at the line's last brace. Only a line that fails so is read in full. */
    const char *brace = memrchr(text.ptr, '}', text.len);
    if (brace && !has_hash(reader, text)) {
        struct tm_slice rest = text;
        line->series = tm_slice_take(&rest, (size_t)(brace - text.ptr) + 1);
        if (read_usual_numbers(reader, rest, line) || read_numbers(reader, rest, line, NULL) == TM_OK)
            return TM_OK;
    }
    TM_TRY(take_checked_series(&text, &line->series, err));
    return read_numbers(reader, text, line, err);
}

static enum tm_status read_stale(struct tm_slice rest, struct promtext_line *line, struct tm_error *err)
{
    bool has_labels = memchr(rest.ptr, '{', rest.len) != NULL;
    enum tm_status status = take_checked_series(&rest, &line->series, err);
    end_word(&rest);
    line->kind = PROMTEXT_STALE;
    line->has_time = rest.len > 0;
    if (status == TM_OK && line->has_time &&
        !(tm_slice_take_i64(&rest, &line->time_ms) && end_word(&rest) && !rest.len))
        status = promtext_fail(err, "a timestamp in whole milliseconds to end the STALE line", rest);
    /* With neither labels nor a time, it is prose that happens to start with the word. */
    return has_labels || (status == TM_OK && line->has_time) ? status : TM_NOT_FOUND;
}

static enum tm_status read_type(struct promtext_line *line, struct tm_error *err)
{
    line->type = PROMTEXT_UNKNOWN;
    if (tm_slice_is_ignoring_case(line->text, "untyped"))
        return TM_OK;
    for (size_t type = 0; type < TM_COUNT(type_names); type++) {
        if (tm_slice_is_ignoring_case(line->text, type_names[type])) {
            line->type = (enum promtext_type)type;
            return TM_OK;
        }
    }
    return promtext_fail(err, "a metric type such as counter or gauge", line->text);
}

static enum tm_status read_metadata(struct tm_slice rest, enum promtext_kind kind, struct promtext_line *line,
                                    struct tm_error *err)
{
    struct tm_slice start = rest;
    if (!promtext_take_quoted(&rest, &line->name))
        line->name = tm_slice_take(&rest, promtext_plain_name_length(rest, true));
    if (line->name.len == 0 || !end_word(&rest))
        return promtext_fail(err, "a metric name", start);
    line->kind = kind;
    line->text = tm_slice_trim(rest);
    return kind == PROMTEXT_TYPE ? read_type(line, err) : TM_OK;
}

/* TM_NOT_FOUND for a comment that means nothing to us. */
static enum tm_status read_comment(struct tm_slice rest, struct promtext_line *line, struct tm_error *err)
{
    tm_slice_take(&rest, 1);
    struct tm_slice keyword = tm_slice_take_word(&rest);
    end_word(&rest);
    if (rest.len == 0)
        return TM_NOT_FOUND;
    if (tm_slice_is(keyword, "HELP"))
        return read_metadata(rest, PROMTEXT_HELP, line, err);
    if (tm_slice_is(keyword, "TYPE"))
        return read_metadata(rest, PROMTEXT_TYPE, line, err);
    if (tm_slice_is(keyword, "UNIT"))
        return read_metadata(rest, PROMTEXT_UNIT, line, err);
    if (tm_slice_is(keyword, "STALE"))
        return read_stale(rest, line, err);
    return TM_NOT_FOUND;
}

/* Ways of saving a file that would else give a puzzling message, or pass as one long comment. */
static enum tm_status check_first_line(struct tm_slice text, bool is_last, struct tm_error *err)
{
    if (tm_slice_starts_with(text, "\x1F\x8B"))
        return tm_fail(err, TM_INVALID, "the text is compressed with gzip");
    text = tm_slice_trim(text);
    if (is_last && text.len && *text.ptr == '#' && memchr(text.ptr, '\r', text.len))
        return tm_fail(err, TM_INVALID, "lines end in CR alone; they must end in LF or CRLF");
    return TM_OK;
}

static enum tm_status read_line(struct promtext_reader *reader, struct tm_slice text, struct promtext_line *line,
                                struct tm_error *err)
{
    if (reader->line_number == 1) {
        TM_TRY(text_receive(&text, err));
        TM_TRY(check_first_line(text, reader->rest.len == 0, err));
    }
    end_word(&text);
    if (text.len == 0)
        return TM_NOT_FOUND;
    return *text.ptr == '#' ? read_comment(text, line, err) : read_sample(reader, text, line, err);
}

enum tm_status promtext_next(struct promtext_reader *reader, struct promtext_line *line, struct tm_error *err)
{
    for (struct tm_slice text; tm_slice_take_line(&reader->rest, &text);) {
        reader->line_number++;
        enum tm_status status = read_line(reader, text, line, err);
        if (status == TM_OK)
            return TM_OK;
        if (status != TM_NOT_FOUND)
            return tm_wrap(err, status, "line %zu", reader->line_number);
    }
    return TM_NOT_FOUND;
}
