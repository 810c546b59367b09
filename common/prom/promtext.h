/* promtext.h: reads and writes Prometheus's text format, and reads OpenMetrics.
 *
 * Reading has two steps, because a receiver has seen most series before: promtext_next() finds a series' text and does
 * not look inside, and promtext_labels() checks and decodes it. A line is well formed only if both accept it.
 *
 *     struct promtext_reader reader = promtext_reader_of(body, promtext_format_of(content_type, body));
 *     while ((status = promtext_next(&reader, &line, err)) == TM_OK) ...
 *
 * A BOM, CRLF, blank lines and a missing final newline or "# EOF" are accepted. Exemplars are checked and dropped. */
#pragma once

#include "common/prom/labels.h"

#define PROMTEXT_CONTENT_TYPE "text/plain; version=0.0.4; charset=utf-8"

/* Times are whole milliseconds in the first, and seconds in the second. */
enum promtext_format { PROMTEXT_CLASSIC, PROMTEXT_OPENMETRICS };

/* Numbered as in remote write. */
enum promtext_type {
    PROMTEXT_UNKNOWN,
    PROMTEXT_COUNTER,
    PROMTEXT_GAUGE,
    PROMTEXT_HISTOGRAM,
    PROMTEXT_GAUGE_HISTOGRAM,
    PROMTEXT_SUMMARY,
    PROMTEXT_INFO,
    PROMTEXT_STATE_SET,
};

enum promtext_kind {
    PROMTEXT_SAMPLE, /* series, value and perhaps a time */
    PROMTEXT_STALE,  /* "# STALE series time_ms": series and perhaps a time */
    PROMTEXT_HELP,   /* name and text */
    PROMTEXT_TYPE,   /* name and type */
    PROMTEXT_UNIT,   /* name and text */
};

/* The slices lie in the body. */
struct promtext_line {
    enum promtext_kind kind;
    struct tm_slice series; /* name{labels} as written */
    double value;
    int64_t time_ms;
    bool has_time;
    struct tm_slice name; /* without quotes; this and text may hold escapes: see promtext_unescape() */
    struct tm_slice text;
    enum promtext_type type;
};

struct promtext_reader {
    struct tm_slice rest;
    enum promtext_format format;
    size_t line_number; /* of the line last read, from 1 */

    /* A body's lines mostly share one timestamp, and comparing it is quicker than reading it. */
    struct tm_slice last_time;
    int64_t last_time_ms;
    const char *next_hash; /* the first '#' from the last sample's line on, or the body's end; NULL at first */
};

/* By the content type. If that names neither format, as for a file, a final "# EOF" means OpenMetrics. */
enum promtext_format promtext_format_of(struct tm_slice content_type, struct tm_slice body);
struct promtext_reader promtext_reader_of(struct tm_slice body, enum promtext_format format);

/* Skips comments. TM_NOT_FOUND at the end. Other failures say "line N: cause", and reading may go on after them. */
enum tm_status promtext_next(struct promtext_reader *reader, struct promtext_line *line, struct tm_error *err);
/* Appends the packed labels of a line's series, within the limits of series.h. The caller adds the line number. */
enum tm_status promtext_labels(struct tm_slice series, struct tm_buffer *packed, struct tm_error *err);
/* Appends text with \\, \" and \n undone. */
void promtext_unescape(struct tm_slice text, struct tm_buffer *out);
/* As OpenMetrics and the query API spell it. */
const char *promtext_type_name(enum promtext_type type);

/* Writing, in the classic format. Names that need it are quoted; bytes that are not UTF-8 become U+FFFD. */

#define PROMTEXT_NO_TIME INT64_MIN

/* name{labels} from packed labels, with no line end. */
void promtext_write_series(struct tm_buffer *out, struct tm_slice labels);
/* What follows a series: " value time\n". */
void promtext_write_value(struct tm_buffer *out, double value, int64_t time_ms);
/* These write whole lines. */
void promtext_write_sample(struct tm_buffer *out, struct tm_slice labels, double value, int64_t time_ms);
void promtext_write_stale(struct tm_buffer *out, struct tm_slice labels, int64_t time_ms);
/* HELP, unless it is empty, and TYPE. Types that only OpenMetrics has become untyped. */
void promtext_write_metadata(struct tm_buffer *out, struct tm_slice name, enum promtext_type type,
                             struct tm_slice help);
/* name="value", for those who put a series together themselves. */
void promtext_write_label(struct tm_buffer *out, struct label label);

/* The length of the name at the front that needs no quotes. Only a metric's may hold a colon. */
size_t promtext_plain_name_length(struct tm_slice text, bool of_metric);
